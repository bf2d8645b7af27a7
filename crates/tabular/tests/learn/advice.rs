//! The paper's rule: advice changes the choices, and nothing else.

use envs::starts::LeastVisited;
use envs::textbook::{cliff_walking, taxi};
use mdp_core::Status::{Running, Terminated, Truncated};
use mdp_core::finite::Simulator;
use mdp_core::select::{Choice, Selector};
use mdp_core::{Agent, AgentError, Budget, Environment, Legal, Rule, Stream, Transition, rollout, train};
use proptest::prelude::*;
use tabular::learn::*;

use crate::support::*;

const GREEDY: Exploration = Exploration::EpsilonGreedy(Schedule::Constant(0.0));

fn compute_arbitrary_heuristic(&state: &usize, action: usize) -> f64 {
    ((3 * state + 5 * action) % 7) as f64 - 2.0
}

fn build_constant_advice() -> Advice {
    Advice { fade: 1.0.into(), ..Advice::paper() }
}

fn select_action(
    heuristic: impl Heuristic,
    advice: Advice,
    values: &[f64],
    legal: Legal<'_>,
) -> Result<usize, AgentError> {
    let mut selector = Advised::new(GREEDY, heuristic, advice).unwrap();
    selector.select(&0, Choice { values, legal, step: 0 }, &mut Stream::Agent.generator(0))
}

proptest! {
    #![proptest_config(configure_cases(32))]

    #[test]
    fn advice_of_no_weight_reproduces_the_learner_bit_for_bit(seed: u64, interleave in 0.0..1.0) {
        let mdp = sample_mdp(seed);
        for settings in list_method_settings(Settings::textbook()) {
            let mut plain = Learner::new(&Simulator::new(&mdp, seed), settings, seed).unwrap();
            let mut advised = plain.clone().advised(compute_arbitrary_heuristic, Advice { weight: 0.0, interleave, ..Advice::default() }).unwrap();
            let episodes = train(&mut plain, &mut Simulator::new(&mdp, seed), Budget::Steps(300));
            prop_assert_eq!(train(&mut advised, &mut Simulator::new(&mdp, seed), Budget::Steps(300)), episodes);
            let (plain, advised) = (plain.table().unwrap(), advised.table().unwrap());
            prop_assert_eq!(plain.values(), advised.values());
        }
    }

    #[test]
    fn the_same_transitions_give_the_same_values_with_or_without_advice(seed: u64) {
        let log = sample_log(seed, 6, 3);
        for settings in list_method_settings(Settings::textbook()) {
            let mut advised = Learner::with_states(Dense(6), 3, settings, 0).unwrap().advised(compute_arbitrary_heuristic, build_constant_advice()).unwrap();
            replay_log(&mut advised, &log);
            prop_assert_eq!(advised.table().unwrap().values().to_vec(), learn_from_log(settings, 3, &[0.0; 18], &log));
        }
    }

    #[test]
    fn advice_costs_at_most_its_own_range(
        values in prop::array::uniform5(-10.0..10.0_f64),
        heuristic in prop::array::uniform5(-5.0..5.0_f64),
        weight in 0.0..3.0,
    ) {
        let table = Table::new(Dense(1), 5, heuristic.into()).unwrap();
        let action = select_action(table, Advice { weight, ..build_constant_advice() }, &values, Legal::All).unwrap();
        let most = |numbers: [f64; 5]| numbers.into_iter().fold(f64::MIN, f64::max);
        let range = most(heuristic) + most(heuristic.map(|number| -number));
        prop_assert!(most(values) - values[action] <= weight * range + 1e-12);
    }
}

#[test]
fn the_choice_rule_is_that_of_the_paper() {
    let additive = Advice { weight: 0.5, exponent: 2.0, ..build_constant_advice() };
    let multiplicative = Advice { combination: Combination::Multiplicative, ..additive };
    // 0.5 × 4² = 8 makes up for a value that is lower by less than 8.
    let advises_second = |_: &usize, action: usize| [0.0, 4.0][action];
    assert_eq!(
        [7.9, 8.1].map(|value| select_action(advises_second, additive, &[value, 0.0], Legal::All)),
        [Ok(1), Ok(0)]
    );
    let favours_second = |_: &usize, action: usize| [1.0, 2.0][action];
    for values in [[3.0, 1.0], [-1.0, -3.0]] {
        assert_eq!(select_action(favours_second, multiplicative, &values, Legal::All), Ok(1));
        // Fading lowers the exponent, until the values decide again.
        assert_eq!(
            select_action(favours_second, Advice { fade: 0.5.into(), ..multiplicative }, &values, Legal::All),
            Ok(0)
        );
    }
}

#[test]
fn advice_never_picks_an_illegal_action_and_must_be_finite() {
    let (values, legal) = ([-2.0, 100.0, -5.0], Legal::Only(&[0, 2]));
    let follow = |action| Follow::new(Rule::new(move |_: &usize| action));
    assert_eq!(
        [1, 2].map(|action| select_action(follow(action), build_constant_advice(), &values, legal)),
        [Ok(0), Ok(2)]
    );
    let table = Table::new(Dense(1), 3, vec![0.0, 1e9, 1.0]).unwrap();
    assert_eq!(select_action(table, build_constant_advice(), &values, legal), Ok(0));
    assert!(select_action(|_: &usize, _| f64::NAN, build_constant_advice(), &values, legal).is_err());
}

