use experiments::stats::{compare_paired, mean};
use mdp_core::finite::Outcome;
use mdp_core::{Budget, Space};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::learner::TabularAgent;
use crate::names::Named;
use crate::{Request, Result, Session, Spaces};

fn start_session(problem: &str, agent: &str, seed: u64, settings: &[&str]) -> Result<Session> {
    let mut request = Request { agent: Some(agent.into()), seed, ..Request::new(problem) };
    settings.iter().try_for_each(|setting| request.settings.assign(setting))?;
    Session::new(&request)
}

/// The report as `--json` prints it.
fn train(problem: &str, agent: &str, settings: &[&str], budget: Option<Budget>) -> Value {
    json!(start_session(problem, agent, 0, settings).unwrap().train(budget).unwrap())
}

fn write_file(directory: &TempDir, name: &str, text: &str) -> String {
    let path = directory.path().join(name);
    std::fs::write(&path, text).unwrap();
    path.to_str().unwrap().into()
}

/// Costs, actions that differ by state, and no termination. At discount 0.9 it is best to repair early.
const MACHINE: &str = "state,action,next_state,probability,cost
new,run,new,0.5,0
new,run,worn,0.5,0
worn,run,broken,1,1
worn,service,new,1,3
broken,replace,new,1,30
broken,limp,broken,1,9
";

#[test]
fn every_agent_solves_a_model_of_costs_that_never_terminates() {
    let directory = TempDir::new().unwrap();
    let model = write_file(&directory, "machine.csv", MACHINE);
    for (agent, _) in TabularAgent::list_where(|agent| !agent.is_advised()) {
        let report = train(&model, agent, &["discount=0.9"], None);
        assert_eq!(
            report["policy"],
            json!({"new": "run", "worn": "service", "broken": "replace"}),
            "{agent}"
        );
        assert_eq!((&report["solved"], &report["optimality_gap"]), (&json!(true), &json!(0.0)));
        // V(new) = 0.45 (V(new) + V(worn)), V(worn) = 3 + 0.9 V(new), V(broken) = 30 + 0.9 V(new).
        let mean_cost = (33.0 + 2.8 * 1.35 / 0.145) / 3.0;
        assert!((report["policy_value"].as_f64().unwrap() - mean_cost).abs() < 1e-5);
    }
}

#[test]
fn the_default_agent_solves_the_textbook_problems() {
    for (problem, optimal) in
        [("FrozenLake-v1", 0.542025932), ("CliffWalking-v1", -12.2478977), ("Taxi-v4", 6.327464315)]
    {
        let report = json!(Session::new(&Request::new(problem)).unwrap().train(None).unwrap());
        let [value, best] = ["policy_value", "optimal_value"].map(|key| report[key].as_f64().unwrap());
        assert!((best - optimal).abs() < 1e-6 && best - value <= 0.01 * best.abs(), "{problem}: {value}");
    }
}

#[test]
fn a_policy_that_never_terminates_has_no_undiscounted_value() {
    let report = train("CliffWalking-v1", "q-learning", &["discount=1"], Some(Budget::Steps(1)));
    assert_eq!((&report["solved"], &report["policy_value"]), (&json!(false), &Value::Null));
    assert_eq!(train("CliffWalking-v1", "q-learning", &["discount=1"], None)["policy_value"], json!(-13.0));
}

#[test]
fn a_large_constant_reward_does_not_hide_a_bad_policy() {
    let directory = TempDir::new().unwrap();
    let model = write_file(
        &directory,
        "flat.csv",
        "state,action,next_state,probability,reward\ns,a,s,1,1000\ns,b,s,1,1001\n",
    );
    let untrained = train(&model, "q-learning", &[], Some(Budget::Steps(0)));
    assert_eq!((&untrained["policy"]["s"], &untrained["solved"]), (&json!("a"), &json!(false)));
    assert_eq!(train(&model, "q-learning", &[], None)["policy"]["s"], "b");
}

const HEADER: &str = "state,action,next_state,probability,reward\n";

