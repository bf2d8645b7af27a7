"""What `NeuralQ` and `Tabular` have in common."""

from __future__ import annotations

import numbers
import operator
import pickle
import random
import weakref
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from functools import partial
from os import PathLike
from typing import Any, ClassVar, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from ._action_values import LazyActionValues
from ._adviser import Adviser
from ._baseline import Baseline, BaselineController, BaselineDriver, extend_layouts
from ._binding import Binding
from ._drivers import Driver, EvaluationDriver, Transform
from ._fingerprint import compute_fingerprint
from ._native import Controller, Session
from ._normalization import Statistics
from ._notes import Note, warn_notes
from ._pickling import pickle_environment
from ._policies import convert_policy
from ._progress import Progress, ProgressBar, is_terminal
from ._settings import convert_setting, freeze_setting
from ._spaces import Layout
from ._version_1 import upgrade_state

AgentT = TypeVar("AgentT", bound="Agent")
Callback = Callable[[Progress], object]

EPISODE_RETURN_COUNT = 1000


@dataclass(frozen=True)
class ResumeState:
    """Where `learn` left the environment."""

    driver: Driver
    fingerprint: list[Any]


@dataclass(frozen=True)
class Arguments:
    """The arguments of a new session, for `Arguments` in `src/agent.rs`."""

    problem: str
    is_built_in: bool
    agent: str
    is_tabular: bool
    layouts: tuple[Layout, Layout]
    settings: dict[str, Any]
    seed: int


@dataclass(frozen=True)
class Plan:
    """The arguments of one run, for `Plan` in `src/training.rs`."""

    step_count: int
    driver: Driver
    adviser: Adviser | None
    evaluation_driver: Driver | None
    target_return: float | None
    callback: Callable[..., bool] | None
    show_progress: Callable[..., None] | None


