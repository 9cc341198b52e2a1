"""The one client of the SLS API. It dials only its endpoint, and follows no redirect."""

import itertools
import re
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from email.utils import parsedate_to_datetime
from http import HTTPStatus
from typing import Final, TypeAlias
from urllib.parse import quote, urlencode

import msgspec
import urllib3

from slsrt.core.backoff import backoff_seconds
from slsrt.core.errors import ConfigError
from slsrt.logstores.http.access import Access
from slsrt.logstores.http.errors import BAD_RESPONSE, CLOCK_CODES, NETWORK_ERROR, ApiError, Cause
from slsrt.logstores.http.profiles import read_profile
from slsrt.logstores.http.proxies import parse_proxy
from slsrt.logstores.http.signing import HttpRequest, signed_headers

JSON: Final = "application/json"
PROTOBUF: Final = "application/x-protobuf"
CONNECTIONS: Final = 8
"""A client keeps this many open, so that as many threads can share it."""

_SERVICE_PORTS: Final = (80, 443)
_MESSAGE_CHARACTERS: Final = 300

RetryPolicy: TypeAlias = Callable[[ApiError, int], bool]
"""Says whether to try a call again, given its error and how often it has now failed."""


class _ErrorBody(msgspec.Struct, rename="camel"):
    error_code: str
    error_message: str


class SlsClient:
    """Each call blocks, and raises ApiError. By default, only a refused key is tried again."""

    timeout_seconds = 30
    key_tries = (4, 9)
    """The vendor's producers retry a refused key, since keys and grants take a while to spread.
    It gets the first number of tries, or the second once the endpoint has accepted it."""

    def __init__(self, access: Access, should_retry: RetryPolicy = lambda *_: False) -> None:
        self.endpoint = access.endpoint
        self._access = access
        self._was_accepted = False
        self._clock_error_seconds = 0.0
        self._should_retry = should_retry
        self._pools: dict[str, urllib3.PoolManager] = {}

    def close(self) -> None:
        for pool in list(self._pools.values()):
            pool.clear()

    def now(self) -> float:
        """Return the time by this machine's clock, corrected if the endpoint has rejected it."""
        return time.time() - self._clock_error_seconds

    def send(
        self, project: str, request: HttpRequest, subject: str = ""
    ) -> urllib3.BaseHTTPResponse:
        """Make a call. Its errors name `subject`, which is what it is about."""
        failures = itertools.count(1)
        while True:
            try:
                return self._send_once(project, request)
            except ApiError as refusal:
                error = self.explain(refusal, subject or project)
            count = next(failures)
            if not (self._retries_key(error, count) or self._should_retry(error, count)):
                raise error
            time.sleep(backoff_seconds(count))

    def explain(self, error: ApiError, subject: str) -> ApiError:
        """Say where the error arose, and strike out any key that the endpoint repeated."""
        key, region = self._access.key, self._access.region
        context = f"{subject} at {self.endpoint} {error.cause.value}"
        if error.cause is Cause.BAD_KEYS and key.source:
            context += f" from {key.source}"
        if error.code == "SignatureNotMatch" and region and not self.endpoint.is_loopback:
            context += f", or the region {region}"
        message = key.hidden_in(error.message)[:_MESSAGE_CHARACTERS]
        return ApiError(error.code, f"{context}: {message}", error.status)

    def _retries_key(self, error: ApiError, failures: int) -> bool:
        if error.cause not in (Cause.BAD_KEYS, Cause.DENIED):
            return False
        if profile := self._access.key.profile:
            with suppress(ConfigError):  # The file may be half written.
                self._access = replace(self._access, key=read_profile(profile).key)
        return failures < self.key_tries[self._was_accepted]

    def _proxy(self, url: str) -> str | None:
        if self.endpoint.is_loopback:
            return None
        from urllib.request import getproxies, proxy_bypass

        proxies = {} if proxy_bypass(url.partition("://")[2]) else getproxies()
        return proxies.get(self.endpoint.scheme) or proxies.get("all")

    def _route(self, project: str) -> tuple[str, str]:
        """Return the URL to dial and the Host header, which names the project."""
        endpoint, prefix = self.endpoint, f"{project}." if project else ""
        host = prefix + str(endpoint).rpartition(":")[0]
        # Only the service has a name in DNS for each project.
        is_address = endpoint.is_loopback or re.fullmatch(r"[\d.]+|.*:.*", endpoint.host)
        is_service = not is_address and endpoint.port in _SERVICE_PORTS
        return (endpoint._replace(host=host) if is_service else endpoint).url, host

    def _send_once(self, project: str, request: HttpRequest) -> urllib3.BaseHTTPResponse:
        url, host = self._route(project)
        if url not in self._pools:
            self._pools[url] = _connection_pool(self._proxy(url))
        request = replace(request, headers={"host": host, **request.headers})
        try:
            reply = self._pools[url].urlopen(
                request.method,
                f"{url}{quote(request.path)}?{urlencode(request.query)}".removesuffix("?"),
                body=request.body or None,
                headers=signed_headers(request, self._access, self.now()),
                timeout=self.timeout_seconds,
                retries=False,
                redirect=False,
            )
        except urllib3.exceptions.HTTPError as error:
            raise ApiError(NETWORK_ERROR, _first_cause(error)) from None
        # Without the request id, any web server could acknowledge a write.
        if reply.status == HTTPStatus.OK and "x-log-requestid" in reply.headers:
            self._was_accepted = True
            return reply
        try:
            body = msgspec.json.decode(reply.data, type=_ErrorBody)
        except (msgspec.DecodeError, UnicodeDecodeError):
            message = f"what answers there does not speak the SLS API (HTTP {reply.status})"
            raise ApiError(BAD_RESPONSE, message) from None
        if body.error_code in CLOCK_CODES:
            with suppress(KeyError, ValueError):
                self._clock_error_seconds = time.time() - replied_at(reply)
        raise ApiError(body.error_code, body.error_message, reply.status)


def replied_at(reply: urllib3.BaseHTTPResponse) -> float:
    """Return the time by the endpoint's clock."""
    return parsedate_to_datetime(reply.headers["date"]).timestamp()


def _connection_pool(proxy: str | None) -> urllib3.PoolManager:
    if proxy is None:
        return urllib3.PoolManager(maxsize=CONNECTIONS)
    endpoint, login = parse_proxy(proxy)
    if endpoint.scheme not in ("http", "https"):
        raise ConfigError("the proxy in the environment is no http:// or https:// URL")
    return urllib3.ProxyManager(endpoint.url, proxy_headers=login, maxsize=CONNECTIONS)


def _first_cause(error: BaseException) -> str:
    """Return the socket's own words, from under those of the libraries that passed them on."""
    while cause := error.__cause__ or error.__context__:
        error = cause
    return getattr(error, "strerror", None) or str(error)
