//! The interface to an environment that is not part of the session.

mod element;
mod single_stream;
mod spaces;
mod vector;

pub use element::Element;
pub use single_stream::SingleStream;
pub use spaces::Spaces;
pub use vector::{AdvisedAction, Environments, Slot, VectorEnvironment};
