"""Matches a connection's answers to its requests, and words their loss. It does no I/O."""

import json
from collections.abc import Callable
from typing import Any, Literal

from . import _wire as wire
from ._error import Error

# The subsystem stops reading a connection on which many requests wait, so they have one to
# themselves. A batch or a wait for a claim needs its own, since it is abandoned by closing that.
Lane = Literal["requests", "waits", "own"]

LARGEST_REQUEST = wire.LARGEST_TRANSACTION + (1 << 20)
CLOSED = "the client was closed"


class Exchange:
    """A request, and what has come of it."""

    def __init__(self, kind: int, body: bytes | bytearray, changes: bool = False) -> None:
        if len(body) > LARGEST_REQUEST:
            raise Error("the request is larger than the limit of 64 MiB", "invalid")
        self.kind = kind
        self.body = body
        self.changes = changes
        self.end = 0  # how many bytes the connection has sent when all of this one has gone
        self.replies: list[bytes] = []
        self.error: Error | None = None
        self.is_over = False
        self.on_over: Callable[[], object] | None = None

    def take(self, reply: bytes) -> bool:
        """Whether that was its last reply."""
        self.replies.append(reply)
        return self.kind != wire.CALL or len(self.replies) == 2

    def finish(self, error: Error | None = None) -> None:
        self.error = error
        self.is_over = True
        if self.on_over:
            self.on_over()

    def check(self) -> None:
        """Raises unless it was answered."""
        if self.error:
            raise self.error
        if not self.is_over and self.changes:
            raise unknown("the subsystem did not answer in time")
        if not self.is_over:
            raise Error("the subsystem did not answer in time; it may be paused", "timed_out")

    def reply(self) -> wire.Reader:
        self.check()
        return wire.Reader(self.replies[-1])


class Operation(Exchange):
    """One of docs/protocol.md. Its reply is JSON, which attached bytes may follow."""

    def __init__(self, members: dict[str, object], changes: bool = False) -> None:
        super().__init__(wire.OPERATE, wire.text(json.dumps(members, ensure_ascii=False)), changes)
        self.members: dict[str, Any] | None = None
        self.missing = 0

    def take(self, reply: bytes) -> bool:
        if self.members is None:
            self.members = json.loads(wire.Reader(reply).text())
            assert self.members is not None
            self.missing = self.members.pop("attached", 0)
        else:
            self.replies.append(reply)
            self.missing -= len(reply)
        return self.missing <= 0

    def answer(self) -> tuple[dict[str, Any], bytes]:
        self.check()
        return self.members or {}, b"".join(self.replies)


def unknown(cause: str) -> Error:
    advice = "look before you repeat it, unless it has a token"
    return Error(f"{cause}. The request may have been carried out; {advice}", "outcome_unknown")


class Link:
    """Send `output` and call `note_sent`; give what arrives to `receive`."""

    def __init__(self, site: str) -> None:
        self.site = site
        self.output = bytearray()
        self.sent = 0
        self.input = bytearray()
        self.open: dict[int, Exchange] = {}  # by their tags
        self.last_tag = 0
        self.ending: tuple[str, str | None] | None = None

    def add(self, exchange: Exchange) -> None:
        self.last_tag = self.last_tag % 0xFFFFFFFF + 1
        header = wire.HEADER.pack(len(exchange.body), self.last_tag, wire.VERSION, exchange.kind)
        exchange.end = self.sent + len(self.output) + len(header) + len(exchange.body)
        if self.ending:
            exchange.finish(self.loss(exchange, *self.ending))
            return
        self.open[self.last_tag] = exchange
        self.output += header + exchange.body
        exchange.body = b""

    def note_sent(self, size: int) -> None:
        self.sent += size
        del self.output[:size]

    def receive(self, data: bytes) -> None:
        self.input += data
        while len(self.input) >= wire.HEADER.size and not self.ending:
            size, tag, version, kind = wire.HEADER.unpack_from(self.input)
            end = wire.HEADER.size + size
            if version != wire.VERSION:
                message = f"the subsystem of {self.site} is of another release than this package"
                return self.end(message, "unreachable")
            if len(self.input) < end:
                return
            body = bytes(self.input[wire.HEADER.size : end])
            del self.input[:end]
            self.take_frame(kind, tag, body)

    def take_frame(self, kind: int, tag: int, body: bytes) -> None:
        if kind == wire.REPLY and tag in self.open:
            if self.open[tag].take(body):
                self.open.pop(tag).finish()
        elif kind == wire.REFUSAL and (tag in self.open or tag == 0):
            reader = wire.Reader(body)
            code, message = reader.number(), reader.text()
            status = wire.STATUSES[code] if code < len(wire.STATUSES) else "refused"
            if tag:
                self.open.pop(tag).finish(Error(message, status))
            else:
                self.end(message, None if status == "outcome_unknown" else status)
        else:
            self.end("its reply is garbled")

    def end(self, cause: str, status: str | None = None) -> None:
        """With a status, the subsystem has said that it took none of the open submissions."""
        self.ending = self.ending or (cause, status)
        self.output = bytearray()
        for tag in list(self.open):
            exchange = self.open.pop(tag)
            exchange.finish(self.loss(exchange, *self.ending))

    def loss(self, exchange: Exchange, cause: str, status: str | None) -> Error:
        may_have_changed = exchange.changes and exchange.end <= self.sent
        # A stop does not undo a repair by filter that is under way.
        may_go_on = may_have_changed and exchange.kind == wire.OPERATE and status == "unreachable"
        if status and not may_go_on:
            return Error(cause, status)
        if cause == CLOSED:
            return unknown(cause) if may_have_changed else Error(f"{cause}. Nothing was changed")
        cause = f"lost the subsystem of {self.site}: {cause}"
        if may_have_changed:
            return unknown(cause)
        return Error(f'{cause}. Nothing was changed; see "txnmon status"', "unreachable")
