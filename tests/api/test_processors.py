"""Processors, and the forms of a write. A vendor's client makes each call that one can."""

import asyncio
import json
import random
import re
import zlib
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from functools import partial
from types import SimpleNamespace
from unittest.mock import patch
from urllib.parse import quote
from urllib.request import ProxyHandler, build_opener

import lz4.block
import pytest
from alibabacloud_sls20201230 import models
from alibabacloud_sls20201230.client import Client
from alibabacloud_tea_openapi.models import Config
from aliyun.log import LogException
from msgspec import structs
from Tea.exceptions import TeaException

from slsrt.api import server_process
from slsrt.api.calls.processor_pool import ProcessorPool
from slsrt.api.calls.pull_replies import PullFormat
from slsrt.api.job_warnings import DeliveryWarnings
from slsrt.api.setup.config import ServerConfig
from slsrt.api.setup.provision import provision
from slsrt.api.testing import running_server
from slsrt.config import load_toml
from slsrt.core import zstd
from slsrt.core.errors import ConfigError
from slsrt.core.limits import JobLimits
from slsrt.core.quotas import ServiceLimits
from slsrt.core.units import MB
from slsrt.logstores.http.errors import ApiError
from slsrt.logstores.loggroups import decode, pack_events, pack_protobuf, to_protobuf
from slsrt.logstores.protobuf import Log, LogGroup, LogPackageList
from slsrt.logstores.store import Store
from slsrt.logstores.store.processors import Processor
from slsrt.runtime.processors import ProcessorLog, ProcessorRunner
from slsrt.runtime.tally import ProblemKey, Tally
from tests.api.support import SIGNED, exchange, job_body
from tests.support import wait_for

MASK = "* | where cast(n as bigint) > 0 | extend card = '****'"
CARDS = [{"n": n, "card": "4111"} for n in ("1", "0", "bad", "2")]
PLAIN = PullFormat(is_json=False, encodings="")
BATCH = {"x-log-mode": "batch_group", "x-log-compresstype": "lz4", "x-log-bodyrawsize": "1"}


@pytest.fixture(scope="module")
def server(tmp_path_factory, output):
    config = tmp_path_factory.mktemp("processors") / "server.toml"
    config.write_text("[job_limits]\nevent_seconds = 0.25\n")
    with ExitStack() as stack, output.open("w") as file:
        run_module = partial(server_process._run_module, stderr=file)
        with patch.object(server_process, "_run_module", run_module):
            server = stack.enter_context(running_server(config))
        yield server


@pytest.fixture(scope="module")
def output(tmp_path_factory):
    return tmp_path_factory.mktemp("output") / "stderr.txt"


@pytest.fixture
def client(server):
    address = {"endpoint": server.endpoint, "protocol": "http", "http_proxy": server.url}
    return Client(Config(access_key_id="a", access_key_secret="b", read_timeout=60_000, **address))


@pytest.fixture
def save(client, project):
    def save(spl, parse_fail=None, name="mask", attach_to="source"):
        configuration = models.IngestProcessorConfiguration(spl=spl, parse_fail=parse_fail)
        request = models.PutIngestProcessorRequest(configuration, "hides cards", "Mask")
        client.put_ingest_processor(project, name, request)
        if attach_to:
            attachment = models.UpdateLogStoreProcessorRequest(name)
            client.update_log_store_processor(project, attach_to, attachment)

    return save


def cards(server, logstore, **options):
    return [(event["n"], event["card"]) for event in server.read(logstore, **options)]


def fates(server, project):
    text = build_opener(ProxyHandler({})).open(f"{server.url}/metrics").read().decode()
    lines = (line for line in text.splitlines() if "_processed_" in line and f'"{project}"' in line)
    counts = Counter()
    for line in lines:
        counts[line.split('fate="')[1].split('"')[0]] += float(line.split()[-1])
    return +counts


def group(n):
    contents = [{"key": "n", "value": n}, {"key": "card", "value": "4111"}]
    return LogGroup(logs=[{"time": 1, "contents": contents}]).SerializeToString()


def batch(*packages):
    return LogPackageList(packages=packages).SerializeToString()


