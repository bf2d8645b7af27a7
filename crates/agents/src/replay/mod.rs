//! Neural-Q(λ) with replay.
//!
//! [`NeuralQ`] validates and encodes its input, and leaves the rest to a `Learner`. That records the
//! `Experience`, and has one `Trainer` for the head in force: `values`, `actor_critic` or
//! `linear_quadratic`. `selection` chooses among them, and `constants` has every tuned number.

mod actor_critic;
mod advised;
mod agent;
mod analysis;
mod constants;
mod context;
mod experience;
mod lambda_return;
mod learner;
mod linear_quadratic;
mod memory;
mod optimiser;
mod selection;
mod sequences;
mod settings;
mod stream;
mod targets;
mod trainer;
mod values;

pub use self::advised::Advised;
pub use self::agent::NeuralQ;
pub use self::settings::{HeadKind, Settings};
