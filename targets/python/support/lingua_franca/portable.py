"""The codecs of the portable types that need no NumPy."""

from __future__ import annotations

import math
import struct
from collections.abc import Mapping
from enum import Enum
from typing import Any

from .wire import COUNT, Codec, Reader, Writer

# For the `struct` module and NumPy.
LETTERS = dict(i8="b", i16="h", i32="i", i64="q", u8="B", u16="H", u32="I", u64="Q")
LETTERS |= dict(f16="e", f32="f", f64="d")


class Number(Codec):
    def __init__(self, name: str) -> None:
        self.name = name
        self.letter = LETTERS.get(name, "q")
        self.is_float = self.letter in "efd"
        self._format = struct.Struct("<" + self.letter)

    def write(self, value: Any, out: Writer) -> None:
        try:
            out.tail += self._format.pack(value)
        except struct.error:
            raise self.misfit(value) from None
        except OverflowError:
            # As every other language rounds it.
            out.tail += self._format.pack(math.copysign(math.inf, value))

    def read(self, message: Reader) -> Any:
        return self._format.unpack(message.take(self._format.size))[0]

    def zero(self) -> Any:
        return self.adapt(0)

    def adapt(self, value: Any) -> Any:
        return self.decode(self.encode(value))


class Bool(Codec):
    name = "bool"

    def write(self, value: Any, out: Writer) -> None:
        if not isinstance(value, bool) and getattr(value, "dtype", None) != "bool":
            raise self.misfit(value)
        out.tail.append(bool(value))

    def read(self, message: Reader) -> bool:
        if (byte := message.take(1)[0]) > 1:
            raise ValueError(f"{byte} is not a `bool`")
        return byte == 1

    def zero(self) -> bool:
        return False


class String(Codec):
    name = "string"

    def write(self, value: Any, out: Writer) -> None:
        if not isinstance(value, str):
            raise self.misfit(value)
        text = value.encode()
        out.tail += COUNT.pack(len(text))
        out.tail += text

    def read(self, message: Reader) -> str:
        return str(message.take(message.count()), "utf-8")

    def zero(self) -> str:
        return ""


class ByteString(Codec):
    """A `u8[]` that is spelled `bytes`."""

    name = "bytes"

    def write(self, value: Any, out: Writer) -> None:
        try:
            view = memoryview(value)
        except TypeError:
            raise self.misfit(value) from None
        if view.format != "B":
            raise self.misfit(value)
        out.tail += COUNT.pack(view.nbytes)
        out.items(view if view.c_contiguous else view.tobytes())

    def read(self, message: Reader) -> bytes:
        return bytes(message.take(message.count()))

    def zero(self) -> bytes:
        return b""

    def adapt(self, value: Any) -> bytes:
        return value.encode() if isinstance(value, str) else bytes(value)


class Items(Codec):
    """An array or a list, of anything but numbers."""

    def __init__(self, name: str, item: Codec, length: int | None) -> None:
        self.name, self._item, self._length = name, item, length

    def write(self, value: Any, out: Writer) -> None:
        if isinstance(value, str | bytes | Mapping | set) or not hasattr(value, "__len__"):
            raise self.misfit(value)
        if self._length is None:
            out.tail += COUNT.pack(len(value))
        elif len(value) != self._length:
            raise ValueError(f"expected `{self.name}`, but got {len(value)} items")
        for item in value:
            self._item.write(item, out)

    def read(self, message: Reader) -> list[Any]:
        return [self._item.read(message) for _ in range(self._length or message.count())]

    def zero(self) -> list[Any]:
        return self.adapt([])

    def adapt(self, value: Any) -> list[Any]:
        missing = range(len(value), self._length or 0)
        return [self._item.adapt(item) for item in value] + [self._item.zero() for _ in missing]


class Optional(Codec):
    def __init__(self, name: str, item: Codec) -> None:
        self.name, self._item = name, item

    def write(self, value: Any, out: Writer) -> None:
        out.tail.append(value is not None)
        if value is not None:
            self._item.write(value, out)

    def read(self, message: Reader) -> Any:
        return self._item.read(message) if Bool().read(message) else None

    def zero(self) -> None:
        return None

    def adapt(self, value: Any) -> Any:
        return None if value is None else self._item.adapt(value)

    def lend(self, federate: Any, shape: tuple[Any, ...]) -> Any:
        return self._item.lend(federate, shape)


class Variants(Codec):
    def __init__(self, definition: type[Enum]) -> None:
        self.name, self._definition, self._all = definition.__name__, definition, list(definition)

    def write(self, value: Any, out: Writer) -> None:
        if not isinstance(value, self._definition):
            raise self.misfit(value)
        out.tail += value._value_.to_bytes(4, "little")

    def read(self, message: Reader) -> Enum:
        return self._definition(int.from_bytes(message.take(4), "little"))

    def zero(self) -> Enum:
        return self._all[0]


class Fields(Codec):
    """A struct. It sends any object or mapping that has the fields."""

    def __init__(self, definition: type, fields: dict[str, Codec]) -> None:
        self.name, self._definition, self._fields = definition.__name__, definition, fields

    def write(self, value: Any, out: Writer) -> None:
        is_mapping = type(value) is not self._definition and isinstance(value, Mapping)
        for name, codec in self._fields.items():
            try:
                field = value[name] if is_mapping else getattr(value, name)
            except (AttributeError, KeyError):
                raise TypeError(f"{self.misfit(value)}, which has no `{name}`") from None
            try:
                codec.write(field, out)
            except (TypeError, ValueError) as error:
                raise TypeError(f"in the field `{name}`, {error}") from None

    def read(self, message: Reader) -> Any:
        return self._definition(*[codec.read(message) for codec in self._fields.values()])

    def zero(self) -> Any:
        return self._definition()

    def adapt(self, value: Any) -> Any:
        if isinstance(value, self._definition):
            value = [getattr(value, name) for name in self._fields]
        elif isinstance(value, Mapping):
            value = [value[name] for name in self._fields]
        given = zip(self._fields.values(), value, strict=False)
        return self._definition(*[codec.adapt(field) for codec, field in given])
