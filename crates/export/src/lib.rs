//! A learned controller as C99 source or as an ONNX model.
//!
//! The controller's description is translated once, into a graph of vector operations. The two
//! formats are printed from that graph.
//!
//! ```
//! use agents::{NeuralQ, Settings};
//! use export::{Program, SignalNames};
//!
//! let agent = NeuralQ::new(&envs::control::Pendulum::new(0), Settings::default(), 0)?;
//! let program = Program::from_controller(&agent.policy(), SignalNames::default())?;
//! assert!(program.format_c("pump")?.header.contains("int pump_step(pump_state *state"));
//! assert!(!program.encode_onnx().is_empty());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod c;
mod error;
mod graph;
mod onnx;
mod process;
mod program;
mod test_vectors;
mod translation;

pub use c::CSource;
pub use error::Error;
pub use program::{Program, SignalNames};
pub use translation::ExportableFunction;
