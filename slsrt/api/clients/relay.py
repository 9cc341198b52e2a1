"""The HTTP proxy that the test kit names in an application's environment.

The vendor's clients reach a local server only through a proxy, and no variable can name a proxy
for some hosts alone. So this one takes every call. It hands those of the SLS API to slsrt, or
refuses them if they use HTTPS, and lets each of the others go where it would have gone.
"""

import re
import socket
import threading
from contextlib import suppress
from functools import partial
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from itertools import takewhile
from socketserver import ThreadingTCPServer
from typing import BinaryIO, Final
from urllib.parse import urlsplit
from urllib.request import getproxies_environment

from slsrt.core.endpoints import Endpoint
from slsrt.core.units import KB
from slsrt.logstores.http.proxies import Proxy, parse_proxy
from slsrt.processes.peers import may_be_another_user

_BLOCK_BYTES: Final = 64 * KB
_POLL_SECONDS: Final = 0.02
_CLOUD_HOST = re.compile(r"(?:.*\.)?(?:log|sls)(?:-global)?\.aliyuncs\.com\.?")
_HTTP_PORT: Final = 80
_HTTPS_PORT: Final = 443
_INTERIM_STATUS = re.compile(rb"HTTP/\S+ 1(?!01)")
_CLOSE: Final = b"Connection: close\r\n"
_NO_CLOUD: Final = "slsrt keeps a test from the real service; use slsrt_server.endpoint, over HTTP"


class Relay(ThreadingTCPServer):
    """It listens on a free loopback port from when it is made until `close`."""

    daemon_threads = True
    request_queue_size = 128

    def __init__(self, slsrt: Endpoint) -> None:
        super().__init__(("127.0.0.1", 0), _Exchange)
        self.slsrt = slsrt
        proxies = getproxies_environment()
        self._http_proxy, self._https_proxy = (
            parse_proxy(text) if text else None
            for text in (proxies.get(scheme) or proxies.get("all") for scheme in ("http", "https"))
        )
        self._direct = [each for each in re.split(r"[,\s]+", proxies.get("no", "")) if each]
        threading.Thread(target=self.serve_forever, args=(_POLL_SECONDS,), daemon=True).start()

    def close(self) -> None:
        self.shutdown()
        self.server_close()

    @property
    def environment(self) -> dict[str, str]:
        """The user's `no_proxy` stays, less what would let an SLS call pass the relay by."""
        url = f"http://127.0.0.1:{self.server_address[1]}"
        kept = [entry for entry in self._direct if not self._may_cover_sls(entry)]
        # Some clients take 127.0.0.1 to cover PROJECT.127.0.0.1, but none takes a network so.
        direct = ",".join([*kept, "127.0.0.0/8"])
        variables = {"http_proxy": url, "https_proxy": url, "no_proxy": direct}
        return variables | {name.upper(): value for name, value in variables.items()}

    def outer_proxy_for(self, target: Endpoint, *, is_tunnel: bool) -> Proxy | None:
        if target.is_loopback or any(_covers(entry, target.host) for entry in self._direct):
            return None
        return self._https_proxy if is_tunnel and target.port != _HTTP_PORT else self._http_proxy

    def _may_cover_sls(self, entry: str) -> bool:
        hosts = self.slsrt.host, "aliyuncs.com"
        return "aliyuncs.com" in entry or any(_covers(entry, host) for host in hosts)


def _covers(entry: str, host: str) -> bool:
    """Say whether an entry of `no_proxy` names a host, or a domain that holds it."""
    name = re.sub(r":\d+$", "", entry.lower()).lstrip("*.")
    return not name or f".{host}".endswith(f".{name}")


