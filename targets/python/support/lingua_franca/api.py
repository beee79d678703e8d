"""What reactions reach through `lf` and `self`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ._native import Federate, device_stream
from .times import Tag

if TYPE_CHECKING:
    from numpy.typing import DTypeLike, NDArray

    from .device import DeviceArray


class Clock:
    """`lf.time`. Each function gives nanoseconds, and instants count from 1970."""

    def __init__(self, federate: Federate) -> None:
        self.logical = federate.logical
        self.logical_elapsed = federate.logical_elapsed
        self.physical = federate.physical
        self.physical_elapsed = federate.physical_elapsed
        self.start = federate.start


class Api:
    """`lf`. Each federate has its own, which any of its threads can use."""

    def __init__(self, federate: Federate, source: str, package: str) -> None:
        self.time = Clock(federate)
        self._federate, self._source, self._package = federate, source, package

    def tag(self) -> Tag:
        """The current tag."""
        return Tag(*self._federate.tag())

    def tag_start_effective(self) -> Tag:
        """This federate's first tag, which is after the start if it has joined late."""
        return Tag(*self._federate.first_tag())

    @staticmethod
    def tag_compare(one: Tag, other: Tag) -> int:
        """-1, 0 or 1, as `one` is before, at or after `other`."""
        return (one > other) - (one < other)

    def request_stop(self) -> None:
        """Ends the program at the next microstep, or as soon after as every federate can."""
        self._federate.request_stop()

    def stop(self) -> None:
        """Makes this federate leave the run at the next microstep. The others go on."""
        self._federate.leave()

    def is_replaying(self) -> bool:
        """Whether the running reaction has run before, and is being repeated in a recovery."""
        return self._federate.is_replaying()

    def get_fed_maxwait(self) -> int:
        """How long this federate waits for its inputs, under decentralized coordination."""
        return self._federate.maxwait()

    def set_fed_maxwait(self, time: float) -> None:
        """Changes that."""
        self._federate.set_maxwait(time)

    def get_federation_id(self) -> str:
        """The value of `--id`, or else the program's name."""
        return self._federate.federation_id()

    def source_directory(self) -> str:
        """The folder of the main `.lf` file, where it was built."""
        return self._source

    def package_directory(self) -> str:
        """The root of its package."""
        return self._package

    def lend(self, shape: int | tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
        """An array to fill, and to send alone or in a struct. Receivers read it in place."""
        from .arrays import lend

        return lend(self._federate, shape, dtype)

    def device_lend(self, shape: int | tuple[int, ...], dtype: DTypeLike) -> DeviceArray:
        """The same on the device, in a reaction of a reactor that has a `@device` port."""
        from .device import lend

        return lend(shape, dtype)

    def stream(self) -> int | None:
        """The handle of that reactor's CUDA stream, or `None` in a build for the CPU."""
        return device_stream()

    # Last, since it hides the class from the annotations above.
    Tag = Tag


class ReactorBase:
    """The class of `self`, which also has the reactor's parameters, state and methods."""

    bank_index: int
    __federate__: Federate

    def check_deadline(self, invoke_handler: bool = True) -> bool:
        """Whether the running reaction's deadline has passed."""
        return self.__federate__.check_deadline(bool(invoke_handler))

    def update_deadline(self, deadline: float) -> None:
        """Replaces the running reaction's deadline."""
        self.__federate__.update_deadline(deadline)

    def register_user_trace_event(self, name: str) -> str:
        """Returns what the next two take, which is the name itself."""
        return name

    def tracepoint_user_event(self, name: str) -> None:
        """Adds an instant to the trace, if there is one."""
        self.__federate__.trace(name, None)

    def tracepoint_user_value(self, name: str, value: int) -> None:
        """Adds a value of a counter."""
        self.__federate__.trace(name, value)
