"""An existing controller that guides the first steps of `NeuralQ`."""

import operator
from typing import Any

from ._policies import PolicyInstances, convert_policy


class Adviser(PolicyInstances):
    """Calls the advising policy until it expires."""

    def __init__(self, policy: Any, lifetime: int) -> None:
        super().__init__(convert_policy("advice", policy))
        if operator.index(lifetime) < 1:
            raise ValueError(f"`advice_steps` is {lifetime}, but must be at least 1")
        self.lifetime = lifetime

    def advise(self, stream: int, observation: Any, step_count: int) -> tuple[Any, float] | None:
        """The advised action and its weight, which falls from 1 to 0 over the lifetime."""
        if step_count >= self.lifetime:
            return None
        action = self.compute_action(stream, observation)
        return None if action is None else (action, 1 - step_count / self.lifetime)
