//! A running FMU as an environment.

use std::ops::Range;

use expressions::BoundExpression;
use mdp_core::{Environment, Generator, Space, Status, Step, Stream};
use rand::RngExt;

use crate::binding::{Accessor, Instance};
use crate::definition::PlantDefinition;
use crate::error::Error;
use crate::plant_file::Entry;
use crate::signals::{Port, TIME_INDEX};

/// A failure costs the lowest reward for at least this many steps: the horizon of a discount of 0.995.
const MIN_FAILURE_STEPS: u64 = 200;
/// The number of points at which the lowest reward is searched for.
const REWARD_SAMPLE_COUNT: usize = 256;

/// The accessors of some variables, each with the indices of its signals.
type Transfers = Vec<(Accessor, Range<usize>)>;

/// An instance of an FMU, with the actions, observations and reward of its plant file.
///
/// Each has its own copy of the FMU's library, so several can run in one process.
pub struct Plant {
    definition: PlantDefinition,
    instance: Instance,
    parameter_setters: Transfers,
    input_setters: Transfers,
    action_setters: Transfers,
    getters: Transfers,
    signals: Vec<f64>,
    observation: Vec<f64>,
    generator: Generator,
    needs_reset: bool,
    /// The steps of the current episode, if one is running.
    step_count: Option<u64>,
    /// The lowest reward of the current episode.
    min_reward: f64,
}

impl PlantDefinition {
    /// Unpacks the FMU and runs its native code. `seed` decides the randomization.
    pub fn instantiate(&self, seed: u64) -> Result<Plant, Error> {
        let (archive, library) = (&self.archive, &self.library_path);
        let reject = |cause| Error::reject_file(&archive.path, cause);
        let model = &archive.description;
        let instance = Instance::new(archive.unpack(library)?, library, model.fmi_version, &model.token)
            .map_err(reject)?;
        let build_transfers = |verb: &str, is_selected: fn(&Port) -> bool| {
            let build_transfer = |port: &Port| {
                let accessor = instance.build_accessor(
                    verb,
                    port.variable.value_reference,
                    port.scalar_type,
                    port.indices.len(),
                );
                Ok((accessor.map_err(reject)?, port.indices.clone()))
            };
            self.signals
                .ports
                .iter()
                .filter(|port| is_selected(port))
                .map(build_transfer)
                .collect::<Result<_, Error>>()
        };
        Ok(Plant {
            // FMI 2.0 allows setting an input only once initialisation has begun.
            parameter_setters: build_transfers("Set", |port| {
                port.is_randomised && port.variable.causality != "input"
            })?,
            input_setters: build_transfers("Set", |port| {
                port.is_randomised && port.variable.causality == "input"
            })?,
            action_setters: build_transfers("Set", |port| port.is_action)?,
            getters: build_transfers("Get", |port| port.variable.causality != "input")?,
            instance,
            signals: self.signals.start_values.clone(),
            observation: vec![0.0; self.observations.len()],
            generator: Stream::Environment.generator(seed),
            needs_reset: false,
            step_count: None,
            min_reward: 0.0,
            definition: self.clone(),
        })
    }
}

impl Plant {
    fn start_episode(&mut self) -> Result<(), String> {
        if std::mem::replace(&mut self.needs_reset, true) {
            self.instance.reset()?;
        }
        self.signals.copy_from_slice(&self.definition.signals.start_values);
        for sampled in &self.definition.randomization {
            self.signals[sampled.index] = sampled.range.denormalise(self.generator.random_range(-1.0..1.0));
        }
        set_variables(&mut self.instance, &mut self.parameter_setters, &self.signals)?;
        self.instance.enter_initialisation()?;
        set_variables(&mut self.instance, &mut self.input_setters, &self.signals)?;
        self.instance.exit_initialisation()?;
        self.min_reward = 0.0;
        self.read_observation()
    }

