"""Environments and measurements that the tests share."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import gymnasium as gym
import numpy as np
import pytest

from qlambda import NeuralQ, Tabular

Agent = NeuralQ | Tabular
AgentClass = type[NeuralQ] | type[Tabular]

for_each_agent_kind = pytest.mark.parametrize(
    ("agent_class", "env_id"), [(NeuralQ, "Pendulum-v1"), (NeuralQ, "CartPole-v1"), (Tabular, "Blackjack-v1")]
)


class StepHook(gym.Wrapper[Any, Any, Any, Any]):
    """Passes the count and the result of each step through `hook`."""

    def __init__(self, env_id: str, hook: Callable[[int, Any], Any]) -> None:
        super().__init__(gym.make(env_id))
        self.hook = hook
        self.step_count = 0

    def step(self, action: Any) -> Any:
        self.step_count += 1
        return self.hook(self.step_count, self.env.step(action))


class Bandit(gym.Env[Any, Any]):
    """Episodes of one step, at a random observation. It checks that each action is in its space."""

    def __init__(self, observation_space: Any, action_space: Any, compute_reward: Any) -> None:
        self.observation_space = observation_space
        self.action_space = action_space
        self.compute_reward = compute_reward

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        if seed is not None:
            self.observation_space.seed(seed)
        self.observation = self.observation_space.sample()
        return self.observation, {}

    def step(self, action: Any) -> Any:
        assert action in self.action_space
        return self.observation, self.compute_reward(self.observation, action), True, False, {}


def declare_spaces(observation_space: Any, action_space: Any) -> SimpleNamespace:
    return SimpleNamespace(observation_space=observation_space, action_space=action_space)


def compute_mean_return(policy: Callable[[Any], Any], env: Any, episode_count: int = 10) -> float:
    total = 0.0
    for seed in range(episode_count):
        observation, is_over = env.reset(seed=seed)[0], False
        while not is_over:
            action = policy(observation)
            assert action in env.action_space
            observation, reward, terminated, truncated, _ = env.step(action)
            total += reward
            is_over = terminated or truncated
    return total / episode_count


def summarize_learning(agent: Agent) -> Any:
    """A value that differs between two agents if their histories or their policies do."""
    if isinstance(agent, Tabular):
        policy = agent.action_values
    else:
        shape = getattr(agent.env, "single_observation_space", agent.env.observation_space).shape
        policy = agent.predict(np.random.default_rng(0).uniform(-1, 1, (50, *shape)))
    return agent.steps, agent.report["episode_returns"], policy.tolist()
