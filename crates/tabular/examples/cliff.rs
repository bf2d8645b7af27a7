//! Learns to walk along a cliff with several methods, and evaluates each policy exactly.
//!
//! Q-learning finds the shortest path, along the edge, and falls off while it explores. Sarsa
//! accounts for its own exploration and avoids the edge. Advice raises the early returns.

use std::error::Error;

use mdp_core::finite::{FiniteMdp, Simulator};
use mdp_core::{Agent, Budget, Policy, Rule, train};
use tabular::exact;
use tabular::learn::{Advice, Follow, Learner, Method, Settings};

const START: usize = 36;

fn main() -> Result<(), Box<dyn Error>> {
    let cliff = envs::textbook::cliff_walking();
    let optimum = exact::solve(&cliff, exact::Settings::default())?.values[START];
    println!("{:<12} {:>22} {:>20}", "", "first 100 returns", "value of the policy");
    println!("{:<12} {:>22} {optimum:>20.2}", "optimal", "");

    let learner = |method, trace_decay| {
        Learner::new(&Simulator::new(&cliff, 0), Settings { method, trace_decay, ..Settings::textbook() }, 0)
    };
    print_result("Q-learning", learner(Method::QLearning, 0.0)?, &cliff)?;
    print_result("Sarsa", learner(Method::Sarsa, 0.0)?, &cliff)?;
    print_result("Sarsa(0.8)", learner(Method::Sarsa, 0.8)?, &cliff)?;
    print_result("Dyna-Q", learner(Method::DynaQ { planning_steps: 10 }, 0.0)?, &cliff)?;

    let (up, right, down) = (0, 1, 2);
    let avoid_edge = Rule::new(|&cell: &usize| match (cell / 12, cell % 12) {
        (_, 11) => down,
        (2.., _) => up,
        _ => right,
    });
    let advised = learner(Method::QLearning, 0.0)?.advised(Follow::new(avoid_edge), Advice::default())?;
    print_result("Advised", advised, &cliff)
}

fn print_result<L>(name: &str, mut learner: L, cliff: &FiniteMdp) -> Result<(), Box<dyn Error>>
where
    L: Agent<usize, usize> + Policy<usize, usize>,
{
    let episodes = train(&mut learner, &mut Simulator::new(cliff, 0), Budget::Steps(200_000))?;
    let early = episodes[..100].iter().map(|episode| episode.total_reward).sum::<f64>() / 100.0;
    let policy: Vec<_> = (0..cliff.states()).map(|state| learner.greedy(&state).ok().copied()).collect();
    let value = exact::evaluate_policy(cliff, &policy, exact::Settings::default())?.values[START];
    println!("{name:<12} {early:>22.1} {value:>20.2}");
    Ok(())
}
