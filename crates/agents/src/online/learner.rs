//! The online learner's choice of action and its update.

use alloc::vec;
use alloc::vec::Vec;

use approx_fn::{Approximator, TileCoding};
use mdp_core::{Agent, AgentError, Continuity, Legal, Policy, SettingError, Transition};
use serde::{Deserialize, Serialize, Serializer};

use super::settings::{Settings, Target, Update};
use super::state::State;
use crate::action::Action;
use crate::controller::Controller;
use crate::description::Evaluation;
use crate::encoder::FeatureRange;
use crate::head::{Shape, ValueHead, compute_trace_cut, write_action_mask};
use crate::noise::NoiseParameters;

/// What the largest return counts as under [`Update::Adaptive`].
const ADAPTIVE_RETURN_MAGNITUDE: f64 = 8.0;
/// Three-point Gauss-Hermite quadrature: multiples of the standard deviation, with their weights.
const QUADRATURE: [(f32, f32); 3] = [(-1.732_050_8, 1.0 / 6.0), (0.0, 2.0 / 3.0), (1.732_050_8, 1.0 / 6.0)];

/// An online learner over any [`Approximator`]. See the [module's example](super).
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "State<F>", bound = "A: Action, F: Approximator + Deserialize<'de>")]
pub struct Learner<A = Vec<f64>, F = TileCoding> {
    state: State<F>,
    head: ValueHead,
    /// Each output's step size, relative to that of a value.
    relative_step_sizes: Vec<f32>,
    evaluation: Evaluation,
    executed_action: Vec<f32>,
    output_gradient: Vec<f32>,
    action: A,
}

impl<A: Action, F: Approximator> TryFrom<State<F>> for Learner<A, F> {
    type Error = SettingError;

    fn try_from(state: State<F>) -> Result<Self, SettingError> {
        let head = state.validate::<A>()?;
        let positions = head.list_initial_positions();
        let position_step = state.settings.position_step as f32;
        Ok(Self {
            head,
            relative_step_sizes: positions
                .iter()
                .map(|position| position.map_or(1.0, |_| position_step))
                .collect(),
            evaluation: state.policy.create_evaluation(),
            executed_action: vec![0.0; state.policy.actions.get_encoded_length()],
            output_gradient: vec![0.0; head.count_outputs()],
            action: A::default(),
            state,
        })
    }
}

impl<A, F: Serialize> Serialize for Learner<A, F> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.state.serialize(serializer)
    }
}

impl<A: Action, F: Approximator> Learner<A, F> {
    /// A copy of the current greedy policy.
    pub fn policy(&self) -> Controller<A, F>
    where
        F: Clone,
    {
        Controller::new(self.state.policy.clone())
    }

    /// The settings that the agent was created with.
    pub fn settings(&self) -> &Settings {
        &self.state.settings
    }

    /// At the evaluation's inputs, returns the executed action's value and its squared distance from
    /// the greedy action, and writes that value's `output_gradient`.
    fn evaluate_executed_action(&mut self) -> (f32, f32) {
        let greedy_action = &mut self.evaluation.encoded_action;
        let outputs = self.state.policy.function.forward(&self.evaluation.inputs);
        self.head.find_best(outputs, &self.state.action_mask, greedy_action);
        (
            self.head.compute_value(outputs, &self.executed_action, &mut self.output_gradient),
            self.head.compute_squared_distance(greedy_action, &self.executed_action),
        )
    }

    /// The value of the episode's latest state, under the greedy policy or, on-policy, the exploring one.
    fn compute_next_value(&mut self) -> f32 {
        let State { settings, policy, episode, action_mask, .. } = &mut self.state;
        let Some(features) = episode.position() else { return 0.0 };
        let Evaluation { inputs, encoded_action: action, .. } = &mut self.evaluation;
        policy.encoder.write_inputs(features, inputs);
        let outputs = policy.function.forward(inputs);
        let max_value = self.head.find_best(outputs, action_mask, action);
        let exploration = settings.exploration as f32;
        match (settings.target, self.head.shape) {
            // Tiles overestimate a best wire that lies past a bound, so it is valued at the bound.
            (Target::OffPolicy, _) if settings.update == Update::Replacing => {
                self.head.compute_value(outputs, action, &mut self.output_gradient)
            }
            (Target::OffPolicy, _) => max_value,
            (Target::OnPolicy, Shape::Discrete(_)) => {
                let legal = outputs.iter().zip(&*action_mask).filter(|&(_, &mask)| mask == 0.0);
                let mean = legal.clone().map(|(value, _)| value).sum::<f32>() / legal.count() as f32;
                max_value + exploration.min(1.0) * (mean - max_value)
            }
            (Target::OnPolicy, Shape::Wires(_)) => {
                // The dimensions' curves are averaged, so one shift serves all of them.
                let mut expectation = 0.0;
                for (shift, weight) in QUADRATURE {
                    self.head.find_best(outputs, action_mask, action);
                    for coordinate in action.iter_mut() {
                        *coordinate = (*coordinate + shift * exploration).clamp(-1.0, 1.0);
                    }
                    expectation +=
                        weight * self.head.compute_value(outputs, action, &mut self.output_gradient);
                }
                expectation
            }
        }
    }

    /// `θ ← θ + αδe`, where `δ = partial_error + γ · next_value`.
    fn update_parameters(&mut self, partial_error: f32, next_value: f32) -> Result<(), AgentError> {
        let State { settings, policy, traces, .. } = &mut self.state;
        let change = settings.step_size as f32 * (partial_error + settings.discount as f32 * next_value);
        policy.check_divergence(change)?;
        traces.apply(policy.function.parameters_mut(), change);
        Ok(())
    }

