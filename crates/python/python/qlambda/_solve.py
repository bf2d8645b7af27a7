"""Exact solving."""

import numbers
import operator
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._labels import is_pandas
from ._layouts import Layout, convert_arrays, convert_pairs
from ._notes import warn_notes
from ._solution import Solution
from ._sparse import SparseRows, is_sparse
from ._toy_text import convert_environment, convert_table


def solve(
    transitions: Any,
    rewards: Any = None,
    discount: float | None = None,
    *,
    s_indices: ArrayLike | None = None,
    a_indices: ArrayLike | None = None,
    layout: Layout | None = None,
    rescale: bool = False,
    horizon: int | None = None,
    average: bool = False,
    reach: Any = None,
    avoid: Any = None,
    until: Any = None,
    objective: str | None = None,
    minimise: bool | None = None,
    maximise: bool | None = None,
    minimize: bool | None = None,
    maximize: bool | None = None,
    constraint: str | None = None,
    start: Any = None,
    policy: Any = None,
    explain: bool = False,
    tolerance: float | None = None,
    method: str | None = None,
) -> Solution:
    """Finds the optimal policy of a finite model. For S states and A actions it takes:

    - pymdptoolbox's layout: `transitions` as (A, S, S) or as A dense or sparse matrices, and
      `rewards` as (S, A), as (S,) or in the form of `transitions`;
    - QuantEcon's product form: (S, A, S) and (S, A), with a reward of −∞ for an action not offered;
    - QuantEcon's pairs: a dense or sparse (L, S), (L,), and `s_indices` and `a_indices`, which may be
      omitted if row `state * A + action` is that pair;
    - without `rewards`: a Gymnasium `P` table or an environment that has one, the path of a model file,
      a transition table as a DataFrame, or the name of a built-in model.

    `rewards` may be a dictionary of several, by name. `layout` says whether the action or the state
    comes first, where the shapes do not. The other arguments are the options of `qlambda solve`.
    `reach`, `avoid`, `until` and `start` each take a label, a state, a list of those or a Boolean mask.
    `policy` takes an array like `Solution.policy`, a dictionary from state to action, or a path.
    """
    if isinstance(rewards, numbers.Real) and discount is None:
        rewards, discount = None, rewards
    model = _build_model(transitions, rewards, s_indices, a_indices, layout, rescale)
    directions = {bool(flag) for flag in (minimise, minimize) if flag is not None}
    directions |= {not flag for flag in (maximise, maximize) if flag is not None}
    if len(directions) > 1:
        raise ValueError("`minimise` and `maximise` contradict each other")
    if horizon is not None and operator.index(horizon) < 0:
        raise ValueError(f"`horizon` is {horizon}, but must be at least 1")
    options = Options(
        # A single-precision 0.9 stands for the decimal that it displays.
        discount=float(str(discount)) if isinstance(discount, np.floating) else discount,
        horizon=horizon,
        average=bool(average),
        reach=model.name_states("reach", reach),
        avoid=model.name_states("avoid", avoid),
        until=model.name_states("until", until),
        objective=objective,
        minimise=directions.pop() if directions else None,
        constraint=constraint,
        start=model.name_states("start", start),
        policy=None if policy is None else model.import_policy(policy),
        explain=bool(explain),
        tolerance=tolerance,
        method=method,
    )
    solution = model.export_solution(model.native.solve(options))
    warn_notes(note for note in solution.notes if note.code != "terminal_states")
    return solution


@dataclass(frozen=True)
class Options:
    """The arguments of `solve`, as the native module takes them."""

    discount: float | None
    horizon: int | None
    average: bool
    reach: list[str]
    avoid: list[str]
    until: list[str]
    objective: str | None
    minimise: bool | None
    constraint: str | None
    start: list[str]
    policy: NDArray[np.int64] | None
    explain: bool
    tolerance: float | None
    method: str | None


class _Numbering:
    """The states or the actions as the user sees them.

    Names that are the numbers from 0 become indices, in whatever order a file has them.
    """

    def __init__(self, names: list[str] | int, labels: Sequence[Any] | None) -> None:
        self.labels: Sequence[Any]
        if isinstance(names, int):
            self.labels, self.user_indices = range(names), np.arange(names)
        elif labels is None and set(names) == set(map(str, range(len(names)))):
            self.labels, self.user_indices = range(len(names)), np.array(names, np.int64)
        else:
            self.labels, self.user_indices = labels or names, np.arange(len(names))
        self.native_indices = np.empty_like(self.user_indices)
        self.native_indices[self.user_indices] = np.arange(len(self.labels))

    def find_indices(self, what: str, labels: Iterable[Any]) -> list[int]:
        """Returns the user's index of each label, and −1 for `None`."""
        indices = {str(label): index for index, label in enumerate(self.labels)}
        try:
            return [-1 if label is None else indices[str(label)] for label in labels]
        except KeyError as error:
            raise ValueError(f"`policy` has the unknown {what} {error}") from None


