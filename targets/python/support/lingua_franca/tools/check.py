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

found: list[dict[str, Any]] = []


def note(snippet: snippets.Snippet, is_error: bool, message: str, line: int, column: int) -> None:
    found.append({"place": snippet["place"], "is_error": is_error, "message": message, "line": line, "column": column})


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


def visit(node: Any) -> None:
    match node:
        case {"body": body, "name": name, "arguments": arguments} if isinstance(body, dict):
            check(body, partial(snippets.function, name=name, arguments=arguments))
        case {"code": {"place": _} as code} | {"message": {"place": _} as code}:
            check(code, partial(snippets.expression, arguments=description.VALUE_ARGUMENTS))
        case {"place": list(), "text": str()}:
            check(node, snippets.statements)
        case dict():
            visit(list(node.values()))
        case list():
            for item in node:
                visit(item)


visit(description.load(sys.argv[1]))
json.dump(found, sys.stdout)
