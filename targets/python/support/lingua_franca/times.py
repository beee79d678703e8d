"""Tags, and times as whole nanoseconds."""

from collections.abc import Callable
from typing import NamedTuple

BILLION = 1_000_000_000
FOREVER = 2**63 - 1
NEVER = -(2**63)

instant_t = int
interval_t = int


class Tag(NamedTuple):
    """A logical time, and a position among the events of that time. Tags compare in order."""

    time: int
    microstep: int


def _unit(nanoseconds: int) -> Callable[[float], int]:
    return lambda count: round(count * nanoseconds)


NSEC = NSECS = _unit(1)
USEC = USECS = _unit(1_000)
MSEC = MSECS = _unit(1_000_000)
SEC = SECS = _unit(BILLION)
MINUTE = MINUTES = _unit(60 * BILLION)
HOUR = HOURS = _unit(3_600 * BILLION)
DAY = DAYS = _unit(86_400 * BILLION)
WEEK = WEEKS = _unit(604_800 * BILLION)
