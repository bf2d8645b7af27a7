"""The command's problems as Gymnasium environments. Gymnasium is imported only when one is created."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ._problem_environment import ProblemEnvironment


def make_environment(problem: str | os.PathLike[str], **settings: Any) -> ProblemEnvironment:
    """A problem of `qlambda train` as a Gymnasium environment.

    `problem` is a built-in name, or the path of a model, a plant file or a map, on which a robot
    navigates. `settings` are those that the command takes as `problem.NAME`.
    """
    from ._problem_environment import ProblemEnvironment

    return ProblemEnvironment(os.fspath(problem), settings)


def load_plant(path: str | os.PathLike[str]) -> ProblemEnvironment:
    """The FMU of a plant file as a Gymnasium environment. This runs the FMU's native code."""
    return make_environment(os.path.abspath(path))
