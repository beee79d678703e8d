"""Calls a reactor's library, with values in the wire format. Times are nanoseconds."""

from __future__ import annotations

import ctypes
import dataclasses
import datetime
import enum
import io
import json
import math
import numbers
import os
import struct
import threading
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

# A format of `struct` for a number, "string", or a kind and its parts, as in ("list", "d").
Type = str | tuple[Any, ...]
_Self = TypeVar("_Self", bound="Instance")


class Error(Exception):
    """A call has failed."""


def _put(ty: Type, value: Any, to: bytearray) -> None:
    match ty:
        case "string":
            _put(("list", "B"), value.encode(), to)
        case str():
            to += struct.pack("<" + ty, value)
        case ("enum", kind):
            _put("I", (kind[value] if isinstance(value, str) else kind(value)).value, to)
        case ("struct", kind, *types):
            whole = kind(**value) if isinstance(value, Mapping) else value
            for field, item in zip(dataclasses.fields(kind), types, strict=True):
                _put(item, getattr(whole, field.name), to)
        case ("optional", item):
            _put("?", value is not None, to)
            if value is not None:
                _put(item, value, to)
        case ("list", item):
            _put("Q", len(value), to)
            _put(("array", item, len(value)), value, to)
        case ("array", _, length) if len(value) != length:
            raise ValueError(f"it needs {length} items, and has {len(value)}")
        case ("array", "B", _) if isinstance(value, bytes | bytearray):
            to += value
        case ("array", item, _):
            for each in value:
                _put(item, each, to)
        case ("tensor", item, rank):
            import numpy

            given = numpy.asarray(value)
            array = given.astype("<" + item)
            if item not in "efd" and not numpy.array_equal(array, given):
                raise ValueError("its type cannot hold these numbers")
            _put(("array", "Q", rank), array.shape, to)
            to += array.tobytes()


def _take(ty: Type, source: io.BytesIO) -> Any:
    match ty:
        case "string":
            return _take(("list", "B"), source).decode(errors="replace")
        case str():
            return struct.unpack("<" + ty, source.read(struct.calcsize("<" + ty)))[0]
        case ("enum", kind):
            return kind(_take("I", source))
        case ("struct", kind, *types):
            return kind(*(_take(item, source) for item in types))
        case ("optional", item):
            return _take(item, source) if _take("?", source) else None
        case ("list", "B"):
            return source.read(_take("Q", source))
        case ("list", item):
            return _take(("array", item, _take("Q", source)), source)
        case ("array", item, length):
            return [_take(item, source) for _ in range(length)]
        case ("tensor", item, rank):
            import numpy

            shape = _take(("array", "Q", rank), source)
            data = source.read(math.prod(shape) * struct.calcsize("<" + item))
            return numpy.frombuffer(data, "<" + item).reshape(shape)


def _nanoseconds(time: int | datetime.timedelta) -> int:
    nanos: Any = time
    if isinstance(time, datetime.timedelta):
        nanos = time // datetime.timedelta(microseconds=1) * 1000
    if not isinstance(nanos, numbers.Integral) or not 0 <= int(nanos) < 2**63:
        raise Error(f"{time!r} is not a time; give whole nanoseconds, or a timedelta")
    return int(nanos)


def _plain(value: Any) -> Any:
    if isinstance(value, enum.Enum):
        return value.name
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return dataclasses.asdict(value)
    return list(value) if isinstance(value, bytes) else value.tolist()


def _spell(value: Any, is_time: bool) -> str:
    """As a flag has it."""
    if isinstance(value, str | enum.Enum):
        return value.name if isinstance(value, enum.Enum) else value
    if is_time or isinstance(value, datetime.timedelta):
        return f"{_nanoseconds(value)} ns"
    return json.dumps(value, default=_plain)


class Library:
    def __init__(self, name: str) -> None:
        folder = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
        library = ctypes.CDLL(os.path.join(folder, f"lib{name}.so"))
        handle, size, time, flag = ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int64, ctypes.c_bool

        def declare(verb: str, result: Any, *arguments: Any) -> Any:
            return ctypes.CFUNCTYPE(result, *arguments)((f"{name}_{verb}", library))

        self.create = declare("create", handle, ctypes.POINTER(ctypes.c_char_p))
        self.error = declare("error", ctypes.c_char_p, handle)
        self.advance_to = declare("advance_to", flag, handle, time)
        self.next_event = declare("next_event", time, handle)
        self.has_ended = declare("has_ended", flag, handle)
        self.stop = declare("stop", flag, handle)
        self.destroy = declare("destroy", None, handle)
        self.write = declare("write", flag, handle, size, ctypes.c_char_p, size)
        self.read = declare(
            "read", handle, handle, size, ctypes.POINTER(size), ctypes.POINTER(flag)
        )


class Instance:
    """What every reactor can do. Threads that share one take turns."""

    _handle: int | None = None

    def __init__(
        self, library: Library, parameters: Mapping[str, Any], times: Sequence[str]
    ) -> None:
        self._library, self._turn = library, threading.Lock()
        texts = [f"{name}={_spell(it, name in times)}".encode() for name, it in parameters.items()]
        self._handle = library.create((ctypes.c_char_p * (len(texts) + 1))(*texts))
        if error := library.error(self._handle):
            self.close()
            raise Error(error.decode(errors="replace"))

    def _open(self) -> int:
        if self._handle is None:
            raise Error("the reactor is closed")
        return self._handle

    def _call(self, function: Any, *arguments: object) -> None:
        with self._turn:
            if not function(self._open(), *arguments):
                raise Error(self._library.error(self._handle).decode(errors="replace"))

    def advance_to(self, time: int | datetime.timedelta) -> None:
        """Runs all events up to and at this time. The inputs that were set are present at it."""
        self._call(self._library.advance_to, _nanoseconds(time))

    def next_event(self) -> int | None:
        """The time of its next event, if it has one."""
        with self._turn:
            time: int = self._library.next_event(self._open())
        return time if time < 2**63 - 1 else None

    def has_ended(self) -> bool:
        """Whether it has stopped, or failed."""
        with self._turn:
            return bool(self._library.has_ended(self._handle))

    def stop(self) -> None:
        """Runs its shutdown reactions. Its outputs can still be read."""
        self._call(self._library.stop)

    def close(self) -> None:
        """Stops it, and frees it."""
        if self._handle is not None:
            with self._turn:
                self._library.destroy(self._handle)
                self._handle = None

    __del__ = close

    def __enter__(self: _Self) -> _Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _write(self, name: str, position: int, ty: Type, value: object) -> None:
        message = bytearray()
        try:
            _put(ty, value, message)
        except (
            ArithmeticError,
            AttributeError,
            LookupError,
            TypeError,
            ValueError,
            struct.error,
        ) as error:
            raise Error(f"`{name}` cannot have this value: {error}") from None
        self._call(self._library.write, position, bytes(message), len(message))

    def _message(self, position: int) -> tuple[bytes | None, bool]:
        size, is_new = ctypes.c_size_t(), ctypes.c_bool()
        with self._turn:
            found = self._library.read(self._open(), position, size, is_new)
            return ctypes.string_at(found, size.value) if found else None, is_new.value

    def _read(self, position: int, ty: Type) -> Any:
        message = self._message(position)[0]
        return None if message is None else _take(ty, io.BytesIO(message))
