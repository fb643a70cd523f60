"""Submits through libtxnmon, on a connection for each call, so threads and forks share nothing."""

import functools
import itertools
import math
import os
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeVar

from ._error import Error
from ._fields import Fields, Record, fields_of, text_of

# In the order of the enums in txnmon.h.
STATUSES = (
    "ok refused invalid timed_out unreachable outcome_unknown not_found denied no_space no_memory"
    " unavailable"
).split()
STATES = "waiting running held done failed in_doubt skipped".split()
LONGEST_TIMEOUT = 2**31 - 1

Site = str | os.PathLike[str] | None
T = TypeVar("T")


class Result(NamedTuple):
    """How a transaction stood when the wait for it ended."""

    id: int
    state: str
    message: str
    outputs: Mapping[str, str]


@functools.cache
def library() -> Any:
    """It is loaded on first use, so that a handler which submits nothing starts sooner."""
    from ctypes import CDLL, c_char_p, c_int, c_size_t, c_void_p

    folder = os.path.dirname(os.path.realpath(__file__))
    loaded = CDLL(os.path.join(folder, "../../../libtxnmon.so.1"))
    handle, text = c_void_p, c_char_p
    prototypes: dict[str, list[Any]] = {  # the result, then the parameters
        "client_new": [handle, text],
        "client_free": [None, handle],
        "client_message": [text, handle],
        "client_submit": [c_int, handle, handle, c_void_p],
        "client_call": [c_int, handle, handle, c_int, c_void_p, c_void_p],
        "request_new": [handle, text],
        "request_free": [None, handle],
        "request_set_key": [None, handle, text],
        "request_set_job": [None, handle, text],
        "request_set_token": [None, handle, text],
        "request_add_record": [None, handle],
        "request_add_field": [None, handle, text, text],
        "txn_state": [c_int, handle],
        "txn_message": [text, handle],
        "txn_output_name": [text, handle, c_size_t],
        "txn_output": [text, handle, text],
        "txn_free": [None, handle],
    }
    for name, (result, *parameters) in prototypes.items():
        function = getattr(loaded, f"txnmon_{name}")
        function.restype, function.argtypes = result, parameters
    return loaded


def encoded(value: object) -> bytes | None:
    return None if value is None else text_of(value).encode()


def fill(request: int, records: tuple[Record, ...], settings: dict[str, str | None]) -> None:
    c = library()
    for name, setting in settings.items():
        getattr(c, f"txnmon_request_set_{name}")(request, encoded(setting))
    for record in records:
        c.txnmon_request_add_record(request)
        for name, value in fields_of(record).items():
            c.txnmon_request_add_field(request, encoded(name), encoded(value))


def result_of(id: int, txn: object) -> Result:
    c = library()
    names = itertools.takewhile(bool, (c.txnmon_txn_output_name(txn, i) for i in itertools.count()))
    outputs = {name.decode(): c.txnmon_txn_output(txn, name).decode() for name in names}
    state = STATES[c.txnmon_txn_state(txn)]
    return Result(id, state, c.txnmon_txn_message(txn).decode(), Fields(outputs))


def exchange(
    site: Site, type: str, records: tuple[Record, ...], wait: int | None, **settings: str | None
) -> Result:
    """Submits, and then waits for `wait` milliseconds unless that is None."""
    from ctypes import byref, c_uint64, c_void_p

    c = library()
    client = request = None
    id, txn = c_uint64(), c_void_p()
    try:
        client = c.txnmon_client_new(None if site is None else os.fsencode(site))
        if not client:
            raise MemoryError
        request = c.txnmon_request_new(encoded(type))
        fill(request, records, settings)
        if wait is None:
            status = c.txnmon_client_submit(client, request, byref(id))
        else:
            status = c.txnmon_client_call(client, request, wait, byref(id), byref(txn))
        if status:
            message = c.txnmon_client_message(client).decode(errors="replace")
            raise Error(message, STATUSES[status], id.value or None)
        return result_of(id.value, txn) if txn else Result(id.value, "waiting", "", {})
    finally:
        c.txnmon_txn_free(txn)
        c.txnmon_request_free(request)
        c.txnmon_client_free(client)


def interruptibly(work: Callable[[], T]) -> T:
    """The library carries on through signals, so Ctrl-C needs the wait to be in another thread."""
    from concurrent.futures import Future
    from threading import Thread

    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as fault:
            future.set_exception(fault)

    Thread(target=run, daemon=True).start()
    return future.result()


def submit(
    type: str,
    *records: Record,
    key: str | None = None,
    job: str | None = None,
    token: str | None = None,
    site: Site = None,
) -> int:
    """Returns the transaction's id once it is on disk, or raises Error."""
    return exchange(site, type, records, None, key=key, job=job, token=token).id


def call(
    type: str,
    *records: Record,
    key: str | None = None,
    job: str | None = None,
    token: str | None = None,
    site: Site = None,
    timeout: float | None = None,
) -> Result:
    """Submits, and waits until it is finished or needs an operator: read the result's state."""
    wait = -1 if timeout is None else math.ceil(min(max(timeout * 1000, 0), LONGEST_TIMEOUT))
    return interruptibly(lambda: exchange(site, type, records, wait, key=key, job=job, token=token))
