"""Experiments and tuning on the user's own environments."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from os import PathLike
from typing import Any

from . import _native
from ._agent import Agent
from ._jobs import EnvironmentFactory, Problem, Runner
from ._notes import Note, warn_notes
from ._settings import convert_setting

AgentEntry = str | type[Agent] | Mapping[str, Any]
Columns = dict[str, list[Any]]


@dataclass(frozen=True)
class ExperimentResults:
    """The results of `run_experiment`. Each table is a dict of columns, as `pandas.DataFrame` takes."""

    runs: Columns = field(repr=False)
    """One row per run, as in `runs.csv`."""
    summary: Columns = field(repr=False)
    """One row for each metric of each variant, as in `summary.csv`."""
    curves: Columns = field(repr=False)
    """One row per training episode, as in `curves.csv`."""
    notes: list[Note]
    """The facts that qualify the results. Each is also issued as a warning."""
    text: str = field(repr=False)
    """The tables that the command prints."""
    html: str = field(repr=False)
    """The page `report.html`."""

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class TuningResults:
    """The results of `tune_settings`."""

    settings: dict[str, Any]
    """The keyword arguments for the agent: the given settings, with the winner's if there is one."""
    verdict: str
    """Whether `candidate` was significantly `"better"` or `"worse"` in the test, or `"inconclusive"`."""
    objective: str
    """The metric that was optimised."""
    candidate: dict[str, Any]
    """The values that ranked first in the search."""
    test: ExperimentResults
    """The starting settings and `candidate`, on seeds that the search did not use."""

    def __str__(self) -> str:
        return self.test.text


def run_experiment(
    problems: Mapping[str, EnvironmentFactory],
    agents: AgentEntry | Sequence[AgentEntry] | None = None,
    *,
    steps: int,
    runs: int = 30,
    seed: int = 0,
    settings: Mapping[str, Any] | None = None,
    grid: Mapping[str, Any] | None = None,
    target_return: float | Mapping[str, float] | None = None,
    masked: bool = False,
    title: str | None = None,
    output_directory: str | PathLike[str] | None = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> ExperimentResults:
    """Trains each of `agents` on each of `problems` for `steps`, with `runs` seeds, and compares them.

    `problems` maps a name to a function that returns a new environment. An agent is a name such as
    `"sarsa"`, a class such as `NeuralQ`, or a dict with a `name` and any of `label`, `settings`,
    `grid`, `steps` and `source`. `grid` maps settings to lists of values.

    `target_return`, for all problems or by name, adds the steps until a test reaches that mean return.
    With `output_directory`, runs are stored as they end, and a later call executes only the missing ones.

    The runs go through joblib: to the backend of an enclosing `joblib.parallel_config`, or else to
    `n_jobs` processes, by default one per core. The results are the same on any backend.
    """
    runner = _create_runner(problems, target_return, masked, n_jobs, progress, output_directory)
    specification = _build_specification(
        problems=list(problems),
        agents=_convert_agents(agents, runner, masked),
        steps=steps,
        runs=runs,
        seed=seed,
        settings=settings,
        grid=grid,
        title=title,
    )
    with runner:
        results = ExperimentResults(**_native.run_experiment(specification, runner, output_directory))
    if None not in results.runs["failure"]:
        raise RuntimeError(f"every run failed, the first with: {results.runs['failure'][0]}")
    warn_notes(results.notes)
    return results


def tune_settings(
    problem: EnvironmentFactory | Mapping[str, EnvironmentFactory],
    agent: AgentEntry | None = None,
    *,
    ranges: Mapping[str, Any],
    steps: int,
    settings: Mapping[str, Any] | None = None,
    objective: str | None = None,
    population: int | None = None,
    generations: int | None = None,
    runs: int | None = None,
    test_runs: int | None = None,
    seed: int = 0,
    target_return: float | None = None,
    masked: bool = False,
    output_directory: str | PathLike[str] | None = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> TuningResults:
    """Searches `ranges` for the best settings of `agent`, starting from `settings`.

    `problem` is a function that returns a new environment, or a dict of one name and such a function.
    A range is `(low, high)`, `{"log": (low, high)}`, `{"integer": (low, high)}` or `{"choice": [...]}`.
    The search has `generations` (8) of `population` (16) candidates with `runs` (4) each, and a closing
    test of `test_runs` (30). The other arguments are those of `run_experiment`.
    """
    problems = problem if isinstance(problem, Mapping) else {"environment": problem}
    runner = _create_runner(problems, target_return, masked, n_jobs, progress, output_directory)
    specification = _build_specification(
        problem=list(problems),
        agent=_convert_agents(agent, runner, masked),
        ranges=ranges,
        steps=steps,
        settings=settings,
        objective=objective,
        population=population,
        generations=generations,
        runs=runs,
        test_runs=test_runs,
        seed=seed,
    )
    with runner:
        fields, test = _native.tune_settings(specification, runner, output_directory)
    warn_notes(test["notes"])
    return TuningResults(**fields, test=ExperimentResults(**test))


def _create_runner(
    problems: Mapping[str, EnvironmentFactory],
    target_return: float | Mapping[str, float] | None,
    masked: bool,
    n_jobs: int | None,
    progress: bool | None,
    output_directory: str | PathLike[str] | None,
) -> Runner:
    if not isinstance(problems, Mapping):
        raise TypeError(f"`problems` is {problems!r}, but must map names to functions that return an env")
    targets = target_return if isinstance(target_return, Mapping) else dict.fromkeys(problems, target_return)
    if unknown := [name for name in targets if name not in problems]:
        raise ValueError(f"`target_return` has the key {unknown[0]!r}, but `problems` does not")
    runner = Runner(n_jobs, progress, is_stored=output_directory is not None)
    for name, factory in problems.items():
        runner.add_problem(name, Problem(factory, targets.get(name), masked))
    return runner


def _convert_agents(
    agents: AgentEntry | Sequence[AgentEntry] | None, runner: Runner, masked: bool
) -> list[dict[str, Any]] | None:
    """Converts `agents` to the tables of a specification, and adds their sources to `runner`."""
    if agents is None:
        return None
    tables = []
    for index, agent in enumerate(agents if isinstance(agents, list | tuple) else [agents]):
        table = dict(agent) if isinstance(agent, Mapping) else {"name": agent}
        if isinstance(name := table.get("name"), type) and issubclass(name, Agent):
            table["name"] = "q-learning" if name._is_tabular else "neural-q"
        if "episodes" in table:
            raise ValueError("an agent's budget is `steps`, not `episodes`")
        if "source" in table:
            source = dict(table["source"]) if isinstance(table["source"], Mapping) else {}
            if not {"problem", "steps"} <= source.keys():
                raise ValueError("`source` must be a dict with `problem`, a function, and `steps`")
            source["name"] = f"source of agent {index}"
            runner.add_problem(source["name"], Problem(source.pop("problem"), None, masked))
            table["source"] = source
        tables.append(table)
    return tables


def _build_specification(**keys: Any) -> Any:
    return _remove_nones(convert_setting(keys))


def _remove_nones(value: Any) -> Any:
    """A key whose value is `None` keeps its default."""
    if isinstance(value, dict):
        return {key: _remove_nones(item) for key, item in value.items() if item is not None}
    return [_remove_nones(item) for item in value] if isinstance(value, list) else value
