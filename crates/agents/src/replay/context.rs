//! What a trainer reads during an update or a choice of action.

use super::constants::shared as constants;
use super::experience::Experience;
use super::settings::Settings;

#[derive(Clone, Copy)]
pub struct UpdateContext<'a> {
    pub experience: &'a Experience,
    /// The settings in force.
    pub settings: &'a Settings,
    /// The number of steps since the schedules of exploration and step size started.
    pub schedule_step: u64,
    /// The weight of the advice for the latest transition, in [0, 1].
    pub advice_weight: f32,
}

impl UpdateContext<'_> {
    /// A factor that starts at 1, is ½ after `half_life` steps, and then falls as `1 / steps`.
    #[inline]
    pub fn compute_decay(&self, half_life: f32) -> f32 {
        half_life / (half_life + self.schedule_step as f32)
    }

    /// `β`. Under advice it is smaller, so that rewards propagate through the advised actions.
    #[inline]
    pub fn get_trace_cut(&self) -> f32 {
        self.settings.trace_cut as f32 * (1.0 - constants::ADVISED_CUT_REDUCTION * self.advice_weight)
    }
}
