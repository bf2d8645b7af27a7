"""Every layout gives the answer of plain value iteration."""

import _thread
import multiprocessing
import os
import threading
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from qlambda import solve

STATES, ACTIONS, DISCOUNT = 5, 3, 0.9
generator = np.random.default_rng(0)
P = generator.uniform(-1, 1, (ACTIONS, STATES, STATES)).clip(0) + np.eye(STATES)
P /= P.sum(axis=2, keepdims=True)
OUTCOME_REWARDS = generator.normal(size=P.shape)
R = (P * OUTCOME_REWARDS).sum(axis=2).T
Q = P.swapaxes(0, 1)


def assert_optimal(solution: Any, rewards: Any = R, transitions: Any = Q) -> None:
    values = np.zeros(len(rewards))
    for _ in range(400):
        action_values = rewards + DISCOUNT * transitions @ values
        values = action_values.max(axis=1)
    assert np.abs(solution.values - values).max() <= solution.error_bound + 1e-14 <= 1.1e-6
    assert solution.policy.tolist() == action_values.argmax(axis=1).tolist()


LAYOUTS = {
    "toolbox": (P, R),
    "toolbox lists": (P.tolist(), R.tolist()),
    "toolbox rewards by outcome": (P, OUTCOME_REWARDS),
    "toolbox sparse": (
        [sparse.csr_matrix(p) for p in P],
        [sparse.coo_array(amounts) for amounts in OUTCOME_REWARDS],
    ),
    "toolbox objects": (np.array([sparse.csc_matrix(p) for p in P], dtype=object), sparse.csr_matrix(R)),
    "product": (Q, R),
    "product rewards by outcome": (Q, OUTCOME_REWARDS.swapaxes(0, 1)),
    "rows": (sparse.csr_array(Q.reshape(-1, STATES)), R.ravel()),
    "rows as a dictionary of keys": (sparse.dok_array(Q.reshape(-1, STATES)), sparse.dok_array(R)),
    **{
        f"toolbox {form}": ([sparse.coo_array(p).asformat(form) for p in P], R)
        for form in ["bsr", "dia", "dok", "lil"]
    },
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_layouts(name: str) -> None:
    transitions, rewards = LAYOUTS[name]
    assert_optimal(solve(transitions, rewards, DISCOUNT))


def test_one_reward_a_state() -> None:
    assert_optimal(solve(P, R[:, 0], DISCOUNT), np.repeat(R[:, :1], ACTIONS, axis=1))


@pytest.mark.parametrize("form", [np.asarray, sparse.lil_matrix])
def test_actions_that_are_not_offered(form: Any) -> None:
    rewards = np.where(R.max(axis=1, keepdims=True) == R, -np.inf, R)
    assert_optimal(solve(Q, rewards, DISCOUNT), rewards)
    states, actions = generator.permutation(np.argwhere(rewards > -np.inf)).T
    solution = solve(
        form(Q[states, actions]), R[states, actions], DISCOUNT, s_indices=states, a_indices=actions
    )
    assert_optimal(solution, rewards)


def test_the_layout_of_a_cube_is_not_guessed() -> None:
    cube, rewards = generator.dirichlet(np.ones(3), (3, 3)), R[:3]
    for hint in [rewards, rewards[:, 0], np.where(np.eye(3), -np.inf, rewards), list(cube)]:
        with pytest.raises(ValueError, match="two ways"):
            solve(cube, hint, DISCOUNT)
    assert_optimal(solve(cube, rewards, DISCOUNT, layout="state-first"), rewards, cube)
    assert_optimal(solve(cube, rewards, DISCOUNT, layout="action-first"), rewards, cube.swapaxes(0, 1))
    assert_optimal(solve(list(cube), rewards, DISCOUNT), rewards, cube.swapaxes(0, 1))


def test_gymnasium_tables() -> None:
    lake: Any = gym.make("FrozenLake-v1")
    assert solve(lake.unwrapped.P, discount=0.99).values[0] == pytest.approx(0.5420259320, abs=1e-6)
    assert solve(gym.make("CliffWalking-v1"), 1.0).values[36] == pytest.approx(-13)


def test_files(tmp_path: Path) -> None:
    path = tmp_path / "model.csv"
    path.write_text("state,action,next_state,probability,cost\n2,1,1,1,1\n1,0,0,1,4\n")
    solution = solve(path, discount=0.5)
    assert (solution.values.tolist(), solution.policy.tolist()) == (pytest.approx([0, 4, 3]), [-1, 0, 1])
    with pytest.raises(ValueError, match="no discount"):
        solve(str(path))
    with pytest.raises(FileNotFoundError):
        solve(tmp_path / "absent.csv", discount=0.5)
    path = tmp_path / "model.pomdp"
    path.write_text("discount: 0.5 states: here actions: wait observations: 1 T: * identity R:*:*:*:* 1")
    with pytest.warns(UserWarning, match="fully observed"):
        solution = solve(path)
    assert (solution.states, solution.actions, solution.values[0]) == (["here"], ["wait"], pytest.approx(2))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((P * 0.9, R, DISCOUNT), "state `0`, action `0` sum to 0.9"),
        ((P * 0, R, DISCOUNT), "no transitions"),
        ((P, R * np.nan, DISCOUNT), "reward of NaN"),
        ((P, R - np.inf, DISCOUNT), "state `0` has no action"),
        ((P, R.ravel(), DISCOUNT), "rewards have shape"),
        ((P, np.ma.masked_less(R, 0), DISCOUNT), "masked"),
        ((P, R.T, DISCOUNT), "rewards have shape"),
        ((P[:, :2], R, DISCOUNT), "transitions have shape"),
        ((P, R, 1.5), "`discount` is 1.5"),
        (({0: {0: [(1.0, 7, 0.0, False)]}}, None, DISCOUNT), "next state 7 is not in `P`"),
        (({0: {0: [(1.0, 0)]}}, None, DISCOUNT), "expected P"),
    ],
)
def test_bad_models_are_rejected(arguments: tuple[Any, ...], message: str) -> None:
    with pytest.raises(ValueError, match=message):
        solve(*arguments)


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_process_can_solve() -> None:
    solve(P, R, DISCOUNT)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert_optimal(pool.apply_async(solve, (P, R, DISCOUNT)).get(60))


