"""Detects that an environment has been reset, stepped or modified between two calls."""

from collections import deque
from collections.abc import Callable, Collection, Iterable
from functools import lru_cache
from types import FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from ._spaces import iter_layers

# Larger arrays and collections are taken to be constant data, such as a map or a transition table.
MAX_ARRAY_BYTES = 1 << 16
MAX_ITEM_COUNT = 64
MAX_DEPTH = 3

# `env` is the next layer. The others describe the environment, or change when it is merely inspected.
IGNORED_ATTRIBUTES = {"env", "P", "spec", "_cached_spec", "_saved_kwargs", "metadata", "checked_render"}

Summarizer = Callable[[Any, int], Any]
"""Returns a comparable copy of a value's numbers, down to the given depth."""


def compute_fingerprint(env: Any) -> list[Any]:
    """The numbers that `env` and its wrappers hold, including the states of their generators."""
    values = [
        value
        for layer in iter_layers(env)
        for name, value in getattr(layer, "__dict__", {}).items()
        if name not in IGNORED_ATTRIBUTES
    ]
    return _summarize_values(values, MAX_DEPTH)


def _summarize_values(values: Iterable[Any], depth: int) -> list[Any]:
    return [summarize(value, depth) for value in values if (summarize := _select_summarizer(type(value)))]


def _summarize_collection(values: Collection[Any], depth: int) -> Any:
    is_small = depth > 0 and len(values) <= MAX_ITEM_COUNT
    return (len(values), _summarize_values(values, depth - 1) if is_small else None)


def _summarize_array(array: np.ndarray[Any, Any], _depth: int) -> bytes | None:
    return array.tobytes() if array.nbytes <= MAX_ARRAY_BYTES and not array.dtype.hasobject else None


def _create_summarizer(value_type: type) -> Summarizer | None:
    """Returns `None` for a type whose values hold no state of the simulation."""
    # A space has a generator of its own, which `sample` advances.
    is_space = hasattr(value_type, "sample") and hasattr(value_type, "contains")
    if is_space or issubclass(value_type, (str, type(None), type, FunctionType, MethodType, ModuleType)):
        return None
    if issubclass(value_type, (int, float, np.number, np.bool_)):
        return lambda number, _: number if number == number else "nan"
    if issubclass(value_type, np.ndarray):
        return _summarize_array
    if issubclass(value_type, np.random.Generator):
        return lambda generator, _: repr(generator.bit_generator.state)
    if issubclass(value_type, (list, tuple, deque)):
        return _summarize_collection
    if issubclass(value_type, dict):
        return lambda mapping, depth: _summarize_collection(mapping.values(), depth)
    if value_type.__name__ == "MjData":
        return lambda data, _: data.qpos.tobytes()
    return lambda value, depth: _summarize_collection(getattr(value, "__dict__", {}).values(), depth)


_select_summarizer: Callable[[type], Summarizer | None] = lru_cache(maxsize=256)(_create_summarizer)
