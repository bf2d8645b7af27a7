//! The multilayer perceptron.

mod description;
mod layer;
mod network;
mod normalisation;
mod whitening;
mod workspace;

pub use description::{LayerDescription, MlpDescription};
pub use network::Mlp;
pub use whitening::Whitening;
pub use workspace::Workspace;
