"""A user's policy, which may keep state within an episode."""

import copy
from typing import Any


class PolicyInstances:
    """Gives each stream its own copy of a policy that has a `reset` method. Any other is shared."""

    def __init__(self, policy: Any) -> None:
        self._prototype = policy
        self._instances: dict[int, Any] = {}
        self.is_stateful = hasattr(policy, "reset")

    def reset(self, stream: int) -> None:
        """Starts an episode in `stream`."""
        if self.is_stateful:
            if stream not in self._instances:
                self._instances[stream] = copy.deepcopy(self._prototype)
            self._instances[stream].reset()

    def compute_action(self, stream: int, observation: Any) -> Any:
        if self.is_stateful and stream not in self._instances:
            self.reset(stream)
        return self._instances.get(stream, self._prototype)(observation)


def convert_policy(name: str, policy: Any) -> Any:
    """Checks that `policy` is callable, and replaces an agent with its controller."""
    if hasattr(policy, "build_controller"):
        return policy.build_controller()
    if not callable(policy):
        raise TypeError(f"`{name}` is {policy!r}, but must be an agent or a function of the observation")
    return policy
