"""An environment as an agent sees it."""

from __future__ import annotations

import sys
from dataclasses import dataclass
from typing import Any

import numpy as np

from ._drivers import Driver, Transform, create_driver
from ._normalization import Normalizer
from ._spaces import Layout, describe_space, find_action_space, get_space, is_built_in


@dataclass(frozen=True)
class Binding:
    """An environment, and the conversion of its observations to those that the agent learns from."""

    env: Any
    normalizer: Normalizer | None
    inverts_normalization: bool

    @classmethod
    def create(cls, env: Any, *, inverts_normalization: bool | None = None) -> Binding:
        """By default, normalization is inverted wherever that is possible."""
        normalizer = Normalizer.find(env)
        is_invertible = normalizer is None or normalizer.is_invertible
        if inverts_normalization and not is_invertible:
            raise ValueError(
                "the agent learned from raw observations, so `NormalizeObservation` must be the outermost "
                "observation wrapper, or absent"
            )
        return cls(env, normalizer, is_invertible if inverts_normalization is None else inverts_normalization)

    def get_transform(self) -> Transform | None:
        return self.normalizer.invert if self.normalizer and self.inverts_normalization else None

    def describe_spaces(self) -> tuple[Layout, Layout]:
        if self.normalizer and self.inverts_normalization:
            observation_space = self.normalizer.get_raw_space()
        else:
            observation_space = get_space(self.env, "observation_space")
        return describe_space(observation_space), describe_space(find_action_space(self.env))

    def create_driver(self, *, masked: bool) -> Driver:
        return create_driver(self.env, self.get_transform(), masked=masked)

    def is_built_in(self) -> bool:
        """Whether the environment is a problem of the command, without wrappers."""
        return is_built_in(self.env) and self.env is self.env.unwrapped

    def describe_problem(self) -> str:
        """The id of an unmodified registered environment, which the command may know, or a description."""
        spec = getattr(self.env, "spec", None)
        if spec is None:
            return f"{type(getattr(self.env, 'unwrapped', self.env)).__name__} (Python)"
        registered = getattr(sys.modules.get("gymnasium"), "registry", {}).get(spec.id)
        is_unmodified = spec == registered and not _has_changed_parameters(self.env.unwrapped, spec)
        return str(spec.id) if is_unmodified else f"{spec.id} (modified)"


def _has_changed_parameters(env: Any, spec: Any) -> bool:
    """Whether a number differs from a new instance's, for the environments that are also built in."""
    if not type(env).__module__.startswith("gymnasium.envs.classic_control"):
        return False
    defaults = type(env)(**spec.kwargs)
    numbers = (
        name
        for name in {*vars(defaults), *vars(type(env))}
        if isinstance(getattr(defaults, name), float | int)
    )
    return any(np.any(getattr(env, name) != getattr(defaults, name)) for name in numbers)
