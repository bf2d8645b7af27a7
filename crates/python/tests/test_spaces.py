"""Gymnasium's spaces, batches and action masks."""

from typing import Any

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, OneOf, Text, Tuple
from gymnasium.vector.utils import batch_space, iterate
from gymnasium.wrappers import ClipAction
from support import Bandit, StepHook, declare_spaces, summarize_learning

from qlambda import NeuralQ, Tabular

SPACES = [
    Box(0.1, 0.7, (2, 2)),
    Box(2, 10, (), np.float64),
    Box(np.array([0.0, 5.0]), np.array([1.0, 5.0]), dtype=np.float64),
    Box(-3, 3, (2,), np.int32),
    Box(0, 255, (3,), np.uint8),
    Discrete(3, start=-1),
    MultiDiscrete([2, 3], start=[5, -1]),
    MultiDiscrete([[9, 9], [9, 2]]),
    MultiBinary(3),
    MultiBinary([4, 3]),
    Tuple([Discrete(2), Discrete(3)]),
    Tuple([Discrete(4), Box(-1, 1, (2,))]),
    Dict(gear=Discrete(3), pedals=Dict(brake=Box(0, 1), lights=MultiBinary(2))),
]


@pytest.mark.parametrize("space", SPACES, ids=str)
def test_a_space_serves_for_observations_and_actions(space: Any, tmp_path: Any) -> None:
    agent = NeuralQ(Bandit(space, space, lambda *_: 1.0)).learn(100)
    observation = space.sample()
    action = agent.act(observation)
    assert action in space
    agent.observe(observation, action, 1, space.sample())
    agent.observe(observation, space.sample(), 1, space.sample())
    agent.save(tmp_path / "agent")
    loaded = NeuralQ.load(tmp_path / "agent")
    np.testing.assert_equal(loaded.predict(observation), agent.predict(observation))


@pytest.mark.parametrize("batch_size", [1, 2, 5])
@pytest.mark.parametrize("space", SPACES, ids=str)
def test_a_batch_gives_the_actions_of_its_members(space: Any, batch_size: int) -> None:
    agent = NeuralQ(Bandit(space, space, lambda *_: 1.0)).learn(100)
    batched_space = batch_space(space, batch_size)
    batch = batched_space.sample()
    members = list(iterate(batched_space, batch))
    actions = agent.predict(batch)
    assert actions in batched_space
    np.testing.assert_equal(list(iterate(batched_space, actions)), list(map(agent.predict, members)))
    np.testing.assert_equal(agent.predict(members), actions)


@pytest.mark.parametrize(
    "action_space",
    [Box(0, 3, (1,)), Box(0, 200, (1,), np.int64), MultiDiscrete([4, 4]), MultiDiscrete([4, 4, 4, 4])],
    ids=str,
)
def test_neural_q_learns_to_match_a_discrete_observation(action_space: Any) -> None:
    scale = getattr(action_space, "high", np.array(3)).max() / 3

    def compute_error(observation: Any, action: Any) -> float:
        return float(np.mean(np.abs(action / scale - observation)))

    env = Bandit(Discrete(4), action_space, lambda observation, action: -compute_error(observation, action))
    agent = NeuralQ(env).learn(5000)
    assert np.mean([compute_error(state, agent.predict(state)) for state in range(4)]) < 0.3


def test_tabular_takes_any_finite_spaces() -> None:
    observation_space = Dict(level=Box(1, 3, (1,), np.int64), switches=MultiBinary(2))
    env = Bandit(observation_space, MultiBinary(2), lambda state, action: (action == state["switches"]).sum())
    agent = Tabular(env).learn(5000)
    assert agent.action_values.shape == (12, 4)
    assert agent.predict({"level": [2], "switches": [1, 0]}).tolist() == [1, 0]


def test_clip_action_gives_the_bounds_that_it_clips_to() -> None:
    expected = summarize_learning(NeuralQ(gym.make("Pendulum-v1")).learn(300))
    assert summarize_learning(NeuralQ(ClipAction(gym.make("Pendulum-v1"))).learn(300)) == expected


def test_any_memory_layout_is_read_correctly() -> None:
    agent = NeuralQ(declare_spaces(Box(-1, 1, (2, 3)), Box(-1, 1)))
    values = np.random.default_rng(0).uniform(-1, 1, (2, 3)).astype(np.float32)
    records = np.zeros((2, 3), [("flag", "?"), ("single", "f4"), ("double", "f8")])
    records["single"] = records["double"] = values
    forms = [records["single"], records["double"], np.asfortranarray(values), values.astype(">f8")]
    for form in (*forms, np.asfortranarray(values, float), values.tolist(), values.ravel()):
        assert agent.predict(form) == agent.predict(values)
    with pytest.raises(ValueError, match=r"has shape \(3, 2\), but must have shape \(2, 3\)"):
        agent.predict(values.T)


