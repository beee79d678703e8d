"""Prints the modules that a module's code imports, and that neither its folder nor Python has.

The argument is the module's folder. Run it with `-I -S`, which hide the environment's packages.
"""

import ast
import contextlib
import os
import site
import sys
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any

folder = Path(sys.argv[1])
# The package's own `__init__` would load the runtime.
package = sys.modules["lingua_franca"] = ModuleType("lingua_franca")
package.__path__ = [os.path.join(folder, "lingua_franca")]

from lingua_franca import description, snippets  # noqa: E402
from lingua_franca.types import Types  # noqa: E402


def imported(node: Any) -> Iterator[str]:
    """`node` is a part of the description, or of a syntax tree."""
    match node:
        case ast.Import():
            yield from (alias.name for alias in node.names)
        case ast.ImportFrom(module=str(name), level=0):
            yield name
        # The code can do without these.
        case ast.Try(handlers=[_, *_]) | ast.If(test=ast.Name(id="TYPE_CHECKING")):
            pass
        case ast.AST():
            yield from imported(list(ast.iter_child_nodes(node)))
        case {"place": list(), "text": str()}:
            # An expression need not be a statement.
            with contextlib.suppress(SyntaxError):
                yield from imported(snippets._statements(node))
        case dict():
            yield from imported(list(node.values()))
        case list():
            for item in node:
                yield from imported(item)


def imported_by_files() -> Iterator[str]:
    for path in folder.rglob("*.py"):
        if path.relative_to(folder).parts[0] not in ("lingua_franca", "packages"):
            with contextlib.suppress(SyntaxError, ValueError):
                yield from imported(ast.parse(path.read_bytes()))


def imported_by_types(module: description.Module) -> Iterator[str]:
    """It tries them, so no package may be on the search path yet."""
    types = Types(__name__, module["enums"], module["structs"])
    try:
        for member in (it for reactor in module["reactors"] for it in reactor["members"]):
            if member["device"]:
                yield "numpy"
            elif member["type"]:
                types.codec(member["type"])
    except ModuleNotFoundError as error:
        yield error.name or ""


module = description.load(str(folder))
names = {*imported(module), *imported_by_files(), *imported_by_types(module)}
sys.path.append(str(folder))
site.addsitedir(str(folder / "packages"))
for name in sorted({name.partition(".")[0] for name in names} - sys.stdlib_module_names):
    if name not in sys.modules and not find_spec(name):
        print(name)
