"""Runs a handler once, as a plain function, on files in memory."""

import contextvars
import inspect
import sys
from collections.abc import Iterable, Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from datetime import date, datetime, timezone
from typing import TYPE_CHECKING, Any

from .._error import Error
from .._fields import Fields, Record, Value, fields_of, text_of
from .._handler import attempt
from .._records import Definition, MasterRecord
from .._transaction import Transaction
from ._memory import MemoryBackend
from ._refdata import Source
from ._trial import TrialBackend, trial

if TYPE_CHECKING:
    from .._handler import Handler

Contents = Mapping[Any, Any] | Iterable[Record]
Files = dict[str, dict[Any, Any]]
Backend = MemoryBackend | TrialBackend

MEMBERS: dict[str, Any] = {
    **{"id": 1, "job": "", "user": "test", "attempts": 1, "rerun": False, "stopping": False},
    **dict.fromkeys(["origin", "token", "batch", "line", "flow", "step", "parent"]),
}


@dataclass(frozen=True)
class FollowOn:
    type: str
    records: list[Mapping[str, str]]
    key: str = ""
    job: str | None = None
    token: str | None = None
    priority: int | None = None
    expires: float | None = None


def follow_on_of(heading: Mapping[str, str], records: list[dict[str, str]]) -> FollowOn:
    members: dict[str, Any] = {**heading, "priority": int(heading.get("priority", 0)) or None}
    members["expires"] = float(heading.get("expires", 0)) or None
    return FollowOn(records=[*map(Fields, records)], **members)


@dataclass(frozen=True)
class Attempt:
    """`files` has each file that was given or used, as a dict in key order."""

    outcome: str
    message: str
    outputs: Mapping[str, str]
    follow_ons: list[FollowOn]
    files: Files
    progress: list[tuple[int, int, str]]
    retry_after: float | None = None


def members_of(given: Mapping[str, object]) -> dict[str, Any]:
    members = MEMBERS.copy()
    members.update(business_date=date.today(), accepted_at=datetime.now(timezone.utc))
    for name, value in given.items():
        if name not in members:
            raise TypeError(f'run() takes no "{name}"; a transaction has {", ".join(members)}')
        members[name] = value
    return {name: v.isoformat() if isinstance(v, date) else v for name, v in members.items()}


def fill_typed(txn: Transaction, file: str, definition: Definition, contents: Contents) -> None:
    pairs = contents.items() if isinstance(contents, Mapping) else ((None, r) for r in contents)
    if isinstance(contents, Mapping) and not definition.record_key:
        pairs = sorted(contents.items())
    for key, record in pairs:
        if not isinstance(record, Mapping):
            raise TypeError(f"{file} is a typed file, so each of its records is a mapping")
        if isinstance(record, MasterRecord) and not record._stored[2]:
            record = dict(record)  # a client's has no image
        if key is not None and not isinstance(record, MasterRecord):
            named = dict(zip(definition.record_key, key if isinstance(key, tuple) else (key,)))
            record = {**named, **{definition.name(name): record[name] for name in record}}
        while (number := txn.insert(file, record)) and key and number < key:
            txn.delete(file, number)  # which leaves a gap, as a file with no key may have


def fill(backend: Backend, files: Mapping[str, Contents]) -> None:
    txn = Transaction(backend)
    for file, contents in files.items():
        if definition := backend.describe(file):
            fill_typed(txn, file, definition, contents)
        elif isinstance(contents, Mapping) and not any(
            isinstance(value, Mapping) for value in contents.values()
        ):
            for key, value in contents.items():
                txn.write(file, key, value)
        else:
            raise TypeError(
                f"{file} is a text file, so give a mapping of its keys to their values; "
                "or give the refdata that defines it as a typed file"
            )


def contents_of(backend: Backend, names: Iterable[str]) -> Files:
    """A logical file stands for its typed file, and a file has the name that comes first."""
    txn, seen = Transaction(backend), set()
    files: Files = {}
    for name in dict.fromkeys(names):
        definition = backend.describe(name)
        if definition and definition.file.upper() != name.upper():
            name = definition.file
        if name.upper() not in seen:
            seen.add(name.upper())
            if definition:
                files[name] = {record.key: record for record in txn.scan(name)}
            else:
                files[name] = {key: txn.read(name, key) for key in txn.keys(name)}
    return files


def beside_running_loop(handler: "Handler") -> "Handler":
    """An async test's own event loop cannot run the handler while it waits for `run`."""

    def handle(txn: Transaction) -> Any:
        result = handler(txn)
        asyncio: Any = sys.modules.get("asyncio")
        if not (inspect.iscoroutine(result) and asyncio and asyncio._get_running_loop()):
            return result
        from concurrent.futures import ThreadPoolExecutor

        run_in_context: Any = contextvars.copy_context().run  # which has the precision of decimals
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(run_in_context, asyncio.run, result).result()

    return handle


def run(
    handler: "Handler",
    *records: Record,
    key: Value = "",
    type: str = "TEST",
    files: Mapping[str, Contents] | None = None,
    refdata: Source | None = None,
    **members: object,
) -> Attempt:
    """
    Makes one attempt at a transaction with those records. `files` is left as it is. With `refdata`,
    which is text, a file or a site's folder, the installed txnmon checks each call.
    """
    given = members_of(members)
    given |= {"type": type, "key": text_of(key), "records": [*map(fields_of, records)] or [{}]}
    files = files or {}
    with ExitStack() as stack:
        backend: Backend = MemoryBackend(given)
        if refdata is not None:
            backend = stack.enter_context(trial(refdata, given))
        fill(backend, files)
        before = after = contents_of(backend, files)
        backend.begin()
        ending = attempt(beside_running_loop(handler), backend)
        with suppress(Error):  # after a refused call, which fails the attempt
            after = contents_of(backend, [*files, *backend.used])
        outcome, message, outputs = backend.conclude(*ending)
    if outcome != "done":
        unchanged = {name: before.get(name, {}) for name in after}
        if outcome == "retry" and (named := ending[2].get("retry_after")):
            return Attempt(outcome, message, Fields({}), [], unchanged, backend.reports, float(named))
        return Attempt(outcome, message, Fields(outputs), [], unchanged, backend.reports)
    follow_ons = [
        follow_on_of(heading, records) for heading, records in backend.follow_ons
    ]
    return Attempt(outcome, message, Fields(outputs), follow_ons, after, backend.reports)
