"""A socket to a site's subsystem, which carries a link's bytes and never blocks."""

import contextlib
import errno
import os
import socket

from ._error import Error
from ._link import Link

SitePath = str | os.PathLike[str] | None
READ_SIZE = 64 << 10


def site_path(site: SitePath) -> str:
    """A client keeps its site when the program changes its working directory."""
    return os.path.realpath((os.environ.get("TXNMON_SITE") or ".") if site is None else site)


def explain(site: str, fault: OSError) -> Error:
    if isinstance(fault, PermissionError):
        groups = "submit_group, reader_group and operator_group"
        message = f"this user may not use the site {site}; ask its owner about {groups}"
        return Error(message, "denied")
    if fault.errno == errno.EAGAIN:
        message = f"the subsystem of {site} takes no connection; it may be paused"
    elif fault.errno not in (errno.ENOENT, errno.ENOTDIR, errno.ECONNREFUSED):
        message = f"cannot reach the subsystem of {site}: {fault.strerror}"
    elif os.path.exists(os.path.join(site, "refdata.cfg")):
        message = f'the subsystem of {site} is not running; run "txnmon start" in that folder'
    else:
        advice = 'set TXNMON_SITE to one, or make one with "txnmon init"'
        message = f"{site} is not a site: it has no refdata.cfg; {advice}"
    return Error(message, "unreachable")


def open_socket(site: str) -> socket.socket:
    """An address holds only 107 bytes, so it names the site by a descriptor."""
    try:
        with contextlib.ExitStack() as always, contextlib.ExitStack() as on_failure:
            folder = os.open(site, os.O_PATH | os.O_DIRECTORY)
            always.callback(os.close, folder)
            opened = on_failure.enter_context(socket.socket(socket.AF_UNIX))
            opened.setblocking(False)
            opened.connect(f"/proc/self/fd/{folder}/run/socket")
            on_failure.pop_all()
    except OSError as fault:
        raise explain(site, fault) from None
    return opened


class Socket(Link):
    def __init__(self, site: str) -> None:
        super().__init__(site)
        self.socket = open_socket(site)

    def write(self) -> None:
        self.transfer(writes=True)

    def read(self) -> None:
        self.transfer(writes=False)

    def transfer(self, writes: bool) -> None:
        if self.ending or (writes and not self.output):
            return
        try:
            if writes:
                self.note_sent(self.socket.send(self.output, socket.MSG_NOSIGNAL))
            elif data := self.socket.recv(READ_SIZE):
                self.receive(data)
            else:
                self.end("it ended the connection")
        except BlockingIOError:
            pass
        except ConnectionError:
            self.read_to_end()
        except BaseException:
            # As from a signal handler. Bytes may have gone uncounted, and must not go twice.
            self.sent += len(self.output)
            self.end("the program was interrupted")
            raise

    def read_to_end(self) -> None:
        """What the subsystem said before it hung up is still to be read."""
        with contextlib.suppress(BlockingIOError, ConnectionError):
            while not self.ending and (data := self.socket.recv(READ_SIZE)):
                self.receive(data)
        self.end("it ended the connection")

    def end(self, cause: str, status: str | None = None) -> None:
        """Closing would not do, since a forked child may have the descriptor too."""
        super().end(cause, status)
        with contextlib.suppress(OSError):
            self.socket.shutdown(socket.SHUT_RDWR)
