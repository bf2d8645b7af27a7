"""Trains NeuralQ and prints its learning curves as CSV: the figures of docs/learning-results.md.

The score of the greedy policy is its cost over the LQR's on a linear plant, its cost on another plant,
and otherwise its mean return. Evaluation uses a second environment and is not timed.
"""

import argparse
import csv
import sys
from collections.abc import Iterator
from time import perf_counter, process_time

import gymnasium as gym
from control_problems import PLANTS, Array, Policy, Regulator, create_environment

import qlambda

CHECKPOINT_COUNT = 10
# The number of evaluation episodes on a plant, and otherwise at a checkpoint and at the end.
PLANT_EPISODES = 20
CHECKPOINT_EPISODES = 2
FINAL_EPISODES = 10


def compute_mean_return(policy: Policy, env: gym.Env[Array, Array], episode_count: int) -> float:
    total = 0.0
    for seed in range(episode_count):
        observation, _ = env.reset(seed=seed)
        terminated = truncated = False
        while not (terminated or truncated):
            observation, reward, terminated, truncated, _ = env.step(policy(observation))
            total += float(reward)
    return total / episode_count


def compute_score(name: str, policy: Policy, env: gym.Env[Array, Array], is_final: bool) -> float:
    if name not in PLANTS:
        return compute_mean_return(policy, env, FINAL_EPISODES if is_final else CHECKPOINT_EPISODES)
    cost = -compute_mean_return(policy, env, PLANT_EPISODES)
    if isinstance(env, Regulator) and env.is_linear:
        return cost / -compute_mean_return(env.compute_lqr(), env, PLANT_EPISODES)
    return cost


def run_training(name: str, seed: int, step_count: int, head: str | None) -> Iterator[list[object]]:
    agent = qlambda.NeuralQ(create_environment(name), seed=seed, head=head)
    evaluation_env = create_environment(name)
    seconds = cpu_seconds = 0.0
    for checkpoint in range(1, CHECKPOINT_COUNT + 1):
        start, cpu_start = perf_counter(), process_time()
        agent.learn(step_count * checkpoint // CHECKPOINT_COUNT - agent.steps)
        seconds += perf_counter() - start
        cpu_seconds += process_time() - cpu_start
        score = compute_score(name, agent.predict, evaluation_env, checkpoint == CHECKPOINT_COUNT)
        yield [
            name,
            seed,
            agent.settings["head"],
            agent.steps,
            f"{seconds:.2f}",
            f"{cpu_seconds:.2f}",
            f"{score:.6g}",
        ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("problems", nargs="+", help=f"{', '.join(PLANTS)}, dmc/DOMAIN-TASK or a Gymnasium id")
    parser.add_argument("--steps", type=int, default=100_000)
    parser.add_argument("--seeds", type=int, nargs="+", default=range(5))
    parser.add_argument("--head", help="the setting `head`; by default the learner selects it")
    arguments = parser.parse_args()
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(["problem", "seed", "head", "steps", "seconds", "cpu_seconds", "score"])
    for name in arguments.problems:
        for seed in arguments.seeds:
            writer.writerows(run_training(name, seed, arguments.steps, arguments.head))
            sys.stdout.flush()


if __name__ == "__main__":
    main()
