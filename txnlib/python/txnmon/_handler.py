"""Runs a function for each transaction, and turns the way it ends into an outcome."""

from __future__ import annotations

import os
import sys

from ._channel import take_channel
from ._fields import fields_of
from ._transaction import Failed, Rejected, Retry, Transaction

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Awaitable, Callable

    from ._backend import Backend, Texts
    from ._channel import Channel

    Handler = Callable[[Transaction], str | None | Awaitable[str | None]]
    Run = Callable[[Backend], tuple[str, str, Texts]]

INTERFACE = 1  # of the extension


def report(fault: Exception) -> str:
    """Prints the traceback where the attempt keeps it, and returns its last line."""
    import traceback  # Here, because a handler that is not dedicated starts for each transaction.

    traceback.print_exception(fault)
    return "".join(traceback.format_exception_only(type(fault), fault)).strip()


def message_of(value: object) -> str:
    """Of a handler that returned neither text nor None. False must not pass for success."""
    if hasattr(type(value), "__await__"):
        from ._event_loop import run

        value = run(value)
    if value is not None and not isinstance(value, str):
        raise TypeError(f"a handler returns a message or None, not {type(value).__name__}")
    return value or ""


def seconds_of(delay: object) -> str:
    """Of a number, a timedelta, or the text of a Retry-After header. The worker checks it."""
    return str(getattr(delay, "total_seconds", lambda: delay)())


def attempt(handler: Handler, backend: Backend) -> tuple[str, str, Texts]:
    """Gives the outcome, the message and the outputs. A retry has none, but may have its delay there."""
    txn = Transaction(backend)
    try:
        outcome = "done"
        try:
            message = handler(txn)
            if not isinstance(message, str):
                message = "" if message is None else message_of(message)
        except Rejected as rejection:
            outcome, message = "rejected", str(rejection)
        return outcome, message, fields_of(txn.outputs) if txn.outputs else {}
    except Retry as retry:
        return "retry", str(retry), {} if retry.after is None else {"retry_after": seconds_of(retry.after)}
    except Failed as failure:
        return "failed", str(failure), {}
    except (KeyboardInterrupt, SystemExit):
        raise
    except BaseException as fault:
        # Ended may have become another exception on its way here, or one of a group.
        if backend.end_cause() is not None:
            return "retry", "", {}
        if not isinstance(fault, Exception):
            raise
        return "failed", report(fault), {}


def serve_as_worker(channel: Channel, run: Run) -> bytes | None:
    """Where the worker cannot be taken over, it gives what it has read of the first line."""
    folder = os.environ.get("TXNMON_EXTENSION")
    if not folder or "t" in sys.abiflags:  # a free-threaded build has no stable ABI
        return b""
    path = sys.modules[__package__].__path__
    path.insert(0, folder)
    try:
        from . import _worker
    except (ImportError, AttributeError):  # one of another release may want names that are not here
        return b""
    finally:
        path.remove(folder)
    if _worker.INTERFACE != INTERFACE:
        return b""
    if channel.link is None:
        taken = _worker.take_over(channel.input, channel.output)
        if isinstance(taken, bytes):
            return taken
        channel.link = taken
    _worker.serve(channel.link, run)
    channel.withhold()
    return None


def is_imported_by_a_test() -> bool:
    """Whether the caller of serve() is a module that a test has imported for its functions."""
    if "TXNMON_WORKER" in os.environ:
        return False
    caller = sys._getframe(2)
    is_import = caller.f_code.co_name == "<module>" and caller.f_globals.get("__name__") != "__main__"
    return is_import and any(name in sys.modules for name in ("pytest", "unittest", "txnmon.testing"))


def serve(handler: Handler) -> None:
    """Calls `handler` for each transaction, and returns when the program is closed."""
    if is_imported_by_a_test():
        return
    if os.isatty(0):
        sys.exit("This is a txnmon handler: name it as a coprocess in refdata.cfg.")
    if asyncio := sys.modules.get("asyncio"):
        from inspect import iscoroutinefunction

        if asyncio._get_running_loop() and iscoroutinefunction(handler):
            raise RuntimeError("serve() runs the event loop itself; call it outside any coroutine")
    channel = take_channel()
    channel.check_owner()

    def run(backend: Backend) -> tuple[str, str, Texts]:
        ending = attempt(handler, backend)
        # What it printed belongs to this attempt.
        try:
            sys.stdout.flush()
            sys.stderr.flush()
        except ValueError:  # the handler may have closed one
            for stream in sys.stdout, sys.stderr:
                if not stream.closed:
                    stream.flush()
        if channel.withheld:
            os._exit(ending[0] != "done")  # a forked child has returned from the handler
        return ending

    if (begun := serve_as_worker(channel, run)) is not None:
        from . import _lines

        _lines.serve(channel, run, begun)


# In a worker's own child the channel is taken now, before other imports and set-up can print.
if os.environ.get("TXNMON_WORKER") == str(os.getppid()):
    take_channel()
