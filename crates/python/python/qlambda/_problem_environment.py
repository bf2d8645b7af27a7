"""The Gymnasium interface of an environment that is implemented in Rust."""

from __future__ import annotations

import os
from functools import cached_property
from typing import Any

import gymnasium as gym
import numpy as np

from ._native import Problem
from ._settings import convert_setting
from ._spaces import Layout


class ProblemEnvironment(gym.Env[Any, Any]):
    """A problem of `qlambda train`. It ends its own episodes, so it needs no `TimeLimit`."""

    def __init__(self, problem: str, settings: dict[str, Any]) -> None:
        self.problem = os.path.abspath(problem) if os.path.isfile(problem) else problem
        self.settings = settings
        self.observation_space, self.action_space = map(_build_space, self._native.layouts)
        # The simulator's state is opaque, so this count is what shows that it has been used.
        self._call_count = 0

    @cached_property
    def _native(self) -> Problem:
        return Problem(self.problem, {"problem": convert_setting(self.settings)} if self.settings else {})

    def close(self) -> None:
        """Frees the simulator, such as an FMU. A later `reset` creates a new one."""
        vars(self).pop("_native", None)
        self._call_count = 0

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        if seed is None and self._call_count == 0:
            seed = int(self.np_random.integers(2**63))
        self._call_count += 1
        observation, legal_actions = self._native.reset(seed)
        return observation, self._build_info(legal_actions)

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        (observation, legal_actions), reward, terminated, truncated = self._native.step(action)
        self._call_count += 1
        return observation, reward, terminated, truncated, self._build_info(legal_actions)

    def _build_info(self, legal_actions: list[int] | None) -> dict[str, Any]:
        if not isinstance(self.action_space, gym.spaces.Discrete):
            return {}
        mask = np.zeros(self.action_space.n, np.int8)
        mask[slice(None) if legal_actions is None else legal_actions] = 1
        return {"action_mask": mask}

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy is a new instance of the problem, which must be reset."""
        return ProblemEnvironment, (self.problem, self.settings)


def _build_space(layout: Layout) -> gym.Space[Any]:
    array = layout["array"]
    if array["is_categorical"]:
        return gym.spaces.Discrete(int(array["high"][0]) + 1)
    space = gym.spaces.Box(np.array(array["low"]), np.array(array["high"]), dtype=np.float64)
    space.periodic_indices = array["periodic_indices"]  # type: ignore[attr-defined]
    return space
