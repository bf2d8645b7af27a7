"""A Python function as the baseline."""

import pickle
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
import pytest

from qlambda import NeuralQ


def damp(observation: Any) -> Any:
    return -0.2 * observation[2:]


class Ramp:
    """Returns a tenth of the number of observations in the episode so far."""

    def reset(self) -> None:
        self.count = 0

    def __call__(self, _: Any) -> list[float]:
        self.count += 1
        return [self.count / 10]


class ActionRecorder(gym.ActionWrapper[Any, Any, Any]):
    def __init__(self, env: Any) -> None:
        super().__init__(env)
        self.actions: list[float] = []

    def action(self, action: Any) -> Any:
        self.actions.append(float(action[0]))
        return action


def make_recorder() -> ActionRecorder:
    return ActionRecorder(gym.make("Pendulum-v1", max_episode_steps=5))


def test_the_residual_starts_at_zero_and_stays_within_its_limit(tmp_path: Path) -> None:
    observations = np.array([[1, 0, 5], [0, 1, -2]])
    agent = NeuralQ(gym.make("Pendulum-v1"), baseline=damp)
    np.testing.assert_allclose(agent.predict(observations), [[-1], [0.4]], atol=0.02)
    expected = agent.learn(500).predict(observations)
    np.testing.assert_allclose(expected, [[-1], [0.4]], atol=0.401)
    agent.save(tmp_path / "agent")
    loaded = NeuralQ.load(tmp_path / "agent", gym.make("Pendulum-v1"), baseline=damp)
    for policy in (loaded.predict, loaded.build_controller(), pickle.loads(pickle.dumps(agent)).predict):
        assert policy([1, 0, 5]) == expected[0]
    with pytest.raises(TypeError, match="`baseline` is None"):
        NeuralQ.load(tmp_path / "agent")


def test_a_stateful_baseline_sees_each_observation_of_its_own_episode_once() -> None:
    expected = pytest.approx([0.1, 0.2, 0.3, 0.4, 0.5] * 2, abs=0.005)
    env: Any = gym.vector.SyncVectorEnv([make_recorder] * 2)
    eval_env = make_recorder()
    agent = NeuralQ(env, baseline=Ramp(), residual_limit=0.001).learn(6, eval_env).learn(14)
    assert [copy.actions for copy in env.envs] == [expected] * 2
    assert eval_env.actions[:10] == expected

    actions, observation = [], [1, 0, 0]
    for step in range(10):
        actions.append(agent.act(observation)[0])
        agent.observe(observation, actions[-1], 0, observation, truncated=step == 4)
    assert actions == expected

    controller = agent.build_controller()
    actions = [controller(observation)[0] for _ in range(5)]
    controller.reset()
    assert actions + [controller(observation)[0] for _ in range(5)] == expected
    with pytest.raises(ValueError, match="build_controller"):
        agent.predict(observation)


def test_a_baseline_needs_real_actions() -> None:
    with pytest.raises(TypeError, match="Box of real actions"):
        NeuralQ(gym.make("CartPole-v1"), baseline=damp)
