"""Reinforcement learning on ordinary CPUs.

`NeuralQ` learns a controller for continuous observations, `Tabular` learns a table for discrete
ones, and `solve` finds the optimal policy of a finite model.
"""

from ._agents import NeuralQ, Tabular
from ._experiments import ExperimentResults, TuningResults, run_experiment, tune_settings
from ._native import Controller
from ._notes import Note
from ._problems import load_plant, make_environment
from ._progress import Progress
from ._solution import Solution
from ._solve import solve

__all__ = [
    "Controller",
    "ExperimentResults",
    "NeuralQ",
    "Note",
    "Progress",
    "Solution",
    "Tabular",
    "TuningResults",
    "load_plant",
    "make_environment",
    "run_experiment",
    "solve",
    "tune_settings",
]