class _Exchange(BaseHTTPRequestHandler):
    """A connection carries one request, since the next might be for another host."""

    server: Relay
    disable_nagle_algorithm = True  # It would add 40 ms to each way of a call in a tunnel.

    def handle(self) -> None:
        self.raw_requestline = self.rfile.readline(_BLOCK_BYTES)
        if self.raw_requestline and self.parse_request():
            # A host that cannot be reached looks to the client like a connection that was cut.
            with suppress(OSError, ValueError):
                self._pass_on()

    def log_message(self, format: str, *args: object) -> None:
        """The application's calls are none of slsrt's business."""

    def _pass_on(self) -> None:
        is_tunnel = self.command == "CONNECT"
        url = urlsplit(f"//{self.path}" if is_tunnel else self.path)
        target = Endpoint(url.hostname or "", url.port or _HTTP_PORT)
        if may_be_another_user(self.connection):
            self.send_error(HTTPStatus.FORBIDDEN, "slsrt relays only for its own user")
        elif target.port == _HTTPS_PORT and _CLOUD_HOST.fullmatch(target.host):
            self.send_error(HTTPStatus.FORBIDDEN, _NO_CLOUD)
        elif self._is_for_sls(target):
            self._splice(self.server.slsrt, b"" if is_tunnel else self._head(self.path))
        elif not target.host:
            self.send_error(HTTPStatus.BAD_REQUEST, "This is a proxy")
        elif not (outer := self.server.outer_proxy_for(target, is_tunnel=is_tunnel)):
            path = "/" + self.path.partition(url.netloc)[2].removeprefix("/")
            self._splice(target, b"" if is_tunnel else self._head(path))
        elif outer.endpoint.scheme != "http":  # Its password must not be sent in plain text.
            self.send_error(HTTPStatus.BAD_GATEWAY, "slsrt relays only to an http:// proxy")
        else:
            self._splice(outer.endpoint, self._head(self.path, **outer.login))

    def _is_for_sls(self, target: Endpoint) -> bool:
        slsrt = self.server.slsrt
        return (
            (target.port == slsrt.port and (target.is_loopback or _covers(slsrt.host, target.host)))
            or bool(_CLOUD_HOST.fullmatch(target.host))
            or "x-log-apiversion" in self.headers
        )

    def _head(self, path: str, **added: str) -> bytes:
        own = "connection", "proxy-connection"
        kept = [(name, value) for name, value in self.headers.items() if name.lower() not in own]
        lines = [f"{self.command} {path} {self.request_version}"]
        is_websocket = self.headers.get("upgrade", "").lower() == "websocket"
        added["Connection"] = "Upgrade" if is_websocket else "close"
        lines += [f"{name}: {value}" for name, value in (*kept, *added.items())]
        return "".join(f"{line}\r\n" for line in (*lines, "")).encode("latin-1")

    def _splice(self, target: Endpoint, head: bytes) -> None:
        """Send the head, and then copy both ways. With no head, open a tunnel."""
        with (
            socket.create_connection((target.host, target.port)) as upstream,
            upstream.makefile("rb") as replies,
        ):
            upstream.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
            upstream.sendall(head)
            if not head:
                self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            threading.Thread(target=self._send_rest, args=(upstream,), daemon=True).start()
            try:
                if self.command != "CONNECT":
                    self._pass_status(replies)
                while block := replies.read1(_BLOCK_BYTES):
                    self.wfile.write(block)
            finally:
                self.connection.shutdown(socket.SHUT_RDWR)

    def _pass_status(self, replies: BinaryIO) -> None:
        """Copy the reply up to its final status, and add that the connection will close."""
        lines = iter(partial(replies.readline, _BLOCK_BYTES), b"")
        for status in lines:
            if not _INTERIM_STATUS.match(status):
                self.wfile.write(status if b" 101" in status else status + _CLOSE)
                return
            headers = takewhile(lambda line: not line.isspace(), lines)
            self.wfile.write(b"".join([status, *headers, b"\r\n"]))

    def _send_rest(self, upstream: socket.socket) -> None:
        with suppress(OSError, ValueError):
            while block := self.rfile.read1(_BLOCK_BYTES):
                upstream.sendall(block)
            upstream.shutdown(socket.SHUT_WR)
