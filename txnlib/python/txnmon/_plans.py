"""
A client's call is written once, as a plan: a generator that does no I/O. For each step that it
yields, the blocking or the asyncio client sends the requests, and resumes it when they are over or
the step's time is up.
"""

import math
import operator
import time
from collections.abc import Generator, Iterable, Sequence
from datetime import date, datetime, timedelta, timezone
from typing import Any, NamedTuple, TypeVar

from ._error import Error
from ._link import Exchange, Lane, Operation
from ._results import Report, Result

GRACE = 1.0  # the subsystem keeps a timeout itself, but may first have a sync to finish
LONGEST_WAIT = 1.0  # a request cannot be withdrawn, so one whose caller has left must end soon
PAGE = 256  # requests that one step sends together
EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)


class Step(NamedTuple):
    """One with no exchanges is a pause."""

    exchanges: Sequence[Exchange]
    lane: Lane = "requests"
    waits: float = 0  # how long the subsystem is asked to wait
    deadline: float = math.inf  # the caller's
    awaited: Sequence[int] = ()  # of a wait: each exchange's transaction

    def is_over(self) -> bool:
        return all(exchange.is_over for exchange in reversed(self.exchanges))

    def ends_at(self, patience: float | None) -> float:
        latest = max(self.deadline, time.monotonic()) + GRACE
        return min(latest, deadline_after(patience) + self.waits)


T = TypeVar("T")
Plan = Generator[Step, None, T]
Ids = int | Iterable[int]


def deadline_after(timeout: float | None) -> float:
    if timeout is not None and not hasattr(timeout, "__float__"):
        raise TypeError(f"a timeout is a number of seconds, not {type(timeout).__name__}")
    if timeout is not None and math.isnan(timeout):
        raise ValueError("a timeout is a number of seconds, or None")
    return math.inf if timeout is None else time.monotonic() + max(timeout, 0)


def time_left(deadline: float, most: float = LONGEST_WAIT) -> float:
    return min(max(deadline - time.monotonic(), 0), most)


def operate(
    members: dict[str, object], changes: bool = False
) -> Plan[tuple[dict[str, Any], bytes]]:
    operation = Operation(members, changes)
    yield Step([operation])
    return operation.answer()


def count_of(name: str, value: Any, least: int = 1) -> int:
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise TypeError(f"{name} is an int, not {type(value).__name__}")
    if not least <= value < 1 << 63:
        raise Error(f"{name} is a whole number from {least}, not {value}", "invalid")
    return operator.index(value)


def ids_of(given: Iterable[object]) -> list[int]:
    single = str, bytes, Report, Result  # so that the error names these, and not their parts
    groups = (
        each if isinstance(each, Iterable) and not isinstance(each, single) else [each]
        for each in given
    )
    return [count_of("an id", id) for group in groups for id in group]


def microseconds(name: str, moment: object) -> int:
    """Since 1970, and not 0, which stands for none. A naive time is local; a date, its midnight."""
    if not isinstance(moment, date):
        raise TypeError(f"{name} is a datetime, not {type(moment).__name__}")
    if not isinstance(moment, datetime):
        moment = datetime(moment.year, moment.month, moment.day)
    if moment.utcoffset() is None:
        is_extreme = moment.year in (date.min.year, date.max.year)  # astimezone() would overflow
        moment = moment.replace(tzinfo=timezone.utc) if is_extreme else moment.astimezone()
    return max((moment - EPOCH) // timedelta(microseconds=1), 1)
