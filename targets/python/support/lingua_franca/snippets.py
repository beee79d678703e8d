"""Compiles the code between `{=` and `=}`, so that Python knows it by its `.lf` file and line."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from types import CodeType
from typing import Any, TypedDict


class Snippet(TypedDict):
    file: str
    # Where the text starts. Both count from 1.
    line: int
    column: int
    text: str
    # For `lfc-multi`, to report an error at.
    place: list[int]


def _parse(snippet: Snippet, text: str, first_line: int) -> ast.Module:
    """Empty lines above it give a message the right line."""
    return ast.parse("\n" * (first_line - 1) + text, snippet["file"])


def _statements(snippet: Snippet) -> list[ast.stmt]:
    """The text keeps its columns, and strings of several lines keep their indentation."""
    first, _, rest = snippet["text"].rstrip().partition("\n")
    lines = [line for line in rest.split("\n") if line.strip()[:1] not in ("", "#")]
    least = min((line[: -len(line.lstrip())] for line in lines), key=len, default="")
    # Code that starts beside the `{=` may go on below in any column.
    starts = [" " * (snippet["column"] - 1) + first, least + first.lstrip(), first.lstrip()]
    errors = []
    for start in starts:
        text = f"{start}\n{rest}"
        code = next((line for line in text.split("\n") if line.strip()[:1] not in ("", "#")), "")
        try:
            if not code[:1].isspace():
                return _parse(snippet, text, snippet["line"]).body
            block, *outside = _parse(snippet, f"if 1:\n{text}", snippet["line"] - 1).body
            assert isinstance(block, ast.If)
            return block.body + outside
        except IndentationError as error:
            errors.append(error)
    raise errors[0]


def statements(snippet: Snippet) -> CodeType:
    """For `exec`."""
    return compile(ast.Module(_statements(snippet), []), snippet["file"], "exec", dont_inherit=True)


def _definition(
    snippet: Snippet,
    name: str,
    arguments: Sequence[str],
    body: list[ast.stmt],
    keyword: str = "def",
) -> CodeType:
    module = ast.increment_lineno(
        ast.parse(f"{keyword} _({', '.join(arguments)}): pass"), snippet["line"] - 1
    )
    definition = module.body[0]
    assert isinstance(definition, ast.FunctionDef | ast.AsyncFunctionDef)
    definition.name, definition.body = name, body or definition.body
    code = compile(module, snippet["file"], "exec", dont_inherit=True)
    return next(item for item in code.co_consts if isinstance(item, CodeType))


def _awaits(code: list[ast.stmt]) -> bool:
    """What the functions and generators in it await does not count."""
    pending: list[ast.AST] = [*code]
    while pending:
        match pending.pop():
            case ast.Await() | ast.AsyncFor() | ast.AsyncWith() | ast.comprehension(is_async=1):
                return True
            case ast.AsyncFunctionDef() | ast.FunctionDef() | ast.Lambda():
                pass
            case ast.GeneratorExp(generators=[first, *_]):
                pending.append(first.iter)
            case node:
                pending += ast.iter_child_nodes(node)
    return False


def function(snippet: Snippet, name: str, arguments: Sequence[str], may_await: bool) -> CodeType:
    """For `FunctionType`."""
    body, text = _statements(snippet), snippet["text"]
    is_async = may_await and ("await" in text or "async" in text) and _awaits(body)
    return _definition(snippet, name, arguments, body, "async def" if is_async else "def")


def expression(snippet: Snippet, arguments: Sequence[str]) -> CodeType:
    """The same, for a function that returns the snippet's value."""
    text = "(" + " " * (snippet["column"] - 2) + snippet["text"] + "\n)"
    statement: Any = _parse(snippet, text, snippet["line"]).body[0]
    result = ast.copy_location(ast.Return(statement.value), statement.value)
    return _definition(snippet, "<value>", arguments, [result])
