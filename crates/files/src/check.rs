//! The check of all outputs before any work.

use std::path::{Path, PathBuf};

use crate::destination::{Destination, is_same_file};
use crate::error::Error;
use crate::manifest::Manifest;
use crate::temporary;

/// Fails if an output cannot be written, is one of the `inputs`, or is another output.
///
/// Each output comes with the label that an error names, such as `--save`. Paths are compared as
/// files, so links and `..` make no difference. Several outputs may share a device or a pipe.
pub fn check_outputs(outputs: &[(&str, &Path)], inputs: &Manifest) -> Result<(), Error> {
    let mut checked: Vec<(&str, PathBuf)> = Vec::new();
    for &(label, path) in outputs {
        let reject = |reason: String| Error::InvalidOutput { label: label.into(), path: path.into(), reason };
        let destination = Destination::resolve(path).map_err(|error| reject(error.to_string()))?;
        if path.is_file()
            && let Some(input) = inputs.inputs.iter().find(|input| is_same_file(&input.path, path))
        {
            return Err(reject(format!("it would overwrite the input `{}`", input.path.display())));
        }
        let Destination::File(target) = destination else { continue };
        if let Some((other, _)) =
            checked.iter().find(|(_, other)| *other == target || is_same_file(other, path))
        {
            return Err(reject(format!("`{other}` writes the same file")));
        }
        temporary::create_beside(&target).map_err(|error| reject(error.to_string()))?;
        checked.push((label, target));
    }
    Ok(())
}
