"""Clients' connections: how many there may be, and how long each may keep the server waiting."""

import asyncio
import resource
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from enum import Enum, auto
from typing import Final, cast

from slsrt.core.units import KB, MB
from slsrt.processes.local import allow_many_descriptors
from slsrt.processes.peers import may_be_another_user

MAX_CONNECTIONS: Final = 1024
READ_BYTES: Final = 64 * KB

# Waits are counted in ticks, so that a pause of the server's own is not held against a client.
TICK_SECONDS: Final = 0.25
_IDLE_SECONDS: Final = 60
_STALL_SECONDS: Final = 30
_SECONDS_BEFORE_MAKING_WAY: Final = 0.5
# A transfer makes progress each time that it moves this much.
_PROGRESS_BYTES: Final = MB
# This has room for a request's headers, and for the two reads that may come before it is handled.
_MAX_UNHANDLED_BYTES: Final = 32 * KB + 2 * READ_BYTES


class State(Enum):
    IDLE = auto()
    """No request has arrived, or only part of its headers."""
    TRANSFERRING = auto()
    """The client is due to send a body, or to take a reply."""
    QUEUED = auto()
    """The request waits for memory."""
    WORKING = auto()


class Connection(asyncio.BufferedProtocol):
    """Stands between a socket and the HTTP parser, and watches what passes."""

    def __init__(
        self,
        parser: asyncio.Protocol,
        buffer: memoryview,
        on_end: Callable[["Connection"], None],
        is_place_needed: Callable[[], bool],
    ) -> None:
        self.is_place_needed = is_place_needed
        self.state = State.IDLE
        self.waited_seconds = 0.0
        """This runs from the last change of state, or the last progress."""
        self.may_be_another_user = True
        self.is_closed = False
        self.on_close: Callable[[], object] | None = None
        self._parser = parser
        self._buffer = buffer
        self._on_end = on_end
        self._transport: asyncio.Transport | None = None
        self._moved_bytes = 0
        self._unhandled_bytes = 0
        self._discards_input = False

    @contextmanager
    def during(self, state: State) -> Iterator[None]:
        before, self.state, self.waited_seconds = self.state, state, 0.0
        try:
            yield
        finally:
            self.state, self.waited_seconds = before, 0.0
            self._end_if_unused()

    def moved(self, size: int) -> None:
        self._moved_bytes += size
        if self._moved_bytes >= _PROGRESS_BYTES:
            self._moved_bytes, self.waited_seconds = 0, 0.0

    def handled(self, size: int) -> None:
        """Say that the parser no longer holds this much of what was received."""
        self._unhandled_bytes = max(self._unhandled_bytes - size, 0)

    def discard_input(self) -> None:
        """Let a client finish sending what was refused, since only then will it read why."""
        self._discards_input = True

    def drop(self) -> None:
        """Close at once. An orderly close would wait for a client that may never read."""
        self.is_closed = True
        if self._transport:
            self._transport.abort()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._parser.connection_made(transport)

    def get_buffer(self, sizehint: int) -> memoryview:
        return self._buffer

    def buffer_updated(self, nbytes: int) -> None:
        if self._discards_input:
            return
        self._unhandled_bytes += nbytes
        if self._unhandled_bytes > _MAX_UNHANDLED_BYTES:
            self.drop()
        else:
            self._parser.data_received(bytes(self._buffer[:nbytes]))

    def pause_writing(self) -> None:
        self._parser.pause_writing()

    def resume_writing(self) -> None:
        self._parser.resume_writing()

    def connection_lost(self, exc: Exception | None) -> None:
        self.is_closed, self._transport = True, None
        self._parser.connection_lost(exc)
        if self.on_close:
            self.on_close()
        self._end_if_unused()

    def _end_if_unused(self) -> None:
        """A request keeps its place after its client has gone, since it still takes memory."""
        if self.is_closed and self.state is State.IDLE:
            self._on_end(self)


class Connections:
    def __init__(self, new_parser: Callable[[], asyncio.Protocol]) -> None:
        self._new_parser = new_parser
        self._open: set[Connection] = set()
        self._one_ended = asyncio.Event()
        self._buffer = memoryview(bytearray(READ_BYTES))
        allow_many_descriptors()
        # The store and the jobs' workers need the other half of the open files.
        files, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
        is_unlimited = files == resource.RLIM_INFINITY
        self._limit = MAX_CONNECTIONS if is_unlimited else min(MAX_CONNECTIONS, files // 2)

    async def accept(self, listener: socket.socket) -> None:
        """Take connections until cancelled. Those beyond the limit wait in the kernel's queue."""
        loop = asyncio.get_running_loop()
        listener.setblocking(False)
        while True:
            try:
                client, _ = await loop.sock_accept(listener)
            except ConnectionError:
                continue
            except OSError:  # Something else has used up the open files.
                await self._make_way()
                continue
            while self._is_full():
                await self._make_way()
            await self._adopt(client)

    def tick(self) -> None:
        """Drop the connections that have kept the server waiting for too long."""
        limits = {State.IDLE: _IDLE_SECONDS, State.TRANSFERRING: _STALL_SECONDS}
        for connection in list(self._open):
            connection.waited_seconds += TICK_SECONDS
            if connection.state in limits and connection.waited_seconds > limits[connection.state]:
                connection.drop()

    def _is_full(self) -> bool:
        return len(self._open) >= self._limit

    async def _adopt(self, client: socket.socket) -> None:
        connection = Connection(self._new_parser(), self._buffer, self._forget, self._is_full)
        connection.may_be_another_user = may_be_another_user(client)
        self._open.add(connection)
        try:
            await asyncio.get_running_loop().connect_accepted_socket(lambda: connection, client)
        except OSError:
            client.close()
            self._forget(connection)

    async def _make_way(self) -> None:
        """Drop the connection that has waited longest, and wait a while for one to end."""
        self._one_ended.clear()
        waiting = (c for c in self._open if c.state is not State.WORKING and not c.is_closed)
        longest = max(waiting, key=lambda connection: connection.waited_seconds, default=None)
        if longest and longest.waited_seconds >= _SECONDS_BEFORE_MAKING_WAY:
            longest.drop()
        with suppress(TimeoutError):
            async with asyncio.timeout(TICK_SECONDS):
                await self._one_ended.wait()

    def _forget(self, connection: Connection) -> None:
        self._open.discard(connection)
        self._one_ended.set()
