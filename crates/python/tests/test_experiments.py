"""`run_experiment` and `tune_settings`."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import gymnasium as gym
import joblib
import numpy as np
import pytest
from distributed import Client, LocalCluster
from scipy import stats
from support import StepHook

from qlambda import ExperimentResults, NeuralQ, Tabular, run_experiment, tune_settings


def define_corridor(goal_reward: float = 1.0) -> Callable[[], Any]:
    """Returns a class that workers cannot import, like one in a script or a notebook."""

    class Corridor(gym.Env[Any, Any]):
        def __init__(self) -> None:
            self.observation_space = gym.spaces.Discrete(6)
            self.action_space = gym.spaces.Discrete(2)

        def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[int, dict[str, Any]]:
            super().reset(seed=seed)
            self.position = self.step_count = 0
            return 0, {}

        def step(self, action: Any) -> Any:
            moves_right = (action == 1) != (self.np_random.random() < 0.1)
            self.position = max(0, self.position + (1 if moves_right else -1))
            self.step_count += 1
            is_at_goal = self.position == 5
            return self.position, goal_reward if is_at_goal else -0.1, is_at_goal, self.step_count >= 30, {}

    return Corridor


def compare_agents(factory: Any = None, **arguments: Any) -> ExperimentResults:
    arguments = {"runs": 4, "steps": 600, "n_jobs": 1, "grid": {"discount": [0.5, 0.9]}, **arguments}
    return run_experiment({"corridor": factory or define_corridor()}, ["q-learning", "sarsa"], **arguments)


def list_rows(table: dict[str, list[Any]], **filters: Any) -> list[dict[str, Any]]:
    rows = (dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True))
    return [row for row in rows if filters.items() <= row.items()]


def test_every_backend_gives_the_same_results() -> None:
    expected = compare_agents(target_return=0.2)
    assert compare_agents(target_return=0.2, n_jobs=2) == expected
    with joblib.parallel_config(backend="threading", n_jobs=2):
        assert compare_agents(target_return=0.2, n_jobs=None) == expected
    cluster = LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
    with cluster, Client(cluster) as client, joblib.parallel_config(backend="dask"):
        assert compare_agents(target_return=0.2, n_jobs=None) == expected
        assert client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks) > 0


def test_a_backend_that_cannot_stream_results_works() -> None:
    make_lake = partial(gym.make, "FrozenLake-v1")
    with joblib.parallel_config(backend="multiprocessing"):
        assert compare_agents(make_lake, runs=1, n_jobs=2) == compare_agents(make_lake, runs=1)


def test_a_run_is_what_learn_gives_for_its_seed() -> None:
    make_env = partial(gym.make, "CartPole-v1")
    results = run_experiment({"pole": make_env}, [NeuralQ], runs=1, steps=300, n_jobs=1)
    agent = NeuralQ(make_env(), seed=results.runs["seed"][0]).learn(300, make_env())
    assert results.curves["return"] == list(agent.episode_returns)
    assert results.runs["evaluation_return"] == [agent.report["evaluation_return"]]


def test_p_values_match_scipy() -> None:
    results = compare_agents(runs=6)
    runs = np.reshape(results.runs["training_return"], (4, 6))
    expected = [stats.ttest_rel(variant, runs[0]).pvalue for variant in runs[1:]]
    rows = list_rows(results.summary, measure="training_return")[1:]
    assert [row["p"] for row in rows] == pytest.approx(expected, rel=1e-8)
    assert min(row["p_adjusted"] for row in rows) == pytest.approx(min(1, 3 * min(expected)), rel=1e-8)


def test_stored_runs_are_reused_only_for_the_same_environment(tmp_path: Path) -> None:
    expected = compare_agents(output_directory=tmp_path)
    runs = {path: path.stat().st_mtime_ns for path in (tmp_path / "runs").iterdir()}
    assert compare_agents(output_directory=tmp_path) == expected
    assert runs == {path: path.stat().st_mtime_ns for path in runs}
    assert (tmp_path / "report.html").read_text(encoding="utf-8") == expected.html
    with pytest.raises(ValueError, match="different specification"):
        compare_agents(define_corridor(goal_reward=2.0), output_directory=tmp_path)


@pytest.mark.parametrize(("exception", "stored_count"), [(ZeroDivisionError, 2), (OSError, 0)])
def test_a_failure_is_stored_unless_it_is_transient(
    exception: type[Exception], stored_count: int, tmp_path: Path
) -> None:
    def fail_late(step_count: int, result: Any) -> Any:
        if step_count == 250:
            raise exception("the plant is offline")
        return result

    problems = {"lake": partial(StepHook, "FrozenLake-v1", fail_late)}
    with pytest.raises(RuntimeError, match="every run failed.*the plant is offline"):
        run_experiment(problems, runs=2, steps=300, n_jobs=1, output_directory=tmp_path)
    assert len(list((tmp_path / "runs").iterdir())) == stored_count


def test_an_interrupt_propagates_and_stores_no_partial_run(tmp_path: Path) -> None:
    def interrupt(step_count: int, result: Any) -> Any:
        if step_count == 250:
            raise KeyboardInterrupt
        return result

    with pytest.raises(KeyboardInterrupt):
        compare_agents(partial(StepHook, "FrozenLake-v1", interrupt), output_directory=tmp_path)
    assert not list((tmp_path / "runs").iterdir())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"settings": {"discont": 0.9}}, "did you mean `discount`"),
        ({"grid": {"discount": [0.5, 2]}}, "`discount` is 2"),
        ({"grid": {"discount": []}}, "`discount`: the list is empty"),
        ({"runs": 0}, "`runs` is 0"),
        ({"steps": 1.5}, "`steps`"),
        ({"target_return": {"hall": 1}}, "hall"),
    ],
)
def test_invalid_arguments_are_rejected_before_any_run(
    arguments: dict[str, Any], message: str, tmp_path: Path
) -> None:
    with pytest.raises(ValueError, match=message):
        compare_agents(output_directory=tmp_path / "out", **arguments)
    assert not (tmp_path / "out").exists()


def test_tuned_settings_are_keyword_arguments() -> None:
    make_env = define_corridor()
    tuning = tune_settings(
        make_env,
        Tabular,
        settings={"exploration": {"epsilon_greedy": 1.0}, "discount": 0.9},
        ranges={"exploration.epsilon_greedy": (0.01, 1)},
        objective="training_return",
        steps=500,
        population=4,
        generations=2,
        runs=2,
        test_runs=6,
        n_jobs=1,
    )
    assert tuning.verdict == "better"
    assert tuning.settings["exploration"]["epsilon_greedy"] < 0.5
    assert Tabular(make_env(), **tuning.settings).settings["discount"] == 0.9


def test_a_source_problem_raises_the_initial_return() -> None:
    source = {"problem": define_corridor(goal_reward=2.0), "steps": 3000}
    agents: list[Any] = [Tabular, {"name": Tabular, "label": "transfer", "source": source}]
    results = run_experiment({"corridor": define_corridor()}, agents, runs=3, steps=400, n_jobs=1)
    scratch, transfer = list_rows(results.summary, measure="initial_return")
    assert scratch["mean"] < 0 < transfer["mean"]
    scratch, transfer = list_rows(results.summary, measure="regret")
    assert transfer["mean"] < scratch["mean"]
