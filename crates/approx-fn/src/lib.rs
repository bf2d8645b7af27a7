//! Small, fast function approximators with analytic gradients.
//!
//! An [`Mlp`] or a [`TileCoding`] maps inputs to outputs behind the [`Approximator`] trait, which
//! you can implement too. [`WireFitting`] turns those outputs into a function of a continuous action
//! whose maximum is known. [`Adam`] and [`Whitening`] do gradient descent. Vector instructions are
//! chosen at run time, nothing allocates after its first use, and only `alloc` is needed when default
//! features are off.
//!
//! ```
//! use approx_fn::{Activation, Adam, Approximator, Mlp, Workspace};
//! use mdp_core::Stream;
//!
//! let mut network = Mlp::new(&[1, 16, 1], Activation::Tanh, &mut Stream::Agent.generator(0))?;
//! let mut adam = Adam::new(network.parameters().len());
//! let mut workspace = Workspace::default();
//! let inputs = [-1.0, -0.5, 0.0, 0.5, 1.0];
//! for _ in 0..2000 {
//!     let mut errors = network.forward_batch(&inputs, &mut workspace).to_vec();
//!     for (row, x) in errors.chunks_mut(network.get_output_stride()).zip(inputs) {
//!         row[0] -= x * x; // The derivative of half the squared error.
//!     }
//!     let gradient = network.backward_batch(&errors, &mut workspace);
//!     adam.descend(network.parameters_mut(), gradient, 0.01, 0.0);
//! }
//! assert!((network.forward(&[0.5])[0] - 0.25).abs() < 0.02);
//! # Ok::<(), mdp_core::SettingError>(())
//! ```

#![no_std]

extern crate alloc;

mod activation;
mod adam;
mod approximator;
mod kernel;
mod length;
mod mlp;
pub mod simd;
mod tile_coding;
mod wire_fitting;

pub use activation::Activation;
pub use adam::Adam;
pub use approximator::Approximator;
pub use length::check_length;
pub use mlp::{LayerDescription, Mlp, MlpDescription, Whitening, Workspace};
pub use tile_coding::{TileCoding, TileDescription, TileHash};
pub use wire_fitting::WireFitting;
