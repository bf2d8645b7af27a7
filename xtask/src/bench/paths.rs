//! Every learner, solver, reader and report, through the library, the command and Python, on a
//! small input and on one ten times as large.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use formats::model;
use mdp_core::Budget;
use mdp_core::finite::FiniteMdp;
use qlambda::{Request, Session};
use tabular::exact::{self, Method, Settings, SolveError};

use super::table::{self, format_duration, format_ratio};
use super::{Bench, capture_output, inputs, measure_fastest};

const SCALES: [usize; 2] = [1, 10];

/// A job done through the library, given the directory of inputs and their scale.
type Call = Box<dyn Fn(&Path, usize) -> Result<()>>;

/// One job, by each way of doing it. Commands and Python run in the directory of inputs. In both, and
/// at the larger scale only, `#` stands for an extra zero.
struct Case {
    name: String,
    library: Option<Call>,
    command: Option<String>,
    python: Option<String>,
}

impl Case {
    fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), library: None, command: None, python: None }
    }

    fn with_library(self, call: impl Fn(&Path, usize) -> Result<()> + 'static) -> Self {
        Self { library: Some(Box::new(call)), ..self }
    }

    fn with_command(self, arguments: impl Into<String>) -> Self {
        Self { command: Some(arguments.into()), ..self }
    }

    fn with_python(self, statement: impl Into<String>) -> Self {
        Self { python: Some(statement.into()), ..self }
    }
}

pub fn run(bench: &Bench) -> Result<()> {
    let binary = build_command()?;
    let has_python =
        capture_output(bench.build_python_command().args(["-c", "import gymnasium, qlambda"])).is_ok();
    let root = tempfile::tempdir()?;
    let directory = |scale: usize| root.path().join(scale.to_string());
    SCALES.into_iter().try_for_each(|scale| inputs::write_all(&directory(scale), scale))?;
    let scale_text = |text: &str, scale: usize| text.replace('#', if scale == 1 { "" } else { "0" });
    table::print_header(
        "Every path",
        "One run on a small input and one on ten times as much, and the growth between them. Times include \
         reading files and testing policies, and for the command starting it, but not Python's imports.",
        &["Job", "Library", "Command", "Python"],
    );
    for case in list_learner_cases()
        .into_iter()
        .chain(list_solver_cases())
        .chain(list_reader_cases())
        .chain(list_report_cases())
    {
        let library = case
            .library
            .map(|call| format_growth(|scale| Ok(measure_fastest(1, || call(&directory(scale), scale))?.0)));
        let command = case.command.map(|arguments| {
            format_growth(|scale| {
                let mut command = Command::new(&binary);
                command.args(scale_text(&arguments, scale).split(' ')).env("RAYON_NUM_THREADS", "1");
                Ok(measure_fastest(1, || capture_output(command.current_dir(directory(scale))))?.0)
            })
        });
        let python = case.python.filter(|_| has_python).map(|statement| {
            format_growth(|scale| {
                let program = format!(
                    "import gymnasium, qlambda\nfrom time import perf_counter as now\nstart = now()\n{}\nprint(now() - start)",
                    scale_text(&statement, scale)
                );
                Ok(capture_output(bench.build_python_command().args(["-c", &program]).current_dir(directory(scale)))?.trim().parse()?)
            })
        });
        let cells =
            [Some(Ok(case.name)), library, command, python].map(|cell| cell.unwrap_or(Ok(String::new())));
        table::print_row(&cells.into_iter().collect::<Result<Vec<_>>>()?);
    }
    if !has_python {
        crate::print_line("\nPython was not timed: `--python` must name one that has qlambda and Gymnasium.");
    }
    Ok(())
}

fn build_command() -> Result<PathBuf> {
    // Naming both packages keeps their dependencies' features as they are, so little is rebuilt.
    let arguments = ["build", "--release", "--package", "qlambda", "--package", "xtask", "--bin", "qlambda"];
    capture_output(Command::new(env!("CARGO")).args(arguments).current_dir(env!("CARGO_MANIFEST_DIR")))?;
    Ok(std::env::current_exe()?.with_file_name(format!("qlambda{}", std::env::consts::EXE_SUFFIX)))
}

fn format_growth(seconds: impl Fn(usize) -> Result<f64>) -> Result<String> {
    let [small, large] = SCALES.map(seconds);
    let (small, large) = (small?, large?);
    Ok(format!("{} → {} ({})", format_duration(small), format_duration(large), format_ratio(large / small)))
}

