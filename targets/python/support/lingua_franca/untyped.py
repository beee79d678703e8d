"""The codecs of members that have no portable type."""

from __future__ import annotations

import pickle
from collections.abc import Callable, Sequence
from typing import Any

from .types import Types
from .wire import COUNT, Bytes, Codec, Reader, Writer

# `LFRT_LEAST_SHARED`. A smaller buffer stays in the pickle.
LEAST_SHARED = 16384
# These have no buffer, and always pickle.
NUMBERS = {int, float, bool}


class Pickled(Codec):
    """A message is a pickle. With large buffers it is a zero byte, which no pickle starts with,
    their count, and then the pickle and each buffer, each after its size."""

    def __init__(self, types: Types, message_class: Callable[[], Any]) -> None:
        self._types, self._proto = types, Proto(message_class)

    def towards(self, ty: str | None) -> Codec:
        """For a connection to a port of this type, or with none for `serializer "proto"`."""
        return self._proto if ty is None else self._types.codec(ty)

    def encode(self, value: Any) -> list[Any]:
        if type(value) in NUMBERS:
            return [pickle.dumps(value, 5)]
        buffers: list[memoryview] = []

        def is_in_band(buffer: pickle.PickleBuffer) -> bool:
            if (view := buffer.raw()).nbytes >= LEAST_SHARED:
                buffers.append(view)
            return view.nbytes < LEAST_SHARED

        try:
            stream = pickle.dumps(value, 5, buffer_callback=is_in_band)
        except Exception as error:
            raise TypeError(f"its value cannot be pickled: {error}") from None
        if not buffers:
            return [b"", stream]
        out = Writer()
        out.tail += b"\0" + COUNT.pack(len(buffers))
        for piece in (stream, *buffers):
            out.tail += COUNT.pack(len(piece))
            out.items(piece)
        return out.pieces

    def decode(self, pieces: Sequence[Bytes]) -> Any:
        try:
            if pieces[0][0]:
                return pickle.loads(pieces[0])
            return super().decode(pieces)
        except Exception as error:
            raise ValueError(f"its value cannot be unpickled: {error}") from None

    def read(self, message: Reader) -> Any:
        message.take(1)
        count, stream = message.count(), message.take(message.count())
        # An unpickled array is its receiver's own, and can be written.
        buffers = [bytearray(message.take(message.count())) for _ in range(count)]
        return pickle.loads(stream, buffers=buffers)


class Proto(Codec):
    def __init__(self, message_class: Callable[[], Any]) -> None:
        self._message_class = message_class

    def encode(self, value: Any) -> list[Any]:
        if not hasattr(value, "SerializeToString"):
            raise TypeError(f"a `{type(value).__name__}` is not a Protocol Buffers message")
        return [value.SerializeToString()]

    def decode(self, pieces: Sequence[Bytes]) -> Any:
        return self._message_class().FromString(b"".join(pieces))
