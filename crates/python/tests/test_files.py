"""Saved files, pickles, plots and exports."""

import pickle
import threading
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.classic_control import PendulumEnv
from gymnasium.spaces import Box, MultiDiscrete
from gymnasium.utils import EzPickle
from support import (
    AgentClass,
    StepHook,
    compute_mean_return,
    declare_spaces,
    for_each_agent_kind,
    summarize_learning,
)

from qlambda import NeuralQ, Tabular


@for_each_agent_kind
def test_a_loaded_agent_needs_an_environment_only_to_learn(
    agent_class: AgentClass, env_id: str, tmp_path: Path
) -> None:
    agent, path = agent_class(gym.make(env_id), discount=0.5).learn(1200), tmp_path / "agent"
    agent.save(path)
    loaded, env = agent_class.load(path), gym.make(env_id)
    assert compute_mean_return(loaded.predict, env, 2) == compute_mean_return(agent.predict, env, 2)
    assert (loaded.settings, loaded.episode_returns) == (agent.settings, agent.episode_returns)
    assert agent_class.load(str(path), env).learn(10).steps == 1210
    with pytest.raises(ValueError, match="no environment"):
        loaded.learn(1)
    with pytest.raises(ValueError, match="other spaces"):
        agent_class.load(path, gym.make("Acrobot-v1"))
    with pytest.raises(ValueError, match="is needed"):
        (Tabular if agent_class is NeuralQ else NeuralQ).load(path)
    with pytest.raises(FileNotFoundError, match="absent"):
        agent_class.load(tmp_path / "absent")


def test_an_environment_that_cannot_be_pickled_is_omitted() -> None:
    lock = threading.Lock()
    agent = NeuralQ(StepHook("Pendulum-v1", lambda _, step: lock and step)).learn(5)
    with pytest.warns(UserWarning, match="without its environment"):
        copy = pickle.loads(pickle.dumps(agent))
    assert (copy.env, copy.steps) == (None, 5)


class EzPendulum(PendulumEnv, EzPickle):
    """Is pickled as MuJoCo's and Box2D's environments are."""

    def __init__(self) -> None:
        PendulumEnv.__init__(self)
        EzPickle.__init__(self)
        self.simulator: Any = None


def test_a_pickle_keeps_the_changes_to_an_ezpickle_environment() -> None:
    agent = NeuralQ(gym.wrappers.TimeLimit(EzPendulum(), 200))
    agent.env.unwrapped.g = 3.0
    copy = pickle.loads(pickle.dumps(agent.learn(150)))
    assert copy.env.unwrapped.g == 3.0
    assert summarize_learning(copy.learn(100)) == summarize_learning(agent.learn(100))


def test_attributes_that_cannot_be_pickled_are_named() -> None:
    agent = NeuralQ(EzPendulum())
    agent.env.g, agent.env.simulator = 3.0, threading.Lock()
    with pytest.warns(UserWarning, match="rebuilds .*: simulator"):
        copy = pickle.loads(pickle.dumps(agent.learn(5)))
    assert (copy.env.g, copy.env.simulator, copy.learn(5).steps) == (3.0, None, 10)


def test_save_plots_creates_the_directory(tmp_path: Path) -> None:
    NeuralQ(gym.make("CartPole-v1")).learn(300).save_plots(tmp_path / "new" / "plots")
    assert "<svg" in (tmp_path / "new" / "plots" / "learning-curve.svg").read_text(encoding="utf-8")


def test_export_writes_the_format_of_the_extension(tmp_path: Path) -> None:
    agent = NeuralQ(gym.make("Pendulum-v1")).learn(100)
    for name in ("pump.c", "pump.onnx", "pump.policy"):
        agent.export(tmp_path / name)
    assert sorted(path.name for path in tmp_path.iterdir()) == [
        "pump.c",
        "pump.h",
        "pump.onnx",
        "pump.policy",
    ]
    assert "pump_step" in (tmp_path / "pump.h").read_text(encoding="utf-8")
    with pytest.raises(ValueError, match="json"):
        agent.export(tmp_path / "pump.json")


def test_an_export_with_encoded_actions_has_a_note(tmp_path: Path) -> None:
    agent = NeuralQ(declare_spaces(Box(0, 1, dtype=np.float64), MultiDiscrete([2, 3])))
    with pytest.warns(UserWarning, match="encoded actions"):
        agent.export(tmp_path / "valves.policy")
