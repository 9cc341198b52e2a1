"""The edge: HTTP in, HTTP out. Nothing on the event loop waits for the store."""

import asyncio
import logging
import secrets
import socket
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import partial
from http import HTTPStatus
from typing import Final

from aiohttp import web
from aiohttp.http import HttpProcessingError
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from slsrt.api import faults
from slsrt.api.faults import NO_FAULTS_HEADER, FaultKind
from slsrt.api.http import hosts, routes, signatures, transfers
from slsrt.api.http.budget import Budget
from slsrt.api.http.connections import READ_BYTES, TICK_SECONDS, Connection, Connections, State
from slsrt.api.http.errors import from_store, invalid
from slsrt.api.http.messages import (
    SMALL_BODY_BYTES,
    AnyReply,
    AwaitedReply,
    LargeReply,
    Reply,
    Request,
    as_reply,
)
from slsrt.api.http.request_log import Exchange, log_request
from slsrt.api.service import Service
from slsrt.core.shards import ShardError
from slsrt.core.units import KB, MB
from slsrt.engine.metrics.exposition import registry_of
from slsrt.logstores.http import compression
from slsrt.logstores.http.errors import ApiError
from slsrt.logstores.store.errors import StoreError
from slsrt.processes.event_loop import until_first_ends

_BUDGET_BYTES: Final = 128 * MB
_THREADS: Final = 4
# Parsing a body may take thirty times its size, so those over this are parsed one at a time.
_BULKY_BODY_BYTES: Final = MB
# A pull's query may be 10 KB, and percent-encoding can treble that.
_URL_BYTES: Final = 31 * KB
_SHUTDOWN_SECONDS: Final = 2

_log = logging.getLogger(__name__)


def _is_own_fault(record: logging.LogRecord) -> bool:
    """A request that is not HTTP gets its 400, and leaves no traceback in the output."""
    error = record.exc_info and record.exc_info[1]
    return not isinstance(error, HttpProcessingError | web.RequestPayloadError)


_log.addFilter(_is_own_fault)


