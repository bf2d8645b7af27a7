//! The observation space and the action space of an environment.

use mdp_core::{Dimension, Environment, Space};
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};

/// The relative difference below which two bounds are equal. It allows for single precision.
const BOUND_TOLERANCE: f64 = 1e-6;

/// The observation space and the action space of an environment.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Spaces {
    /// The space of the observations.
    pub observation: Space,
    /// The space of the actions.
    pub action: Space,
}

impl Spaces {
    /// The spaces that `environment` declares.
    pub fn of(environment: &(impl Environment + ?Sized)) -> Self {
        Self { observation: environment.observation_space(), action: environment.action_space() }
    }

    /// Fails unless an agent built for `self` can act in an environment with the spaces `other`: the
    /// sizes and the action bounds must be equal. Observation bounds only scale the inputs.
    pub fn check_compatible(&self, other: &Self) -> Result<()> {
        let pairs = [
            ("observations", &self.observation, &other.observation),
            ("actions", &self.action, &other.action),
        ];
        for (role, expected, found) in pairs {
            let [expected, found] = [expected, found].map(describe_size);
            if expected != found {
                let message = format!("the agent's {role} are {expected}, but the environment's are {found}");
                return Err(Error::Unsupported(message));
            }
        }
        let (Space::Continuous(expected), Space::Continuous(found)) = (&self.action, &other.action) else {
            return Ok(());
        };
        match expected.iter().zip(found).enumerate().find(|(_, (a, b))| !has_same_bounds(a, b)) {
            None => Ok(()),
            Some((index, (expected, found))) => Err(Error::Unsupported(format!(
                "the agent's action {index} is in [{}, {}], but the environment's is in [{}, {}]",
                expected.low, expected.high, found.low, found.high
            ))),
        }
    }
}

fn describe_size(space: &Space) -> String {
    match space {
        Space::Discrete(count) => format!("integers below {count}"),
        Space::Continuous(dimensions) => format!("vectors of length {}", dimensions.len()),
        Space::Opaque => "not described".into(),
    }
}

fn has_same_bounds(a: &Dimension, b: &Dimension) -> bool {
    let is_close = |a: f64, b: f64| a == b || (a - b).abs() <= BOUND_TOLERANCE * a.abs().min(b.abs());
    is_close(a.low, b.low) && is_close(a.high, b.high)
}
