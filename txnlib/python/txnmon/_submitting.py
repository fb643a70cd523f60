"""The plans that submit transactions, and those that wait for them."""

import time
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any

from . import _wire as wire
from ._error import Error
from ._fields import Fields, Record, Value, fields_of, text_of
from ._link import Exchange
from ._plans import PAGE, Ids, Plan, Step, deadline_after, ids_of, microseconds, time_left
from ._results import Result

FIRST_WAIT = 0.05  # of a call, beside the other requests. It then goes on among the waits
CHUNK_SIZE = 256 << 10
LATEST_DUE = 400_000 * 86_400 * 10**6
MEMBERS = "type", "records", "key", "job", "token", "priority", "expires"

FieldNames = str | Sequence[str]


def due_time(at: datetime | None, after: float | timedelta | None) -> int:
    if after is None:
        due = 0.0 if at is None else microseconds("at", at)
    elif isinstance(after, datetime):
        raise TypeError("after is a number of seconds or a timedelta; give a datetime as at")
    elif at is None:
        seconds = after.total_seconds() if isinstance(after, timedelta) else float(after)
        if not seconds >= 0:
            raise Error(f"after is a number of seconds from 0, not {after}", "invalid")
        due = (time.time() + seconds) * 1e6
    else:
        raise Error("give either at or after", "invalid")
    if due > LATEST_DUE:
        raise Error("the time is past the limit, which is in the year 3065", "invalid")
    return int(due)


def submit(
    type: str,
    *records: Record,
    key: Value | None = None,
    job: Value | None = None,
    token: Value | None = None,
    priority: int | None = None,
    expires: float | timedelta | None = None,
    at: datetime | None = None,
    after: float | timedelta | None = None,
) -> Plan[int]:
    """Returns the transaction's id once it is on disk."""
    row = wire.Rows().add(type, records, key, job, token, due_time(at, after), priority, expires)
    exchange = Exchange(wire.SUBMIT, row.data, changes=True)
    yield Step([exchange])
    return exchange.reply().number()


def call(
    type: str,
    *records: Record,
    key: Value | None = None,
    job: Value | None = None,
    token: Value | None = None,
    priority: int | None = None,
    expires: float | timedelta | None = None,
    at: datetime | None = None,
    after: float | timedelta | None = None,
    timeout: float | None = None,
) -> Plan[Result]:
    """Submits, and waits until it is finished or needs an operator: read the result's state."""
    row = wire.Rows().add(type, records, key, job, token, due_time(at, after), priority, expires)
    deadline = deadline_after(timeout)
    waits = time_left(deadline, FIRST_WAIT)
    exchange = Exchange(wire.CALL, wire.timeout(waits) + row.data, changes=True)
    yield Step([exchange], waits=waits, deadline=deadline)
    if not exchange.replies:
        exchange.check()
    id = wire.Reader(exchange.replies[0]).number()
    exchange.changes = False
    try:
        return result_of(id, exchange, deadline) or (yield from settle([id], deadline))[0]
    except Error as error:
        # It is on disk, so no status may say otherwise.
        if error.status == "timed_out":
            raise Error(str(error), "timed_out", id) from None
        message = f"transaction {id} was accepted, but its outcome did not come; wait for it again"
        raise Error(message, "outcome_unknown", id) from error


def result_of(id: int, exchange: Exchange, deadline: float) -> Result | None:
    """None if it is not settled, and there is time to ask again."""
    reader = exchange.reply()
    is_settled = reader.number()
    reader.pass_row()
    code, _seq, _finished_at = reader.number(), reader.number(), reader.number()
    state = wire.STATES[code] if code < len(wire.STATES) else "unknown"
    if is_settled:
        return Result(id, state, reader.text(), Fields(reader.outputs()))
    if time_left(deadline) == 0:
        message = f'transaction {id} is still {state}; "txnmon show {id}" says why'
        raise Error(message, "timed_out", id)
    return None


def settle(ids: list[int], deadline: float) -> Plan[list[Result]]:
    """Each request that waits costs the subsystem time, so only the last of those left does."""
    results: dict[int, Result] = {}
    left, waits = ids, time_left(deadline) if len(ids) == 1 else 0
    while left:
        asked = left[-1:] if waits else left
        exchanges = [Exchange(wire.WAIT, wire.number(id) + wire.timeout(waits)) for id in asked]
        yield Step(exchanges, "waits", waits, deadline, asked)
        for id, exchange in zip(asked, exchanges):
            if result := result_of(id, exchange, deadline):
                results[id] = result
        left = [id for id in left if id not in results]
        waits = 0 if waits and asked[0] in results else time_left(deadline)
    return [results[id] for id in ids]


def wait(given: tuple[Ids, ...], timeout: float | None) -> Plan[Result | list[Result]]:
    ids, deadline = ids_of(given), deadline_after(timeout)
    results = []
    for start in range(0, len(ids), PAGE):
        results += yield from settle(ids[start : start + PAGE], deadline)
    return results[0] if len(given) == 1 and not isinstance(given[0], Iterable) else results