def code_of(call, *arguments, **options):
    with pytest.raises((TeaException, LogException)) as error:
        call(*arguments, **options)
    return getattr(error.value, "code", None) or error.value.get_error_code()


@pytest.mark.main_job
def test_a_log_that_fails_is_written_as_it_came(server, client, project, save):
    save(MASK)
    server.put(f"{project}/source", CARDS)
    assert cards(server, f"{project}/source") == [("1", "****"), ("bad", "4111"), ("2", "****")]
    assert fates(server, project) == {"transformed": 2, "filtered": 1, "unprocessed": 1}

    client.update_log_store(project, "source", models.UpdateLogStoreRequest(ttl=9))
    assert client.get_log_store(project, "source").body.processor_id == "mask"
    search = models.ListIngestProcessorsRequest(display_name="Mas")
    [found] = client.list_ingest_processors(project, search).body.processors
    assert found.configuration.to_map() == {"spl": MASK, "parseFail": "keep"}
    search = models.ListIngestProcessorsRequest(processor_name="other")
    assert client.list_ingest_processors(project, search).body.total == 0


def test_a_log_that_is_discarded_is_kept(server, project, save):
    save(MASK, "drop")
    server.put(f"{project}/source", CARDS)
    assert cards(server, f"{project}/source") == [("1", "****"), ("2", "****")]
    [kept] = server.read(f"{project}/internal-etl-discarded")
    assert (kept["n"], kept["__tag__:__destination__"]) == ("bad", f"{project}/source")
    assert kept["__tag__:__reason__"].startswith("line 1: ")
    assert fates(server, project)["discarded"] == 1


def test_a_wrong_or_deleted_processor_lets_all_pass(server, client, project, save):
    save("* | extend card = ", "drop")
    server.put(f"{project}/source", CARDS[:1])
    save(MASK)
    server.put(f"{project}/source", CARDS[:1])
    client.delete_ingest_processor(project, "mask")
    server.put(f"{project}/source", CARDS[:1])
    client.update_log_store_processor(project, "source", models.UpdateLogStoreProcessorRequest(""))
    server.put(f"{project}/source", CARDS[:1])
    assert [card for _, card in cards(server, f"{project}/source")] == [
        "4111",
        "****",
        "4111",
        "4111",
    ]
    assert fates(server, project) == {"transformed": 1, "unprocessed": 2}


def test_a_query_logstore_takes_no_sql(server, client, project):
    server.create(logstore := f"{project}/source", index={})
    server.put(logstore, CARDS)
    client.update_log_store(project, "source", models.UpdateLogStoreRequest(ttl=9, mode="query"))
    assert len(server.query(logstore, "bad")) == 1
    with pytest.raises(ApiError, match="only a standard logstore takes SQL"):
        server.query(logstore, "* | select count(*)")


def test_what_cannot_run_is_refused(client, project, save):
    for spl in ("* | log-to-metric", "* | extend a = no_such(b)", "* | extend c = ip_to_city(ip)"):
        assert code_of(save, spl) == "NotSupported", spl
    assert code_of(save, "*" + " " * 4000) == "ParameterInvalid"
    assert code_of(save, "*", "raw") == "ParameterInvalid"
    assert code_of(client.get_ingest_processor, project, "mask") == "ProcessorNotExist"
    request = models.CreateLogStoreRequest(
        logstore_name="new", ttl=1, shard_count=1, processor_id="no"
    )
    assert code_of(client.create_log_store, project, request) == "ProcessorNotExist"


def test_every_form_of_a_write_passes_through_the_processor(server, project, save):
    save(MASK)
    save("* | extend n = concat(n, '0'), card = 'shown'", name="first", attach_to=None)
    packages = [
        {"data": group("1"), "codec": 0},
        {"data": zlib.compress(group("2")), "raw_size": len(group("2")), "codec": 1},
        {"data": lz4.block.compress(group("3"), store_size=False), "raw_size": len(group("3"))},
        {"data": zstd.compress(group("4")), "raw_size": len(group("4")), "codec": 3},
    ]
    as_json = {"__logs__": [{"__time__": 7, "n": "5", "card": "4111"}], "__tags__": {"a": "b"}}
    for target, body, headers in [
        ("/shards/lb", batch(*packages), BATCH),
        ("", json.dumps(as_json), {"Content-Type": "application/json"}),
        ("/shards/route?key=0&processor=first", group("6"), {}),
    ]:
        headers = SIGNED | headers | {"x-log-project": project}
        assert exchange(server, "POST", f"/logstores/source{target}", body, headers) == (200, b"")
    events = server.read(f"{project}/source")
    assert [(e["n"], e["card"]) for e in events] == [(n, "****") for n in (*"12345", "60")]
    assert (events[4]["__time__"], events[4]["__tag__:a"]) == ("7", "b")


