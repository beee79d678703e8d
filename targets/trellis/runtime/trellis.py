"""Forward and Viterbi for one hidden Markov model, written by lfc-multi."""

from __future__ import annotations

import ctypes
import math
import threading
import time
import weakref
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

__all__ = ["HMM"]

# The values of a scalar in the order of their codes, or a tuple of types.
_Type: TypeAlias = "range | list[str] | list[bool] | tuple[_Type, ...]"

_STATE: _Type = range(1)
_OUTPUT: _Type = range(1)
_STATE_CODE = np.uint8
_TABLES: list[str] = []
_LISTS = 0
_BATCH_SIZE, _BATCH_OVERLAP = 2, 1

_FOLDER = Path(__file__).resolve().parent
_DEVICES = ["auto", "gpu", "cpu"]

_library = ctypes.CDLL(str(_FOLDER / "libhmm.so"))
for _function in (_library.hmm_create, _library.hmm_forward, _library.hmm_viterbi):
    _function.restype = ctypes.c_char_p
_library.hmm_list_size.restype = ctypes.c_size_t


class _Settings(ctypes.Structure):
    _fields_ = [
        ("tables", ctypes.c_void_p),
        ("table_sizes", ctypes.c_void_p),
        ("lists", ctypes.c_void_p),
        ("batch_size", ctypes.c_size_t),
        ("batch_overlap", ctypes.c_size_t),
        ("device", ctypes.c_int),
    ]


class HMM:
    """The model with its tables, which hold natural logarithms of probabilities.

    `device` is "auto", "gpu" or "cpu", and afterwards says which of the last two is in use.
    """

    def __init__(self, tables: Mapping[str, ArrayLike], device: str = "auto") -> None:
        if device not in _DEVICES:
            raise ValueError(f"The device must be one of {_DEVICES}, not {device!r}")
        values = [_table(tables, name) for name in _TABLES]
        addresses = _words(table.ctypes.data for table in values)
        sizes = _words(table.size for table in values)
        lists = _lists()
        pointers = (array.ctypes.data for array in (addresses, sizes, lists))
        settings = _Settings(*pointers, _BATCH_SIZE, _BATCH_OVERLAP, _DEVICES.index(device))
        self._model = ctypes.c_void_p()
        self._lock = threading.Lock()
        _check(_library.hmm_create(ctypes.byref(settings), ctypes.byref(self._model)))
        weakref.finalize(self, _library.hmm_destroy, self._model)
        self.device: str = _DEVICES[_library.hmm_device(self._model)]

    def forward(
        self, signals: Iterable[ArrayLike], print_times: bool = False
    ) -> NDArray[np.float64]:
        """The log-likelihood of each sequence of encoded observations."""
        sequences = _sequences(signals)
        results = np.zeros(len(sequences))
        self._run(_library.hmm_forward, sequences, print_times, results.ctypes)
        return results

    def viterbi(
        self, signals: Iterable[ArrayLike], num_parallel: int = 1, print_times: bool = False
    ) -> list[NDArray[Any]]:
        """The likeliest encoded states of each sequence. `num_parallel` are decoded at once."""
        if num_parallel < 1:
            raise ValueError(f"num_parallel must be at least 1, not {num_parallel}")
        sequences = _sequences(signals)
        paths = [np.empty_like(sequence) for sequence in sequences]
        addresses = _words(path.ctypes.data for path in paths)
        parallel = ctypes.c_size_t(min(num_parallel, len(sequences)))
        self._run(_library.hmm_viterbi, sequences, print_times, parallel, addresses.ctypes)
        return [path.astype(_STATE_CODE) for path in paths]

    @staticmethod
    def encode_state(value: Any) -> int:
        """The code of a state: a number, a bool, a constructor's name, or a tuple of these."""
        return _encode(_STATE, value)

    @staticmethod
    def decode_state(code: int) -> Any:
        return _decode(_STATE, int(code))

    @staticmethod
    def encode_observation(value: Any) -> int:
        return _encode(_OUTPUT, value)

    @staticmethod
    def decode_observation(code: int) -> Any:
        return _decode(_OUTPUT, int(code))

    def _run(
        self, function: Any, sequences: list[NDArray[np.int64]], print_times: bool, *rest: Any
    ) -> None:
        signals = _words(word for it in sequences for word in (it.ctypes.data, it.size))
        start = time.perf_counter()
        with self._lock:
            _check(function(self._model, signals.ctypes, ctypes.c_size_t(len(sequences)), *rest))
        if print_times:
            print(time.perf_counter() - start)


def _check(failure: bytes | None) -> None:
    if failure is not None:
        raise ValueError(failure.decode())


def _words(values: Iterable[int]) -> NDArray[np.uintp]:
    return np.fromiter(values, np.uintp)


def _table(tables: Mapping[str, ArrayLike], name: str) -> NDArray[np.float64]:
    if name not in tables:
        raise ValueError(f"Table '{name}' is missing; the model has {', '.join(_TABLES)}")
    try:
        return np.ascontiguousarray(tables[name], np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"Table '{name}' is not an array of numbers: {error}") from None


def _lists() -> NDArray[Any]:
    lists = [np.load(_FOLDER / f"pred{case}.npy").ravel() for case in range(_LISTS)]
    joined: NDArray[Any] = np.concatenate([np.empty(0, _STATE_CODE), *lists])
    if joined.size != _library.hmm_list_size() or joined.dtype != _STATE_CODE:
        raise ValueError(f"The pred*.npy files in {_FOLDER} are not this model's; build it again")
    return joined


def _sequences(signals: Iterable[ArrayLike]) -> list[NDArray[np.int64]]:
    sequences = []
    for position, signal in enumerate(map(np.asarray, signals)):
        if signal.ndim != 1 or (signal.size > 0 and signal.dtype.kind not in "iub"):
            raise ValueError(f"Signal {position} is not a sequence of integers")
        sequences.append(np.ascontiguousarray(signal, np.int64))
    return sequences


def _count(kind: _Type) -> int:
    return math.prod(map(_count, kind)) if isinstance(kind, tuple) else len(kind)


def _encode(kind: _Type, value: Any) -> int:
    if not isinstance(kind, tuple):
        if value not in kind:
            raise ValueError(f"{value!r} is not in {kind}")
        return kind.index(value)
    if not isinstance(value, (tuple, list, np.ndarray)) or len(value) != len(kind):
        raise ValueError(f"{value!r} is not a tuple of {len(kind)} values")
    code = 0
    for part, item in zip(kind, value, strict=True):
        code = code * _count(part) + _encode(part, item)
    return code


def _decode(kind: _Type, code: int) -> Any:
    if not 0 <= code < _count(kind):
        raise ValueError(f"Code {code} is out of range: the codes are 0 to {_count(kind) - 1}")
    if not isinstance(kind, tuple):
        return kind[code]
    items = []
    for part in reversed(kind):
        code, digit = divmod(code, _count(part))
        items.append(_decode(part, digit))
    return tuple(reversed(items))