#[test]
fn a_prohibitive_penalty_changes_neither_the_optimum_nor_the_gap() {
    let directory = TempDir::new().unwrap();
    let lake = super::build_model("FrozenLake-v1").unwrap().unwrap();
    let mut rows = String::from("state,action,next_state,probability,reward,terminal\n");
    for (state, action) in (0..16).flat_map(|state| (0..4).map(move |action| (state, action))) {
        for outcome in lake.outcomes(lake.choice(state, action).unwrap()) {
            let Outcome { next, probability, reward, terminal } = outcome;
            rows += &format!("{state},{action},{next},{probability},{reward},{terminal}\n");
        }
    }
    for penalty in [-1e6, -1e9, -1e30] {
        let model = write_file(&directory, "lake.csv", &format!("{rows}0,forbidden,5,1,{penalty},true\n"));
        for agent in ["q-learning", "expected-sarsa"] {
            let report = train(&model, agent, &[], None);
            let [value, optimum] = ["policy_value", "optimal_value"].map(|key| report[key].as_f64().unwrap());
            assert!(
                (optimum - 0.396_238_7).abs() < 1e-6 && value > 0.99 * optimum,
                "{agent}: {value} of {optimum}"
            );
        }
    }
    let model =
        write_file(&directory, "flat.csv", &format!("{HEADER}s,a,s,1,1000\ns,b,s,1,1001\ns,c,s,1,-1e9\n"));
    assert_eq!(train(&model, "q-learning", &[], Some(Budget::Steps(0)))["solved"], false);
}

#[test]
fn a_discount_that_hides_the_goal_does_not_pass_the_test() {
    let report = train("Taxi-v4", "q-learning", &["discount=0.1"], Some(Budget::Steps(30_000)));
    assert!(
        report["optimality_gap"].as_f64().unwrap() < 0.01 && report["long_run_gap"].as_f64().unwrap() > 1.0
    );
    assert_eq!(report["solved"], false);
    assert_eq!(train("Taxi-v4", "q-learning", &["discount=0.9"], None)["solved"], true);
}

#[test]
fn the_test_can_have_its_own_discount() {
    let report = train("CliffWalking-v1", "q-learning", &["discount=0.9", "problem.discount=1"], None);
    assert_eq!(report["optimal_value"], -13.0);
}

#[test]
fn memory_is_proportional_to_the_state_action_pairs() {
    let directory = TempDir::new().unwrap();
    let rows =
        (0..8000).map(|index| format!("hub,a{index},s{index},1,{}\ns{index},back,hub,1,0\n", index % 7));
    let model = write_file(&directory, "hub.csv", &format!("{HEADER}{}", rows.collect::<String>()));
    let mut session = start_session(&model, "sarsa-lambda", 0, &[]).unwrap();
    session.train(Some(Budget::Steps(100))).unwrap();
    assert!(session.to_bytes().unwrap().len() < 200 * 16_000);
}

#[test]
fn states_without_rows_are_listed_in_a_note() {
    let directory = TempDir::new().unwrap();
    let model = write_file(&directory, "exit.csv", &format!("{HEADER}s,a,exit,1,1\n"));
    let note = &train(&model, "q-learning", &[], None)["notes"][0];
    assert!(note["code"] == "terminal_states" && note["message"].as_str().unwrap().contains("exit"));
}

#[test]
fn partial_advice_is_the_initial_policy_and_is_overcome_where_it_is_wrong() {
    let directory = TempDir::new().unwrap();
    let model = write_file(&directory, "machine.csv", MACHINE);
    for (key, table) in
        [("policy", "state,action\nbroken,limp\n"), ("heuristic", "state,action,value\nbroken,replace,-1\n")]
    {
        let advice = format!("advice.{key}={}", write_file(&directory, "advice.csv", table));
        let run = |budget| train(&model, "q-learning", &["discount=0.9", &advice], budget);
        assert_eq!(run(Some(Budget::Steps(0)))["policy"]["broken"], "limp");
        assert_eq!(run(None)["policy"], json!({"new": "run", "worn": "service", "broken": "replace"}));
    }
}

#[test]
fn an_exported_policy_as_lasting_advice_keeps_its_value() {
    let directory = TempDir::new().unwrap();
    let path = directory.path().join("policy.csv");
    let mut session = start_session("FrozenLake8x8-v1", "q-learning", 0, &[]).unwrap();
    session.train(None).unwrap();
    session.export(&path).unwrap();
    let settings = [&format!("advice.policy={}", path.display()), "advice.fade=1"];
    let report = train("FrozenLake8x8-v1", "q-learning", &settings, Some(Budget::Steps(50_000)));
    assert!(report["policy_value"].as_f64().unwrap() > 0.41);
}

