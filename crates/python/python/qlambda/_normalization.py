"""The statistics of Gymnasium's `NormalizeObservation` wrapper.

The learner scales its own inputs, and the wrapper's statistics drift during training. So the agent
inverts the wrapper and learns from raw observations, which are also what a deployed controller
receives. Where that is impossible, the statistics are still saved and copied to other environments.
"""

from __future__ import annotations

import copy
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._spaces import get_space, iter_layers

# A wrapper that leaves these values unchanged can only clip outliers.
PROBE_VALUES = (-3.0, 0.5, 3.0)


@dataclass
class Statistics:
    """A copy of a wrapper's statistics, as plain data that is saved with the agent."""

    mean: Any
    variance: Any
    count: float
    epsilon: float

    def invert(self, observation: ArrayLike) -> NDArray[np.float64]:
        return _invert(observation, self.mean, self.variance, self.epsilon)


class Normalizer:
    """A `NormalizeObservation` wrapper, or a vector environment whose copies each have one."""

    def __init__(self, layer: Any, *, is_invertible: bool) -> None:
        self.layer = layer
        self.is_invertible = is_invertible

    @classmethod
    def find(cls, env: Any) -> Normalizer | None:
        """The outermost normalizer of `env`."""
        layers = list(iter_layers(env))
        for depth, layer in enumerate(layers):
            attributes = getattr(layer, "__dict__", ())
            if "obs_rms" in attributes:
                return cls(layer, is_invertible=all(map(_preserves_observations, layers[:depth])))
            if "env_fns" in attributes and all(layer.call("has_wrapper_attr", "obs_rms")):
                return cls(layer, is_invertible=False)
        return None

    def get_raw_space(self) -> Any:
        return get_space(self.layer.env, "observation_space")

    def invert(self, observation: ArrayLike) -> NDArray[np.float64]:
        """The raw form of an observation, or of a batch, under the current statistics."""
        return _invert(observation, self.layer.obs_rms.mean, self.layer.obs_rms.var, self.layer.epsilon)

    def copy_statistics(self) -> Statistics:
        moments = self._get_attribute("obs_rms")
        epsilon = float(self._get_attribute("epsilon"))
        return Statistics(moments.mean.tolist(), moments.var.tolist(), float(moments.count), epsilon)

    def restore_statistics(self, statistics: Statistics) -> None:
        """Replaces the wrapper's statistics, unless they rest on at least as many observations."""
        if self._get_attribute("obs_rms").count < statistics.count:
            self._set_statistics(statistics)

    def freeze_statistics(self, statistics: Statistics) -> None:
        """Replaces the wrapper's statistics and stops it from updating them."""
        self._set_statistics(statistics)
        self._set_attribute("update_running_mean", False)

    def _set_statistics(self, statistics: Statistics) -> None:
        moments = copy.copy(self._get_attribute("obs_rms"))
        moments.mean = np.array(statistics.mean, moments.mean.dtype)
        moments.var = np.array(statistics.variance, moments.var.dtype)
        moments.count = statistics.count
        self._set_attribute("obs_rms", moments)

    def _get_attribute(self, name: str) -> Any:
        return self.layer.get_attr(name)[0] if self._has_copies() else getattr(self.layer, name)

    def _set_attribute(self, name: str, value: Any) -> None:
        if self._has_copies():
            self.layer.set_attr(name, [copy.copy(value) for _ in range(self.layer.num_envs)])
        else:
            setattr(self.layer, name, value)

    def _has_copies(self) -> bool:
        return "obs_rms" not in vars(self.layer)


def _invert(
    observation: ArrayLike, mean: ArrayLike, variance: ArrayLike, epsilon: float
) -> NDArray[np.float64]:
    normalized = np.asarray(observation, np.float64)
    if normalized.shape[normalized.ndim - np.ndim(mean) :] != np.shape(mean):
        raise ValueError(
            f"the observation has shape {normalized.shape}, but must have shape {np.shape(mean)}"
        )
    return normalized * np.sqrt(np.asarray(variance, np.float64) + epsilon) + np.asarray(mean, np.float64)


def _preserves_observations(layer: Any) -> bool:
    """Whether the wrapper `layer` passes observations on unchanged, apart from outliers."""
    shape = layer.env.observation_space.shape
    if shape is None or layer.observation_space.shape != shape:
        return False
    transform = getattr(layer, "observation", None) or getattr(layer, "observations", None)
    if not callable(transform):
        return True
    probes = (np.full(shape, value, np.float32) for value in PROBE_VALUES)
    return all(np.array_equal(transform(probe.copy()), probe) for probe in probes)
