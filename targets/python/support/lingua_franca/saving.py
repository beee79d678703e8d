"""Saves the attributes of a reactor's `self` in one pickle, and restores them."""

from __future__ import annotations

import io
import pickle
from collections.abc import Sequence
from typing import Any

from .failures import StateError


def _given(position: int) -> Any:
    """Stands in a pickle for an object that each run makes anew, such as `self` or an action."""
    raise NotImplementedError


class _Pickler(pickle.Pickler):
    def __init__(self, file: io.BytesIO, given: Sequence[object]) -> None:
        super().__init__(file, 5)
        self._positions = {id(it): position for position, it in enumerate(given)}

    def reducer_override(self, value: object) -> Any:
        position = self._positions.get(id(value))
        return NotImplemented if position is None else (_given, (position,))


class _Unpickler(pickle.Unpickler):
    def __init__(self, saved: bytes, given: Sequence[object]) -> None:
        super().__init__(io.BytesIO(saved))
        self._given = given

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) == (__name__, _given.__name__):
            return self._given.__getitem__
        return super().find_class(module, name)


def _dump(value: object, given: Sequence[object]) -> bytes:
    file = io.BytesIO()
    _Pickler(file, given).dump(value)
    return file.getvalue()


def _attributes(this: object) -> dict[str, Any]:
    """Its state variables and whatever else its code has assigned, but not its parameters."""
    return {name: value for name, value in vars(this).items() if not name.startswith("__lf_")}


def save(this: object, given: Sequence[object], has_hook: bool) -> bytes:
    """A reactor with a hook answers for what cannot be pickled, which is then left out."""
    state, left_out = _attributes(this), list[str]()
    try:
        return _dump((state, left_out), given)
    except Exception:
        pass
    for name, value in list(state.items()):
        try:
            _dump(value, given)
        except Exception as error:
            if not has_hook:
                raise StateError(
                    f"`self.{name}` cannot be pickled: {error}\n"
                    "help: add a `@save` or a `@restore` method, to leave it as `startup` sets it"
                ) from None
            left_out.append(name)
            del state[name]
    return _dump((state, left_out), given)


def restore(this: object, given: Sequence[object], saved: bytes) -> None:
    try:
        state, left_out = _Unpickler(saved, given).load()
    except Exception as error:
        raise StateError(f"its state cannot be unpickled: {error}") from None
    for name in _attributes(this).keys() - state.keys() - set(left_out):
        del vars(this)[name]
    vars(this).update(state)
