"""A program's structs and enums, and the codec of each type by its spelling."""

from __future__ import annotations

import enum
from collections.abc import Mapping, Sequence
from typing import Any

from .portable import LETTERS, Bool, ByteString, Fields, Items, Number, Optional, String, Variants
from .wire import Codec


class Types:
    """`structs` has each one's fields with their types, after the structs that it uses."""

    def __init__(
        self, module: str, enums: Mapping[str, Sequence[str]], structs: Mapping[str, dict[str, str]]
    ) -> None:
        self._codecs: dict[str, Codec] = {name: Number(name) for name in [*LETTERS, "time"]}
        self._codecs |= {"bool": Bool(), "string": String(), "bytes": ByteString()}
        self._structs = structs
        # By name, as reactions see them.
        self.classes: dict[str, Any] = {}
        for name, variants in enums.items():
            self.classes[name] = enum.Enum(name, list(variants), module=module, start=0)
            self._codecs[name] = Variants(self.classes[name])
        for name, fields in structs.items():
            self.classes[name] = self._define(module, name, fields)

    def _define(self, module: str, name: str, fields: dict[str, str]) -> type:
        import dataclasses

        def zero(ty: str) -> Any:
            return dataclasses.field(default_factory=lambda: self.codec(ty).zero())

        members = [(field, ty, zero(ty)) for field, ty in fields.items()]
        definition = dataclasses.make_dataclass(name, members, slots=True)
        definition.__module__ = module
        return definition

    def codec(self, name: str) -> Codec:
        """It is made at its first use, so that a struct which is only declared needs no NumPy."""
        if name not in self._codecs:
            self._codecs[name] = self._make(name)
        return self._codecs[name]

    def _make(self, name: str) -> Codec:
        if name in self._structs:
            fields = {field: self.codec(ty) for field, ty in self._structs[name].items()}
            return Fields(self.classes[name], fields)
        if name.endswith("?"):
            return Optional(name, self.codec(name[:-1]))
        inner, _, sizes = name[:-1].rpartition("[")
        dimensions = [int(size) if size.isdigit() else None for size in sizes.split(", ")]
        stated = 0 if sizes.isdigit() else len(dimensions)
        # An array or a list of arrays of numbers is one array, with more dimensions.
        base, *lengths = inner.replace("]", "").split("[")
        if base in LETTERS and all(length.isdigit() for length in lengths):
            from .arrays import Numbers

            return Numbers(name, LETTERS[base], [*dimensions, *map(int, lengths[::-1])], stated)
        return Items(name, self.codec(inner), dimensions[0])
