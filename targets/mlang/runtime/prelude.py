"""An MLang program, written by lfc-multi. Its functions are at the end."""

import sys
from collections.abc import Callable
from typing import Any, NoReturn, TypeAlias

import numpy as np

_Array: TypeAlias = "np.ndarray[Any, Any]"
_FILE = ""
_warnings: set[str] = set()


class _Failure(Exception):
    pass


def _fail(message: str, place: str) -> NoReturn:
    raise _Failure(f"{_FILE}:{place}: error: {message}")


def _warn(message: str, place: str) -> None:
    print(f"{_FILE}:{place}: warning: {message}", file=sys.stderr)


def _warn_once(message: str, place: str) -> None:
    if message not in _warnings:
        _warnings.add(message)
        _warn(message, place)


def _run(entry: Callable[[], int | None]) -> None:
    np.seterr(all="ignore")
    sys.setrecursionlimit(10_020)
    try:
        sys.exit((entry() or 0) % 256)
    except _Failure as failure:
        sys.exit(str(failure))
    except RecursionError:
        sys.exit(f"{_FILE}: error: Calls are nested too deeply")


def _wrap(value: int) -> int:
    return (value + 2**63) % 2**64 - 2**63


def _divide(left: Any, right: float) -> Any:
    return _plain(left / np.float64(right))


def _quotient(left: Any, right: int, place: str) -> Any:
    if right == 0:
        _fail("Division by zero", place)
    return _plain((left - np.fmod(left, np.int64(right))) // right)


def _remainder(left: int, right: int, place: str) -> int:
    return _wrap(left - _quotient(left, right, place) * right)


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value


def _require(agree: bool, left: _Array, right: _Array, place: str) -> None:
    if not agree:
        shapes = ("x".join(map(str, it.shape)) for it in (left, right))
        _fail("Shape mismatch: " + " and ".join(shapes), place)


def _add(left: _Array, right: _Array, place: str) -> Any:
    _require(left.shape == right.shape, left, right, place)
    return left + right


def _subtract(left: _Array, right: _Array, place: str) -> Any:
    _require(left.shape == right.shape, left, right, place)
    return left - right


def _product(left: _Array, right: _Array, place: str) -> Any:
    _require(left.shape[-1] == right.shape[0], left, right, place)
    return _plain(left @ right)


def _stack(rows: list[_Array], place: str) -> _Array:
    for row in rows:
        _require(row.shape == rows[0].shape, rows[0], row, place)
    return np.array(rows)


def _zeros(shape: list[int], element: type, place: str) -> _Array:
    if min(shape) < 0:
        _fail("A size is negative", place)
    try:
        return np.zeros(shape, element)
    except (MemoryError, ValueError):
        _fail("There is not enough memory", place)


def _item(array: _Array, indices: list[int], place: str) -> Any:
    for index, size in zip(indices, array.shape, strict=False):
        if not 0 <= index < size:
            _fail(f"Index out of range: {index}, where the size is {size}", place)
    return _plain(array[tuple(indices)])


def _store(array: _Array, indices: list[int], value: Any, place: str) -> None:
    old = _item(array, indices, place)
    _require(np.shape(old) == np.shape(value), old, value, place)
    array[tuple(indices)] = value


def _print(value: Any, place: str) -> None:
    print(value.tolist() if isinstance(value, np.ndarray) else value)
    if not isinstance(value, str) and not np.isfinite(value).all():
        _warn_once("This value is not finite; if training diverged, lower the rate", place)


def _train(data: _Array, labels: _Array, rate: float, epochs: int, place: str) -> _Array:
    _require(len(data) == len(labels), data, labels, place)
    if len(data) == 0:
        _fail("There are no samples to train on", place)
    weights: _Array = np.zeros(data.shape[1])
    for _ in range(epochs):
        weights = weights - rate * (1 / len(data)) * ((data @ weights - labels) @ data)
    errors = data @ weights - labels
    if not np.isfinite(weights).all():
        _fail("Training diverged: the weights are not finite; lower the rate", place)
    if not errors @ errors <= labels @ labels * 1.000001:
        _warn_once("Training is diverging: the error has grown; lower the rate", place)
    return weights
