"""Indexes and queries, through the vendor's clients and slsrt's commands."""

import json
import os
import pty
from urllib.parse import quote

import pytest
from aliyun.log import (
    GetHistogramsRequest,
    IndexConfig,
    IndexKeyConfig,
    IndexLineConfig,
    LogException,
)

from slsrt.api.clients.client import QualifiedName
from slsrt.api.setup.config import ServerConfig
from slsrt.api.setup.provision import provision
from slsrt.api.testing import running_server
from slsrt.config import load_toml
from slsrt.logstores.index import index_with
from slsrt.logstores.store import Store
from tests.api import bad_clients
from tests.api.support import SIGNED, exchange, job_body
from tests.rules.functions import geo_files
from tests.support import is_running, printed, wait_for, workers_of

LOGS = [
    {"__time__": str(1000 + n), "n": str(n), "text": f"line {n % 2} of 登录"} for n in range(250)
]


@pytest.fixture
def indexed(server, project):
    server.create(f"{project}/source", index={"n": "long"})
    server.put(f"{project}/source", LOGS)
    return project


def code_of(call, *arguments):
    with pytest.raises(LogException) as refusal:
        call(*arguments)
    return refusal.value.get_error_code()


def test_an_index_is_made_read_replaced_and_deleted(server, project):
    client, place = server.sdk_client(), (project, "source")
    keys = {"n": IndexKeyConfig(index_type="long", doc_value=True, alias="number")}
    index = IndexConfig(line_config=IndexLineConfig([" "]), key_config_list=keys, log_reduce=True)
    assert code_of(client.get_index_config, *place) == "IndexConfigNotExist"
    assert code_of(client.get_log, *place, 0, 9) == "IndexConfigNotExist"
    assert code_of(client.update_index, *place, index) == "ParameterInvalid"
    client.create_index(*place, index)
    assert code_of(client.create_index, *place, index) == "IndexAlreadyExist"
    answer = client.get_index_config(*place)
    assert answer.get_index_config().to_json() == index.to_json()
    assert (answer.get_body()["ttl"], answer.get_body()["index_mode"]) == (30, "v2")
    client.update_index(*place, IndexConfig(line_config=IndexLineConfig([","])))
    assert "keys" not in client.get_index_config(*place).get_body()
    client.delete_index(*place)
    assert code_of(client.delete_index, *place) == "ParameterInvalid"


def test_a_job_reindexes_old_logs_until_it_is_deleted(server, project):
    client, logstore = server.sdk_client(), f"{project}/source"
    server.put(logstore, LOGS[:2])
    server.create(logstore, index={})
    assert server.query(logstore, "*") == []
    arguments = project, "source", "again", "Again", 1, 2**32 - 1
    client.create_rebuild_index(*arguments)
    assert code_of(client.create_rebuild_index, *arguments) == "JobAlreadyExist"
    namesake = json.dumps(job_body("again"))
    assert (
        exchange(server, "POST", "/jobs", namesake, host=f"{project}.test")[1] == "JobAlreadyExist"
    )
    assert client.get_rebuild_index(project, "again").get_status() == "SUCCEEDED"
    assert len(server.query(logstore, "*")) == 2
    server.client.call("DELETE", project, "/jobs/again")
    assert server.query(logstore, "*") == []


@pytest.mark.parametrize("v2", [True, False])
def test_the_sdk_pages_through_either_form_of_get_logs(server, indexed, v2):
    client = server.sdk_client()
    client._get_logs_v2_enabled = v2

    def numbers(pages):
        return [int(log.contents["n"]) for page in pages for log in page.get_logs()]

    asked = indexed, "source", 1010, 1240
    pages = list(client.get_log_all(*asked, query="登录\nand n>=20", reverse=True))
    assert numbers(pages) == list(range(239, 19, -1))
    assert (pages[0].is_completed(), pages[0].get_logs()[0].get_time()) == (True, 1239)
    assert numbers(client.get_log_all_v2(*asked, query='#"line 1"')) == list(range(11, 240, 2))


def test_histograms_are_served_on_both_paths(server, indexed):
    request = GetHistogramsRequest(indexed, "source", 1000, 1200, query="n<150")
    assert server.sdk_client().get_histograms(request).get_total_count() == 150
    target = "/logstores/source/index?type=histogram&from=1000&to=1020&query=n%3C15&topic="
    status, body = exchange(server, "GET", target, host=f"{indexed}.test")
    assert (status, [bucket["count"] for bucket in json.loads(body)]) == (200, [1] * 15 + [0] * 5)
    assert len(server.client.histogram(QualifiedName(indexed, "source"), "", 1000, 1120)) == 12


