//! One agent's training on one problem.

mod results;
mod stepping;
mod training;

use std::path::Path;

use files::{Loader, Manifest};
use formats::saved;
use mdp_core::{Cancellation, Note};

use crate::catalogue::{Catalogue, RunConfig, decode_state};
use crate::environment::Spaces;
use crate::error::{Error, Result};
use crate::export::check_saved_extension;
use crate::family::{External, Family, Simulation};
use crate::learner::GreedyPolicy;
use crate::report::TrainingCounters;
use crate::settings::Settings;
use crate::setup::Request;
use crate::training::TrainingState;

/// A learner, its training history, and the best policy found so far.
///
/// A session built by [`new`](Self::new) contains its problem; see the [crate's example](crate). One built
/// by [`for_environment`](Self::for_environment) is given its environments in each call:
///
/// ```
/// use envs::control::Pendulum;
/// use mdp_core::Budget;
/// use session::{Request, Session, Spaces};
///
/// let mut plant = Pendulum::new(0);
/// let mut session = Session::for_environment(&Request::new("my plant"), &Spaces::of(&plant))?;
/// let report = session.train_on(&mut plant, Some(&mut Pendulum::new(0)), Budget::Steps(8000))?;
/// assert!(report.evaluation_return > Some(-300.0));
/// # Ok::<(), session::Error>(())
/// ```
pub struct Session {
    pub(crate) state: TrainingState,
    /// The problem of a session that does not contain one. It is not saved.
    attached: Option<AttachedProblem>,
    /// A copy of the best policy for [`predict`](Self::predict), until training continues.
    predictor: Option<GreedyPolicy>,
    action: Vec<f64>,
}

struct AttachedProblem {
    config: RunConfig,
    /// The training and the evaluation instance, built by the first run.
    simulations: Option<[Simulation; 2]>,
}

impl RunConfig {
    /// Builds the problem and an untrained agent.
    pub fn build(&self, seed: u64, cancellation: &Cancellation) -> Result<Session> {
        let mut session = Session::from_state(self.build_state(seed, cancellation)?);
        if !(self.is_external || session.has_problem()) {
            session.attach_problem(self.clone());
        }
        Ok(session)
    }
}

/// Construction and storage.
impl Session {
    /// Builds the problem that `request` names, and an untrained agent.
    pub fn new(request: &Request) -> Result<Self> {
        Catalogue::default().configure(request)?.build(request.seed, &Cancellation::default())
    }

    /// Builds an untrained agent for an environment of your own. The request's problem is only a label.
    pub fn for_environment(request: &Request, spaces: &Spaces) -> Result<Self> {
        Catalogue::default()
            .configure_external(request, spaces)?
            .build(request.seed, &Cancellation::default())
    }

    fn from_state(state: TrainingState) -> Self {
        Self { state, attached: None, predictor: None, action: Vec::new() }
    }

    /// Reads a file that [`save`](Self::save) wrote.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Self::load_with(path, &Loader::default())
    }

    /// As [`load`](Self::load), and records the file in `loader`.
    pub fn load_with(path: impl AsRef<Path>, loader: &Loader) -> Result<Self> {
        let path = path.as_ref();
        let bytes = saved::read(path, loader).map_err(Error::input)?;
        Self::from_bytes(&bytes).map_err(|error| Error::input(format!("{}: {error}", path.display())))
    }

    /// Writes the session to one file, atomically. Training resumes from it bit for bit.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        check_saved_extension(path.as_ref())?;
        files::write(path, &self.to_bytes()?).map_err(Error::output)
    }

    /// Decodes the content of a saved file.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        decode_state(bytes).map(Self::from_state)
    }

    /// The content of the file that [`save`](Self::save) writes.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        self.state.family.encode(&self.state.record)
    }

    /// Starts this untrained agent from what `source` has learned on a problem of the same kind.
    pub fn initialize_from(&mut self, source: &Self) -> Result<()> {
        if self.get_counters().steps > 0 {
            return Err(Error::Unsupported("only an untrained agent can start from another".into()));
        }
        self.state.family.initialize_from(&*source.state.family, source.state.get_selected_policy())
    }

    /// Whether the session has a problem to train and evaluate on, without being given an environment.
    pub fn has_problem(&self) -> bool {
        self.state.family.get_name() != External::NAME || self.attached.is_some()
    }

    /// Makes the problem of `config` the default environment for training and evaluation. Its agent is
    /// not used.
    pub fn attach_problem(&mut self, config: RunConfig) {
        self.attached = Some(AttachedProblem { config, simulations: None });
    }
}

/// Accessors.
impl Session {
    /// The problem's name, path or label.
    pub fn get_problem(&self) -> &str {
        &self.state.record.identity.problem
    }

    /// The agent's name.
    pub fn get_agent(&self) -> &str {
        &self.state.record.identity.agent
    }

    /// The seed.
    pub fn get_seed(&self) -> u64 {
        self.state.record.identity.seed
    }

    /// Every setting in force, defaults included.
    pub fn get_settings(&self) -> Settings {
        self.state.get_settings()
    }

    /// Qualifications of every result of this session.
    pub fn get_notes(&self) -> &[Note] {
        &self.state.record.identity.notes
    }

    /// The files that the session was built from.
    pub fn get_inputs(&self) -> &Manifest {
        &self.state.record.identity.inputs
    }

    /// The learner's spaces, if it can be used with an environment of your own.
    pub fn get_spaces(&self) -> Option<Spaces> {
        self.state.family.get_spaces()
    }

    /// The amount of training done.
    pub fn get_counters(&self) -> TrainingCounters {
        self.state.record.history.counters
    }

    /// The return of each training episode.
    pub fn get_episode_returns(&self) -> &[f64] {
        &self.state.record.history.episode_returns
    }

    /// Replaces the learning curve with episodes of these `returns`, whose lengths are unknown and recorded as 0.
    pub fn set_episode_returns(&mut self, returns: Vec<f64>) {
        let history = &mut self.state.record.history;
        history.counters.episodes = returns.len() as u64;
        history.last_test.episodes = 0;
        history.episode_steps = vec![0; returns.len()];
        history.episode_returns = returns;
    }

    /// The length of each training episode.
    pub fn get_episode_steps(&self) -> &[u64] {
        &self.state.record.history.episode_steps
    }

    /// The data set by [`set_attachment`](Self::set_attachment).
    pub fn get_attachment(&self) -> &[u8] {
        &self.state.record.attachment
    }

    /// Sets data that is saved with the session, and that this crate never interprets.
    pub fn set_attachment(&mut self, attachment: Vec<u8>) {
        self.state.record.attachment = attachment;
    }
}
