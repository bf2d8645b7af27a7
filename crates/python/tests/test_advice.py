"""Heuristics, advice and initial values."""

import dataclasses
import pickle
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.spaces import Discrete, Tuple
from support import Bandit, compute_mean_return, summarize_learning

from qlambda import NeuralQ, Tabular, solve

SOLUTION = solve(gym.make("CliffWalking-v1"), discount=0.99)
POLICY = SOLUTION.policy.tolist()


def make_cliff() -> Any:
    return gym.make("CliffWalking-v1", max_episode_steps=100)


@pytest.mark.parametrize(
    "knowledge",
    [
        {"heuristic": lambda state, action: action == POLICY[state]},
        {"heuristic": np.eye(4)[POLICY]},
        {"advice": lambda state: max(POLICY[state], 0)},
        {"advice": {state: POLICY[state] for state in range(24, 37)}},
        {"advice": POLICY},
        {"advice": SOLUTION},
        {"initial_values": SOLUTION},
    ],
    ids=lambda knowledge: next(iter(knowledge)),
)
def test_correct_knowledge_gives_the_optimal_policy_early(knowledge: dict[str, Any], tmp_path: Path) -> None:
    Tabular(make_cliff(), **knowledge).learn(100).save(tmp_path / "agent")
    agent = Tabular.load(tmp_path / "agent", make_cliff()).learn(100)
    assert compute_mean_return(agent.predict, make_cliff(), 1) == -13
    assert compute_mean_return(Tabular(make_cliff()).learn(200).predict, make_cliff(), 1) <= -100


def test_wrong_advice_is_overcome() -> None:
    agent = Tabular(make_cliff(), advice=lambda _: 3).learn(30_000)
    assert compute_mean_return(agent.predict, make_cliff(), 1) == -13


def test_a_heuristic_receives_members_of_the_spaces() -> None:
    env = Bandit(Tuple([Discrete(2), Discrete(2, start=5)]), Discrete(2, start=5), lambda *_: 0)
    agent = Tabular(env, heuristic=lambda observation, action: action == observation[1])
    assert agent.predict([(0, 5), (0, 6), (1, 5), (1, 6)]).tolist() == [5, 6, 5, 6]


def test_the_costs_of_a_solution_become_negative_returns() -> None:
    costs = dataclasses.replace(SOLUTION, values=-SOLUTION.values, is_minimised=True)
    expected = Tabular(make_cliff(), initial_values=SOLUTION).action_values
    np.testing.assert_array_equal(Tabular(make_cliff(), initial_values=costs).action_values, expected)


def test_a_table_starts_from_another_agent() -> None:
    source = Tabular(make_cliff()).learn(500)
    for initial_values in (source, source.action_values):
        agent = Tabular(make_cliff(), initial_values=initial_values)
        np.testing.assert_allclose(agent.action_values, source.action_values, atol=1e-300)


@pytest.mark.parametrize(
    "knowledge",
    [
        {"heuristic": np.zeros((4, 48))},
        {"heuristic": lambda *_: np.nan},
        {"heuristic": np.zeros((48, 4)), "advice": POLICY},
        {"advice": lambda _: 7},
        {"advice": {48: 0}},
        {"advice": [7] * 48},
        {"initial_values": np.zeros((4, 48))},
    ],
    ids=lambda knowledge: next(iter(knowledge)),
)
def test_knowledge_that_does_not_fit_is_rejected(knowledge: dict[str, Any]) -> None:
    with pytest.raises(ValueError, match=f"`{next(iter(knowledge))}`"):
        Tabular(make_cliff(), **knowledge)


def push_along_velocity(observation: Any) -> int:
    return 0 if observation[1] < 0 else 2


@pytest.mark.parametrize(
    "settings",
    [{"history_length": 2}, {"baseline": lambda _: [1.0], "residual_limit": 0.25, "action_repeat": 2}],
)
def test_advice_is_the_whole_action_under_memory_and_a_baseline(settings: dict[str, Any]) -> None:
    agent = NeuralQ(gym.make("Pendulum-v1"), advice=lambda _: [1.5], exploration=1e-6, **settings)
    assert agent.act([1.0, 0.0, 0.0]) == pytest.approx([1.5], abs=1e-3)


def test_advice_guides_neural_q_from_the_first_episode() -> None:
    agent = NeuralQ(gym.make("MountainCar-v0"), advice=push_along_velocity).learn(300)
    copy = pickle.loads(pickle.dumps(agent)).learn(700)
    assert summarize_learning(copy) == summarize_learning(agent.learn(700))
    assert np.median(agent.episode_returns) > -200
    assert NeuralQ(gym.make("MountainCar-v0")).learn(200).episode_returns == (-200,)


def test_advice_guides_an_own_loop() -> None:
    env = gym.make("MountainCar-v0")
    agent = NeuralQ(env, advice=push_along_velocity, exploration=0)
    assert [agent.act([-0.5, velocity]) for velocity in (-0.01, 0.01)] == [0, 2]


def test_advice_expires() -> None:
    calls: list[Any] = []
    env = gym.make("MountainCar-v0")
    NeuralQ(env, advice=lambda observation: calls.append(observation), advice_steps=50).learn(300)
    assert len(calls) == 50


class StepCounter:
    """A stateful policy that fails if it sees more steps than one episode has."""

    def reset(self) -> None:
        self.count = 0

    def __call__(self, _: Any) -> list[float]:
        self.count += 1
        assert self.count <= 10
        return [0.0]


def test_stateful_advice_is_reset_and_kept_apart_for_each_stream() -> None:
    env = gym.make_vec("Pendulum-v1", 3, max_episode_steps=10)
    assert len(NeuralQ(env, advice=StepCounter()).learn(90).episode_returns) == 9


def test_neural_q_continues_on_a_changed_plant_with_changed_settings() -> None:
    source = NeuralQ(gym.make("Pendulum-v1")).learn(8000)
    agent = NeuralQ(gym.make("Pendulum-v1", g=11), initial_values=source, discount=0.98).learn(400)
    assert agent.settings["discount"] == 0.98
    assert compute_mean_return(agent.predict, gym.make("Pendulum-v1", g=11)) > -400


def test_an_update_spreads_to_similar_observations() -> None:
    agent = Tabular(make_cliff(), similarity=lambda state: {1: 0.5} if state == 0 else {})
    agent = pickle.loads(pickle.dumps(agent))
    initial_value = agent.action_values[1, 2]
    agent.observe(0, 2, 8.0, 12, terminated=True)
    assert agent.action_values[:2, 2].tolist() == [8.0, (initial_value + 8.0) / 2]
    with pytest.raises(ValueError, match="similarity"):
        Tabular(make_cliff(), similarity=lambda state: {48: 0.5})