def list_threads() -> set[str]:
    return set(os.listdir("/proc/self/task")) if os.path.isdir("/proc/self/task") else set()


def test_ctrl_c_stops_the_solver_and_its_threads() -> None:
    ring = sparse.eye(20_000, k=1) + sparse.eye(20_000, k=1 - 20_000)
    threads = list_threads()
    timer = threading.Timer(0.1, _thread.interrupt_main)
    timer.start()
    with pytest.raises(KeyboardInterrupt):
        solve([ring], np.arange(20_000) == 0, 1 - 1e-6, method="value_iteration")
    timer.join()
    # A thread that has been joined can stay listed for a moment.
    for _ in range(100):
        if list_threads() <= threads:
            return
        threading.Event().wait(0.01)
    pytest.fail("a thread is still running")


def test_layout_applies_to_a_stacked_matrix() -> None:
    stacked = np.vstack([[[0.1, 0.9, 0], [0.1, 0, 0.9], [0.1, 0, 0.9]], [[1, 0, 0]] * 3])
    rewards = np.array([[0, 0], [0, 1], [4, 2]])
    for form in [rewards, rewards.T.ravel()]:
        assert solve(stacked, form, 0.9, layout="action-first").values == pytest.approx(
            [26.244, 29.484, 33.484]
        )


def test_a_zero_row_is_not_offered_and_round_off_is_zero() -> None:
    solution = solve([np.array([[1 - 0.9 - 0.1, 1], [0, 0]]), np.zeros((2, 2))], [[1, 5], [5, 5]], 0.9)
    assert (solution.values.tolist(), solution.policy.tolist()) == (pytest.approx([1, 0]), [0, -1])
    assert (solution.terminal_states, solution.notes[0].code) == ([1], "terminal_states")


