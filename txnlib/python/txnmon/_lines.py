"""The backend that speaks a coprocess's lines of JSON."""

import functools
import json
import threading
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from ._channel import Channel
from ._records import Definition
from ._transaction import refusal

if TYPE_CHECKING:
    from ._backend import Backend, Stored, TextKey, Texts

INTERRUPTED = "a call on the transaction was interrupted, as by a signal, so the attempt cannot go on"


def line_of(request: Mapping[str, object]) -> bytes:
    return json.dumps(request).encode() + b"\n"


@functools.lru_cache(maxsize=256)
def describe_line(file: str) -> bytes:
    return line_of({"describe": file, "confirm": True})


@functools.lru_cache(maxsize=256)
def definition_of(answer: bytes) -> Definition | None:
    """Each transaction asks again, since a file can be converted, and mostly hears the same."""
    members = json.loads(answer)["value"]
    return Definition(members) if members else None


class Lines:
    """The exchange with the worker, which lasts from one transaction to the next."""

    def __init__(self, channel: Channel) -> None:
        self.channel = channel
        self.input = open(channel.input, "rb", closefd=False)
        self.output = open(channel.output, "wb", closefd=False)
        self.lock = threading.RLock()  # a signal handler may make a call within a call
        self.in_call = False  # it stays so if an exception cuts a call short

    def receive(self) -> bytes:
        """Empty at the end of the input."""
        self.output.flush()
        return self.input.readline()


class LinesBackend:
    def __init__(self, lines: Lines, members: dict[str, Any]) -> None:
        self._lines = lines
        self._members = members
        self._returned = False
        self._end_cause: str | None = None
        self._definitions: dict[str, Definition | None] = {}
        self._locked_files: set[str] = set()  # whose definitions can no longer change

    def member(self, name: str) -> Any:
        return self._members[name]

    def end_cause(self) -> str | None:
        return self._end_cause

    def read(self, file: str, key: str) -> Any:
        return self._request({"read": file, "key": key})["value"]

    def next_key(self, file: str, after: str | None) -> Any:
        return self._request({"next_key": file, "after": after})["value"]

    def write(self, file: str, key: str, value: str) -> None:
        self._request({"write": file, "key": key, "value": value})

    def delete(self, file: str, key: "TextKey") -> None:
        self._request({"delete": file, "key": key})

    def describe(self, file: str) -> Definition | None:
        if file not in self._locked_files:
            self._request(None, file)
        return self._definitions[file]

    def get(self, file: str, key: "TextKey") -> "Stored | None":
        members = self._request({"get": file, "key": key}, file)["value"]
        return self._stored(file, members) if members else None

    def put(self, file: str, fields: "Texts", image: Any, number: str | None) -> None:
        self._request({"put": file, "fields": fields, "image": image, "key": number}, file)

    def insert(self, file: str, fields: "Texts", image: Any) -> Any:
        return self._request({"insert": file, "fields": fields, "image": image}, file)["value"]

    def scan(
        self, file: str, key: "TextKey | None", start: "TextKey | None", after: Any, limit: int
    ) -> "tuple[list[tuple[Stored, Any]], bool]":
        request = {"scan": file, "key": key, "start": start, "after": after, "limit": limit}
        page = self._request(request, file)
        return [(self._stored(file, each), each["place"]) for each in page["value"]], page["more"]

    def submit(self, heading: "Texts", records: "list[Texts]") -> None:
        self._request({"submit": {**heading, "records": records}}, answered=False)

    def progress(self, done: int, total: int, text: str) -> None:
        self._request({"progress": done, "total": total, "message": text}, answered=False)

    def stopping(self) -> Any:
        return self._request({"stopping": True})["value"]

    def _stored(self, file: str, members: dict[str, Any]) -> "Stored":
        definition = self._definitions[file]
        assert definition
        return definition, members["fields"], members["image"], members["key"]

    def _request(
        self, request: dict[str, Any] | None, typed: str | None = None, answered: bool = True
    ) -> Any:
        """
        A call on a master file is answered once it has its lock, or is refused or ended. The
        definition of the file `typed` is asked for in the same exchange, until it cannot change.
        """
        lines = self._lines
        lines.channel.check_owner()
        with lines.lock:
            if self._returned:
                raise RuntimeError(f"transaction {self._members['id']} is used after its handler returned")
            if lines.in_call:
                raise RuntimeError(INTERRUPTED)
            if self._end_cause is not None:
                raise refusal(self._end_cause, True)
            sent = []
            if request:
                sent.append(line_of({**request, "confirm": True} if answered else request))
            unknown = None if typed in self._locked_files else typed
            if unknown is not None:
                sent.append(describe_line(unknown))
            lines.in_call = True
            lines.output.write(b"".join(sent))
            answers = [lines.receive() for _ in sent if answered]
            lines.output.flush()
            lines.in_call = False
            if unknown is not None:
                self._definitions[unknown] = definition_of(answers[-1])
                if request:
                    self._locked_files.add(unknown)
            answer = json.loads(answers[0].decode()) if answered else {}
            if answer.get("ended"):
                self._end_cause = answer["error"]
        if "error" in answer:
            raise refusal(answer["error"], "ended" in answer)
        return answer

    def end(self, outcome: str, message: str, outputs: dict[str, str]) -> None:
        lines = self._lines
        lines.channel.check_owner()  # C can fork without Python's knowledge
        with lines.lock:
            self._returned = True
            if self._end_cause is not None:
                outcome, message, outputs = "retry", self._end_cause, {}
            if lines.in_call:
                lines.output.write(b"\n")  # the call may have left part of a line
                if outcome in ("done", "rejected"):
                    outcome, message, outputs = "failed", INTERRUPTED, {}
            message = message.replace("\0", "\ufffd")
            ending = {"outcome": outcome, "id": self._members["id"], "message": message}
            given: dict[str, object] = {**outputs} if outcome == "retry" else {"outputs": outputs}
            lines.output.write(line_of({**ending, **given, "quiet": not lines.in_call}))
            lines.output.flush()


def serve(
    channel: Channel, run: "Callable[[Backend], tuple[str, str, Texts]]", begun: bytes
) -> None:
    """`begun` is what has been read of the first line."""
    lines = Lines(channel)
    # After an interrupted call, its answer could pass for a transaction: a new process takes over.
    while not lines.in_call and (line := lines.receive()):
        backend = LinesBackend(lines, json.loads(begun + line))
        begun = b""
        backend.end(*run(backend))
    if lines.in_call:
        channel.withhold()
