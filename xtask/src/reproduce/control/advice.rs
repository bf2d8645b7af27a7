//! The cost that advice from a rough controller saves while the pendulum is learned.

use agents::{Advised, NeuralQ, Settings};
use anyhow::Result;
use envs::control::{Pendulum, Task};
use experiments::{Case, Record, Table};
use mdp_core::{Budget, Rule, train};

use super::Study;

const COST: &str = "cost before the first pass";
const OWN_COST: &str = "cost before a pass without the controller";
const EPISODES: usize = 200;

type Controller = fn(&[f64]) -> [f64; 1];

/// Each learner's name, its updates as a multiple of the default, and its advice.
const LEARNERS: [(&str, f64, Option<Controller>); 4] = [
    ("alone", 1.0, None),
    ("alone, with four times the updates, as under new advice", 4.0, None),
    ("advised to pump energy at full torque", 1.0, Some(pump_energy)),
    ("advised to pump at half torque, and to catch it", 1.0, Some(pump_and_catch)),
];

/// Adds energy until there is enough to reach the top, and removes any excess. It never balances.
fn pump_energy(observation: &[f64]) -> [f64; 1] {
    let (height, speed) = (observation[0], observation[2]);
    [2.0 * ((1.0 - height - speed * speed / 30.0) * speed).signum()]
}

fn pump_and_catch(observation: &[f64]) -> [f64; 1] {
    let near_top = observation[0] > 0.9;
    [if near_top { -8.0 * observation[1] - 0.5 * observation[2] } else { 0.5 * pump_energy(observation)[0] }]
}

pub fn run(study: &mut Study) -> Result<()> {
    let cases = LEARNERS.map(|(name, update_factor, controller)| {
        Case::new("Pendulum-v1", name, (), move |(), seed| {
            let mut task = Pendulum::new(seed);
            let default_rate = NeuralQ::new(&task, Settings::default(), seed)?.settings().updates_per_step;
            let settings = Settings { updates_per_step: update_factor * default_rate, ..Settings::default() };
            let mut learner = Advised::new(
                NeuralQ::new(&task, settings, seed)?,
                Rule::new(controller.unwrap_or(pump_energy)),
            );
            if controller.is_none() {
                learner = learner.lasting(0);
            }
            let (mut cost, mut advised, mut own) = (0.0, None, None);
            for _ in 0..EPISODES {
                cost -= train(&mut learner, &mut task, Budget::Episodes(1))?[0].total_reward;
                advised = advised.or(task.quick_test(&mut learner)?.passed.then_some(cost));
                own = own.or(task.quick_test(&mut learner.agent)?.passed.then_some(cost));
                if advised.and(own).is_some() {
                    break;
                }
            }
            Ok(Record::new().time_to_goal(COST, advised, cost).time_to_goal(OWN_COST, own, cost))
        })
    });
    let results = study.run("advice", study.size(30, 2), cases)?;
    let mut rows = Vec::new();
    for ((name, _, controller), group) in LEARNERS.into_iter().zip(&results.groups) {
        let alone = controller
            .map(|controller| Pendulum::new(0).test(&mut Rule::new(controller), 100, 0))
            .transpose()?;
        let alone = alone.map_or(String::new(), |result| format!("{:.0}", result.mean_return));
        let [cost, own] = [COST, OWN_COST]
            .map(|name| group.summary(name).map_or("failed".into(), |cost| format!("{:.0}", cost.mean)));
        rows.push([name.into(), alone, cost, own]);
    }
    study.report.text(
        "Advice on Pendulum-v1 from two rough controllers, neither of which reaches −200 by itself. Costs are \
         means. An advised learner's greedy policy uses the controller until the advice expires.",
    );
    study.report.table(Table::new(["learner", "the controller's return", COST, OWN_COST]).rows(rows));
    let [alone, advised] = [0, 2].map(|learner| &results.groups[learner]);
    study.compare_groups("A rough controller lowers the cost of learning Pendulum-v1", COST, advised, alone);
    Ok(())
}
