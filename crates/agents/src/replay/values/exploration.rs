//! Exploration without an actor.
//!
//! A random *noise level* is resampled at random intervals. A low level refines the policy. A high one
//! gives larger and more correlated noise, and accepts a larger loss of value, to find better policies.

use mdp_core::{Generator, Legal};
use rand::RngExt;

use super::trainer::{ValueTrainer, get_return_scale_ratio};
use crate::description::{Description, Evaluation};
use crate::noise::NoiseParameters;
use crate::replay::constants::{shared, values as constants};
use crate::replay::context::UpdateContext;
use crate::replay::stream::StreamState;

impl ValueTrainer {
    /// Adds noise to the action in `evaluation`, less of it the more value it would lose.
    #[expect(clippy::too_many_arguments, reason = "they are disjoint borrows of the learner")]
    pub fn explore(
        &mut self,
        policy: &Description,
        evaluation: &mut Evaluation,
        legal: Legal<'_>,
        is_advised: bool,
        stream: &mut StreamState,
        context: &UpdateContext<'_>,
        generator: &mut Generator,
    ) {
        if generator.random::<f32>() * constants::NOISE_LEVEL_INTERVAL < 1.0 {
            stream.noise_level = generator.random();
        }
        let is_discrete = policy.actions.is_discrete();
        let centred_level = 2.0 * stream.noise_level - 1.0;
        let mut noise = NoiseParameters {
            magnitude: context.settings.exploration as f32,
            correlation: constants::MEAN_NOISE_CORRELATION
                + constants::NOISE_CORRELATION_SPREAD * centred_level,
        };
        if policy.step_count < constants::WARM_UP_STEPS && !is_advised {
            // The network is untrained, so continuous noise is centred on the midpoint of the range.
            if !is_discrete {
                evaluation.encoded_action.fill(0.0);
            }
            return stream.noise.perturb(
                &mut evaluation.encoded_action,
                noise,
                &policy.actions,
                legal,
                generator,
            );
        }

        let decay = context.compute_decay(constants::NOISE_HALF_LIFE);
        noise.magnitude *= 1.0 + constants::NOISE_SPREAD * centred_level;
        noise.magnitude *= constants::FINAL_NOISE_FRACTION + (1.0 - constants::FINAL_NOISE_FRACTION) * decay;
        if is_advised {
            noise.magnitude *= shared::ADVISED_NOISE_FACTOR;
        }
        if is_discrete {
            noise.magnitude *= constants::DISCRETE_NOISE_FACTOR;
        }
        let mut perturbed = core::mem::take(&mut self.perturbed_action);
        perturbed.clone_from(&evaluation.encoded_action);
        stream.noise.perturb(&mut perturbed, noise, &policy.actions, legal, generator);

        let tolerance = constants::LOSS_TOLERANCE
            * get_return_scale_ratio(context)
            * context.compute_decay(constants::LOSS_TOLERANCE_HALF_LIFE)
            * (stream.noise_level / (1.0 - stream.noise_level));
        let acceptance =
            tolerance / (tolerance + self.compute_value_loss(policy, evaluation, &perturbed).max(1e-12));
        // Near its maximum a value falls with the square of the distance, hence the square root.
        let fraction = if is_discrete {
            f32::from(generator.random::<f32>() < acceptance)
        } else {
            libm::sqrtf(acceptance)
        };
        for (action, perturbed) in evaluation.encoded_action.iter_mut().zip(&perturbed) {
            *action += fraction * (perturbed - *action);
        }
        self.perturbed_action = perturbed;
    }
}
