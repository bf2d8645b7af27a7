"""Plots the CSV files of learning_curves.py, with one panel for each problem and one line for each seed."""

import argparse
import csv
from collections import defaultdict
from pathlib import Path

import matplotlib.pyplot as plt

Curves = dict[str, dict[str, list[tuple[float, float]]]]


def read_curves(paths: list[Path]) -> Curves:
    curves: Curves = defaultdict(lambda: defaultdict(list))
    for path in paths:
        for row in csv.DictReader(path.read_text().splitlines()):
            curves[row["problem"]][row["seed"]].append((int(row["steps"]) / 1000, float(row["score"])))
    return curves


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    arguments = parser.parse_args()
    curves = read_curves(arguments.files)

    plt.rcParams["svg.fonttype"] = "none"
    figure, panels = plt.subplots(
        1, len(curves), figsize=(3 * len(curves), 2.6), squeeze=False, layout="constrained"
    )
    for panel, (problem, runs) in zip(panels[0], curves.items(), strict=True):
        for seed, points in runs.items():
            panel.plot(*zip(*points, strict=True), label=f"seed {seed}")
        panel.set(title=problem, xlabel="thousand steps", xlim=0, ylim=0)
    panels[0][0].set_ylabel("return of the greedy policy")
    figure.legend(*panels[0][0].get_legend_handles_labels(), loc="outside right")
    figure.savefig(arguments.out, metadata={"Date": None})


if __name__ == "__main__":
    main()
