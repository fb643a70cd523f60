"""The client for asyncio. It has the calls of `txnmon.connect`, and needs no threads."""

import asyncio
import builtins
import os
from collections import deque
from collections.abc import Callable, Coroutine, Generator, Iterable
from typing import Any, Concatenate, ParamSpec, TypeVar, overload

from . import _claims, _looking, _repairs, _submitting
from ._error import Error
from ._link import CLOSED, Lane
from ._plans import Ids, Plan, Step, time_left
from ._results import Report, Result
from ._socket import SitePath, Socket, site_path

__all__ = ["Client", "Reports", "connect"]

P = ParamSpec("P")
T = TypeVar("T")
FOREVER = 1e9


class Connection(Socket):
    """Requests that are made in one turn of the event loop go out together."""

    def __init__(self, site: str) -> None:
        super().__init__(site)
        self.loop = asyncio.get_running_loop()
        self.pid = os.getpid()
        self.awaits_room = False
        self.loop.add_reader(self.socket, self.read)

    def is_usable(self) -> bool:
        """The subsystem may have ended it while the loop was busy."""
        if self.loop is not asyncio.get_running_loop():
            if self.pid == os.getpid() and not self.loop.is_closed():
                raise RuntimeError("the client is in use by another event loop")
            return False
        if not self.output:
            self.read()
        return not self.ending

    def flush(self) -> None:
        self.write()
        if not self.ending and self.awaits_room != bool(self.output):
            self.awaits_room = not self.awaits_room
            if self.awaits_room:
                self.loop.add_writer(self.socket, self.flush)
            else:
                self.loop.remove_writer(self.socket)

    async def take(self, step: Step, deadline: float) -> None:
        over = self.loop.create_future()

        def wake(is_late: bool = False) -> None:
            if not over.done() and (is_late or step.is_over()):
                over.set_result(None)

        if not self.output:
            self.loop.call_soon(self.flush)
        for exchange in step.exchanges:
            exchange.on_over = wake
            self.add(exchange)
        left = time_left(deadline, FOREVER)
        timer = self.loop.call_later(left, wake, True) if left < FOREVER else None
        try:
            await over
        finally:
            if timer:
                timer.cancel()

    def end(self, cause: str, status: str | None = None) -> None:
        # A child shares its parent's socket and selector, and must leave both as they are.
        if self.pid == os.getpid() and self.socket.fileno() >= 0 and not self.loop.is_closed():
            self.loop.remove_reader(self.socket)
            self.loop.remove_writer(self.socket)
            super().end(cause, status)
        self.socket.close()

    def close(self) -> None:
        self.end(CLOSED)


class Reports:
    """Use it in `async for`, or await it for a list."""

    def __init__(self, client: "Client", pages: _looking.Pages) -> None:
        self._client = client
        self._pages = pages
        self._page: deque[Report] = deque()

    def __aiter__(self) -> "Reports":
        return self

    async def __anext__(self) -> Report:
        while not self._page:
            if not self._pages.has_more:
                raise StopAsyncIteration
            self._page.extend(await self._client._run(self._pages.next_page()))
        return self._page.popleft()

    async def aclose(self) -> None:
        self._pages.has_more = False
        self._page.clear()

    def __await__(self) -> Generator[Any, None, list[Report]]:
        return self._gather().__await__()

    async def _gather(self) -> list[Report]:
        return [report async for report in self]


def awaited(
    plan: Callable[P, Plan[T]]
) -> Callable[Concatenate["Client", P], Coroutine[Any, Any, T]]:
    async def method(client: "Client", /, *arguments: P.args, **options: P.kwargs) -> T:
        return await client._run(plan(*arguments, **options))

    method.__name__, method.__doc__ = plan.__name__, plan.__doc__
    return method


