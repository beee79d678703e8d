"""The globals of a federate's code. Each has its own, even where several share a process."""

from __future__ import annotations

import builtins
import copy
import gc
import importlib.util
import os
import sys
from types import ModuleType
from typing import TYPE_CHECKING, Any, cast

import lingua_franca

from . import _native
from .api import Api

if TYPE_CHECKING:
    from threading import Thread

# Pickles name the classes that preambles define by it, so it is the same in every federate.
NAME = "lf_program"

_open: list[dict[str, Any]] = []


class _CurrentGlobals(ModuleType):
    """Stands in `sys.modules` for those of the calling thread's federate, or else of the first."""

    def __getattr__(self, name: str) -> Any:
        program = _native.current_program()
        try:
            return (program.globals if program else _open[0])[name]
        except LookupError:
            raise AttributeError(f"no preamble of this federate defines `{name}`") from None


def create(lf: Api, folder: str) -> dict[str, Any]:
    names = {name: getattr(lingua_franca, name) for name in lingua_franca.__all__}
    names |= {"lf": lf, "os": os, "sys": sys, "copy": copy}
    names |= {
        name: getattr(lf, name) for name in ("request_stop", "get_fed_maxwait", "set_fed_maxwait")
    }
    names |= {"__name__": NAME, "__file__": os.path.join(folder, "module.json")}
    names["__builtins__"] = _with_own_random() if _open else vars(builtins)
    sys.modules.setdefault(NAME, _CurrentGlobals(NAME))
    _open.append(names)
    return names


def close(names: dict[str, Any]) -> None:
    _open[:] = [other for other in _open if other is not names]


def free(names: dict[str, Any], users: set[Thread]) -> None:
    """Empties globals once these threads have ended.

    They keep their run, whose values may keep them, and the collector cannot see that cycle.
    """

    def wait_and_clear() -> None:
        for thread in users:
            # It may be listed before it can be joined.
            cast(Any, thread)._started.wait()
            thread.join()
        names.clear()
        gc.collect()

    if users:
        import threading

        threading.Thread(target=wait_and_clear, daemon=True).start()
    else:
        wait_and_clear()


def _with_own_random() -> dict[str, Any]:
    """A seed must give a federate the same numbers, whichever others are in its process."""
    own: list[ModuleType] = []

    def load(name: str, *arguments: Any, **keywords: Any) -> ModuleType:
        module = builtins.__import__(name, *arguments, **keywords)
        if module.__name__ != "random" or not (module.__spec__ and module.__spec__.loader):
            return module
        if not own:
            own.append(importlib.util.module_from_spec(module.__spec__))
            module.__spec__.loader.exec_module(own[0])
        return own[0]

    return vars(builtins) | {"__import__": load}
