"""Runs the program in the folder given, with NumPy at both ends of DLPack."""

import ctypes
import gc
import sys
from ctypes import CFUNCTYPE, c_char_p, c_int64, c_void_p, py_object
from typing import Any

import numpy as np

api = ctypes.pythonapi
api.PyCapsule_New.restype = py_object
api.PyCapsule_GetPointer.restype = c_void_p
FRESH, USED = b"dltensor_versioned", b"used_dltensor_versioned"

folder = sys.argv[1]
runtime = ctypes.CDLL(f"{folder}/lib/liblfrt.so")
runtime.lfrt_create.restype = c_void_p
runtime.lfrt_error.restype = c_char_p


class Exported:
    """What NumPy asks of a producer."""

    def __init__(self, managed: int) -> None:
        self.managed = managed

    def __dlpack__(self, **_: object) -> Any:
        return api.PyCapsule_New(c_void_p(self.managed), FRESH, None)


def run(sent: Any) -> tuple[list[Any], bytes | None]:
    """Returns the arrays that the program exported, and its error."""
    received: list[Any] = []

    def produce() -> int:
        capsule = py_object(sent.__dlpack__(max_version=(1, 0)))
        managed: int = api.PyCapsule_GetPointer(capsule, FRESH)
        api.PyCapsule_SetName(capsule, USED)
        return managed

    def consume(managed: int) -> None:
        exported: Any = Exported(managed)
        array = np.from_dlpack(exported)
        if array.flags.writeable:
            array[:] = 0.25
        received.append(array)

    functions = {
        "produce": CFUNCTYPE(c_void_p)(produce),
        "consume": CFUNCTYPE(None, c_void_p)(consume),
    }
    flags = [f"--{name}={ctypes.cast(it, c_void_p).value}" for name, it in functions.items()]
    argv = (c_char_p * 3)(b"Main", *(flag.encode() for flag in flags))
    handle = c_void_p(runtime.lfrt_create(folder.encode(), len(argv), argv))
    runtime.lfrt_poll(handle, c_int64(60 * 10**9))
    error = runtime.lfrt_error(handle)
    seen = [(it.dtype, it.shape, it.flags.writeable, it.ctypes.data, it.copy()) for it in received]
    received.clear()
    runtime.lfrt_destroy(handle)
    return seen, error


pixels = np.arange(12, dtype=np.float32).reshape(4, 3)[1:]
references = sys.getrefcount(pixels)
(loan, frame, halves), error = run(pixels)
assert error is None, error
assert loan[:3] == (np.float16, (10000,), True)
assert halves[:3] == (np.float16, (10000,), False)
assert (halves[4] == 0.25).all()
assert frame[:4] == (np.float32, (3, 3), False, pixels.ctypes.data)
gc.collect()
assert sys.getrefcount(pixels) == references, "the deleter was not called"

for wrong in [pixels.T, pixels.astype(np.int32), pixels.ravel()]:
    _, error = run(wrong)
    assert error, wrong
    print(error.decode())
print("PASS")
