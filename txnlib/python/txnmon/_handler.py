"""Runs a function as a coprocess, on a channel that nothing else in the process can reach."""

import functools
import io
import json
import os
import sys
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import date, datetime
from typing import Any

from ._error import Error
from ._fields import Fields, Record, Value, fields_of, text_of
from ._records import Definition, Key, MasterRecord, needs_type, spelled, texts_of

FIRST_PAGE, LARGEST_PAGE = 8, 1000
INTERRUPTED = "a call on the transaction was interrupted, as by a signal, so the attempt cannot go on"


class Retry(Exception):
    """Raise it to drop the writes, and run again after the program's retry delay."""


class Failed(Exception):
    """Raise it to drop the writes and wait for an operator, with a message and no traceback."""


class Ended(BaseException):
    """txnmon has ended the attempt while a call waited for a record. Let it pass."""


def line_of(request: Mapping[str, object]) -> bytes:
    return json.dumps(request).encode() + b"\n"


class Channel:
    """Takes descriptors 0 and 1, and leaves an empty input and the error output in their place."""

    def __init__(self) -> None:
        self.input = open(os.dup(0), "rb")
        self.output = open(os.dup(1), "wb")
        self.lock = threading.RLock()  # a signal handler may make a call within a call
        self.owner = os.getpid()
        self.withheld = False
        self.in_call = False  # it stays so if an exception cuts a call short
        os.register_at_fork(after_in_child=self.withhold)
        with open(os.devnull, "rb") as empty:
            os.dup2(empty.fileno(), 0)
        os.dup2(2, 1)
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(line_buffering=True, errors="backslashreplace")

    def withhold(self) -> None:
        """Puts /dev/null in its place, since a child would flush its copy of the buffers."""
        if self.withheld:
            return  # in a child's child, the numbers may mean other files
        self.withheld = True
        with open(os.devnull, "r+b", buffering=0) as nothing:
            for stream in self.input, self.output:
                os.dup2(nothing.fileno(), stream.fileno(), inheritable=False)

    def check_owner(self) -> None:
        if os.getpid() != self.owner:
            raise RuntimeError("a child process cannot use a transaction; pass it plain values")

    def receive(self) -> bytes:
        """Empty at the end of the input."""
        self.output.flush()
        return self.input.readline()


@functools.cache
def take_channel() -> Channel:
    return Channel()


@functools.lru_cache(maxsize=256)
def describe_line(file: str) -> bytes:
    return line_of({"describe": file, "confirm": True})


@functools.lru_cache(maxsize=256)
def definition_of(answer: bytes) -> Definition | None:
    """Each transaction asks again, since a file can be converted, and mostly hears the same."""
    members = json.loads(answer)["value"]
    return Definition(members) if members else None


class Writes:
    """What a scan needs to know of an attempt's writes to one typed file."""

    count = 0
    last_record: object = None  # that was put, if the last write was a put
    last_key: object = None  # or that was deleted

    def left_the_rest(self, record: MasterRecord) -> bool:
        """Whether the last write only deleted this record, or changed it in its place."""
        if self.last_record is record:
            return record._definition.ordering.isdisjoint(record._changes)
        return self.last_key is not None and self.last_key == record.key


