//! The episode loops, with an agent that records the calls it receives.

use std::assert_matches;

use mdp_core::{
    Agent, AgentError, Budget, Environment, Episode, Legal, Policy, Rule, RunError, Status, Step, Trainer,
    Transition, evaluate, rollout, train, train_shared,
};

/// Counts 0, 1, 2, 3, with the count as the reward, and then behaves as `end` specifies.
struct Counter {
    count: usize,
    end: End,
}

#[derive(Clone, Copy, PartialEq)]
enum End {
    With(Status),
    NoAction,
    Failure,
    NotANumber,
    /// Alternates between 2 and 3 indefinitely.
    Never,
}

impl Environment for Counter {
    type Observation = usize;
    type Action = usize;
    type Error = &'static str;

    fn reset(&mut self) -> Result<&usize, Self::Error> {
        self.count = 0;
        Ok(&self.count)
    }

    fn step(&mut self, _: &usize) -> Result<Step<'_, usize>, Self::Error> {
        self.count = if self.count == 3 { 2 } else { self.count + 1 };
        let (reward, status) = match (self.count, self.end) {
            (3, End::With(status)) => (3.0, status),
            (3, End::Failure) => return Err("jammed"),
            (3, End::NotANumber) => (f64::NAN, Status::Running),
            _ => (self.count as f64, Status::Running),
        };
        Ok(Step { observation: &self.count, reward, status })
    }

    fn legal_actions(&self) -> Legal<'_> {
        if (self.count, self.end) == (3, End::NoAction) { Legal::Only(&[]) } else { Legal::All }
    }
}

/// Records a transition as its two states, an abandoned episode as `x` and a stream as `#i`.
#[derive(Default)]
struct RecordingAgent(Vec<String>);

impl Agent<usize, usize> for RecordingAgent {
    fn act_among(&mut self, _: &usize, legal: Legal<'_>) -> Result<&usize, AgentError> {
        if legal.is_empty() { Err(AgentError::NoLegalAction) } else { Ok(&0) }
    }

    fn observe(&mut self, transition: Transition<'_, usize, usize>) -> Result<(), AgentError> {
        AgentError::check_finite("reward", &[transition.reward], self.0.len() as u64 + 1)?;
        self.0.push(format!("{}{}", transition.observation, transition.next_observation));
        Ok(())
    }

    fn abandon_episode(&mut self) {
        self.0.push("x".into());
    }

    fn select_stream(&mut self, stream: Option<usize>) -> Result<(), AgentError> {
        self.0.push(stream.map_or("#".into(), |index| format!("#{index}")));
        Ok(())
    }
}

impl Policy<usize, usize> for RecordingAgent {
    fn greedy_among(&mut self, state: &usize, _: Legal<'_>) -> Result<&usize, AgentError> {
        self.0.push(state.to_string());
        Ok(&0)
    }

    fn reset(&mut self) {
        self.0.push("reset".into());
    }
}

fn build_counter(end: End) -> Counter {
    Counter { count: 0, end }
}

fn build_episode(status: Status) -> Episode {
    Episode { steps: 3, total_reward: 6.0, status }
}

#[test]
fn a_trainer_pauses_inside_an_episode_and_resumes_from_a_saved_copy() {
    let (mut agent, mut counter) = (RecordingAgent::default(), build_counter(End::With(Status::Truncated)));
    let (mut trainer, mut episodes) = (Trainer::new(), Vec::new());
    for budget in [Budget::Steps(2), Budget::Steps(0), Budget::Steps(2), Budget::Episodes(1)] {
        trainer.train(&mut agent, &mut counter, budget, |episode| episodes.push(episode)).unwrap();
        trainer = postcard::from_bytes(&postcard::to_vec(&trainer).unwrap()).unwrap();
    }
    assert_eq!(agent.0, ["01", "12", "23", "01", "12", "23"]);
    assert_eq!(
        (trainer.steps(), trainer.episodes(), episodes),
        (6, 2, vec![build_episode(Status::Truncated); 2])
    );
}

#[test]
fn train_abandons_only_an_episode_that_its_budget_interrupts() {
    for (steps, last) in [(3, "23"), (4, "x")] {
        let mut agent = RecordingAgent::default();
        let episodes =
            train(&mut agent, &mut build_counter(End::With(Status::Terminated)), Budget::Steps(steps));
        assert_eq!(episodes, Ok(vec![build_episode(Status::Terminated)]));
        assert_eq!(agent.0.last().unwrap(), last);
    }
}

#[test]
fn a_policy_that_never_terminates_is_truncated() {
    let episode = rollout(&mut Rule::new(|_: &usize| 0), &mut build_counter(End::Never), 50, |_| ()).unwrap();
    assert_eq!((episode.steps, episode.status.to_string().as_str()), (50, "truncated"));
    let on_the_last_step =
        evaluate(&mut Rule::new(|_: &usize| 0), &mut build_counter(End::With(Status::Terminated)), 2, 3);
    assert_eq!(on_the_last_step, Ok(vec![build_episode(Status::Terminated); 2]));
}

#[test]
fn a_state_with_no_actions_ends_the_episode() {
    let episodes =
        train(&mut RecordingAgent::default(), &mut build_counter(End::NoAction), Budget::Episodes(2));
    assert_eq!(episodes, Ok(vec![build_episode(Status::Terminated); 2]));
}

#[test]
fn after_an_error_the_episode_is_abandoned_and_a_new_one_starts() {
    for (end, message) in [
        (End::Failure, "the environment failed: jammed"),
        (End::NotANumber, "the reward at step 3 is not finite: found NaN"),
    ] {
        let (mut trainer, mut agent, mut counter) =
            (Trainer::new(), RecordingAgent::default(), build_counter(end));
        let error = trainer.train(&mut agent, &mut counter, Budget::Steps(10), |_| ()).unwrap_err();
        assert_eq!(error.to_string(), message);
        trainer.train(&mut agent, &mut counter, Budget::Steps(1), |_| ()).unwrap();
        assert_eq!(agent.0, ["01", "12", "x", "01"]);
        assert_eq!((trainer.steps(), trainer.episodes()), (3, 0));
    }
}

#[test]
fn a_rollout_rejects_a_reward_that_is_not_finite() {
    let outcome = rollout(&mut Rule::new(|_: &usize| 0), &mut build_counter(End::NotANumber), 50, |_| ());
    assert_matches!(outcome, Err(RunError::Agent(AgentError::NotFinite { step: 3, .. })));
}

#[test]
fn evaluation_resets_the_policy_before_each_episode() {
    let mut policy = RecordingAgent::default();
    evaluate(&mut policy, &mut build_counter(End::Never), 2, 2).unwrap();
    assert_eq!(policy.0.join(" "), "reset 0 1 reset 0 1");
}

#[test]
fn shared_training_steps_each_environment_in_turn_on_its_own_stream() {
    let mut agent = RecordingAgent::default();
    let mut counters = [End::With(Status::Terminated), End::Never].map(build_counter);
    let episodes = train_shared(&mut agent, &mut counters, Budget::Episodes(1));
    assert_eq!(episodes, Ok(vec![build_episode(Status::Terminated)]));
    assert_eq!(agent.0.join(" "), "#0 01 #1 01 #0 12 #1 12 #0 23 #0 #1 x #");
}
