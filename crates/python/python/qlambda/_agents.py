"""The two learners."""

from __future__ import annotations

import weakref
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._action_values import LazyActionValues, make_read_only
from ._adviser import Adviser
from ._agent import Agent
from ._binding import Binding
from ._logs import iterate_rows, replay_baseline, transform_rows
from ._native import fit_log, get_action_values, get_table_shape, is_finite_layout
from ._notes import warn_notes
from ._priors import apply_advice, apply_heuristic, apply_initial_values, apply_similarity
from ._version_1 import Pause as Pause

# Copying a larger table takes longer than a few steps of learning.
MAX_COPIED_ENTRIES = 1 << 14


class NeuralQ(Agent):
    """Neural-Q(λ) with replay, for any observation and action spaces.

    `env` is a Gymnasium environment or vector environment. For a loop of your own, it can be anything
    with an `observation_space` and an `action_space`. The `settings` attribute lists the settings.

    `baseline` is a function from an observation to an action, or the settings of a built-in controller.
    The agent then learns a residual that is added to its action.

    `advice` is a function from an observation to an action, or another agent. It guides exploration,
    with a weight that falls to zero over `advice_steps`. `initial_values` is an agent to start from.
    """

    _is_tabular = False

    def __init__(
        self,
        env: Any,
        seed: int | None = 0,
        baseline: Any = None,
        *,
        advice: Any = None,
        advice_steps: int = 5000,
        initial_values: NeuralQ | None = None,
        **settings: Any,
    ) -> None:
        self._create(
            "neural-q", env, seed, settings if baseline is None else {**settings, "baseline": baseline}
        )
        if initial_values is not None:
            if not isinstance(initial_values, NeuralQ):
                raise TypeError(f"`initial_values` is {initial_values!r}, but must be a trained NeuralQ")
            self._session.initialize_from(initial_values._session)
        if advice is not None:
            self._adviser = Adviser(advice, advice_steps)

    def fit(
        self,
        observations: Any,
        actions: Any,
        rewards: Any,
        next_observations: Any,
        terminated: Any = None,
        truncated: Any = None,
    ) -> NeuralQ:
        """Learns from a log with one row for each step, without the environment, and returns the agent.

        An episode ends at a row that is terminated or truncated, and wherever an observation differs from
        the previous row's next observation. The policy stays with the logged actions, except as far as
        their variation gives evidence for better ones; `notes` says if it gives none. `learn` continues
        from the result. The actions must be continuous.
        """
        rows = iterate_rows(
            {
                "observations": observations,
                "actions": actions,
                "rewards": rewards,
                "next_observations": next_observations,
                "terminated": terminated,
                "truncated": truncated,
            }
        )
        if self._transform:
            rows = transform_rows(rows, self._transform)
        if self._baseline:
            rows = replay_baseline(rows, self._baseline.copy())
        self._resume_state = None
        warn_notes(fit_log(self._session, rows))
        return self

    def catch_up(self) -> None:
        """Runs the updates that the setting `update_limit` has deferred."""
        self._session.catch_up()


class Tabular(Agent):
    """A table of action values, for finite observation and action spaces.

    `method` is `"q_learning"`, `"sarsa"`, `"expected_sarsa"`, `"double_q"`, `"peng"`, `"dyna_q"` or
    `"monte_carlo"`, and `trace_decay` gives the λ forms. The `settings` attribute lists the other
    settings.

    `heuristic` is a function `H(observation, action)` or an array of states × actions, in which a larger
    value advises an action. `advice` is a policy: a function, a dict, an array of action indices, an
    agent or a `Solution`. `initial_values` is an array of states × actions, an agent or a `Solution`.

    `similarity` is a function from an observation to a dict of similar observations and weights in [0, 1].
    Each update of Q-learning then also applies to those (QS-learning).
    """

    _is_tabular = True

    def __init__(
        self,
        env: Any,
        seed: int | None = 0,
        heuristic: Any = None,
        advice: Any = None,
        initial_values: Any = None,
        similarity: Any = None,
        **settings: Any,
    ) -> None:
        if isinstance(advice, Mapping) and advice and all(isinstance(key, str) for key in advice):
            # This is the section of that name in `settings`, not a policy.
            settings["advice"], advice = advice, None
        if heuristic is not None and advice is not None:
            raise ValueError("`heuristic` and `advice` are two forms of the same thing; give only one")
        self._create("q-learning", env, seed, settings)
        if similarity is not None:
            apply_similarity(self._session, similarity)
        if initial_values is not None:
            apply_initial_values(self._session, initial_values)
        if heuristic is not None:
            apply_heuristic(self._session, heuristic)
        if advice is not None:
            apply_advice(self._session, advice)

    @property
    def action_values(self) -> NDArray[np.float64]:
        """A read-only snapshot of the table, as states × actions. One row costs no copy of a large table."""
        state_count, action_count = shape = get_table_shape(self._session)
        if state_count * action_count <= MAX_COPIED_ENTRIES:
            return make_read_only(get_action_values(self._session, None).reshape(shape))
        snapshot = self._snapshot() if self._snapshot else None
        if snapshot is None:
            snapshot = LazyActionValues(self._session, shape)
            self._snapshot = weakref.ref(snapshot)
        return snapshot  # type: ignore[return-value]


def create_agent(agent_name: str | None, env: Any, seed: int, settings: Mapping[str, Any]) -> Agent:
    """Creates an agent by its name in the command, or the default one for the spaces of `env`."""
    is_tabular = agent_name != "neural-q" and all(
        map(is_finite_layout, Binding.create(env).describe_spaces())
    )
    agent = Agent.__new__(Tabular if is_tabular else NeuralQ)
    agent._create(agent_name or ("q-learning" if is_tabular else "neural-q"), env, seed, settings)
    return agent