@pytest.mark.parametrize(
    ("observation", "message"),
    [((0, 0), r"in \[5, 6\]"), ((5.5, 0), "5.5"), ((5,), "2 items"), (5, "2 items"), (("a", 0), "number")],
)
def test_an_observation_outside_its_space_is_rejected(observation: Any, message: str) -> None:
    agent = Tabular(declare_spaces(Tuple([Discrete(2, start=5), Discrete(3)]), Discrete(2)))
    with pytest.raises(ValueError, match=message):
        agent.predict(observation)


def test_unusable_spaces_are_rejected() -> None:
    with pytest.raises(TypeError, match="use NeuralQ"):
        Tabular(gym.make("CartPole-v1"))
    for space in (Text(5), OneOf([Discrete(2), Discrete(3)])):
        with pytest.raises(TypeError, match="not supported"):
            NeuralQ(declare_spaces(space, Discrete(2)))
    with pytest.raises(TypeError, match="gymnasium.make"):
        NeuralQ("Pendulum-v1")
    with pytest.raises(ValueError, match="bounded"):
        NeuralQ(declare_spaces(Box(0, 1), Box(0, np.inf)))
    with pytest.raises(ValueError, match="use Tabular"):
        NeuralQ(declare_spaces(Discrete(10**12), Discrete(2)))


def test_a_mask_restricts_choices_and_targets() -> None:
    spaces = declare_spaces(Discrete(2, start=5), Discrete(3))
    agent = Tabular(spaces, step_size=1, discount=0.5, exploration={"epsilon_greedy": 0.5})
    for action, reward in enumerate([-2, 100, -5]):
        agent.observe(6, action, reward, 6, terminated=True)
    agent.observe(5, 0, 1, 6, next_mask=np.array([1, 0, 1], np.int8))
    assert agent.action_values[0, 0] == 0
    assert {agent.act(6, [True, False, True]) for _ in range(200)} == {0, 2}
    assert agent.predict([6, 6], [[1, 1, 1], [0, 0, 1]]).tolist() == [1, 2]
    for mask, message in [([True], "must have 3"), ([0, 1, 2], "truth values"), (None, "`mask` is required")]:
        with pytest.raises(ValueError, match=message):
            agent.predict(6, mask)


def test_a_mask_has_one_part_for_each_component() -> None:
    agent = NeuralQ(declare_spaces(Box(0, 1), MultiDiscrete([2, 3])))
    for mask in ([0, 1, 0, 0, 1], (np.array([0, 1]), np.array([0, 0, 1]))):
        assert agent.predict([0.5], mask).tolist() == [1, 2]


class MaskMethod(gym.Wrapper[Any, Any, Any, Any]):
    """Offers the mask through `action_masks()` only."""

    def reset(self, **kwargs: Any) -> Any:
        observation, self.info = self.env.reset(**kwargs)
        return observation, {}

    def step(self, action: Any) -> Any:
        *step, self.info = self.env.step(action)
        return *step, {}

    def action_masks(self) -> Any:
        return self.info["action_mask"].astype(bool).tolist()


@pytest.mark.parametrize("wrap", [gym.Wrapper, lambda env: gym.Wrapper(MaskMethod(env))])
def test_masked_learning_takes_only_legal_actions(wrap: Any, tmp_path: Any) -> None:
    illegal_reward, rewards = -10, []
    env = wrap(StepHook("Taxi-v4", lambda _, step: rewards.append(step[1]) or step))
    agent = Tabular(env).learn(1000, masked=True).learn(1000, masked=True)
    assert len(rewards) == 2000
    assert illegal_reward not in rewards
    agent.save(tmp_path / "agent")
    for policy in (agent.predict, agent.build_controller(), Tabular.load(tmp_path / "agent").predict):
        with pytest.raises(ValueError, match="`mask` is required"):
            policy(0)
    agent.learn(2000).predict(0)
    assert illegal_reward in rewards


def test_masked_learning_needs_masks() -> None:
    with pytest.raises(ValueError, match="action_mask"):
        Tabular(gym.make("Blackjack-v1")).learn(1, masked=True)
