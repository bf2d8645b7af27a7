//! Learning from a log, without the plant.

mod log_file;
mod report;

use agents::{FitError, Log};
use mdp_core::Cancellation;

pub use self::log_file::{LogFile, LogRequest, Signal};
pub use self::report::{ActionCoverage, FitReport};
use crate::error::{Error, Result};
use crate::learner::{ControlLearner, LearnerMut};
use crate::session::Session;

impl Session {
    /// Names the signals in exports and plots after those of `file`, unless the problem has its own names.
    pub fn adopt_signal_names(&mut self, file: &LogFile) {
        self.state.family.adopt_signal_names(&file.signal_names);
    }

    /// Learns from `log`, and selects the resulting policy. It stays with the logged actions, except as far
    /// as their variation gives evidence for better ones. The report's notes become notes of the session.
    ///
    /// It needs `neural-q` with continuous actions. The log's steps are not added to the training counters.
    pub fn fit(&mut self, log: &Log, cancellation: &Cancellation) -> Result<FitReport> {
        let reject_agent =
            || Error::Unsupported("`fit` needs the agent `neural-q` and continuous actions".into());
        let spaces = self.get_spaces().ok_or_else(reject_agent)?;
        self.abandon_episodes();
        self.state.invalidate_results();
        let summary = match self.get_learner()? {
            LearnerMut::Continuous(ControlLearner::Replay(agent)) => agent.fit(log, cancellation),
            LearnerMut::Continuous(ControlLearner::Process(agent)) => agent.fit(log, cancellation),
            _ => return Err(reject_agent()),
        };
        let report = FitReport::new(log, spaces.action.dimensions("action_space")?, &summary?);
        self.discard_best_policy();
        let notes = &mut self.state.record.identity.notes;
        notes.retain(|note| !report::NOTE_CODES.contains(&&*note.code));
        notes.extend_from_slice(&report.notes);
        Ok(report)
    }
}

impl From<FitError> for Error {
    fn from(error: FitError) -> Self {
        match error {
            FitError::Setting(error) => error.into(),
            FitError::Agent(error) => error.into(),
            FitError::Cancelled(error) => error.into(),
        }
    }
}
