//! Bad input, saving, evaluation and states of the user's own.

use mdp_core::Status::{Running, Terminated};
use mdp_core::finite::Simulator;
use mdp_core::{
    Agent, AgentError, Budget, Environment, Legal, Space, Status, Step, Trainer, Transition, evaluate,
    rollout, train,
};
use postcard::{from_bytes, to_vec};
use tabular::learn::*;

use crate::support::*;

#[test]
fn rejected_input_leaves_the_learner_unchanged() {
    for settings in list_method_settings(Settings::textbook()) {
        let mut learner = Learner::with_states(Dense(2), 2, settings, 0).unwrap();
        replay_log(&mut learner, &[(0, 0, 1.0, 1, Running), (1, 1, 1.0, 0, Running)]);
        let before = to_vec(&learner).unwrap();
        let message =
            learner.observe(build_transition(&(0, 0, f64::NAN, 1, Running))).unwrap_err().to_string();
        assert_eq!(message, "the reward at step 3 is not finite: found NaN");
        for logged in [(2, 0, 0.0, 0, Running), (0, 2, 0.0, 0, Running), (1, 0, 0.0, 2, Terminated)] {
            assert!(learner.observe(build_transition(&logged)).is_err());
        }
        let out_of_range = Legal::Only(&[2]);
        assert!(
            learner
                .observe(Transition {
                    next_legal: out_of_range,
                    ..build_transition(&(0, 0, 0.0, 0, Running))
                })
                .is_err()
        );
        assert!(learner.act(&2).is_err() && learner.act_among(&0, out_of_range).is_err());
        assert_eq!(to_vec(&learner).unwrap(), before);
    }
}

#[test]
fn invalid_settings_are_named() {
    let base = Settings::textbook();
    for (settings, field) in [
        (Settings { discount: f64::NAN, ..base }, "discount"),
        (Settings { step_size: 0.0.into(), ..base }, "step_size"),
        (Settings { method: Method::DoubleQ, trace_decay: 0.5, ..base }, "trace_decay"),
        (Settings { method: Method::DynaQ { planning_steps: usize::MAX }, ..base }, "planning_steps"),
        (Settings { exploration: Exploration::EpsilonGreedy(2.0.into()), ..base }, "epsilon"),
        (Settings { initial_value: f64::INFINITY, ..base }, "initial_value"),
    ] {
        assert_eq!(Learner::with_states(Dense(2), 2, settings, 0).unwrap_err().field(), field);
    }
    assert!(Learner::with_states(Dense(usize::MAX), 2, base, 0).is_err());
    assert!(Learner::with_states(Dense(2), 0, base, 0).is_err());
}

#[test]
fn overflow_is_an_error() {
    for settings in
        list_method_settings(Settings { discount: 1.0, step_size: 1.0.into(), ..Settings::textbook() })
    {
        let mut learner = Learner::with_states(Dense(1), 1, settings, 0).unwrap();
        let mut outcomes =
            (0..50).map(|_| learner.observe(build_transition(&(0, 0, f64::MAX, 0, Status::Truncated))));
        assert!(matches!(outcomes.find_map(Result::err), Some(AgentError::Diverged { .. })), "{settings:?}");
    }
}

fn build_decaying_settings() -> Settings {
    let exploration =
        Exploration::EpsilonGreedy(Schedule::Exponential { start: 1.0, end: 0.1, half_life: 200.0 });
    Settings { exploration, step_size: Schedule::AVERAGE, per_visit: true, ..Settings::textbook() }
}

#[test]
fn a_run_saved_inside_an_episode_resumes_to_the_same_bits() {
    type Run = (Learner<Hashed<usize>, Advised<Follow<Table>>>, Simulator, Trainer<usize, usize>);
    let resume = |mut run: Run, steps| {
        run.2.train(&mut run.0, &mut run.1, Budget::Steps(steps), |_| ()).unwrap();
        to_vec(&run).unwrap()
    };
    for settings in list_method_settings(build_decaying_settings()) {
        let simulator = Simulator::new(sample_mdp(1), 7);
        let source = Follow::new(Table::new(Dense(5), 3, vec![0.0; 15]).unwrap());
        let advice = Advice { interleave: 0.5, ..Default::default() };
        let learner = Learner::hashed(&simulator, settings, 7).unwrap().advised(source, advice).unwrap();
        let run: Run = (learner, simulator, Trainer::new());
        let resumed =
            (0..20).fold(resume(run.clone(), 0), |saved, _| resume(from_bytes(&saved).unwrap(), 37));
        assert_eq!(resumed, resume(run, 20 * 37), "{settings:?}");
    }
}

#[test]
fn evaluation_does_not_affect_training() {
    let mdp = sample_mdp(2);
    for settings in list_method_settings(build_decaying_settings()) {
        let [plain, evaluated] = [0, 1].map(|episodes| {
            let (mut simulator, mut test_simulator) = (Simulator::new(&mdp, 7), Simulator::new(&mdp, 8));
            let (mut learner, mut trainer) = (Learner::new(&simulator, settings, 7).unwrap(), Trainer::new());
            for _ in 0..300 {
                trainer.train(&mut learner, &mut simulator, Budget::Steps(1), |_| ()).unwrap();
                evaluate(&mut learner, &mut test_simulator, episodes, 50).unwrap();
            }
            to_vec(&learner).unwrap()
        });
        assert_eq!(plain, evaluated);
    }
}

