import datetime
import gzip
import hashlib
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import oss2
import pytest

from slsrt.cli.rule_options import RuleOptions
from slsrt.core.endpoints import web_endpoint
from slsrt.core.errors import SlsrtError
from slsrt.core.limits import JobLimits
from slsrt.tables.access import ResourceAccess
from slsrt.tables.job import JobTables
from slsrt.tables.sources.oss import OssSource
from tests.certificates import self_signed
from tests.support import wait_for
from tests.tables.jobs import Job, partial_batch, running

pytestmark = pytest.mark.main_job

REFUSAL = (
    b"<Error><Code>InvalidAccessKeyId</Code><Message>No such key.</Message>"
    b"<OSSAccessKeyId>key-id</OSSAccessKeyId></Error>"
)


class Bucket(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.requests.append((self.command, self.headers["Authorization"]))
        self.server.headers = dict(self.headers)
        body = self.server.objects.get(self.path)
        self.send_response(403 if body is None else 200)
        body = REFUSAL if body is None else body
        self.send_header("ETag", f'"{hashlib.md5(body).hexdigest()}"')
        self.send_header("Content-Length", str(len(body) + self.server.bytes_withheld))
        self.end_headers()
        return body

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Bucket) as server:
        server.objects, server.requests, server.bytes_withheld = {}, [], 0
        server.address = f"127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def signed(server, more=""):
    return f'res_oss_file("http://{server.address}", "key-id", "hunter22", "conf", "a.csv", {more})'


def test_an_object_is_downloaded_again_only_when_it_changes(server):
    server.objects["/conf/a.csv"] = b"id,plan\n1,free\n"
    rule = (
        f'e_table_map(tab_parse_csv({signed(server, "change_detect_interval=0.05")}), "id", "plan")'
    )
    with running(rule, allowed=[server.address]) as job, job.refreshing():
        wait_for(lambda: len(server.requests) > 2)
        assert job.added(id="1") == {"plan": "free"}
        server.objects["/conf/a.csv"] = b"id,plan\n1,gold\n"
        wait_for(lambda: job.added(id="1") == {"plan": "gold"})
    assert [method for method, _ in server.requests].count("GET") == 2
    assert all(signature.startswith("OSS4-HMAC-SHA256") for _, signature in server.requests)


def test_a_temporary_key_signs_with_version_4_for_the_region(server, monkeypatch):
    key = {"ACCESS_KEY_ID": "STS.id", "ACCESS_KEY_SECRET": "hunter22", "SECURITY_TOKEN": "t/1="}
    for name, value in (key | {"REGION_ID": "cn-test-1"}).items():
        monkeypatch.setenv(f"ALIBABA_CLOUD_{name}", value)
    server.objects["/conf/a.csv"] = b"text"
    with JobTables(RuleOptions(allow=[server.address]).access, JobLimits()) as tables:
        rule = f'e_set("a", {signed(server).replace("hunter22", "")})'
        assert Job(rule, tables).added() == {"a": "text"}

    signed_at = datetime.datetime.fromisoformat(server.headers["x-oss-date"])
    monkeypatch.setattr("oss2.auth.datetime", SimpleNamespace(utcnow=lambda: signed_at))
    request = oss2.http.Request(
        "GET", "", headers=server.headers, region="cn-test-1", product="oss"
    )
    signer = oss2.ProviderAuthV4(oss2.credentials.StaticCredentialsProvider(*key.values()))
    signer._sign_request(request, "conf", "a.csv")
    assert server.requests == [("GET", request.headers["authorization"])]
    assert server.headers["x-oss-security-token"] == "t/1="


def test_a_public_object_is_unzipped_and_decoded(server):
    server.objects["/conf/city.gz"] = gzip.compress("杭州".encode("gbk") + b"\xff")
    file = f'res_oss_file("{server.address}", bucket="conf", file="city.gz", decompress="gzip"'
    rule = f'e_set("city", {file}, encoding="gbk"), "size", op_len({file}, format="Binary")))'
    with running(rule, allowed=[server.address]) as job:
        assert job.added() == {"city": "杭州", "size": "5"}
    assert server.requests == [("GET", None)] * 2


def test_https_is_checked_against_the_named_certificates(server, tmp_path, monkeypatch):
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate := self_signed(tmp_path, ["localhost"]))
    accept = server.get_request
    server.get_request = lambda: (tls.wrap_socket(accept()[0], server_side=True), ("", 0))
    server.objects["/conf/a.csv"] = b"text"
    rule = f'e_set("a", {signed(server).replace("http://127.0.0.1", "https://localhost")})'
    with (
        pytest.raises(SlsrtError, match="CERTIFICATE_VERIFY"),
        running(rule, allowed=["localhost"]),
    ):
        pass
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    with running(rule, allowed=["localhost"]) as job:
        assert job.added() == {"a": "text"}


def test_a_password_in_netrc_is_not_sent(server, dial, tmp_path, monkeypatch):
    dial(server)
    (tmp_path / "netrc").write_text("default login me password hunter22")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    server.objects["/a.csv"] = b"text"
    place = {"endpoint": web_endpoint("http://oss.test"), "bucket": "conf", "key": "a.csv"}
    origin = SimpleNamespace(user="", **place)
    with OssSource(origin, ResourceAccess(), tmp_path).fetch() as file:
        assert file.read() == b"text"
    assert server.requests == [("GET", None)]


def test_a_refusal_is_reported_without_the_key(server):
    with (
        pytest.raises(SlsrtError, match=r"conf/a\.csv: 403 InvalidAccessKeyId") as error,
        running(f'e_set("a", {signed(server)})', allowed=[server.address]),
    ):
        pass
    assert "key-id" not in str(error.value)


def test_a_download_cut_short_is_no_table(server):
    server.objects["/conf/a.csv"], server.bytes_withheld = b"id,plan\n1,fr", 3
    with (
        pytest.raises(SlsrtError, match="cannot load conf"),
        running(f'e_set("a", {signed(server)})', allowed=[server.address]),
    ):
        pass


def test_a_batch_job_resumes_only_on_the_same_content(server, slsrt, tmp_path):
    objects = server.objects
    objects["/conf/a.csv"] = objects["/conf/b.txt"] = first = b"user,plan\nu1,free\n"
    table, file = signed(server), signed(server).replace("a.csv", "b.txt")
    rule = f'e_table_map(tab_parse_csv({table}), "user", "plan")\ne_set("b", {file})'
    resume = partial_batch(slsrt, tmp_path, rule, server.address)
    for name in "conf/a.csv", "conf/b.txt":
        objects[f"/{name}"] = first.replace(b"free", b"gold")
        assert f"cannot resume: the table {name} has changed" in resume().stderr
        objects[f"/{name}"] = first
    assert resume().returncode == 0
