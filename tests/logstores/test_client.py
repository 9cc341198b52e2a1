"""The HTTP client, against a canned server on loopback."""

import json
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from slsrt.api.clients.client import Client
from slsrt.logstores.http.access import Key
from slsrt.logstores.http.client import SlsClient
from slsrt.logstores.http.credentials import find_access
from slsrt.logstores.http.errors import ApiError, Cause
from slsrt.logstores.http.logstore import HttpLogstore

KEY_ID, SECRET = "dummy-key-id", "dummy-key-secret"
SERVICE = {"x-log-requestid": "1"}


class Canned(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers.get("content-length", 0)))
        self.server.calls.append((self.path, self.headers))
        status, headers, body = self.server.reply
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with HTTPServer(("127.0.0.1", 0), Canned) as server:
        server.calls, server.reply = [], (200, SERVICE, b"")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def logstore(endpoint, *policy):
    client = SlsClient(find_access(endpoint, Key(KEY_ID, SECRET)), *policy)
    client.key_tries = (1, 1)
    return closing(HttpLogstore(client, "demo", "out"))


def put(endpoint):
    with logstore(endpoint) as out:
        out.put(b"")


def refusal(server, *reply, call=lambda out: out.put(b"")):
    server.reply = reply
    with logstore(f"127.0.0.1:{server.server_port}") as out, pytest.raises(ApiError) as raised:
        call(out)
    assert len(server.calls) == 1, "it neither retries nor follows a redirect"
    return raised.value


def error_body(code, message=""):
    return json.dumps({"errorCode": code, "errorMessage": message}).encode()


@pytest.mark.parametrize(
    ("status", "code", "message", "cause"),
    [
        (401, "Unauthorized", f"AccessKeyId not found: {KEY_ID}", Cause.BAD_KEYS),
        (401, "SignatureNotMatch", f"signed with {SECRET}", Cause.BAD_KEYS),
        (401, "Unauthorized", "denied by sts or ram, action: log:PostLogStoreLogs", Cause.DENIED),
        (403, "ProjectForbidden", "", Cause.DENIED),
        (403, "WriteQuotaExceed", "", Cause.QUOTA),
        (403, "ExceedQuota", "", Cause.QUOTA),
        (400, "ParameterInvalid", "", Cause.INVALID),
        (400, "InvalidTimestamp", "", Cause.BAD_LOGS),
        (404, "ProjectNotExists", "", Cause.MISSING),
        (500, "InternalServerError", "", Cause.BUSY),
        (503, "ServerBusy", "", Cause.BUSY),
    ],
)
def test_errors_are_told_apart_and_hold_no_key(server, status, code, message, cause):
    error = refusal(server, status, SERVICE, error_body(code, message))
    assert (error.cause, error.code) == (cause, code)
    assert "dummy" not in str(error)
    assert error.__context__ is None


@pytest.mark.parametrize(
    "reply",
    [
        (200, {}, b""),
        (200, {}, b"<html>Sign in to this network</html>"),
        (502, {}, b"<html>Bad gateway \xff</html>"),
        (307, {"location": "/elsewhere"}, b""),
        (200, SERVICE | {"content-length": "9"}, b"cut"),
    ],
)
def test_only_the_service_can_acknowledge_a_write(server, reply):
    assert refusal(server, *reply).cause is Cause.NETWORK


@pytest.mark.parametrize(
    ("headers", "body"),
    [
        ({}, b""),
        ({"x-log-cursor": "!"}, b""),
        ({"x-log-cursor": "MQ=="}, b"\x0a\x01\xff"),
        ({"x-log-cursor": "MQ==", "x-log-compresstype": "lz4", "x-log-bodyrawsize": "9"}, b"x"),
    ],
)
def test_a_damaged_pull_is_the_fault_of_the_endpoint(server, headers, body):
    error = refusal(server, 200, SERVICE | headers, body, call=lambda out: out.pull(0, 0, 1, 1))
    assert error.code == "BadResponse"


def test_a_call_is_tried_for_as_long_as_the_policy_says(server):
    server.reply = (503, SERVICE, error_body("ServerBusy"))
    with (
        logstore(f"127.0.0.1:{server.server_port}", lambda _, failures: failures < 3) as out,
        pytest.raises(ApiError, match="ServerBusy"),
    ):
        out.shards()
    assert len(server.calls) == 3


@pytest.mark.parametrize(
    ("endpoint", "dialled", "host"),
    [
        ("http://sls.test", "demo.sls.test:80", "demo.sls.test"),
        ("http://upstream:7480", "upstream:7480", "demo.upstream"),
        ("localhost", "localhost:80", "demo.localhost"),
        ("[::1]:7480", "::1:7480", "demo.[::1]"),
    ],
)
def test_only_the_service_is_dialled_by_project(server, dial, endpoint, dialled, host):
    asked = dial(server)
    put(endpoint)
    assert (asked, server.calls[0][1]["host"]) == ([dialled], host)


def test_a_proxy_serves_only_remote_endpoints_on_other_machines(server, dial, monkeypatch):
    asked = dial(server)
    monkeypatch.setenv("http_proxy", "http://me:p%40ss密@proxy.test:3128")
    monkeypatch.setenv("no_proxy", "near.test,demo.own.test")
    for endpoint in "http://sls.test", "http://near.test", "http://own.test", "localhost":
        put(endpoint)
    Client("upstream", KEY_ID, SECRET).call("GET", "", "/")
    assert asked == [
        "proxy.test:3128",
        "demo.near.test:80",
        "demo.own.test:80",
        "localhost:80",
        "upstream:7480",
    ]
    path, headers = server.calls[0]
    assert path == "http://demo.sls.test/logstores/out/shards/lb"
    assert headers["proxy-authorization"] == "Basic bWU6cEBzc+Wvhg=="
