//! Arruda (2012): Tables 5.1 and 5.2 and the figures of chapters 4 and 5.

mod count;
mod figures;
mod printed;
mod tables;
mod verdicts;

use anyhow::Result;
use approx_fn::Activation;
use envs::control::{HillCar, SwingUp, Task};
pub use figures::plot_wire_fitting;
use printed::UnstatedSettings;
pub use printed::search_settings;

use super::Study;

/// The values of `λ` in both tables.
const TRACE_DECAYS: [f64; 5] = [0.0, 0.5, 0.75, 0.9, 1.0];

/// One of the paper's two problems, with what the paper reports of it.
pub trait Problem: Task<Action = [f64]> + Default + 'static {
    const NAME: &str;
    const TABLE: &str;
    /// The mean episodes to pass at each `λ`: off-policy, then on-policy.
    const PUBLISHED: [[f64; 5]; 2];
    /// The labels of the two state variables, then of the action.
    const LABELS: [&str; 3];
    /// The winner of [`search_settings`].
    const UNSTATED: UnstatedSettings;
}

impl Problem for SwingUp {
    const NAME: &str = "swing-up";
    const TABLE: &str = "Table 5.1";
    const PUBLISHED: [[f64; 5]; 2] =
        [[338.6, 237.2, 198.7, 190.2, 227.8], [517.1, 454.8, 403.6, 374.3, 399.4]];
    const LABELS: [&str; 3] = ["angle from upright (rad)", "angular speed (rad/s)", "torque (N m)"];
    const UNSTATED: UnstatedSettings = UnstatedSettings {
        step_size: 0.189,
        activation: Activation::Tanh,
        initial_weights: 0.033,
        initial_value: 0.606,
        position_scale: 11.3,
        speed_scale: 3.84,
        own_unit: false,
    };
}

impl Problem for HillCar {
    const NAME: &str = "hill-car";
    const TABLE: &str = "Table 5.2";
    const PUBLISHED: [[f64; 5]; 2] =
        [[362.3, 260.9, 222.4, 213.9, 251.5], [557.4, 495.1, 443.9, 414.6, 439.7]];
    const LABELS: [&str; 3] = ["position", "speed (per step)", "throttle"];
    const UNSTATED: UnstatedSettings = UnstatedSettings {
        step_size: 0.001,
        activation: Activation::Logistic,
        initial_weights: 0.0446,
        initial_value: 2.0,
        position_scale: 0.0653,
        speed_scale: 30.0,
        own_unit: true,
    };
}

pub fn reproduce_swing_up(study: &mut Study) -> Result<()> {
    tables::reproduce_table::<SwingUp>(study)?;
    figures::plot_swing_up(study)
}

pub fn reproduce_hill_car(study: &mut Study) -> Result<()> {
    tables::reproduce_table::<HillCar>(study)?;
    figures::plot_hill_car(study)
}
