"""Times one step of an exported controller in C and in onnxruntime, on one observation.

Usage: onnxruntime_step.py pump.c pump.onnx
"""

import subprocess
import sys
import tempfile
from pathlib import Path
from timeit import repeat

import numpy as np
import onnxruntime

STEP_COUNT = 20_000
DRIVER = """
#include <stdio.h>
#include <time.h>
#include "{stem}.h"
int main(void) {{
    {stem}_state state;
    float observation[{constant}_OBSERVATION_COUNT] = {{0}}, action[{constant}_ACTION_COUNT] = {{0}};
    {stem}_reset(&state);
    for (int attempt = 0; attempt < 5; attempt++) {{
        clock_t start = clock();
        for (int step = 0; step < {step_count}; step++) {stem}_step(&state, observation, action);
        printf("%g\\n", (double)(clock() - start) / CLOCKS_PER_SEC);
    }}
}}
"""


def time_c(source: Path) -> float:
    driver = DRIVER.format(stem=source.stem, constant=source.stem.upper(), step_count=STEP_COUNT)
    with tempfile.TemporaryDirectory() as directory:
        program = Path(directory, "driver")
        command = ["cc", "-O2", f"-I{source.parent}", source, "-xc", "-", "-lm", "-o", program]
        subprocess.run(command, input=driver.encode(), check=True)
        return min(map(float, subprocess.check_output([program]).split())) / STEP_COUNT


def time_onnxruntime(path: Path) -> float:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    model = onnxruntime.InferenceSession(path, options)
    inputs = {value.name: np.zeros((1, value.shape[1]), np.float32) for value in model.get_inputs()}
    return min(repeat(lambda: model.run(None, inputs), number=STEP_COUNT, repeat=5)) / STEP_COUNT


if __name__ == "__main__":
    c_seconds, peer_seconds = time_c(Path(sys.argv[1])), time_onnxruntime(Path(sys.argv[2]))
    ratio = peer_seconds / c_seconds
    print(f"C {1e6 * c_seconds:.2f} µs, onnxruntime {1e6 * peer_seconds:.1f} µs: {ratio:.0f}×")
