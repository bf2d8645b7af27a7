//! An evolutionary search for a case's best settings, as Arruda (2012, §6.2.3) proposes.
//!
//! ```
//! use experiments::tune::{Range, Search, Settings};
//! use experiments::{Case, Record};
//!
//! #[derive(Clone, serde::Serialize, serde::Deserialize)]
//! struct Gain {
//!     gain: f64,
//! }
//!
//! let case = Case::new("plant", "controller", Gain { gain: 1.0 }, |settings, _seed| {
//!     Ok(Record::new().cost("error", (settings.gain - 7.0).abs()))
//! });
//! let tuned = Search::new(case, Settings::default()).range("gain", Range::Log(0.1, 100.0)).run()?;
//! assert!((tuned.winner["gain"].as_f64().unwrap() - 7.0).abs() < 0.5);
//! # Ok::<(), experiments::Error>(())
//! ```

mod genetic;
mod range;
mod ranking;
mod search;
mod tuned;

pub use range::Range;
pub use search::{Search, Settings};
pub use tuned::{Tuned, Verdict};
