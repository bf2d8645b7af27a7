//! Algorithms 11 and 12, worked by hand on a function that is a table.

use agents::online::{Learner, Settings, Target, Update};
use approx_fn::Approximator;
use envs::control::{HillCar, MountainCar, Pendulum, SwingUp, Task};
use mdp_core::Status::{Running, Terminated, Truncated};
use mdp_core::{Agent, AgentError, Budget, Dimension, Legal, Policy, RunError, Space, Transition, train};

use crate::{assert_near, create_line, create_transition};

const A: &[f64] = &[0.0];
const B: &[f64] = &[1.0];
const C: &[f64] = &[2.0];
const D: &[f64] = &[3.0];
const END: &[f64] = &[4.0];

/// A user's own approximator: a row of outputs for each of the five states on the line.
#[derive(Clone)]
struct Table {
    values: Vec<f32>,
    row: usize,
}

impl Approximator for Table {
    fn inputs(&self) -> usize {
        1
    }

    fn outputs(&self) -> usize {
        self.values.len() / 5
    }

    fn parameters(&self) -> &[f32] {
        &self.values
    }

    fn parameters_mut(&mut self) -> &mut [f32] {
        &mut self.values
    }

    fn forward(&mut self, input: &[f32]) -> &[f32] {
        self.row = (2.0 * input[0] + 2.0) as usize * self.outputs();
        &self.values[self.row..][..self.outputs()]
    }

    fn backward(&mut self, weights: &[f32], mut block: impl FnMut(usize, &[f32])) {
        block(self.row, weights);
    }
}

fn create_plain_settings(target: Target, step_size: f64, discount: f64) -> Settings {
    Settings {
        target,
        step_size,
        discount,
        update: Update::Plain,
        trace_decay: 1.0,
        trace_cut: 100.0,
        exploration: 0.0,
        ..Default::default()
    }
}

/// A learner whose action values are 0, but for those of state B.
fn create_table_learner(settings: Settings, at_b: [f32; 3]) -> Learner<usize, Table> {
    let values = [[0.0; 3], at_b, [0.0; 3], [0.0; 3], [0.0; 3]].concat();
    Learner::with_approximator(&create_line::<usize>(Space::Discrete(3)), settings, 0, |_, _| Table {
        values,
        row: 0,
    })
    .unwrap()
}

fn get_values<const N: usize>(agent: &Learner<usize, Table>, states: [&[f64]; N]) -> [f64; N] {
    states.map(|state| agent.policy().value(state).unwrap())
}

#[test]
fn a_time_limit_bootstraps_and_a_termination_does_not() {
    for target in [Target::OffPolicy, Target::OnPolicy] {
        for (status, expected) in [(Truncated, 10.0), (Terminated, 1.0), (Running, 10.0)] {
            let mut agent = create_table_learner(create_plain_settings(target, 1.0, 0.9), [10.0, 0.0, 0.0]);
            agent.observe(create_transition(A, &0, 1.0, B, status)).unwrap();
            agent.abandon_episode();
            assert_eq!(get_values(&agent, [A]), [expected]);
        }
    }
}

#[test]
fn traces_end_with_the_episode() {
    // The second case jumps from B to C without a reported boundary.
    for status in [Truncated, Running] {
        let mut agent = create_table_learner(create_plain_settings(Target::OnPolicy, 0.5, 1.0), [0.0; 3]);
        for transition in [
            create_transition(A, &0, 0.0, B, status),
            create_transition(C, &0, 0.0, D, Running),
            create_transition(D, &0, 1.0, END, Terminated),
        ] {
            agent.observe(transition).unwrap();
        }
        assert_eq!(get_values(&agent, [A, C, D]), [0.0, 0.5, 0.5]);
    }
}