def test_a_bad_write_of_any_form_writes_nothing(server, project):
    good, as_json = {"data": group("1"), "codec": 0}, {"Content-Type": "application/json"}
    for query, body, headers, code in [
        ("", b"\x0a\xff", BATCH, "PostBodyInvalid"),
        ("", batch(good, {"data": b"\xff", "codec": 0}), BATCH, "PostBodyInvalid"),
        ("", batch(*[good] * 10_001), BATCH, "PostBodyInvalid"),
        ("", batch(good, {"data": b"x", "raw_size": 9}), BATCH, "PostBodyUncompressError"),
        ("", batch(good, {"data": b"x", "codec": 9}), BATCH, "InvalidCompressType"),
        ("", batch(*[{"data": b"x", "raw_size": 6 * MB}] * 2), BATCH, "PostBodyTooLarge"),
        ("", group("1"), {"x-log-mode": "other"}, "NotSupported"),
        ("", '{"__logs__": [{"a": []}]}', as_json, "PostBodyInvalid"),
        ("", '{"__logs__": [{"__time__": -1}]}', as_json, "InvalidTimestamp"),
        ("?processor=absent", group("1"), {}, "ProcessorNotExist"),
    ]:
        target = f"/logstores/source{query}"
        assert (
            exchange(server, "POST", target, body, SIGNED | headers, f"{project}.test")[1] == code
        )
    assert server.read(f"{project}/source") == []


def test_a_jobs_outputs_pass_through_the_processor(server, project, save, output):
    save(MASK, "drop", attach_to="sink")
    server.put(f"{project}/source", CARDS)
    server.create(f"{project}/internal-etl-log")
    exchange(server, "POST", "/jobs", json.dumps(job_body()), host=f"{project}.test")
    assert cards(server, f"{project}/sink", at_least=1) == [("1", "****"), ("2", "****")]
    assert cards(server, f"{project}/internal-etl-discarded") == [("bad", "4111")]
    progress = server.sdk_client().get_etl(project, "copy").get_body()["progress"]
    assert (progress["accept"], progress["delivered"]) == (4, 4)
    wait_for(lambda: "were discarded" in str(server.read(f"{project}/internal-etl-log")))
    assert re.search(
        rf"\d WARNING logs for {project}/sink were discarded.*line 1", output.read_text()
    )

    retry = job_body("retry", logstore="internal-etl-discarded")
    exchange(server, "POST", "/jobs", json.dumps(retry), host=f"{project}.test")
    wait_for(lambda: fates(server, project)["discarded"] >= 2)
    assert len(server.read(f"{project}/internal-etl-discarded")) == 1


def test_a_runaway_processor_holds_up_only_its_own_logstore(server, project, save):
    inner = "reduce(sequence(y, 9000), 0, (t, x) -> x, t -> t)"
    save(f"* | extend a = transform(sequence(cast(n as bigint), 9000), y -> {inner})")
    save(MASK, name="quick", attach_to="sink")
    with ThreadPoolExecutor() as threads:
        runaway = threads.submit(server.put, f"{project}/source", CARDS[:1] * 100)
        for _ in range(5):
            server.put(f"{project}/sink", CARDS[:1])
        assert not runaway.done()
        assert runaway.exception().code == "ProcessorLimitExceed"
    assert server.read(f"{project}/source") == []


