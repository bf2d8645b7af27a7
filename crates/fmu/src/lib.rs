//! FMI 2.0 and 3.0 co-simulation FMUs as environments.
//!
//! A *plant file* names an FMU and defines the actions, the observations and the reward.
//! [`PlantDefinition::load`] and [`inspect`] only read files. [`PlantDefinition::instantiate`] runs the
//! FMU's native code, and returns a [`Plant`], which is an [`Environment`](mdp_core::Environment).
//!
//! ```no_run
//! use mdp_core::Environment;
//!
//! let definition = fmu::PlantDefinition::load("tanks.toml", &files::Loader::default())?;
//! let mut plant = definition.instantiate(0)?;
//! plant.reset()?;
//! println!("{:?}", plant.step(&[3.0])?);
//! # Ok::<(), fmu::Error>(())
//! ```

mod archive;
mod binding;
mod definition;
mod description;
mod error;
mod plant;
mod plant_file;
mod signals;
mod starter;
mod xml;

pub use archive::inspect;
pub use definition::PlantDefinition;
pub use description::{FmiVersion, ModelDescription, ScalarType, Variable};
pub use error::Error;
pub use plant::Plant;
pub use starter::format_starter_plant;
