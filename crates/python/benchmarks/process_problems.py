"""The plants of `process_results.py`, which have dead times, unmeasured states and unknown loads."""

from collections import deque
from dataclasses import dataclass
from typing import Any

import gymnasium as gym
import numpy as np
from control_problems import Array, Info, Step

DEAD_TIME_STEPS = 3


@dataclass
class Pid:
    """One loop for each of `error_indices`. The gains are per step, as those of the built-in baseline are."""

    error_indices: list[int]
    kp: float
    ki: float
    kd: float
    bias: float
    limits: tuple[float, float]

    def reset(self) -> None:
        self.error_sum, self.filtered_change = np.zeros((2, len(self.error_indices)))
        self.last_error: Array | None = None

    def __call__(self, observation: Array) -> Array:
        error = observation[self.error_indices]
        if self.last_error is not None:
            self.filtered_change = 0.9 * self.filtered_change + 0.1 * (error - self.last_error)
        self.last_error = error
        demand = self.bias + self.kp * error + self.ki * self.error_sum + self.kd * self.filtered_change
        action = demand.clip(*self.limits)
        self.error_sum += np.where(action == demand, error, 0)
        return action

    def get_baseline_setting(self) -> dict[str, Any]:
        return {"pid": {key: getattr(self, key) for key in ("error_indices", "kp", "ki", "kd", "bias")}}


class Process(gym.Env[Array, Array]):
    """A plant whose cost is the integral of its errors' magnitudes. `info["error"]` is free of noise."""

    episode_length: int
    time_weight: float
    resting_action: Array
    pid: Pid
    error: Array

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Array, Info]:
        super().reset(seed=seed)
        self.remaining_steps = self.episode_length
        self.delayed_actions = deque([self.resting_action] * DEAD_TIME_STEPS)
        self.sample_start()
        return self.measure_state(), {}

    def step(self, action: Array) -> Step:
        self.delayed_actions.append(np.clip(action, *self.pid.limits))
        self.advance_state(self.delayed_actions.popleft())
        self.remaining_steps -= 1
        cost = self.time_weight * float(np.abs(self.error).sum())
        return self.measure_state(), -cost, False, self.remaining_steps == 0, {"error": self.error}

    def sample_start(self) -> None:
        raise NotImplementedError

    def advance_state(self, action: Array) -> None:
        raise NotImplementedError

    def measure_state(self) -> Array:
        raise NotImplementedError


class FourTanks(Process):
    """Johansson (2000), sampled every 3 s. It observes the two lower levels in cm, and their errors."""

    observation_space = gym.spaces.Box(
        np.array([0.0, 0, -6, -6]), np.array([20.0, 20, 6, 6]), dtype=np.float64
    )
    action_space = gym.spaces.Box(0, 10, (2,), np.float64)
    episode_length, time_weight, resting_action = 200, 1.0, np.full(2, 3.0)
    pid = Pid([2, 3], kp=0.8, ki=0.04, kd=0, bias=3, limits=(0, 10))

    TANK_AREAS = np.array([28, 32, 28, 32])
    OUTLET_AREAS = np.array([0.071, 0.057, 0.071, 0.057])
    # The flow into each tank for one volt on each pump.
    PUMP_FLOWS = np.array([[0.7, 0], [0, 0.6], [0, 0.4], [0.3, 0]]) * [3.33, 3.35]

    def sample_start(self) -> None:
        self.levels = np.array([12.4, 12.7, 1.8, 1.4])
        self.set_points = self.np_random.uniform(10.5, 14.5) + self.np_random.uniform(-0.5, 0.5, 2)
        self.voltage_offsets = self.np_random.uniform(-0.6, 0.6, 2)

    def advance_state(self, action: Array) -> None:
        drains = self.OUTLET_AREAS * np.sqrt(2 * 981 * self.levels)
        net_flows = self.PUMP_FLOWS @ (action + self.voltage_offsets).clip(min=0) - drains
        net_flows[:2] += drains[2:]
        self.levels = (self.levels + 3 * net_flows / self.TANK_AREAS).clip(0, 20)
        self.error = self.set_points - self.levels[:2]

    def measure_state(self) -> Array:
        readings = self.np_random.normal(self.levels[:2], 0.05)
        return np.concatenate([readings, self.set_points - readings])


class Servo(Process):
    """A mass with friction between end stops, sampled at 1 kHz. The observation is its position error."""

    observation_space = gym.spaces.Box(-3, 3, (1,), np.float64)
    action_space = gym.spaces.Box(-1, 1, (1,), np.float64)
    episode_length, time_weight, resting_action = 4000, 1e-3, np.zeros(1)
    pid = Pid([0], kp=20, ki=0.04, kd=3500, bias=0, limits=(-1, 1))

    def sample_start(self) -> None:
        self.error = self.np_random.uniform(-1, 1, 1)
        self.load, self.speed = self.np_random.uniform(-0.2, 0.2), 0.0

    def advance_state(self, action: Array) -> None:
        self.speed += 1e-3 * (4 * (action[0] + self.load) - 0.5 * self.speed)
        self.error = self.error - 1e-3 * self.speed
        if abs(self.error[0]) > 3:
            self.error, self.speed = self.error.clip(-3, 3), 0.0

    def measure_state(self) -> Array:
        return self.error + self.np_random.normal(0, 1e-4)
