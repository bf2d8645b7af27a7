"""Times NeuralQ or the SAC of rltools, with default settings, until it reaches a threshold.

Training alternates with tests, which are not timed. A run passes when its deterministic policy's mean
return reaches the threshold. Each run prints one line of JSON. Pin the process to one core, for example
with `taskset -c 1`. rltools compiles C++ on first use, which is not timed, and needs a BLAS.
"""

import argparse
import json
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from time import perf_counter, process_time
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

Environment = gym.Env[Any, Any]
Policy = Callable[[Any], Any]


class Problem(NamedTuple):
    threshold: float
    max_steps: int  # For NeuralQ. SAC gets `MAX_SAC_STEPS`.
    test_interval: int
    test_episodes: int = 100


class Learner(NamedTuple):
    train: Callable[[int], object]
    policy: Policy
    test_env: Environment


PROBLEMS = {
    "Pendulum-v1": Problem(-200, 20_000, 200, 20),
    "CartPole-v1": Problem(475, 20_000, 500),
    "Acrobot-v1": Problem(-100, 50_000, 1_000),
    "MountainCar-v0": Problem(-110, 100_000, 2_000),
    "InvertedPendulum-v5": Problem(950, 20_000, 500),
    "Reacher-v5": Problem(-5, 100_000, 2_000),
    "LunarLanderContinuous-v3": Problem(200, 200_000, 5_000),
    "Hopper-v5": Problem(3_000, 200_000, 2_500, 10),
    "Walker2d-v5": Problem(3_000, 200_000, 2_500, 10),
}
MAX_SAC_STEPS = 1_000_000
MIN_TEST_EPISODES = 3


def create_neural_q(name: str, seed: int) -> Learner:
    import qlambda

    agent = qlambda.NeuralQ(gym.make(name), seed=seed)
    return Learner(agent.learn, agent.predict, gym.make(name))


def create_sac(name: str, seed: int) -> Learner:
    from rltools import SAC

    def create_environment() -> Environment:
        env: Environment = gym.wrappers.RescaleAction(gym.make(name), np.float32(-1), np.float32(1))
        env.reset(seed=seed)
        return env

    with redirect_stdout(sys.stderr):
        module = SAC(
            create_environment,
            enable_evaluation=False,
            STEP_LIMIT=MAX_SAC_STEPS,
            interface_name=name.split("-")[0],
        )
    state = module.State(seed)

    def train(step_count: int) -> None:
        for _ in range(step_count):
            state.step()

    return Learner(
        train,
        lambda observation: np.array(state.action(observation.astype(np.float32))),
        create_environment(),
    )


def run_episode(policy: Policy, env: Environment) -> float:
    observation, _ = env.reset()
    total = 0.0
    terminated = truncated = False
    while not (terminated or truncated):
        observation, reward, terminated, truncated, _ = env.step(policy(observation))
        total += float(reward)
    return total


def estimate_mean_return(learner: Learner, problem: Problem) -> float:
    """Stops early once the mean is two standard errors below the threshold."""
    returns: list[float] = []
    while len(returns) < problem.test_episodes:
        returns.append(run_episode(learner.policy, learner.test_env))
        upper_bound = np.mean(returns) + 2 * np.std(returns) / len(returns) ** 0.5
        if len(returns) >= MIN_TEST_EPISODES and upper_bound < problem.threshold:
            break
    return float(np.mean(returns))


def time_training(name: str, seed: int, library: str, max_seconds: float) -> dict[str, object]:
    problem = PROBLEMS[name]
    learner = create_sac(name, seed) if library == "rltools" else create_neural_q(name, seed)
    max_steps = MAX_SAC_STEPS if library == "rltools" else problem.max_steps
    learner.test_env.reset(seed=seed + 1_000_000)
    step_count = 0
    seconds = cpu_seconds = 0.0
    best_return = -np.inf
    while best_return < problem.threshold and step_count < max_steps and cpu_seconds < max_seconds:
        start, cpu_start = perf_counter(), process_time()
        learner.train(problem.test_interval)
        seconds += perf_counter() - start
        cpu_seconds += process_time() - cpu_start
        step_count += problem.test_interval
        best_return = max(best_return, estimate_mean_return(learner, problem))
    return {
        "problem": name,
        "library": library,
        "seed": seed,
        "passed": best_return >= problem.threshold,
        "steps": step_count,
        "seconds": seconds,
        "cpu_seconds": cpu_seconds,
        "best_return": best_return,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("problems", nargs="+", choices=PROBLEMS)
    parser.add_argument("--library", choices=["qlambda", "rltools"], default="qlambda")
    parser.add_argument("--seeds", type=int, nargs="+", default=range(10))
    parser.add_argument(
        "--max-seconds", type=float, default=1200, help="the maximum CPU time of a run's training"
    )
    arguments = parser.parse_args()
    for name in arguments.problems:
        for seed in arguments.seeds:
            print(json.dumps(time_training(name, seed, arguments.library, arguments.max_seconds)), flush=True)


if __name__ == "__main__":
    main()
