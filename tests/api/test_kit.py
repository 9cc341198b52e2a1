"""The test kit, as people who test their own programs use it."""

import asyncio
import json
import os
import re
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, nullcontext, suppress
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import psutil
import pytest
import requests
from aiohttp import ClientSession, test_utils, web

from slsrt.api.clients.client import Client, QualifiedName
from slsrt.api.clients.relay import Relay
from slsrt.api.faults import Fault, FaultKind, Faults
from slsrt.api.testing import JobFailedError, running_server
from slsrt.core.endpoints import Endpoint, server_endpoint
from slsrt.core.errors import SlsrtError
from slsrt.logstores.http.errors import ApiError
from tests.api.support import exchange, job_body
from tests.support import is_running, wait_for


def write_once(server, logstore):
    """Write as a user's program would, but with no retry. Returns the error's code, if any."""
    client = Client(server.endpoint)
    client._should_retry = lambda *_: False
    try:
        client.put(QualifiedName.parse(logstore), [{"a": "1"}])
    except ApiError as error:
        return error.code
    return None


@pytest.mark.parametrize(
    ("kind", "code", "stored"),
    [
        ("throttle", "WriteQuotaExceed", 0),
        ("server_error", "InternalServerError", 0),
        ("lost_reply", "NetworkError", 1),
        ("delay", None, 1),
    ],
)
def test_a_fault_strikes_one_logstore_during_its_block(server, project, kind, code, stored):
    source = f"{project}/source"
    with server.fault(kind, logstore=source, seconds=0.2) as fault:
        began_at = time.monotonic()
        assert write_once(server, source) == code
        assert kind != "delay" or time.monotonic() - began_at >= 0.19
        assert write_once(server, f"{project}/sink") is None
        assert len(server.read(source, at_least=0)) == stored
        assert fault.hits == 1
    assert write_once(server, source) is None
    assert fault.hits == 1


def test_a_seed_strikes_the_same_calls_each_time(server, project):
    def struck(seed):
        with server.fault("server_error", calls="PutLogs", share=0.5, seed=seed) as fault:
            assert exchange(server, "GET", "/logstores", host=f"{project}.localhost")[0] == 200
            codes = [write_once(server, f"{project}/source") for _ in range(12)]
        assert 0 < fault.hits == codes.count("InternalServerError") < 12
        return codes

    assert struck(1) == struck(1) != struck(2)


def test_a_fault_on_get_logs_strikes_both_of_its_versions():
    faults = Faults(["GetLogs", "GetLogsV2", "PutLogs"])
    faults.add(fault := Fault(kind=FaultKind.THROTTLE, calls=("GetLogs",)))
    assert faults.strike("GetLogs", None) == faults.strike("GetLogsV2", None) == [fault]
    assert faults.strike("PutLogs", None) == []


def test_faults_combine_and_expire():
    now = 0
    faults = Faults(["PutLogs"], lambda: now)
    kinds = FaultKind.LOST_REPLY, FaultKind.THROTTLE, FaultKind.DELAY
    lost, throttle, delay = (Fault(kind=kind, duration=n + 1) for n, kind in enumerate(kinds))
    for fault in lost, throttle, delay:
        faults.add(fault)
    assert faults.strike("PutLogs", None) == [delay, lost]
    assert faults.strike("EndFaults", None) == []
    now = 1
    assert faults.strike("PutLogs", None) == [delay, throttle]
    assert [(each.id, each.hits) for each in faults.remove()] == [(2, 1), (3, 2)]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"kind": "throttled"}, "no kind of fault; there are throttle, server_error"),
        ({"kind": "delay", "share": 50}, r"<= 1.*share"),
        ({"kind": "delay", "calls": "put_logs"}, "'put_logs' is no call.*PutLogs"),
        ({"kind": "delay", "logstore": "orders"}, "PROJECT/LOGSTORE"),
        ({"kind": "delay", "logstore": "nowhere/orders"}, "ProjectNotExist"),
    ],
)
def test_a_fault_that_would_strike_nothing_is_refused(server, settings, message):
    with pytest.raises(SlsrtError, match=message), server.fault(**settings):
        pass


def test_commands_add_and_clear_faults(slsrt, server, project):
    at = "--server", server.endpoint
    assert slsrt("faults", "add", "throttle", f"{project}/source", *at).returncode == 0
    assert write_once(server, f"{project}/source") == "WriteQuotaExceed"
    assert json.loads(slsrt("faults", "clear", "--json", *at).stdout)["hits"] == 1
    assert write_once(server, f"{project}/source") is None


def test_put_takes_any_json_value(server, project):
    now = time.time()
    server.put(f"{project}/source", [{"__time__": now, "n": 1, "ok": True, "o": {"名": [0.5]}}])
    [event] = server.read(f"{project}/source", at_least=1)
    assert (event["n"], event["ok"], event["o"]) == ("1", "true", '{"名": [0.5]}')
    assert event["__time__"] == str(int(now))


