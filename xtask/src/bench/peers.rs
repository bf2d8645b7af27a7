//! Running other libraries' scripts, on one thread and at their best.

use std::path::Path;
use std::process::Command;

use anyhow::Result;
use serde_json::Value;

use super::{Bench, capture_output};

impl Bench {
    /// The Python interpreter, set up for timing.
    pub fn build_python_command(&self) -> Command {
        let mut command = Command::new(&self.python);
        let threads = ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "RAYON_NUM_THREADS"];
        command.envs(threads.map(|name| (name, "1"))).env("PYTHONDONTWRITEBYTECODE", "1");
        // OpenBLAS is fastest with the kernels that it picks for itself.
        command.env_remove("OPENBLAS_CORETYPE").env_remove("OPENBLAS_L2_SIZE");
        command
    }

    /// The JSON lines that the script `name` in `peers/` prints, or none without `--peers`.
    pub fn run_script(&self, name: &str, arguments: &[&str]) -> Result<Vec<Value>> {
        if !self.has_peers {
            return Ok(Vec::new());
        }
        // NumPy's temporary arrays are much cheaper if the allocator keeps what is freed.
        let thresholds =
            ["MALLOC_MMAP_THRESHOLD_", "MALLOC_TRIM_THRESHOLD_"].map(|name| (name, "1073741824"));
        let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("../peers").join(name);
        let printed =
            capture_output(self.build_python_command().envs(thresholds).arg(script).args(arguments))?;
        let lines = printed.lines().filter(|line| line.starts_with('{'));
        Ok(lines.map(serde_json::from_str).collect::<Result<_, _>>()?)
    }
}

/// The library and version behind a measurement.
pub fn format_name(measurement: &Value) -> String {
    ["peer", "version"].map(|key| measurement[key].as_str().unwrap_or("?")).join(" ")
}
