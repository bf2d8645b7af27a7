//! The files that both `train` and `evaluate` can write from the selected policy.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use files::Manifest;
use qlambda::{OrBadInput, Session};

#[derive(clap::Args)]
pub struct OutputOptions {
    /// Plot the learning curve and the policy, as SVG files in this directory
    #[arg(long, value_name = "DIR")]
    plots: Option<PathBuf>,
    /// Write the best policy by itself: .c (with its .h), .onnx or .policy
    #[arg(long, value_name = "FILE")]
    export: Option<PathBuf>,
}

impl OutputOptions {
    pub fn for_export(export: Option<PathBuf>) -> Self {
        Self { plots: None, export }
    }

    pub fn is_empty(&self) -> bool {
        self.plots.is_none() && self.export.is_none()
    }

    /// Fails, before any work, if an output cannot be written or would replace another output or an
    /// input. The inputs are those of `session` and `inputs`. Only `save` may replace `loaded`, the file
    /// that the session was loaded from.
    pub fn check(
        &self,
        session: &Session,
        mut inputs: Manifest,
        loaded: &Manifest,
        save: Option<&Path>,
    ) -> Result<()> {
        let exports =
            self.export.as_deref().map(|path| session.encode_export(path)).transpose()?.unwrap_or_default();
        let mut outputs: Vec<_> = exports.iter().map(|(path, _)| ("--export", path.as_path())).collect();
        let curve = self.plots.as_ref().map(|directory| directory.join("learning-curve.svg"));
        outputs.extend(curve.as_deref().map(|path| ("--plots", path)));
        if let Some(directory) = &self.plots {
            let describe_error = || format!("`--plots`: cannot create `{}`", directory.display());
            fs::create_dir_all(directory).with_context(describe_error).or_bad_input()?;
        }

        files::check_outputs(&outputs, loaded).or_bad_input()?;
        inputs.inputs.extend_from_slice(&session.get_inputs().inputs);
        outputs.extend(save.map(|path| ("--save", path)));
        files::check_outputs(&outputs, &inputs).or_bad_input()?;
        Ok(save.map_or(Ok(()), qlambda::check_saved_extension)?)
    }

    /// Writes every output, even if one fails. `seed` determines any episode that is plotted.
    pub fn write(&self, session: &Session, seed: u64) -> Result<()> {
        let exported = self.export.as_ref().map_or(Ok(()), |path| session.export(path));
        let plotted = self.plots.as_ref().map_or(Ok(()), |directory| session.save_plots(directory, seed));
        Ok(exported.and(plotted)?)
    }
}
