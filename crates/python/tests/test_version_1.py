"""Files and pickles that version 1 wrote give the results that it recorded."""

import json
import pickle
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
import pytest

from qlambda import NeuralQ, Tabular

FIXTURES = Path(__file__).parent / "fixtures" / "version-1"
RECORDS = json.loads((FIXTURES / "agents.json").read_text(encoding="utf-8"))


def check_agent(agent: Any, record: dict[str, Any]) -> None:
    assert agent.steps == record["steps"]
    for key, value in record["settings"].items():
        assert value in (None, []) or agent.settings[key] == value
    actions = [agent.predict(observation) for observation in record["observations"]]
    np.testing.assert_allclose(actions, record["actions"], atol=1e-4)
    if isinstance(agent, Tabular):
        assert agent.action_values.sum() == pytest.approx(record["action_value_sum"])


@pytest.mark.parametrize("name", RECORDS)
def test_a_file_opens_and_training_continues(name: str) -> None:
    record = RECORDS[name]
    agent = (Tabular if "tabular" in name else NeuralQ).load(FIXTURES / f"{name}.qlambda")
    check_agent(agent, record)
    agent.env = gym.make(record["environment"])
    assert agent.learn(300).steps == record["steps"] + 300


@pytest.mark.parametrize("name", ["continuous", "tabular"])
def test_a_pickle_opens_with_its_environment_and_returns(name: str) -> None:
    record = RECORDS[name]
    agent = pickle.loads((FIXTURES / f"{name}.pickle").read_bytes())
    check_agent(agent, record)
    assert list(agent.episode_returns) == record["pickled_episode_returns"]
    assert agent.learn(300).steps == record["steps"] + 300