#[test]
fn initial_values_are_matched_by_name() {
    let directory = TempDir::new().unwrap();
    let mut source =
        start_session(&write_file(&directory, "old.csv", MACHINE), "q-learning", 0, &["discount=0.9"])
            .unwrap();
    source.train(None).unwrap();
    let (header, rows) = MACHINE.split_once('\n').unwrap();
    let reordered: String = rows.lines().rev().flat_map(|row| [row, "\n"]).collect();
    let model = write_file(&directory, "new.csv", &format!("{header}\nspare,fit,new,1,2\n{reordered}"));
    for name in ["run.qlambda", "policy.csv", "machine.values.csv"] {
        let path = directory.path().join(name);
        if name.ends_with(".csv") { source.export(&path) } else { source.save(&path) }.unwrap();
        let setting = format!("initial_values={}", path.display());
        let report = train(&model, "q-learning", &["discount=0.9", &setting], Some(Budget::Steps(0)));
        assert_eq!(report["solved"], true, "{name}");
        assert!(
            start_session("Taxi-v4", "q-learning", 0, &[&setting])
                .err()
                .unwrap()
                .to_string()
                .contains("no value")
        );
    }
    let values = std::fs::read_to_string(directory.path().join("machine.values.csv")).unwrap();
    assert!(
        values.starts_with("state,action,value\n") && values.lines().count() == 6 && !values.contains('-')
    );
}

#[test]
fn an_external_learner_derives_its_defaults_from_the_method() {
    let spaces = Spaces { observation: Space::Discrete(4), action: Space::Discrete(2) };
    let resolve = |assignment| {
        let mut request = Request::new("mine");
        request.settings.assign(assignment).unwrap();
        json!(Session::for_environment(&request, &spaces).unwrap().get_settings())
    };
    assert_eq!(resolve("method=dyna_q")["method"], json!({"dyna_q": {"planning_steps": 5}}));
    assert_eq!(resolve("method=expected-sarsa")["step_size"]["harmonic"]["start"], 0.5);
    assert_eq!(
        (&resolve("method=monte_carlo")["per_visit"], &resolve("step_size=0.5")["per_visit"]),
        (&json!(true), &json!(false))
    );
}

#[test]
fn errors_name_the_setting() {
    for (problem, setting, expected) in [
        ("Taxi-v4", "discount=2", "`discount` is 2"),
        ("Taxi-v4", "problem.time_limit=0", "`problem.time_limit` is 0"),
        ("Taxi-v4", "method=sarsa", "does not fit the agent"),
        ("Taxi-v4", "step_size={linear={start=2,end=0,steps=5}}", "`step_size.start` is 2"),
        ("FrozenLake-v1", "problem.map=['SF','XG']", "`problem.map[1]` is XG"),
        ("recycling-robot", "discount=1", "does not converge"),
        ("CartPole-v1", "grid.bins=[1000]", "the product of the bins"),
    ] {
        let message = start_session(problem, "q-learning", 0, &[setting]).err().unwrap().to_string();
        assert!(message.contains(expected), "{message}");
    }
}

/// The measure of early learning is the mean return of the first 50 episodes.
#[test]
fn advice_speeds_up_sarsa_lambda_and_td_lambda() {
    for problem in ["MountainCar-v0", "Pendulum-v1"] {
        for agents in [["ha-sarsa-lambda", "sarsa-lambda"], ["ha-td-lambda", "td-lambda"]] {
            let [advised, unadvised] = agents.map(|agent| {
                let early = |seed| {
                    let report =
                        start_session(problem, agent, seed, &[]).unwrap().train(Some(Budget::Episodes(50)));
                    mean(&report.unwrap().episode_returns).unwrap().value
                };
                [0, 1, 2, 3].map(early)
            });
            let test = compare_paired(&advised, &unadvised).unwrap();
            assert!(
                test.statistic > 0.0 && test.p < 0.01,
                "{problem}, {agents:?}: {advised:?} against {unadvised:?}"
            );
        }
    }
}