class Transaction:
    """The transaction in a handler's hand. Its writes commit when the handler returns."""

    def __init__(self, channel: Channel, members: dict[str, Any]) -> None:
        self._channel = channel
        self._returned = False
        self._end_cause: str | None = None  # why txnmon ended the attempt
        self._definitions: dict[str, Definition | None] = {}
        self._locked_files: set[str] = set()  # whose definitions can no longer change
        self._writes: dict[str, Writes] = {}  # for each file that has been scanned
        self.id: int = members["id"]
        self.type: str = members["type"]
        self.key: str = members["key"]
        self.job: str = members["job"]
        self.user: str = members["user"]
        self.origin: str | None = members["origin"]
        self.token: str | None = members["token"]
        self.attempts: int = members["attempts"]
        self.rerun: bool = members["rerun"]
        self.batch: int | None = members["batch"]
        self.line: int | None = members["line"]
        self.flow: int | None = members["flow"]
        self.step: str | None = members["step"]
        self.parent: int | None = members["parent"]
        self.business_date = date.fromisoformat(members["business_date"])
        self.accepted_at = datetime.fromisoformat(members["accepted_at"].replace("Z", "+00:00"))
        self.records: Sequence[Mapping[str, str]] = [Fields(each) for each in members["records"]]
        self.outputs: dict[str, Value | None] = {}

    def read(self, file: str, key: str) -> str | None:
        """A master file's value, with this attempt's own changes, or None if the key is absent."""
        value: str | None = self._request({"read": file, "key": text_of(key)})["value"]
        return value

    def write(self, file: str, key: str, value: Value) -> None:
        self._request({"write": file, "key": text_of(key), "value": text_of(value)})

    def delete(self, file: str, key: Key) -> None:
        self._request({"delete": file, "key": self._key(file, key)})
        self._note_write(file, key=key)

    def keys(self, file: str, after: str | None = None) -> Iterator[str]:
        """A master file's keys in byte order: all of them, or those that follow `after`."""
        key = None if after is None else text_of(after)
        while (key := self._request({"next_key": file, "after": key})["value"]) is not None:
            yield key

    def get(self, file: str, key: Key) -> MasterRecord | None:
        """A typed file's record, or the first with that key in a logical file; or None."""
        members = self._request({"get": file, "key": self._key(file, key)}, file)["value"]
        return MasterRecord(self._typed(file), members) if members else None

    def put(self, file: str, record: Record) -> None:
        """Writes it under its own key. Fields that it lacks stay, or are blank or zero."""
        self._request({"put": file, **self._contents(file, record, keeps_number=True)})
        self._note_write(file, record=record)

    def insert(self, file: str, record: Record) -> int | None:
        """Adds it, or fails the attempt if its key exists. A file with no key gives its number."""
        number = self._request({"insert": file, **self._contents(file, record)})["value"]
        self._note_write(file)
        return int(number) if number else None

    def scan(self, file: str, key: Key = None, start: Key = None) -> Iterator[MasterRecord]:
        """Records in key order: those whose key begins with `key`, or all; from `start` on."""
        request: dict[str, object] = {"scan": file, "limit": FIRST_PAGE}
        for name, bound in ("key", key), ("start", start):
            if bound is not None:
                request[name] = self._key(file, bound if isinstance(bound, tuple | list) else (bound,))
        return self._pages(file, request)

    def submit(
        self,
        type: str,
        *records: Record,
        key: str | None = None,
        job: str | None = None,
        token: str | None = None,
    ) -> None:
        """A follow-on, which commits with this transaction's completion or not at all."""
        follow_on: dict[str, object] = {"records": [fields_of(each) for each in records]}
        follow_on.update(fields_of({"type": type, "key": key, "job": job, "token": token}))
        self._request({"submit": follow_on}, answered=False)

    def _pages(self, file: str, request: dict[str, Any]) -> Iterator[MasterRecord]:
        """After a write that may change the rest of a page, that rest is asked for again."""
        while True:
            page = self._request(request, file)
            definition = self._typed(file)
            writes = self._writes.setdefault(definition.file, Writes())
            seen = writes.count
            for used, members in enumerate(page["value"], start=1):
                record = MasterRecord(definition, members)
                yield record
                request["after"] = members["place"]
                if writes.count == seen + 1 and writes.left_the_rest(record):
                    seen += 1
                elif writes.count != seen:
                    request["limit"] = used
                    break
            else:
                if not page["more"]:
                    return
                request["limit"] = min(4 * request["limit"], LARGEST_PAGE)

    def _note_write(self, file: str, record: object = None, key: object = None) -> None:
        definition = self._definition(file) if self._writes else None
        if definition and (writes := self._writes.get(definition.file)):
            is_own_key = definition.key == definition.record_key
            with self._channel.lock:
                writes.count += 1
                writes.last_record, writes.last_key = record, key if is_own_key else None

    def _definition(self, file: str) -> Definition | None:
        if file not in self._definitions:
            self._request(None, file)
        return self._definitions[file]

    def _typed(self, file: str) -> Definition:
        """For a file that has just been read as typed."""
        definition = self._definitions[file]
        assert definition
        return definition

    def _key(self, file: str, key: Key) -> str | list[str]:
        if isinstance(key, str):
            return text_of(key)
        values = key if isinstance(key, tuple | list) else (key,)
        if any(map(needs_type, values)) or None in values:
            if definition := self._definition(file):
                for name, value in zip(definition.key, values):
                    definition.check(name, value)
            else:
                return text_of(key)
        return list(map(spelled, values)) if values is key else spelled(key)

    def _contents(self, file: str, record: Record, keeps_number: bool = False) -> dict[str, object]:
        """A record that was read goes back as its image and its changes, so no byte is lost."""
        if isinstance(record, MasterRecord):
            source, target = record._definition, self._definition(file)
            if target and (target is source or target.layout == source.layout):
                contents = {"image": record._members["image"]}
                if keeps_number and not target.record_key and target.file == source.file:
                    contents["key"] = record._members["key"]
                return {**contents, "fields": texts_of(record._changes, None)}
        elif not isinstance(record, Mapping):
            raise TypeError(f"a record is a mapping, not {type(record).__name__}")
        is_checked = any(map(needs_type, record.values()))
        return {"fields": texts_of(record, self._definition(file) if is_checked else None)}

    def _request(
        self, request: dict[str, Any] | None, typed: str | None = None, answered: bool = True
    ) -> Any:
        """
        A call on a master file is answered once it has its lock, or is refused or ended. The
        definition of the file `typed` is asked for in the same exchange, until it cannot change.
        """
        channel = self._channel
        channel.check_owner()
        with channel.lock:
            if self._returned:
                raise RuntimeError(f"transaction {self.id} is used after its handler returned")
            if channel.in_call:
                raise RuntimeError(INTERRUPTED)
            if self._end_cause is not None:
                raise Ended(self._end_cause)
            lines = []
            if request:
                lines.append(line_of({**request, "confirm": True} if answered else request))
            unknown = None if typed in self._locked_files else typed
            if unknown is not None:
                lines.append(describe_line(unknown))
            channel.in_call = True
            channel.output.write(b"".join(lines))
            answers = [channel.receive() for _ in lines if answered]
            channel.in_call = False
            if unknown is not None:
                self._definitions[unknown] = definition_of(answers[-1])
                if request:
                    self._locked_files.add(unknown)
            answer = json.loads(answers[0].decode()) if answered else {}
            if answer.get("ended"):
                self._end_cause = answer["error"]
                raise Ended(self._end_cause)
        if "error" in answer:
            raise Error(answer["error"], "invalid")
        return answer

    def _end(self, outcome: str, message: str, outputs: dict[str, str]) -> None:
        channel = self._channel
        with channel.lock:
            self._returned = True
            if self._end_cause is not None:
                outcome, message, outputs = "retry", self._end_cause, {}
            if channel.in_call:
                channel.output.write(b"\n")  # the call may have left part of a line
                if outcome == "done":
                    outcome, message, outputs = "failed", INTERRUPTED, {}
            message = message.replace("\0", "\ufffd")
            ending = {"outcome": outcome, "id": self.id, "message": message, "outputs": outputs}
            channel.output.write(line_of({**ending, "quiet": not channel.in_call}))
            channel.output.flush()