def test_reading_waits_for_a_chain_of_jobs_through_a_restart(capfd):
    def answer():
        return {write_once(server, "shop/other")} - {"NetworkError"}

    with running_server(log_requests=True) as server:
        for name in "source", "sink", "last", "other":
            server.create(f"shop/{name}")
        onward = {"logstore": "sink", "sinks": [{"name": "out", "logstore": "last"}]}
        server.client.call("POST", "shop", "/jobs", job_body("a-second", **onward))
        server.client.call("POST", "shop", "/jobs", job_body("first", 'e_keep(e_has("n"))'))
        server.put("shop/source", [{"n": 1}, {"m": 1}])
        assert [event["n"] for event in server.read("shop/last")] == ["1"]
        logged = server.read("shop/internal-etl-log")
        assert sum(int(entry.get("progress.accept", 0)) for entry in logged) == 3

        story = "shop/first is RUNNING: read 2 events of source, 1 delivered, 1 dropped"
        with pytest.raises(TimeoutError, match=f"(?s)holds 1 event, not 2.*{story}"):
            server.read("shop/last", at_least=2, timeout=0)

        with server.fault("throttle", logstore="shop/other") as fault:
            assert write_once(server, "shop/other") == "WriteQuotaExceed"
            server.put("shop/source", [{"n": 2}])
            with ThreadPoolExecutor() as writer, server.stopped(kill=True):
                assert write_once(server, "shop/other") == "NetworkError"
                first_answer = writer.submit(wait_for, answer)
            assert first_answer.result() == {"WriteQuotaExceed"}
        assert fault.hits == 2
        assert [event["n"] for event in server.read("shop/last")] == ["1", "2"]

        with server.fault("delay", calls="ListLogStores", seconds=600) as fault:
            impatient = Client(server.endpoint)
            impatient.timeout_seconds = 0.2
            with pytest.raises(ApiError, match="NetworkError"):
                impatient.call("GET", "shop", "/logstores")
        said = []
        wait_for(lambda: said.append(capfd.readouterr().err) or "[delay]" in "".join(said))

        server.client.call("DELETE", "shop", "/logstores/last")
        server.put("shop/source", [{"n": 3}])
        with pytest.raises(
            TimeoutError, match=r"a-second is RUNNING.*1 still unread. Cause: .*last"
        ):
            server.wait_until_idle(timeout=2)
    line = r"PutLogs shop POST /logstores/other/shards/lb -> 403 in \d+ ms \[throttle\]: WriteQuota"
    assert re.search(line, "".join(said))


def test_a_server_ends_when_the_test_is_killed(tmp_path):
    program = "from slsrt.api.testing import *\nwith running_server(): input('ready\\n')"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    with psutil.Popen([sys.executable, "-c", program], env=environment, **pipes) as test:
        assert test.stdout.readline() == b"ready\n"
        [server] = test.children()
        test.kill()
    try:
        wait_for(lambda: not is_running(server), 10)
    finally:
        with suppress(psutil.NoSuchProcess):
            server.kill()


def test_a_failed_job_is_not_taken_for_an_idle_one(server, project):
    script = 'e_table_map(tab_parse_csv(res_oss_file("oss.test", "a", "b", "c", "d")), "a", "b")'
    script += '\ne_output(logstore=v("a"))'
    server.put(f"{project}/source", [{"a": "named"}])
    server.create(f"{project}/named")
    server.client.call("POST", project, "/jobs", job_body(script=script))
    try:
        for logstore in "sink", "named":
            with pytest.raises(JobFailedError, match=r"is FAILED: .*1 still unread. Cause: .*oss"):
                server.read(f"{project}/{logstore}")
        assert len(server.read(f"{project}/source")) == 1
        assert "job:failed" in str(server.read(f"{project}/internal-etl-log"))
        mentioning = job_body(script='e_set("e_output"  # e_output(logstore="named")')
        server.client.call("PUT", project, "/jobs/copy", mentioning, action="restart")
        assert server.read(f"{project}/named") == []
    finally:
        server.client.call("DELETE", project, "/jobs/copy")


