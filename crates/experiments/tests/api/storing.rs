use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::{assert_matches, fs, io};

use experiments::{Case, Error, Experiment, Provenance, Record, RunOptions, Shard, StoredExperiment};
use mdp_core::Cancellation;

use crate::build_dice_case;

fn build_experiment(case: Case<'_>) -> Experiment<'_> {
    Experiment::new("Dice", 5).case(case.vary("sides", [2, 6]))
}

#[test]
fn only_missing_and_damaged_runs_are_executed_again() {
    let (directory, start_count) = (tempfile::tempdir().unwrap(), AtomicUsize::new(0));
    let counted = build_experiment(build_dice_case(|_| _ = start_count.fetch_add(1, Relaxed)));
    assert_eq!(counted.run_shard(&directory, Shard::new(1, 3).unwrap()).unwrap().len(), 3);
    fs::write(directory.path().join("runs/0-1.json"), "{\"format\":1,\"var").unwrap();
    start_count.store(0, Relaxed);

    let resumed = counted.run_in(&directory).unwrap();
    assert_eq!(start_count.load(Relaxed), 8);
    assert_eq!(resumed, build_experiment(build_dice_case(|_| ())).run().unwrap());
}

#[test]
fn the_directory_of_another_specification_is_rejected_and_not_modified() {
    let directory = tempfile::tempdir().unwrap();
    build_experiment(build_dice_case(|_| ())).run_in(&directory).unwrap();
    let read = || ["experiment.json", "runs.csv"].map(|name| fs::read(directory.path().join(name)).unwrap());
    let before = read();
    let get_error = |other: Experiment<'_>| other.run_in(&directory).unwrap_err().to_string();

    assert!(
        get_error(build_experiment(build_dice_case(|_| ())).seed(1)).contains("`seed` was 0 and is now 1")
    );
    assert!(
        get_error(Experiment::new("Dice", 5).case(build_dice_case(|_| ()).vary("sides", [2, 7])))
            .contains("`sides` was 6")
    );
    assert!(
        get_error(Experiment::new("Dice", 5).case(build_dice_case(|_| ())))
            .contains("different specification")
    );
    fs::copy(directory.path().join("runs/0-0.json"), directory.path().join("runs/1-0.json")).unwrap();
    assert!(
        get_error(build_experiment(build_dice_case(|_| ())))
            .contains("1-0.json is a run of a different specification")
    );
    assert_eq!(read(), before);
}

#[test]
fn files_that_no_experiment_wrote_are_not_overwritten() {
    for (name, contents) in [
        ("report.html", "mine"),
        ("experiment.json", "mine"),
        ("experiment.json", "{\"format\":3,\"specification\":0}"),
    ] {
        let directory = tempfile::tempdir().unwrap();
        fs::write(directory.path().join(name), contents).unwrap();
        assert_matches!(
            build_experiment(build_dice_case(|_| ())).run_in(&directory),
            Err(Error::Occupied { .. })
        );
        assert_eq!(fs::read_to_string(directory.path().join(name)).unwrap(), contents);
    }
}

#[test]
fn format_1_still_opens() {
    let (directory, fixture) = (tempfile::tempdir().unwrap(), Path::new("tests/fixtures/format-1"));
    fs::create_dir(directory.path().join("runs")).unwrap();
    for name in ["experiment.json", "runs/0-0.json", "runs/0-1.json"] {
        fs::copy(fixture.join(name), directory.path().join(name)).unwrap();
    }
    let results =
        Experiment::new("", 2).case(build_dice_case(|_| panic!("run again"))).run_in(&directory).unwrap();
    let runs = &results.groups[0].runs;
    assert_eq!(runs[0].record.as_ref().unwrap().values("throw").unwrap().len(), 5);
    assert_eq!(runs[1].record, Err("panicked: the die was lost".into()));
    assert_eq!(StoredExperiment::open(&directory).unwrap().load_results("").unwrap(), results);
}

#[test]
fn a_run_with_one_changed_digit_is_executed_again() {
    let directory = tempfile::tempdir().unwrap();
    let expected = build_experiment(build_dice_case(|_| ())).run_in(&directory).unwrap();
    let path = directory.path().join("runs/1-2.json");
    let original = fs::read_to_string(&path).unwrap();
    for (old, new) in [("\"limit\":5.0", "\"limit\":6.0"), ("\"format\":2", "\"format\":1")] {
        let damaged = original.replace("\"limit\":5.0", "\"limit\":6.0").replace(old, new);
        assert_ne!(damaged, original);
        fs::write(&path, damaged).unwrap();
        assert_eq!(build_experiment(build_dice_case(|_| ())).run_in(&directory).unwrap(), expected);
        assert_eq!(fs::read_to_string(&path).unwrap(), original);
    }
}

#[test]
fn runs_of_other_inputs_or_another_revision_are_not_reused() {
    let directory = tempfile::tempdir().unwrap();
    let run = |revision, path: &str, contents: &str| {
        let input = files::Input { path: path.into(), hash: files::compute_hash(contents.as_bytes()) };
        let manifest = files::Manifest { inputs: vec![input] };
        let provenance = Provenance { algorithm_revision: Some(revision), manifest };
        build_experiment(build_dice_case(|_| ()))
            .options(RunOptions { provenance, ..RunOptions::default() })
            .run_in(&directory)
    };
    run(1, "model.csv", "a").unwrap();
    run(1, "moved.csv", "a").unwrap();
    assert!(run(1, "model.csv", "b").unwrap_err().to_string().contains("other contents of `model.csv`"));
    assert!(run(2, "model.csv", "a").unwrap_err().to_string().contains("another revision"));
}

#[test]
fn an_io_error_is_reported_but_not_stored() {
    let directory = tempfile::tempdir().unwrap();
    let count_failures = |error: fn() -> Option<experiments::Failure>| {
        let case = Case::new("", "", (), |(), _| error().map_or(Ok(Record::new()), Err));
        Experiment::new("", 2).case(case).run_in(&directory).unwrap().groups[0].failures()
    };
    assert_eq!(count_failures(|| Some(io::Error::from(io::ErrorKind::TimedOut).into())), 2);
    assert_eq!(count_failures(|| None), 0);
}

#[test]
fn a_cancelled_experiment_stores_only_the_runs_that_had_finished() {
    let directory = tempfile::tempdir().unwrap();
    let (cancellation, start_count) = (Cancellation::default(), AtomicUsize::new(0));
    let case = build_dice_case(|_| {
        if start_count.fetch_add(1, Relaxed) == 3 {
            cancellation.cancel();
        }
    });
    let options = RunOptions { cancellation: cancellation.clone(), ..RunOptions::default() };
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    let cancelled = build_experiment(case).options(options);
    assert_matches!(pool.install(|| cancelled.run_in(&directory)), Err(Error::Cancelled(_)));
    assert_eq!(
        (start_count.load(Relaxed), directory.path().join("runs").read_dir().unwrap().count()),
        (4, 3)
    );
}

#[cfg(unix)]
#[test]
fn outputs_keep_their_links_and_modes() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let directory = tempfile::tempdir().unwrap();
    let [page, target, runs] =
        ["report.html", "published.html", "runs.csv"].map(|name| directory.path().join(name));
    build_experiment(build_dice_case(|_| ())).run_in(&directory).unwrap();
    fs::remove_file(&page).unwrap();
    symlink(&target, &page).unwrap();
    fs::set_permissions(&runs, fs::Permissions::from_mode(0o600)).unwrap();
    build_experiment(build_dice_case(|_| ())).run_in(&directory).unwrap();
    assert!(page.is_symlink() && target.is_file());
    assert_eq!(runs.metadata().unwrap().permissions().mode() & 0o777, 0o600);
}
