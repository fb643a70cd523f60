"""The blocking client, which carries out plans in the caller's thread."""

import builtins
import functools
import os
import threading
import time
import weakref
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime, timedelta
from typing import Any, Concatenate, ParamSpec, TypeVar, overload

from . import _claims, _looking, _repairs, _submitting
from ._connection import Connection
from ._error import Error
from ._fields import Record, Value
from ._link import Exchange, Lane
from ._plans import Ids, Plan, Step, deadline_after
from ._results import Report, Result
from ._socket import SitePath, site_path

P = ParamSpec("P")
T = TypeVar("T")


def blocking(plan: Callable[P, Plan[T]]) -> Callable[Concatenate["Client", P], T]:
    def method(client: "Client", /, *arguments: P.args, **options: P.kwargs) -> T:
        return client._run(plan(*arguments, **options))

    method.__name__, method.__doc__ = plan.__name__, plan.__doc__
    return method


def unanswered(plan: Callable[P, Plan[int]]) -> Callable[Concatenate["Client", P], "Pending"]:
    def send(client: "Client", /, *arguments: P.args, **options: P.kwargs) -> "Pending":
        """As `submit`, but it does not wait for the answer."""
        return client._send(next(plan(*arguments, **options)))

    return send


def iterated(
    pages: Callable[P, _looking.Pages]
) -> Callable[Concatenate["Client", P], Iterator[Report]]:
    def method(client: "Client", /, *arguments: P.args, **options: P.kwargs) -> Iterator[Report]:
        return client._reports(pages(*arguments, **options))

    method.__doc__ = pages.__doc__
    return method


class Pending:
    """A submission that is in flight."""

    def __init__(self, client: "Client", connection: Connection, exchange: Exchange) -> None:
        self._client = client
        self._connection = connection
        self._exchange = exchange
        self._pid = os.getpid()

    def result(self, timeout: float | None = None) -> int:
        """Its id, once it is on disk. After a timeout it is still in flight."""
        exchange = self._exchange
        if not exchange.is_over:
            if self._pid != os.getpid():
                raise RuntimeError("a child process cannot wait for what its parent sent")
            deadline = deadline_after(self._client._timeout if timeout is None else timeout)
            self._client._alone(self._connection.run_until, lambda: exchange.is_over, deadline)
        if not exchange.is_over:
            raise Error("its answer has not come yet", "timed_out")
        self._client._unheeded.pop(exchange, None)
        return exchange.reply().number()