    /// Applies `action` for the step with the index `step_count`, and returns its reward and status.
    fn simulate_step(&mut self, action: &[f64], step_count: u64) -> Result<(f64, Status), String> {
        let PlantDefinition { sample_time, episode_steps, ref actions, .. } = self.definition;
        if action.len() != actions.len() || action.iter().any(|value| value.is_nan()) {
            return Err(format!(
                "the action is {action:?}, but must have length {} and no NaN",
                actions.len()
            ));
        }
        for (assignment, value) in actions.iter().zip(action) {
            self.signals[assignment.index] = value.clamp(assignment.range.low, assignment.range.high);
        }
        set_variables(&mut self.instance, &mut self.action_setters, &self.signals)?;
        let has_ended = self.instance.simulate_step(step_count as f64 * sample_time, sample_time)?;
        self.signals[TIME_INDEX] = (step_count + 1) as f64 * sample_time;
        self.read_observation()?;

        let mut reward = evaluate_finite(&mut self.definition.reward, &self.signals, &self.instance)?;
        self.min_reward = self.min_reward.min(reward);
        let has_failed = match &mut self.definition.failure_condition {
            Some(condition) => evaluate_finite(condition, &self.signals, &self.instance)? != 0.0,
            None => false,
        };
        if has_failed {
            reward += self.compute_failure_reward();
        }
        Ok((reward, Status::new(has_ended || has_failed, step_count + 1 >= episode_steps)))
    }

    fn read_observation(&mut self) -> Result<(), String> {
        for (accessor, indices) in &mut self.getters {
            self.instance.get_values(accessor, &mut self.signals[indices.clone()])?;
        }
        for (value, (entry, _)) in self.observation.iter_mut().zip(&mut self.definition.observations) {
            *value = evaluate_finite(entry, &self.signals, &self.instance)?;
        }
        Ok(())
    }

    /// The lowest reward, received for a whole episode, so that no continuation is worse than failing.
    ///
    /// The lowest reward is that of this episode, or of the corners and the interior of the declared
    /// ranges. Signals without a range keep their present values. If no reward is negative, it is -1.
    fn compute_failure_reward(&mut self) -> f64 {
        let PlantDefinition { reward, signals: table, episode_steps, .. } = &mut self.definition;
        let mut bounded = reward.value.get_indices().to_vec();
        // Modelica tools declare ranges of ±1e60 or more for variables that have none.
        bounded.retain(|&index| table.ranges[index].high - table.ranges[index].low < 1e30);
        let mut point = self.signals.clone();
        let mut generator = Stream::Environment.generator(0);
        let mut min_reward = self.min_reward;
        for sample in 0..REWARD_SAMPLE_COUNT {
            for &index in &bounded {
                let unit: f64 = generator.random_range(-1.0..1.0);
                point[index] =
                    table.ranges[index].denormalise(if sample % 2 == 0 { unit.signum() } else { unit });
            }
            min_reward = Some(reward.value.evaluate(&point))
                .filter(|value| value.is_finite())
                .map_or(min_reward, |value| value.min(min_reward));
        }
        if min_reward < 0.0 { min_reward * MIN_FAILURE_STEPS.max(*episode_steps) as f64 } else { -1.0 }
    }

    fn build_error(&self, cause: String) -> Error {
        let path = self.definition.archive.path.display();
        Error::Simulation(format!("{path}, at time {}: {cause}", self.signals[TIME_INDEX]))
    }
}

impl Environment for Plant {
    type Observation = [f64];
    type Action = [f64];
    type Error = Error;

    fn reset(&mut self) -> Result<&[f64], Error> {
        self.step_count = None;
        self.start_episode().map_err(|cause| self.build_error(cause))?;
        self.step_count = Some(0);
        Ok(&self.observation)
    }

    fn step(&mut self, action: &[f64]) -> Result<Step<'_, [f64]>, Error> {
        let step_count = self
            .step_count
            .take()
            .ok_or_else(|| self.build_error("no episode is running; call `reset`".into()))?;
        let (reward, status) =
            self.simulate_step(action, step_count).map_err(|cause| self.build_error(cause))?;
        self.step_count = (status != Status::Terminated).then_some(step_count + 1);
        Ok(Step { observation: &self.observation, reward, status })
    }

    fn observation_space(&self) -> Space {
        self.definition.get_observation_space()
    }

    fn action_space(&self) -> Space {
        self.definition.get_action_space()
    }

    fn reseed(&mut self, seed: u64) {
        self.generator = Stream::Environment.generator(seed);
    }
}

fn set_variables(instance: &mut Instance, setters: &mut Transfers, signals: &[f64]) -> Result<(), String> {
    setters
        .iter_mut()
        .try_for_each(|(accessor, indices)| instance.set_values(accessor, &signals[indices.clone()]))
}

fn evaluate_finite(
    entry: &mut Entry<BoundExpression>,
    signals: &[f64],
    instance: &Instance,
) -> Result<f64, String> {
    let value = entry.value.evaluate(signals);
    if value.is_finite() {
        return Ok(value);
    }
    let operands = entry.value.describe_operands(signals);
    Err(instance
        .append_log(format!("`{}` is {value}, which is not finite ({operands})", entry.name.escape_debug())))
}
