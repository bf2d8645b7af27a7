//! Sessions on environments that they do not contain.

use std::assert_matches;
use std::cell::Cell;
use std::ops::ControlFlow;
use std::rc::Rc;
use std::time::Duration;

use envs::control::{CartPole, Pendulum};
use mdp_core::{Budget, Cancellation, Environment, Legal, Space, Status, Step, Stream, Transition};
use session::{
    BoxError, Environments, Error, EvaluationOptions, Request, Session, SingleStream, Slot, Spaces,
    StopReason, TrainOptions, VectorEnvironment,
};

/// One state and one step. Action `a` has the reward `rewards[a]`. It is neither `Clone` nor `Send`.
struct Bandit {
    rewards: Rc<Cell<[f64; 2]>>,
    remaining_steps: u64,
}

#[derive(Debug, thiserror::Error)]
#[error("disconnected")]
struct Disconnected;

impl Environment for Bandit {
    type Observation = usize;
    type Action = usize;
    type Error = Disconnected;

    fn reset(&mut self) -> Result<&usize, Disconnected> {
        Ok(&0)
    }

    fn step(&mut self, &action: &usize) -> Result<Step<'_, usize>, Disconnected> {
        self.remaining_steps = self.remaining_steps.checked_sub(1).ok_or(Disconnected)?;
        Ok(Step { observation: &0, reward: self.rewards.get()[action], status: Status::Terminated })
    }

    fn observation_space(&self) -> Space {
        Space::Discrete(1)
    }

    fn action_space(&self) -> Space {
        Space::Discrete(2)
    }
}

fn build_bandit(rewards: [f64; 2]) -> SingleStream<Bandit> {
    SingleStream(Bandit { rewards: Rc::new(Cell::new(rewards)), remaining_steps: u64::MAX })
}

/// Q-learning that tries both actions, and remembers only the latest reward of each.
fn build_bandit_session() -> Session {
    let mut request = Request::new("bandit");
    request.settings.assign("step_size=1").unwrap();
    request.settings.assign("exploration={epsilon_greedy=1}").unwrap();
    Session::for_environment(&request, &build_bandit([0.0; 2]).get_spaces()).unwrap()
}

fn build_options(steps: u64) -> TrainOptions {
    let evaluation = EvaluationOptions { interval: Some(50), ..EvaluationOptions::default() };
    TrainOptions { budget: Some(Budget::Steps(steps)), evaluation, ..TrainOptions::default() }
}

fn train<'a>(
    session: &mut Session,
    training: &'a mut dyn VectorEnvironment,
    evaluation: Option<&'a mut dyn VectorEnvironment>,
    options: &TrainOptions,
) -> Result<StopReason, Error> {
    session.train_with(Environments { training: Some(training), evaluation }, options, |_| {
        ControlFlow::Continue(())
    })
}

fn predict_action(session: &mut Session) -> f64 {
    session.predict(&[0.0], Legal::All).unwrap()[0]
}

#[test]
fn an_environment_gives_the_curve_of_the_same_built_in_problem() {
    let cases: [(&str, Box<dyn VectorEnvironment>); 2] = [
        ("Pendulum-v1", Box::new(SingleStream(Pendulum::new(99)))),
        ("CartPole-v1", Box::new(SingleStream(CartPole::new(99)))),
    ];
    for (problem, mut environment) in cases {
        let request = Request { seed: 5, ..Request::new(problem) };
        let expected = Session::new(&request).unwrap().train(Some(Budget::Steps(1000))).unwrap();

        // The pause falls inside an episode, and the session is saved and loaded there.
        let mut session = Session::for_environment(&request, &environment.get_spaces()).unwrap();
        train(&mut session, &mut *environment, None, &build_options(333)).unwrap();
        let mut session = Session::from_bytes(&session.to_bytes().unwrap()).unwrap();
        let options = TrainOptions { continue_episodes: true, ..build_options(667) };
        train(&mut session, &mut *environment, None, &options).unwrap();
        assert_eq!(session.get_episode_returns(), expected.episode_returns, "{problem}");
    }
}

