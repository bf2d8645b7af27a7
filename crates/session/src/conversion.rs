//! The export of a policy from a saved file.

use std::path::Path;

use export::SignalNames;
use files::{Loader, Manifest};
use formats::saved;

use crate::error::{Error, Result};
use crate::export::{ExportFiles, decode_policy, encode_policy};
use crate::session::Session;

/// The files that export the saved session or policy at `source` to `destination`, and the files that they
/// must not replace: `source`, and the inputs that the session was built from.
pub fn convert_saved_file(source: &Path, destination: &Path) -> Result<(ExportFiles, Manifest)> {
    let loader = Loader::default();
    let bytes = saved::read(source, &loader).map_err(Error::input)?;
    let mut manifest = loader.get_manifest();
    let add_path = |error: Error| Error::input(format!("{}: {error}", source.display()));
    if let Some(policy) = decode_policy(&bytes).map_err(Error::input).map_err(add_path)? {
        return Ok((encode_policy(Some(&policy), SignalNames::default(), destination)?, manifest));
    }
    let session = Session::from_bytes(&bytes).map_err(add_path)?;
    manifest.inputs.extend_from_slice(&session.get_inputs().inputs);
    Ok((session.encode_export(destination)?, manifest))
}
