"""The plans that look at transactions, completion messages and master files."""

from __future__ import annotations

import functools
import json
from collections.abc import Mapping
from datetime import date, datetime, time
from typing import TYPE_CHECKING, Any

from ._error import Error
from ._fields import Value, text_of
from ._link import Operation
from ._plans import Plan, Step, count_of, deadline_after, microseconds, operate, time_left
from ._records import Definition, MasterRecord, spelled
from ._results import Report
from ._wire import Reader

if TYPE_CHECKING:
    from ._records import Key

ALL_RECORDS = 1_000_000
RECONNECT_PAUSE = 0.1
TEXT_FILTERS = "state", "type", "key", "job", "queue", "origin", "business_date"
TIME_FILTERS = "accepted_from", "accepted_to"


def filter_of(filters: Mapping[str, object]) -> dict[str, object]:
    """The subsystem would ignore a name or a type that it does not know, and so choose more."""
    members: dict[str, object] = {}
    for name, value in filters.items():
        if name not in (known := (*TEXT_FILTERS, "batch", *TIME_FILTERS)):
            raise TypeError(f'there is no filter "{name}"; the filters are {", ".join(known)}')
        if name == "accepted_to" and isinstance(value, date) and not isinstance(value, datetime):
            value = datetime.combine(value, time.max)
        if value is None:
            continue
        if name in TEXT_FILTERS:
            members[name] = text_of(value)
        else:
            members[name] = count_of(name, value) if name == "batch" else microseconds(name, value)
    return members


def report_of(members: dict[str, Any], attached: bytes) -> Report:
    """A number in place of records or outputs is their offset in the attached bytes."""
    for name, read in ("records", Reader.records), ("outputs", Reader.outputs):
        if isinstance(members.get(name), int):
            members[name] = read(Reader(attached, members[name]))
    return Report(members)


def events_of(members: dict[str, Any], attached: bytes) -> list[dict[str, Any]]:
    return [
        json.loads(Reader(attached, each).text()) if isinstance(each, int) else each
        for each in members["history"]
    ]


def show(id: int) -> Plan[Report]:
    """One transaction, with its records and its history."""
    return (yield from show_many([count_of("an id", id)]))[0]


def show_many(ids: list[int]) -> Plan[list[Report]]:
    operations = [Operation({"op": "show", "id": id, "records": ALL_RECORDS}) for id in ids]
    yield Step(operations)
    reports = []
    for operation in operations:
        reports.append((yield from with_history(*operation.answer())))
    return reports


def with_history(page: dict[str, Any], attached: bytes) -> Plan[Report]:
    request = {"op": "show", "id": page["id"]}
    report, history = report_of(page, attached), events_of(page, attached)
    # Events that come meanwhile are left out, as they would not agree with the rest.
    while page.get("next") and len(history) < report["events"]:
        page, attached = yield from operate({**request, "after": page["next"]})
        history += events_of(page, attached)[: report["events"] - len(history)]

    # An edit keeps only the records that it changed.
    records = report["records"]
    for before in (event.get("before", {}) for event in reversed(history)):
        if (changed := before.pop("changed", None)) is not None:
            records = [changed.get(str(place), each) for place, each in enumerate(records, start=1)]
            before["records"] = records
    report["history"] = history
    for name in "events", "next", "record_count", "sees_changes", "before_journal":
        report.pop(name, None)
    return report


class Pages:
    """Reports that come a page at a time. A page may be empty before the last."""

    has_more = True

    def next_page(self) -> Plan[list[Report]]:
        raise NotImplementedError


class Transactions(Pages):
    """The transactions that match all of the filters, by id."""

    def __init__(self, *, after: int = 0, limit: int | None = None, **filters: object) -> None:
        self.request = {"op": "list", "after": count_of("after", after, 0), **filter_of(filters)}
        self.left = None if limit is None else count_of("limit", limit, 0)
        self.has_more = self.left != 0

    def next_page(self) -> Plan[list[Report]]:
        page, attached = yield from operate({**self.request, "limit": self.left})
        # Without a last id, the listing of a busy site might never end.
        self.request.setdefault("last", page["newest"])
        self.request["after"] = page["next"]
        if self.left is not None:
            self.left -= len(page["transactions"])
        self.has_more = page["next"] is not None and self.left != 0
        return [report_of(each, attached) for each in page["transactions"]]


class Messages(Pages):
    """Completion messages, by seq. Following ends when none has come for `timeout` seconds."""

    def __init__(
        self,
        after: int = 0,
        *,
        follow: bool = False,
        job: Value | None = None,
        business_date: date | str | None = None,
        timeout: float | None = None,
    ) -> None:
        filters = filter_of({"job": job, "business_date": business_date})
        self.request = {"op": "messages", "after": count_of("after", after, 0), **filters}
        self.follows = follow
        self.timeout = timeout
        self.newest: int | None = None  # when it began

    def next_page(self) -> Plan[list[Report]]:
        deadline = deadline_after(self.timeout)
        while True:
            waits = time_left(deadline) if self.follows else 0
            operation = Operation({**self.request, "timeout": waits})
            try:
                yield Step([operation], "waits", waits, deadline)
                page, attached = operation.answer()
            except Error as error:
                is_down = error.status in ("unreachable", "unavailable")
                if not (is_down and self.follows and time_left(deadline)):
                    raise
                yield Step([], waits=time_left(deadline, RECONNECT_PAUSE))
                continue
            self.request["after"] = page["last"]
            self.newest = self.newest or page["newest"]
            if self.follows:
                self.has_more = bool(page["messages"] or page["more"] or time_left(deadline))
            else:
                self.has_more = page["more"] and page["last"] < self.newest
            if page["messages"] or not self.has_more:
                return [report_of(each, attached) for each in page["messages"]]


def read(file: str, key: Value) -> Plan[str | None]:
    """A text master file's value, or None if the key is absent."""
    _, attached = yield from operate({"op": "read", "file": text_of(file), "key": text_of(key)})
    return Reader(attached).text() if attached else None


@functools.lru_cache(maxsize=256)
def definition_of(description: str) -> Definition:
    return Definition(json.loads(description))


def get(file: str, key: Key) -> Plan[MasterRecord | None]:
    """A typed file's record, or the first with that key in a logical file; or None."""
    values = list(map(spelled, key if isinstance(key, tuple | list) else [key]))
    if values[1:]:
        values = [value.replace("\\", "\\\\").replace("/", "\\/") for value in values]
    request: dict[str, object] = {"op": "get", "file": text_of(file), "key": "/".join(values)}
    if not isinstance(key, str):
        request["key_fields"] = len(values)
    members, _ = yield from operate(request)
    if not members:
        return None
    definition = definition_of(members["definition"])
    return MasterRecord((definition, members["fields"], members["image"], members["key"]))
