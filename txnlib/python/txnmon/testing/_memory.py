"""The backend that keeps text files in dictionaries, and needs no txnmon."""

import re
from bisect import bisect_left, bisect_right
from typing import TYPE_CHECKING, Any, NoReturn

from .._error import Error

if TYPE_CHECKING:
    from .._backend import TextKey, Texts

NAME = re.compile(r"[A-Za-z0-9_.$#@-]{1,64}")
NAME_RULE = "1 to 64 letters, digits or _ . - $ # @"
KEY_LIMIT, VALUE_LIMIT, FIELD_NAME_LIMIT = 1024, 16 << 20, 256


def is_delay(seconds: str) -> bool:
    try:
        return 0 <= float(seconds) <= 366 * 86400
    except ValueError:
        return False


class MemoryBackend:
    def __init__(self, members: dict[str, Any]) -> None:
        self.members = members
        self.used: list[str] = []  # the files' names, as they were given
        self.follow_ons: "list[tuple[Texts, list[Texts]]]" = []
        self._files: dict[str, tuple[dict[str, str], list[str]]] = {}  # values, and keys in order
        self._refusal: str | None = None
        self._returned = False
        self.reports: list[tuple[int, int, str]] = []

    def begin(self) -> None:
        self.used.clear()

    def member(self, name: str) -> Any:
        return self.members[name]

    def end_cause(self) -> None:
        return None

    def read(self, file: str, key: str) -> str | None:
        return self._file("read", file, key)[0].get(key)

    def next_key(self, file: str, after: str | None) -> str | None:
        _, keys = self._file("next_key", file, after or "")
        place = 0 if after is None else bisect_right(keys, after)
        return keys[place] if place < len(keys) else None

    def write(self, file: str, key: str, value: str) -> None:
        values, keys = self._file("write", file, key)
        self._check("write", file, "the value", value, VALUE_LIMIT)
        if key not in values:
            keys.insert(bisect_left(keys, key), key)
        values[key] = value

    def delete(self, file: str, key: "TextKey") -> None:
        if not isinstance(key, str):
            self._typed(file)
        values, keys = self._file("delete", file, key)
        if values.pop(key, None) is not None:
            del keys[bisect_left(keys, key)]

    def describe(self, file: str) -> None:
        return None

    def _typed(self, file: str, *_: Any, **__: Any) -> NoReturn:
        self._refuse("typed file", file, "give run() the refdata that defines it")

    get = put = insert = scan = _typed

    def submit(self, heading: "Texts", records: "list[Texts]") -> None:
        self._check_in_hand()
        self.follow_ons.append((heading, records))

    def progress(self, done: int, total: int, text: str) -> None:
        self._check_in_hand()
        self.reports.append((done, total, text))

    def stopping(self) -> bool:
        return bool(self.members["stopping"])

    def conclude(self, outcome: str, message: str, outputs: "Texts") -> "tuple[str, str, Texts]":
        try:
            for heading, records in self.follow_ons:
                type = heading.get("type", "")
                if not NAME.fullmatch(type):
                    self._refuse("submit", type, f"a type is {NAME_RULE}")
                self._check("submit", type, "the key", heading.get("key", ""), KEY_LIMIT)
                for record in records:
                    self._check_fields("submit", record)
            self._check_fields("output", outputs)
            if outcome == "retry" and not is_delay(named := outputs.get("retry_after", "0")):
                self._refuse("retry_after", named, "give a number of seconds from 0 to the limit of 366 days")
        except Error:
            pass
        self._returned = True
        return ("failed", self._refusal, {}) if self._refusal else (outcome, message, outputs)

    def _check_in_hand(self) -> None:
        if self._returned:
            raise RuntimeError("the transaction is used after its handler returned")

    def _file(self, call: str, file: str, key: str) -> tuple[dict[str, str], list[str]]:
        self._check_in_hand()
        if self._refusal or not NAME.fullmatch(file):
            self._refuse(call, file, f"a master file's name is {NAME_RULE}")
        self._check(call, file, "the key", key, KEY_LIMIT)
        self.used.append(file)
        return self._files.setdefault(file.upper(), ({}, []))

    def _check_fields(self, call: str, fields: "Texts") -> None:
        for name, value in fields.items():
            if not name or min(name) < " ":
                self._refuse(call, name, "the name is empty, or holds a control character")
            self._check(call, name, "the name", name, FIELD_NAME_LIMIT)
            self._check(call, name, "the value", value, VALUE_LIMIT)

    def _check(self, call: str, subject: str, what: str, text: str, limit: int) -> None:
        if re.search("[\ud800-\udfff]", text):
            self._refuse(call, subject, f"{what} is not UTF-8")
        if len(text.encode()) > limit:
            self._refuse(call, subject, f"{what} is longer than the limit of {limit:,} bytes")

    def _refuse(self, call: str, subject: str, cause: str) -> NoReturn:
        """The first refusal fails the attempt, even if the handler catches it."""
        self._refusal = self._refusal or f'{call} "{subject}": {cause}'
        raise Error(self._refusal, "invalid")
