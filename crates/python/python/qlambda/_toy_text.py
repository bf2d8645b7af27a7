"""Gymnasium's table `P[state][action]` of (probability, next state, reward, terminated)."""

import numbers
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from ._sparse import SparseRows, compute_offsets, convert_to_indices

_TRANSPARENT_WRAPPERS = {
    "HumanRendering",
    "Monitor",
    "OrderEnforcing",
    "PassiveEnvChecker",
    "RecordEpisodeStatistics",
    "RecordVideo",
    "RenderCollection",
    "TimeLimit",
}
"""Wrappers that override `step` but change no transition. A time limit is not part of the model."""
_ADVICE = "pass `env.unwrapped.P` to solve the table as it is"


def convert_environment(env: Any) -> SparseRows:
    """Converts an environment's `P` and start distribution. Fails unless `P` describes the environment."""
    base = env.unwrapped
    if not hasattr(base, "P"):
        raise TypeError(f"{type(base).__name__} has no table `P` of transitions")
    changes_start = False
    while env is not base:
        if type(env).__name__ not in _TRANSPARENT_WRAPPERS:
            if _find_definer(env, "step").__name__ != "Wrapper":
                raise ValueError(
                    f"`P` does not describe what the wrapper {type(env).__name__} changes; {_ADVICE}"
                )
            changes_start |= _find_definer(env, "reset").__name__ != "Wrapper"
        env = env.env
    if getattr(base, "fickle_passenger", False):
        raise ValueError(f"`P` does not describe `fickle_passenger=True`; {_ADVICE}")
    toy_text_classes = [cls for cls in type(base).__mro__ if cls.__module__.startswith("gymnasium.envs.")]
    if "step" in vars(base) or (toy_text_classes and _find_definer(base, "step") not in toy_text_classes):
        raise ValueError(f"`P` may not describe the `step` that {type(base).__name__} overrides; {_ADVICE}")
    rows = convert_table(base.P)
    if not changes_start and _find_definer(base, "reset") in toy_text_classes and rows.states is None:
        weights = np.asarray(getattr(base, "initial_state_distrib", []), float)
        rows.start = [(int(state), float(weights[state])) for state in np.flatnonzero(weights)]
    return rows


def convert_table(table: Any) -> SparseRows:
    """Converts `P`. States and actions that are not numbered from 0 become labels."""
    try:
        state_keys = _sort_keys(_list_keys(table))
        action_lists = [_list_keys(table[state]) for state in state_keys]
        action_keys = _sort_keys(dict.fromkeys(action for actions in action_lists for action in actions))
        if all(isinstance(action, numbers.Integral) and 0 <= int(action) < 2**20 for action in action_keys):
            action_keys = list(range(max(action_keys) + 1))
        action_indices = {action: index for index, action in enumerate(action_keys)}
        choices = [sorted(action_indices[action] for action in actions) for actions in action_lists]
        rows = [
            table[state][action_keys[action]]
            for state, actions in zip(state_keys, choices, strict=True)
            for action in actions
        ]
        probabilities, next_states, rewards, terminal = zip(
            *(outcome for row in rows for outcome in row), strict=True
        )
        columns = np.array([probabilities, rewards, terminal], float)
        state_indices = {state: index for index, state in enumerate(state_keys)}
        successors = [state_indices.setdefault(state, len(state_indices)) for state in next_states]
    except (TypeError, ValueError) as error:
        raise ValueError(
            "expected P[state][action] to list (probability, next_state, reward, terminated)"
        ) from error
    states = list(state_indices)
    enters_unknown_state = (np.array(successors) >= len(state_keys)) & (columns[2] == 0) & (columns[0] > 0)
    if enters_unknown_state.any():
        unknown_state = next_states[enters_unknown_state.argmax()]
        raise ValueError(f"the next state {unknown_state!r} is not in `P`, and the outcome is not terminated")
    choice_counts = [len(actions) for actions in choices] + [0] * (len(states) - len(state_keys))
    return SparseRows(
        state_count=len(states),
        action_count=len(action_keys),
        first_choice=convert_to_indices("states", compute_offsets(choice_counts)),
        choice_actions=convert_to_indices("actions", [action for actions in choices for action in actions]),
        choice_rows=np.arange(len(rows), dtype=np.uint32),
        first_outcome=convert_to_indices("rows", compute_offsets([len(row) for row in rows])),
        successors=convert_to_indices("next states", successors),
        probabilities=columns[0],
        rewards=[("reward", columns[1])],
        terminal=columns[2] != 0,
        states=None if states == list(range(len(states))) else states,
        actions=None if action_keys == list(range(len(action_keys))) else action_keys,
    )


def _find_definer(instance: Any, method: str) -> type:
    """Returns the class whose definition of `method` the instance uses."""
    return next((cls for cls in type(instance).__mro__ if method in vars(cls)), type(instance))


def _list_keys(table: Any) -> Sequence[Any]:
    return list(table) if isinstance(table, Mapping) else range(len(table))


def _sort_keys(keys: Iterable[Any]) -> list[Any]:
    """Sorts integer keys, and leaves others in their order."""
    keys = list(keys)
    return sorted(keys) if all(isinstance(key, numbers.Integral) for key in keys) else keys
