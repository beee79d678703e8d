"""The event loop of a federate whose reactions await. Only such a federate imports asyncio."""

from __future__ import annotations

import asyncio
import threading
from collections.abc import Callable, Coroutine
from typing import Any


class Loop:
    """All reactions share it, since a connection belongs to the loop that opened it."""

    def __init__(self) -> None:
        self._loop, self._turn = asyncio.new_event_loop(), threading.Lock()

    def run(self, body: Callable[..., Coroutine[Any, Any, object]], *arguments: object) -> None:
        with self._turn:
            self._loop.run_until_complete(body(*arguments))

    def close(self) -> None:
        """Cancels the tasks that reactions have left."""
        tasks = asyncio.all_tasks(self._loop)
        for task in tasks:
            task.cancel()
        if tasks:
            self._loop.run_until_complete(asyncio.wait(tasks, timeout=2))
        self._loop.run_until_complete(self._loop.shutdown_asyncgens())
        self._loop.close()
