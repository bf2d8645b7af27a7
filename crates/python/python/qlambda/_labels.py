"""Aligning pandas objects by their labels, which a conversion to NumPy would drop."""

from collections.abc import Sequence
from typing import Any

import numpy as np


class Axis:
    """The order of the states, or of the actions, that all labelled inputs are brought into.

    Labels are compared as text, since `read_csv` gives a numeric index but textual columns.
    """

    def __init__(self, what: str) -> None:
        self.what = what
        self.labels: list[Any] | None = None
        """The labels of the first labelled input, unless they are the indices in some order."""

    def find_order(self, index: Any) -> Sequence[int] | slice:
        """Returns the positions in a pandas `index` that put it in this axis's order."""
        if type(index).__name__ == "RangeIndex" and index.equals(type(index)(len(index))):
            is_default = self.labels is None or set(map(str, self.labels)) != set(map(str, index))
            if is_default:
                return slice(None)
        positions = {str(label): position for position, label in enumerate(index)}
        if len(positions) != len(index):
            raise ValueError(f"the labels of the {self.what} are not unique")
        expected = [str(label) for label in self.labels or range(len(index))]
        if positions.keys() == set(expected):
            return [positions[label] for label in expected]
        if self.labels is not None:
            difference = sorted(positions.keys() ^ set(expected))[:5]
            raise ValueError(
                f"the inputs label the {self.what} differently: {difference} are not in all of them"
            )
        self.labels = list(index)
        return slice(None)


def align_labels(array: Any, rows: Axis, columns: Axis) -> Any:
    """Orders a DataFrame or a Series by `rows` and `columns`. Returns any other array unchanged."""
    if not is_pandas(array):
        return array
    values = np.asarray(array)[rows.find_order(array.index)]
    return values if values.ndim == 1 else values[:, columns.find_order(array.columns)]


def is_pandas(array: Any) -> bool:
    return hasattr(array, "iloc")
