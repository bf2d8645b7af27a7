//! `qlambda export`.

use std::path::PathBuf;

use anyhow::Result;
use qlambda::OrBadInput;

#[derive(clap::Args)]
pub struct Arguments {
    /// A saved run, from the command or from Python, or an exported policy
    file: PathBuf,
    /// The file to write: .c (with its .h), .onnx or .policy
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
}

pub fn run(Arguments { file, out }: Arguments) -> Result<()> {
    let (exports, inputs) = qlambda::convert_saved_file(&file, &out)?;
    let outputs: Vec<_> = exports.iter().map(|(path, _)| ("--out", path.as_path())).collect();
    files::check_outputs(&outputs, &inputs).or_bad_input()?;
    Ok(exports.iter().try_for_each(|(path, bytes)| files::write(path, bytes))?)
}
