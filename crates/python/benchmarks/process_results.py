"""Trains NeuralQ on process plants and prints CSV: the figures of docs/process-control.md.

Every figure is divided by that of the plant's PID on the same episodes.
"""

import argparse
import csv
import itertools
import sys
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple, Protocol

import gymnasium as gym
import numpy as np
from control_problems import Array, Info
from process_problems import FourTanks, Process, Servo

import qlambda

TEST_SEEDS = range(1_000_000, 1_000_020)
CHECKPOINT_COUNT = 10
# The number of consecutive training episodes over which the worst cost is taken.
WINDOW_LENGTH = 10
TANK_SETTINGS: dict[str, Any] = {"history_length": 3, "integrated_observations": [2, 3]}
SERVO_SETTINGS: dict[str, Any] = {
    "history_length": 2,
    "integrated_observations": [0],
    "action_repeat": 20,
    "action_rate_penalty": 1,
}


class Controller(Protocol):
    def reset(self) -> None: ...
    def __call__(self, observation: Array) -> Array: ...


class Row(NamedTuple):
    observation: Array
    action: Array
    reward: float
    next_observation: Array
    terminated: bool
    truncated: bool
    error: Array


class NumberedEpisodes(gym.Wrapper[Array, Array, Array, Array]):
    """Seeds the episodes consecutively, so that another controller can run the same ones."""

    def __init__(self, plant: Process, first_seed: int) -> None:
        super().__init__(plant)
        self.seeds = itertools.count(first_seed)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Array, Info]:
        return self.env.reset(seed=next(self.seeds))


def run_episode(plant: Process, controller: Controller, seed: int, dither: float = 0) -> Iterator[Row]:
    observation, _ = plant.reset(seed=seed)
    controller.reset()
    generator = np.random.default_rng([seed, 1])
    for _ in range(plant.episode_length):
        action = controller(observation)
        if dither:
            action = generator.normal(action, dither).clip(*plant.pid.limits)
        next_observation, reward, terminated, truncated, info = plant.step(action)
        yield Row(observation, action, reward, next_observation, terminated, truncated, info["error"])
        observation = next_observation


def measure_response(plant: Process, controller: Controller) -> Array:
    """The mean cost, and the steady-state error and the action rate in the last quarter of an episode."""
    measurements = []
    for seed in TEST_SEEDS:
        rows = list(run_episode(plant, controller, seed))
        tail = rows[-len(rows) // 4 :]
        steady_state_error = np.abs(np.mean([row.error for row in tail], axis=0)).mean()
        action_rate = np.abs(np.diff([row.action for row in tail], axis=0)).mean()
        measurements.append([-sum(row.reward for row in rows), steady_state_error, action_rate])
    return np.mean(measurements, axis=0)


def compare_with_pid(plant: Process, agent: qlambda.NeuralQ) -> list[float]:
    return list(measure_response(plant, agent.build_controller()) / measure_response(plant, plant.pid))


def learn_from_scratch(
    plant_type: type[Process], settings: dict[str, Any], steps: int, seed: int
) -> list[float]:
    return compare_with_pid(plant_type(), qlambda.NeuralQ(plant_type(), seed=seed, **settings).learn(steps))


def learn_from_log(dither: float, seed: int) -> list[float]:
    plant = FourTanks()
    rows = [row for index in range(100) for row in run_episode(plant, plant.pid, 100 * seed + index, dither)]
    *columns, _ = zip(*rows, strict=True)
    return compare_with_pid(plant, qlambda.NeuralQ(FourTanks(), seed=seed, **TANK_SETTINGS).fit(*columns))


def learn_on_pid(seed: int) -> list[float]:
    """Also returns the cost of the worst checkpoint, and of the worst consecutive training episodes."""
    plant = FourTanks()
    env = NumberedEpisodes(FourTanks(), 1000 * seed)
    agent = qlambda.NeuralQ(env, seed=seed, baseline=plant.pid.get_baseline_setting(), **TANK_SETTINGS)
    checkpoints = [compare_with_pid(plant, agent)]
    for _ in range(CHECKPOINT_COUNT):
        checkpoints.append(compare_with_pid(plant, agent.learn(50_000 // CHECKPOINT_COUNT)))
    episode_seeds = range(1000 * seed, 1000 * seed + len(agent.episode_returns))
    pid_returns = [sum(row.reward for row in run_episode(plant, plant.pid, seed)) for seed in episode_seeds]
    sums, pid_sums = (
        np.convolve(returns, np.ones(WINDOW_LENGTH), "valid")
        for returns in (agent.episode_returns, pid_returns)
    )
    return [*checkpoints[-1], max(cost for cost, *_ in checkpoints), max(sums / pid_sums)]


CASES = {
    "log": partial(learn_from_log, 0),
    "dithered-log": partial(learn_from_log, 1),
    "on-pid": learn_on_pid,
    "tanks": partial(learn_from_scratch, FourTanks, TANK_SETTINGS, 50_000),
    "servo": partial(learn_from_scratch, Servo, SERVO_SETTINGS, 400_000),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="+", choices=CASES)
    parser.add_argument("--seeds", type=int, nargs="+", default=range(5))
    arguments = parser.parse_args()
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(
        ["case", "seed", "cost", "steady_state_error", "action_rate", "worst_checkpoint", "worst_episodes"]
    )
    for name in arguments.cases:
        for seed in arguments.seeds:
            writer.writerow([name, seed, *(f"{ratio:.3f}" for ratio in CASES[name](seed))])
            sys.stdout.flush()


if __name__ == "__main__":
    main()
