"""The API of Lingua Franca's Python target.

Reactions have these names without importing them, and `lf`, which is an `Api`.
"""

from ._native import Action, Port
from .api import Api, ReactorBase
from .handles import Mode, Multiport, Timer, Watchdog
from .times import (
    BILLION,
    DAY,
    DAYS,
    FOREVER,
    HOUR,
    HOURS,
    MINUTE,
    MINUTES,
    MSEC,
    MSECS,
    NEVER,
    NSEC,
    NSECS,
    SEC,
    SECS,
    USEC,
    USECS,
    WEEK,
    WEEKS,
    Tag,
    instant_t,
    interval_t,
)

__all__ = [
    "BILLION",
    "DAY",
    "DAYS",
    "FOREVER",
    "HOUR",
    "HOURS",
    "MINUTE",
    "MINUTES",
    "MSEC",
    "MSECS",
    "NEVER",
    "NSEC",
    "NSECS",
    "SEC",
    "SECS",
    "USEC",
    "USECS",
    "WEEK",
    "WEEKS",
    "Action",
    "Api",
    "Mode",
    "Multiport",
    "Port",
    "ReactorBase",
    "Tag",
    "Timer",
    "Watchdog",
    "instant_t",
    "interval_t",
]
