"""What the programs in the folder above share."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


def check(got: object, expected: object) -> None:
    """A value of another type is not the same, even if it is equal."""
    assert repr(got) == repr(expected), f"expected {expected!r}, but got {got!r}"
    print("PASS")


@contextmanager
def raises(text: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        assert text in str(error), f"expected an error with {text!r}, but got {error!r}"
    else:
        raise AssertionError(f"expected an error with {text!r}")
    print("PASS")


def address(array: Any) -> int:
    return int(array.ctypes.data)
