//! Readers for models, maps and tour problems, and an envelope for anything saved.
//!
//! | Module | Feature | Files |
//! |---|---|---|
//! | [`model`] | `tables` | CSV and TSV transition tables, Cassandra's `.mdp` and `.pomdp`, NumPy's `.npz`, UMB |
//! | [`sheet`] | `tables` | Any table as a spreadsheet saves it |
//! | [`log`] | `tables` | A historian's export, with a row for each sample |
//! | [`map`] | `maps` | ROS map_server and MovingAI maps |
//! | [`tsplib`] | `tsplib` | `.tsp` and `.atsp` |
//! | [`saved`] | `std` for files, none for bytes | Agents, environments and policies |
//!
//! ```
//! use formats::Kind;
//!
//! assert_eq!(Kind::of("models/Stock.CSV"), Some(Kind::Model));
//! assert_eq!(Kind::of("Pendulum-v1"), None);
//! ```

#![cfg_attr(not(feature = "std"), no_std)]

extern crate alloc;

#[cfg(any(feature = "maps", feature = "tables", feature = "tsplib"))]
mod input;
#[cfg(feature = "std")]
mod kind;
#[cfg(feature = "tables")]
pub mod log;
#[cfg(feature = "maps")]
pub mod map;
#[cfg(feature = "tables")]
pub mod model;
pub mod saved;
#[cfg(feature = "tables")]
pub mod sheet;
#[cfg(feature = "tsplib")]
pub mod tsplib;

#[cfg(any(feature = "maps", feature = "tables", feature = "tsplib"))]
pub use input::{ParseError, ParseResult, ReadError};
#[cfg(feature = "std")]
pub use kind::Kind;
