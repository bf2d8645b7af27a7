"""Executes the runs that Rust has planned, through joblib."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from ._agent import Agent
from ._agents import create_agent
from ._fingerprint import compute_fingerprint
from ._native import Session, measure_run
from ._progress import create_bar, is_terminal
from ._spaces import iter_layers

EnvironmentFactory = Callable[[], Any]
JobResult = tuple[int, dict[str, Any]]

PROBE_STEP_COUNT = 200


@dataclass(frozen=True)
class Problem:
    """What a worker needs to train on one environment."""

    factory: EnvironmentFactory
    target_return: float | None
    masked: bool

    def open_environment(self, stack: ExitStack) -> Any:
        """Creates an environment that is closed with `stack`."""
        env = self.factory()
        if hasattr(env, "close"):
            stack.callback(env.close)
        return env


class Runner(ExitStack):
    """The Python side of `Runner` in `src/experiment.rs`. It closes what it has opened on exit."""

    def __init__(self, n_jobs: int | None, progress: bool | None, *, is_stored: bool) -> None:
        super().__init__()
        self.run_counts = (0, 0)
        """The number of finished runs and the total. Rust updates it."""
        self._n_jobs = n_jobs
        self._is_stored = is_stored
        self._is_bar_shown = is_terminal() if progress is None else progress
        self._bar: Any = None
        self._problems: dict[str, Problem] = {}
        self._samples: dict[str, tuple[Any, dict[str, Any]]] = {}

    def add_problem(self, name: str, problem: Problem) -> None:
        if not isinstance(name, str) or not callable(problem.factory):
            raise TypeError(f"the problem {name!r} must have a name and a function that returns a new env")
        self._problems[name] = problem

    def resolve_request(self, request: dict[str, Any]) -> tuple[Session, dict[str, Any]]:
        """Returns an untrained session for `request`, and the fingerprint of its problem."""
        name = request["problem"]
        if name not in self._samples:
            problem = self._problems[name]
            fingerprint = {"target_return": problem.target_return, "masked": problem.masked}
            hashes = _hash_problem(problem) if self._is_stored else {}
            self._samples[name] = (problem.open_environment(self), {**fingerprint, **hashes})
        env, fingerprint = self._samples[name]
        return _create_agent(request, env)._session, fingerprint

    def execute_jobs(self, jobs: list[dict[str, Any]]) -> Iterator[JobResult]:
        """Yields each job's index and result. A backend that cannot stream yields them all at the end."""
        # Importing joblib would double the time to import this package.
        import joblib

        backend, configured_n_jobs = joblib.parallel.get_active_backend()
        parallel = joblib.Parallel(
            n_jobs=self._n_jobs or configured_n_jobs or -1,
            return_as="generator_unordered" if backend.supports_return_generator else "list",
        )
        for result in parallel(
            joblib.delayed(_execute_job)(index, job, self._select_problems(job))
            for index, job in enumerate(jobs)
        ):
            yield result
            self._show_progress()

    def _select_problems(self, job: dict[str, Any]) -> dict[str, Problem]:
        requests = [job["request"], *(job["source"] or [])[:1]]
        return {request["problem"]: self._problems[request["problem"]] for request in requests}

    def _show_progress(self) -> None:
        if self._is_bar_shown:
            finished_count, total = self.run_counts
            if self._bar is None:
                self._bar = self.enter_context(create_bar(total=total, unit="run"))
            self._bar.update(finished_count - self._bar.n)


def _execute_job(index: int, job: dict[str, Any], problems: dict[str, Problem]) -> JobResult:
    """Runs on a worker. The result is a Rust `Result<Record, RunError>` as plain data."""
    try:
        with ExitStack() as stack:
            session, train = _prepare_training(job["request"], problems, stack)
            if job["source"]:
                request, step_count = job["source"]
                _, train_source = _prepare_training(request, problems, stack)
                session.initialize_from(train_source(step_count))
            return index, {"Ok": measure_run(job["protocol"], train)}
    except Exception as error:
        is_transient = isinstance(error, OSError | MemoryError)
        return index, {"Err": {"message": f"{type(error).__name__}: {error}", "is_transient": is_transient}}


def _prepare_training(
    request: dict[str, Any], problems: dict[str, Problem], stack: ExitStack
) -> tuple[Session, Callable[[int], Session]]:
    """Returns an untrained session, and a function that trains it for a number of steps."""
    problem = problems[request["problem"]]
    agent = _create_agent(request, problem.open_environment(stack))
    eval_env = problem.open_environment(stack)

    def train(step_count: int) -> Session:
        agent.learn(
            step_count, eval_env, progress=False, masked=problem.masked, target_return=problem.target_return
        )
        return agent._session

    return agent._session, train


def _create_agent(request: dict[str, Any], env: Any) -> Agent:
    return create_agent(request["agent"], env, request["seed"], request["settings"])


def _hash_problem(problem: Problem) -> dict[str, str]:
    """Hashes that change when the environment does. One that differs between two instances is omitted."""
    first, second = _hash_instance(problem), _hash_instance(problem)
    return {key: value for key, value in first.items() if value == second[key]}


def _hash_instance(problem: Problem) -> dict[str, str]:
    import joblib

    with ExitStack() as stack:
        env = problem.open_environment(stack)
        env.reset(seed=0)
        # Pickling the lists themselves would also hash which of their items are the same object.
        return {
            "code_hash": joblib.hash(repr(_list_code(env))),
            "attribute_hash": joblib.hash(repr(compute_fingerprint(env))),
            "trajectory_hash": joblib.hash(_record_trajectory(env)),
        }


def _list_code(env: Any) -> list[Any]:
    """The bytecode and the numeric constants of the methods of `env` and its wrappers."""
    methods = (method for layer in iter_layers(env) for method in vars(type(layer)).values())
    codes = (method.__code__ for method in methods if hasattr(method, "__code__"))
    return [(code.co_code, [c for c in code.co_consts if isinstance(c, int | float)]) for code in codes]


def _record_trajectory(env: Any) -> list[Any]:
    """The transitions under seeded random actions, up to the first one that `env` rejects."""
    transitions = []
    with suppress(Exception):
        space = copy.deepcopy(env.action_space)
        space.seed(0)
        for _ in range(PROBE_STEP_COUNT):
            observation, reward, terminated, truncated, _info = env.step(space.sample())
            transitions.append(copy.deepcopy((observation, reward, terminated, truncated)))
            if np.any(terminated) or np.any(truncated):
                env.reset()
    return transitions
