"""Times `qlambda solve`, for the comparisons of exact solvers."""

import json
import os
import subprocess
from pathlib import Path
from typing import Any


def run_solve(executable: Path, model_path: Path, options: list[str], repeat_count: int) -> dict[str, Any]:
    """Returns the report of the fastest run on one thread. Its `seconds` exclude reading the file."""
    command = [str(executable), "solve", str(model_path), "--json", *options]
    environment = {**os.environ, "RAYON_NUM_THREADS": "1"}
    reports = (json.loads(subprocess.check_output(command, env=environment)) for _ in range(repeat_count))
    fastest: dict[str, Any] = min(reports, key=lambda report: report["seconds"])
    return fastest
