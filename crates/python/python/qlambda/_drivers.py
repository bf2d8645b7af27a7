"""Single and vector Gymnasium environments behind the one protocol that `src/environment.rs` calls.

Each copy of an environment is a *stream*. Both methods take and return one item for each stream.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from ._spaces import is_built_in, is_vector_environment, iter_layers

Start = tuple[Any, Any]
"""The first observation of an episode and its action mask."""
Step = tuple[Any, Any, Any, Any, Any]
"""The observation, the reward, `terminated`, `truncated` and the action mask."""
Transform = Callable[[Any], Any]


class Driver(Protocol):
    stream_count: int
    masked: bool

    def reset(self, seed: int | None, is_finished: list[bool]) -> list[Start | None]:
        """Starts an episode in each finished stream. `None` for one that resets during the next step."""

    def step(self, actions: list[Any]) -> list[Step | None]:
        """Executes one action in each stream. A stream that is resetting has `None` for both."""


def create_driver(env: Any, transform: Transform | None, *, masked: bool) -> Driver:
    """`transform` is applied to each observation of `env`."""
    driver_class = VectorDriver if is_vector_environment(env) else SingleDriver
    return driver_class(env, transform, masked=masked)


class SingleDriver:
    stream_count = 1

    def __init__(self, env: Any, transform: Transform | None, *, masked: bool) -> None:
        self.env = env
        self.transform = transform
        self.masked = masked

    def reset(self, seed: int | None, is_finished: list[bool]) -> list[Start | None]:
        observation, info = self.env.reset() if seed is None else _reseed(self.env, seed)
        if self.transform:
            observation = self.transform(observation)
        return [(observation, _get_mask(self.env, info) if self.masked else None)]

    def step(self, actions: list[Any]) -> list[Step | None]:
        observation, reward, terminated, truncated, info = self.env.step(actions[0])
        if self.transform:
            observation = self.transform(observation)
        mask = _get_mask(self.env, info) if self.masked and not terminated else None
        return [(observation, reward, terminated, truncated, mask)]


class VectorDriver:
    """Follows the three autoreset modes of `gymnasium.vector`."""

    def __init__(self, env: Any, transform: Transform | None, *, masked: bool) -> None:
        from gymnasium.vector import AutoresetMode

        self.env = env
        self.transform = transform
        self.masked = masked
        self.stream_count: int = env.num_envs
        # Vector environments of one class can share their `metadata`, so the attribute comes first.
        mode = getattr(env.unwrapped, "autoreset_mode", env.metadata.get("autoreset_mode", "NextStep"))
        self.autoreset_mode: str = AutoresetMode(mode).value
        self.has_ended = np.zeros(self.stream_count, bool)
        self.actions: list[Any] = [None] * self.stream_count
        self.starts: list[Start] = []

    def reset(self, seed: int | None, is_finished: list[bool]) -> list[Start | None]:
        is_automatic = self.has_ended & (self.autoreset_mode != "Disabled")
        needs_reset = np.array(is_finished) & ~is_automatic
        if seed is not None:
            self._read_batch(*_reseed(self.env, seed))
            self.has_ended[:] = False
        elif needs_reset.any():
            self._read_batch(*self.env.reset(options={"reset_mask": needs_reset}))
        is_resetting = self.has_ended & (self.autoreset_mode == "NextStep")
        return [
            self.starts[stream] if is_finished[stream] and not is_resetting[stream] else None
            for stream in range(self.stream_count)
        ]

    def step(self, actions: list[Any]) -> list[Step | None]:
        from gymnasium.vector.utils import concatenate, create_empty_array

        # A stream that is resetting ignores its action, but needs a valid one.
        self.actions = [old if new is None else new for old, new in zip(self.actions, actions, strict=True)]
        space = self.env.single_action_space
        batch: Any = create_empty_array(space, self.stream_count)
        result = self.env.step(concatenate(space, self.actions, batch))
        observations, rewards, terminated, truncated, info = result
        self._read_batch(observations, info)
        self.has_ended = np.logical_or(terminated, truncated)
        steps: list[Step | None] = []
        for stream, (observation, mask) in enumerate(self.starts):
            if self.has_ended[stream] and self.autoreset_mode == "SameStep":
                observation, mask = self._read_final_observation(info, stream)
            mask = None if terminated[stream] else mask
            step = (observation, rewards[stream], terminated[stream], truncated[stream], mask)
            steps.append(None if actions[stream] is None else step)
        return steps

    def _read_batch(self, observations: Any, info: dict[str, Any]) -> None:
        from gymnasium.vector.utils import iterate

        if self.transform:
            observations = self.transform(observations)
        masks = _get_mask(self.env, info) if self.masked else [None] * self.stream_count
        self.starts = list(zip(iterate(self.env.observation_space, observations), masks, strict=True))

    def _read_final_observation(self, info: dict[str, Any], stream: int) -> Start:
        masks = info.get("final_info", {}).get("action_mask") if self.masked else None
        return info["final_obs"][stream], None if masks is None else masks[stream]


class EvaluationDriver:
    """Calls `prepare` before each reset of another driver."""

    def __init__(self, driver: Driver, prepare: Callable[[], None]) -> None:
        self.driver = driver
        self.prepare = prepare
        self.stream_count = driver.stream_count
        self.masked = driver.masked

    def reset(self, seed: int | None, is_finished: list[bool]) -> list[Start | None]:
        self.prepare()
        return self.driver.reset(seed, is_finished)

    def step(self, actions: list[Any]) -> list[Step | None]:
        return self.driver.step(actions)


def _reseed(env: Any, seed: int) -> Any:
    """Resets `env` with `seed`, which is hashed to 31 bits unless the environment is built in.

    Some simulators take no more bits. A vector environment seeds copy `i` with `seed + i`, so without
    the hash, runs with neighbouring seeds would share episodes.
    """
    if not is_built_in(env):
        seed = int(np.random.SeedSequence(seed).generate_state(1)[0]) >> 1
    return env.reset(seed=seed)


def _get_mask(env: Any, info: dict[str, Any]) -> Any:
    """The action mask, or one for each stream of a vector environment."""
    if "action_mask" in info:
        return info["action_mask"]
    for layer in iter_layers(env):
        if hasattr(layer, "action_masks"):
            return layer.action_masks()
        if hasattr(layer, "env_fns") and all(layer.call("has_wrapper_attr", "action_masks")):
            return layer.call("action_masks")
    raise ValueError('`masked` is set, but the environment has no `info["action_mask"]` or `action_masks()`')