/// Each agent of the catalogue, on the first problem of its kind. Plants are timed in `peers/`.
fn list_learner_cases() -> Vec<Case> {
    let mut cases = Vec::new();
    for listing in qlambda::list_families().filter(|listing| listing.extensions != ["toml"]) {
        let problem = listing.problems.first().map_or("few.tsp", |&(problem, _)| problem);
        let is_file = listing.problems.is_empty();
        for (agent, _) in listing.agents {
            let steps = if ["neural-q", "online-mlp"].contains(&agent) { 2000 } else { 5000 };
            let train = move |directory: &Path, scale: usize| {
                let problem =
                    if is_file { directory.join(problem).display().to_string() } else { problem.into() };
                let mut session =
                    Session::new(&Request { agent: Some(agent.into()), ..Request::new(problem) })?;
                Ok(session.train(Some(Budget::Steps(steps * scale as u64))).map(drop)?)
            };
            let command = format!("train {problem} --agent {agent} --steps {steps}#");
            cases.push(
                Case::new(format!("{agent} on {problem}, {steps} steps"))
                    .with_library(train)
                    .with_command(command),
            );
        }
    }
    for (class, problem) in [("NeuralQ", "Pendulum-v1"), ("Tabular", "CliffWalking-v1")] {
        let statement = format!("qlambda.{class}(gymnasium.make('{problem}')).learn(2000#)");
        cases.push(Case::new(format!("{class} on Gymnasium's {problem}, 2000 steps")).with_python(statement));
    }
    cases
}

fn build_solver_case<T>(
    name: &str,
    file: &'static str,
    options: &str,
    solve: impl Fn(&FiniteMdp) -> Result<T, SolveError> + 'static,
) -> Case {
    let library = move |directory: &Path, _| Ok(solve(&model::read(directory.join(file))?.mdp).map(drop)?);
    Case::new(format!("solve {file}, {name}"))
        .with_library(library)
        .with_command(format!("solve {file} {options}"))
}

fn list_solver_cases() -> Vec<Case> {
    let by_method = |method: Method| {
        let solve = move |mdp: &FiniteMdp| exact::solve(mdp, Settings { method, ..Settings::new(0.95) });
        build_solver_case(method.name(), "garnet.csv", &format!("--discount 0.95 --method {method}"), solve)
            .with_python(format!("qlambda.solve('garnet.csv', discount=0.95, method='{method}')"))
    };
    let solve_and_evaluate = |mdp: &FiniteMdp| {
        exact::solve(mdp, Settings::new(0.999))?;
        exact::evaluate_policy(mdp, &vec![Some(0); mdp.states()], Settings::new(0.999))
    };
    let others = [
        build_solver_case("discount 1", "grid.csv", "--discount 1", |mdp| {
            exact::solve(mdp, Settings::new(1.0))
        })
        .with_python("qlambda.solve('grid.csv', discount=1)"),
        build_solver_case("50 stages", "grid.csv", "--horizon 50", |mdp| exact::solve_horizon(mdp, 1.0, 50)),
        build_solver_case("average", "queue.csv", "--average", |mdp| exact::solve_average(mdp, 1e-6)),
        build_solver_case(
            "beside a policy",
            "queue.csv",
            "--discount 0.999 --policy policy.csv",
            solve_and_evaluate,
        ),
    ];
    Method::ALL.map(by_method).into_iter().chain(others).collect()
}

fn list_reader_cases() -> Vec<Case> {
    let read_model = |file: &'static str| {
        build_solver_case("discount 0, to time reading", file, "--discount 0", |mdp| {
            exact::solve(mdp, Settings::new(0.0))
        })
        .with_python(format!("qlambda.solve('{file}', discount=0)"))
    };
    let read_map = |file: &'static str| {
        Case::new(format!("read {file}; the command also sets a robot up"))
            .with_library(move |directory, _| Ok(formats::map::read(directory.join(file)).map(drop)?))
            .with_command(format!("train {file} --start 1,1 --goal 9,9 --steps 1"))
    };
    let read_cities = Case::new("read many.tsp")
        .with_library(|directory, _| Ok(formats::tsplib::read(directory.join("many.tsp")).map(drop)?));
    vec![
        read_model("garnet.csv"),
        read_model("ring.mdp"),
        read_model("ring.npz"),
        read_map("pillars.map"),
        read_map("pillars.yaml"),
        read_cities,
    ]
}

fn list_report_cases() -> Vec<Case> {
    [
        "solve garnet.csv --discount 0 --out values.csv",
        "solve garnet.csv --discount 0 --json",
        "train CliffWalking-v1 --episodes 1000# --plots plots --save saved.qlambda",
        "evaluate saved.qlambda --episodes 1000#",
        "experiment study.toml --out study",
        "tune search.toml --out search",
    ]
    .map(|arguments| Case::new(format!("`{}`", arguments.replace('#', ""))).with_command(arguments))
    .into()
}