#[test]
fn the_best_policy_is_kept_only_while_there_is_an_evaluation_environment() {
    let mut session = build_bandit_session();
    let (mut training, mut evaluation) = (build_bandit([0.0, 1.0]), build_bandit([0.0, 1.0]));
    train(&mut session, &mut training, Some(&mut evaluation), &build_options(100)).unwrap();
    // From now on training teaches the action that is worse in evaluation.
    training.0.rewards.set([1.0, 0.0]);
    train(&mut session, &mut training, Some(&mut evaluation), &build_options(100)).unwrap();
    let report = session.get_report();
    assert_eq!(
        (report.evaluation_return, report.solved, predict_action(&mut session)),
        (Some(1.0), None, 1.0)
    );
    assert_eq!(predict_action(&mut Session::from_bytes(&session.to_bytes().unwrap()).unwrap()), 1.0);

    train(&mut session, &mut training, None, &build_options(1)).unwrap();
    assert_eq!((session.get_report().evaluation_return, predict_action(&mut session)), (None, 0.0));
}

#[test]
fn a_target_return_stops_a_run_without_a_budget() {
    let mut options = TrainOptions { budget: None, ..build_options(0) };
    options.evaluation.target_return = Some(0.9);
    let mut session = build_bandit_session();
    let stop_reason =
        train(&mut session, &mut build_bandit([0.0, 1.0]), Some(&mut build_bandit([0.0, 1.0])), &options);
    let report = session.get_report();
    assert_eq!((stop_reason.unwrap(), report.steps, report.solved), (StopReason::Solved, 50, Some(true)));
}

#[test]
fn an_error_of_the_environment_is_returned_and_the_checkpoint_holds_the_best_policy() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("checkpoint.qlambda");
    let options = TrainOptions {
        checkpoint: Some(path.clone()),
        checkpoint_interval: Duration::ZERO,
        ..build_options(100)
    };
    let mut session = build_bandit_session();
    let mut training = build_bandit([0.0, 1.0]);
    training.0.remaining_steps = 70;
    let result = train(&mut session, &mut training, Some(&mut build_bandit([0.0, 1.0])), &options);
    assert_matches!(result, Err(Error::Environment(error)) if error.is::<Disconnected>());
    assert_eq!((session.get_counters().steps, session.get_episode_returns().len()), (70, 70));

    let mut checkpoint = Session::load(path).unwrap();
    assert!(checkpoint.get_counters().steps >= 50 && !checkpoint.is_latest_policy_selected());
    assert_eq!(predict_action(&mut checkpoint), 1.0);
}

#[test]
fn cancellation_does_not_change_the_results() {
    let request = Request::new("CartPole-v1");
    let mut session = Session::new(&request).unwrap();
    let options = TrainOptions { cancellation: Cancellation::default(), ..build_options(1500) };
    let stop_reason = session.train_with(Environments::default(), &options, |progress| {
        if progress.counters.steps >= 300 {
            options.cancellation.cancel();
        }
        ControlFlow::Continue(())
    });
    assert_eq!(stop_reason.unwrap(), StopReason::Cancelled);
    let resumed = session.train(Some(Budget::Steps(1500 - session.get_counters().steps))).unwrap();
    let expected = Session::new(&request).unwrap().train(Some(Budget::Steps(1500))).unwrap();
    assert_eq!(
        (resumed.episode_returns, resumed.evaluation_return),
        (expected.episode_returns, expected.evaluation_return)
    );
    assert_eq!(resumed.evaluation_steps, expected.evaluation_steps);
}

/// Stream `i` has episodes of `i + 1` steps with a reward of 1 each, and needs one more step to reset.
#[derive(Default)]
struct Counters {
    /// The steps taken in each stream's episode, or `None` if it is ready to start.
    step_counts: [Option<usize>; 2],
}

impl VectorEnvironment for Counters {
    fn get_spaces(&self) -> Spaces {
        Spaces { observation: Space::Discrete(3), action: Space::Discrete(2) }
    }

    fn get_stream_count(&self) -> usize {
        2
    }

    fn reset(&mut self, seed: Option<u64>, slots: &mut [Slot]) -> Result<(), BoxError> {
        for (slot, step_count) in slots.iter_mut().zip(&mut self.step_counts) {
            if seed.is_some() || step_count.is_none() {
                *step_count = Some(0);
                *slot = Slot { observation: vec![0.0], status: Status::Running, ..Slot::default() };
            }
        }
        Ok(())
    }

