//! A controller in the form that the output formats need.

use agents::process::ProcessController;
use agents::{Action, ActionSpace, Controller};
use mdp_core::{Dimension, Policy};
use serde::{Deserialize, Serialize};

use crate::error::Error;
use crate::graph::{Graph, GraphBuilder, Input};
use crate::process::translate_process;
use crate::test_vectors::{TestVector, estimate_ranges, record_steps};
use crate::translation::{ExportableFunction, saturate_readings, translate_controller};

/// The self-test's limit on the error of an action, as a fraction of its range.
const RELATIVE_TOLERANCE: f64 = 1e-4;

/// What the exported files say about the signals. Everything is optional.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct SignalNames {
    /// The name of each observation.
    pub observations: Vec<String>,
    /// The name of each action.
    pub actions: Vec<String>,
    /// The time between two steps, in seconds.
    pub sample_time: Option<f64>,
}

/// A controller that is ready to be written as C or ONNX.
#[derive(Clone, Debug)]
pub struct Program {
    pub(crate) graph: Graph,
    pub(crate) observations: Vec<Dimension>,
    pub(crate) actions: ActionSpace,
    pub(crate) names: SignalNames,
    pub(crate) test_vectors: Vec<TestVector>,
}

impl Program {
    /// Translates `controller`, and records the steps of the self-test.
    pub fn from_controller<A: Action, F: ExportableFunction>(
        controller: &Controller<A, F>,
        names: SignalNames,
    ) -> Result<Self, Error> {
        let description = controller.get_description();
        let observations = description.encoder.dimensions.clone();
        let builder = GraphBuilder::default();
        let readings =
            saturate_readings(builder.add_input(Input::Observation, observations.len()), &observations);
        let graph = builder.finish(readings, translate_controller(description, readings), None);
        let ranges = estimate_ranges(&description.encoder, observations.len());
        Self { graph, observations, actions: description.actions.clone(), names, test_vectors: Vec::new() }
            .record_test::<A>(controller.clone(), &ranges)
    }

    /// As [`from_controller`](Self::from_controller), for a controller with memory or a baseline.
    pub fn from_process<A: Action>(
        controller: &ProcessController<A>,
        names: SignalNames,
    ) -> Result<Self, Error> {
        let (wrapping, description) =
            (controller.get_wrapping(), controller.get_controller().get_description());
        let (observations, external_baseline) =
            wrapping.observations.split_at(wrapping.count_plant_observations());
        let mut ranges = estimate_ranges(&description.encoder, observations.len());
        ranges.extend(
            external_baseline
                .iter()
                .zip(&wrapping.action_bounds)
                .map(|(_, bounds)| (bounds.low, bounds.high)),
        );
        let actions = match &description.actions {
            ActionSpace::Continuous { .. } => {
                ActionSpace::Continuous { bounds: wrapping.action_bounds.clone() }
            }
            discrete => discrete.clone(),
        };
        Self {
            graph: translate_process(controller),
            observations: observations.into(),
            actions,
            names,
            test_vectors: Vec::new(),
        }
        .record_test::<A>(controller.clone(), &ranges)
    }

    /// The self-test's limit on the error of each action.
    pub(crate) fn get_tolerances(&self) -> Vec<f64> {
        match &self.actions {
            ActionSpace::Continuous { bounds } => {
                bounds.iter().map(|bound| RELATIVE_TOLERANCE * (bound.high - bound.low)).collect()
            }
            ActionSpace::Discrete { .. } => vec![0.0],
        }
    }

    fn record_test<A: Action>(
        self,
        mut policy: impl Policy<[f64], A::Borrowed> + Clone,
        ranges: &[(f64, f64)],
    ) -> Result<Self, Error> {
        policy.reset();
        let compute_action = |policy: &mut _, observation: &[f64]| {
            let mut numbers = Vec::new();
            A::write_numbers(Policy::greedy(policy, observation)?, &mut numbers);
            Ok(numbers)
        };
        Ok(Self {
            test_vectors: record_steps(policy, compute_action, ranges, &self.get_tolerances())?,
            ..self
        })
    }
}
