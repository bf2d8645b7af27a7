"""The problems of `learning_curves.py`: regulators, and DeepMind Control tasks as Gymnasium environments."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray
from scipy.linalg import solve_discrete_are
from scipy.signal import cont2discrete

Array = NDArray[np.float64]
Info = dict[str, Any]
Policy = Callable[[Array], Array]
Step = tuple[Array, float, bool, bool, Info]


@dataclass
class Regulator(gym.Env[Array, Array]):
    """200 steps of `x' = transition(x, u)` at the cost `state_weights · x² + action_weights · u²`.

    The state starts within ±`start_limits`. `state_limits` is only declared, not enforced.
    """

    transition: Callable[[Array, Array], Array]
    state_weights: list[float]
    action_weights: list[float]
    start_limits: list[float]
    state_limits: list[float]
    action_limits: list[float]
    is_linear: bool = True

    def __post_init__(self) -> None:
        self.observation_space, self.action_space = (
            gym.spaces.Box(-np.array(limits, float), np.array(limits, float), dtype=np.float64)
            for limits in (self.state_limits, self.action_limits)
        )

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Array, Info]:
        super().reset(seed=seed)
        self.state = self.np_random.uniform(np.negative(self.start_limits), self.start_limits)
        self.remaining_steps = 200
        return self.state, {}

    def step(self, action: Array) -> Step:
        action = np.clip(action, np.negative(self.action_limits), self.action_limits)
        cost = np.dot(self.state_weights, self.state**2) + np.dot(self.action_weights, action**2)
        self.state = self.transition(self.state, action)
        self.remaining_steps -= 1
        return self.state, -float(cost), False, self.remaining_steps == 0, {}

    def compute_lqr(self) -> Policy:
        """The optimal controller without action limits, if `is_linear`."""
        state_count, action_count = len(self.state_weights), len(self.action_weights)
        columns = [
            self.transition(*np.split(unit, [state_count])) for unit in np.eye(state_count + action_count)
        ]
        a, b = np.split(np.column_stack(columns), [state_count], axis=1)
        action_cost = np.diag(self.action_weights)
        cost_to_go = solve_discrete_are(a, b, np.diag(self.state_weights), action_cost)
        gain = np.linalg.inv(action_cost + b.T @ cost_to_go @ b) @ b.T @ cost_to_go @ a
        return lambda state: -gain @ state


def discretise(a: Any, b: Any, sample_time: float) -> Callable[[Array, Array], Array]:
    """`dx/dt = a x + b u` under a zero-order hold."""
    a, b, *_ = cont2discrete((np.array(a, float), np.array(b, float), np.eye(len(a)), 0), sample_time)
    return lambda state, action: a @ state + b @ action


def create_double_integrator() -> Regulator:
    return Regulator(discretise([[0, 1], [0, 0]], [[0], [1]], 0.05), [1, 0.1], [0.1], [1, 1], [3, 3], [5])


def create_dc_motor() -> Regulator:
    transition = discretise([[0, 1, 0], [0, -1, 10], [0, -2, -20]], [[0], [0], [20]], 0.02)
    return Regulator(transition, [1, 0.01, 0.001], [0.01], [1, 1, 1], [3, 15, 12], [12])


def create_cart_pole() -> Regulator:
    a = [[0, 1, 0, 0], [0, 0, -0.98, 0], [0, 0, 0, 1], [0, 0, 21.56, 0]]
    transition = discretise(a, [[0], [1], [0], [-2]], 0.02)
    return Regulator(transition, [1, 0.1, 10, 0.1], [0.01], [0.5, 0.3, 0.1, 0.3], [2.4, 4, 0.6, 4], [15])


def create_quadrotor() -> Regulator:
    """At hover. Three each of position, velocity, attitude and angular rate; thrust and three torques."""
    a = np.diag([1.0, 1, 1, 0, 0, 0, 1, 1, 1], k=3)
    a[[3, 4], [7, 6]] = 9.81, -9.81
    b = np.zeros((12, 4))
    b[[5, 9, 10, 11], range(4)] = 1, 100, 100, 50

    def repeat_for_axes(*values: float) -> list[float]:
        return [value for value in values for _ in range(3)]

    return Regulator(
        discretise(a, b, 0.02),
        state_weights=repeat_for_axes(1, 0.1, 1, 0.05),
        action_weights=[0.05, 10, 10, 10],
        start_limits=repeat_for_axes(0.5, 0.3, 0.1, 0.2),
        state_limits=repeat_for_axes(3, 4, 0.8, 5),
        action_limits=[5, 0.3, 0.3, 0.3],
    )


def create_planar_quadrotor() -> Regulator:
    """Two positions and a tilt of up to 2 rad, then their rates; two rotors' thrusts above hover."""

    def compute_rates(state: Array, thrusts: Array) -> Array:
        tilt, lift = state[2], 9.81 + thrusts.sum()
        return np.r_[
            state[3:], -lift * np.sin(tilt), lift * np.cos(tilt) - 9.81, 8 * (thrusts[0] - thrusts[1])
        ]

    def integrate_midpoint(state: Array, thrusts: Array) -> Array:
        return state + 0.03 * compute_rates(state + 0.015 * compute_rates(state, thrusts), thrusts)

    weights = [1, 1, 1, 0.1, 0.1, 0.02]
    return Regulator(
        integrate_midpoint, weights, [0.02] * 2, [2] * 6, [8, 8, 4, 10, 10, 20], [4.9] * 2, False
    )


