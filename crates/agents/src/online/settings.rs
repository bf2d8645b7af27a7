//! The settings of the online learners.

use alloc::vec;
use alloc::vec::Vec;

use approx_fn::Activation;
use mdp_core::SettingError;
use mdp_core::setting::{NON_NEGATIVE, POSITIVE, UNIT, check};
use serde::{Deserialize, Serialize};

/// The next action, whose value completes a target.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Target {
    /// The greedy one, with traces cut after exploring: Algorithm 11.
    OffPolicy,
    /// The one executed: Algorithm 12, or Sarsa(λ).
    OnPolicy,
}

/// How a TD error moves the weights.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Update {
    /// `θ ← θ + αδe` with accumulating traces and raw rewards, as printed. It can diverge.
    Plain,
    /// Returns are scaled to ±1, each gradient is scaled so that a step removes the fraction `α` of the
    /// error, and traces replace. For sparse functions such as tiles.
    Replacing,
    /// Returns are scaled to ±8, each weight's gradient is divided by its running RMS, and traces
    /// accumulate, with the step limited to remove the fraction `α` of the error. For networks.
    Adaptive,
}

/// Settings for an online [`Learner`](super::Learner). The default suits tiles and continuous actions.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// Off- or on-policy.
    pub target: Target,
    /// Weight `γ` of the next state's value, in [0, 1].
    pub discount: f64,
    /// Trace decay `λ`, in [0, 1].
    pub trace_decay: f64,
    /// `β` in the off-policy trace cut `exp(−β ‖a* − a′‖²)`, on actions scaled to ±1.
    pub trace_cut: f64,
    /// The form of the update.
    pub update: Update,
    /// Step size `α`, above 0.
    pub step_size: f64,
    /// The standard deviation of the noise on an action scaled to ±1, or `ε` for discrete actions.
    pub exploration: f64,
    /// The correlation `ρ` of exploration from one step to the next, in [0, 1).
    pub persistence: f64,
    /// The initial value of every action. A high one encourages exploration.
    pub initial_value: f64,
    /// Wires for each dimension of a continuous action.
    pub wires: usize,
    /// Wire-fitting's `c`. Its `ε` is a tenth of this.
    pub smoothing: f64,
    /// The step size of the wires' positions, relative to that of their values.
    pub position_step: f64,
    /// The number of tilings.
    pub tilings: usize,
    /// Tiles across each dimension of a tiling.
    pub tiles: usize,
    /// The sizes of a network's hidden layers, which are normalised unless the update is plain.
    pub hidden: Vec<usize>,
    /// The activation function of a network's hidden units.
    pub activation: Activation,
    /// The standard deviation of the initial weights and biases of a network's hidden layers.
    pub initial_weights: f64,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            target: Target::OffPolicy,
            discount: 0.977,
            trace_decay: 0.9,
            trace_cut: 0.5,
            update: Update::Replacing,
            step_size: 0.9,
            exploration: 0.05,
            persistence: 0.6,
            initial_value: 0.06,
            wires: 3,
            smoothing: 0.05,
            position_step: 0.15,
            tilings: 8,
            tiles: 10,
            hidden: vec![32, 32],
            activation: Activation::LeakyRelu,
            initial_weights: 1.0,
        }
    }
}

impl Settings {
    /// Settings that suit a network.
    pub fn network() -> Self {
        Self {
            discount: 0.93,
            trace_decay: 0.5,
            trace_cut: 8.0,
            update: Update::Adaptive,
            step_size: 1.0,
            exploration: 0.85,
            persistence: 0.82,
            smoothing: 0.07,
            position_step: 0.4,
            initial_weights: 0.2,
            ..Self::default()
        }
    }

    /// Linear Sarsa(λ), given tiles and discrete actions; Sutton and Barto (2018), §12.7.
    pub fn sarsa() -> Self {
        Self {
            target: Target::OnPolicy,
            discount: 0.99,
            step_size: 0.4,
            exploration: 0.01,
            persistence: 0.0,
            initial_value: 0.0,
            ..Self::default()
        }
    }

    /// The constants of Arruda (2012), §5.2, for a network: 3 hidden units, 3 wires, `γ = 0.5`,
    /// `β = 180` and noise of variance 0.15. The last two are in the units of an action bounded by
    /// ±`bound`. The paper gives no step size or initial weights.
    pub fn printed(bound: f64) -> Self {
        Self {
            discount: 0.5,
            trace_cut: 180.0 * bound * bound,
            update: Update::Plain,
            step_size: 0.05,
            exploration: libm::sqrt(0.15) / bound,
            persistence: 0.0,
            initial_value: 0.0,
            smoothing: 1.0 / (bound * bound),
            position_step: 1.0,
            hidden: vec![3],
            activation: Activation::Tanh,
            ..Self::default()
        }
    }

    /// Validates the settings that wire-fitting and the approximators do not validate.
    pub(super) fn validate(&self) -> Result<(), SettingError> {
        check("discount", self.discount, UNIT)?;
        check("trace_decay", self.trace_decay, UNIT)?;
        check("trace_cut", self.trace_cut, 0.0..=1e30)?;
        check("step_size", self.step_size, POSITIVE)?;
        check("exploration", self.exploration, 0.0..=10.0)?;
        check("persistence", self.persistence, 0.0..1.0)?;
        check("initial_value", self.initial_value, -1e9..=1e9)?;
        check("smoothing", self.smoothing, 1e-9..=1e9)?;
        check("position_step", self.position_step, NON_NEGATIVE)?;
        self.hidden.iter().try_for_each(|&size| check("hidden", size, 1..=2048))?;
        check("initial_weights", self.initial_weights, 0.0..=1e3)
    }
}