def test_calls_that_pile_up_behind_processors_are_turned_away():
    [small] = pack_events(CARDS, 1)
    large = structs.replace(small, raw_bytes=20 * MB)

    async def call_at_once():
        with closing(ProcessorPool(JobLimits(), ServiceLimits())) as pool:
            writes = (pool.ingest(logstore, [], [large]) for logstore in "aaabcd")
            scripts = (Processor(name="query", spl=f"* | extend a = {n}") for n in range(5))
            pulls = (pool.consume("a", script, [large], PLAIN) for script in scripts)
            results = await asyncio.gather(*writes, *pulls, return_exceptions=True)
            return [*results, await pool.ingest("d", [], [large])]

    codes = [getattr(result, "code", "") for result in asyncio.run(call_at_once())]
    assert [at for at, code in enumerate(codes) if code] == [2, 5, 10]
    assert set(codes) == {"", "ServerBusy"}


def test_a_pull_that_its_script_swells_is_refused(server, project):
    server.put(f"{project}/source", [{"n": "x" * MB}] * 2)
    cursor = server.sdk_client().get_cursor(project, "source", 0, "begin").get_cursor()
    query = quote("* | extend " + ", ".join(f"copy{n} = n" for n in range(16)))
    target = f"/logstores/source/shards/0?type=log&cursor={cursor}&query={query}"
    assert exchange(server, "GET", target, host=f"{project}.test")[1] == "ProcessorLimitExceed"


def test_a_write_that_a_processor_cuts_up_stays_on_one_shard_in_order(server, project, save):
    server.create(f"{project}/wide", shards=3)
    save("* | extend __topic__ = n", attach_to="wide")
    server.put(f"{project}/wide", [{"n": n} for n in range(9)])
    assert [event["__topic__"] for event in server.read(f"{project}/wide")] == list("012345678")


@pytest.mark.parametrize("drops_failed", [False, True])
def test_what_a_script_leaves_alone_keeps_its_bytes(drops_failed):
    def logs(*rows):
        pairs = ([{"key": key, "value": value} for key, value in row.items()] for row in rows)
        logs = [{"time": 5, "time_ns": 7, "contents": contents} for contents in pairs]
        text = LogGroup(topic="t", source="s", tags=[{"key": "a", "value": "GBK2"}], logs=logs)
        return (
            text.SerializeToString().replace(b"GBK1", "中文".encode("gbk")).replace(b"K2", b"\xff!")
        )

    good, bad = {"n": "1", "text": "GBK1", "card": "4111"}, {"n": "bad", "text": "GBK1"}
    masked, sent = good | {"card": "****"}, [pack_protobuf(logs(good, bad), 2)]
    runner = ProcessorRunner(JobLimits(), MB)
    processor = Processor(name="mask", spl=MASK, drops_failed=drops_failed)
    processed = runner.ingest([processor], sent)
    results = [*processed.groups, *processed.discarded, *runner.consume(processor, sent).groups]
    written = [logs(masked), logs(bad)] if drops_failed else [logs(masked, bad)]
    found = [to_protobuf(structs.replace(each, tags={})) for each in results]
    assert found == [*written, logs(masked)]


@pytest.mark.parametrize("drops_failed", [False, True])
def test_a_log_that_fails_keeps_every_key_in_its_place(drops_failed):
    def log(*pairs):
        return Log(time=5, contents=[{"key": key, "value": value} for key, value in pairs])

    clashing = "ip", "ip", "__topic__", "__time__", "__time_ns_part__", "__tag__:a", "__tag__:b"
    bad = log(("ip", "first"), ("n", "bad"), *((key, f"own {key}") for key in clashing))
    good = log(("n", "1"), ("card", "****"))
    group = partial(LogGroup, topic="t", source="s", tags=[{"key": "a", "value": "tag"}])
    sent = pack_protobuf(group(logs=[good, bad, good, bad]).SerializeToString(), 4)
    processor = Processor(name="mask", spl=MASK, drops_failed=drops_failed)
    processed = ProcessorRunner(JobLimits(), MB).ingest([processor], [sent])
    [kept] = processed.discarded or processed.groups
    expected = group(logs=[bad, bad] if drops_failed else [good, bad, good, bad])
    assert LogGroup.FromString(to_protobuf(structs.replace(kept, tags={}))) == expected


