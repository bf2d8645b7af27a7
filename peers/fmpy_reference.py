"""Compares trajectories and step rates with FMPy's on the Modelica Association's Reference FMUs.

Usage: fmpy_reference.py SIMULATE FMU...
`SIMULATE` is the built example: `cargo build --release -p qlambda-fmu --example simulate`.
FMPy runs through its low-level interface, with one call for each type of variable and no reward.
"""

import json
import math
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from time import perf_counter
from typing import Any

import fmpy
import numpy as np
from fmpy.fmi1 import FMICallException

SAMPLE_TIME = 0.01
EPISODE_STEPS = 1_000
STEP_COUNT = 20_000
NUMERIC_TYPES = {"Real", "Float64", "Float32", "Integer", "Int32", "Boolean"}


def count_elements(variable: Any) -> int:
    return math.prod(variable.shape or ())


def list_names(variables: list[Any]) -> list[str]:
    return [
        f"{variable.name}[{index + 1}]" if variable.shape else variable.name
        for variable in variables
        for index in range(count_elements(variable))
    ]


def run_qlambda(simulate: str, path: Path, inputs: list[Any], outputs: list[Any]) -> tuple[Any, float]:
    lines = [
        f"fmu = {json.dumps(str(path.resolve()))}",
        f"sample_time = {SAMPLE_TIME}",
        f"episode_duration = {SAMPLE_TIME * EPISODE_STEPS}",
        f'reward = "-abs({list_names(outputs)[0]})"',
        "[actions]",
        *(f'"{name}" = [-1, 1]' for name in list_names(inputs)),
        "[observations]",
        *(f'"{name}" = "{name}"' for name in list_names(outputs)),
    ]
    with tempfile.TemporaryDirectory() as directory:
        plant_path = Path(directory, "plant.toml")
        plant_path.write_text("\n".join(lines))
        result = json.loads(subprocess.check_output([simulate, plant_path, str(50 * STEP_COUNT)]))
    return result["observations"], result["steps_per_second"]


def run_fmpy(path: Path, description: Any, inputs: list[Any], outputs: list[Any]) -> tuple[Any, float]:
    is_version_2 = description.fmiVersion == "2.0"

    def bind_accessors(verb: str, variables: list[Any]) -> list[tuple[Any, list[int], int]]:
        groups = defaultdict(list)
        for variable in variables:
            groups[variable.type].append(variable)
        return [
            (getattr(fmu, verb + name), [v.valueReference for v in group], sum(map(count_elements, group)))
            for name, group in groups.items()
        ]

    def read_outputs(getters: list[Any]) -> list[float]:
        if is_version_2:
            return [value for get, references, _ in getters for value in get(references)]
        return [value for get, references, count in getters for value in get(references, count)]

    def start_episode() -> None:
        fmu.reset()
        if is_version_2:
            fmu.setupExperiment(startTime=0.0)
        fmu.enterInitializationMode()
        fmu.exitInitializationMode()

    def simulate_step(time: float) -> bool:
        try:
            result = fmu.doStep(time, SAMPLE_TIME)
        except FMICallException:
            return True
        return not is_version_2 and result[1]

    def run_episode(getters: list[Any]) -> list[list[float]]:
        start_episode()
        observations = [read_outputs(getters)]
        for step_index in range(EPISODE_STEPS):
            for set_values, references, count in setters:
                set_values(references, [math.sin(0.1 * step_index)] * count)
            has_ended = simulate_step(step_index * SAMPLE_TIME)
            observations.append(read_outputs(getters))
            if has_ended:
                break
        return observations

    with tempfile.TemporaryDirectory() as directory:
        fmu = fmpy.instantiate_fmu(fmpy.extract(path, directory), description, "CoSimulation")
        setters, getters = bind_accessors("set", inputs), bind_accessors("get", outputs)
        # Some FMI 2.0 builds return wrong values for several variables in one call.
        single_getters = [getter for output in outputs for getter in bind_accessors("get", [output])]
        observations = run_episode(single_getters)
        step_count, start = 0, perf_counter()
        while step_count < STEP_COUNT:
            step_count += len(run_episode(getters)) - 1
        return observations, step_count / (perf_counter() - start)


def main() -> None:
    simulate, *paths = sys.argv[1:]
    print("| FMU | FMI | Steps compared | Largest difference | Steps a second | FMPy's | Ratio |")
    print("|---|---|---|---|---|---|---|")
    for path in map(Path, paths):
        description = fmpy.read_model_description(path)
        variables = sorted(
            (v for v in description.modelVariables if v.type in NUMERIC_TYPES), key=lambda v: v.type
        )
        inputs = [v for v in variables if v.causality == "input" and v.variability == "continuous"]
        outputs = [v for v in variables if v.causality == "output"]
        observations, rate = run_qlambda(simulate, path, inputs, outputs)
        expected, peer_rate = run_fmpy(path, description, inputs, outputs)
        difference = np.abs(np.subtract(observations, expected)).max()
        print(
            f"| {description.modelName} | {description.fmiVersion} | {len(expected) - 1} | {difference:g} "
            f"| {rate:,.0f} | {peer_rate:,.0f} | {rate / peer_rate:.1f}× |"
        )


if __name__ == "__main__":
    main()
