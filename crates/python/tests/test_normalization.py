"""`NormalizeObservation` keeps its statistics outside the agent."""

import pickle
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.wrappers import FrameStackObservation, NormalizeObservation, TransformObservation, vector
from support import compute_mean_return

from qlambda import NeuralQ


def make_normalized() -> Any:
    env = NormalizeObservation(gym.make("Pendulum-v1"))
    return TransformObservation(env, lambda observation: np.clip(observation, -10, 10), None)


def make_stacked() -> Any:
    return FrameStackObservation(NormalizeObservation(gym.make("Pendulum-v1")), 2)


def make_normalized_copies() -> Any:
    return gym.make_vec("Pendulum-v1", 2, "sync", wrappers=[NormalizeObservation])


def get_mean(env: Any) -> list[float]:
    return list((env.envs[0] if hasattr(env, "envs") else env).get_wrapper_attr("obs_rms").mean)


@pytest.fixture(scope="module")
def agent() -> NeuralQ:
    return NeuralQ(make_normalized()).learn(8000, eval_env=make_normalized())


def test_a_loaded_agent_controls_a_new_environment(agent: NeuralQ, tmp_path: Path) -> None:
    agent.save(tmp_path / "agent")
    for env in (make_normalized(), gym.make("Pendulum-v1")):
        assert compute_mean_return(NeuralQ.load(tmp_path / "agent", env).predict, env) > -300
    observation = [0.5, -1, 0.2]
    for copy in (NeuralQ.load(tmp_path / "agent"), pickle.loads(pickle.dumps(agent))):
        assert copy.predict(observation) == agent.predict(observation)


def test_evaluation_uses_the_training_statistics(agent: NeuralQ) -> None:
    assert agent.report["evaluation_return"] > -300


def test_a_controller_takes_raw_observations(agent: NeuralQ) -> None:
    assert compute_mean_return(agent.build_controller(), gym.make("Pendulum-v1")) > -300


def test_a_vector_wrapper_is_inverted() -> None:
    raw = NeuralQ(gym.make_vec("Pendulum-v1", 2)).learn(40)
    normalized = NeuralQ(vector.NormalizeObservation(gym.make_vec("Pendulum-v1", 2))).learn(40)
    assert normalized.build_controller()([1, 0, 3]) == pytest.approx(raw.predict([1, 0, 3]), abs=1e-3)


def test_an_own_loop_sees_connected_episodes() -> None:
    env = make_normalized()
    agent, (observation, _) = NeuralQ(env), env.reset(seed=0)
    for _ in range(200):
        action = agent.act(observation)
        next_observation, reward, terminated, truncated, _ = env.step(action)
        agent.observe(observation, action, reward, next_observation, terminated, truncated)
        observation = next_observation
    assert agent.report["episode_steps"] == [200]


@pytest.mark.parametrize("make_env", [make_normalized, make_stacked, make_normalized_copies])
def test_the_statistics_are_copied_to_other_environments(make_env: Any, tmp_path: Path) -> None:
    eval_env = make_env()
    agent = NeuralQ(make_env()).learn(50, eval_env)
    agent.save(tmp_path / "agent")
    loaded = NeuralQ.load(tmp_path / "agent", make_env())
    assert get_mean(loaded.env) == get_mean(eval_env) == get_mean(agent.env) != [0, 0, 0]


def test_a_policy_is_not_separated_from_a_wrapper_that_cannot_be_inverted(tmp_path: Path) -> None:
    agent = NeuralQ(make_stacked())
    with pytest.raises(ValueError, match="cannot be deployed"):
        agent.export(tmp_path / "pendulum.policy")
    with pytest.raises(ValueError, match="needs that wrapper"):
        agent.learn(1, FrameStackObservation(gym.make("Pendulum-v1"), 2))
