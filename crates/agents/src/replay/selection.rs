//! The choice of the head, from the spaces and from the transitions observed.
//!
//! | Observed | Head |
//! |---|---|
//! | Discrete actions | Action values |
//! | Linear dynamics and a quadratic cost | Linear-quadratic |
//! | One action, and rewards that only mark events, dense ones on a compact state space, or one-step episodes | Wire-fitting |
//! | Anything else | Actor-critic, on a logarithmic value scale if the rewards are costs |
//!
//! Wire-fitting explores best and is ten times cheaper, while the actor-critic is more precise and
//! coordinates several actions. A new head starts from the replay memory.

use mdp_core::Generator;
use serde::{Deserialize, Serialize};

use super::actor_critic::ValueScale;
use super::analysis::{
    are_observations_confined, are_rewards_costs, count_reward_levels, has_dense_rewards, is_bandit,
};
use super::constants::{actor_critic, linear_quadratic, selection as constants};
use super::experience::Experience;
use super::linear_quadratic::{FitError, Regulator, identify_model};
use super::settings::{HeadKind, Settings};
use super::trainer::Trainer;
use crate::action::ActionSpace;
use crate::description::Description;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Selection {
    /// The step of the latest review, and of the latest fit of a linear-quadratic model.
    review_step: u64,
    fit_step: u64,
    /// Whether the linear-quadratic head has been ruled out.
    is_model_rejected: bool,
    /// Whether a reward has depended on the state, or an episode has terminated.
    has_reward_signal: bool,
    /// The step at which the schedules of exploration and step size last started.
    pub schedule_start: u64,
}

/// What a review examines.
#[derive(Clone, Copy)]
pub struct Review<'a> {
    pub given_settings: &'a Settings,
    pub experience: &'a Experience,
    pub trainer: &'a Trainer,
    pub policy: &'a Description,
}

/// The head before any transition.
pub fn select_initial_head(settings: &Settings, actions: &ActionSpace) -> HeadKind {
    let default =
        if actions.get_encoded_length() == 1 { HeadKind::WireFitting } else { HeadKind::ActorCritic };
    settings.get_required_head(actions).unwrap_or(default)
}

impl Selection {
    #[inline]
    pub fn is_review_due(&self, step_count: u64) -> bool {
        let interval = self.review_step.clamp(constants::FIRST_REVIEW_STEP, constants::MAX_REVIEW_INTERVAL);
        step_count.saturating_sub(self.review_step) >= interval
    }

    /// Returns the trainer and the policy that replace those under review, if any do.
    pub fn review_head(
        &mut self,
        review: Review<'_>,
        generator: &mut Generator,
    ) -> Option<(Trainer, Description)> {
        let Review { given_settings, policy, .. } = review;
        let previous_review_step = core::mem::replace(&mut self.review_step, policy.step_count);
        if let Some((regulator, policy)) = self.fit_regulator(review, generator) {
            return Some((Trainer::LinearQuadratic(regulator), policy));
        }
        self.restart_fruitless_exploration(review);
        let value_scale = self.select_actor_critic(review, previous_review_step)?;
        let (encoder, actions) = (policy.encoder.clone(), policy.actions.clone());
        // Networks too large for the actor-critic leave the current head in force.
        Trainer::new(HeadKind::ActorCritic, value_scale, encoder, actions, given_settings, generator).ok()
    }

    /// Fits a model whenever the number of steps has doubled, until the data rule one out.
    fn fit_regulator(
        &mut self,
        review: Review<'_>,
        generator: &mut Generator,
    ) -> Option<(Regulator, Description)> {
        let Review { given_settings, experience, trainer, policy } = review;
        let current = if let Trainer::LinearQuadratic(regulator) = trainer { Some(regulator) } else { None };
        let action_length = policy.actions.get_encoded_length();
        let required_head = given_settings.get_required_head(&policy.actions);
        let is_required = required_head == Some(HeadKind::LinearQuadratic);
        self.is_model_rejected |=
            policy.encoder.count_features() + action_length > linear_quadratic::MAX_VARIABLE_COUNT;
        self.is_model_rejected |= !is_required
            && match current {
                Some(regulator) => regulator.has_failed_trial(&experience.memory, policy),
                None => {
                    required_head.is_some()
                        || given_settings.has_network_settings()
                        || self.fit_step >= linear_quadratic::MAX_ADOPTION_STEP
                }
            };
        if self.is_model_rejected || policy.step_count / 2 < self.fit_step {
            return None;
        }

        self.fit_step = policy.step_count;
        let tolerance = if is_required { f64::INFINITY } else { linear_quadratic::MAX_RELATIVE_RESIDUAL };
        let model = identify_model(experience, &policy.encoder, tolerance, generator);
        self.is_model_rejected = !is_required && matches!(model, Err(FitError::Mismatch));
        let is_automatic = given_settings.discount == Settings::AUTOMATIC;
        let discount =
            if is_automatic { linear_quadratic::DEFAULTS.discount } else { given_settings.discount };
        Regulator::from_model(model.ok()?, discount, policy, current)
    }

    /// While no reward has depended on the state, doing nothing is the best known policy, and decaying
    /// exploration would make it final.
    fn restart_fruitless_exploration(&mut self, Review { experience, trainer, policy, .. }: Review<'_>) {
        if self.has_reward_signal || !matches!(trainer, Trainer::Values(_)) {
            return;
        }
        self.has_reward_signal =
            experience.returns.is_offset_significant() || count_reward_levels(&experience.memory) > 1;
        if !self.has_reward_signal && policy.step_count >= constants::MIN_RESTART_STEP {
            self.schedule_start = policy.step_count;
        }
    }

    /// The value scale of the new actor-critic that should take over, if one should.
    fn select_actor_critic(&self, review: Review<'_>, previous_review_step: u64) -> Option<ValueScale> {
        let Review { given_settings, experience, trainer, policy } = review;
        let select_scale =
            || if are_rewards_costs(experience) { ValueScale::Logarithmic } else { ValueScale::Linear };
        let is_automatic = given_settings.get_required_head(&policy.actions).is_none();
        match trainer {
            Trainer::LinearQuadratic(_) => (is_automatic && self.is_model_rejected).then(select_scale),
            Trainer::Values(_) => {
                let should_hand_over = is_automatic
                    && policy.step_count >= constants::MIN_HANDOVER_STEP
                    && previous_review_step < constants::MAX_HANDOVER_STEP
                    && !(has_dense_rewards(&experience.memory)
                        && are_observations_confined(experience, &policy.encoder))
                    && !is_bandit(&experience.memory)
                    && count_reward_levels(&experience.memory) >= constants::MIN_GRADED_LEVELS;
                should_hand_over.then(select_scale)
            }
            // After the first update, the scale changes only if costs turn out to be rewards.
            Trainer::ActorCritic(trainer) => {
                let may_change = match trainer.get_value_scale() {
                    ValueScale::Linear => {
                        trainer.get_update_count() == 0 && policy.step_count >= actor_critic::WARM_UP_STEPS
                    }
                    ValueScale::Logarithmic => true,
                };
                may_change.then(select_scale).filter(|&scale| scale != trainer.get_value_scale())
            }
        }
    }
}