def test_a_client_that_hangs_up_ends_its_query(server, indexed):
    query = quote(
        "* | select count(*) from log a, log b, log c, log d, log e where a.n+b.n+c.n+d.n<e.n"
    )
    target = f"/logstores/source?type=log&from=0&to=9999&query={query}"
    server.query(f"{indexed}/source", "n<0")
    lowered = min(os.nice(0) + 1, 19)  # Queries have a lower priority, if there is one.
    before = {p: p.cpu_times().user for p in workers_of(server.process.pid) if p.nice() >= lowered}
    with bad_clients.connect(server) as client:
        client.sendall(bad_clients.head(indexed, "GET", target))
        [busy] = wait_for(lambda: [p for p in before if p.cpu_times().user > before[p] + 0.1])
    wait_for(lambda: not is_running(busy), seconds=20)


def test_addresses_are_located_in_the_database_that_the_config_maps(tmp_path):
    peru = {"192.0.2.0/24": {"country": {"names": {"en": "Peru"}}}}
    (tmp_path / "geo.mmdb").write_bytes(geo_files.mmdb(peru))
    (config := tmp_path / "server.toml").write_text('[resources]\nSLS-GeoIP = "geo.mmdb"')
    with running_server(config, tmp_path / "data") as server:
        server.create("demo/visits", index={"ip": "text"})
        server.put("demo/visits", [{"ip": "192.0.2.1"}, {"ip": "192.0.2.2"}, {"ip": "-"}])
        for query in (
            "* | select ip_to_country(ip) as c, count(*) as n group by c order by n",
            "* | extend c = ip_to_country(ip) | stats n = count(*) by c | sort n",
        ):
            found = [(row["c"], row["n"]) for row in server.query("demo/visits", query)]
            assert found == [("null", "1"), ("Peru", "2")]


def test_bad_calls_get_the_services_codes(server, indexed):
    def code(path, **body):
        target = f"/logstores/{path}"
        return exchange(server, "POST", target, json.dumps(body), SIGNED, f"{indexed}.test")[1]

    def query_code(**parameters):
        return code("source/logs", **{"from": 1, "to": 2} | parameters)

    assert query_code(to=1) == query_code(to="soon") == "InvalidTimeRange"
    assert query_code(line=-1) == "InvalidLine"
    assert query_code(offset=-1) == "InvalidOffset"
    assert query_code(reverse="back") == "InvalidReverse"
    assert query_code(query="(") == "InvalidQueryString"
    assert query_code(query="other:1") == query_code(query="x" * 70_000) == "ParameterInvalid"
    assert query_code(highlight=True) == query_code(query='#"a b"', forward=False) == "NotSupported"
    assert query_code(session="parallel_sql=true") == "NotSupported"
    assert code("absent/logs", **{"from": 1, "to": 2}) == "LogStoreNotExist"
    assert code("sink/index") == code("sink/index", line={}) == "IndexInfoInvalid"
    assert code("sink/index", keys={"a": {"type": "text"}}) == "IndexInfoInvalid"
    assert code("sink/index", keys={"a": {}}) == "ParameterInvalid"
    assert code("sink/index", line={"token": [], "auto_key_detect": True}) == "NotSupported"


def test_the_commands_index_and_query(server, new_name, slsrt, tmp_path):
    def run(*arguments, **options):
        return slsrt(*arguments, "--server", server.endpoint, **options)

    logstore = f"{new_name}/logs"
    (tmp_path / "in.jsonl").write_text("".join(json.dumps(log) + "\n" for log in LOGS))
    run("put", logstore, "in.jsonl", "--create", "--index-field", "text")
    done = run("query", logstore, "text:1", "--limit", 110, "--from", 1010)
    assert [int(row["n"]) for row in printed(done)] == list(range(11, 231, 2))
    assert "stopped after 110 logs" in done.stderr
    run("index", logstore, "n=long", "--reindex")
    ours, theirs = pty.openpty()
    run("query", logstore, "n<2", "--reverse", stdout=theirs, capture_output=False)
    table = [line.split("  ") for line in os.read(ours, 4096).decode().splitlines()]
    os.close(ours), os.close(theirs)
    assert [[cell.strip() for cell in line if cell] for line in table] == [
        ["__time__", "n", "text"],
        ["1001", "1", "line 1 of 登录"],
        ["1000", "0", "line 0 of 登录"],
    ]


def test_the_config_adds_to_an_index_and_deletes_nothing(tmp_path):
    def provided(index):
        file = tmp_path / "server.toml"
        file.write_text(
            f'[[project]]\nname = "demo"\nlogstore = [{{name = "logs", index = {index}}}]'
        )
        provision(store, load_toml(file, ServerConfig))
        return store.indexes.get("demo", "logs").config

    with Store(tmp_path / "data") as store:
        assert provided("{}") == index_with({})
        assert provided('{doc = "json", "doc.n" = "long"}')["keys"]["doc"]["json_keys"].keys() == {
            "n"
        }
        assert provided('{n = "long"}')["keys"].keys() == {"doc", "n"}