Handler = Callable[[Transaction], str | None]


def report(fault: Exception) -> str:
    """Prints the traceback where the attempt keeps it, and returns its last line."""
    import traceback  # Here, because a handler that is not dedicated starts for each transaction.

    traceback.print_exception(fault)
    return "".join(traceback.format_exception_only(type(fault), fault)).strip()


def attempt(handler: Handler, txn: Transaction) -> tuple[str, str, dict[str, str]]:
    try:
        message = handler(txn)
        # False, or a coroutine that has not run, must not pass for success.
        if not isinstance(message, str | None):
            raise TypeError(f"a handler returns a message or None, not {type(message).__name__}")
        outputs = fields_of(txn.outputs)
        return "done", message or "", outputs
    except Retry as retry:
        return "retry", str(retry), {}
    except Failed as failure:
        return "failed", str(failure), {}
    except (KeyboardInterrupt, SystemExit):
        raise
    except BaseException as fault:
        # Ended may have become another exception on its way here, or one of a group.
        if txn._end_cause is not None:
            return "retry", "", {}
        if not isinstance(fault, Exception):
            raise
        return "failed", report(fault), {}


def silence_ended_threads() -> None:
    """A thread that Ended unwinds has done nothing wrong, so it prints no traceback."""
    earlier = threading.excepthook
    threading.excepthook = lambda fault: None if fault.exc_type is Ended else earlier(fault)


def serve(handler: Handler) -> None:
    """Calls `handler` for each transaction, and returns when the program is closed."""
    if os.isatty(0):
        sys.exit("This is a txnmon handler: name it as a coprocess in refdata.cfg.")
    channel = take_channel()
    channel.check_owner()
    silence_ended_threads()
    # After an interrupted call, its answer could pass for a transaction: a new process takes over.
    while not channel.in_call and (line := channel.receive()):
        txn = Transaction(channel, json.loads(line))
        ending = attempt(handler, txn)
        # What it printed belongs to this attempt.
        for stream in sys.stdout, sys.stderr:
            if not stream.closed:
                stream.flush()
        if os.getpid() != channel.owner:
            os._exit(ending[0] != "done")  # a forked child has returned from the handler
        txn._end(*ending)
    if channel.in_call:
        channel.withhold()


# In a worker's own child the channel is taken now, before other imports and set-up can print.
if os.environ.get("TXNMON_WORKER") == str(os.getppid()):
    take_channel()
