"""Every name leads to the mock service on loopback, whose certificate is trusted."""

import ssl
import threading

import pytest

from slsrt.cli.app import build_app
from slsrt.core.errors import SlsrtError
from tests.certificates import self_signed
from tests.service.mock import ENDPOINT, KEY_ID, SECRET, Service
from tests.support import read_jsonl

HOSTS = ["localhost", f"*.{ENDPOINT}", "*.log-global.aliyuncs.com"]


@pytest.fixture(scope="package")
def certificate(tmp_path_factory):
    return self_signed(tmp_path_factory.mktemp("tls"), HOSTS)


@pytest.fixture(scope="package")
def shared_service(certificate):
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate)
    with Service(tls) as service:
        threading.Thread(target=service.serve_forever, args=(0.02,), daemon=True).start()
        yield service
        service.shutdown()


@pytest.fixture
def service(shared_service, certificate, dial, monkeypatch, tmp_path):
    shared_service.reset()
    shared_service.dialled = dial(shared_service)
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("SLSRT_ACCESS_KEY_ID", raising=False)
    monkeypatch.setenv("ALIBABA_CLOUD_ACCESS_KEY_ID", KEY_ID)
    monkeypatch.setenv("ALIBABA_CLOUD_ACCESS_KEY_SECRET", SECRET)
    for module in "slsrt.logstores.http.client", "slsrt.logstores.reader":
        monkeypatch.setattr(f"{module}.backoff_seconds", lambda _: 0)
    return shared_service


@pytest.fixture
def capture(service, tmp_path, capsys):
    """Run the command in this process. Return its status, its messages and each shard's numbers."""

    def run(*more, endpoint=ENDPOINT):
        out = tmp_path / "saved"
        words = ["capture", "prod/raw", "--endpoint", endpoint, "--out", out, "--overwrite", *more]
        try:
            status = build_app("capture")(list(map(str, words)), standalone_mode=False)
            said = capsys.readouterr().err
        except SlsrtError as error:
            status, said = 2, capsys.readouterr().err + str(error)
        saved = [[int(log["n"]) for log in read_jsonl(file)] for file in sorted(out.glob("*"))]
        assert "made-up" not in said
        assert "made/up" not in said
        return status, said, saved

    return run
