"""Times Storm's default sound solver and qlambda on queries of the Quantitative Verification Benchmark Set.

    pip install stormpy
    python peers/storm_qvbs.py MODEL_DIRECTORY --qlambda target/release/qlambda

MODEL_DIRECTORY holds the JANI files named below, from https://qcomp.org/benchmarks/. Storm builds
each model and exports it as UMB for qlambda. Only solving is timed, graph analysis included. Prints
one JSON object for each query, then the geometric mean of the ratios.
"""

import argparse
import json
import statistics
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import stormpy
from exact_command import run_solve

# The constants and the properties of each model.
INSTANCES: dict[str, tuple[dict[str, int | bool], list[str]]] = {
    "consensus.4": ({"K": 4}, ["c2", "disagree", "steps_max", "steps_min"]),
    "consensus.6": ({"K": 2}, ["steps_min"]),
    "csma.3-4": ({}, ["all_before_max", "time_min"]),
    "eajs.4": ({"energy_capacity": 200, "B": 9}, ["ExpUtil"]),
    "echoring": ({"ITERATIONS": 2}, ["MaxOffline1"]),
    "elevators.b-11-9": ({}, ["goal"]),
    "exploding-blocksworld.5": ({}, ["goal"]),
    "firewire.false": ({"delay": 36, "deadline": 800}, ["time_max", "time_min"]),
    "pnueli-zuck.5": ({}, ["live"]),
    "resource-gathering": ({"B": 1300, "GOLD_TO_COLLECT": 100, "GEM_TO_COLLECT": 100}, ["expsteps"]),
    "wlan.5": ({"COL": 0}, ["cost_max", "time_min"]),
    "zenotravel.4-2-2": ({}, ["goal"]),
    "zeroconf": ({"N": 1000, "K": 4, "reset": False}, ["correct_max", "correct_min"]),
}


def translate_query(model: Any, formula: Any) -> list[str]:
    """Adds the labels that `formula` needs to `model`, and returns it as options of `qlambda solve`."""

    def add_label(name: str, state_formula: Any, negate: bool = False) -> str:
        states = stormpy.model_checking(model, state_formula).get_truth_values_vector()
        if not model.labeling.contains_label(name):
            model.labeling.add_label(name)
        model.labeling.set_states(name, ~states if negate else states)
        return name

    options = ["--minimise" if "min" in str(formula.optimality_type).lower() else "--maximise"]
    path = formula.subformula
    if path.is_until_formula:
        options += ["--avoid", add_label("query_avoid", path.left_subformula, negate=True)]
    target = add_label("query_target", path.right_subformula if path.is_until_formula else path.subformula)
    if formula.is_probability_operator_formula:
        return [*options, "--reach", target]
    return [
        *options,
        "--until",
        target,
        "--objective",
        formula.reward_name if formula.is_reward_operator_formula else "steps",
    ]


def compare_instance(path: Path, executable: Path | None, repeat_count: int) -> Iterator[dict[str, Any]]:
    constants, property_names = INSTANCES[path.stem]
    description, properties = stormpy.parse_jani_model(path, property_filter=property_names)
    if constants:
        description, properties = stormpy.instantiate_constants(description, constants, properties)
    model = stormpy.build_model(description, properties)
    start_state = model.initial_states[0]
    for query in properties:
        durations = []
        for _ in range(repeat_count):
            start = time.perf_counter()
            result = stormpy.model_checking(model, query, environment=stormpy.environments.sound())
            durations.append(time.perf_counter() - start)
        record = {
            "query": f"{path.stem}.{query.get_name()}",
            "states": model.nr_states,
            "storm_seconds": min(durations),
            "storm_value": float(result.get_value(start_state)),
        }
        if executable:
            options = translate_query(model, query.get_raw_formula())
            with tempfile.TemporaryDirectory() as directory:
                stormpy.io.export_to_umb(model, Path(directory, "model.umb"))
                report = run_solve(executable, Path(directory, "model.umb"), options, repeat_count)
            record |= {
                "qlambda_seconds": report["seconds"],
                "qlambda_value": report["values"][str(start_state)],
                "error_bound": report["error_bound"],
                "ratio": min(durations) / report["seconds"],
            }
        yield record


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("model_directory", type=Path)
    parser.add_argument("--qlambda", type=Path, help="the command; without it, only Storm is timed")
    parser.add_argument("--models", nargs="+", choices=INSTANCES, default=list(INSTANCES))
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    ratios = []
    for name in arguments.models:
        for record in compare_instance(
            arguments.model_directory / f"{name}.jani", arguments.qlambda, arguments.repeats
        ):
            print(json.dumps(record), flush=True)
            if "ratio" in record:
                ratios.append(record["ratio"])
    if ratios:
        print(
            json.dumps({"geometric_mean_ratio": statistics.geometric_mean(ratios), "min_ratio": min(ratios)})
        )


if __name__ == "__main__":
    main()
