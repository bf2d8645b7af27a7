"""Settings, between keyword arguments and the plain data that the resolver takes and returns."""

import math
import os
from collections.abc import Mapping
from typing import Any, NoReturn

import numpy as np


def convert_setting(value: Any) -> Any:
    """Converts `value` to plain data. Any other value becomes its `repr`, for the resolver to reject."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): convert_setting(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [convert_setting(item) for item in value]
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    is_finite_float = isinstance(value, float) and math.isfinite(value)
    return value if is_finite_float or isinstance(value, int | str | None) else repr(value)


def freeze_setting(value: Any) -> Any:
    """Converts plain data to dicts and lists that reject changes."""
    if isinstance(value, dict):
        return _FrozenDict({key: freeze_setting(item) for key, item in value.items()})
    if isinstance(value, list):
        return _FrozenList(map(freeze_setting, value))
    return value


def _reject_change(*_args: Any, **_kwargs: Any) -> NoReturn:
    raise TypeError("`settings` is read-only; pass settings to the agent's constructor")


class _FrozenDict(dict[str, Any]):
    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _reject_change

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


class _FrozenList(list[Any]):
    __setitem__ = __delitem__ = __iadd__ = __imul__ = _reject_change
    append = clear = extend = insert = pop = remove = reverse = sort = _reject_change

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)
