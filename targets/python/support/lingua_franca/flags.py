"""Reads the values of parameters that are set from outside, or that the runtime computes."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from typing import Any

from ._native import Instance
from .description import Parameter
from .failures import UsageError
from .types import Types


def given(parameters: Sequence[Parameter], instance: Instance, types: Types) -> dict[str, Any]:
    """By their names. They take the place of any arguments or defaults."""
    values = {}
    for parameter in parameters:
        if argument := instance.argument(parameter["position"]):
            (flag, text, pieces), ty = argument, parameter["type"]
            value = types.codec(ty).decode(pieces) if ty else _read(parameter, flag, text)
            values[parameter["name"]] = value
    return values


def _read(parameter: Parameter, flag: str, text: str) -> Any:
    """For a parameter with no type. Its default tells what kind of value it takes."""
    default = parameter["value"][0] if parameter["value"] else None
    if isinstance(default, str):
        return text
    try:
        value = ast.literal_eval({"true": "True", "false": "False"}.get(text, text))
    except (ValueError, SyntaxError):
        value = text
    expected: tuple[type, ...] = (object,)
    match default:
        case bool():
            expected = (bool,)
        case {"integer": _}:
            expected = (int, float)
        case {"float": _}:
            expected, value = (float,), float(value) if type(value) is int else value
        case list():
            expected = (list,)
    if not isinstance(value, expected):
        kinds = " or ".join(f"`{kind.__name__}`" for kind in expected)
        raise UsageError(f"{flag}: expected {kinds}, but got `{text}`")
    return value
