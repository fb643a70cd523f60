"""The transaction that a handler is given, over any backend."""

from __future__ import annotations

import sys

from ._error import Error
from ._fields import Fields, expiry_of, fields_of, priority_of, text_of
from ._records import MasterRecord, needs_type, spelled, texts_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping, Sequence
    from datetime import date, datetime
    from typing import Any

    from ._backend import Backend, TextKey, Texts
    from ._fields import Record, Value
    from ._records import Key

    Got = tuple[str | None, MasterRecord | None]
else:
    from _collections_abc import Mapping  # which Python has already loaded

FIRST_PAGE, LARGEST_PAGE = 8, 1000


class Retry(Exception):
    """Raise it to drop the writes, and run again `after` seconds or the program's retry delay."""

    after: float | None = None

    def __init__(self, *message: object, after: float | None = None) -> None:
        super().__init__(*message)
        self.after = after


class Failed(Exception):
    """Raise it to drop the writes and wait for an operator, with a message and no traceback."""


class Rejected(Exception):
    """Raise it when the business says no. It drops the writes, and keeps the message and outputs."""


class Ended(BaseException):
    """txnmon has ended the attempt while a call waited for a record. Let it pass."""


def refusal(cause: str, is_ended: bool) -> BaseException:
    """What a backend raises. A thread that Ended unwinds has done no wrong, and prints nothing."""
    if not is_ended:
        return Error(cause, "invalid")
    threading: Any = sys.modules.get("threading")
    if threading and getattr(threading.excepthook, "__module__", None) != __name__:
        earlier = threading.excepthook
        threading.excepthook = lambda fault: None if fault.exc_type is Ended else earlier(fault)
    return Ended(cause)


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


class Member:
    """An attribute of a transaction that is fetched when it is first used."""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, txn: Transaction | None, owner: type) -> Any:
        if txn is None:
            return self
        value = txn._backend.member(self.name)
        if self.name in ("business_date", "accepted_at"):
            value = moment_of(value)
        setattr(txn, self.name, value)
        return value


class Records:
    """A Member that nearly every handler uses, and so takes the shortest way."""

    def __get__(self, txn: Transaction | None, owner: type) -> Any:
        if txn is None:
            return self
        records = []
        for fields in txn._backend.member("records"):
            records.append(Fields(fields))
        txn.records = records
        return records


def moment_of(text: str) -> date:
    import datetime

    if "T" in text:
        return datetime.datetime.fromisoformat(text.replace("Z", "+00:00"))
    return datetime.date.fromisoformat(text)


def member(kind: type = Member) -> Any:
    return kind()