@contextmanager
def echoing():
    """A web server that keeps connections open, and answers with what it was asked."""

    class Echo(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_POST(self):
            body = self.rfile.read(int(self.headers["content-length"])).decode()
            answer = json.dumps([self.path, body, self.headers["proxy-authorization"]]).encode()
            self.send_response(200)
            self.send_header("content-length", str(len(answer)))
            self.end_headers()
            self.wfile.write(answer)

    with ThreadingHTTPServer(("127.0.0.1", 0), Echo) as web:
        threading.Thread(target=web.serve_forever, args=(0.01,), daemon=True).start()
        yield web.server_port
        web.shutdown()


@pytest.fixture
def relayed(server, monkeypatch):
    """Give the process the environment of a new relay, in place of the variables given."""
    relays = []

    def start(**before):
        for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
            monkeypatch.delenv(name)
        for name, value in before.items():
            monkeypatch.setenv(name, value)
        relays.append(Relay(server_endpoint(server.endpoint, 0)))
        for name, value in relays[-1].environment.items():
            monkeypatch.setenv(name, value)
        return relays[-1]

    yield start
    for relay in relays:
        relay.close()


def test_the_environment_sends_only_sls_calls_to_the_server(server, project, relayed):
    relay = relayed(no_proxy="127.0.0.1,.corp.test,.aliyuncs.com")
    assert os.environ["no_proxy"] == ".corp.test,127.0.0.0/8"
    body = "x" * 300_000
    with echoing() as port, requests.Session() as session:
        for _ in range(2):
            answer = session.post(f"http://localhost:{port}/a?b=%20", data=body).json()
            assert answer == ["/a?b=%20", body, None]
            sls = session.get(f"http://{project}.{server.endpoint}/logstores")
            assert "x-log-requestid" in sls.headers
        tunnel = HTTPConnection(*relay.server_address)
        tunnel.set_tunnel("127.0.0.1", port)
        for _ in range(2):
            tunnel.request("POST", "/c", "d")
            assert json.load(tunnel.getresponse()) == ["/c", "d", None]
        tunnel.close()
    with socket.socket() as closed, pytest.raises(requests.ConnectionError):
        closed.bind(("127.0.0.1", 0))
        requests.get(f"http://localhost:{closed.getsockname()[1]}/")


def test_other_calls_keep_the_users_own_proxy(relayed):
    with echoing() as port:
        relayed(http_proxy=f"http://a:b@127.0.0.1:{port}")
        answer = requests.post("http://app.test/a", data="b").json()
        assert answer == ["http://app.test/a", "b", "Basic YTpi"]
        sls = requests.post("http://shop.sls.test/", headers={"x-log-apiversion": "0.6.0"})
        assert "x-log-requestid" in sls.headers


def test_https_keeps_its_way_though_no_proxy_is_cut(relayed):
    with echoing() as port:
        relay = relayed(https_proxy=f"http://127.0.0.1:{port}", no_proxy="127.0.0.1")
        assert os.environ["https_proxy"] == os.environ["http_proxy"]
        refusal = pytest.raises(OSError, match="501")  # The user's proxy here knows no CONNECT.
        for host, expected in ("127.0.0.1", nullcontext()), ("app.test", refusal):
            with closing(HTTPConnection(*relay.server_address)) as tunnel, expected:
                tunnel.set_tunnel(host, port)
                tunnel.connect()


@pytest.mark.parametrize("host", ["shop.nowhere.log.aliyuncs.com", "log-global.aliyuncs.com"])
def test_https_to_the_service_is_refused(relayed, host):
    with echoing() as port:
        relayed(https_proxy=f"http://127.0.0.1:{port}")  # A call that got past would end here.
        with pytest.raises(requests.exceptions.ProxyError, match="403 slsrt keeps a test"):
            requests.get(f"https://{host}/logstores")


def test_https_passes_the_relay_and_not_a_proxy_for_http(relayed):
    relay = relayed(http_proxy="http://proxy.test")
    assert os.environ["https_proxy"] == os.environ["http_proxy"]
    proxies = [relay.outer_proxy_for(Endpoint("app.test", n), is_tunnel=True) for n in (443, 8443)]
    assert proxies == [None, None]


def test_a_password_for_a_secure_proxy_is_not_sent_in_plain_text(relayed):
    with echoing() as port:
        relayed(http_proxy=f"https://a:b@127.0.0.1:{port}")
        assert requests.post("http://app.test/a", data="b").status_code == 502


def test_interim_replies_and_websockets_pass_the_relay(relayed):
    async def echo(request):
        if request.method == "POST":
            return web.Response(body=await request.read())
        await (websocket := web.WebSocketResponse()).prepare(request)
        await websocket.send_str(await websocket.receive_str())
        return websocket

    async def talk():
        app = web.Application()
        app.router.add_route("*", "/", echo)
        async with test_utils.TestServer(app) as peer, ClientSession(trust_env=True) as session:
            url = f"http://localhost:{peer.port}/"
            async with session.post(url, data="a", expect100=True) as reply:
                assert await reply.text() == "a"
            async with session.ws_connect(url) as websocket:
                await websocket.send_str("b")
                assert await websocket.receive_str() == "b"

    relayed()
    asyncio.run(talk())
