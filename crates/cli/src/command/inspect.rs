//! `qlambda inspect`.

use std::io::{self, Write};
use std::path::{self, Path, PathBuf};

use anyhow::Result;
use files::Loader;
use fmu::{FmiVersion, ModelDescription, Variable};
use qlambda::{BadInput, OrBadInput};

use super::output::{self, escape};

#[derive(clap::Args)]
pub struct Arguments {
    /// An FMU. None of its code is run
    file: PathBuf,
    /// Write a starter plant file, which must not exist yet
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(Arguments { file, out, json }: Arguments) -> Result<()> {
    let loader = Loader::default();
    let model = fmu::inspect(&file, &loader).or_bad_input()?;
    if let Some(path) = &out {
        files::check_outputs(&[("--out", path)], &loader.get_manifest()).or_bad_input()?;
        write_starter_plant(&model, &file, path)?;
    }
    if json { output::print_json(&model) } else { output::print(|out| write_description(out, &model)) }
}

/// A plant file is edited by its user, so an existing one is never replaced.
fn write_starter_plant(model: &ModelDescription, fmu_path: &Path, path: &Path) -> Result<()> {
    // `..` applies to the directory that a link leads to, so both directories are resolved.
    let resolve_directory = |path: &Path| path::absolute(path)?.with_file_name("").canonicalize();
    let fmu_path = resolve_directory(fmu_path)?.join(fmu_path.file_name().unwrap_or_default());
    let format_plant = |fmu_path: &Path| fmu::format_starter_plant(model, &fmu_path.to_string_lossy());
    if !files::is_replaceable(path) {
        // A pipe or a device has no directory for the path to be relative to.
        return Ok(files::write(path, format_plant(&fmu_path).as_bytes())?);
    }
    let text = format_plant(&pathdiff::diff_paths(&fmu_path, resolve_directory(path)?).unwrap_or(fmu_path));
    let is_created = files::create_new(path, text.as_bytes())?;
    is_created.ok_or_else(|| BadInput::error(format!("`--out`: `{}` exists already", path.display())))
}

fn write_description(out: &mut dyn Write, model: &ModelDescription) -> io::Result<()> {
    let version = if model.fmi_version == FmiVersion::Two { "2.0" } else { "3.0" };
    let interface =
        if model.co_simulation_identifier.is_some() { "co-simulation" } else { "no co-simulation" };
    let platforms =
        if model.platforms.is_empty() { "no platform".into() } else { model.platforms.join(", ") };
    writeln!(
        out,
        "{}: FMI {version}, {interface}, binaries for {}\n",
        escape(&model.model_name),
        escape(&platforms)
    )?;
    let header =
        ["name", "causality", "type", "unit", "min", "max", "start", "description"].map(String::from);
    let rows: Vec<_> =
        std::iter::once(header.into()).chain(model.variables.iter().map(format_variable)).collect();
    output::write_table(out, &rows, &[false, false, false, false, true, true, true, false])
}

fn format_variable(variable: &Variable) -> Vec<String> {
    let format_number = |number: Option<f64>| number.map_or_default(|number| format!("{number:?}"));
    let shape = if variable.shape.is_empty() { String::new() } else { format!("{:?}", variable.shape) };
    vec![
        variable.name.clone(),
        variable.causality.clone(),
        variable.scalar_type.map_or("not numeric".into(), |scalar_type| format!("{scalar_type:?}{shape}")),
        variable.unit.clone().unwrap_or_default(),
        format_number(variable.min),
        format_number(variable.max),
        format_number(variable.start.first().copied()) + if variable.start.len() > 1 { ", …" } else { "" },
        variable.description.clone(),
    ]
}
