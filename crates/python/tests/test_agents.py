"""Learning, settings and the caller's own loop."""

import json
import pickle
import signal
import threading
from collections import deque
from pathlib import Path
from typing import Any

import gymnasium as gym
import joblib
import numpy as np
import pytest
from gymnasium.envs.classic_control import PendulumEnv
from gymnasium.spaces import Box, Discrete
from gymnasium.wrappers import RecordEpisodeStatistics, TransformAction
from support import (
    AgentClass,
    StepHook,
    compute_mean_return,
    declare_spaces,
    for_each_agent_kind,
    summarize_learning,
)

from qlambda import NeuralQ, Progress, Tabular


@pytest.mark.parametrize(
    ("env_id", "steps", "min_return"), [("Pendulum-v1", 8000, -300), ("CartPole-v1", 10000, 150)]
)
def test_neural_q_learns(env_id: str, steps: int, min_return: float) -> None:
    agent = NeuralQ(gym.make(env_id)).learn(steps)
    assert compute_mean_return(agent.predict, gym.make(env_id)) > min_return


@pytest.mark.parametrize("settings", [{}, {"method": "double_q"}, {"trace_decay": 0.5}])
def test_tabular_finds_the_goal(settings: dict[str, Any]) -> None:
    env = gym.make("CliffWalking-v1", max_episode_steps=500)
    agent = Tabular(env, step_size=0.5, **settings).learn(40_000)
    assert compute_mean_return(agent.predict, env, 1) >= -17
    assert agent.action_values[36].argmax() == agent.predict(36)


@for_each_agent_kind
def test_pauses_and_other_processes_do_not_change_the_result(agent_class: AgentClass, env_id: str) -> None:
    expected = summarize_learning(agent_class(gym.make(env_id), seed=3).learn(1500))
    paused = agent_class(gym.make(env_id), seed=3).learn(1111)
    compute_mean_return(paused.predict, gym.make(env_id), 1)
    paused.env.action_space.sample()
    [remote] = joblib.Parallel(n_jobs=2)([joblib.delayed(paused.learn)(389)])
    assert summarize_learning(remote) == summarize_learning(paused.learn(389)) == expected
    assert summarize_learning(agent_class(gym.make(env_id), seed=4).learn(1500)) != expected


def test_seed_none_draws_a_seed_that_repeats_the_run() -> None:
    first, second = (Tabular(gym.make("Blackjack-v1"), seed=None).learn(100) for _ in range(2))
    assert first.seed != second.seed
    repeated = Tabular(gym.make("Blackjack-v1"), seed=first.seed).learn(100)
    assert summarize_learning(repeated) == summarize_learning(first)


def test_an_episode_ended_between_calls_records_no_return() -> None:
    env = RecordEpisodeStatistics(gym.make("CartPole-v1"))
    agent = NeuralQ(env).learn(3)
    while not env.step(0)[2]:
        pass
    agent.learn(200)
    assert list(agent.episode_returns) == list(env.return_queue)[1:]


def test_a_step_between_calls_is_detected_without_a_time_limit() -> None:
    env = PendulumEnv()
    agent = NeuralQ(env).learn(3)
    env.step(np.zeros(1))
    generator_state = env.np_random.bit_generator.state
    agent.learn(1)
    assert env.np_random.bit_generator.state != generator_state


@pytest.mark.parametrize("error", [ZeroDivisionError, KeyboardInterrupt, ValueError])
def test_an_exception_reaches_the_caller_and_learning_continues(error: type[BaseException]) -> None:
    def fail(count: int, step: Any) -> Any:
        if count != 30:
            return step
        if error is KeyboardInterrupt:
            signal.raise_signal(signal.SIGINT)
        return step[0], np.nan if error is ValueError else 1 / 0, *step[2:]

    agent = NeuralQ(StepHook("Pendulum-v1", fail))
    with pytest.raises(error):
        agent.learn(10**12)
    assert agent.steps == 29
    assert len(agent.learn(199).episode_returns) == 0
    assert len(agent.learn(1).episode_returns) == 1


@pytest.mark.parametrize("shared", [np.zeros(3, np.float32), deque([0.0] * 3), [0.0] * 3], ids=type)
def test_an_environment_may_update_its_observation_in_place(shared: Any) -> None:
    def overwrite(_: int, step: Any) -> Any:
        for index, value in enumerate(step[0]):
            shared[index] = value
        return shared, np.array([step[1]]), *step[2:]

    expected = summarize_learning(NeuralQ(gym.make("Pendulum-v1")).learn(400))
    assert summarize_learning(NeuralQ(StepHook("Pendulum-v1", overwrite)).learn(400)) == expected


def test_an_environment_may_overwrite_the_action() -> None:
    def consume(action: Any) -> Any:
        copy = action.copy()
        action[:] = np.nan
        return copy

    env = TransformAction(gym.make("Pendulum-v1"), consume, None)
    expected = summarize_learning(NeuralQ(gym.make("Pendulum-v1")).learn(400))
    assert summarize_learning(NeuralQ(env).learn(400)) == expected