class _Model:
    """A native model, and the conversions between its indices and the user's."""

    def __init__(self, native: _native.Model, rows: SparseRows | None = None) -> None:
        self.native = native
        self.states = _Numbering(native.states, rows.states if rows else None)
        self.actions = _Numbering(native.actions, rows.actions if rows else None)

    def name_states(self, argument: str, states: Any) -> list[str]:
        if states is None:
            return []
        if (
            isinstance(states, str)
            or not isinstance(states, Iterable)
            or (isinstance(states, tuple) and states in self.states.labels)
        ):
            return [str(states)]
        items = list(states)
        if items and all(isinstance(item, (bool, np.bool_)) for item in items):
            if len(items) != len(self.states.labels):
                raise ValueError(
                    f"the mask `{argument}` has {len(items)} entries for {len(self.states.labels)} states"
                )
            labels = cast(Any, states).index if is_pandas(states) else self.states.labels
            items = [label for label, is_member in zip(labels, items, strict=True) if is_member]
        elif len(items) == len(self.states.labels) > 2 and all(item in (0, 1) for item in items):
            raise ValueError(
                f"`{argument}` lists only the states 0 and 1, repeatedly; give a mask as Booleans"
            )
        if not items and argument != "avoid":
            raise ValueError(f"`{argument}` contains no state")
        return [str(item) for item in items]

    def import_policy(self, policy: Any) -> NDArray[np.int64]:
        if isinstance(policy, (str, PathLike)):
            return self.native.read_policy(policy)
        state_count, action_count = len(self.states.labels), len(self.actions.labels)
        if isinstance(policy, Mapping) or is_pandas(policy):
            states, actions = zip(*policy.items(), strict=True) if len(policy) else ((), ())
            indices = np.full(state_count, -1)
            indices[self.states.find_indices("state", states)] = self.actions.find_indices("action", actions)
        else:
            indices = np.asarray(policy)
            if indices.dtype.kind in "UO":
                indices = np.array(self.actions.find_indices("action", policy))
        if indices.shape != (state_count,) or not np.isin(indices, np.arange(-1, action_count)).all():
            raise ValueError(
                f"`policy` must have an action from 0 to {action_count - 1} for each of {state_count} states"
            )
        return _map_actions(indices.astype(np.int64), self.actions.native_indices)[self.states.user_indices]

    def export_solution(self, fields: dict[str, Any]) -> Solution:
        def export_numbers(array: ArrayLike) -> NDArray[Any]:
            return np.asarray(array)[..., self.states.native_indices]

        def export_policy(array: ArrayLike) -> NDArray[np.int64]:
            return _map_actions(export_numbers(array), self.actions.user_indices)

        exporters: dict[str, Any] = {
            **dict.fromkeys(["values", "gains", "stage_values", "margins", "visits"], export_numbers),
            **dict.fromkeys(["policy", "stage_policies"], export_policy),
            "action_probabilities": lambda array: self._export_choices(array, 0.0),
            "action_values": lambda array: self._export_choices(array, np.nan),
            "mixture": lambda mixture: (
                [(weight, export_policy(policy)) for weight, policy in mixture] or None
            ),
            "terminal_states": lambda states: [
                self.states.labels[state] for state in np.sort(self.states.user_indices[states])
            ],
            "totals": dict,
            "current": self.export_solution,
        }
        for key, export in exporters.items():
            if fields.get(key) is not None:
                fields[key] = export(fields[key])
        return Solution(states=self.states.labels, actions=self.actions.labels, **fields)

    def _export_choices(self, numbers: NDArray[np.float64], default: float) -> NDArray[np.float64]:
        states, actions = self.native.list_choices()
        table = np.full((len(self.states.labels), len(self.actions.labels)), default)
        table[self.states.user_indices[states], self.actions.user_indices[actions]] = numbers
        return table


def _map_actions(policy: NDArray[np.int64], new_indices: NDArray[np.int64]) -> NDArray[np.int64]:
    return np.where(policy < 0, -1, new_indices[policy]).astype(np.int64, copy=False)


def _build_model(
    source: Any, rewards: Any, s_indices: Any, a_indices: Any, layout: Layout | None, rescale: bool
) -> _Model:
    is_table = isinstance(source, Mapping) and not is_sparse(source)
    is_data_frame = is_pandas(source) and "state" in [
        str(column).lower() for column in getattr(source, "columns", [])
    ]
    if isinstance(source, (str, PathLike)) or is_table or is_data_frame or hasattr(source, "unwrapped"):
        if any(argument is not None for argument in (rewards, s_indices, a_indices, layout)):
            raise TypeError("a file, a table or an environment takes no `rewards`, indices or `layout`")
        if isinstance(source, (str, PathLike)):
            return _Model(_native.Model.load(source, rescale))
        if is_data_frame:
            with tempfile.TemporaryDirectory() as directory:
                source.to_csv(path := Path(directory, "DataFrame.csv"), index=False)
                return _Model(_native.Model.load(path, rescale))
        rows = convert_table(source) if is_table else convert_environment(source)
    elif s_indices is None and a_indices is None:
        rows = convert_arrays(source, rewards, layout)
    elif s_indices is None or a_indices is None or layout is not None:
        raise TypeError("`s_indices` and `a_indices` go together, and without `layout`")
    else:
        rows = convert_pairs(source, rewards, s_indices, a_indices)
    return _Model(_native.Model(rows, rescale), rows)
