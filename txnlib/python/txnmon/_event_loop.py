"""The event loop on which async handlers run. It lasts for the process."""

import asyncio
import atexit
import functools
import os
import warnings
from typing import Any


def close(loop: asyncio.AbstractEventLoop, owner: int) -> None:
    """Lets the tasks that are left run their `finally` clauses."""
    if loop.is_closed() or os.getpid() != owner:
        return
    if tasks := asyncio.all_tasks(loop):
        for task in tasks:
            task.cancel()
        loop.run_until_complete(asyncio.wait(tasks))
    loop.run_until_complete(loop.shutdown_asyncgens())
    loop.close()


@functools.cache
def take_loop() -> asyncio.AbstractEventLoop:
    """The thread's current loop if it has one, since the program's connections may be on that."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", DeprecationWarning)
            loop = asyncio.get_event_loop()
    except RuntimeError:
        loop = None
    if loop is None or loop.is_closed():
        asyncio.set_event_loop(loop := asyncio.new_event_loop())
    atexit.register(close, loop, os.getpid())
    return loop


def run(awaitable: Any) -> object:
    if take_loop().is_closed():
        take_loop.cache_clear()
    try:
        return take_loop().run_until_complete(awaitable)
    except asyncio.CancelledError as fault:
        raise RuntimeError("the handler was cancelled") from fault
