"""What a client's calls return."""

from collections.abc import Mapping, Sequence
from datetime import date, datetime
from typing import Any, NamedTuple

from ._fields import Fields


class Outcome(NamedTuple):
    id: int
    state: str
    message: str
    outputs: Mapping[str, str]


class Result(Outcome):
    """How a transaction stood when the wait for it ended. A member's name is also an index."""

    __slots__ = ()

    def __getitem__(self, index: Any) -> Any:
        return self._asdict()[index] if isinstance(index, str) else super().__getitem__(index)


class Members(dict[str, Any]):
    """An object of a command's JSON. Each member is also an attribute, with Python's own type."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(f'it has no "{name}", but only {", ".join(self)}')
        value = self[name]
        if value is None:
            return None
        if name == "at" or name.endswith("_at"):
            return datetime.fromisoformat(value.replace("Z", "+00:00"))
        if name == "business_date":
            return date.fromisoformat(value)
        kind = Fields if name in ("records", "outputs") else Members
        if isinstance(value, list):
            return [kind(each) if isinstance(each, dict) else each for each in value]
        return kind(value) if isinstance(value, dict) else value


class Report(Members):
    """A transaction, as `show`, `list` or `messages` gives it."""

    id: int
    type: str
    key: str
    state: str
    job: str
    user: str
    token: str | None
    attempts: int
    priority: int
    message: str
    outputs: Mapping[str, str]
    records: Sequence[Mapping[str, str]]
    history: Sequence[Members]
    accepted_at: datetime
    finished_at: datetime | None

    @property
    def due_at(self) -> datetime | None:
        return self.__getattr__("due_at") if "due_at" in self else None

    @property
    def expires_at(self) -> datetime | None:
        return self.__getattr__("expires_at") if "expires_at" in self else None


class Claim(Report):
    """A transaction of a remote program, with the text that extends or finishes it."""

    claim: str


class Repaired(Members):
    changed: int
    unchanged: int
