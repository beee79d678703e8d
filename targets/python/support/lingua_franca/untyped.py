"""The codecs of members that have no portable type."""

from __future__ import annotations

import io
import pickle
import sys
from collections.abc import Callable, Sequence
from types import ModuleType
from typing import Any

from .types import Types
from .wire import COUNT, Bytes, Codec, Reader, Writer

# `LFRT_LEAST_SHARED`. A smaller buffer stays in the pickle.
LEAST_SHARED = 16384
# These have no buffer, and always pickle.
NUMBERS = {int, float, bool}


class _ByValue(pickle.Pickler):
    """A pickle shows whether equal strings are one object, which a restore changes. In this one
    they always are, and so are NumPy's types. Each stands as its own persistent ID."""

    def __init__(self, file: io.BytesIO, buffer_callback: Callable[[Any], bool]) -> None:
        super().__init__(file, 5, buffer_callback=buffer_callback)
        self._firsts: dict[tuple[type, object], object] = {}
        self._dtype = getattr(sys.modules.get("numpy"), "dtype", ())

    def persistent_id(self, value: Any) -> object:
        kind = type(value)
        if kind is str or kind is bytes or isinstance(value, self._dtype) and not value.metadata:
            return self._firsts.setdefault((kind, value), value)
        return None


class _FromValues(pickle.Unpickler):
    def persistent_load(self, value: object) -> object:
        return value


class Pickled(Codec):
    """A message is a pickle. With large buffers it is a zero byte, which no pickle starts with,
    their count, and then the pickle and each buffer, each after its size. Where a recovery
    compares messages, they have that form, with a one in place of the zero, and `_ByValue`."""

    def __init__(
        self, types: Types, message_class: Callable[[], Any], is_compared: bool = False
    ) -> None:
        self._types, self._proto, self._is_compared = types, Proto(message_class), is_compared

    def towards(self, ty: str | None) -> Codec:
        """For a connection to a port of this type, or with none for `serializer "proto"`."""
        return self._proto if ty is None else self._types.codec(ty)

    def sketcher(self) -> ModuleType:
        """For a viewer."""
        from . import sketch

        return sketch

    def encode(self, value: Any) -> list[Any]:
        if type(value) in NUMBERS:
            return [pickle.dumps(value, 5)]
        buffers: list[memoryview] = []

        def is_in_band(buffer: pickle.PickleBuffer) -> bool:
            if (view := buffer.raw()).nbytes >= LEAST_SHARED:
                buffers.append(view)
            return view.nbytes < LEAST_SHARED

        try:
            if self._is_compared:
                _ByValue(file := io.BytesIO(), is_in_band).dump(value)
                stream = file.getvalue()
            else:
                stream = pickle.dumps(value, 5, buffer_callback=is_in_band)
        except Exception as error:
            raise TypeError(f"its value cannot be pickled: {error}") from None
        if not buffers and not self._is_compared:
            return [b"", stream]
        out = Writer()
        out.tail += bytes([self._is_compared]) + COUNT.pack(len(buffers))
        for piece in (stream, *buffers):
            out.tail += COUNT.pack(len(piece))
            out.items(piece)
        return out.pieces

    def decode(self, pieces: Sequence[Bytes]) -> Any:
        try:
            if pieces[0][0] > 1:
                return pickle.loads(pieces[0])
            return super().decode(pieces)
        except Exception as error:
            raise ValueError(f"its value cannot be unpickled: {error}") from None

    def read(self, message: Reader) -> Any:
        is_by_value = message.take(1)[0]
        count, stream = message.count(), message.take(message.count())
        # An unpickled array is its receiver's own, and can be written.
        buffers = [bytearray(message.take(message.count())) for _ in range(count)]
        if is_by_value:
            return _FromValues(io.BytesIO(stream), buffers=buffers).load()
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