def iterated(pages: Callable[P, _looking.Pages]) -> Callable[Concatenate["Client", P], Reports]:
    def method(client: "Client", /, *arguments: P.args, **options: P.kwargs) -> Reports:
        return Reports(client, pages(*arguments, **options))

    method.__doc__ = pages.__doc__
    return method


class Client:
    """A site's client. Tasks may share it, and it connects again when it needs to."""

    def __init__(self, site: SitePath = None, *, timeout: float | None = None) -> None:
        self.site = site_path(site)
        self._timeout = timeout
        self._is_closed = False
        self._connections: dict[Lane, Connection] = {}
        self._own: set[Connection] = set()  # of the batches and claims under way

    submit = awaited(_submitting.submit)
    submit_many = awaited(_submitting.submit_many)
    call = awaited(_submitting.call)
    show = awaited(_looking.show)
    messages = iterated(_looking.Messages)
    read = awaited(_looking.read)
    get = awaited(_looking.get)
    retry = awaited(_repairs.retry)
    skip = awaited(_repairs.skip)
    resolve = awaited(_repairs.resolve)
    interrupt = awaited(_repairs.interrupt)
    hold = awaited(_repairs.hold)
    release = awaited(_repairs.release)
    edit = awaited(_repairs.edit)
    set_priority = awaited(_repairs.set_priority)
    claim = awaited(_claims.claim)
    claim_many = awaited(_claims.claim_many)
    extend = awaited(_claims.extend)
    finish = awaited(_claims.finish)
    give_back = awaited(_claims.give_back)

    @overload
    async def wait(self, id: int, /, *, timeout: float | None = None) -> Result:
        ...

    @overload
    async def wait(
        self, ids: Iterable[int], /, *, timeout: float | None = None
    ) -> builtins.list[Result]:
        ...

    @overload
    async def wait(
        self, a: Ids, b: Ids, /, *ids: Ids, timeout: float | None = None
    ) -> builtins.list[Result]:
        ...

    async def wait(self, *ids: Ids, timeout: float | None = None) -> Result | builtins.list[Result]:
        """Waits until each is finished or needs an operator: read each result's state."""
        return await self._run(_submitting.wait(ids, timeout))

    def list(self, *, after: int = 0, limit: int | None = None, **filters: object) -> Reports:
        """The transactions that match all of the filters, by id."""
        return Reports(self, _looking.Transactions(after=after, limit=limit, **filters))

    async def close(self) -> None:
        """Calls that are under way fail."""
        self._is_closed = True
        while self._connections:
            self._connections.popitem()[1].close()
        for own in [*self._own]:
            own.close()

    async def __aenter__(self) -> "Client":
        self._connection("requests")
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    def __await__(self) -> Generator[Any, None, "Client"]:
        return self.__aenter__().__await__()

    def _connection(self, lane: Lane) -> Connection:
        if self._is_closed:
            raise Error("the client is closed")
        if lane == "own":
            self._own.add(own := Connection(self.site))
            return own
        if lane in self._connections and not self._connections[lane].is_usable():
            self._connections.pop(lane).close()
        if lane not in self._connections:
            self._connections[lane] = Connection(self.site)
        return self._connections[lane]

    async def _run(self, plan: Plan[T]) -> T:
        own: Connection | None = None
        failure: Error | None = None
        try:
            while True:
                try:
                    step = plan.throw(failure) if failure else next(plan)
                except StopIteration as end:
                    result: T = end.value
                    return result
                failure = None
                if not step.exchanges:
                    await asyncio.sleep(step.waits)
                    continue
                try:
                    if step.lane != "own":
                        connection = self._connection(step.lane)
                    else:
                        connection = own = own or self._connection("own")
                except Error as error:
                    failure = error
                    continue
                await connection.take(step, step.ends_at(self._timeout))
        finally:
            if own:
                self._own.discard(own)
                own.close()


def connect(site: SitePath = None, *, timeout: float | None = None) -> Client:
    """Await it, or use it in `async with`."""
    return Client(site, timeout=timeout)
