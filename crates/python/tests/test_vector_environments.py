"""Vector environments in every autoreset mode."""

import pickle
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.spaces import Discrete
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv
from gymnasium.wrappers import ClipAction, vector
from support import compute_mean_return, summarize_learning

from qlambda import NeuralQ, Tabular

for_each_mode = pytest.mark.parametrize("mode", AutoresetMode)


class Chain(gym.Env[int, int]):
    """States 0 to `length`, in order. Action 1 has the reward 1, and is illegal in state 1."""

    observation_space, action_space = Discrete(6), Discrete(2)

    def __init__(self, length: int, is_terminal: bool = True) -> None:
        self.length = length
        self.is_terminal = is_terminal
        self.step_count = 0

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[int, dict[str, Any]]:
        self.state = 0
        return self.state, self.get_info()

    def step(self, action: int) -> Any:
        self.state += 1
        self.step_count += 1
        is_last = self.state == self.length
        return self.state, float(action), is_last and self.is_terminal, is_last, self.get_info()

    def get_info(self) -> dict[str, Any]:
        return {"action_mask": np.array([1, self.state != 1], np.int8)}


def make_chains(mode: AutoresetMode, lengths: list[int], **kwargs: Any) -> SyncVectorEnv:
    return SyncVectorEnv([partial(Chain, length, **kwargs) for length in lengths], autoreset_mode=mode)


@for_each_mode
def test_only_real_steps_are_counted_and_episodes_are_kept_apart(mode: AutoresetMode) -> None:
    env = make_chains(mode, [1, 3, 5])
    agent = Tabular(env)
    for _ in range(20):
        first_step = agent.steps
        assert 7 <= agent.learn(7).steps - first_step < 7 + 3
    chains: list[Any] = env.envs
    assert agent.steps == sum(chain.step_count for chain in chains)
    expected = [chain.length for chain in chains for _ in range(chain.step_count // chain.length)]
    assert sorted(agent.report["episode_steps"]) == expected


@for_each_mode
def test_truncation_bootstraps_from_the_final_observation(mode: AutoresetMode) -> None:
    env = make_chains(mode, [3, 3], is_terminal=False)
    agent = Tabular(env, step_size=1, discount=0.5, initial_value=8).learn(2000, masked=True)
    # State 3 is never left, so it keeps its initial value. Action 1 in state 1 is never tried.
    assert agent.action_values[:4].tolist() == [[1.25, 2.25], [2.5, 8], [4, 5], [8, 8]]


@for_each_mode
def test_monte_carlo_returns_follow_each_stream(mode: AutoresetMode) -> None:
    env = vector.TransformReward(make_chains(mode, [5, 5, 5]), np.ones_like)
    agent = Tabular(env, method="monte_carlo", step_size=1, discount=1).learn(900)
    assert agent.action_values[:5].max(axis=1).tolist() == [5, 4, 3, 2, 1]


@for_each_mode
def test_pauses_and_pickling_do_not_change_the_result(mode: AutoresetMode) -> None:
    def make_agent() -> NeuralQ:
        return NeuralQ(gym.make_vec("CartPole-v1", 3, "sync", vector_kwargs={"autoreset_mode": mode}))

    paused = make_agent()
    for _ in range(10):
        paused = pickle.loads(pickle.dumps(paused.learn(40)))
    assert summarize_learning(paused) == summarize_learning(make_agent().learn(paused.steps))


@pytest.mark.parametrize("vectorization", ["vector_entry_point", "async"])
def test_neural_q_learns_from_a_vector_environment(vectorization: str) -> None:
    env = gym.make_vec("CartPole-v1", 2, vectorization)
    agent = NeuralQ(env).learn(10_000, eval_env=gym.make_vec("CartPole-v1", 4))
    env.close()
    assert compute_mean_return(agent.predict, gym.make("CartPole-v1"), 3) > 150


def test_neighbouring_seeds_share_no_episode() -> None:
    envs: list[Any] = [gym.make_vec("Pendulum-v1", 4, "sync") for _ in range(2)]
    for seed, env in enumerate(envs):
        NeuralQ(env, seed).learn(1)
    assert len({*envs[0].np_random_seed, *envs[1].np_random_seed}) == 8


def test_clip_action_is_found_in_and_around_the_copies() -> None:
    copies = [lambda: ClipAction(gym.make("Pendulum-v1"))] * 2
    outer = vector.ClipAction(gym.make_vec("Pendulum-v1", 2))
    for env in (SyncVectorEnv(copies), AsyncVectorEnv(copies), outer):
        assert abs(NeuralQ(env).learn(10).predict([1, 0, 0])) <= 2
        env.close()