def field_text(record: Record, names: FieldNames | None) -> str | None:
    """The values of those fields, joined as `submit --key-field` joins them."""
    if names is None:
        return None
    if not isinstance(record, Mapping):
        raise TypeError(f"a record is a mapping, not {type(record).__name__}")
    values = []
    for name in [names] if isinstance(names, str) else names:
        value = record[name] if name in record else Fields(fields_of(record)).get(name)
        if value is None or value == "":
            raise Error(f'it has no value in the field "{name}"', "invalid")
        values.append(text_of(value))
    if values[1:] and any("/" in value for value in values):
        raise Error('a field of the key holds "/", which joins them', "invalid")
    return "/".join(values)


def members_of(transaction: Mapping[str, Any], job: Value | None) -> dict[str, Any]:
    """Of an object such as `submit --stream` reads."""
    if not isinstance(transaction, Mapping):
        raise TypeError(f"a transaction is a mapping, not {type(transaction).__name__}")
    if "type" not in transaction or not set(transaction).issubset(MEMBERS):
        others = '"key", "job", "token", "priority", "expires" and "records", which holds the fields'
        raise Error(f'a transaction has a "type", and may have only {others}', "invalid")
    records = transaction.get("records") or ()
    if isinstance(records, Mapping):
        raise TypeError('"records" is a list of mappings')
    return {"job": job, **transaction, "records": list(records)}


def submit_many(
    type: str | Iterable[Mapping[str, Any]],
    records: Iterable[Record] | None = None,
    *,
    key: FieldNames | None = None,
    key_field: FieldNames | None = None,
    token_field: str | None = None,
    job: Value | None = None,
    token: Value | None = None,
    priority: int | None = None,
    expires: float | timedelta | None = None,
) -> Plan[list[int]]:
    """Submits a batch, all or nothing: a type and its records, or whole transactions."""
    if key is not None and key_field is not None:
        raise TypeError("key and key_field mean the same; give one")
    key = key_field if key is None else key
    if isinstance(type, str) and records is not None:
        items: Iterable[Mapping[str, Any]] = records
    elif not isinstance(type, str) and records is None and key is None and token_field is None:
        items = type
    else:
        raise TypeError("give a type and its records, or else transactions that have their keys")

    has_tokens = records is None or token_field is not None
    flags = wire.BATCH_AGAIN | (wire.BATCH_ROW_TOKENS if has_tokens else 0)
    yield from stage(wire.BATCH_BEGIN, wire.number(flags) + wire.text("Python") + wire.text(token))
    rows, tokens = wire.Rows(first_line=1), []
    for line, item in enumerate(items, start=1):
        try:
            if isinstance(type, str):
                own_token = field_text(item, token_field)
                rows.add(type, [item], field_text(item, key), job, own_token, 0, priority, expires)
            else:
                common: dict[str, Any] = {"priority": priority, "expires": expires}
                rows.add(**{**common, **members_of(item, job)})
                own_token = item.get("token")
        except (Error, TypeError, ValueError) as fault:
            fault.args = (f"line {line}: {fault}",) if len(fault.args) == 1 else fault.args
            raise
        if has_tokens:
            tokens.append(wire.text(own_token))
        if len(rows.data) >= CHUNK_SIZE:
            yield from stage(wire.BATCH_ROWS, rows.data)
            rows = wire.Rows(first_line=line + 1)
    yield from stage(wire.BATCH_ROWS, rows.data)

    # With no fingerprint, the subsystem makes its own for the batch's token.
    publish = Exchange(wire.BATCH_PUBLISH, wire.number(0), changes=True)
    yield Step([publish], "own")
    reader = publish.reply()
    _batch, first, count, left_out = (reader.number() for _ in range(4))
    if left_out:
        return (yield from ids_by_token(tokens, first))
    return list(range(first, first + count))


def stage(kind: int, body: bytes | bytearray) -> Plan[None]:
    exchange = Exchange(kind, body)
    yield Step([exchange], "own")
    exchange.check()


def ids_by_token(tokens: list[bytes], next_new: int) -> Plan[list[int]]:
    """A row that was left out has the id that its token was first given."""
    ids = []
    for start in range(0, len(tokens), PAGE):
        page = tokens[start : start + PAGE]
        asked = {token: Exchange(wire.FIND_TOKEN, token) for token in page if token != b"\0"}
        if asked:
            yield Step(list(asked.values()), "own")
        try:
            for token in page:
                ids.append(asked[token].reply().number() if token in asked else next_new)
                next_new += ids[-1] == next_new
        except Error as error:
            message = 'the batch was accepted, but its ids did not come; see "txnmon batches"'
            raise Error(message, "outcome_unknown") from error
    return ids
