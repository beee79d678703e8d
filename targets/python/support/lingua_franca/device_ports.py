"""The codecs of `@device` ports. Only a program that has one imports this.

Their pieces are the host's part of a message in `lf_gpu.h`, and then a `Memory` for each array.
"""

from __future__ import annotations

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from . import _native, device
from ._native import Memory
from .arrays import Numbers
from .device import DeviceArray
from .portable import Fields
from .types import Types
from .wire import Codec, Reader, Writer

_TENSOR = re.compile(r"\w+\[[^\]]*[_,][^\]]*\]")


class _Outgoing(Writer):
    def __init__(self) -> None:
        super().__init__()
        self.arrays: list[Memory] = []


class _Arrived(Reader):
    def __init__(self, pieces: Sequence[Any], is_for_host: bool) -> None:
        super().__init__(pieces[:1])
        self.arrays, self.is_for_host = iter(pieces[1:]), is_for_host


class _Elements(Codec):
    """Numbers on the device. The host's part has the shape of a tensor, and nothing of an array."""

    def __init__(self, numbers: Numbers) -> None:
        self.name, self._numbers = numbers.name, numbers
        self._is_tensor = bool(_TENSOR.fullmatch(str(numbers.name)))

    def write(self, value: Any, out: Any) -> None:
        numbers = self._numbers
        if not isinstance(value, DeviceArray) and device.is_on_gpu(value):
            value = device.take(value)
        if isinstance(value, DeviceArray) and value.dtype == numbers.dtype:
            numbers.check(value.shape)
            memory = value._memory
        else:
            value = numbers.convert(value)
            numbers.check(value.shape)
            memory = Memory.upload(np.ascontiguousarray(value))
        if self._is_tensor:
            out.tail += numbers.header.pack(*value.shape)
        out.arrays.append(memory.to_send())

    def read(self, message: Any) -> Any:
        numbers, memory = self._numbers, next(message.arrays)
        if self._is_tensor:
            shape = numbers.header.unpack(message.take(numbers.header.size))
        else:
            item = tuple(size or 0 for size in numbers.dimensions[1:])
            shape = (memory.size // (math.prod(item) * numbers.dtype.itemsize), *item)
        numbers.check(shape)
        if math.prod(shape) * numbers.dtype.itemsize != memory.size:
            raise ValueError("the size of the message does not fit its type")
        if not message.is_for_host:
            return DeviceArray(memory, shape, numbers.dtype)
        elements = _native.lend(None, memory.size)
        memory.download(elements)
        return np.ndarray(shape, numbers.dtype, elements)

    def lend(self, federate: Any, shape: tuple[Any, ...]) -> DeviceArray:
        return device.lend(self._numbers.whole_shape(shape), self._numbers.dtype)


class OnDevice(Codec):
    """`structs` has each one's fields with their types."""

    is_on_device = True

    def __init__(self, name: str, types: Types, structs: Mapping[str, Mapping[str, str]]) -> None:
        self.name = name = "u8[]" if name == "bytes" else name
        self.array_count, self._portable = 0, types.codec(name)

        def split(ty: str) -> Codec:
            if ty in structs:
                return Fields(
                    types.classes[ty], {field: split(it) for field, it in structs[ty].items()}
                )
            codec = types.codec(ty)
            if isinstance(codec, Numbers) and (ty == name or _TENSOR.fullmatch(ty)):
                self.array_count += 1
                return _Elements(codec)
            return codec

        self._split = split(name)

    def encode(self, value: Any) -> list[Any]:
        out = _Outgoing()
        self._split.write(value, out)
        return [b"".join(out.pieces), *out.arrays]

    def decode(self, pieces: Sequence[Any], is_for_host: bool = False) -> Any:
        message = _Arrived(pieces, is_for_host)
        value = self._split.read(message)
        if not message.is_done():
            raise ValueError("the message is longer than its type allows")
        return value

    def download(self, pieces: Sequence[Any]) -> list[Any]:
        """The portable message with the same value."""
        return self._portable.encode(self.decode(pieces, is_for_host=True))

    def upload(self, portable: Sequence[Any]) -> list[Any]:
        return self.encode(self._portable.decode(portable))

    def lend(self, federate: Any, shape: tuple[Any, ...]) -> Any:
        return self._split.lend(federate, shape)
