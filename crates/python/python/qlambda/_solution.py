"""The result of `solve`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._notes import Note


@dataclass(frozen=True, eq=False)
class Solution:
    """The values and the policy of a finite model with S states and A actions.

    A field that the query does not produce is `None`.
    """

    values: NDArray[np.float64]
    """The value of each state, which may be infinite. For a model of costs, these are costs."""
    policy: NDArray[np.int64]
    """The index in `actions` of each state's action, or −1 where the process has stopped."""
    error_bound: float
    """A proven bound on the error of every value, or with `average` of every gain."""
    is_minimised: bool
    """Whether lower values are better, as for costs."""
    method: str
    """The method that was used."""
    states: Sequence[Any]
    """The states in the order of `values`: their names or labels, or a range."""
    actions: Sequence[Any]
    """The actions that `policy` indexes: their names or labels, or a range."""
    terminal_states: Sequence[Any] = ()
    """The states that offer no action."""
    notes: Sequence[Note] = ()
    """The facts that qualify the result."""
    start_value: float | None = None
    """The expected value from the start, if the model or `start` states one."""
    gain: float | None = None
    """With `average`, the reward per step, if all states share it or there is a start."""
    gains: NDArray[np.float64] | None = None
    """With `average`, the reward per step from each state."""
    stage_values: NDArray[np.float64] | None = None
    """With `horizon`, the values by stage and state."""
    stage_policies: NDArray[np.int64] | None = None
    """With `horizon`, the actions by stage and state."""
    shadow_price: float | None = None
    """With `constraint`, the derivative of `start_value` with respect to the limit."""
    constraint_total: float | None = None
    """With `constraint`, the expected total of the constrained reward."""
    action_probabilities: NDArray[np.float64] | None = None
    """With `constraint`, the randomised policy as (S, A)."""
    mixture: Sequence[tuple[float, NDArray[np.int64]]] | None = None
    """If no such policy is optimal: probabilities and policies, of which one is drawn at the start."""
    action_values: NDArray[np.float64] | None = None
    """With `explain`, the action values as (S, A), and NaN for an action that is not offered."""
    margins: NDArray[np.float64] | None = None
    """With `explain`, the advantage of each state's action over the second best, or NaN."""
    visits: NDArray[np.float64] | None = None
    """With `explain`, the expected discounted number of visits to each state from the start."""
    totals: dict[str, float] | None = None
    """With `explain`, the expected total of each reward from the start."""
    current: Solution | None = None
    """With `policy`, the same results for that policy."""
