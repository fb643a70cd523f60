"""The plans that claim the work of a remote program, and end a claim."""

import math
from collections.abc import Mapping
from datetime import timedelta
from typing import Any

from . import _wire as wire
from ._error import Error
from ._fields import Record, Value
from ._link import Exchange
from ._looking import show_many
from ._plans import Plan, Step, count_of, deadline_after, time_left
from ._results import Claim

LONGEST_TURN = 3600.0
OUTCOMES = "done", "retry", "failed", "rejected"

Seconds = float | timedelta
ClaimOrText = Mapping[str, Any] | str


def milliseconds(name: str, span: Seconds, least: float) -> int:
    seconds = span.total_seconds() if isinstance(span, timedelta) else float(span)
    if not least <= seconds < math.inf:
        raise Error(f"{name} is a number of seconds from {least}, not {span}", "invalid")
    return min(round(seconds * 1000), 1 << 62)  # the subsystem names its own limit


def lease_of(lease: Seconds | None) -> bytes:
    return wire.number(0 if lease is None else milliseconds("lease", lease, 0.001))


def take(
    type: str | None,
    id: int | None,
    key: Value | None,
    lease: Seconds | None,
    most: int,
    timeout: float | None,
) -> Plan[list[Claim]]:
    if (type is None and id is None) or (id is not None and key is not None):
        raise TypeError("give a type, perhaps with a key; or an id")
    if key == "":
        raise Error("the key is empty", "invalid")
    wanted = wire.text(type) + wire.number(0 if id is None else count_of("an id", id))
    wanted += wire.text(key) + wire.text(None) + lease_of(lease) + wire.number(most)
    deadline, waits = deadline_after(timeout), 0.0
    while True:
        # A wait has its own connection, so that nothing is claimed for a caller who has left.
        exchange = Exchange(wire.CLAIM_WORK, wanted + wire.timeout(waits))
        yield Step([exchange], "own" if waits else "requests", waits)
        reader = exchange.reply()
        why_none = reader.text()
        if not why_none:
            break
        if not (waits := time_left(deadline, LONGEST_TURN)):
            return []
    texts = []
    while reader.at < len(reader.data):
        texts.append(reader.text())
        reader.pass_report()
    reports = yield from show_many([int(text.partition("-")[0]) for text in texts])
    return [Claim(report, claim=text) for report, text in zip(reports, texts)]


def claim(
    type: str | None = None,
    *,
    lease: Seconds | None = None,
    key: Value | None = None,
    id: int | None = None,
    timeout: float | None = 0,
) -> Plan[Claim | None]:
    """The next transaction of a remote program, or None if none comes within the timeout."""
    return next(iter((yield from take(type, id, key, lease, 1, timeout))), None)


def claim_many(
    type: str, most: int, *, lease: Seconds | None = None, timeout: float | None = 0
) -> Plan[list[Claim]]:
    """Up to `most` of those that are ready. It waits only for the first."""
    return (yield from take(type, None, None, lease, count_of("most", most), timeout))


def change(kind: int, claim: ClaimOrText, rest: bytes = b"") -> Plan[wire.Reader]:
    text = claim.get("claim") if isinstance(claim, Mapping) else claim
    if not isinstance(text, str):
        raise TypeError("give what claim() returned, or its text")
    exchange = Exchange(kind, wire.text(text) + rest, changes=True)
    yield Step([exchange])
    return exchange.reply()


def extend(claim: ClaimOrText, lease: Seconds | None = None) -> Plan[None]:
    """Starts the lease again, by default for as long as before."""
    yield from change(wire.EXTEND, claim, lease_of(lease))


def finish(
    claim: ClaimOrText,
    outcome: str,
    *,
    message: str = "",
    outputs: Record | None = None,
    retry_after: Seconds | None = None,
) -> Plan[str]:
    """Returns the transaction's state. The same answer may be given twice."""
    if outcome not in OUTCOMES:
        raise Error(f"the outcome is done, retry, failed or rejected, not {outcome!r}", "invalid")
    if retry_after is not None and outcome != "retry":
        raise Error('retry_after is for the outcome "retry"', "invalid")
    delay = 0 if retry_after is None else milliseconds("retry_after", retry_after, 0) + 1
    answer = wire.number(OUTCOMES.index(outcome) + 1) + wire.number(delay) + wire.text(message)
    reply = yield from change(wire.FINISH, claim, answer + wire.outputs(outputs or {}))
    return wire.STATES[reply.number()]


def give_back(claim: ClaimOrText) -> Plan[None]:
    """Offers work that was not begun again at once, and counts no attempt."""
    yield from change(wire.GIVE_BACK, claim)
