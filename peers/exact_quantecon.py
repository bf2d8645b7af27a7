"""Times QuantEcon and qlambda on a Garnet model and a slippery grid, to an error of 1e-6.

    pip install quantecon
    python peers/exact_quantecon.py MODEL_DIRECTORY --qlambda target/release/qlambda

Writes each model as NAME.npz and prints one JSON object for it. Only solving is timed. Set
MALLOC_MMAP_THRESHOLD_ and MALLOC_TRIM_THRESHOLD_ to 1073741824: otherwise the allocation of
NumPy's temporary arrays slows QuantEcon down.
"""

import argparse
import json
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import quantecon
from exact_command import run_solve
from numpy.typing import NDArray
from scipy import sparse

TOLERANCE = 1e-6
# QuantEcon's fastest method is modified policy iteration, with one of these numbers of evaluation sweeps.
SWEEP_COUNTS = (5, 10, 20)


@dataclass
class Model:
    """Row `state * action_count + action` of `transitions` and `rewards` describes that pair."""

    transitions: sparse.csr_matrix
    rewards: NDArray[np.float64]
    discount: float

    @property
    def action_count(self) -> int:
        return int(self.transitions.shape[0] // self.transitions.shape[1])


def build_garnet(state_count: int = 100_000, action_count: int = 8, successor_count: int = 10) -> Model:
    """Distinct uniform successors, Dirichlet(1) probabilities and uniform rewards."""
    generator = np.random.default_rng(0)
    shape = (state_count * action_count, successor_count)
    # Adding 0, 1, 2, ... to sorted samples makes them distinct.
    successors = np.sort(generator.integers(state_count - successor_count + 1, size=shape)) + np.arange(
        successor_count
    )
    weights = generator.exponential(size=shape)
    probabilities = weights / weights.sum(axis=1, keepdims=True)
    offsets = np.arange(0, successors.size + 1, successor_count)
    transitions = sparse.csr_matrix(
        (probabilities.ravel(), successors.ravel(), offsets), (shape[0], state_count)
    )
    return Model(transitions, generator.random(shape[0]), 0.99)


def build_grid(side: int = 300) -> Model:
    """A move slips to either side with probability 0.1 and costs 1. The last cell is absorbing."""
    states = np.arange(side * side)
    directions = [(-1, 0), (0, 1), (1, 0), (0, -1)]
    rows, columns, probabilities = [], [], []
    for action in range(4):
        for turn, probability in [(0, 0.8), (1, 0.1), (-1, 0.1)]:
            down, right = directions[(action + turn) % 4]
            next_states = np.clip(states // side + down, 0, side - 1) * side + np.clip(
                states % side + right, 0, side - 1
            )
            next_states[-1] = states[-1]
            rows.append(4 * states + action)
            columns.append(next_states)
            probabilities.append(np.full(states.size, probability))
    transitions = sparse.csr_matrix(
        (np.concatenate(probabilities), (np.concatenate(rows), np.concatenate(columns)))
    )
    return Model(transitions, np.repeat(np.where(states == states[-1], 0.0, -1.0), 4), 0.999)


def write_model(path: Path, model: Model) -> None:
    matrix = model.transitions
    np.savez(
        path,
        indptr=matrix.indptr,
        indices=matrix.indices,
        probs=matrix.data,
        rewards=model.rewards,
        n_states=matrix.shape[1],
        n_actions=model.action_count,
        gamma=model.discount,
    )


def time_quantecon(model: Model, repeat_count: int) -> tuple[float, int, NDArray[np.float64]]:
    """Returns the seconds, the number of evaluation sweeps and the values of the fastest run."""
    states, actions = np.divmod(np.arange(model.rewards.size), model.action_count)
    problem = quantecon.markov.DiscreteDP(model.rewards, model.transitions, model.discount, states, actions)
    problem.modified_policy_iteration(max_iter=1)  # Compiles the kernels.
    runs = []
    for sweep_count in SWEEP_COUNTS * repeat_count:
        start = time.perf_counter()
        result = problem.modified_policy_iteration(epsilon=TOLERANCE, max_iter=10**6, k=sweep_count)
        runs.append((time.perf_counter() - start, sweep_count, result.v))
    return min(runs, key=lambda run: run[0])


def main() -> None:
    builders = {"garnet": build_garnet, "grid": build_grid}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("model_directory", type=Path)
    parser.add_argument("--qlambda", type=Path, help="the command; without it, only QuantEcon is timed")
    parser.add_argument("--models", nargs="+", choices=builders, default=list(builders))
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    arguments.model_directory.mkdir(parents=True, exist_ok=True)
    for name in arguments.models:
        model, path = builders[name](), arguments.model_directory / f"{name}.npz"
        write_model(path, model)
        seconds, sweep_count, values = time_quantecon(model, arguments.repeats)
        record = {
            "model": name,
            "peer": "quantecon",
            "version": quantecon.__version__,
            "method": f"mpi/k={sweep_count}",
            "seconds": seconds,
            "first_value": float(values[0]),
        }
        if arguments.qlambda:
            report = run_solve(arguments.qlambda, path, [], arguments.repeats)
            difference = float(np.abs(np.fromiter(report["values"].values(), float) - values).max())
            record |= {
                "qlambda_seconds": report["seconds"],
                "ratio": seconds / report["seconds"],
                "difference": difference,
            }
        print(json.dumps(record), flush=True)


if __name__ == "__main__":
    main()
