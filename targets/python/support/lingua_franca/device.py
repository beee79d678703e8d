"""Arrays in the memory of a GPU, which other libraries take by DLPack."""

from __future__ import annotations

import math
import operator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _native
from ._native import Memory

# `DLDeviceType`
CPU, CUDA, CUDA_MANAGED = 1, 2, 13
# NumPy's kind for each `DLDataTypeCode` that it has.
KINDS = {0: "i", 1: "u", 2: "f", 6: "b"}
CODES = {kind: code for code, kind in KINDS.items()}
# What `__dlpack__` takes in place of a stream's handle.
NO_STREAM, LEGACY_STREAM = -1, 1


class DeviceArray:
    """An array or a tensor of a `@device` port. It stays valid for as long as you refer to it.

    Only the reaction that has lent or copied it may write it.
    """

    __slots__ = ("_dtype", "_memory", "_shape")

    def __init__(self, memory: Memory, shape: tuple[int, ...], dtype: np.dtype[Any]) -> None:
        self._memory, self._shape, self._dtype = memory, shape, dtype

    @property
    def shape(self) -> tuple[int, ...]:
        """Its elements lie side by side, in row-major order."""
        return self._shape

    @property
    def dtype(self) -> np.dtype[Any]:
        """That of its elements."""
        return self._dtype

    def to_host(self) -> NDArray[Any]:
        """Waits for the work that fills it, and returns a copy."""
        array = np.empty(self._shape, self._dtype)
        self._memory.download(array)
        return array

    def __dlpack_device__(self) -> tuple[int, int]:
        ordinal = self._memory.ordinal
        return (CPU, 0) if ordinal is None else (CUDA, ordinal)

    def __dlpack__(
        self,
        /,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        own, memory = self.__dlpack_device__(), self._memory
        wanted = own if dl_device is None else tuple(dl_device)
        if wanted not in (own, (CPU, 0)):
            raise BufferError(f"the array is on the DLPack device {own}, and not on {wanted}")
        if wanted != own and copy is False:
            raise BufferError("the array is on a GPU, so it takes a copy to have it on the host")
        handle = _handle(stream, is_on_gpu=wanted[0] == CUDA)
        layout = (self._shape, CODES[self._dtype.kind], 8 * self._dtype.itemsize)
        is_versioned = max_version is not None and max_version[0] >= 1
        if wanted[0] == CPU and (copy or wanted != own):
            return memory.to_host_capsule(layout, is_versioned)
        if copy:
            if (duplicate := memory.copy()) is None:
                raise BufferError("only a reaction with a stream can copy an array on its GPU")
            memory = duplicate
        return memory.to_capsule(layout, handle, is_versioned, bool(copy))

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("NumPy gets a copy of a `DeviceArray`, unless it uses `from_dlpack`")
        return np.asarray(self.to_host(), dtype)

    def __len__(self) -> int:
        return self._shape[0]

    def __repr__(self) -> str:
        return f"DeviceArray(shape={self._shape}, dtype={self._dtype})"

    def __copy__(self) -> DeviceArray:
        return self

    def __deepcopy__(self, copies: object) -> DeviceArray:
        return DeviceArray(self._memory.copy() or self._memory, self._shape, self._dtype)

    def __reduce__(self) -> tuple[Any, ...]:
        return np.asarray, (self.to_host(),)


def _handle(stream: int | None, is_on_gpu: bool) -> int | None:
    """The stream that has to wait for an array, from what a consumer passes."""
    if stream is None:
        return LEGACY_STREAM if is_on_gpu else None
    if not is_on_gpu:
        raise ValueError(f"the CPU has no streams, so `stream` must be None, and not {stream}")
    if (stream := operator.index(stream)) == 0 or stream < NO_STREAM:
        raise ValueError(f"{stream} is not a stream in DLPack; the legacy default stream is 1")
    return None if stream == NO_STREAM else stream


def lend(shape: int | tuple[int, ...], dtype: DTypeLike) -> DeviceArray:
    shape = tuple(map(operator.index, shape if isinstance(shape, tuple | list) else (shape,)))
    dtype = np.dtype(dtype)
    if dtype.char not in "bhilqBHILQefd" or not dtype.isnative or min(shape, default=-1) < 0:
        raise ValueError(f"cannot lend an array of {dtype} with the shape {shape}")
    return DeviceArray(Memory.take(math.prod(shape) * dtype.itemsize), shape, dtype)


def is_on_gpu(value: Any) -> bool:
    return hasattr(value, "__dlpack_device__") and value.__dlpack_device__()[0] in (
        CUDA,
        CUDA_MANAGED,
    )


def take(tensor: Any) -> DeviceArray | NDArray[Any]:
    """Another library's tensor on a GPU. It comes to the host if it is not contiguous."""
    stream, (kind, ordinal) = _native.device_stream(), tensor.__dlpack_device__()
    if stream is None or (kind == CUDA and ordinal != _native.device_ordinal()):
        return np.from_dlpack(tensor, device="cpu")
    try:
        capsule = tensor.__dlpack__(stream=stream, max_version=(1, 0))
    except TypeError:
        capsule = tensor.__dlpack__(stream=stream)
    memory, (shape, code, bits), strides, offset = Memory.from_capsule(capsule)
    if code not in KINDS:
        raise TypeError(
            f"its elements have the DLPack type code {code}, which no portable type has"
        )
    dtype = np.dtype(f"{KINDS[code]}{bits // 8}")
    in_order = [math.prod(shape[axis + 1 :]) * dtype.itemsize for axis in range(len(shape))]
    if 0 in shape or all(
        size == 1 or one == other for size, one, other in zip(shape, strides, in_order, strict=True)
    ):
        return DeviceArray(memory, tuple(shape), dtype)
    span = bytearray(memory.size)
    memory.download(span)
    return np.ndarray(shape, dtype, span, offset, strides)