    /// `e ← cut · γλ · e + ∇Q(s, a)` for the executed action. Returns `Q(s, a)`.
    fn update_traces(&mut self) -> f32 {
        let Settings { target, discount, trace_decay, trace_cut, update, .. } = self.state.settings;
        let (value, squared_distance) = self.evaluate_executed_action();
        let cut = match target {
            Target::OffPolicy => compute_trace_cut(squared_distance, trace_cut as f32),
            Target::OnPolicy => 1.0,
        };
        self.state.traces.decay(cut * (discount * trace_decay) as f32);
        let terms = self.output_gradient.iter().zip(&self.relative_step_sizes);
        let squared_norm: f32 =
            terms.map(|(derivative, step_size)| step_size * derivative * derivative).sum();
        let factor = if update == Update::Replacing { 1.0 / squared_norm.max(1.0) } else { 1.0 };
        for (derivative, step_size) in self.output_gradient.iter_mut().zip(&self.relative_step_sizes) {
            *derivative *= factor * step_size;
        }
        self.state.traces.add_gradient(&mut self.state.policy.function, &self.output_gradient);
        value
    }

    /// Counts a step, and returns its reward in the units of the function's values.
    fn record_reward(&mut self, reward: f64, is_terminal: bool) -> f32 {
        let State { settings, policy, returns, episode_return, .. } = &mut self.state;
        policy.step_count = policy.get_current_step();
        if settings.update == Update::Plain {
            return reward as f32;
        }
        let reward = returns.record(episode_return, reward, settings.discount, is_terminal);
        let magnitude = if settings.update == Update::Adaptive { ADAPTIVE_RETURN_MAGNITUDE } else { 1.0 };
        policy.value.scale = returns.get_max_magnitude() / magnitude;
        (reward / policy.value.scale) as f32
    }

    /// Moves the episode to the next state, and adapts the scales of unbounded features.
    fn advance_episode(&mut self, next_observation: &[f64], next_legal: Legal<'_>) {
        let State { policy, statistics, episode, action_mask, .. } = &mut self.state;
        let features = &mut self.evaluation.features;
        policy.encoder.write_features(next_observation, features);
        episode.advance(&features[..]);
        write_action_mask(next_legal, action_mask);
        if policy.encoder.list_feature_ranges().any(|range| range == FeatureRange::Unbounded) {
            statistics.record(features, features);
            for ((scale, range), moments) in policy.encoder.list_scales_mut().zip(&statistics.moments) {
                if range == FeatureRange::Unbounded {
                    *scale = moments.fit_scale(range);
                }
            }
        }
    }

    fn end_episode(&mut self) -> Result<(), AgentError> {
        let result = self.state.pending_error.take().map_or(Ok(()), |partial_error| {
            let next_value = self.compute_next_value();
            self.update_parameters(partial_error, next_value)
        });
        let State { traces, episode, episode_return, noise, generator, .. } = &mut self.state;
        if episode.end() {
            traces.decay(0.0);
            *episode_return = Default::default();
            noise.reset(generator);
        }
        result
    }

    fn decode_action(&mut self) -> &A::Borrowed {
        self.action.decode(&self.evaluation.encoded_action, &self.state.policy.actions);
        self.action.borrow()
    }
}

impl<A: Action, F: Approximator> Agent<[f64], A::Borrowed> for Learner<A, F> {
    fn act_among(&mut self, observation: &[f64], legal: Legal<'_>) -> Result<&A::Borrowed, AgentError> {
        let State { settings, policy, noise, generator, .. } = &mut self.state;
        policy.evaluate(observation, legal, &mut self.evaluation)?;
        let parameters = NoiseParameters {
            magnitude: settings.exploration as f32,
            correlation: settings.persistence as f32,
        };
        noise.perturb(&mut self.evaluation.encoded_action, parameters, &policy.actions, legal, generator);
        Ok(self.decode_action())
    }

    fn observe(&mut self, transition: Transition<'_, [f64], A::Borrowed>) -> Result<(), AgentError> {
        self.state.policy.validate_transition::<A>(&transition, &mut self.executed_action)?;
        self.state.policy.encoder.write_features(transition.observation, &mut self.evaluation.features);
        if self.state.episode.classify(&self.evaluation.features[..]) == Continuity::Discontinuity {
            self.end_episode()?;
        }
        self.state.policy.encoder.write_inputs(&self.evaluation.features, &mut self.evaluation.inputs);
        let reward = self.record_reward(transition.reward, transition.is_terminal());

        if let Some(partial_error) = self.state.pending_error.take() {
            let (next_value, _) = self.evaluate_executed_action();
            self.update_parameters(partial_error, next_value)?;
        }
        let partial_error = reward - self.update_traces();
        self.advance_episode(transition.next_observation, transition.next_legal);
        if transition.is_terminal() {
            self.update_parameters(partial_error, 0.0)?;
        } else if self.state.settings.target == Target::OffPolicy {
            let next_value = self.compute_next_value();
            self.update_parameters(partial_error, next_value)?;
        } else {
            self.state.pending_error = Some(partial_error);
        }
        if transition.is_last() { self.end_episode() } else { Ok(()) }
    }

    fn abandon_episode(&mut self) {
        // Diverged values stay diverged, so the next call reports the error.
        self.end_episode().ok();
    }

    fn try_abandon_episode(&mut self) -> Result<(), AgentError> {
        self.end_episode()
    }
}

impl<A: Action, F: Approximator> Policy<[f64], A::Borrowed> for Learner<A, F> {
    fn greedy_among(&mut self, observation: &[f64], legal: Legal<'_>) -> Result<&A::Borrowed, AgentError> {
        self.state.policy.evaluate(observation, legal, &mut self.evaluation)?;
        Ok(self.decode_action())
    }
}
