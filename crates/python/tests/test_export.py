"""Exported ONNX models pass the checker, and agree with the controller in a closed loop."""

import subprocess
from pathlib import Path

import gymnasium as gym
import numpy as np
import onnx
import onnxruntime
import pytest

import qlambda
from qlambda._agents import create_agent

STEP_COUNT = 10_000
PID = {"pid": {"error_indices": [1], "kp": -1, "ki": -0.05, "kd": -2}}
MEMORY = {"history_length": 2, "integrated_observations": [1], "action_repeat": 3}


def load_model(agent, path):
    agent.export(path)
    onnx.checker.check_model(path, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(path, options)


def create_state(model, batch_size):
    states = [value for value in model.get_inputs() if value.name == "state"]
    return {value.name: np.zeros((batch_size, value.shape[1]), np.float32) for value in states}


@pytest.mark.parametrize(
    ("problem", "agent_name", "settings"),
    [
        ("Pendulum-v1", "neural-q", {}),
        ("Pendulum-v1", "neural-q", {"head": "actor-critic"}),
        ("Pendulum-v1", "neural-q", {**MEMORY, "baseline": PID}),
        ("swing-up", "neural-q", MEMORY),
        ("swing-up", "online-tiles", {}),
        ("CartPole-v1", "neural-q", {"action_repeat": 2}),
        ("Acrobot-v1", "linear-sarsa", {"tilings": 2}),
    ],
)
def test_onnx_agrees_in_a_closed_loop(problem, agent_name, settings, tmp_path):
    env = qlambda.make_environment(problem)
    agent = create_agent(agent_name, env, 0, settings).learn(2_000)
    model, controller = load_model(agent, tmp_path / "pump.onnx"), agent.build_controller()
    space = env.action_space
    tolerance = 1e-4 * (space.high - space.low) if isinstance(space, gym.spaces.Box) else 0

    is_over, differences = True, 0
    for _ in range(STEP_COUNT):
        if is_over:
            (observation, _), state = env.reset(), create_state(model, 1)
            controller.reset()
        observation = observation.astype(np.float32)
        action, *next_state = model.run(None, {"observation": observation[None], **state})
        state = dict(zip(state, next_state, strict=True))
        expected = controller(observation)
        differences += not np.all(np.abs(action[0] - expected) <= tolerance)
        observation, _, terminated, truncated, _ = env.step(expected)
        is_over = terminated or truncated
    # Rounding may decide a tie between two wires, actions or tiles either way.
    assert differences <= STEP_COUNT // 1000


def test_an_invalid_row_gives_nan_and_keeps_its_state(tmp_path):
    model = load_model(qlambda.NeuralQ(gym.make("Pendulum-v1"), **MEMORY), tmp_path / "pump.onnx")
    observations = np.array([[1, 0.5, 8], [1, 0.5, np.inf], [np.nan, 0.5, 0]], np.float32)
    action, next_state = model.run(None, {"observation": observations, **create_state(model, 3)})
    assert action[0] == action[1]
    assert np.isnan(action[2])
    assert next_state[0].any()
    assert not next_state[2].any()


def test_c_with_an_external_baseline_passes_its_self_test(tmp_path: Path):
    agent = qlambda.NeuralQ(gym.make("Pendulum-v1"), baseline=lambda x: -x[2:], history_length=1)
    agent.learn(1_000).export(tmp_path / "pump.c")
    assert "On entry, `action` must hold" in (tmp_path / "pump.h").read_text()
    subprocess.run(["cc", "-DPUMP_SELF_TEST", "pump.c", "-lm"], cwd=tmp_path, check=True)
    assert subprocess.run([tmp_path / "a.out"], check=False).returncode == 0


def test_a_header_of_the_user_is_not_replaced(tmp_path):
    agent = qlambda.NeuralQ(gym.make("Pendulum-v1"))
    for _ in range(2):
        agent.export(tmp_path / "pump.c")
    (tmp_path / "own.h").write_text("int own(void);")
    with pytest.raises(ValueError, match="did not generate"):
        agent.export(tmp_path / "own.c")
    assert (tmp_path / "own.h").read_text() == "int own(void);"


def test_a_policy_that_needs_masks_is_not_exported(tmp_path):
    with pytest.raises(ValueError, match="mask"):
        qlambda.Tabular(gym.make("Taxi-v4")).learn(100, masked=True).export(tmp_path / "policy.csv")