class Gateway:
    def __init__(self, service: Service, keys: Mapping[str, str], *, log_requests: bool) -> None:
        self._log_requests = log_requests
        self._service = service
        self._keys = keys
        self._registry = registry_of(service.runner.readings)
        self._write_bytes = service.store.limits().write_bytes
        self._uploads = Budget(max(_BUDGET_BYTES, 4 * self._write_bytes))
        self._replies = Budget(_BUDGET_BYTES)
        # Each kind of work has threads of its own, so that it never queues behind a slower kind.
        self._readers = ThreadPoolExecutor(_THREADS, "read")
        self._writers = ThreadPoolExecutor(_THREADS, "write")
        self._bulk_reader = ThreadPoolExecutor(1, "bulk-read")
        self._bulk_writer = ThreadPoolExecutor(1, "bulk-write")
        self._scraper = ThreadPoolExecutor(1, "metrics")

    async def serve(self, listener: socket.socket) -> None:
        """Serve until cancelled."""
        server = web.Server(
            self._handle,
            logger=_log,
            access_log=None,
            auto_decompress=False,
            read_bufsize=READ_BYTES // 2,
            max_line_size=_URL_BYTES,
        )
        connections = Connections(server)
        with self._readers, self._writers, self._bulk_reader, self._bulk_writer, self._scraper:
            try:
                await until_first_ends(connections.accept(listener), self._keep_time(connections))
            finally:
                listener.close()
                server.pre_shutdown()
                await server.shutdown(_SHUTDOWN_SECONDS)

    async def _keep_time(self, connections: Connections) -> None:
        while True:
            await asyncio.sleep(TICK_SECONDS)
            connections.tick()
            self._uploads.settle()
            self._replies.settle()

    async def _handle(self, http: web.BaseRequest) -> web.StreamResponse:
        connection = http.transport and http.transport.get_protocol()
        if not isinstance(connection, Connection):  # The client has gone already.
            return web.Response()
        connection.handled(transfers.header_bytes(http))
        try:
            with connection.during(State.WORKING):
                return await self._exchange(http, connection)
        except OSError as error:
            # The request keeps this error, whose frames keep the request and its bodies.
            error.__traceback__ = None
            connection.drop()
            return web.Response()
        finally:
            self._replies.release(connection)

    async def _exchange(self, http: web.BaseRequest, connection: Connection) -> web.StreamResponse:
        exchange = Exchange()
        try:
            reply = await self._reply(http, connection, exchange)
        except ApiError as error:
            reply = Reply.refusing(error)
        finally:
            self._uploads.release(connection)
        if http.method != "GET":
            await _delay(connection, exchange)
        if self._log_requests:
            log_request(http, exchange, reply)
        if any(fault.kind is FaultKind.LOST_REPLY for fault in exchange.faults):
            raise ConnectionAbortedError
        headers = {"x-log-requestid": secrets.token_hex(12).upper(), **reply.headers}
        return await transfers.send(http, connection, replace(reply, headers=headers))

    async def _reply(
        self, http: web.BaseRequest, connection: Connection, exchange: Exchange
    ) -> Reply:
        headers = {name.lower(): value for name, value in http.headers.items()}
        if not self._keys:
            hosts.refuse_browsers(headers, proxied=not http.message.path.startswith("/"))
        if (http.method, http.path) == ("GET", "/metrics"):
            return await self._read(connection, self._scraper, self._metrics)

        if connection.may_be_another_user and not self._keys:
            reason = "a server with no keys answers only its own user; add a [[key]] to its config"
            raise ApiError("Forbidden", reason, HTTPStatus.FORBIDDEN)
        signatures.find_key(headers, self._keys)
        project = headers.get("x-log-project", "")
        if not (project + headers.get("host", "") + http.message.path).isascii():
            raise invalid("the project, the Host and the URL must be ASCII")
        request = Request(
            method=http.method,
            path=http.path,
            query=dict(http.query),
            headers=headers,
            project=project or hosts.project_of(headers.get("host", "")),
            client_ip=http.remote or "",
            body=await transfers.receive(http, connection, self._uploads, self._write_bytes),
        )
        if self._log_requests or self._service.faults:
            self._identify_and_strike(request, exchange)
            if request.method == "GET":  # A large reply must not keep its memory from the others.
                await _delay(connection, exchange)
            faults.refuse(exchange.call, exchange.faults)
        answer = partial(self._answer, request)
        is_bulky = (
            request.is_batch or compression.raw_size(request.body, headers) > _BULKY_BODY_BYTES
        )
        if request.method == "GET":
            pool = self._bulk_reader if is_bulky else self._readers
            return await self._read(connection, pool, answer)
        reply = await _call(self._bulk_writer if is_bulky else self._writers, answer)
        if isinstance(reply, AwaitedReply):
            if not reply.is_write:  # A query is a read, though it is posted.
                return await self._read(connection, self._readers, lambda: reply)
            reply = await _call(self._writers, partial(reply.finish, await reply.make()))
        self._service.runner.wake()
        assert isinstance(reply, Reply), "only a read may be put off"
        return reply

    def _identify_and_strike(self, request: Request, exchange: Exchange) -> None:
        exchange.project = request.project
        exchange.call, logstore = routes.identify(request)
        if NO_FAULTS_HEADER not in request.headers:
            exchange.faults = self._service.faults.strike(exchange.call, logstore)

    async def _read(
        self,
        connection: Connection,
        pool: ThreadPoolExecutor,
        answer: Callable[[], AnyReply],
    ) -> Reply:
        """Return the reply once there is memory for it. A read can be put off, or done again."""
        while True:
            reply = await _call(pool, partial(_unless_closed, connection, answer))
            if isinstance(reply, AwaitedReply):
                made = until_first_ends(reply.make(), _when_closed(connection))
                finish = partial(reply.finish, await made)
                reply = await _call(pool, partial(_unless_closed, connection, finish))
                del finish
            if isinstance(reply, LargeReply):
                size, answer = reply
                pool = self._bulk_reader if size > _BULKY_BODY_BYTES else pool
            else:
                assert isinstance(reply, Reply), "a call waits for another process only once"
                size = len(reply.body) if len(reply.body) > SMALL_BODY_BYTES else 0
                if self._replies.hold_now(connection, size):
                    return reply
            del reply
            self._replies.release(connection)
            await self._replies.claim(connection, size)

    def _metrics(self) -> Reply:
        return Reply(generate_latest(self._registry), {"content-type": CONTENT_TYPE_PLAIN_0_0_4})

    def _answer(self, request: Request) -> AnyReply:
        signatures.verify(request, self._keys, self._service.store.clock())
        if not request.is_batch:
            body = compression.expand(request.body, request.headers, self._write_bytes)
            request = replace(request, body=body)
        return routes.answer(self._service, request)


async def _call(pool: ThreadPoolExecutor, answer: Callable[[], object]) -> AnyReply:
    return await asyncio.get_running_loop().run_in_executor(pool, _or_refusal, answer)


def _unless_closed(connection: Connection, answer: Callable[[], object]) -> object:
    return Reply() if connection.is_closed else answer()


async def _when_closed(connection: Connection) -> Reply:
    closed = asyncio.Event()
    connection.on_close = closed.set
    if not connection.is_closed:
        await closed.wait()
    return Reply()


async def _delay(connection: Connection, exchange: Exchange) -> None:
    """A client that gives up frees its place at once, or its retries would fill the server."""
    if seconds := sum(each.seconds for each in exchange.faults if each.kind is FaultKind.DELAY):
        with suppress(TimeoutError):
            await asyncio.wait_for(_when_closed(connection), seconds)


def _or_refusal(answer: Callable[[], object]) -> AnyReply:
    """Passed through a future, an error's traceback would keep the body until a collection."""
    try:
        return as_reply(answer())
    except ApiError as error:
        return Reply.refusing(error)
    except (StoreError, ShardError) as error:
        return Reply.refusing(from_store(error))
    except Exception:
        _log.exception("a request failed")
        message = "slsrt met a fault of its own; the server's output has the details"
        status = HTTPStatus.INTERNAL_SERVER_ERROR
        return Reply.refusing(ApiError("InternalServerError", message, status))