    fn step(&mut self, slots: &mut [Slot], background: &mut (dyn FnMut() + Send)) -> Result<(), BoxError> {
        std::thread::scope(|scope| _ = scope.spawn(background));
        for (stream, (slot, step_count)) in slots.iter_mut().zip(&mut self.step_counts).enumerate() {
            *step_count = step_count.map(|count| count + 1).filter(|_| !slot.status.is_over());
            if let Some(count) = *step_count {
                slot.observation = vec![count as f64];
                slot.reward = 1.0;
                slot.status = Status::new(count > stream, false);
            }
        }
        Ok(())
    }
}

#[test]
fn resetting_streams_yield_no_steps_and_evaluation_does_not_favour_short_episodes() {
    let mut session =
        Session::for_environment(&Request::new("counters"), &Counters::default().get_spaces()).unwrap();
    train(&mut session, &mut Counters::default(), Some(&mut Counters::default()), &build_options(7)).unwrap();
    let report = session.get_report();
    assert_eq!((report.steps, report.episode_steps), (7, vec![1, 2, 1, 1, 2]));
    assert!((report.evaluation_return.unwrap() - 1.5).abs() < 1e-12);
}

#[test]
fn returns_of_interleaved_and_abandoned_episodes_are_kept_apart() {
    let spaces = Spaces { observation: Space::Discrete(10), action: Space::Discrete(1) };
    let mut session = Session::for_environment(&Request::new("log"), &spaces).unwrap();
    for (state, reward, is_last) in
        [(8.0, 100.0, false), (0.0, 1.0, false), (4.0, 10.0, false), (1.0, 2.0, true), (5.0, 20.0, true)]
    {
        let step = Step { observation: &[state + 1.0][..], reward, status: Status::new(is_last, false) };
        session.observe(None, Transition::new(&[state], &[0.0], step)).unwrap();
    }
    assert_eq!((session.get_counters().steps, session.get_episode_returns()), (5, &[3.0, 30.0][..]));
    for state in [-1.0, 0.5, f64::NAN, 10.0] {
        assert!(session.act(None, &[state], Legal::All).is_err(), "{state}");
    }
}

#[test]
fn an_environment_with_other_spaces_is_rejected() {
    let mut session = Session::new(&Request::new("swing-up")).unwrap();
    let error =
        train(&mut session, &mut SingleStream(Pendulum::new(0)), None, &build_options(1)).unwrap_err();
    assert_eq!(
        error.to_string(),
        "the agent's observations are vectors of length 2, but the environment's are vectors of length 3"
    );
}

/// Each episode is one step whose reward is ±1 with equal probability, whatever the action.
struct Coin(u64);

impl VectorEnvironment for Coin {
    fn get_spaces(&self) -> Spaces {
        build_bandit([0.0; 2]).get_spaces()
    }

    fn reset(&mut self, seed: Option<u64>, slots: &mut [Slot]) -> Result<(), BoxError> {
        self.0 = Stream::Environment.seed(seed.unwrap_or(self.0));
        slots[0] = Slot { observation: vec![0.0], status: Status::Running, ..Slot::default() };
        Ok(())
    }

    fn step(&mut self, slots: &mut [Slot], _: &mut (dyn FnMut() + Send)) -> Result<(), BoxError> {
        slots[0].reward = if (self.0 % 2) as f64 == slots[0].action[0] { 1.0 } else { -1.0 };
        slots[0].status = Status::Terminated;
        Ok(())
    }
}

#[test]
fn the_reported_return_is_not_biased_by_the_selection() {
    let compute_return = |seed| {
        let request = Request { seed, ..Request::new("coin") };
        let mut session = Session::for_environment(&request, &Coin(0).get_spaces()).unwrap();
        train(&mut session, &mut Coin(0), Some(&mut Coin(0)), &build_options(525)).unwrap();
        session.get_report().evaluation_return.unwrap()
    };
    // The standard error is 1 / √(400 × 20) = 0.011. The better of two samples of 20 would average 0.18.
    let mean_return = (0..400).map(compute_return).sum::<f64>() / 400.0;
    assert!(mean_return.abs() < 0.04, "{mean_return}");
}