def test_a_slow_environment_overlaps_with_updates_without_changing_the_result() -> None:
    def delay(_: int, step: Any) -> Any:
        threading.Event().wait(2e-4)
        return step

    settings: dict[str, Any] = {"updates_per_step": 8}
    expected = summarize_learning(NeuralQ(gym.make("Pendulum-v1"), **settings).learn(1300))
    assert summarize_learning(NeuralQ(StepHook("Pendulum-v1", delay), **settings).learn(1300)) == expected


def test_another_thread_can_use_the_agent_while_it_learns() -> None:
    agent, is_done = NeuralQ(gym.make("Pendulum-v1")), threading.Event()
    thread = threading.Thread(target=agent.learn, args=(10**9, None, lambda _: not is_done.is_set()))
    thread.start()
    try:
        while agent.steps < 300:
            assert agent.predict([1, 0, 0]).shape == (1,)
    finally:
        is_done.set()
        thread.join()


def test_the_environment_can_read_the_step_count_but_not_the_policy() -> None:
    counts: list[int] = []
    agent: NeuralQ = NeuralQ(StepHook("Pendulum-v1", lambda _, step: counts.append(agent.steps) or step))
    agent.learn(5).learn(5)
    assert counts == list(range(10))
    agent.env = StepHook("Pendulum-v1", lambda _, step: agent.predict(step[0]))
    with pytest.raises(RuntimeError, match="callback"):
        agent.learn(1)


def test_eval_env_keeps_the_best_policy_and_leaves_training_unchanged(tmp_path: Path) -> None:
    def make_env() -> StepHook:
        """Its rewards change sign after 10,000 steps, which no evaluation instance reaches."""
        return StepHook("CartPole-v1", lambda count, step: (step[0], 1 if count < 10_000 else -1, *step[2:]))

    plain = NeuralQ(make_env()).learn(20_000)
    agent = NeuralQ(make_env()).learn(20_000, eval_env=gym.make("CartPole-v1"), target_return=150)
    assert agent.episode_returns == plain.episode_returns
    agent.save(tmp_path / "agent")
    env = gym.make("CartPole-v1")
    for policy in (agent.predict, agent.build_controller(), NeuralQ.load(tmp_path / "agent").predict):
        assert compute_mean_return(policy, env, 3) > 150 > compute_mean_return(plain.predict, env, 3)
    assert agent.report["evaluation_return"] > 150
    assert agent.report["first_pass"]["steps"] < 10_000


def test_eval_env_is_checked() -> None:
    agent = NeuralQ(gym.make("Pendulum-v1"))
    with pytest.raises(ValueError, match="second instance"):
        agent.learn(1, eval_env=RecordEpisodeStatistics(agent.env))
    with pytest.raises(ValueError, match="other spaces than those of `eval_env`"):
        agent.learn(1, eval_env=gym.make("CartPole-v1"))


def test_the_callback_runs_at_fixed_steps_and_can_stop_training() -> None:
    calls: list[Progress] = []

    def record(progress: Progress) -> bool:
        assert agent.predict([1, 0, 0]).shape == (1,)
        calls.append(progress)
        return progress.episodes < 3

    agent = NeuralQ(gym.make("Pendulum-v1", max_episode_steps=700))
    agent.learn(10_000, callback=record)
    assert [progress.steps for progress in calls] == [700, 1000, 1400, 2000, 2100]
    assert calls[-1].last_return == agent.episode_returns[-1]
    expected = NeuralQ(gym.make("Pendulum-v1", max_episode_steps=700)).learn(2100)
    assert summarize_learning(agent) == summarize_learning(expected)


def test_a_callback_that_steps_the_environment_starts_a_new_episode() -> None:
    def step_once(progress: Progress) -> None:
        if progress.steps == 1000:
            agent.env.step(np.zeros(1, np.float32))

    agent = NeuralQ(gym.make("Pendulum-v1", max_episode_steps=300))
    assert agent.learn(1300, callback=step_once).report["episode_steps"] == [300] * 4


def test_the_progress_bar_appears_on_request(capsys: pytest.CaptureFixture[str]) -> None:
    thread_count = threading.active_count()
    agent = Tabular(gym.make("Blackjack-v1")).learn(100)
    assert capsys.readouterr().err == ""
    agent.learn(100, progress=True)
    assert "100%" in capsys.readouterr().err
    assert threading.active_count() == thread_count


def test_a_controller_is_an_independent_copy() -> None:
    agent = NeuralQ(gym.make("Pendulum-v1")).learn(300)
    # Many observations, since the action for one can stay at a bound.
    observations = [[np.cos(angle), np.sin(angle), 0] for angle in np.linspace(-3, 3, 50)]
    controller, expected = agent.build_controller(), agent.predict(observations)
    agent.learn(300)
    controller.reset()
    for copy in (controller, pickle.loads(pickle.dumps(controller))):
        np.testing.assert_equal([copy(observation) for observation in observations], expected)
    assert not np.array_equal(agent.predict(observations), expected)


