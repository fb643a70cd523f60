"""A TCP proxy on loopback, which fails as a network does."""

import socket
import threading
from contextlib import suppress

from support.nats import free_port

REQUESTS, ANSWERS = "requests", "answers"


class Proxy:
    """Passes what comes to its `port` on to the port `target`, until it is told otherwise."""

    def __init__(self, target):
        self.target = target
        self.port = free_port()
        self._listener = socket.create_server(("127.0.0.1", self.port))
        self._change = threading.Condition()
        self._ends = set()
        self._held = ()
        self._is_cut = False
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                threading.Thread(target=self._serve, args=[client], daemon=True).start()

    def _serve(self, client):
        with suppress(OSError), client, socket.socket() as server:
            with self._change:
                if self._is_cut:
                    return
                server.connect(("127.0.0.1", self.target))
                self._ends |= {client, server}
            answers = threading.Thread(target=self._pass, args=[server, client, ANSWERS])
            answers.start()
            self._pass(client, server, REQUESTS)
            answers.join()
            with self._change:
                self._ends -= {client, server}

    def _pass(self, source, sink, direction):
        with suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while True:
                data = source.recv(1 << 18)
                with self._change:
                    self._change.wait_for(lambda: direction not in self._held)
                if not data:
                    break
                sink.sendall(data)
        _end(sink)

    def _become(self, held=(), is_cut=False):
        with self._change:
            self._held, self._is_cut = held, is_cut
            for end in self._ends if is_cut else ():
                _end(end)
            self._change.notify_all()

    def cut(self):
        """Ends every connection, and each new one. What was held back is lost."""
        self._become(is_cut=True)

    def freeze(self):
        """Holds back all that is sent, and tells neither side."""
        self._become(held=(REQUESTS, ANSWERS))

    def hold_answers(self):
        """Requests still arrive. A cut() then loses the answers to them."""
        self._become(held=(ANSWERS,))

    def resume(self):
        self._become()

    def close(self):
        """Connections are refused from now on."""
        _end(self._listener)
        self._listener.close()
        self.cut()


def _end(connection):
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
