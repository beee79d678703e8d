"""A library of `u32` tensors on a GPU, which takes and gives them by DLPack as PyTorch does."""

from __future__ import annotations

import ctypes
import math
from ctypes import (
    POINTER,
    byref,
    c_int32,
    c_int64,
    c_size_t,
    c_uint8,
    c_uint16,
    c_uint32,
    c_uint64,
    c_void_p,
)
from typing import Any

NON_BLOCKING = 1
VERSIONED, USED, PLAIN = b"dltensor_versioned", b"used_dltensor_versioned", b"dltensor"

driver = ctypes.CDLL("libcuda.so.1")
api = ctypes.pythonapi
api.PyCapsule_GetPointer.restype = c_void_p
api.PyCapsule_New.restype = ctypes.py_object


class DLTensor(ctypes.Structure):
    _fields_ = (
        ("data", c_void_p),
        ("device", c_int32 * 2),
        ("ndim", c_int32),
        ("code", c_uint8),
        ("bits", c_uint8),
        ("lanes", c_uint16),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("byte_offset", c_uint64),
    )


class Plain(ctypes.Structure):
    _fields_ = (("tensor", DLTensor), ("context", c_void_p), ("deleter", c_void_p))


class Versioned(ctypes.Structure):
    _fields_ = (
        ("version", c_uint32 * 2),
        ("context", c_void_p),
        # Like PyTorch, ctypes lets go of the GIL to call it.
        ("deleter", ctypes.CFUNCTYPE(None, c_void_p)),
        ("flags", c_uint64),
        ("tensor", DLTensor),
    )


def call(function: str, *arguments: Any) -> None:
    status = getattr(driver, function)(
        *[c_size_t(it) if isinstance(it, int) else it for it in arguments]
    )
    assert status == 0, f"{function} returns {status}"


def bind_thread() -> None:
    """A thread of the user's has no context yet."""
    context = c_size_t()
    call("cuDevicePrimaryCtxRetain", byref(context), 0)
    call("cuCtxSetCurrent", context)


class Stream:
    """With no handle it is a new one, which is ordered with no other and is destroyed with this."""

    def __init__(self, handle: int | None = None) -> None:
        made = c_size_t(handle or 0)
        if handle is None:
            call("cuStreamCreate", byref(made), NON_BLOCKING)
        self.handle, self._is_own = made.value, handle is None

    def __del__(self) -> None:
        if self._is_own:
            call("cuStreamDestroy_v2", self.handle)


class Tensor:
    """`strides` is in elements."""

    def __init__(
        self, address: int, shape: tuple[int, ...], strides: tuple[int, ...] = (), ordinal: int = 0
    ) -> None:
        self.address, self.shape, self.strides, self.ordinal = address, shape, strides, ordinal
        self._managed: Versioned | None = None
        self.flags = 0

    @staticmethod
    def empty(*shape: int) -> Tensor:
        address = c_size_t()
        call("cuMemAlloc_v2", byref(address), 4 * math.prod(shape))
        return Tensor(address.value, shape)

    @staticmethod
    def from_dlpack(value: Any, stream: Stream, copy: bool | None = None) -> Tensor:
        capsule = ctypes.py_object(
            value.__dlpack__(stream=stream.handle, max_version=(1, 3), copy=copy)
        )
        managed = Versioned.from_address(api.PyCapsule_GetPointer(capsule, VERSIONED))
        api.PyCapsule_SetName(capsule, USED)
        given = managed.tensor
        assert (managed.version[0], given.code, given.bits, given.lanes) == (1, 1, 32, 1)
        assert tuple(given.device) == value.__dlpack_device__() and given.device[0] == 2
        shape, strides = tuple(given.shape[: given.ndim]), tuple(given.strides[: given.ndim])
        tensor = Tensor(given.data + given.byte_offset, shape, strides, given.device[1])
        tensor._managed, tensor.flags = managed, managed.flags
        return tensor

    def __del__(self) -> None:
        if self._managed:
            self._managed.deleter(ctypes.addressof(self._managed))

    def __dlpack_device__(self) -> tuple[int, int]:
        return 2, self.ordinal

    def __dlpack__(self, stream: int) -> Any:
        """It is of the first protocol. It cannot order `stream`, since it has forgotten its own."""
        shape, strides = (
            (c_int64 * len(it))(*it) if it else None for it in (self.shape, self.strides)
        )
        device = (c_int32 * 2)(2, self.ordinal)
        self._given = Plain(
            DLTensor(self.address, device, len(self.shape), 1, 32, 1, shape, strides)
        )
        return api.PyCapsule_New(byref(self._given), PLAIN, None)

    def fill(self, value: int, stream: Stream) -> None:
        call("cuMemsetD32Async", self.address, value, math.prod(self.shape), stream.handle)

    def assign(self, other: Tensor, stream: Stream) -> None:
        call(
            "cuMemcpyDtoDAsync_v2",
            self.address,
            other.address,
            4 * math.prod(self.shape),
            stream.handle,
        )

    def read(self, stream: Stream) -> list[int]:
        items = (c_uint32 * math.prod(self.shape))()
        call("cuMemcpyDtoHAsync_v2", items, self.address, ctypes.sizeof(items), stream.handle)
        call("cuStreamSynchronize", stream.handle)
        return list(items)
