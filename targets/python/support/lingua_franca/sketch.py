"""Shows a viewer a value that has no portable type, as JSON. It calls none of the value's own
methods, which might change it, and leaves out what is beyond a limit, to take little time."""

from __future__ import annotations

import enum
import json
import math
import sys
from collections import deque
from collections.abc import Iterable, Iterator
from types import GetSetDescriptorType, MemberDescriptorType
from typing import Any

MOST_PARTS = 1000
MOST_DEPTH = 16
MOST_CHARACTERS = 1000
CUT = "..."
# Each with the method that gives its plain value, whatever a subclass makes of that.
SCALARS: dict[type, Any] = {int: int.__int__, float: float.__float__, str: str.__str__}
COLLECTIONS: tuple[Any, ...] = (list, tuple, set, frozenset, deque, bytes, bytearray)


def encode(value: object) -> list[Any]:
    text = json.dumps(_Sketcher().sketch(value, 0), ensure_ascii=False)
    return [text.encode(errors="replace")]


def _scalar(value: object) -> object:
    if isinstance(value, float) and not math.isfinite(value):
        return json.dumps(value)
    if isinstance(value, str) and len(value) > MOST_CHARACTERS:
        return value[:MOST_CHARACTERS] + CUT
    return value


def _attributes(value: object) -> Iterator[tuple[object, object]]:
    """The public ones that are stored, and not computed."""
    # A class may have a property of that name.
    accesses = (vars(it)["__dict__"] for it in type(value).__mro__ if "__dict__" in vars(it))
    access: Any = next(accesses, None)
    if type(access) in (GetSetDescriptorType, MemberDescriptorType):
        stored = access.__get__(value)
        if isinstance(stored, dict):
            yield from (it for it in dict.items(stored) if not it[0].startswith("_"))
    for kind in reversed(type(value).__mro__):
        for name, slot in vars(kind).items() if "__slots__" in vars(kind) else ():
            if type(slot) is MemberDescriptorType and not name.startswith("_"):
                try:
                    yield name, slot.__get__(value)
                except AttributeError:
                    continue


class _Sketcher:
    def __init__(self) -> None:
        self._left = MOST_PARTS
        self._numpy = sys.modules.get("numpy")

    def sketch(self, value: Any, depth: int) -> object:
        kind, self._left = type(value), self._left - 1
        if value is None or kind is bool:
            return value
        if depth > MOST_DEPTH:
            return CUT
        if issubclass(kind, enum.Enum):
            return value._name_
        for base, plain in SCALARS.items():
            if issubclass(kind, base):
                return _scalar(plain(value))
        if self._numpy and issubclass(kind, self._numpy.ndarray | self._numpy.generic):
            array = self._numpy.asarray(value)
            if math.prod(length or 1 for length in array.shape) > self._left:
                return f"<{array.dtype}{list(array.shape)}>"
            return self.sketch(array.tolist(), depth + 1)
        if issubclass(kind, dict):
            return self._fields(dict.items(value), depth)
        if issubclass(kind, tuple) and hasattr(kind, "_fields"):
            return self._fields(zip(kind._fields, tuple.__iter__(value), strict=False), depth)
        for base in COLLECTIONS:
            if issubclass(kind, base):
                return self._items(base.__iter__(value), depth)
        return self._fields(_attributes(value), depth) or f"<{kind.__name__}>"

    def _items(self, items: Iterable[object], depth: int) -> list[object]:
        shown: list[object] = []
        for item in items:
            if self._left <= 0:
                return [*shown, CUT]
            shown.append(self.sketch(item, depth + 1))
        return shown

    def _fields(self, fields: Iterable[tuple[object, object]], depth: int) -> dict[str, object]:
        shown: dict[str, object] = {}
        for key, item in fields:
            if self._left <= 0:
                return {**shown, CUT: CUT}
            name = self.sketch(key, depth + 1)
            shown[name if isinstance(name, str) else json.dumps(name)] = self.sketch(
                item, depth + 1
            )
        return shown
