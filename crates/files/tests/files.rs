//! The loader, the writer and the output check on real files.
#![cfg(unix)]

use std::fs::{self, File, Permissions};
use std::io::{self, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use files::{Loader, Manifest, check_outputs};
use tempfile::tempdir;

fn get_mode(path: &Path) -> u32 {
    fs::metadata(path).unwrap().permissions().mode() & 0o777
}

fn count_entries(directory: &Path) -> usize {
    fs::read_dir(directory).unwrap().count()
}

#[test]
fn a_failed_write_keeps_the_old_file_and_leaves_no_other() {
    let directory = tempdir().unwrap();
    let path = directory.path().join("run");
    files::write(&path, b"old").unwrap();
    let result = files::write_with(&path, |writer| {
        writer.write_all(&[0; 100_000])?;
        Err(io::Error::other("disk full"))
    });
    assert!(result.unwrap_err().to_string().ends_with("run: disk full"));
    assert_eq!(fs::read(&path).unwrap(), b"old");
    assert_eq!(count_entries(directory.path()), 1);
}

#[test]
fn links_and_modes_are_kept() {
    let directory = tempdir().unwrap();
    let [link, target, reference] = ["link", "target", "reference"].map(|name| directory.path().join(name));
    symlink("target", &link).unwrap();
    fs::write(&reference, "").unwrap();

    files::write(&link, b"first").unwrap();
    assert_eq!(get_mode(&target), get_mode(&reference), "a dangling link's target follows the umask");

    fs::set_permissions(&target, Permissions::from_mode(0o600)).unwrap();
    files::write(&link, b"second").unwrap();
    assert!(link.is_symlink());
    assert_eq!((fs::read(&target).unwrap(), get_mode(&target)), (b"second".to_vec(), 0o600));

    fs::set_permissions(&target, Permissions::from_mode(0o400)).unwrap();
    assert!(files::write(&link, b"third").unwrap_err().to_string().contains("read-only"));
}

#[test]
fn a_cycle_of_links_is_an_error() {
    let directory = tempdir().unwrap();
    let link = directory.path().join("link");
    symlink("link", &link).unwrap();
    assert!(files::write(&link, b"").is_err());
}

#[test]
fn an_inherited_descriptor_is_appended_to() {
    let directory = tempdir().unwrap();
    let path = directory.path().join("log");
    let mut log = File::options().create(true).append(true).open(&path).unwrap();
    log.write_all(b"1").unwrap();
    files::write(format!("/dev/fd/{}", log.as_raw_fd()), b"2").unwrap();
    log.write_all(b"3").unwrap();
    assert_eq!(fs::read(&path).unwrap(), b"123");
}

#[test]
fn a_pipe_is_written_through() {
    let (mut reader, writer) = io::pipe().unwrap();
    files::write(format!("/dev/fd/{}", writer.as_raw_fd()), b"row").unwrap();
    let mut received = [0; 3];
    reader.read_exact(&mut received).unwrap();
    assert_eq!(&received, b"row");
}

#[test]
fn temporary_files_are_removed_unless_their_writer_is_alive() {
    let directory = tempdir().unwrap();
    let [stale, active] = [".qlambda-a.tmp", ".qlambda-b.tmp"].map(|name| directory.path().join(name));
    fs::write(&stale, "partial").unwrap();
    fs::write(&active, "partial").unwrap();
    let writer = File::open(&active).unwrap();
    writer.lock().unwrap();
    files::write(directory.path().join("run"), b"").unwrap();
    assert_eq!((stale.exists(), active.exists()), (false, true));
}

#[test]
fn create_new_never_replaces() {
    let directory = tempdir().unwrap();
    let path = directory.path().join("settings.toml");
    assert!(files::create_new(&path, b"first").unwrap());
    assert!(!files::create_new(&path, b"second").unwrap());
    assert_eq!(fs::read(&path).unwrap(), b"first");
}

#[test]
fn an_output_that_is_an_input_or_another_output_is_rejected() {
    let directory = tempdir().unwrap();
    let join = |name: &str| directory.path().join(name);
    fs::write(join("map.pgm"), "P5").unwrap();
    fs::create_dir(join("d")).unwrap();
    symlink("map.pgm", join("symbolic")).unwrap();
    symlink("x", join("dangling")).unwrap();
    fs::hard_link(join("map.pgm"), join("hard")).unwrap();
    let loader = Loader::default();
    loader.read(join("map.pgm"), 100).unwrap();
    let check = |first: &str, second: &str| {
        check_outputs(&[("--save", &join(first)), ("--export", &join(second))], &loader.get_manifest())
            .map_err(|error| error.to_string())
    };

    assert_eq!(check("x", "y"), Ok(()));
    for name in ["map.pgm", "d/../map.pgm", "symbolic", "hard"] {
        assert!(check("x", name).unwrap_err().contains("would overwrite the input"), "{name}");
    }
    for name in ["x", "d/../x", "dangling"] {
        assert!(check("x", name).unwrap_err().contains("`--save` writes the same file"), "{name}");
    }
    assert!(check("x", "missing/y").unwrap_err().contains("missing` does not exist"));
    assert!(check("x", "d").unwrap_err().contains("names a directory"));
    assert_eq!(count_entries(directory.path()), 5, "the check creates nothing");

    let null = Path::new("/dev/null");
    assert!(check_outputs(&[("--save", null), ("--export", null)], &Manifest::default()).is_ok());
}

#[test]
fn one_loader_sees_one_version_of_a_file() {
    let directory = tempdir().unwrap();
    let path = directory.path().join("model.csv");
    fs::write(&path, "\u{feff}old").unwrap();
    let (first, second) = (Loader::default(), Loader::default());
    assert_eq!(first.read_text(&path, 100).unwrap(), "old");

    fs::write(&path, "new").unwrap();
    assert_eq!(first.read_text(&path, 100).unwrap(), "old");
    let parse_nothing = |_: &mut dyn Read| Ok::<(), !>(());
    assert!(first.read_with(&path, 100, parse_nothing).unwrap_err().to_string().contains("has changed"));

    second.read_with(&path, 100, parse_nothing).unwrap().unwrap();
    assert_eq!(second.get_manifest().inputs[0].hash, files::compute_hash(b"new"));
    assert!(!second.get_manifest().has_same_contents(&first.get_manifest()));
}

#[test]
fn an_endless_input_stops_at_the_limit() {
    let error = Loader::default().read("/dev/zero", 1 << 20).unwrap_err();
    assert_eq!(error.to_string(), "/dev/zero: the file is larger than the limit of 1 MiB");
}