def test_a_pull_is_filtered_by_a_query_or_a_processor(server, client, project):
    for event in CARDS:
        server.put(f"{project}/source", [event])
    configuration = models.ConsumeProcessorConfiguration(MASK)
    client.put_consume_processor(project, "mask", models.PutConsumeProcessorRequest(configuration))
    sdk, place = server.sdk_client(), (project, "source", 0)
    begin, end = (sdk.get_cursor(*place, at).get_cursor() for at in ("begin", "end"))
    for asked in {"query": MASK}, {"processor": "mask"}:
        reply = sdk.pull_logs(*place, begin, **asked)
        logs = reply.get_flatten_logs_json_auto()
        assert [(log["n"], log["card"]) for log in logs] == [("1", "****"), ("2", "****")]
        assert (reply.get_next_cursor(), reply.get_raw_log_group_count_before_query()) == (end, 4)
        assert (reply.get_loggroup_count(), reply.get_header("x-log-failedlines")) == (2, "1")
    longest = f"* | where n != '{'中' * 3400}'"
    assert sdk.pull_logs(*place, begin, query=longest).get_log_count() == 4
    nothing = sdk.pull_logs(*place, begin, query="* | where n = '9'")
    assert (nothing.get_log_count(), nothing.get_next_cursor()) == (0, end)
    request = models.PullLogsRequest(cursor=begin, query="* | where n = 'bad'")
    assert len(client.pull_logs(project, "source", "0", request).body.log_group_list) == 1

    assert code_of(sdk.pull_logs, *place, end, query="* | where") == "ParameterInvalid"
    assert code_of(sdk.pull_logs, *place, end, query="*", processor="mask") == "ParameterInvalid"
    assert code_of(sdk.pull_logs, *place, end, processor="absent") == "ProcessorNotExist"
    assert cards(server, f"{project}/source") == [(each["n"], "4111") for each in CARDS]


def test_failed_logs_keep_their_places_among_the_outputs_of_a_split(caplog):
    spl = "* | expand-values parts as part | where 6 / cast(part as bigint) > 2"
    draw = random.Random(1)
    inputs = [draw.choices(range(4), k=draw.randint(1, 3)) for _ in range(200)]
    groups = pack_events([{"parts": json.dumps(parts)} for parts in inputs], 1, 500)
    processed = ProcessorRunner(JobLimits(), MB).ingest([Processor(name="pp", spl=spl)], groups)
    written = [e.get("parts") or int(e["part"]) for each in processed.groups for e in decode(each)]
    assert written == [
        output
        for parts in inputs
        for output in ([json.dumps(parts)] if 0 in parts else [n for n in parts if n < 3])
    ]
    assert sum(processed.counts.values()) == 200

    ProcessorLog().written("shop/orders", processed)
    assert "written to shop/orders unprocessed: ingest processor pp failed: line 1" in caplog.text


def test_names_from_the_logs_neither_flood_the_servers_output_nor_break_its_lines(caplog):
    warnings = DeliveryWarnings(ProcessorLog())
    with patch("slsrt.runtime.processors.time", monotonic=lambda: 0):
        for name in "a\n\x1b", "b":
            key, tally = ProblemKey("WARNING", None, "discarded output"), Tally()
            tally.note(key, f"discarded the data for {name}: over the limit", {})
            warnings.committed(0, None, SimpleNamespace(tally=tally))
    assert caplog.messages == [r"discarded the data for a\n\x1b: over the limit"]


def test_the_config_declares_processors_and_refuses_a_wrong_one(tmp_path):
    def provide(spl, attachment):
        (tmp_path / "mask.spl").write_text(spl)
        (tmp_path / "server.toml").write_text(
            '[[project]]\nname = "shop"\n'
            'processor = [{name = "mask", rule = "mask.spl", parse_fail = "drop"}]\n'
            f'logstore = [{{name = "orders"{attachment}}}]\n'
        )
        provision(store, load_toml(tmp_path / "server.toml", ServerConfig))

    with Store(tmp_path / "data") as store:
        provide("*", ', processor = "mask"')
        provide(MASK, "")
        with pytest.raises(ConfigError, match=r"(?s)processor\[0\].*mask\.spl:1"):
            provide("* | extend", "")
        attached = store.processors.attached_to("shop", "orders")
        assert (attached.spl, attached.drops_failed) == (MASK, True)
