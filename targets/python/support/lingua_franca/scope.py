"""Turns the functions and values of a description into Python's, with one federate's globals."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from types import FunctionType
from typing import TYPE_CHECKING, Any

from . import snippets
from .description import VALUE_ARGUMENTS, Function, Value, Variable
from .snippets import Snippet
from .types import Types

if TYPE_CHECKING:
    from .awaiting import Loop

# `inspect.CO_COROUTINE`, which is slow to import.
_COROUTINE = 0x80


class Scope:
    def __init__(self, names: dict[str, Any], types: Types) -> None:
        self.names, self.types = names, types
        # By the `id` of its snippet, since each member of a bank evaluates it.
        self._expressions: dict[int, Callable[[Any, int], Any]] = {}
        self._loop: Loop | None = None

    def function(self, function: Function, owner: str) -> Callable[..., Any]:
        code = snippets.function(
            function["body"], function["name"], function["arguments"], function["may_await"]
        )
        made = FunctionType(code, self.names)
        made.__qualname__ = f"{owner}.{function['name']}"
        return made

    def body(self, function: Function, owner: str) -> Callable[..., Any]:
        """The same, but it returns only when it is done, even if it awaits."""
        made = self.function(function, owner)
        if not made.__code__.co_flags & _COROUTINE:
            return made
        if self._loop is None:
            from .awaiting import Loop

            self._loop = Loop()
        return partial(self._loop.run, made)

    def close(self) -> None:
        if self._loop is not None:
            self._loop.close()

    def expression(self, snippet: Snippet) -> Callable[[Any, int], Any]:
        if id(snippet) not in self._expressions:
            code = snippets.expression(snippet, VALUE_ARGUMENTS)
            self._expressions[id(snippet)] = FunctionType(code, self.names)
        return self._expressions[id(snippet)]

    def evaluate(self, value: Value, reactor: Any, bank_index: int) -> Any:
        """`reactor` is the one in which it is written."""
        match value:
            case {"integer": digits}:
                return int(digits)
            case {"float": digits}:
                return float(digits)
            case {"parameter": name}:
                return getattr(reactor, name)
            case {"variant": [enum, variant]}:
                return self.types.classes[enum][variant]
            case {"code": snippet}:
                return self.expression(snippet)(reactor, bank_index)
            case list():
                return [self.evaluate(item, reactor, bank_index) for item in value]
        return value

    def adapt(self, variable: Variable, value: Any) -> Any:
        if variable["type"] is None:
            return value
        codec = self.types.codec(variable["type"])
        try:
            return codec.adapt(value)
        except (TypeError, ValueError, OverflowError) as error:
            raise codec.refusal(variable["name"], value, error) from None

    def initial(self, variable: Variable, reactor: Any, bank_index: int) -> Any:
        for value in variable["value"]:
            return self.adapt(variable, self.evaluate(value, reactor, bank_index))
        return variable["type"] and self.types.codec(variable["type"]).zero()