class Throw(gym.Env[Array, Array]):
    """The first action is a launch speed. The only cost, the distance from a target, comes 40 steps later."""

    observation_space = gym.spaces.Box(
        np.array([4.0, 0, 0, 0]), np.array([16.0, 20, 10, 1]), dtype=np.float64
    )
    action_space = gym.spaces.Box(0, 10, (1,), np.float64)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Array, Info]:
        super().reset(seed=seed)
        self.target = self.np_random.uniform(4, 16)
        self.step_count = 0
        return np.array([self.target, 0, 0, 0]), {}

    def step(self, action: Array) -> Step:
        if self.step_count == 0:
            self.speed = float(action[0])
        self.step_count += 1
        distance = self.speed * self.step_count / 20
        has_landed = self.step_count == 40
        reward = -abs(distance - self.target) if has_landed else 0.0
        return (
            np.array([self.target, distance, self.speed, self.step_count / 40]),
            reward,
            has_landed,
            False,
            {},
        )


class DeepMindControl(gym.Env[Array, Array]):
    """A task of `dm_control`'s suite, from its state, with each action repeated twice."""

    def __init__(self, domain: str, task: str) -> None:
        os.environ.setdefault("MUJOCO_GL", "disable")
        from dm_control import suite

        self.simulator = suite.load(domain, task)
        actions = self.simulator.action_spec()
        self.action_space = gym.spaces.Box(actions.minimum, actions.maximum, dtype=np.float64)
        self.observation_space = gym.spaces.Box(-np.inf, np.inf, self.reset()[0].shape, np.float64)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Array, Info]:
        if seed is not None:
            self.simulator.task.random.seed(seed)
        return flatten_observation(self.simulator.reset().observation), {}

    def step(self, action: Array) -> Step:
        first, second = self.simulator.step(action), self.simulator.step(action)
        return flatten_observation(second.observation), first.reward + second.reward, False, second.last(), {}


def flatten_observation(parts: dict[str, Array]) -> Array:
    return np.concatenate([np.ravel(part) for part in parts.values()])


PLANTS: dict[str, Callable[[], gym.Env[Array, Array]]] = {
    "double-integrator": create_double_integrator,
    "wide-limits": lambda: replace(create_double_integrator(), action_limits=[200]),
    "dc-motor": create_dc_motor,
    "cart-pole": create_cart_pole,
    "quadrotor": create_quadrotor,
    "planar-quadrotor": create_planar_quadrotor,
    "throw": Throw,
}


def create_environment(name: str) -> gym.Env[Array, Array]:
    """A key of `PLANTS`, a DeepMind Control task such as `dmc/finger-spin`, or a Gymnasium id."""
    if name in PLANTS:
        return PLANTS[name]()
    if name.startswith("dmc/"):
        return DeepMindControl(*name.removeprefix("dmc/").split("-"))
    return gym.make(name)
