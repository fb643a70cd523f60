"""The records of typed master files, and their values as Python's types."""

from __future__ import annotations

from ._fields import is_a, text_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Mapping, MutableMapping
    from typing import Any

    from ._backend import Stored
    from ._fields import Value

    KeyValue = Value | bytes | None
    Key = KeyValue | tuple[KeyValue, ...]
    AnyMapping = MutableMapping[str, Any]
else:
    from _collections_abc import MutableMapping as AnyMapping  # which Python has already loaded

READERS: dict[str, Callable[[str], object]] = {"float": float, "bytes": bytes.fromhex}


def needs_type(value: object) -> bool:
    """Whether its text could be taken, wrongly, by a field of another type."""
    return isinstance(value, (bool, float, bytes, bytearray))


def spelled(value: Any) -> str:
    """A value of a field, as the worker takes it."""
    if isinstance(value, (str, int)):
        return text_of(value)
    if value is None:
        return ""
    if isinstance(value, (bytes, bytearray)):
        return value.hex()
    if is_a(value, "datetime", "datetime"):
        return str(value.isoformat(timespec="microseconds"))
    return text_of(value)


def folded(name: str) -> bytes:
    return name.encode().upper()


class Definition:
    """What `describe` says of a typed file, or of a logical file over it."""

    def __init__(self, members: dict[str, Any]) -> None:
        self.file: str = members["file"]
        self.key: list[str] = members["key"]
        self.record_key: list[str] = members["record_key"]
        self.fields: dict[str, dict[str, Any]] = {each["name"]: each for each in members["fields"]}
        self.digest: str = members["digest"]  # the same where an image means the same
        self.readers = {name: self.reader(field) for name, field in self.fields.items()}
        self.names = {folded(name): name for name in self.fields}
        keys = self.key + self.record_key
        # A change to one of these, which may redefine a key's bytes, can move a record in a scan.
        self.ordering = {a for a in self.fields if any(self.overlap(a, b) for b in keys)}

    @staticmethod
    def reader(field: dict[str, Any]) -> Callable[[str], object] | None:
        if field.get("decimals"):
            from decimal import Decimal

            return Decimal
        if "decimals" in field:
            return int
        if field["type"] in ("date", "time", "timestamp"):
            from . import _times

            return _times.READERS[field["type"]]
        return READERS.get(field["type"])

    def overlap(self, *names: str) -> bool:
        fields = [self.fields[name] for name in names]
        end: int = min(field["offset"] + field["width"] for field in fields)
        return all(field["offset"] < end for field in fields)

    def name(self, name: str) -> str:
        """A field's name as its layout spells it."""
        if name in self.fields:
            return name
        if found := self.names.get(folded(str(name))):
            return found
        from difflib import get_close_matches

        upper = {each.upper(): each for each in self.fields}
        near = get_close_matches(str(name).upper(), upper, 1)
        hint = f' (did you mean "{upper[near[0]]}"?)' if near else ""
        raise KeyError(f'{self.file} has no field "{name}"{hint}')

    def value(self, name: str, text: str) -> object:
        reader = self.readers[name]
        return text if reader is None else reader(text) if text else None

    def check(self, name: str, value: object) -> None:
        field = self.fields[name]
        if isinstance(value, float) and "decimals" in field:
            raise TypeError(f"{name} of {self.file} is exact; give a Decimal or an int, not a float")
        if isinstance(value, bool) and field["type"] not in ("text", "varying", "national"):
            raise TypeError(f"{name} of {self.file} is a {field['type']} field; a bool is text")
        if isinstance(value, bytes | bytearray) and field["type"] != "bytes":
            raise TypeError(f"{name} of {self.file} is a {field['type']} field, not one of bytes")


def texts_of(values: Mapping[str, object], definition: Definition | None) -> dict[str, str]:
    texts = {}
    for name, value in values.items():
        if definition and needs_type(value):
            definition.check(definition.name(name), value)
        try:
            if type(value) is int and type(name) is str and "\0" not in name:
                texts[name] = f"{value}"
            else:
                texts[text_of(name)] = spelled(value)
        except (TypeError, ValueError) as fault:
            raise type(fault)(f"{name}: {fault}") from None
    return texts


class MasterRecord(AnyMapping):
    """A record of a typed file. A change to it is written only by `put` or `insert`."""

    __slots__ = ("_changes", "_definition", "_stored", "_texts")

    def __init__(self, stored: Stored) -> None:
        self._stored = stored
        self._definition, self._texts, _, _ = stored
        self._changes: dict[str, object] = {}

    @property
    def key(self) -> Any:
        """The key that it had when it was read; in a file with no key, its number."""
        definition = self._definition
        values = tuple(definition.value(name, self._texts[name]) for name in definition.record_key)
        return int(self._stored[3]) if not values else values if values[1:] else values[0]

    def __getitem__(self, name: str) -> Any:
        if name not in self._texts:
            name = self._definition.name(name)
        if name in self._changes:
            return self._changes[name]
        text, reader = self._texts[name], self._definition.readers[name]
        return text if reader is None else reader(text) if text else None

    def __setitem__(self, name: str, value: Any) -> None:
        if name not in self._texts:
            name = self._definition.name(name)
        if type(value) is not int and needs_type(value):
            self._definition.check(name, value)
        self._changes[name] = value

    def __delitem__(self, name: str) -> None:
        raise TypeError("a record keeps all its fields; set one to None to make it empty")

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and folded(name) in self._definition.names

    def __iter__(self) -> Iterator[str]:
        return iter(self._texts)

    def __len__(self) -> int:
        return len(self._texts)

    def __repr__(self) -> str:
        return repr(dict(self))

    def copy(self) -> MasterRecord:
        """Unlike dict(record), it keeps the fillers and the record's number."""
        twin = MasterRecord(self._stored)
        twin._changes.update(self._changes)
        return twin

    __copy__ = copy