class Transaction:
    """The transaction in a handler's hand. Its writes commit when the handler returns."""

    id: int = member()
    type: str = member()
    job: str = member()
    user: str = member()
    origin: str | None = member()
    token: str | None = member()
    attempts: int = member()
    rerun: bool = member()
    batch: int | None = member()
    line: int | None = member()
    flow: int | None = member()
    step: str | None = member()
    parent: int | None = member()
    business_date: date = member()
    accepted_at: datetime = member()
    records: Sequence[Mapping[str, str]] = member(Records)

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._writes: dict[str, Writes] = {}  # for each file that has been scanned
        self._got: Got = None, None  # by the last get, whose lock keeps the file's layout as it is
        self.key: str = backend.member("key")
        self.outputs: dict[str, Value | None] = {}

    def read(self, file: str, key: str) -> str | None:
        """A master file's value, with this attempt's own changes, or None if the key is absent."""
        return self._backend.read(file, text_of(key))

    def write(self, file: str, key: str, value: Value) -> None:
        self._backend.write(file, text_of(key), text_of(value))

    def delete(self, file: str, key: Key) -> None:
        self._backend.delete(file, self._key(file, key))
        if self._writes:
            self._note_write(file, key=key)

    def keys(self, file: str, after: str | None = None) -> Iterator[str]:
        """A master file's keys in byte order: all of them, or those that follow `after`."""
        key = None if after is None else text_of(after)
        while (key := self._backend.next_key(file, key)) is not None:
            yield key

    def get(self, file: str, key: Key) -> MasterRecord | None:
        """A typed file's record, or the first with that key in a logical file; or None."""
        text = key if type(key) is str and "\0" not in key else self._key(file, key)
        stored = self._backend.get(file, text)
        if stored is None:
            return None
        record = MasterRecord(stored)
        self._got = file, record
        return record

    def put(self, file: str, record: Record) -> None:
        """Writes it under its own key. Fields that it lacks stay, or are blank or zero."""
        source, got = self._got
        if got is record and got is not None and source == file:
            definition, _, image, number = got._stored
            fields = texts_of(got._changes, None)
            self._backend.put(file, fields, image, None if definition.record_key else number)
        else:
            self._backend.put(file, *self._contents(file, record))
        if self._writes:
            self._note_write(file, record=record)

    def insert(self, file: str, record: Record) -> int | None:
        """Adds it, or fails the attempt if its key exists. A file with no key gives its number."""
        fields, image, _ = self._contents(file, record)
        number = self._backend.insert(file, fields, image)
        if self._writes:
            self._note_write(file)
        return int(number) if number else None

    def scan(self, file: str, key: Key = None, start: Key = None) -> Iterator[MasterRecord]:
        """Records in key order: those whose key begins with `key`, or all; from `start` on."""
        return self._pages(file, self._bound(file, key), self._bound(file, start))

    def submit(
        self,
        type: str,
        *records: Record,
        key: str | None = None,
        job: str | None = None,
        token: str | None = None,
        priority: int | None = None,
        expires: float | None = None,
    ) -> None:
        """A follow-on, which commits with this transaction's completion or not at all."""
        heading = fields_of({"type": type, "key": key, "job": job, "token": token})
        if priority_of(priority):
            heading["priority"] = str(priority)
        if expires is not None:
            heading["expires"] = str(expiry_of(expires) / 1e6)
        self._backend.submit(heading, [fields_of(each) for each in records])

    def set_progress(self, done: int, total: int | None = None, text: str = "") -> None:
        """Says how far it has come, for `txnmon show` and the menu. Nothing is stored."""
        for number in done, total or 0:
            if not isinstance(number, int) or not 0 <= number < 1 << 63:
                raise ValueError(f"progress is counted in whole numbers from 0, not as {number!r}")
        self._backend.progress(int(done), int(total or 0), text_of(text))

    def stopping(self) -> bool:
        """Whether it is asked to stop. Raise Retry then, which uses up no retry."""
        return self._backend.stopping()

    def _pages(self, file: str, key: TextKey | None, start: TextKey | None) -> Iterator[MasterRecord]:
        """After a write that may change the rest of a page, that rest is asked for again."""
        after, limit = None, FIRST_PAGE
        while True:
            page, more = self._backend.scan(file, key, start, after, limit)
            definition = self._backend.describe(file)
            assert definition
            writes = self._writes.setdefault(definition.file, Writes())
            seen = writes.count
            for used, (stored, after) in enumerate(page, start=1):
                record = MasterRecord(stored)
                yield record
                if writes.count == seen + 1 and writes.left_the_rest(record):
                    seen += 1
                elif writes.count != seen:
                    limit = used
                    break
            else:
                if not more:
                    return
                limit = min(4 * limit, LARGEST_PAGE)

    def _note_write(self, file: str, record: object = None, key: object = None) -> None:
        definition = self._backend.describe(file)
        if definition and (writes := self._writes.get(definition.file)):
            is_own_key = definition.key == definition.record_key
            writes.last_record, writes.last_key = record, key if is_own_key else None
            writes.count += 1

    def _bound(self, file: str, key: Key) -> TextKey | None:
        if key is None:
            return None
        return self._key(file, key if isinstance(key, tuple | list) else (key,))

    def _key(self, file: str, key: Key) -> TextKey:
        if isinstance(key, str):
            return text_of(key)
        values = key if isinstance(key, tuple | list) else (key,)
        if any(type(each) not in (str, int) for each in values):
            if definition := self._backend.describe(file):
                for name, value in zip(definition.key, values):
                    definition.check(name, value)
            else:
                return text_of(key)
        return list(map(spelled, values)) if values is key else spelled(key)

    def _contents(self, file: str, record: Record) -> tuple[Texts, Any, str | None]:
        """A record that was read goes back as its image and its changes, so no byte is lost."""
        if isinstance(record, MasterRecord):
            source, _, image, number = record._stored
            target = self._backend.describe(file)
            if target and target.digest == source.digest:
                keeps_number = not target.record_key and target.file == source.file
                return texts_of(record._changes, None), image, number if keeps_number else None
        elif not isinstance(record, Mapping):
            raise TypeError(f"a record is a mapping, not {type(record).__name__}")
        is_checked = any(map(needs_type, record.values()))
        return texts_of(record, self._backend.describe(file) if is_checked else None), None, None
