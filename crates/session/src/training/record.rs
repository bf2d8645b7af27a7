//! The stored state of a session that does not depend on its family.

use files::Manifest;
use mdp_core::{Episode, Note};
use serde::{Deserialize, Serialize};

use super::streams::Streams;
use crate::error::{Error, Result};
use crate::report::TrainingCounters;
use crate::settings::Settings;

/// Identifies the learning algorithms and their defaults. It is incremented whenever the same request
/// and seed may give different results, so that stored results of another revision are not reused.
pub const ALGORITHM_REVISION: u32 = 3;

/// The largest stored count. It leaves room for arithmetic on counts.
const MAX_COUNT: u64 = 1 << 60;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Record {
    pub identity: Identity,
    pub history: History,
    /// The test result of the best policy, if there is one.
    pub best: Option<BestPolicy>,
    /// The episodes in progress in an environment that is not part of the session.
    pub streams: Streams,
    /// Data of the calling program.
    #[serde(with = "serde_bytes")]
    pub attachment: Vec<u8>,
}

/// What is being trained.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Identity {
    pub problem: String,
    pub agent: String,
    pub seed: u64,
    #[serde(with = "json_text")]
    pub settings: Settings,
    pub inputs: Manifest,
    pub algorithm_revision: u32,
    pub notes: Vec<Note>,
}

/// What has happened in training so far.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct History {
    pub counters: TrainingCounters,
    pub episode_steps: Vec<u64>,
    pub episode_returns: Vec<f64>,
    /// The steps of the episode in progress in the session's own problem.
    pub unfinished_steps: u64,
    /// The counters at the latest test.
    pub last_test: TrainingCounters,
    /// The steps that the latest test took.
    pub last_test_steps: u64,
    /// The steps that all tests took.
    pub total_test_steps: u64,
    pub first_pass: Option<TrainingCounters>,
}

impl History {
    /// Counts one step, and the episode that it ended, if any.
    pub fn add_step(&mut self, episode: Option<Episode>) {
        self.counters.steps += 1;
        if let Some(episode) = episode {
            self.add_episode(episode);
        }
    }

    pub fn add_episode(&mut self, episode: Episode) {
        self.counters.episodes += 1;
        self.episode_steps.push(episode.steps);
        self.episode_returns.push(episode.total_reward);
    }
}

/// The result of the periodic test that ranks highest. It does not depend on where training pauses.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct BestPolicy {
    pub result: TestResult,
    /// The training steps at that test.
    pub step_count: u64,
    /// Whether the test ran on an environment that is not part of the session.
    pub is_external: bool,
    /// Whether the learner's current policy was better in the comparison at the end of the latest run.
    pub is_superseded: bool,
}

/// The result of one test. The derived order ranks policies from worse to better.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Serialize, Deserialize)]
pub(crate) struct TestResult {
    pub status: TestStatus,
    pub score: f64,
    /// `None` for an exact evaluation.
    pub mean_return: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Serialize, Deserialize)]
pub(crate) enum TestStatus {
    /// The policy failed the success criterion, or there is none.
    Failed,
    Passed,
    /// The policy passed, and then passed by a margin on more episodes.
    Confirmed,
}

impl Record {
    pub fn get_status(&self) -> TestStatus {
        self.best.map_or(TestStatus::Failed, |best| best.result.status)
    }

    /// Checks the invariants of a loaded record.
    pub fn validate(&self, has_best_policy: bool) -> Result<()> {
        let History { counters, episode_steps, episode_returns, last_test, .. } = &self.history;
        let counts = [counters.steps, self.history.unfinished_steps, self.history.total_test_steps];
        let invariants = [
            ("counters", counts.iter().all(|&count| count <= MAX_COUNT)),
            ("episode_steps", episode_steps.len() as u64 == counters.episodes),
            ("episode_returns", episode_returns.len() == episode_steps.len()),
            ("last_test", last_test.steps <= counters.steps && last_test.episodes <= counters.episodes),
            ("best", self.best.is_some() == has_best_policy),
            ("streams", self.streams.is_consistent(counters.steps)),
        ];
        match invariants.iter().find(|(_, holds)| !holds) {
            Some((field, _)) => Err(Error::input(format!("the saved field `{field}` is inconsistent"))),
            None => Ok(()),
        }
    }
}

/// Settings are stored as JSON text, which reproduces their order and their numbers exactly.
mod json_text {
    use serde::{Deserialize, Deserializer, Serializer, de, ser};

    use crate::settings::Settings;

    pub fn serialize<S: Serializer>(settings: &Settings, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&serde_json::to_string(settings).map_err(ser::Error::custom)?)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Settings, D::Error> {
        serde_json::from_str(&String::deserialize(deserializer)?).map_err(de::Error::custom)
    }
}
