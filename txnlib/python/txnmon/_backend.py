"""What a Transaction needs of whatever runs it. Only type checkers import this."""

from typing import Any, Protocol

from ._records import Definition

TextKey = str | list[str]  # as users write it, or the values of its fields
Texts = dict[str, str]

# A typed record: its definition, its fields, its image, and its key as users write it, which is
# read only in a file with no key. The image means nothing here, and goes back as it came.
Stored = tuple[Definition, Texts, Any, str]


class Backend(Protocol):
    """
    One attempt. Each method is the coprocess's request of that name in docs/handlers.md, and all
    values are text. It raises `_transaction.refusal()` if it is refused or ended, and
    RuntimeError once the attempt is over. Threads may share it.
    """

    def member(self, name: str) -> Any:
        """Of the transaction's line, such as "id" or "records". It outlasts the attempt."""

    def end_cause(self) -> str | None:
        """Why txnmon has ended the attempt, if it has."""

    def read(self, file: str, key: str) -> str | None: ...

    def next_key(self, file: str, after: str | None) -> str | None: ...

    def write(self, file: str, key: str, value: str) -> None: ...

    def delete(self, file: str, key: TextKey) -> None: ...

    def describe(self, file: str) -> Definition | None:
        """None for a text file."""

    def get(self, file: str, key: TextKey) -> Stored | None: ...

    def put(self, file: str, fields: Texts, image: Any, number: str | None) -> None:
        """`image` may be None. `number` is that of the record to rewrite in a file with no key."""

    def insert(self, file: str, fields: Texts, image: Any) -> str | None: ...

    def scan(
        self, file: str, key: TextKey | None, start: TextKey | None, after: Any, limit: int
    ) -> tuple[list[tuple[Stored, Any]], bool]:
        """Records with their places, of which `after` is one or None; and whether more follow."""

    def submit(self, heading: Texts, records: list[Texts]) -> None:
        """`heading` has "type", and may have "key", "job", "token", "priority" and "expires"."""

    def progress(self, done: int, total: int, text: str) -> None: ...

    def stopping(self) -> bool: ...