class Agent:
    """A session of the Rust engine, and the environment that it learns on."""

    _is_tabular: ClassVar[bool]

    _session: Session
    _adviser: Adviser | None = None
    _baseline: Baseline | None = None
    _binding: Binding | None = None
    _resume_state: ResumeState | None = None
    _snapshot: weakref.ref[LazyActionValues] | None = None
    _transform: Transform | None = None
    _last_transformed: tuple[bytes, Any] = (b"", None)

    def _create(self, agent_name: str, env: Any, seed: int | None, settings: Mapping[str, Any]) -> None:
        if seed is None:
            seed = random.SystemRandom().getrandbits(63)
        if not 0 <= operator.index(seed) < 2**64:
            raise ValueError(f"`seed` is {seed}, but must be in [0, 2**64)")
        binding = Binding.create(env)
        baseline = settings.get("baseline")
        if not self._is_tabular and not (baseline is None or isinstance(baseline, Mapping)):
            self._baseline = Baseline(convert_policy("baseline", baseline), binding.describe_spaces()[0])
            settings = {**settings, "baseline": "external"}
        layouts = self._describe_spaces(binding)
        # The command selects a tabular method by the agent's name, not by a setting.
        is_built_in = binding.is_built_in() and "method" not in settings and not self._baseline
        if is_built_in and env.settings:
            settings = {**settings, "problem": env.settings}
        problem = env.problem if is_built_in else binding.describe_problem()
        self._session = Session(
            Arguments(
                problem, is_built_in, agent_name, self._is_tabular, layouts, convert_setting(settings), seed
            )
        )
        self._session.inverts_normalization = binding.inverts_normalization
        self._set_binding(binding)
        warn_notes(self.notes)

    @property
    def env(self) -> Any:
        """The environment that `learn` uses, or `None`. It can be replaced by one with the same spaces."""
        return self._binding and self._binding.env

    @env.setter
    def env(self, env: Any) -> None:
        statistics = self._copy_statistics()
        binding = None if env is None else self._bind("env", env)
        if binding:
            self._session.adopt_layouts(*self._describe_spaces(binding))
            if statistics and binding.normalizer:
                binding.normalizer.restore_statistics(statistics)
        self._store_statistics()
        self._set_binding(binding)

    @property
    def steps(self) -> int:
        """The number of steps of the environment learned from."""
        return self._session.steps

    @property
    def seed(self) -> int:
        """The seed, which was drawn at random if `None` was given."""
        return self._session.seed

    @property
    def settings(self) -> dict[str, Any]:
        """Every setting in force, read-only."""
        settings: dict[str, Any] = freeze_setting(self._session.settings)
        return settings

    @property
    def episode_returns(self) -> tuple[float, ...]:
        """The returns of the last 1,000 training episodes, with exploration on. `report` has all."""
        return tuple(self._session.get_episode_returns(EPISODE_RETURN_COUNT))

    @property
    def notes(self) -> tuple[Note, ...]:
        """The facts that qualify the result. Each is also issued as a warning when it arises."""
        return tuple(self._session.notes)

    @property
    def report(self) -> dict[str, Any]:
        """The result so far, with the keys of `qlambda train --json`."""
        report: dict[str, Any] = freeze_setting(self._session.report)
        return report

    def learn(
        self: AgentT,
        steps: int,
        eval_env: Any = None,
        callback: Callback | None = None,
        progress: bool | None = None,
        *,
        masked: bool = False,
        target_return: float | None = None,
    ) -> AgentT:
        """Learns from `steps` more steps of the environment, and returns the agent.

        It continues the episode of the previous call. After an exception, or if the environment has
        been used meanwhile or `masked` has changed, it starts a new episode.

        With `eval_env`, a second instance of the environment, it tests the policy at intervals and
        keeps the best one for `predict`, `build_controller` and `export`. `report` then says when the
        mean return first reached `target_return`, if that is given.

        `callback` receives a `Progress` after each episode and every 1,000 steps. It may use the agent,
        and stops training by returning `False`. `progress` shows a bar; by default, on a terminal.

        With `masked`, it takes only the actions that `info["action_mask"]` or `env.action_masks()`
        allows. It learns nothing about the others, so `predict` then requires a mask.
        """
        if not isinstance(steps, numbers.Integral):
            raise TypeError(f"`steps` is {steps!r}, but must be an integer")
        if not 0 <= operator.index(steps) < 2**64:
            raise ValueError(f"`steps` is {steps}, but must be in [0, 2**64)")
        if callback is not None and not callable(callback):
            raise TypeError(f"`callback` is {callback!r}, but must be callable")
        if target_return is not None and eval_env is None:
            raise ValueError("`target_return` needs `eval_env`")
        binding = self._binding
        if binding is None:
            raise ValueError("the agent has no environment; pass one to `load`, or set `env`")
        self._detach_snapshot()
        evaluation = None if eval_env is None else self._create_evaluation_driver(eval_env, masked=masked)
        previous, self._resume_state = self._resume_state, None
        if (
            previous
            and previous.driver.masked == masked
            and previous.fingerprint == compute_fingerprint(self.env)
        ):
            driver = previous.driver
        else:
            driver = self._create_driver(binding, masked=masked)
            self._session.abandon_episodes()

        notes = self.notes
        is_bar_shown = is_terminal() if progress is None else progress
        bar = ProgressBar(self.steps, steps) if is_bar_shown else None
        try:
            run_callback = callback and partial(self._run_callback, callback)
            self._session.learn(
                Plan(
                    steps,
                    driver,
                    self._get_adviser(),
                    evaluation,
                    target_return,
                    run_callback,
                    bar and bar.update,
                )
            )
        finally:
            if bar:
                bar.close()
            if evaluation:
                evaluation.prepare()
        if self._binding is binding:
            self._resume_state = ResumeState(driver, compute_fingerprint(binding.env))
        warn_notes(note for note in self.notes if note not in notes)
        return self

    def predict(self, observation: Any, mask: ArrayLike | None = None) -> Any:
        """The greedy action, as a member of the action space, or a batch of them. It changes nothing.

        `mask` has one truth value for each discrete action, and allows those that are true.
        """
        if self._transform:
            observation = self._transform(observation)
        if self._baseline:
            observation = self._baseline.extend_for_prediction(observation)
        return self._session.predict(observation, mask)

    def act(self, observation: Any, mask: ArrayLike | None = None) -> Any:
        """The action for one observation, with exploration, for a loop of your own."""
        if self._transform:
            observation = self._transform_once(observation)
        advice = self._adviser.advise(0, observation, self.steps) if self._adviser else None
        if self._baseline:
            observation = self._baseline.extend_once(observation)
        return self._session.act(observation, mask, advice)

    def observe(
        self,
        observation: Any,
        action: Any,
        reward: ArrayLike,
        next_observation: Any,
        terminated: bool = False,
        truncated: bool = False,
        next_mask: ArrayLike | None = None,
    ) -> None:
        """Learns from one transition, with the action really executed. Bad input changes nothing."""
        if self._transform:
            observation, next_observation = map(self._transform_once, (observation, next_observation))
        if self._baseline:
            observation = self._baseline.extend_once(observation)
            next_observation = self._baseline.extend_once(next_observation, is_new=True)
        if self._snapshot:
            self._detach_snapshot()
        self._session.observe(observation, action, reward, next_observation, terminated, truncated, next_mask)
        if terminated or truncated:
            self._reset_policies()

    def abandon_episode(self) -> None:
        """Ends the episode as a time limit would."""
        self._detach_snapshot()
        self._session.abandon_episodes()
        self._reset_policies()

    def save(self, path: str | PathLike[str]) -> None:
        """Writes everything but the environment to a file, which the `qlambda` command also opens."""
        self._store_statistics()
        self._session.save(path)

    @classmethod
    def load(
        cls: type[AgentT], path: str | PathLike[str], env: Any = None, *, baseline: Any = None
    ) -> AgentT:
        """Reads what `save` or `qlambda train --save` wrote. Only `learn` needs an environment.

        A file cannot hold a Python function, so an agent that had one as its `baseline` needs it again.
        """
        agent = cls.__new__(cls)
        agent._session = Session.load(path, cls._is_tabular)
        if agent.settings.get("baseline") == "external":
            layout = agent._session.layouts[0]["tuple"][0]
            agent._baseline = Baseline(convert_policy("baseline", baseline), layout)
        elif baseline is not None:
            raise ValueError("`baseline` is given, but the saved agent did not learn on top of a function")
        agent.env = env
        warn_notes(agent.notes)
        return agent

    def save_plots(self, output_directory: str | PathLike[str]) -> None:
        """Writes the learning curve as an SVG file, creating the directory if necessary."""
        self._session.save_plots(output_directory)

    def build_controller(self) -> Controller | BaselineController:
        """A copy of the policy to deploy. Under `NormalizeObservation`, it takes raw observations."""
        self._check_deployable()
        controller = self._session.build_controller()
        return BaselineController(controller, self._baseline.copy()) if self._baseline else controller

    def export(self, path: str | PathLike[str]) -> None:
        """Writes the policy of `build_controller` as C (`.c`), ONNX (`.onnx`) or for Rust (`.policy`)."""
        self._check_deployable()
        if self._session.requires_mask:
            raise ValueError("the agent learned under action masks, which an exported policy cannot apply")
        self._session.export(path)
        if not self._session.has_plain_actions:
            message = f"{path} returns encoded actions; see Spaces in the manual for their decoding"
            warn_notes([Note("encoded_actions", message)])

    def _check_deployable(self) -> None:
        if not self._session.inverts_normalization and self._copy_statistics():
            raise ValueError(
                "the policy depends on a `NormalizeObservation` wrapper that cannot be deployed with it; "
                "train without that wrapper, which the agent does not need, or make it the outermost one"
            )

    def _detach_snapshot(self) -> None:
        """Makes a value of `action_values` that is still in use independent of the learner."""
        snapshot = self._snapshot() if self._snapshot else None
        self._snapshot = None
        if snapshot is not None:
            snapshot.copy_table()

    def _describe_spaces(self, binding: Binding) -> tuple[Layout, Layout]:
        layouts = binding.describe_spaces()
        return extend_layouts(*layouts) if self._baseline else layouts

    def _create_driver(self, binding: Binding, *, masked: bool) -> Driver:
        driver = binding.create_driver(masked=masked)
        return BaselineDriver(driver, self._baseline.copy()) if self._baseline else driver

    def _reset_policies(self) -> None:
        """Ends the episode of the caller's own loop in the adviser and the baseline."""
        for policy in (self._adviser, self._baseline):
            if policy:
                policy.reset(0)

    def _get_adviser(self) -> Adviser | None:
        """The adviser, unless it has expired."""
        return self._adviser if self._adviser and self.steps < self._adviser.lifetime else None

    def _run_callback(self, callback: Callback, progress: Progress) -> bool:
        """Returns whether training continues."""
        fingerprint = compute_fingerprint(self.env)
        result = callback(progress)
        self._detach_snapshot()
        if compute_fingerprint(self.env) != fingerprint:
            self._session.abandon_episodes()
        return result is not False and result is not np.False_

    def _bind(self, name: str, env: Any) -> Binding:
        """Checks that the agent can use `env`, which `name` identifies in errors."""
        binding = Binding.create(env, inverts_normalization=self._session.inverts_normalization)
        if not binding.inverts_normalization and not binding.normalizer and self._copy_statistics():
            raise ValueError(
                f"the agent learned under `NormalizeObservation`, so `{name}` needs that wrapper"
            )
        if not self._session.accepts_layouts(*self._describe_spaces(binding)):
            spaces = f"{env.observation_space} and {env.action_space}"
            raise ValueError(f"the agent was made for other spaces than those of `{name}`, {spaces}")
        return binding

    def _set_binding(self, binding: Binding | None) -> None:
        self._binding = binding
        self._resume_state = None
        if binding:
            self._transform = binding.get_transform()
        else:
            statistics = self._copy_statistics()
            self._transform = (
                statistics.invert if statistics and self._session.inverts_normalization else None
            )

    def _create_evaluation_driver(self, eval_env: Any, *, masked: bool) -> EvaluationDriver:
        if getattr(eval_env, "unwrapped", eval_env) is getattr(self.env, "unwrapped", self.env):
            raise ValueError("`eval_env` is the training environment, but must be a second instance")
        binding = self._bind("eval_env", eval_env)
        source = self._binding and self._binding.normalizer

        def copy_statistics() -> None:
            if source and binding.normalizer:
                binding.normalizer.freeze_statistics(source.copy_statistics())

        return EvaluationDriver(self._create_driver(binding, masked=masked), copy_statistics)

    def _transform_once(self, observation: Any) -> Any:
        """Converts an observation as it was converted last time, although the statistics have changed."""
        assert self._transform is not None
        key = np.asarray(observation, np.float64).tobytes()
        if key != self._last_transformed[0]:
            self._last_transformed = (key, self._transform(observation))
        return self._last_transformed[1]

    def _copy_statistics(self) -> Statistics | None:
        """Those of the environment's `NormalizeObservation`, or the saved ones without an environment."""
        if self._binding:
            normalizer = self._binding.normalizer
            return normalizer.copy_statistics() if normalizer else None
        fields = self._session.statistics
        return Statistics(**fields) if fields else None

    def _store_statistics(self) -> None:
        statistics = self._copy_statistics()
        self._session.statistics = asdict(statistics) if statistics else None

    def __setattr__(self, name: str, value: Any) -> None:
        """Rejects assignments that would have no effect. A subclass may add attributes of its own."""
        if not name.startswith("_") and not hasattr(type(self), name):
            is_subclass = not type(self).__module__.startswith(f"{__package__}.")
            if not is_subclass or (hasattr(self, "_session") and name in self.settings):
                raise AttributeError(f"cannot set `{name}`; pass settings to the agent's constructor")
        super().__setattr__(name, value)

    def __getstate__(self) -> dict[str, Any]:
        self._store_statistics()
        policies = (self._get_adviser(), self._baseline)
        try:
            environment, omitted = pickle_environment((self.env, self._resume_state, *policies))
        except Exception as error:
            warn_notes([Note("no_environment", f"the agent is pickled without its environment: {error}")])
            environment, omitted = pickle_environment((None, None, *policies))
        if omitted:
            message = f"unpickling rebuilds these attributes of the environment: {', '.join(omitted)}"
            warn_notes([Note("rebuilt_attributes", message)])
            environment, _ = pickle_environment((self.env, None, *policies))
        # Private attributes with a default in the class are derived from the rest.
        attributes = {name: value for name, value in vars(self).items() if not hasattr(Agent, name)}
        return {**attributes, "_session": self._session.to_bytes(), "_environment": environment}

    def __setstate__(self, state: dict[str, Any]) -> None:
        attributes = dict(state) if "_session" in state else upgrade_state(state, self._is_tabular)
        env, resume_state, self._adviser, self._baseline = pickle.loads(attributes.pop("_environment"))
        vars(self).update(attributes, _session=Session.from_bytes(attributes["_session"], self._is_tabular))
        self.env = env
        self._resume_state = resume_state

    def __repr__(self) -> str:
        return f"<qlambda.{'Tabular' if self._is_tabular else 'NeuralQ'} after {self.steps} steps>"
