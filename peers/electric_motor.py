"""Compares NeuralQ with the PI controller of gym-electric-motor on current control of a DC motor.

A step costs the current's tracking error. Exceeding the current limit costs 10 and ends the episode.
Each controller prints one line of JSON.
It needs `pip install gym-electric-motor control-block-diagram ipython`.
"""

import argparse
import json
from collections.abc import Callable
from typing import Any

import gym_electric_motor
import gymnasium as gym
from gem_controllers import GemController

import qlambda

PROBLEM = "Cont-CC-PermExDc-v0"
EPISODE_LENGTH = 2000
# The parameter of the symmetric optimum. Its default of 4, and 2 and 3, violate the limit in some episodes.
TUNING_PARAMETER = 1.5
TEST_SEEDS = range(1_000_000, 1_000_020)
Policy = Callable[[Any], Any]


def create_environment() -> gym.Env[Any, Any]:
    return gym.wrappers.TimeLimit(gym_electric_motor.make(PROBLEM, visualization=()), EPISODE_LENGTH)


def create_pi() -> Policy:
    env = create_environment().unwrapped
    controller = GemController.make(
        env, PROBLEM, a=TUNING_PARAMETER, block_diagram=False, plot_references=False
    )
    return lambda observation: controller.control(*observation)


def evaluate_policy(create_policy: Callable[[], Policy]) -> dict[str, float | None]:
    """The number of episodes that violate the limit, and the mean cost of a step in the others."""
    env, costs = create_environment(), []
    for seed in TEST_SEEDS:
        policy, (observation, _) = create_policy(), env.reset(seed=seed)
        cost, terminated, truncated = 0.0, False, False
        while not (terminated or truncated):
            observation, reward, terminated, truncated, _ = env.step(policy(observation))
            cost -= float(reward) / EPISODE_LENGTH
        if not terminated:
            costs.append(cost)
    return {"violations": len(TEST_SEEDS) - len(costs), "cost": sum(costs) / len(costs) if costs else None}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=20_000)
    parser.add_argument("--seeds", type=int, nargs="+", default=range(5))
    arguments = parser.parse_args()
    print(json.dumps({"controller": "pi", **evaluate_policy(create_pi)}), flush=True)
    for seed in arguments.seeds:
        agent = qlambda.NeuralQ(create_environment(), seed=seed).learn(arguments.steps)
        result = {
            "controller": agent.settings["head"],
            "seed": seed,
            **evaluate_policy(agent.build_controller),
        }
        print(json.dumps(result), flush=True)


if __name__ == "__main__":
    main()
