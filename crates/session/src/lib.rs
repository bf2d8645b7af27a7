//! The engine behind the `qlambda` command and the Python package.
//!
//! A [`Request`] names a problem, an agent and their [`Settings`]. The [`Catalogue`] validates it and
//! returns a [`RunConfig`], from which a [`Session`] is built for each seed. A session trains the
//! agent, tests it periodically, keeps the best policy, and can be saved and resumed.
//! [`Session::for_environment`] does the same for an environment of your own.
//!
//! ```
//! use mdp_core::Budget;
//! use session::{Request, Session};
//!
//! let mut request = Request::new("swing-up");
//! request.settings.set("problem.mass", 0.8)?;
//! let mut session = Session::new(&request)?;
//! assert_eq!(session.train(Some(Budget::Episodes(2)))?.steps, 400);
//! assert_eq!(session.train(None)?.solved, Some(true));
//! # Ok::<(), session::Error>(())
//! ```

mod catalogue;
mod conversion;
mod curve;
mod environment;
mod error;
mod evaluation;
pub mod experiment;
mod export;
mod family;
mod fit;
mod initial_values;
mod inputs;
mod learner;
mod names;
mod report;
mod response;
mod resume;
mod session;
mod settings;
mod setup;
pub mod solving;
mod suggestion;
mod training;

pub use self::export::{ExportFiles, check_saved_extension};
pub use agents::Log;
pub use catalogue::{Catalogue, RunConfig, build_environment, list_families};
pub use conversion::convert_saved_file;
pub use environment::{AdvisedAction, Element, Environments, SingleStream, Slot, Spaces, VectorEnvironment};
pub use error::{BoxError, Error, Result};
pub use evaluation::EvaluationOptions;
pub use family::{Listing, load_navigation};
pub use fit::{ActionCoverage, FitReport, LogFile, LogRequest, Signal};
pub use learner::{ControlLearner, ControlPolicy, GreedyPolicy, LearnerMut, TabularLearner, TypedPolicy};
pub use report::{Evaluation, Metric, Plots, Progress, Report, StopReason, TrainingCounters};
pub use resume::ResumeRequest;
pub use session::Session;
pub use settings::Settings;
pub use setup::Request;
pub use suggestion::describe_unknown;
pub use training::{ALGORITHM_REVISION, Run, TrainOptions};
