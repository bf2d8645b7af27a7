//! Travelling salesman problems in the format of Reinelt's TSPLIB, plain or compressed with gzip.
//!
//! ```
//! # let directory = tempfile::tempdir()?;
//! # let path = directory.path().join("triangle.tsp");
//! let header = "TYPE: TSP\nDIMENSION: 3\nEDGE_WEIGHT_TYPE: EUC_2D\nNODE_COORD_SECTION\n";
//! std::fs::write(&path, format!("{header}1 0 0\n2 3 0\n3 3 4\n"))?;
//! let triangle = formats::tsplib::read(&path)?;
//! assert_eq!((triangle.get_city_count(), triangle.get_distance(0, 2)), (3, 5.0));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod instance;
mod layout;
mod metric;
mod parse;

use std::path::Path;

use files::Loader;
use mdp_core::Cancellation;

pub use self::instance::Instance;
use crate::{ReadError, input};

/// The maximum size of a file, before and after decompression.
const MAX_BYTES: u64 = 1 << 30;

/// Reads a symmetric or asymmetric instance.
pub fn read(path: impl AsRef<Path>) -> Result<Instance, ReadError> {
    load(path, &Loader::default(), &Cancellation::default())
}

/// As [`read`], and records the file in `loader` and polls `cancellation`.
pub fn load(
    path: impl AsRef<Path>,
    loader: &Loader,
    cancellation: &Cancellation,
) -> Result<Instance, ReadError> {
    let path = path.as_ref();
    input::read_text(loader, path, MAX_BYTES)
        .and_then(|text| parse::parse_instance(&text, cancellation))
        .map_err(|error| error.in_file(path))
}
