//! The actor's distribution over one coordinate of an encoded action: `a = tanh(s (μ + σ ε))`, with a
//! standard normal `ε` and the action scale `s`. The actor outputs all means `μ`, then all `σ`.

use approx_fn::simd::Real;

use crate::replay::constants::actor_critic as constants;

/// `½ ln 2π`.
const HALF_LOG_TAU: f32 = 0.918_938_5;

#[derive(Clone, Copy, Debug, Default)]
pub struct ActionSample {
    pub action: f32,
    mean: f32,
    scale: f32,
    noise: f32,
    std: f32,
    log_std: f32,
    /// The derivative of `log_std` in its output.
    log_std_derivative: f32,
}

impl ActionSample {
    /// The sample of `coordinate` for the actor's `outputs`, where `noise` is `ε`.
    #[inline(always)]
    pub fn new(outputs: &[f32], coordinate: usize, action_scales: &[f32], noise: f32) -> Self {
        let (mean, scale) = (outputs[coordinate], action_scales[coordinate]);
        let squashed = Real::tanh(outputs[action_scales.len() + coordinate] + constants::LOG_STD_BIAS);
        let log_std = constants::LOG_STD_CENTRE + constants::LOG_STD_HALF_RANGE * squashed;
        let log_std_derivative = constants::LOG_STD_HALF_RANGE * (1.0 - squashed * squashed);
        let std = libm::expf(log_std);
        let action = Real::tanh(scale * (mean + std * noise)).clip(1.0);
        Self { action, mean, scale, noise, std, log_std, log_std_derivative }
    }

    /// The action without noise.
    #[inline(always)]
    pub fn get_greedy_action(&self) -> f32 {
        Real::tanh(self.scale * self.mean)
    }

    /// The derivatives of `α ln π(a) − q(a)` in the two outputs, at a fixed `ε`.
    /// `value_derivative` is `∂q/∂a`, and `temperature` is `α`.
    #[inline(always)]
    pub fn compute_loss_gradient(&self, value_derivative: f32, temperature: f32) -> [f32; 2] {
        let squash_derivative = 1.0 - self.action * self.action;
        let derivative =
            self.scale * (2.0 * temperature * self.action - value_derivative * squash_derivative);
        let log_std_term = derivative * self.std * self.noise - temperature;
        [derivative, log_std_term * self.log_std_derivative]
    }

    /// The derivative of `½ (greedy action − executed_action)² / s²` in the mean, and `s²`.
    #[inline]
    pub fn compute_imitation_derivative(&self, executed_action: f32) -> (f32, f32) {
        let greedy = self.get_greedy_action();
        ((greedy - executed_action) * (1.0 - greedy * greedy) / self.scale, self.scale * self.scale)
    }

    /// The derivative of `½ (ln σ − target_log_std)²` in the output of `σ`.
    #[inline]
    pub fn compute_std_derivative(&self, target_log_std: f32) -> f32 {
        (self.log_std - target_log_std) * self.log_std_derivative
    }
}

/// `ln π(a)` for the `samples` of all coordinates, with each coordinate in units of its scale.
#[inline]
pub fn compute_log_density(samples: &[ActionSample]) -> f32 {
    let mut gaussian_term = 0.0;
    let mut jacobian = 1.0_f64;
    for sample in samples {
        gaussian_term -= 0.5 * sample.noise * sample.noise + sample.log_std + HALF_LOG_TAU;
        jacobian *= f64::from(1.0 - sample.action * sample.action + 1e-6);
    }
    gaussian_term - libm::log(jacobian.max(f64::MIN_POSITIVE)) as f32
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_loss_gradient_matches_finite_differences() {
        let (temperature, value_derivative) = (0.3, -0.7);
        let create_sample = |outputs: [f32; 2]| ActionSample::new(&outputs, 0, &[0.6], 0.8);
        let compute_loss = |outputs: [f32; 2]| {
            let sample = create_sample(outputs);
            temperature * compute_log_density(&[sample]) - value_derivative * sample.action
        };
        let gradient = create_sample([0.5, 0.1]).compute_loss_gradient(value_derivative, temperature);
        let expected = [
            (compute_loss([0.51, 0.1]) - compute_loss([0.49, 0.1])) / 0.02,
            (compute_loss([0.5, 0.11]) - compute_loss([0.5, 0.09])) / 0.02,
        ];
        // Central differences in `f32` with a step of 0.01 are accurate to about 10⁻⁴.
        assert!(
            gradient.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-3),
            "{gradient:?} is not {expected:?}"
        );
    }
}
