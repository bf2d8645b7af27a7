"""A large table of action values that is copied only where it is read."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NoReturn

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import DTypeLike, NDArray

from ._native import Session, get_action_values


class LazyActionValues(NDArrayOperatorsMixin):
    """A read-only array of states × actions. Indexing by one state copies only that row.

    It is a snapshot: the agent calls `copy_table` before it changes its values.
    """

    def __init__(self, session: Session, shape: tuple[int, int]) -> None:
        self._session = session
        self._table: NDArray[np.float64] | None = None
        self.shape = shape

    def copy_table(self) -> NDArray[np.float64]:
        """Copies the whole table from the learner, the first time that it is called."""
        if self._table is None:
            self._table = make_read_only(get_action_values(self._session, None).reshape(self.shape))
        return self._table

    def __getitem__(self, index: Any) -> Any:
        state, *rest = index if isinstance(index, tuple) and index else (index,)
        if self._table is None and isinstance(state, int | np.integer) and 0 <= state < len(self):
            return make_read_only(get_action_values(self._session, int(state)))[tuple(rest)]
        return self.copy_table()[index]

    def __setitem__(self, index: Any, value: Any) -> NoReturn:
        raise ValueError("assignment destination is read-only")

    def __len__(self) -> int:
        return self.shape[0]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.copy_table())

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return self.copy_table().astype(dtype or np.float64, copy=bool(copy))

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, /, *inputs: Any, **kwargs: Any) -> Any:
        if any(output is self for output in kwargs.get("out", ())):
            raise ValueError("output array is read-only")
        arrays = (value.copy_table() if isinstance(value, LazyActionValues) else value for value in inputs)
        return getattr(ufunc, method)(*arrays, **kwargs)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.copy_table(), name)

    def __reduce__(self) -> tuple[Any, ...]:
        return np.array, (self.copy_table(),)

    def __repr__(self) -> str:
        return repr(self.copy_table())


def make_read_only(array: NDArray[np.float64]) -> NDArray[np.float64]:
    array.flags.writeable = False
    return array
