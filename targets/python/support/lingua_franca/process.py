"""What belongs to the whole interpreter: its search path, its streams and its end."""

from __future__ import annotations

import atexit
import contextlib
import io
import os
import site
import sys
import time
from typing import TYPE_CHECKING, NoReturn

if TYPE_CHECKING:
    from threading import Thread

# How long threads that reactions started may go on after the last tag.
GRACE_SECONDS = 2

# Whether this interpreter was started to run the program, and not by it or for another.
is_ours = False


_folders: set[str] = set()


def _refuse_namesakes(folder: str) -> None:
    """A process has one module of each name, so another's would silently replace this one's."""
    for other in _folders - {folder}:
        for module in list(sys.modules.values()):
            theirs = str(getattr(module, "__dict__", {}).get("__file__"))
            own = theirs.replace(other, folder, 1)
            if theirs.startswith(other + os.sep) and os.path.isfile(own) and os.path.isfile(theirs):
                with open(own, "rb") as one, open(theirs, "rb") as another:
                    if one.read() != another.read():
                        raise ImportError(f"{own} differs from {theirs}, which this process has")
    _folders.add(folder)


def prepare(folder: str) -> None:
    """Lets code import the module's `files` and its dependencies."""
    _refuse_namesakes(folder)
    packages = os.path.join(folder, "packages")
    if os.path.isdir(packages):
        with open(os.path.join(packages, ".interpreter"), encoding="utf-8") as file:
            built_for = file.read().split()[0]
        if built_for != sys.implementation.cache_tag:
            raise ImportError(
                f"its dependencies were installed for {built_for}, and {sys.executable} is "
                f"{sys.implementation.cache_tag}; build again, or set PYTHON"
            )
        sys.path.insert(0, packages)
        site.addsitedir(packages)
    sys.path[:] = [folder, *(entry for entry in sys.path if entry != folder)]
    # Lines must keep their order beside those of other languages, and survive a crash. Each
    # is one write, even with `PYTHONUNBUFFERED`, or those of two threads would mix.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(line_buffering=True, write_through=False)


def threads() -> set[Thread]:
    """Those that Python code has started. It imports nothing, since most programs have none."""
    if not (threading := sys.modules.get("threading")):
        return set()
    foreign = threading._MainThread, threading._DummyThread
    return {it for it in threading.enumerate() if not isinstance(it, foreign)}


def flush() -> str | None:
    """Returns why some output is lost, if it is."""
    loss = None
    for name, stream in ("output", sys.stdout), ("error", sys.stderr):
        try:
            if stream and not getattr(stream, "closed", False):
                stream.flush()
        except OSError as error:
            loss = f"cannot write to standard {name}: {error.strerror}"
    return loss


def prepare_to_exit(code: object) -> int:
    """Does what `sys.exit(code)` would, short of waiting for threads. Returns the status."""
    if not isinstance(code, int | None):
        print(code, file=sys.stderr)
    atexit._run_exitfuncs()
    if loss := flush():
        with contextlib.suppress(OSError):
            print(f"error: {loss}", file=sys.stderr)
        code = code or 1
    return code if isinstance(code, int) else int(code is not None)


def finish(status: int) -> NoReturn:
    """Python would wait for ever for a thread that is not a daemon."""
    if threading := sys.modules.get("threading"):
        end = time.monotonic() + GRACE_SECONDS
        others = [thread for thread in threads() if not thread.daemon]
        # Idle executors end their threads when they are told of the exit.
        if executors := sys.modules.get("concurrent.futures.thread"):
            threading.Thread(target=executors._python_exit, daemon=True).start()
        for thread in others:
            thread.join(max(0, end - time.monotonic()))
        if names := ", ".join(thread.name for thread in others if thread.is_alive()):
            print(f"warning: the program has ended, so this is cut short: {names}", file=sys.stderr)
            os._exit(prepare_to_exit(status))
    sys.exit(status)
