"""Learning from a log."""

from types import SimpleNamespace

import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete

import qlambda

SPACES = SimpleNamespace(
    observation_space=Box(-2, 2, (1,), np.float64), action_space=Box(-1, 1, (1,), np.float64)
)


def record_log(dither):
    """An integrator under a sluggish gain of 0.1, in episodes of 20 steps that no flag marks."""
    generator = np.random.default_rng(0)
    rows = []
    for state in generator.uniform(-1, 1, (100, 1)):
        for _ in range(20):
            action = -0.1 * state + dither * generator.standard_normal(1)
            rows.append((state, action, -abs(state[0]), state + 0.5 * action))
            state = rows[-1][3]
    return [np.array(column) for column in zip(*rows, strict=True)]


def test_without_dither_the_policy_imitates_the_log():
    agent = qlambda.NeuralQ(SPACES, updates_per_step=0.25)
    with pytest.warns(UserWarning, match="so the policy imitates it"):
        agent.fit(*record_log(dither=0))
    assert agent.predict([0.5]) == pytest.approx([-0.05], abs=0.02)
    assert [note.code for note in agent.notes] == ["low_action_variation"]


def test_with_dither_the_policy_improves_on_the_log():
    agent = qlambda.NeuralQ(SPACES, updates_per_step=0.25).fit(*record_log(dither=0.2))
    assert agent.predict([0.5])[0] < -0.1


def test_a_baseline_function_is_reset_for_each_logged_episode():
    events = []

    class Gain:
        def reset(self):
            events.append("reset")

        def __call__(self, observation):
            events.append("call")
            return -0.1 * observation

    agent = qlambda.NeuralQ(SPACES, baseline=Gain(), updates_per_step=0.01)
    events.clear()
    agent.fit(*record_log(dither=0.05))
    assert events.count("call") == 100 * 21
    assert events[-22:] == ["reset"] + ["call"] * 21


def test_an_invalid_log_is_rejected_with_its_cause():
    observations, actions, rewards, next_observations = record_log(dither=0.2)
    agent = qlambda.NeuralQ(SPACES)
    with pytest.raises(ValueError, match="`rewards` has 1999 rows, but `observations` has 2000"):
        agent.fit(observations, actions, rewards[1:], next_observations)
    rewards[6] = np.nan
    with pytest.raises(ValueError, match="reward"):
        agent.fit(observations, actions, rewards, next_observations)
    discrete = SimpleNamespace(observation_space=SPACES.observation_space, action_space=Discrete(2))
    with pytest.raises(ValueError, match="continuous actions"):
        qlambda.NeuralQ(discrete).fit([[0.0]], [1], [0.0], [[0.5]])