def test_pandas_labels_are_aligned() -> None:
    frame = pd.DataFrame([[0.1, 0.9], [1.0, 0.0]], index=["ok", "worn"], columns=["worn", "ok"])
    expected = pytest.approx(solve([np.array([[0.9, 0.1], [0, 1]])], [10, 2], 0.95).values)
    for rewards in [[10, 2], pd.Series({"worn": 2, "ok": 10}), pd.DataFrame({"run": {"worn": 2, "ok": 10}})]:
        solution = solve([frame], rewards, 0.95)
        assert solution.values == expected
        assert solution.states == ["ok", "worn"]
    assert solve(frame, [10, 2], 0.95).values == expected
    assert_optimal(solve(P, pd.DataFrame(R).iloc[::-1, ::-1], DISCOUNT))
    with pytest.raises(ValueError, match="label the states differently"):
        solve([frame], pd.Series({"worn": 2, "new": 10}), 0.95)


def test_a_transition_table_may_be_a_data_frame() -> None:
    columns = {"state": [0, 1], "action": 0, "next_state": [1, None], "probability": 1, "reward": [1, 2]}
    assert solve(pd.DataFrame({**columns, "terminal": [False, True]}), 0.9).values == pytest.approx([2.8, 2])


def test_an_environment_that_p_does_not_describe_is_rejected() -> None:
    class WindyLake(type(gym.make("FrozenLake-v1").unwrapped)):  # type: ignore[misc]
        def step(self, action: Any) -> Any:
            return super().step(0)

    scaled = gym.wrappers.TransformReward(gym.make("FrozenLake-v1"), lambda reward: 10 * float(reward))
    for env in [scaled, gym.make("Taxi-v4", fickle_passenger=True), WindyLake()]:
        with pytest.raises(ValueError, match="not describe"):
            solve(env, 0.99)
    recorded = gym.wrappers.RecordEpisodeStatistics(gym.make("FrozenLake-v1"))
    assert solve(recorded, 0.99).start_value == pytest.approx(solve("FrozenLake-v1", 0.99).values[0])


def test_p_may_have_any_keys() -> None:
    solution = solve({2: {-1: [(1.0, 3, 2.0, True)]}, 1: {-1: [(1.0, 2, 1.0, False)]}}, np.float32(0.9))
    assert (solution.states, solution.actions) == ([1, 2, 3], [-1])
    assert solution.values == pytest.approx([2.8, 2, 0], abs=1e-12)


def test_horizon_average_and_policy() -> None:
    plan = solve(P, R, horizon=2, policy=[0] * STATES)
    assert plan.stage_values is not None
    assert plan.current is not None
    assert plan.stage_values[1] == pytest.approx(R.max(axis=1))
    assert plan.values == pytest.approx((R + Q @ R.max(axis=1)).max(axis=1))
    assert plan.current.values == pytest.approx(R[:, 0] + P[0] @ R[:, 0])
    assert solve([np.eye(2)[::-1]], [1, 5], average=True).gain == pytest.approx(3)


def test_goals() -> None:
    lake = gym.make("FrozenLake-v1")
    for target in [15, [15], np.arange(16) == 15]:
        assert solve(lake, reach=target).start_value == pytest.approx(14 / 17)
    assert solve(lake, reach=15, minimize=True).start_value == 0
    assert solve(lake, reach=15, avoid={1, 4}).start_value == 0
    assert solve(lake, until=15, objective="steps").start_value == np.inf


def test_a_constraint_and_its_explanation(tmp_path: Path) -> None:
    transitions = np.array([[[0, 1], [0, 1]], [[0, 0], [0, 0]]])
    rewards = {"reward": [[2, 10], [0, 0]], "cost": [[0, 8], [0, 0]]}
    path = tmp_path / "model.csv"
    path.write_text("state,action,next_state,probability,reward,cost\n0,1,1,1,10,8\n0,0,1,1,2,0")
    query: dict[str, Any] = {"discount": 1, "constraint": "cost<=2", "start": 0, "policy": {0: 1}}
    for solution in [solve(transitions, rewards, layout="state-first", **query), solve(path, **query)]:
        assert (solution.start_value, solution.shadow_price) == pytest.approx((4, 1))
        assert solution.action_probabilities == pytest.approx(np.array([[0.75, 0.25], [0, 0]]))
        assert solution.totals == pytest.approx({"reward": 4, "cost": 2, "steps": 1})
        assert solution.current is not None
        assert solution.current.values[0] == pytest.approx(10)
