"""Qualifications of a result, as data."""

import sys
import warnings
from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Note:
    """A fact that qualifies a result."""

    code: str
    """A stable identifier in snake case, for programs to match."""
    message: str
    """The fact as a sentence."""

    def __str__(self) -> str:
        return self.message


def warn_notes(notes: Iterable[Note]) -> None:
    """Issues each note as a `UserWarning`, attributed to the first caller outside this package."""
    for note in notes:
        warnings.warn(note.message, stacklevel=1 + _count_package_frames())


def _count_package_frames() -> int:
    """Counts the consecutive frames of this package, from the caller outward."""
    frame, count = sys._getframe(1), 0
    while frame.f_back is not None and frame.f_globals.get("__package__") == __package__:
        frame, count = frame.f_back, count + 1
    return count
