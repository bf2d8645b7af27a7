"""The command's problems as Gymnasium environments, and files that pass between the two interfaces."""

import json
import pickle
import platform
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path
from typing import Any

import gymnasium as gym
import pytest
from gymnasium.utils.env_checker import check_env
from support import AgentClass, compute_mean_return

from qlambda import NeuralQ, Tabular, load_plant, make_environment

REPOSITORY = Path(__file__).parents[3]
COMMAND = REPOSITORY / "target" / "debug" / "qlambda"

needs_command = pytest.mark.skipif(not COMMAND.exists(), reason="`cargo build` has not been run")
# `check_env` recommends bounded observations, normalised actions and a registered id.
pytestmark = pytest.mark.filterwarnings("ignore:.*WARN")


def run_command(*arguments: Any) -> Any:
    result = subprocess.run([COMMAND, *map(str, arguments), "--json"], capture_output=True, check=False)
    assert result.returncode == 0, result.stderr.decode()
    return json.loads(result.stdout)


@pytest.mark.parametrize("problem", ["Pendulum-v1", "CartPole-v1", "swing-up", "FrozenLake-v1", "navigation"])
def test_a_problem_follows_the_gymnasium_interface(problem: str) -> None:
    env = make_environment(problem)
    with pytest.raises(RuntimeError, match="call `reset`"):
        env.step(env.action_space.sample())
    check_env(env)
    assert pickle.loads(pickle.dumps(env)).observation_space == env.observation_space


def test_a_map_is_a_navigation_problem(tmp_path: Path) -> None:
    (tmp_path / "room.map").write_text("type octile\nheight 8\nwidth 8\nmap\n" + "........\n" * 8)
    env = make_environment(tmp_path / "room.map")
    check_env(env)
    assert NeuralQ(env).learn(10).predict(env.reset()[0]).shape == (2,)


@pytest.fixture
def plant_path(tmp_path: Path) -> Path:
    """The plant file of the example, beside its compiled FMU."""
    if sys.platform != "linux":
        pytest.skip("the example FMU is built for Linux")
    example, library = REPOSITORY / "examples" / "tanks", tmp_path / "tanks.so"
    subprocess.run(["cc", "-shared", "-fPIC", example / "tanks.c", "-lm", "-o", library], check=True)
    with zipfile.ZipFile(tmp_path / "tanks.fmu", "w") as archive:
        archive.write(example / "modelDescription.xml", "modelDescription.xml")
        archive.write(library, f"binaries/{platform.machine()}-linux/tanks.so")
    return Path(shutil.copy(example / "tanks.toml", tmp_path))


def test_a_plant_follows_the_gymnasium_interface(plant_path: Path) -> None:
    with load_plant(plant_path) as env:
        check_env(env)
        assert pickle.loads(pickle.dumps(NeuralQ(env).learn(10))).learn(10).steps == 20
    with pytest.raises(FileNotFoundError, match="absent"):
        load_plant(plant_path.with_name("absent.toml"))


@needs_command
def test_a_plant_gives_the_curve_of_the_command(plant_path: Path) -> None:
    expected = run_command("train", plant_path, "--seed=5", "--steps=1000")
    agent = NeuralQ(load_plant(plant_path), seed=5).learn(1000)
    assert agent.report["episode_returns"] == expected["episode_returns"]


def test_a_bad_problem_or_setting_is_named() -> None:
    with pytest.raises(ValueError, match="swing-up"):
        make_environment("swingup")
    with pytest.raises(ValueError, match="problem.mass"):
        make_environment("swing-up", mass=-1)


@needs_command
@pytest.mark.parametrize(
    ("agent_class", "problem", "settings"),
    [
        (NeuralQ, "swing-up", {"mass": 0.8}),
        (NeuralQ, "CartPole-v1", {}),
        (NeuralQ, "navigation", {}),
        (Tabular, "Taxi-v4", {}),
    ],
)
def test_the_same_seed_gives_the_curve_of_the_command(
    agent_class: AgentClass, problem: str, settings: dict[str, float]
) -> None:
    options = [f"--set=problem.{key}={value}" for key, value in settings.items()]
    expected = run_command("train", problem, "--seed=5", "--steps=2000", *options)
    report = agent_class(make_environment(problem, **settings), seed=5).learn(2000).report
    for key in ("agent", "settings", "steps", "episode_steps", "episode_returns"):
        assert report[key] == expected[key]


@needs_command
@pytest.mark.parametrize(
    ("agent_class", "problem", "min_return"),
    [(NeuralQ, "Pendulum-v1", -300), (NeuralQ, "CartPole-v1", 400), (Tabular, "CliffWalking-v1", -13)],
)
def test_python_opens_the_files_of_the_command(
    agent_class: AgentClass, problem: str, min_return: float, tmp_path: Path
) -> None:
    report = run_command("train", problem, "--save", tmp_path / "agent")
    env = gym.make(problem, max_episode_steps=500 if agent_class is Tabular else None)
    agent = agent_class.load(tmp_path / "agent", env)
    assert agent.report["episode_returns"] == report["episode_returns"]
    assert compute_mean_return(agent.predict, env, 5) >= min_return
    assert agent.learn(100).steps == report["steps"] + 100


@needs_command
def test_the_command_opens_the_files_of_python(tmp_path: Path) -> None:
    path = tmp_path / "agent"
    NeuralQ(gym.make("Pendulum-v1")).learn(8000).save(path)
    assert run_command("evaluate", path)["mean_return"] > -300
    run_command("train", "--resume", path, "--steps=100", "--save", path)
    agent = NeuralQ.load(path)
    assert agent.steps == 8100
    assert agent.predict([1, 0, 0]) in gym.make("Pendulum-v1").action_space


def test_an_environment_with_a_changed_parameter_is_not_the_built_in_problem() -> None:
    env = gym.make("Pendulum-v1")
    assert NeuralQ(env).learn(10).report["problem"] == "Pendulum-v1"
    env.unwrapped.m = 3.0
    assert NeuralQ(env).learn(10).report["problem"] == "Pendulum-v1 (modified)"
