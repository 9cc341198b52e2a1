"""Starting a server: its config, what it refuses, and the fixture that users get."""

import signal
from pathlib import Path

import pytest

from slsrt.api.server import serve
from slsrt.api.setup.config import ServerConfig
from slsrt.api.setup.provision import provision
from slsrt.api.testing import running_server
from slsrt.config import load_toml
from slsrt.core.errors import ConfigError, SlsrtError
from slsrt.core.jobs import JobStatus
from slsrt.core.limits import JobLimits
from slsrt.core.quotas import ServiceLimits
from slsrt.logstores.store import Store
from tests.support import wait_for

CONFIGS = Path(__file__).parents[2] / "configs"
SHOP = """
[[project]]
name = "shop"
logstore = [{name = "raw", auto_split = true}, {name = "tidy"}]
[[project.job]]
name = "tidy"
rule = "tidy.dsl"
source = "raw"
sinks = [{name = "out", logstore = "tidy"}]
"""


@pytest.fixture
def write_config(tmp_path):
    def write(text):
        (tmp_path / "server.toml").write_text(text)
        return tmp_path / "server.toml"

    (tmp_path / "tidy.dsl").write_text('e_set("tidy", "yes")')
    return write


@pytest.fixture
def store(tmp_path):
    with Store(tmp_path / "data") as store:
        yield store


@pytest.mark.parametrize("name", ["server.toml", "limits.toml", "shared.toml"])
def test_the_examples_load(name, store, monkeypatch):
    monkeypatch.setenv("SLSRT_ACCESS_KEY_SECRET", "anything")
    config = load_toml(CONFIGS / name, ServerConfig)
    provision(store, config)
    assert [project.name for project in store.projects.all()] == [p.name for p in config.project]


def test_reading_a_config_again_changes_only_what_has_changed(write_config, store, tmp_path):
    config = load_toml(write_config(SHOP), ServerConfig)
    provision(store, config)
    store.shards.split("shop", "raw", 0)
    store.jobs.settle(store.jobs.get("shop", "tidy"), JobStatus.STOPPED)
    before = store.jobs.all(), store.logstores.all("shop"), store.shards.all("shop", "raw")
    provision(store, config)
    assert (
        store.jobs.all(),
        store.logstores.all("shop"),
        store.shards.all("shop", "raw"),
    ) == before

    (tmp_path / "tidy.dsl").write_text("e_drop()")
    provision(store, config)
    job = store.jobs.get("shop", "tidy")
    assert (job.definition.script, job.status) == ("e_drop()", JobStatus.STOPPED)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (SHOP.replace("auto_split", "autosplit"), "logstore[0].autosplit: unknown key; did you"),
        (SHOP.replace('"shop"', '"Shop"'), "project[0]: 'Shop' is no project name"),
        (SHOP.replace('source = "raw"', 'source = "rw"'), "job[0]: logstore shop/rw does not"),
        (SHOP.replace('source = "raw"', 'source = "tidy"'), "own source"),
        (SHOP.replace("tidy.dsl", "gone.dsl"), "job[0]: cannot read the rule"),
        (SHOP * 2, "project shop is defined twice"),
        ('[[key]]\nid = "a"\nsecret_env = "SLSRT_UNSET"', "key[0]: the environment variable"),
        ('[[key]]\nid = "a"\nsecret = 31337', "key[0].secret: expected str, got int"),
        ('allow = ["user:31337@host"]', "allow: "),
        ("[limits.logstore.raw]", 'limits: write logstore."project/logstore"'),
    ],
)
def test_a_wrong_config_is_refused_by_key(write_config, store, text, complaint):
    with pytest.raises(ConfigError) as error:
        provision(store, load_toml(write_config(text), ServerConfig))
    assert complaint in str(error.value)
    assert "31337" not in str(error.value)


def test_listening_beyond_loopback_needs_keys(tmp_path):
    with pytest.raises(ConfigError, match=r"needs a \[\[key\]\]"):
        serve(ServerConfig(host="192.0.2.1", data=tmp_path), print)


def test_a_taken_port_or_folder_is_refused(server, tmp_path):
    port = int(server.endpoint.partition(":")[2])
    with pytest.raises(SlsrtError, match=f"cannot listen on {server.endpoint}"):
        serve(ServerConfig(port=port, data=tmp_path), print)
    with pytest.raises(SlsrtError, match="another server"):
        serve(ServerConfig(port=0, data=server.data), print)


@pytest.mark.main_job
def test_a_server_splits_an_overloaded_shard_and_resumes_after_a_restart(write_config, tmp_path):
    limits = '[limits]\nauto_split_after_seconds = "200ms"\nshard_write.bytes_per_second = "9KB/s"'
    config, sent = write_config(limits + SHOP), []
    with running_server(config, tmp_path / "data") as server:

        def has_split():
            sent.append(str(len(sent)))
            server.put("shop/raw", [{"n": sent[-1], "padding": "x" * 1000}])
            return len(server.client.call("GET", "shop", "/logstores/raw/shards")) == 3

        wait_for(has_split)
    assert server.process.returncode == 0
    with running_server(write_config(SHOP), tmp_path / "data") as server:
        server.put("shop/raw", [{"n": "last"}])
        events = server.read("shop/tidy", at_least=len(sent) + 1)
    assert sorted(event["n"] for event in events) == sorted([*sent, "last"])


def test_sigint_stops_a_server_that_a_script_started_in_the_background(request):
    usual = signal.signal(signal.SIGINT, signal.SIG_IGN)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, usual))
    with running_server() as server:
        server.process.send_signal(signal.SIGINT)
        assert server.process.wait(20) == 0


def test_the_docs_list_every_limit():
    page = (CONFIGS.parent / "docs/reference/limits.md").read_text()
    names = ServiceLimits.__struct_fields__ + JobLimits.__struct_fields__
    assert [name for name in names if name not in page] == []
