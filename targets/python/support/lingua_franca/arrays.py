"""Lists, arrays and tensors of numbers, in NumPy. Only a program that has one imports this."""

from __future__ import annotations

import math
import struct
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _native
from .wire import Codec, Reader, Writer

MOST_DIMENSION = 2**32 - 1

# By `id`.
_lent: WeakValueDictionary[int, NDArray[Any]] = WeakValueDictionary()


def lend(
    federate: _native.Federate, shape: int | tuple[int, ...], dtype: DTypeLike
) -> NDArray[Any]:
    shape, dtype = (shape if isinstance(shape, tuple) else (shape,)), np.dtype(dtype)
    if dtype.kind not in "iuf" or min(shape, default=0) < 0:
        raise ValueError(f"cannot lend an array of {dtype} with the shape {shape}")
    memory = _native.lend(federate, math.prod(shape) * dtype.itemsize)
    array: NDArray[Any] = np.ndarray(shape, dtype, memory)
    _lent[id(array)] = array
    return array


def _end_loan(array: NDArray[Any]) -> None:
    """Makes a lent array read-only as it is sent, whole or in part, whether it is copied or not."""
    lent = _lent.get(id(array.base if isinstance(array.base, np.ndarray) else array))
    if lent is not None:
        lent.flags.writeable = array.flags.writeable = False


class Numbers(Codec):
    """`dimensions` has `None` for a free one. The first `stated` come before the elements."""

    def __init__(self, name: str, letter: str, dimensions: list[int | None], stated: int) -> None:
        self.name, self.letter, self.dimensions, self.stated = name, letter, dimensions, stated
        self.dtype = np.dtype("<" + letter)
        self.header = struct.Struct(f"<{stated}Q")
        self._fixed = [(axis, size) for axis, size in enumerate(dimensions) if size is not None]

    def check(self, shape: tuple[int, ...]) -> None:
        fits = len(shape) == len(self.dimensions) and max(shape) <= MOST_DIMENSION
        for axis, size in self._fixed:
            fits = fits and shape[axis] == size
        if not fits:
            raise ValueError(f"expected `{self.name}`, but got the shape {list(shape)}")

    def convert(self, value: Any) -> NDArray[Any]:
        """Floats are rounded, as single ones are. An integer must stay what it is."""
        if isinstance(value, bytes):
            value = memoryview(value)
        elif hasattr(value, "__dlpack__") and not hasattr(value, "__array__"):
            value = np.from_dlpack(value)
        given = np.asarray(value)
        if given.dtype == self.dtype:
            return given
        if given.shape == (0,):
            return np.empty([0] + [size or 0 for size in self.dimensions[1:]], self.dtype)
        if self.dtype.kind != "f" and isinstance(value, list | tuple) and given.dtype.kind in "fO":
            # NumPy makes floats of a list that has both small integers and those above 2**63.
            given = np.asarray(value, object)
            if not all(isinstance(item, int | np.integer) for item in given.flat):
                raise self.misfit(value)
        elif given.dtype.kind not in ("biuf" if self.dtype.kind == "f" else "biu"):
            raise self.misfit(value)
        if self.dtype.kind != "f" and given.size:
            limits = np.iinfo(self.dtype)
            for extreme in int(given.min()), int(given.max()):
                if not limits.min <= extreme <= limits.max:
                    raise ValueError(f"expected `{self.name}`, which cannot hold {extreme}")
        with np.errstate(over="ignore", invalid="ignore"):
            return given.astype(self.dtype)

    def write(self, value: Any, out: Writer) -> None:
        if isinstance(value, np.ndarray) and value.flags.writeable:
            _end_loan(value)
        if type(value) is not np.ndarray or value.dtype != self.dtype:
            value = self.convert(value)
        self.check(value.shape)
        if self.stated:
            out.tail += self.header.pack(*value.shape[: self.stated])
            out.items(value if value.flags.c_contiguous else value.copy())
        else:
            out.tail += value.tobytes()

    def read(self, message: Reader) -> NDArray[Any]:
        shape: tuple[Any, ...] = (
            *self.header.unpack(message.take(self.header.size)),
            *self.dimensions[self.stated :],
        )
        self.check(shape)
        elements = message.take(math.prod(shape) * self.dtype.itemsize)
        array: NDArray[Any] = np.ndarray(shape, self.dtype, elements)
        if not array.flags.aligned:
            array = array.copy()
            array.flags.writeable = False
        return array

    def zero(self) -> NDArray[Any]:
        return np.zeros([size or 0 for size in self.dimensions], self.dtype)

    def adapt(self, value: Any) -> NDArray[Any]:
        if isinstance(value, list) and self.stated < len(self.dimensions):
            # An array that is given too few items has zeros for the rest.
            array = np.zeros([size or len(value) for size in self.dimensions], self.dtype)
            _fill(array, value)
            return array
        array = self.convert(value.encode() if isinstance(value, str) else value).copy()
        self.check(array.shape)
        return array

    def lend(self, federate: Any, shape: tuple[Any, ...]) -> NDArray[Any]:
        return lend(federate, self.whole_shape(shape), self.dtype)

    def whole_shape(self, shape: tuple[Any, ...]) -> tuple[int, ...]:
        """From the arguments of `lend`."""
        if len(shape) == 1 and isinstance(shape[0], tuple | list):
            shape = tuple(shape[0])
        shape += tuple(self.dimensions[len(shape) :])
        if None in shape:
            raise TypeError(f"`{self.name}` has a free dimension, so `lend` needs the shape")
        self.check(shape)
        return shape


def _fill(array: NDArray[Any], items: Any) -> None:
    if array.ndim == 1:
        array[: len(items)] = items
    else:
        for index, row in enumerate(items):
            _fill(array[index], row)