#[test]
fn hashed_and_dense_tables_learn_the_same() {
    let mdp = sample_mdp(3);
    for settings in list_method_settings(build_decaying_settings()) {
        let simulator = || Simulator::new(&mdp, 0);
        let mut dense = Learner::new(&simulator(), settings, 0).unwrap();
        let mut hashed = Learner::hashed(&simulator(), settings, 0).unwrap();
        train(&mut dense, &mut simulator(), Budget::Steps(1000)).unwrap();
        train(&mut hashed, &mut simulator(), Budget::Steps(1000)).unwrap();
        let (dense, hashed) = (dense.table().unwrap(), hashed.table().unwrap());
        assert!((0..5).all(|state| dense.row(&state) == hashed.row(&state)), "{settings:?}");
        assert_eq!(hashed.row(&99), Ok(&[0.0; 3][..]));
    }
}

/// Types letters, and must spell `cab`.
struct Speller(String);

impl Environment for Speller {
    type Observation = String;
    type Action = usize;
    type Error = !;

    fn reset(&mut self) -> Result<&String, !> {
        self.0.clear();
        Ok(&self.0)
    }

    fn step(&mut self, &action: &usize) -> Result<Step<'_, String>, !> {
        self.0.push(['a', 'b', 'c'][action]);
        Ok(Step {
            observation: &self.0,
            reward: (self.0 == "cab").into(),
            status: Status::new(self.0.len() == 3, false),
        })
    }

    fn action_space(&self) -> Space {
        Space::Discrete(3)
    }
}

#[test]
fn a_policy_over_text_states_can_be_exported() {
    let mut speller = Speller(String::new());
    let mut learner = Learner::hashed(&speller, Settings::textbook(), 0).unwrap();
    train(&mut learner, &mut speller, Budget::Episodes(500)).unwrap();
    let mut policy: Table<Hashed<String>> = from_bytes(&to_vec(&learner.table().unwrap()).unwrap()).unwrap();
    rollout(&mut policy, &mut speller, 10, |_| ()).unwrap();
    assert_eq!(speller.0, "cab");
}

/// A loop that has a reward of 1 per step has value 2 at a discount of one half.
#[test]
fn an_episode_that_never_ends_is_lmean_return_from_in_bounded_memory() {
    let (step, steps) = ((0, 0, 1.0, 0, Running), (1 << 20) + 10);
    let (discount, step_size) = (0.5, 1.0.into());
    let method = Method::MonteCarlo(Visit::First);
    let settings = Settings { method, discount, step_size, ..Settings::textbook() };
    let mut learner = Learner::with_states(Dense(1), 1, settings, 0).unwrap();
    (0..steps).for_each(|_| learner.observe(build_transition(&step)).unwrap());
    assert_eq!(learner.table().unwrap().values(), [2.0]);
    assert!(to_vec(&learner).unwrap().len() < 1000);

    for (method, offline) in
        [(Prediction::MonteCarlo(Visit::First), true), (Prediction::NStep(usize::MAX), false)]
    {
        let settings = PredictionSettings { method, offline, discount, step_size, ..Default::default() };
        let mut predictor = Predictor::new(Dense(1), settings).unwrap();
        (0..steps).for_each(|_| predictor.observe(build_transition(&step)).unwrap());
        assert!(predictor.value(&0).unwrap() >= 1.0, "{method:?}");
        assert!(to_vec(&predictor).unwrap().len() < 1000, "{method:?}");
    }
}

#[test]
fn rows_of_different_lengths_learn_as_a_padded_table_does() {
    const ACTIONS: [usize; 3] = [0, 1, 2];
    let action_counts = [3, 1, 2, 3, 1, 2];
    let log: Vec<LogRow> = sample_log(0, 6, 6)
        .into_iter()
        .map(|(state, action, reward, next, status)| {
            (state, action % action_counts[state], reward, next, status)
        })
        .collect();
    for settings in list_method_settings(build_decaying_settings()) {
        let mut ragged = Learner::with_action_counts(&action_counts, settings, 0).unwrap();
        let mut padded = Learner::with_states(Dense(6), 3, settings, 0).unwrap();
        for row in &log {
            ragged.observe(build_transition(row)).unwrap();
            let next_legal = Legal::Only(&ACTIONS[..action_counts[row.3]]);
            padded.observe(Transition { next_legal, ..build_transition(row) }).unwrap();
        }
        for (state, count) in action_counts.into_iter().enumerate() {
            let expected = &padded.get_action_values(&state).unwrap()[..count];
            let distance = compute_max_distance(&ragged.get_action_values(&state).unwrap(), expected);
            assert!(distance < 1e-9, "{settings:?}");
        }
        assert!(ragged.observe(build_transition(&(1, 1, 0.0, 0, Running))).is_err());
    }
}

/// Every single-byte change to a saved learner gives an error or a learner that can be used.
#[test]
fn a_damaged_learner_never_panics() {
    let log = [(0, 0, 1.0, 1, Running), (2, 1, 1.0, 0, Running), (1, 0, 2.0, 2, Running)];
    let advice = Follow::new(PartialPolicy(vec![Some(1), None, Some(0)]));
    for settings in list_method_settings(build_decaying_settings()) {
        let learner = Learner::with_action_counts(&[2, 1, 2], settings, 0).unwrap();
        let mut learner = learner.advised(advice.clone(), Advice::default()).unwrap();
        learner.act(&0).unwrap();
        replay_log(&mut learner, &log);
        let bytes = to_vec(&learner).unwrap();
        for (index, byte) in (0..bytes.len()).flat_map(|index| [0, 1, 2, 9].map(|byte| (index, byte))) {
            let mut damaged = bytes.clone();
            damaged[index] = byte;
            let Ok(mut loaded) = from_bytes::<Learner<Dense, Advised<Follow<PartialPolicy>>>>(&damaged)
            else {
                continue;
            };
            for row in &log {
                let _ = (loaded.act(&row.0).is_ok(), loaded.observe(build_transition(row)));
            }
            let _ = (loaded.try_abandon_episode(), loaded.table());
        }
    }
}
