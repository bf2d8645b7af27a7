"""Gymnasium's spaces as plain data. They are recognised by their attributes, so Gymnasium is optional."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

Layout = dict[str, Any]
"""The serialised form of `Layout` in `src/layout.rs`."""


def is_vector_environment(env: Any) -> bool:
    return hasattr(env, "single_observation_space")


def is_built_in(env: Any) -> bool:
    """Whether `env` is, or wraps, the result of `make_environment` or `load_plant`."""
    return has_class_name(getattr(env, "unwrapped", env), "ProblemEnvironment")


def get_space(env: Any, name: str) -> Any:
    """The `observation_space` or the `action_space` of `env`, or of one of its copies."""
    attribute = f"single_{name}" if is_vector_environment(env) else name
    if not hasattr(env, attribute):
        raise TypeError(f"expected an environment, such as gymnasium.make(...) returns, but got {env!r}")
    if hasattr(env, "num_envs") and not is_vector_environment(env):
        raise TypeError(f"{env!r} has `num_envs`, but is not a gymnasium.vector.VectorEnv")
    return getattr(env, attribute)


def iter_layers(env: Any) -> Iterator[Any]:
    """Yields each wrapper of `env`, from the outermost, and then the environment that they wrap."""
    while env is not None:
        yield env
        is_wrapper = getattr(env, "unwrapped", env) is not env
        env = getattr(env, "env", None) if is_wrapper else None


def has_class_name(value: Any, name: str) -> bool:
    return any(base.__name__ == name for base in type(value).__mro__)


def find_action_space(env: Any) -> Any:
    """The action space of `env`. `ClipAction` declares an unbounded one, and clips to the real one."""
    space = get_space(env, "action_space")
    if not hasattr(space, "low") or np.isfinite([space.low, space.high]).all():
        return space
    for layer in iter_layers(env):
        if get_space(layer, "action_space") != space:
            break
        if has_class_name(layer, "ClipAction"):
            return find_action_space(layer.env)
        if "envs" in vars(layer):
            return find_action_space(layer.envs[0])
        if "env_fns" in vars(layer):
            with layer.env_fns[0]() as instance:
                return find_action_space(instance)
    return space


def describe_space(space: Any) -> Layout:
    parts = getattr(space, "spaces", None)
    if isinstance(parts, Mapping) and all(isinstance(key, str) for key in parts):
        return {"dict": [(key, describe_space(part)) for key, part in parts.items()]}
    if isinstance(parts, tuple) and not has_class_name(space, "OneOf"):
        return {"tuple": [describe_space(part) for part in parts]}
    if hasattr(space, "low"):
        # Gymnasium stores an infinite bound of an integer Box as the limit of its type.
        low = np.where(getattr(space, "bounded_below", True), space.low, -np.inf)
        high = np.where(getattr(space, "bounded_above", True), space.high, np.inf)
        return _describe_array(space, low, high, space.low.dtype, is_categorical=False)
    if hasattr(space, "start"):
        high = space.start + getattr(space, "nvec", getattr(space, "n", 0)) - 1
        return _describe_array(space, space.start, high, getattr(space, "dtype", int), is_categorical=True)
    if has_class_name(space, "MultiBinary"):
        return _describe_array(
            space, np.zeros(space.shape), np.ones(space.shape), np.int8, is_categorical=False
        )
    raise TypeError(
        f"the space {space} is not supported; use Box, Discrete, MultiDiscrete, MultiBinary, "
        "or a Tuple or a Dict with string keys of these"
    )


def _describe_array(space: Any, low: Any, high: Any, dtype: Any, *, is_categorical: bool) -> Layout:
    return {
        "array": {
            "low": np.ravel(low).astype(float).tolist(),
            "high": np.ravel(high).astype(float).tolist(),
            "shape": np.shape(low),
            "dtype": np.dtype(dtype).name,
            "is_categorical": is_categorical,
            "periodic_indices": getattr(space, "periodic_indices", []),
        }
    }
