"""Messages as the binding takes and gives them: in pieces, so that large arrays are not copied."""

from __future__ import annotations

import reprlib
import struct
from collections.abc import Sequence
from typing import Any

Bytes = bytes | memoryview
COUNT = struct.Struct("<Q")


class Writer:
    """Its pieces are other bytes and the items of a list or a tensor, in turn."""

    def __init__(self) -> None:
        self.tail = bytearray()
        self.pieces: list[Any] = [self.tail]

    def items(self, buffer: object) -> None:
        self.tail = bytearray()
        self.pieces += (buffer, self.tail)


class Reader:
    """Nothing that it takes at once lies across two pieces."""

    def __init__(self, pieces: Sequence[Bytes]) -> None:
        self._later = iter(pieces)
        self._piece = next(self._later, b"")
        self._position = 0

    def take(self, size: int) -> Bytes:
        """A piece that is taken whole is returned as it is."""
        if size and self._position == len(self._piece):
            self._piece, self._position = next(self._later, b""), 0
        start, piece = self._position, self._piece
        self._position += size
        if self._position > len(piece):
            raise ValueError("the message is shorter than its type needs")
        return piece if size == len(piece) else piece[start : self._position]

    def count(self) -> int:
        return int.from_bytes(self.take(8), "little")

    def is_done(self) -> bool:
        """It may be asked only once."""
        return self._position == len(self._piece) and not any(self._later)


class Codec:
    """How the values of a portable type are written and read, as in `docs/formats.md`."""

    # As LF spells the type, or `None` for a member that has none.
    name: str | None = None
    is_on_device = False

    def write(self, value: Any, out: Writer) -> None:
        raise NotImplementedError

    def read(self, message: Reader) -> Any:
        raise NotImplementedError

    def zero(self) -> Any:
        """The value of a state variable that is given none."""
        raise NotImplementedError

    def adapt(self, value: Any) -> Any:
        """A value in the type's own form, from one in LF's or from a flag."""
        return value

    def lend(self, federate: Any, shape: tuple[Any, ...]) -> Any:
        raise TypeError("only a port whose type is a list or a tensor of numbers can lend")

    def encode(self, value: Any) -> list[Any]:
        out = Writer()
        self.write(value, out)
        return out.pieces

    def decode(self, pieces: Sequence[Bytes]) -> Any:
        message = Reader(pieces)
        value = self.read(message)
        if not message.is_done():
            raise ValueError("the message is longer than its type allows")
        return value

    def misfit(self, value: object) -> TypeError:
        return TypeError(f"expected `{self.name}`, but got {reprlib.repr(value)}")

    def refusal(self, port: str, value: object, cause: BaseException) -> BaseException:
        """The error for a value that has raised `cause` on its way into a port or an action."""
        if isinstance(cause, ImportError | MemoryError):
            return cause
        return TypeError(f"`{port}` cannot carry {reprlib.repr(value)} as `{self.name}`: {cause}")