class Client:
    """A site's client. Threads may share it, and it connects again when it needs to."""

    def __init__(self, site: SitePath = None, *, timeout: float | None = None) -> None:
        self.site = site_path(site)
        self._timeout = timeout
        self._is_closed = False
        self._connections: dict[Lane, Connection] = {}
        self._own: set[Connection] = set()  # of the batches and claims under way
        self._begin_in_process()
        self._connection("requests")
        clients.add(self)

    submit = blocking(_submitting.submit)
    send = unanswered(_submitting.submit)
    submit_many = blocking(_submitting.submit_many)
    call = blocking(_submitting.call)
    show = blocking(_looking.show)
    messages = iterated(_looking.Messages)
    read = blocking(_looking.read)
    get = blocking(_looking.get)
    retry = blocking(_repairs.retry)
    skip = blocking(_repairs.skip)
    resolve = blocking(_repairs.resolve)
    interrupt = blocking(_repairs.interrupt)
    hold = blocking(_repairs.hold)
    release = blocking(_repairs.release)
    edit = blocking(_repairs.edit)
    set_priority = blocking(_repairs.set_priority)
    claim = blocking(_claims.claim)
    claim_many = blocking(_claims.claim_many)
    extend = blocking(_claims.extend)
    finish = blocking(_claims.finish)
    give_back = blocking(_claims.give_back)

    @overload
    def wait(self, id: int, /, *, timeout: float | None = None) -> Result:
        ...

    @overload
    def wait(self, ids: Iterable[int], /, *, timeout: float | None = None) -> builtins.list[Result]:
        ...

    @overload
    def wait(
        self, a: Ids, b: Ids, /, *ids: Ids, timeout: float | None = None
    ) -> builtins.list[Result]:
        ...

    def wait(self, *ids: Ids, timeout: float | None = None) -> Result | builtins.list[Result]:
        """Waits until each is finished or needs an operator: read each result's state."""
        return self._run(_submitting.wait(ids, timeout))

    def list(
        self, *, after: int = 0, limit: int | None = None, **filters: object
    ) -> builtins.list[Report]:
        """The transactions that match all of the filters, by id."""
        return [*self._reports(_looking.Transactions(after=after, limit=limit, **filters))]

    def close(self) -> None:
        """Waits for what `send` has sent, and raises the first failure that nobody has seen."""
        try:
            with self._lock:
                connection = self._connections.get("requests")
                sent = [*self._unheeded]
            if connection and sent:
                deadline = deadline_after(self._timeout)
                for exchange in sent:
                    self._alone(connection.run_until, lambda: exchange.is_over, deadline)
        finally:
            self._disconnect()
        self._unheeded.clear()
        for exchange in sent:
            exchange.check()

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind is None:
            self.close()
        else:
            self._disconnect()

    def _begin_in_process(self) -> None:
        for connection in *self._connections.values(), *self._own:
            connection.close_descriptors()  # the parent goes on using it
        self._connections, self._own = {}, set()
        self._lock = threading.RLock()
        self._threads_within: set[int] = set()
        self._unheeded: dict[Exchange, None] = {}  # of `send`: in flight, or failed unseen

    def _disconnect(self) -> None:
        with self._lock:
            self._is_closed = True
            while self._connections:
                self._connections.popitem()[1].close()
            for own in [*self._own]:
                own.close()

    def _connection(self, lane: Lane) -> Connection:
        with self._lock:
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

    def _alone(self, work: Callable[..., T], *arguments: Any) -> T:
        """A signal handler must not enter a connection that its own thread is in."""
        me = threading.get_ident()
        if me in self._threads_within:
            raise RuntimeError("a signal handler cannot use a client that it has interrupted")
        try:
            self._threads_within.add(me)
            return work(*arguments)
        finally:
            self._threads_within.discard(me)

    def _take(self, step: Step, connection: Connection, is_reached: Callable[[], bool]) -> None:
        try:
            connection.start(step.exchanges)
            connection.run_until(is_reached, step.ends_at(self._timeout))
        finally:
            connection.withdraw(step.exchanges)

    def _run(self, plan: Plan[T]) -> T:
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
                    time.sleep(step.waits)
                    continue
                try:
                    if step.lane != "own":
                        connection = self._alone(self._connection, step.lane)
                    else:
                        connection = own = own or self._connection("own")
                except Error as error:
                    failure = error
                    continue
                self._alone(self._take, step, connection, step.is_over)
                self._note_step(step)
        finally:
            if own:
                self._own.discard(own)
                own.close()

    def _note_step(self, step: Step) -> None:
        """A subclass may end the call here, by raising."""

    def _send(self, step: Step) -> Pending:
        (exchange,) = step.exchanges
        connection = self._alone(self._connection, step.lane)
        self._unheeded[exchange] = None
        exchange.on_over = functools.partial(self._note_answer, exchange)
        self._alone(self._take, step, connection, lambda: not connection.output)
        return Pending(self, connection, exchange)

    def _note_answer(self, exchange: Exchange) -> None:
        if not exchange.error:
            self._unheeded.pop(exchange, None)

    def _reports(self, pages: _looking.Pages) -> Iterator[Report]:
        while pages.has_more:
            yield from self._run(pages.next_page())


clients: "weakref.WeakSet[Client]" = weakref.WeakSet()


def leave_parents_connections() -> None:
    for client in clients:
        client._begin_in_process()


os.register_at_fork(after_in_child=leave_parents_connections)


def connect(site: SitePath = None, *, timeout: float | None = None) -> Client:
    """`timeout` is the longest that the subsystem may be late with an answer."""
    return Client(site, timeout=timeout)


def submit(
    type: str,
    *records: Record,
    key: Value | None = None,
    job: Value | None = None,
    token: Value | None = None,
    priority: int | None = None,
    expires: float | timedelta | None = None,
    at: datetime | None = None,
    after: float | timedelta | None = None,
    site: SitePath = None,
) -> int:
    """`Client.submit`, on a connection of its own."""
    with Client(site) as client:
        return client.submit(
            type,
            *records,
            key=key,
            job=job,
            token=token,
            priority=priority,
            expires=expires,
            at=at,
            after=after,
        )


def call(
    type: str,
    *records: Record,
    key: Value | None = None,
    job: Value | None = None,
    token: Value | None = None,
    priority: int | None = None,
    expires: float | timedelta | None = None,
    at: datetime | None = None,
    after: float | timedelta | None = None,
    site: SitePath = None,
    timeout: float | None = None,
) -> Result:
    """`Client.call`, on a connection of its own."""
    with Client(site) as client:
        return client.call(
            type,
            *records,
            key=key,
            job=job,
            token=token,
            priority=priority,
            expires=expires,
            at=at,
            after=after,
            timeout=timeout,
        )
