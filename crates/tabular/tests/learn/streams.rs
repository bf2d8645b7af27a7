//! Several episodes at once: numbered streams, and interleaved transitions.

use mdp_core::Status::{Running, Terminated};
use mdp_core::finite::Simulator;
use mdp_core::{Agent, Budget, Status, Stream, train_shared};
use proptest::prelude::*;
use tabular::learn::*;

use crate::support::*;

/// Five steps with a reward of 1 on the last.
fn build_chain() -> impl Iterator<Item = LogRow> {
    (0..5).map(|state| (state, 0, f64::from(state == 4), (state + 1) % 5, Status::new(state == 4, false)))
}

fn build_monte_carlo() -> Learner {
    let method = Method::MonteCarlo(Visit::First);
    let settings = Settings { method, discount: 1.0, step_size: 1.0.into(), ..Settings::textbook() };
    Learner::with_states(Dense(5), 1, settings, 0).unwrap()
}

#[test]
fn interleaved_episodes_are_matched_by_their_states() {
    let mut learner = build_monte_carlo();
    replay_log(&mut learner, &build_chain().flat_map(|row| [row, row]).collect::<Vec<_>>());
    assert_eq!(learner.table().unwrap().values(), [1.0; 5]);
}

#[test]
fn an_episode_that_is_not_continued_is_truncated() {
    let mut learner = build_monte_carlo();
    replay_log(&mut learner, &[(0, 0, 3.0, 1, Running)]);
    replay_log(&mut learner, &[(2, 0, 0.0, 2, Terminated); 300]);
    assert_eq!(learner.get_action_values(&0), Ok(vec![3.0]));
    replay_log(&mut learner, &[(3, 0, 5.0, 1, Running), (2, 0, 0.0, 2, Terminated)]);
    learner.abandon_episode();
    assert_eq!(learner.get_action_values(&3), Ok(vec![5.0]));
}

#[test]
fn a_numbered_stream_ignores_a_jump() {
    let mut learner = build_monte_carlo();
    learner.select_stream(Some(0)).unwrap();
    replay_log(&mut learner, &[(0, 0, 0.0, 1, Running), (4, 0, 1.0, 0, Terminated)]);
    assert_eq!(learner.get_action_values(&0), Ok(vec![1.0]));
}

proptest! {
    #![proptest_config(configure_cases(32))]

    /// Streams on disjoint states cannot affect each other, so their order does not matter.
    #[test]
    fn each_stream_has_its_own_traces_and_returns(seed: u64, are_streams_numbered: bool) {
        let shift = |(state, action, reward, next, status): LogRow| (state + 6, action, reward, next + 6, status);
        let logs = [sample_log(seed, 6, 2), sample_log(!seed, 6, 2).into_iter().map(shift).collect()];
        let is_deterministic = |settings: &Settings| !matches!(settings.method, Method::DoubleQ | Method::DynaQ { .. });
        for settings in list_method_settings(Settings::textbook()).filter(is_deterministic) {
            let mut learner = Learner::with_states(Dense(12), 2, settings, 0).unwrap();
            let mut sequential = learner.clone();
            for index in 0..logs[0].len().max(logs[1].len()) {
                for (stream, log) in logs.iter().enumerate() {
                    learner.select_stream(are_streams_numbered.then_some(stream)).unwrap();
                    replay_log(&mut learner, log.get(index..=index).unwrap_or_default());
                }
            }
            replay_log(&mut sequential, &logs.concat());
            let distance = compute_max_distance(learner.table().unwrap().values(), sequential.table().unwrap().values());
            prop_assert!(distance < 1e-9, "{settings:?}: {distance}");
        }
    }
}

#[test]
fn shared_training_is_reproducible() {
    let mdp = sample_mdp(0);
    for settings in list_method_settings(Settings::textbook()) {
        let [first, second] = [(); 2].map(|()| {
            let mut simulators = [0, 1, 2].map(|index| Simulator::new(&mdp, Stream::Instance(index).seed(7)));
            let mut learner = Learner::new(&simulators[0], settings, 7).unwrap();
            train_shared(&mut learner, &mut simulators, Budget::Steps(1000)).unwrap();
            assert_eq!(learner.steps(), 1000);
            postcard::to_vec(&learner).unwrap()
        });
        assert_eq!(first, second);
    }
}
