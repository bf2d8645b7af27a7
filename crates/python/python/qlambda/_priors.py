"""What a tabular agent knows before it learns, converted to tables that are saved with it."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._native import Session


def apply_heuristic(session: Session, heuristic: Any) -> None:
    """`heuristic` is a function `H(observation, action)`, or an array of states × actions."""
    if callable(heuristic):
        observations, actions = _native.list_members(session)
        heuristic = [[heuristic(observation, action) for action in actions] for observation in observations]
    _native.set_heuristic(session, _convert_table(session, "heuristic", heuristic))


def apply_advice(session: Session, advice: Any) -> None:
    """`advice` is a function, a dict, an agent, a `Solution`, or an array of action indices."""
    policy = advice.get if isinstance(advice, Mapping) else getattr(advice, "predict", advice)
    if callable(policy):
        observations, _ = _native.list_members(session)
        if isinstance(advice, Mapping) and (unknown := set(advice).difference(observations)):
            raise ValueError(f"`advice` has the key {unknown.pop()!r}, which is not an observation")
        actions = map(policy, observations)
        indices = [
            None if action is None else _native.find_action_index(session, action) for action in actions
        ]
    else:
        state_count, action_count = _native.get_table_shape(session)
        array = np.asarray(_order_by_labels("advice", getattr(advice, "policy", advice)))
        if array.shape != (state_count,) or not np.isin(array, range(-1, action_count)).all():
            raise ValueError(
                f"`advice` must be a policy, or {state_count} integers in [-1, {action_count - 1}]"
            )
        indices = [None if index < 0 else int(index) for index in array.tolist()]
    _native.set_advice(session, indices)


def apply_initial_values(session: Session, source: Any) -> None:
    """`source` is an agent, a `Solution`, or an array of states × actions."""
    if hasattr(source, "error_bound"):
        _, action_count = _native.get_table_shape(session)
        is_optimal = source.policy[:, None] == np.arange(action_count)
        returns = -source.values if source.is_minimised else source.values
        values = np.where(is_optimal, returns[:, None], np.nan)
    else:
        values = getattr(source, "action_values", source)
    _native.set_initial_values(session, _convert_table(session, "initial_values", values))


def apply_similarity(session: Session, similarity: Any) -> None:
    """`similarity` maps an observation to a dict, or to pairs, of similar observations and weights."""
    if not callable(similarity):
        raise TypeError(f"`similarity` is {similarity!r}, but must be a function of an observation")
    observations, _ = _native.list_members(session)
    neighbours = []
    for similar in map(similarity, observations):
        pairs = similar.items() if isinstance(similar, Mapping) else similar
        neighbours.append([(_native.find_state_index(session, other), weight) for other, weight in pairs])
    _native.set_similarity(session, neighbours)


def _convert_table(session: Session, name: str, values: Any) -> NDArray[np.float64]:
    table, shape = np.array(_order_by_labels(name, values), np.float64), _native.get_table_shape(session)
    if table.shape != shape:
        raise ValueError(f"`{name}` has shape {table.shape}, but must be states × actions, {shape}")
    return table


def _order_by_labels(name: str, values: Any) -> Any:
    """Sorts a pandas `Series` or `DataFrame` by its labels, which must be the indices."""
    for axis, labels in enumerate(values.axes if hasattr(type(values), "sort_index") else ()):
        if set(labels) != set(range(len(labels))):
            raise ValueError(f"the labels of `{name}` must be the indices of the states and of the actions")
        values = values.sort_index(axis=axis)
    return values
