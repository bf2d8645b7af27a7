"""What `learn` reports while it runs."""

import sys
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Progress:
    """The state of training. The totals include earlier calls of `learn`."""

    steps: int
    episodes: int
    seconds: float
    last_return: float | None
    """The return of the latest training episode."""
    best_return: float | None
    """The mean return of the best policy on `eval_env`."""


class ProgressBar:
    """A bar on `sys.stderr`."""

    def __init__(self, first_step: int, step_count: int) -> None:
        self._bar = create_bar(total=step_count, unit="step", unit_scale=True)
        self._first_step = first_step

    def update(self, progress: Progress) -> None:
        returns = {"return": progress.last_return, "best": progress.best_return}
        self._bar.set_postfix(
            {key: value for key, value in returns.items() if value is not None}, refresh=False
        )
        self._bar.update(min(progress.steps - self._first_step, self._bar.total) - self._bar.n)

    def close(self) -> None:
        self._bar.close()


def create_bar(**options: Any) -> Any:
    """A tqdm bar without a monitor thread."""
    # Importing tqdm takes longer than a short run.
    from tqdm import tqdm

    return type("tqdm", (tqdm,), {"monitor_interval": 0})(miniters=1, **options)


def is_terminal() -> bool:
    return sys.stderr is not None and sys.stderr.isatty()