def test_observe_records_episode_returns() -> None:
    agent = Tabular(declare_spaces(Discrete(9), Discrete(2)))
    agent.observe(7, 0, 100, 8)  # An episode that the caller abandons without saying so.
    for state in range(3):
        agent.observe(state, 0, np.array([2.0]), state + 1, truncated=state == 2)
    assert agent.episode_returns == (6,)


def test_interleaved_episodes_are_kept_apart() -> None:
    agent = Tabular(declare_spaces(Discrete(12), Discrete(1)), method="monte_carlo", step_size=1, discount=1)
    for position in range(5):
        for state in (position, 6 + position):
            agent.observe(state, 0, float(position == 4), state + 1, terminated=position == 4)
    assert agent.action_values[:5, 0].tolist() == agent.action_values[6:11, 0].tolist() == [1] * 5
    assert agent.episode_returns == (1, 1)


def test_a_bad_transition_changes_nothing(tmp_path: Path) -> None:
    agent, valid = NeuralQ(gym.make("Pendulum-v1")).learn(100), [1.0, 0.0, 0.0]
    agent.save(tmp_path / "before")
    with pytest.raises(ValueError, match="reward at step 101 is not finite"):
        agent.observe(valid, [0.0], np.nan, valid)
    with pytest.raises(ValueError, match="not finite"):
        agent.observe(valid, [0.0], 0, [0, np.nan, 0])
    with pytest.raises(ValueError, match=r"`action` has shape \(2,\)"):
        agent.observe(valid, [0.0, 0.0], 0, valid)
    with pytest.raises(ValueError, match="`reward`"):
        agent.observe(valid, [0.0], [1, 2], valid)
    agent.save(tmp_path / "after")
    assert (tmp_path / "after").read_bytes() == (tmp_path / "before").read_bytes()


@pytest.mark.parametrize(
    "given",
    [{"discount": 1.5}, {"discount": np.nan}, {"discount": print}, {"hidden": "wide"}, {"seed": -1}],
    ids=str,
)
def test_a_bad_setting_is_named(given: dict[str, Any]) -> None:
    with pytest.raises(ValueError, match=f"`{next(iter(given))}`"):
        NeuralQ(gym.make("Pendulum-v1"), **given)


@pytest.mark.parametrize("given", [{"advise": print}, {"discout": 0.9}, {"gamma": None}], ids=str)
def test_an_unknown_setting_is_rejected_by_its_name(given: dict[str, Any]) -> None:
    with pytest.raises(ValueError, match=f"unknown setting `{next(iter(given))}`"):
        NeuralQ(gym.make("Pendulum-v1"), **given)


@for_each_agent_kind
def test_the_settings_in_force_can_be_given_again(agent_class: AgentClass, env_id: str) -> None:
    settings = agent_class(gym.make(env_id), discount=np.float32(0.5)).settings
    assert settings["discount"] == 0.5
    assert settings.get("hidden", [1])
    assert agent_class(gym.make(env_id), **settings).settings == json.loads(json.dumps(settings))


@pytest.mark.parametrize("method", ["dyna_q", "monte-carlo", "expected-sarsa"])
def test_a_method_needs_only_its_name(method: str) -> None:
    assert method.replace("-", "_") in Tabular(gym.make("Taxi-v4"), method=method).settings["method"]


def test_assignments_without_effect_are_rejected() -> None:
    agent: Any = NeuralQ(gym.make("Pendulum-v1"))
    with pytest.raises(TypeError, match="read-only"):
        agent.settings["exploration"] = 0.0
    with pytest.raises(TypeError, match="read-only"):
        agent.settings["hidden"][0] = 8
    for name in ("exploration", "learning_rate", "settings", "steps", "episode_returns"):
        with pytest.raises(AttributeError):
            setattr(agent, name, 0)


@pytest.mark.parametrize("state_count", [48, 500_000])
def test_action_values_are_a_read_only_snapshot(state_count: int) -> None:
    agent = Tabular(declare_spaces(Discrete(state_count), Discrete(4)), step_size=1, initial_value=0)
    before = agent.action_values
    agent.observe(36, 1, 5, 0, terminated=True)
    assert (before[36, 1], agent.action_values[36, 1]) == (0, 5)
    assert agent.action_values.shape == (state_count, 4)
    assert (agent.action_values - before).sum() == np.max(agent.action_values) == 5
    assert agent.action_values.argmax(axis=1)[36] == 1
    with pytest.raises(ValueError, match="read-only"):
        agent.action_values[36, 1] = 99
    with pytest.raises(ValueError, match="read-only"):
        agent.action_values[36][1] = 99


def test_a_row_of_a_large_table_needs_no_copy_of_the_table() -> None:
    values: Any = Tabular(declare_spaces(Discrete(500_000), Discrete(4))).action_values
    assert values[7].shape == (4,)
    assert values._table is None


def test_steps_must_be_an_integer() -> None:
    with pytest.raises(TypeError, match="`steps` is 100.0"):
        Tabular(gym.make("Taxi-v4")).learn(1e2)  # type: ignore[arg-type]


def test_an_untrained_agent_accepts_zero_steps() -> None:
    assert NeuralQ(declare_spaces(Box(0, 1), Box(0, 1))).learn(0).steps == 0
