"""Compressed sparse rows without SciPy, and the form in which a model is passed to Rust."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.integer[Any]]


@dataclass(frozen=True)
class Matrix:
    """Compressed sparse rows."""

    offsets: Indices
    columns: Indices
    entries: Floats
    width: int

    @staticmethod
    def convert(matrix: Any) -> Matrix:
        """Converts a SciPy sparse matrix or a dense one."""
        if len(get_shape(matrix)) != 2:
            raise ValueError(f"expected a matrix of transitions, but its shape is {get_shape(matrix)}")
        if is_sparse(matrix):
            matrix = matrix.tocsr()
            entries = np.ascontiguousarray(convert_to_dense(matrix.data))
            return Matrix(matrix.indptr, matrix.indices, entries, matrix.shape[1])
        dense = convert_to_dense(matrix)
        is_present = dense != 0
        offsets = compute_offsets(is_present.sum(axis=1))
        return Matrix(offsets, is_present.nonzero()[1], dense[is_present], dense.shape[1])

    @staticmethod
    def stack(parts: Sequence[Matrix]) -> Matrix:
        """Concatenates the rows of matrices of one width."""
        return Matrix(
            compute_offsets(np.concatenate([np.diff(part.offsets) for part in parts])),
            np.concatenate([part.columns for part in parts]),
            np.concatenate([part.entries for part in parts]),
            parts[0].width,
        )

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.offsets) - 1, self.width

    def compute_expectations(self, rewards: Any) -> Floats:
        """Returns each row's expectation of a matrix of the same shape."""
        if get_shape(rewards) != self.shape:
            raise ValueError(
                f"rewards of shape {get_shape(rewards)} do not fit transitions of shape {self.shape}"
            )
        row_count = self.shape[0]
        is_possible = self.entries > 0
        rows = np.repeat(np.arange(row_count), np.diff(self.offsets))[is_possible]
        weights = self.entries[is_possible]
        table = rewards.tocsr() if is_sparse(rewards) else convert_to_dense(rewards)
        amounts = convert_to_dense(table[rows, self.columns[is_possible]]).ravel() if len(rows) else weights
        sums = np.bincount(rows, weights, row_count)
        return np.bincount(rows, weights * amounts, row_count) / np.where(sums > 0, sums, 1.0)


@dataclass
class SparseRows:
    """Rows of outcomes, and the choices of each state among them, by increasing action."""

    state_count: int
    action_count: int
    first_choice: NDArray[np.uint32]
    choice_actions: NDArray[np.uint32]
    choice_rows: NDArray[np.uint32]
    first_outcome: NDArray[np.uint32]
    successors: NDArray[np.uint32]
    probabilities: Floats
    rewards: list[tuple[str, Floats]]
    """By name, an amount for each choice or, if there are `terminal` flags, for each outcome."""
    terminal: NDArray[np.bool_] | None = None
    start: list[tuple[int, float]] = field(default_factory=list)
    states: Sequence[Any] | None = None
    """The user's label of each state, unless it is the index."""
    actions: Sequence[Any] | None = None

    @property
    def state_names(self) -> list[str] | None:
        return None if self.states is None else [str(state) for state in self.states]

    @property
    def action_names(self) -> list[str] | None:
        return None if self.actions is None else [str(action) for action in self.actions]


def convert_to_indices(what: str, numbers: ArrayLike) -> NDArray[np.uint32]:
    """Converts whole numbers, without a copy if they are 32-bit integers. `what` names them in errors."""
    array = np.asarray(numbers)
    is_in_range = array.size == 0 or (array.dtype.kind in "iuf" and array.min() >= 0 and array.max() < 2**31)
    if not is_in_range or (array.dtype.kind == "f" and (array % 1).any()):
        raise ValueError(f"{what} must be whole numbers in [0, 2**31)")
    return (
        np.require(array, requirements=["C", "A"]).view(np.uint32)
        if array.dtype == np.int32
        else array.astype(np.uint32)
    )


def convert_to_dense(array: Any) -> Floats:
    """Converts to floats, and rejects input whose meaning the conversion would change."""
    if np.ma.is_masked(array):
        raise ValueError(
            "an array has masked entries; fill them, with -inf for an action that is not offered"
        )
    if hasattr(array, "coords") and hasattr(array, "dims"):
        raise TypeError("the coordinates of an xarray would be ignored; order them alike, and pass `.values`")
    dense = np.asarray(array.toarray() if is_sparse(array) else array)
    if dense.dtype.kind == "c":
        raise ValueError("probabilities and rewards must be real, not complex")
    return np.require(dense, float, "A")


def compute_offsets(lengths: ArrayLike) -> Indices:
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


def get_shape(array: Any) -> tuple[int, ...]:
    return tuple(array.shape if is_sparse(array) else np.shape(array))


def is_sparse(array: Any) -> bool:
    return hasattr(array, "tocsr")


def is_matrix_list(value: Any) -> bool:
    """Whether this is a list of matrices, as opposed to an array or nested lists of numbers."""
    is_list = isinstance(value, (list, tuple)) or (isinstance(value, np.ndarray) and value.dtype == object)
    return is_list and len(value) > 0 and getattr(value[0], "ndim", None) == 2
