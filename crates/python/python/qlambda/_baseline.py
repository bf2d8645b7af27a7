"""A Python function as the baseline to which the agent adds a learned residual.

The session sees the setting `baseline="external"`, and each observation as the pair of the
environment's observation and the baseline's action.
"""

from __future__ import annotations

import pickle
from typing import Any

import numpy as np

from ._drivers import Driver, Start, Step
from ._native import Controller
from ._policies import PolicyInstances
from ._spaces import Layout


def extend_layouts(observation_layout: Layout, action_layout: Layout) -> tuple[Layout, Layout]:
    """The layouts that the session sees."""
    array = action_layout.get("array")
    if not (array and array["dtype"].startswith("float") and np.less(array["low"], array["high"]).all()):
        raise TypeError("`baseline` needs a Box of real actions, with `low` below `high`")
    return {"tuple": [observation_layout, action_layout]}, action_layout


class Baseline(PolicyInstances):
    """Pairs observations with the actions of `policy`. `layout` is that of the environment's observations."""

    def __init__(self, policy: Any, layout: Layout) -> None:
        super().__init__(policy)
        self._layout = layout
        self._latest: tuple[bytes, Any] | None = None

    def copy(self) -> Baseline:
        """A baseline with its own episode state."""
        return Baseline(self._prototype, self._layout)

    def reset(self, stream: int) -> None:
        super().reset(stream)
        self._latest = None

    def extend(self, observation: Any, stream: int = 0) -> tuple[Any, Any]:
        """Calls the policy, which advances its state."""
        observation = self.convert_observation(observation)
        return observation, np.array(self.compute_action(stream, observation), np.float64)

    def extend_once(self, observation: Any, *, is_new: bool = False) -> tuple[Any, Any]:
        """As `extend`, but reuses the latest action unless the observation differs or `is_new` is set."""
        observation = self.convert_observation(observation)
        key = pickle.dumps(observation)
        if is_new or self._latest is None or self._latest[0] != key:
            self._latest = (key, self.extend(observation)[1])
        return observation, self._latest[1]

    def extend_for_prediction(self, observation: Any) -> Any:
        """As `extend`, also for a batch of arrays, if the policy has no state."""
        if self.is_stateful:
            raise ValueError("`baseline` keeps state, so `predict` does not apply; use `build_controller`")
        array = self._layout.get("array")
        if array and np.shape(observation)[1:] == tuple(array["shape"]) and np.ndim(observation) > 0:
            return [self.extend(row) for row in np.asarray(observation)]
        return self.extend(observation)

    def convert_observation(self, observation: Any) -> Any:
        """Gives the policy an array wherever the space has arrays, also if the caller passed a list."""
        array = self._layout.get("array")
        return np.array(observation, np.float64) if array and not array["is_categorical"] else observation


class BaselineDriver:
    """Extends the observations of another driver."""

    def __init__(self, driver: Driver, baseline: Baseline) -> None:
        self.driver = driver
        self.baseline = baseline
        self.stream_count = driver.stream_count
        self.masked = driver.masked

    def reset(self, seed: int | None, is_finished: list[bool]) -> list[Start | None]:
        starts = self.driver.reset(seed, is_finished)
        for stream, start in enumerate(starts):
            if start is not None:
                self.baseline.reset(stream)
                starts[stream] = (self.baseline.extend(start[0], stream), start[1])
        return starts

    def step(self, actions: list[Any]) -> list[Step | None]:
        return [
            None if step is None else (self.baseline.extend(step[0], stream), *step[1:])
            for stream, step in enumerate(self.driver.step(actions))
        ]


class BaselineController:
    """A controller together with its baseline."""

    def __init__(self, controller: Controller, baseline: Baseline) -> None:
        self._controller = controller
        self._baseline = baseline

    def reset(self) -> None:
        """Clears the state of the episode."""
        self._controller.reset()
        self._baseline.reset(0)

    def __call__(self, observation: Any) -> Any:
        return self._controller(self._baseline.extend(observation))
