"""Compiles each piece of a module's code, and prints its errors and warnings as JSON.

The argument is the module's folder. The package's own `__init__` is not run, since it would load
the runtime.
"""

import json
import os
import sys
import warnings
from collections.abc import Callable
from functools import partial
from types import ModuleType
from typing import Any

package = sys.modules["lingua_franca"] = ModuleType("lingua_franca")
package.__path__ = [os.path.join(sys.argv[1], "lingua_franca")]

from lingua_franca import description, snippets  # noqa: E402

found: dict[object, dict[str, Any]] = {}


def note(snippet: snippets.Snippet, is_error: bool, message: str, line: int, column: int) -> None:
    # Classes that extend one reactor share its code.
    found.setdefault(
        (*snippet["place"], message, line),
        {
            "place": snippet["place"],
            "is_error": is_error,
            "message": message,
            "line": line,
            "column": column,
        },
    )


def check(snippet: snippets.Snippet, make: Callable[[snippets.Snippet], object]) -> None:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            make(snippet)
        except SyntaxError as error:
            note(snippet, True, error.msg, error.lineno or 0, error.offset or 0)
        except (ValueError, RecursionError, MemoryError) as error:
            note(snippet, True, str(error) or "this is nested too deeply", 0, 0)
        else:
            for message, line in dict.fromkeys((str(it.message), it.lineno) for it in caught):
                note(snippet, False, message, line, 0)


def check_expression(snippet: snippets.Snippet) -> None:
    check(snippet, partial(snippets.expression, arguments=description.VALUE_ARGUMENTS))


def check_value(value: description.Value) -> None:
    match value:
        case {"code": snippet}:
            check_expression(snippet)
        case list():
            for item in value:
                check_value(item)


def check_reactor(reactor: description.Reactor) -> None:
    for preamble in reactor["preambles"]:
        check(preamble, snippets.statements)
    check_value([it["value"] for it in (*reactor["parameters"], *reactor["states"])])
    check_value([list(child["arguments"].values()) for child in reactor["children"]])
    check_value(reactor["times"])
    for member in reactor["members"]:
        if member["message"]:
            check_expression(member["message"])
    bodies = [body for it in reactor["reactions"] + reactor["watchdogs"] for body in it["bodies"]]
    for it in filter(None, [*reactor["methods"], *bodies]):
        name, arguments, may_await = it["name"], it["arguments"], it["may_await"]
        check(
            it["body"],
            partial(snippets.function, name=name, arguments=arguments, may_await=may_await),
        )


module = description.load(sys.argv[1])
for preamble in module["preambles"]:
    check(preamble, snippets.statements)
for reactor in module["reactors"]:
    check_reactor(reactor)
json.dump(list(found.values()), sys.stdout)