#[test]
fn the_next_executed_action_cuts_the_trace_off_policy_and_sets_the_target_on_policy() {
    let cases = [
        (Target::OffPolicy, 1, [0.5, 2.0]),
        (Target::OffPolicy, 0, [2.0, 2.5]),
        (Target::OnPolicy, 1, [2.0, 2.0]),
    ];
    for (target, action, expected) in cases {
        let mut agent = create_table_learner(create_plain_settings(target, 0.5, 1.0), [1.0, 0.0, 0.0]);
        agent.observe(create_transition(A, &0, 0.0, B, Running)).unwrap();
        agent.observe(create_transition(B, &action, 4.0, END, Terminated)).unwrap();
        assert_eq!(get_values(&agent, [A, B]), expected);
    }
}

#[test]
fn illegal_actions_stay_out_of_the_target() {
    // Greedy: 3 + 0.5 × −2. With ε = 1 the expectation is over the two legal actions: 3 + 0.5 × −3.5.
    for (target, expected) in [(Target::OffPolicy, 2.0), (Target::OnPolicy, 1.25)] {
        let mut agent = create_table_learner(
            Settings { exploration: 1.0, ..create_plain_settings(target, 1.0, 0.5) },
            [-2.0, 100.0, -5.0],
        );
        agent
            .observe(Transition {
                next_legal: Legal::Only(&[0, 2]),
                ..create_transition(A, &0, 3.0, B, Truncated)
            })
            .unwrap();
        assert_eq!(get_values(&agent, [A]), [expected]);
    }
}

#[test]
fn the_trace_cut_is_gaussian_in_the_distance_from_the_greedy_action() {
    // Two wires at 0 share each change equally, so a change of x in Q's direction adds x / 2 to both.
    let settings =
        Settings { wires: 2, trace_cut: 2.0, ..create_plain_settings(Target::OffPolicy, 1.0, 1.0) };
    let spaces = create_line::<[f64]>(Space::from([Dimension::new(-1.0, 1.0)]));
    let mut agent =
        Learner::with_approximator(&spaces, settings, 0, |_, _| Table { values: vec![0.0; 20], row: 0 })
            .unwrap();
    agent.observe(create_transition(A, &[0.0][..], 0.0, B, Running)).unwrap();
    agent.observe(create_transition(B, &[0.5][..], 4.0, END, Terminated)).unwrap();
    assert_near(agent.policy().value(A).unwrap(), 2.0 * f64::exp(-2.0 * 0.25), 1e-5);
}

#[test]
fn divergence_is_an_error() {
    let (mut pendulum, settings) = (Pendulum::new(0), Settings { step_size: 1e4, ..Settings::printed(2.0) });
    let mut agent = Learner::network(&pendulum, settings, 0).unwrap();
    let outcome = train(&mut agent, &mut pendulum, Budget::Steps(1000));
    assert!(matches!(outcome, Err(RunError::Agent(AgentError::Diverged { .. }))));
}

fn train_until_pass<E: Task>(
    mut agent: impl Agent<[f64], E::Action> + Policy<[f64], E::Action>,
    mut task: E,
) -> bool {
    (0..300).any(|_| {
        train(&mut agent, &mut task, Budget::Episodes(2)).unwrap();
        task.quick_test(&mut agent).unwrap().passed
    })
}

#[test]
fn the_presets_learn() {
    let (pendulum, car, discrete) = (SwingUp::default(), HillCar::default(), MountainCar::new(0));
    let on_policy = Settings { target: Target::OnPolicy, ..Default::default() };
    let passes_twice = |run: &dyn Fn(u64) -> bool| (0..5).filter(|&seed| run(seed)).take(2).count() == 2;
    assert!(passes_twice(&|seed| train_until_pass(
        Learner::tiles(&car, Settings::default(), seed).unwrap(),
        car.clone()
    )));
    assert!(passes_twice(&|seed| train_until_pass(
        Learner::tiles(&pendulum, on_policy.clone(), seed).unwrap(),
        pendulum.clone()
    )));
    assert!(passes_twice(&|seed| train_until_pass(
        Learner::network(&pendulum, Settings::network(), seed).unwrap(),
        pendulum.clone()
    )));
    assert!(passes_twice(&|seed| train_until_pass(
        Learner::tiles(&discrete, Settings::sarsa(), seed).unwrap(),
        discrete.clone()
    )));
}
