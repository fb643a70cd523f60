"""A connection that threads share. One of those that wait polls the socket for them all."""

import contextlib
import select
import socket
import threading
from collections.abc import Callable, Sequence

from ._link import CLOSED, Exchange
from ._plans import time_left
from ._socket import Socket

LONGEST_POLL = 3600.0


class Connection(Socket):
    def __init__(self, site: str) -> None:
        super().__init__(site)
        self.lock = threading.RLock()  # unlike a Condition, Ctrl-C cannot leave it held
        self.changed = threading.Condition(self.lock)
        self.poller: int | None = None  # the thread
        self.wakes, self.waker = socket.socketpair()
        self.waker.setblocking(False)

    def is_usable(self) -> bool:
        """The subsystem may have ended it while no thread was looking."""
        with self.lock:
            if self.poller is None:
                self.read()
            return not self.ending

    def start(self, exchanges: Sequence[Exchange]) -> None:
        with self.lock:
            for exchange in exchanges:
                self.add(exchange)
            self.write()
            if self.output and self.poller is not None:
                with contextlib.suppress(BlockingIOError):
                    self.waker.send(b"!")  # it must now poll for room too

    def run_until(self, is_reached: Callable[[], bool], deadline: float) -> None:
        me = threading.get_ident()
        while True:
            left = time_left(deadline, LONGEST_POLL)
            try:
                with self.lock:
                    if is_reached():
                        return
                    if self.poller is None:
                        self.poller = me
                    else:
                        self.changed.wait(left)
                if self.poller == me:
                    self.poll(left)
            finally:
                if self.poller == me:
                    with self.lock:
                        self.poller = None
                        self.changed.notify_all()
            if left == 0:
                return

    def poll(self, seconds: float) -> None:
        watch = select.poll()
        watch.register(self.socket, select.POLLIN | (select.POLLOUT if self.output else 0))
        watch.register(self.wakes, select.POLLIN)
        ready = dict(watch.poll(seconds * 1000))
        with self.lock:
            if self.wakes.fileno() in ready:
                self.wakes.recv(1024)
            self.write()
            self.read()

    def withdraw(self, exchanges: Sequence[Exchange]) -> None:
        """Their caller has given up, so they must not go out with some later request."""
        with self.lock:
            if exchanges[-1].end > self.sent and not exchanges[-1].is_over:
                self.end("it did not take a request in time")

    def close(self) -> None:
        with self.lock:
            self.end(CLOSED)
            self.changed.wait_for(lambda: self.poller in (None, threading.get_ident()))
            self.close_descriptors()

    def close_descriptors(self) -> None:
        for each in self.socket, self.wakes, self.waker:
            each.close()
