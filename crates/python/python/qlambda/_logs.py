"""The rows of a log, as `NeuralQ.fit` passes them to the session."""

from __future__ import annotations

import pickle
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from ._baseline import Baseline
from ._drivers import Transform

Row = tuple[Any, ...]
"""The arguments of `observe`: observation, action, reward, next observation, terminated and truncated."""


def iterate_rows(columns: Mapping[str, Any]) -> Iterator[Row]:
    """Zips `columns`, which are sequences, arrays or pandas objects. A flag that is `None` is false."""
    row_count = len(columns["observations"])
    sequences = []
    for name, column in columns.items():
        if column is None and name in ("terminated", "truncated"):
            sequences.append([False] * row_count)
        elif len(column) == row_count:
            # Iterating over a data frame would give its headings.
            sequences.append(column.to_numpy() if hasattr(column, "to_numpy") else column)
        else:
            raise ValueError(f"`{name}` has {len(column)} rows, but `observations` has {row_count}")
    return zip(*sequences, strict=True)


def transform_rows(rows: Iterable[Row], transform: Transform) -> Iterator[Row]:
    """Applies `transform` to both observations of each row."""
    for observation, action, reward, next_observation, *flags in rows:
        yield (transform(observation), action, reward, transform(next_observation), *flags)


def replay_baseline(rows: Iterable[Row], baseline: Baseline) -> Iterator[Row]:
    """Pairs each observation with the action of `baseline`, which is reset at the start of each episode."""
    latest: tuple[Any, Any] | None = None
    for observation, action, reward, next_observation, terminated, truncated in rows:
        if latest is None or pickle.dumps(latest[0]) != pickle.dumps(
            baseline.convert_observation(observation)
        ):
            baseline.reset(0)
            latest = baseline.extend(observation)
        extended = baseline.extend(next_observation)
        yield latest, action, reward, extended, terminated, truncated
        latest = None if terminated or truncated else extended
