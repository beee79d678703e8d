"""What a reaction's triggers and effects are in its code, other than single ports and actions."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

from ._native import Instance, Port

T = TypeVar("T")


class Multiport(tuple[Port[T], ...]):
    """The channels of a multiport."""

    _find_present: Callable[[], list[int]] | None = None

    @property
    def width(self) -> int:
        """How many there are."""
        return len(self)

    @property
    def channels(self) -> list[int]:
        """The positions of those that are present. It costs nothing for an input's absent ones."""
        if self._find_present:
            return self._find_present()
        return [index for index, port in enumerate(self) if port.is_present]


class Timer:
    """A timer among a reaction's triggers."""

    def __init__(self, instance: Instance, index: int) -> None:
        self._instance, self._index = instance, index

    @property
    def is_present(self) -> bool:
        """Whether it fires at this tag."""
        return self._instance.timer_is_present(self._index)


class Mode:
    """A mode among a reaction's effects."""

    def __init__(self, instance: Instance, index: int, history: bool) -> None:
        self._instance, self._index, self._history = instance, index, history

    def set(self) -> None:
        """Switches to it when this tag is over."""
        self._instance.set_mode(self._index, self._history)


class Watchdog:
    """A watchdog among a reaction's effects."""

    def __init__(self, instance: Instance, index: int) -> None:
        self._instance, self._index = instance, index

    def start(self, extra_timeout: float = 0) -> None:
        """Has it expire after its timeout and this much more, from the current logical time."""
        self._instance.start_watchdog(self._index, extra_timeout)

    def stop(self) -> None:
        """Keeps it from expiring."""
        self._instance.stop_watchdog(self._index)
