//! The options that give the settings of an agent.

use std::path::PathBuf;

use anyhow::Result;
use files::Loader;
use qlambda::Settings;

#[derive(clap::Args)]
pub struct SettingOptions {
    /// Change a setting of the agent (discount=0.9) or the problem (problem.mass=2)
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    /// Read settings from a TOML file, such as `tune` writes; --set overrides them
    #[arg(long, value_name = "FILE")]
    settings: Option<PathBuf>,
}

impl SettingOptions {
    pub fn load_settings(&self, loader: &Loader) -> Result<Settings> {
        let file = self.settings.as_deref().map(|path| Settings::load(path, loader));
        let mut settings = file.transpose()?.unwrap_or_default();
        for assignment in &self.set {
            settings.assign(assignment)?;
        }
        Ok(settings)
    }
}
