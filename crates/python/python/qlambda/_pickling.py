"""Pickles environments together with the changes made since their construction.

Gymnasium's `EzPickle`, which MuJoCo and Box2D environments use, keeps only the constructor's arguments.
"""

import io
from typing import Any

import cloudpickle


def pickle_environment(value: Any) -> tuple[bytes, list[str]]:
    """Returns the pickle of `value`, and the names of the attributes that it could not keep."""
    stream = io.BytesIO()
    pickler = _EnvironmentPickler(stream)
    pickler.dump(value)
    return stream.getvalue(), pickler.omitted_attributes


class _EnvironmentPickler(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, stream: io.BytesIO) -> None:
        super().__init__(stream)
        self.omitted_attributes: list[str] = []

    def reducer_override(self, value: Any) -> Any:
        if getattr(getattr(type(value), "__getstate__", None), "__qualname__", "") != "EzPickle.__getstate__":
            return super().reducer_override(value)
        attributes = {name: item for name, item in vars(value).items() if _is_picklable(item)}
        self.omitted_attributes += [name for name in vars(value) if name not in attributes]
        arguments = (type(value), value._ezpickle_args, value._ezpickle_kwargs)
        return _construct_environment, arguments, attributes, None, None, _restore_attributes


def _is_picklable(value: Any) -> bool:
    try:
        cloudpickle.dumps(value)
    except Exception:
        return False
    return True


def _construct_environment(environment_class: type, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    return environment_class(*args, **kwargs)


def _restore_attributes(env: Any, attributes: dict[str, Any]) -> None:
    vars(env).update(attributes)
