"""Words an exception of the user's code."""

from __future__ import annotations

import os
import sys

_OURS = os.path.dirname(__file__) + os.sep


class UsageError(Exception):
    """A flag is wrong. Its text is all that the user needs."""


class StateError(Exception):
    """State cannot be saved or restored. Likewise."""


def advice(error: ModuleNotFoundError) -> str:
    name = (error.name or "").partition(".")[0]
    return (
        f"help: add the package that has `{name}` to `python-dependencies`, or install it with "
        f"`{sys.executable} -m pip install`; a file of your own goes in `files`"
    )


def explain(error: BaseException) -> str:
    import traceback

    if isinstance(error, UsageError | StateError):
        return str(error)
    report = traceback.TracebackException.from_exception(error)
    hidden = (_OURS, os.path.join(os.path.dirname(os.__file__), "asyncio", ""))
    report.stack[:] = [frame for frame in report.stack if not frame.filename.startswith(hidden)]
    summary = "".join(report.format_exception_only()).strip()
    lines = ["uncaught " + summary]
    if report.stack or report.__cause__ or not report.__suppress_context__ and report.__context__:
        lines.append("".join(report.format()).strip().removesuffix(summary).rstrip())
    if isinstance(error, ModuleNotFoundError):
        lines.append(advice(error))
    return "\n".join(lines)
