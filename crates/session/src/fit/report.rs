//! How well a log covers the actions.

use agents::{FitSummary, Log};
use experiments::stats::rounded;
use mdp_core::{Dimension, Note};
use serde::Serialize;

const LOW_VARIATION: &str = "low_action_variation";
const POOR_IMITATION: &str = "poor_imitation";
const ACTION_OUT_OF_BOUNDS: &str = "logged_action_out_of_bounds";
const LOG_EXCEEDS_MEMORY: &str = "log_exceeds_memory";
pub(super) const NOTE_CODES: [&str; 4] =
    [LOW_VARIATION, POOR_IMITATION, ACTION_OUT_OF_BOUNDS, LOG_EXCEEDS_MEMORY];

/// A distance between actions is negligible below this fraction of their range.
const NEGLIGIBLE_FRACTION: f64 = 0.01;
/// An imitation error beyond this multiple of the action's variation is not explained by that variation.
const MAX_IMITATION_ERROR_RATIO: f64 = 2.0;

/// The result of [`Session::fit`](crate::Session::fit).
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct FitReport {
    /// The number of transitions in the log.
    pub transitions: usize,
    /// The number of its episodes.
    pub episodes: usize,
    /// The number of updates.
    pub updates: u64,
    /// An entry for each coordinate of the action.
    pub actions: Vec<ActionCoverage>,
    /// What limits the policy.
    pub notes: Vec<Note>,
}

/// What a log shows of one coordinate of the action, in its units.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ActionCoverage {
    /// The lower and the upper bound of the action.
    pub bounds: [f64; 2],
    /// The lowest and the highest logged value.
    pub logged_range: [f64; 2],
    /// See [`FitSummary::action_variations`].
    pub variation: f64,
    /// See [`FitSummary::imitation_errors`].
    pub imitation_error: f64,
}

impl FitReport {
    pub(super) fn new(log: &Log, action_bounds: &[Dimension], summary: &FitSummary) -> Self {
        let measure_coverage = |(index, bounds): (usize, &Dimension)| ActionCoverage {
            bounds: [bounds.low, bounds.high],
            logged_range: find_range(log.iter().map(|transition| transition.action[index])),
            variation: summary.action_variations[index],
            imitation_error: summary.imitation_errors[index],
        };
        let actions: Vec<_> = action_bounds.iter().enumerate().map(measure_coverage).collect();
        let mut notes: Vec<_> =
            actions.iter().enumerate().flat_map(|(index, action)| action.list_notes(index)).collect();
        if summary.dropped_count > 0 {
            let message = format!(
                "the first {} steps of the log were not used, because it is longer than the setting `memory`",
                summary.dropped_count
            );
            notes.push(Note::new(LOG_EXCEEDS_MEMORY, message));
        }
        let (transitions, episodes) = (log.count_transitions(), log.count_episodes());
        Self { transitions, episodes, updates: summary.update_count, actions, notes }
    }
}

impl ActionCoverage {
    fn list_notes(&self, index: usize) -> Vec<Note> {
        let &Self { bounds: [low, high], logged_range: [min, max], variation, imitation_error } = self;
        let negligible = NEGLIGIBLE_FRACTION * (high - low);
        let coverage = format!("the logged action {index} ranges from {} to {}", rounded(min), rounded(max));
        let mut notes = Vec::new();
        if variation < negligible {
            let message = format!(
                "{coverage}, but varies by less than {}% of its bounds in a given state, so the policy imitates it; \
                 to improve on it, log with dither or continue on the plant",
                100.0 * NEGLIGIBLE_FRACTION
            );
            notes.push(Note::new(LOW_VARIATION, message));
        }
        if imitation_error > negligible.max(MAX_IMITATION_ERROR_RATIO * variation) {
            let message = format!(
                "the policy reproduces the logged action {index} only to within {}; if the logged controller has \
                 memory, as a PID does, set `history_length` and `integrated_observations`",
                rounded(imitation_error)
            );
            notes.push(Note::new(POOR_IMITATION, message));
        }
        if min < low - negligible || max > high + negligible {
            let message = format!(
                "{coverage}, beyond its bounds of {} and {}; check its unit",
                rounded(low),
                rounded(high)
            );
            notes.push(Note::new(ACTION_OUT_OF_BOUNDS, message));
        }
        notes
    }
}

/// The lowest and the highest of `values`.
pub(super) fn find_range(values: impl Iterator<Item = f64>) -> [f64; 2] {
    values.fold([f64::INFINITY, f64::NEG_INFINITY], |[low, high], value| [low.min(value), high.max(value)])
}
