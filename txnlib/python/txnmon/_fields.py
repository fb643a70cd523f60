"""Names and values, as txnmon has them."""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping
    from datetime import date, time
    from decimal import Decimal
    from typing import Any
    from uuid import UUID

    Value = str | int | float | Decimal | date | time | UUID
    Record = Mapping[str, object]  # mypy gives that type to a dict of both text and numbers
else:
    from _collections_abc import Mapping  # which Python has already loaded

    Value, Record = object, Mapping[str, object]


def is_a(value: object, module: str, name: str) -> bool:
    """It imports nothing: whoever has such a value has imported the module."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def text_of(value: Any) -> str:
    """Text as it is, a number in plain digits, a bool as in JSON, and a time as in ISO 8601."""
    if isinstance(value, str):
        if "\0" in value:
            raise ValueError("text cannot hold a NUL character")
        return value
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, int):
        return int.__repr__(value)
    if isinstance(value, float) or is_a(value, "decimal", "Decimal"):
        import decimal

        number = decimal.Decimal(str(value))
        if not number.is_finite():
            raise ValueError(f"{value} is not a finite number")
        return f"{number:f}"
    if is_a(value, "datetime", "date") or is_a(value, "datetime", "time"):
        return str(value.isoformat())
    if is_a(value, "uuid", "UUID"):
        return str(value)
    raise TypeError(
        f"a value is text, a number, a bool, a date, a time or a UUID, not {type(value).__name__}"
    )


def priority_of(given: object) -> int:
    """0 for None."""
    if given is None:
        return 0
    if isinstance(given, bool) or not isinstance(given, int) or not 1 <= given <= 9:
        raise ValueError(f"a priority is a whole number from 1 to 9, not {given!r}")
    return given


def expiry_of(given: Any) -> int:
    """In microseconds, of seconds or a timedelta; 0 for None."""
    if given is None:
        return 0
    seconds: float = given.total_seconds() if hasattr(given, "total_seconds") else float(given)
    if isinstance(given, bool) or not 0 < seconds <= 366 * 86400:
        raise ValueError(f"expires is a number of seconds, above 0 and up to 366 days, not {given!r}")
    return max(round(seconds * 1e6), 1)


def fields_of(record: Record) -> dict[str, str]:
    """None is an absent field."""
    if not isinstance(record, Mapping):
        advice = "; use *records" if isinstance(record, list | tuple) else ""
        raise TypeError(f"a record is a mapping, not {type(record).__name__}{advice}")
    fields = {}
    for name, value in record.items():
        try:
            if value is not None:
                fields[text_of(name)] = text_of(value)
        except (TypeError, ValueError) as fault:
            raise type(fault)(f"{name}: {fault}") from None
    return fields


class Fields(Mapping[str, str]):
    """Text under names that match in any case of their ASCII letters."""

    __slots__ = ("_fields",)

    def __init__(self, fields: dict[str, str]) -> None:
        self._fields = fields

    def __getitem__(self, name: str) -> str:
        if name in self._fields:
            return self._fields[name]
        wanted = name.encode().upper()
        for each, value in self._fields.items():
            if each.encode().upper() == wanted:
                return value
        raise KeyError(name)

    def __iter__(self) -> Iterator[str]:
        return iter(self._fields)

    def __len__(self) -> int:
        return len(self._fields)

    def __repr__(self) -> str:
        return repr(self._fields)
