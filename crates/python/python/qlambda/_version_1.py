"""Pickles of version 1. The Rust crate `formats` upgrades the learner's bytes within them."""

import pickle
from typing import Any

from ._native import Session
from ._pickling import pickle_environment


class Pause:
    """Where `learn` stopped. Pickles of version 1 name this class as `qlambda._agents.Pause`."""

    fingerprint: tuple[str, bool]


def upgrade_state(state: dict[str, Any], is_tabular: bool) -> dict[str, Any]:
    """Converts the state of a pickled agent. Its next call of `learn` starts a new episode."""
    attributes = dict(state)
    session = Session.from_bytes(attributes.pop("_learner"), is_tabular)
    pause: Pause | None = attributes.pop("_pause")
    session.restore_history(list(attributes.pop("episode_returns")), pause.fingerprint[1] if pause else None)
    environment, _ = pickle_environment((pickle.loads(attributes.pop("_env")), None, None, None))
    return {**attributes, "_session": session.to_bytes(), "_environment": environment}
