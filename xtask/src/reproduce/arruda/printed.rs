//! The printed settings, and a search for those that the paper does not state.

use std::fmt;

use agents::online::{Learner, Settings, Target};
use anyhow::Result;
use approx_fn::{Activation, Mlp};
use experiments::tune::{self, Range, Search};
use experiments::{Case, Failure};
use mdp_core::{AgentError, Dimension, Environment, Space, Step};
use serde::{Deserialize, Serialize};

use super::count::count_episodes;
use super::{Problem, Study, TRACE_DECAYS};

/// The settings that the paper does not state.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct UnstatedSettings {
    pub step_size: f64,
    pub activation: Activation,
    pub initial_weights: f64,
    pub initial_value: f64,
    /// The network's inputs are the position and speed, scaled to ±1, times these.
    pub position_scale: f64,
    pub speed_scale: f64,
    /// Whether `β`, the noise and the wires take actions in the problem's own unit, or scaled to ±1.
    pub own_unit: bool,
}

impl UnstatedSettings {
    /// Where the search starts.
    const INITIAL: Self = Self {
        step_size: 0.05,
        activation: Activation::Tanh,
        initial_weights: 1.0,
        initial_value: 0.0,
        position_scale: 1.0,
        speed_scale: 1.0,
        own_unit: true,
    };

    /// The 2-3-6 network with every printed constant.
    pub fn build_learner<P: Problem>(
        &self,
        target: Target,
        trace_decay: f64,
        seed: u64,
    ) -> Result<Learner<Vec<f64>, Mlp>, Failure> {
        let Self { step_size, activation, initial_weights, initial_value, .. } = *self;
        let problem =
            ScaledProblem { problem: P::default(), scales: [self.position_scale, self.speed_scale] };
        let bound = problem.action_space().bounded_dimensions("action_space")?[0].high;
        let printed = Settings::printed(if self.own_unit { bound } else { 1.0 });
        let settings = Settings {
            target,
            trace_decay,
            step_size,
            activation,
            initial_weights,
            initial_value,
            ..printed
        };
        Ok(Learner::network(&problem, settings, seed)?)
    }
}

impl fmt::Display for UnstatedSettings {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            step_size,
            activation,
            initial_weights,
            initial_value,
            position_scale,
            speed_scale,
            own_unit,
        } = self;
        let (units, unit) = (
            format!("{activation:?}").to_lowercase(),
            if *own_unit { "in their own unit" } else { "scaled to ±1" },
        );
        write!(
            formatter,
            "α = {step_size}, {units} units, initial weights of standard deviation {initial_weights}, initial values of \
                 {initial_value}, inputs scaled by {position_scale} and {speed_scale}, and actions {unit}"
        )
    }
}

/// Searches for the unstated settings. Each seed takes one cell of the table, so that the winner
/// favours no `λ` and neither algorithm.
pub fn search_settings<P: Problem>(study: &mut Study) -> Result<()> {
    let max_episodes = study.size(400, 10);
    let case = Case::new(P::NAME, "printed", UnstatedSettings::INITIAL, |unstated, seed| {
        let target = [Target::OffPolicy, Target::OnPolicy][(seed % 2) as usize];
        count_episodes::<P>(
            unstated.build_learner::<P>(target, TRACE_DECAYS[(seed % 5) as usize], seed)?,
            max_episodes,
        )
    });
    let (population, generations) = study.size((32, 10), (4, 2));
    let settings = tune::Settings { population, generations, runs: 6, seed: 1000, ..Default::default() };
    let tuned = Search::new(case, settings)
        .range("step_size", Range::Log(0.001, 2.0))
        .range("activation", Range::Choice(vec!["tanh".into(), "logistic".into()]))
        .range("initial_weights", Range::Log(0.03, 10.0))
        .range("initial_value", Range::Linear(-2.0, 2.0))
        .range("position_scale", Range::Log(0.03, 30.0))
        .range("speed_scale", Range::Log(0.03, 30.0))
        .range("own_unit", Range::Choice(vec![true.into(), false.into()]))
        .run()?;
    study.report.append(tuned.report());
    Ok(())
}

/// A problem that declares narrower ranges than it has, so that a learner's inputs grow by `scales`.
struct ScaledProblem<P> {
    problem: P,
    scales: [f64; 2],
}

impl<P: Problem> Environment for ScaledProblem<P> {
    type Observation = [f64];
    type Action = [f64];
    type Error = AgentError;

    fn reset(&mut self) -> Result<&[f64], AgentError> {
        self.problem.reset()
    }

    fn step(&mut self, action: &[f64]) -> Result<Step<'_, [f64]>, AgentError> {
        self.problem.step(action)
    }

    fn observation_space(&self) -> Space {
        let Space::Continuous(dimensions) = self.problem.observation_space() else { return Space::Opaque };
        let narrow_dimension = |(Dimension { low, high, .. }, scale): (Dimension, f64)| {
            let (centre, half_width) = (low.midpoint(high), 0.5 * (high - low) / scale);
            Dimension::new(centre - half_width, centre + half_width)
        };
        Space::Continuous(dimensions.into_iter().zip(self.scales).map(narrow_dimension).collect())
    }

    fn action_space(&self) -> Space {
        self.problem.action_space()
    }
}