#[test]
fn a_heuristic_receives_each_transition_and_episode_end_once() {
    struct RecordingHeuristic(String);
    impl Heuristic for RecordingHeuristic {
        fn advise(&mut self, _: &usize, _: Choice<'_>, _: &mut [f64]) {}
        fn observe(&mut self, _: Transition<'_, usize, usize>) {
            self.0.push('s');
        }
        fn end_episode(&mut self) {
            self.0.push('.');
        }
    }
    let learner = Learner::with_states(Dense(2), 1, Settings::textbook(), 0).unwrap();
    let mut learner = learner.advised(RecordingHeuristic(String::new()), build_constant_advice()).unwrap();
    replay_log(&mut learner, &[Running, Terminated, Truncated, Running].map(|status| (0, 0, 0.0, 0, status)));
    learner.observe(build_transition(&(0, 0, f64::NAN, 0, Running))).unwrap_err();
    learner.abandon_episode();
    learner.abandon_episode();
    assert_eq!(learner.selector().heuristic().0, "ss.s.s.");
}

/// The greedy path's length on the cliff, after advice to walk away from the goal.
fn measure_path_after_wrong_advice<E>(mut cliff: E, exploration: Exploration, advice: Advice) -> u64
where
    E: Environment<Observation = usize, Action = usize, Error: std::fmt::Debug>,
{
    let learner = Learner::new(&cliff, Settings { exploration, ..Settings::textbook() }, 0).unwrap();
    let mut learner = learner.advised(Follow::new(Rule::new(|_: &usize| 3)), advice).unwrap();
    train(&mut learner, &mut cliff, Budget::Steps(400_000)).unwrap();
    rollout(&mut learner, &mut Simulator::new(cliff_walking(), 0), 100, |_| ()).unwrap().steps
}

#[test]
fn wrong_advice_is_overcome_by_default_and_in_each_of_the_four_ways() {
    let cliff = |limit| Simulator::new(cliff_walking(), 0).with_time_limit(limit);
    let usual = Exploration::default();
    assert_eq!(
        measure_path_after_wrong_advice(cliff(200), usual, build_constant_advice()),
        100,
        "lasting advice is never overcome"
    );
    assert_eq!(measure_path_after_wrong_advice(cliff(200), usual, Advice::paper()), 13);
    assert_eq!(measure_path_after_wrong_advice(cliff(200), usual, Advice::default()), 13);

    let fade = Schedule::Exponential { start: 1.0, end: 0.0, half_life: 10_000.0 };
    assert_eq!(
        measure_path_after_wrong_advice(cliff(200), usual, Advice { fade, ..build_constant_advice() }),
        13
    );
    assert_eq!(
        measure_path_after_wrong_advice(
            cliff(200),
            usual,
            Advice { interleave: 0.7, ..build_constant_advice() }
        ),
        13
    );
    assert_eq!(
        measure_path_after_wrong_advice(
            cliff(200),
            Exploration::Boltzmann(10.0.into()),
            build_constant_advice()
        ),
        13
    );
    assert_eq!(
        measure_path_after_wrong_advice(LeastVisited::new(cliff(1)).unwrap(), usual, build_constant_advice()),
        13
    );
}

#[test]
fn the_policy_of_an_earlier_run_speeds_up_the_next() {
    let mut taxi = Simulator::new(taxi(), 0).with_time_limit(200);
    let mut source = Learner::new(&taxi, Settings::textbook(), 0).unwrap();
    let unadvised = train(&mut source, &mut taxi, Budget::Episodes(5000)).unwrap();
    let target = Learner::new(&taxi, Settings::textbook(), 1).unwrap();
    let mut target = target.advised(Follow::new(source.table().unwrap()), Advice::default()).unwrap();
    train(&mut target, &mut taxi, Budget::Episodes(100)).unwrap();
    assert!(5 * target.steps() < unadvised[..100].iter().map(|episode| episode.steps).sum());
}

#[test]
fn a_heuristic_that_does_not_fit_the_problem_is_an_error() {
    fn get_message(heuristic: impl Heuristic) -> String {
        let mut cliff = Simulator::new(cliff_walking(), 0);
        let learner = Learner::new(&cliff, Settings::textbook(), 0).unwrap();
        let mut learner = learner.advised(heuristic, Advice::default()).unwrap();
        train(&mut learner, &mut cliff, Budget::Steps(10)).unwrap_err().to_string()
    }
    let transposed = Table::new(Dense(4), 48, vec![1.0; 192]).unwrap();
    assert!(
        get_message(Follow::new(Rule::new(|_: &usize| 7))).starts_with("advised action 7 does not exist")
    );
    assert!(get_message(Table::new(Dense(48), 3, vec![1.0; 144]).unwrap()).contains("has length 3"));
    assert!(get_message(transposed.clone()).starts_with("state 36 does not exist"));
    assert!(get_message(Follow::new(transposed)).starts_with("state 36 does not exist"));
}
