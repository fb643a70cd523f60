"""The bytes of the subsystem's protocol. txnlib/wire/ has the same in C, and describes them."""

import struct
from collections.abc import Sequence
from itertools import islice

from ._error import Error
from ._fields import Record, expiry_of, fields_of, priority_of, text_of

# frame.h
VERSION = 2
HEADER = struct.Struct("<IIBB")  # the body's size, tag, version, kind
REPLY, REFUSAL = 1, 2
SUBMIT, CALL, WAIT, FIND_TOKEN = 10, 11, 12, 14
BATCH_BEGIN, BATCH_ROWS, BATCH_PUBLISH, OPERATE = 15, 16, 17, 19
CLAIM_WORK, EXTEND, FINISH, GIVE_BACK = 24, 25, 26, 27
BATCH_AGAIN, BATCH_ROW_TOKENS = 1, 4

# txnmon.h
STATUSES = (
    "ok refused invalid timed_out unreachable outcome_unknown not_found denied no_space no_memory "
    "unavailable"
).split()
STATES = "waiting running held done failed in_doubt skipped rejected".split()

# row.c: the bits of the members that a client sends, and what each bit adds to a row.
HAS_TOKEN, HAS_NAMES, HAS_LINE, HAS_TYPE, HAS_JOB, HAS_DUE = (1 << n for n in (0, 1, 3, 5, 6, 14))
HAS_PRIORITY, HAS_EXPIRY = 1 << 19, 1 << 20
ROW_MEMBERS = "t nb n n n t t t t n n n nn t n - - t - n n".split()  # text, number, bytes, nothing

SAME_NAMES = "\x01"
LARGEST_TRANSACTION = 64 << 20


def number(value: int) -> bytes:
    digits = bytearray()
    while value >= 0x80:
        digits.append(value & 0x7F | 0x80)
        value >>= 7
    digits.append(value)
    return bytes(digits)


def text(value: object) -> bytes:
    return b"\0" if value is None else text_of(value).encode() + b"\0"


def timeout(seconds: float) -> bytes:
    return number(round(seconds * 1000) + 1)


def names_and_values(records: Sequence[Record]) -> tuple[bytes, bytes]:
    """Checks only what the bytes could not carry. The subsystem checks the rest."""
    lists: list[str] = []
    values: list[str] = []
    before = None
    for place, record in enumerate(records, start=1):
        fields = fields_of(record)
        names = "\0".join([*fields, "\0"])
        if "" in fields:
            raise Error("a field's name is empty", "invalid")
        if SAME_NAMES in names:
            raise Error("a field's name holds a control character", "invalid")
        # The last list is spelled out, as in records.c, so that a token sees the same content.
        lists.append(SAME_NAMES if names == before and place < len(records) else names)
        before = names
        values += fields.values()
    values.append("")
    packed = "".join(lists).encode(), "\0".join(values).encode()
    if len(packed[0]) + len(packed[1]) > LARGEST_TRANSACTION:
        raise Error("the transaction is larger than the limit of 64 MiB", "invalid")
    return packed


def outputs(record: Record) -> bytes:
    names, values = names_and_values([record])
    if not values:
        return number(0)
    return number(1) + number(len(names)) + names + number(len(values)) + values


class Rows:
    """Writes a run of rows, each of which leaves out what it shares with the one before."""

    def __init__(self, first_line: int = 0) -> None:
        self.data = bytearray()
        self.first_line = first_line
        self.priority = self.expires = 0
        self.names = self.type = self.job = b""

    def add(
        self,
        type: str,
        records: Sequence[Record],
        key: object = None,
        job: object = None,
        token: object = None,
        due_at: int = 0,
        priority: int | None = None,
        expires: object = None,
    ) -> "Rows":
        listed, values = names_and_values(records)
        names = number(len(records)) + number(len(listed)) + listed
        type_text, job_text, token_text = text(type), text(job), text(token)
        members, rest, given_priority = 0, b"", priority_of(priority)
        span = expiry_of(expires)
        for bit, is_given, member in (
            (HAS_TOKEN, token_text != b"\0", token_text),
            (HAS_NAMES, names != self.names, names),
            (HAS_LINE, self.first_line and not self.data, number(self.first_line)),
            (HAS_TYPE, type_text != self.type, type_text),
            (HAS_JOB, job_text != self.job, job_text),
            (HAS_DUE, due_at, number(due_at)),
            (HAS_PRIORITY, given_priority != self.priority, number(given_priority)),
            (HAS_EXPIRY, span != self.expires, number(span)),
        ):
            if is_given:
                members |= bit
                rest += member
        self.data += b"".join((number(members), text(key), number(len(values)), values, rest))
        self.names, self.type, self.job = names, type_text, job_text
        self.priority, self.expires = given_priority, span
        return self


class Reader:
    def __init__(self, data: bytes, at: int = 0) -> None:
        self.data = data
        self.at = at

    def number(self) -> int:
        value = shift = 0
        while True:
            byte = self.data[self.at]
            self.at += 1
            value |= (byte & 0x7F) << shift
            if byte < 0x80:
                return value
            shift += 7

    def text(self) -> str:
        start, self.at = self.at, self.data.index(0, self.at) + 1
        return self.data[start : self.at - 1].decode(errors="replace")

    def counted(self) -> bytes:
        size = self.number()
        self.at += size
        return self.data[self.at - size : self.at]

    def records(self) -> list[dict[str, str]]:
        count = self.number()
        if count == 0:
            return []
        lists = self.counted().decode()
        values = iter(self.counted().decode().split("\0"))
        records = []
        names: list[str] = []
        at = 0
        for _ in range(count):
            if lists[at] == "\0":
                names = []
            elif lists[at] != SAME_NAMES:
                end = lists.index("\0\0", at)
                names, at = lists[at:end].split("\0"), end + 1
            at += 1
            records.append(dict(zip(names, islice(values, len(names)))))
        return records

    def outputs(self) -> dict[str, str]:
        return next(iter(self.records()), {})

    def pass_row(self) -> None:
        members = self.number()
        if members >> len(ROW_MEMBERS):
            raise Error("the subsystem is newer than this Python package; upgrade it", "refused")
        parts = "tb" + "".join(each for bit, each in enumerate(ROW_MEMBERS) if members >> bit & 1)
        readers = {"t": self.text, "n": self.number, "b": self.counted}
        for part in parts.replace("-", ""):
            readers[part]()

    def pass_report(self) -> None:
        self.pass_row()
        for read in self.number, self.number, self.number, self.text, self.records:
            read()
