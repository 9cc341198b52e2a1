"""Which logs a query sees, in what order, and what it has to read for that."""

import asyncio
import itertools
import re
import sqlite3
import time
from contextlib import closing

import pytest

from slsrt.core.units import MB
from slsrt.logstores.columns import GroupColumns
from slsrt.logstores.index import Reindexing, index_with
from slsrt.logstores.store import Store
from slsrt.logstores.store.errors import NoIndexError
from slsrt.query import blocks, processes
from slsrt.query.grammar import EVERYTHING
from slsrt.query.hits import BadQueryError, ColumnBatch, IndexColumn
from slsrt.query.processes import QueryProcesses, TooManyQueriesError
from slsrt.query.results import QueryMode, ScanPlace
from slsrt.query.scan import Scan
from tests.logstores.store.damage import flip_bit, offset_of
from tests.logstores.store.support import DAY, Clock
from tests.query.searching import Logstore, request


def hits(logstore, **parameters):
    return Scan.of(logstore.store, logstore.place, EVERYTHING, request(**parameters))


def test_a_log_stays_under_the_index_that_it_was_written_under(store):
    logstore, indexes = Logstore(store, "versions"), store.indexes

    def put(name):
        store.clock.now += 10
        logstore.put({"id": name, "n": "5", "__time__": str(ord(name))})
        return int(store.clock.now)

    first_at = put("a")
    with pytest.raises(NoIndexError, match="slsrt index demo/versions --reindex"):
        logstore.query()
    indexes.create(*logstore.place, index_with({"n": "text"}))
    put("b")
    indexes.update(*logstore.place, None)
    put("c")
    indexes.create(*logstore.place, index_with({}))
    put("d")
    indexes.update(*logstore.place, index_with({"n": "long"}))
    store.shards.split(*logstore.place, 0)
    put("e")

    def found():
        return ["".join(logstore.ids(query)) for query in ("*", "n=5", "n>4", "not n>4")]

    assert found() == ["bde", "be", "e", "bd"]
    assert [n for batch in hits(logstore).batches(["n"]) for n in batch.columns[0]] == [
        None,
        None,
        5,
    ]
    indexes.reindex("demo", "first-two", Reindexing("versions", first_at, first_at + 11))
    assert found() == ["abde", "abe", "abe", "d"]
    indexes.undo_reindexing("demo", "first-two")
    assert found() == ["bde", "be", "e", "bd"]
    assert logstore.query().meta.has_unindexed_logs
    indexes.reindex("demo", "all", Reindexing("versions", 0, 2**32))
    assert found() == ["abcde", "abcde", "abcde", ""]
    assert not logstore.query().meta.has_unindexed_logs


def test_only_the_versions_of_an_index_that_can_matter_are_kept(tmp_path):
    with Store(tmp_path, clock := Clock()) as store:
        store.projects.create("demo")
        logstore = Logstore(store, "pruned", index_with({"old": "text", "n": "long"}))
        indexes = store.indexes

        def stored():
            with closing(sqlite3.connect(tmp_path / "store.db")) as database:
                return database.execute("SELECT indexes FROM logstores").fetchone()[0].decode()

        logstore.put({"id": "a", "n": "1"})
        indexes.update(*logstore.place, index_with({"n": "long"}))
        indexes.reindex("demo", "early", Reindexing("pruned", 0, 2**32))
        clock.now += DAY
        logstore.put({"id": "b", "n": "2"})
        for number in range(15):
            indexes.reindex("demo", f"late-{number}", Reindexing("pruned", int(clock.now), 2**32))
        jobs = ["early", *(f"late-{number}" for number in range(5, 15))]
        assert re.findall(r'"job":"(.*?)"', stored()) == jobs
        indexes.undo_reindexing("demo", "early")
        assert '"old"' in stored()
        assert logstore.ids("n > 0") == ["a", "b"]

        clock.now += 29.5 * DAY
        store.maintain()
        indexes.undo_reindexing("demo", "late-14")
        assert '"old"' not in stored()
        assert logstore.ids("n > 0") == ["b"]


@pytest.mark.parametrize("query", ["*", "* | select max(id) as id"])
@pytest.mark.parametrize("reads_before", [0, 1])
def test_a_shard_may_expire_during_a_query(tmp_path, monkeypatch, query, reads_before):
    with Store(tmp_path, clock := Clock()) as store:
        store.projects.create("demo")
        logstore = Logstore(store, "expiring", index_with({"id": "text"}))
        logstore.put({"id": "expired"})
        store.shards.split(*logstore.place, 0)
        clock.now += 31 * DAY
        logstore.put({"id": "kept"})
        read, reads = store.logs.read, itertools.count()

        def expire_and_read(*arguments):
            if next(reads) == reads_before:
                store.maintain()
            return read(*arguments)

        monkeypatch.setattr(store.logs, "read", expire_and_read)
        assert logstore.ids(query) == ["kept"]
        assert [shard.number for shard in store.shards.all(*logstore.place)] == [1, 2]


def test_columns_are_typed_and_cut(store):
    fields = {"text": "text", "n": "long", "doc": "json", "doc.x": "double"}
    logstore = Logstore(store, "columns", index_with(fields) | {"max_text_len": 64})
    logstore.put(
        {"text": "a" + "é" * 40, "n": "7", "doc": '{"x": 2}', "other": "1", "__time__": "50"},
        {"text": "", "n": "7.5", "doc": "{", "__time__": "51"},
    )
    assert IndexColumn("doc.x", "double") in hits(logstore).columns
    [batch] = hits(logstore).batches(["text", "n", "doc.x", "__time__"])
    assert batch == ColumnBatch(2, [["a" + "é" * 31, ""], [7, None], [2.0, None], [50, 51]])
    assert list(hits(logstore, start=61, end=70).earlier(10).batches([])) == [ColumnBatch(1, [])]
    in_scan_mode = hits(logstore, session="mode=scan")
    assert IndexColumn("other", "varchar") in in_scan_mode.columns
    assert list(in_scan_mode.batches(["n"])) == [ColumnBatch(2, [["7", "7.5"]])]
    result = logstore.query("n:7 | set session mode=scan; select other")
    assert (result.rows, result.meta.mode) == ([{"other": "1"}], QueryMode.SCAN_SQL)


@pytest.mark.parametrize("protobuf", [False, True])
def test_stats_sees_each_field_that_bears_on_it(store, protobuf):
    logs = Logstore(store, f"stats-{protobuf:d}", index_with({}))
    labels = {"__time__": "7", "__tag__:env": "prod"}
    logs.put(labels | {"Kind": "a", "doc": '{"n": 2}'}, labels | {"n": "5"}, protobuf=protobuf)
    for query, wanted in {
        '* | stats count(kind), sum(__time__), max("__tag__:env")': ["1", "14", "prod"],
        "* | parse-json doc | stats sum(cast(n as bigint))": ["7"],
        "* | project-rename k = kind | where k is null | stats count(*), max(n)": ["1", "5"],
        "* | pack-fields -include='Kind' as rest | stats min(rest)": ['{"Kind":"a"}'],
        "not a | stats count(*)": ["1"],
    }.items():
        assert [list(row.values()) for row in logs.query(query).rows] == [wanted], query


def test_in_scan_mode_a_field_that_no_log_has_is_null(store):
    logs = Logstore(store, "scanned", index_with({}))
    logs.put({"Kind": "a,b"})
    query = (
        "* | select upper(user) as user, part, count(host) as n from log, "
        "unnest(split(kind, ',')) t(part) group by user, part having n = 0 order by part limit 1"
    )
    assert logs.query(query, session="mode=scan").rows == [{"user": "null", "part": "a", "n": "0"}]
    assert logs.query(query, session="mode=scan", end=5).rows == []


def test_an_empty_topic_is_null_in_sql(store):
    logs = Logstore(store, "topics", index_with({}))
    logs.put({"a": "1"}, {"a": "2", "__topic__": "web"})
    assert logs.query("* | select count(__topic__) as n").rows == [{"n": "1"}]


def test_a_query_is_limited_by_nanoseconds_topic_and_shard(store):
    logstore = Logstore(store, "scopes", index_with({}), shards=2)
    for name, part, key in ("a", "9", "f"), ("b", "1", "0"), ("c", "5", "0"):
        log = {"id": name, "__time__": "7", "__time_ns_part__": part, "__topic__": f"t{key}"}
        logstore.put(log, hash_key=key)
    assert logstore.ids() == ["b", "c", "a"]
    assert logstore.ids(start=7, end=7, from_ns=5, to_ns=9) == ["c"]
    assert logstore.ids(topic="tf") == logstore.ids(shard=1) == ["a"]
    with pytest.raises(BadQueryError, match="from must come before to"):
        logstore.query(start=7, end=7)


def test_a_phrase_is_paged_by_its_hits_and_counted_as_its_words(store):
    logstore = Logstore(store, "phrases", index_with({}))
    logstore.put(*({"id": str(n), "text": "b a" if n % 2 else "a b"} for n in range(6)))
    first, last = (logstore.query('#"a b"', offset=offset, line=2) for offset in (0, 2))
    assert (first.meta.phrase_query_info, first.next_offset(0)) == (ScanPlace(0, 2, False), 2)
    assert ([row["id"] for row in last.rows], last.next_offset(2)) == (["4"], None)
    assert sum(bucket.count for bucket in logstore.histogram('#"a b" | select 1')) == 6


def test_buckets_depend_on_the_range_alone(store):
    logstore = Logstore(store, "buckets", index_with({}))
    logstore.put(*({"__time__": str(time)} for time in (994, 995, 999, 1000, 1114, 1115)))
    buckets = [
        (each.start, each.end, each.count) for each in logstore.histogram(start=995, end=1115)
    ]
    assert (buckets[:2], buckets[-1]) == ([(995, 1000, 2), (1000, 1010, 1)], (1110, 1115, 1))
    assert len(logstore.histogram(start=0, end=1000, interval=250)) == 4
    assert 50 < len(logstore.histogram()) <= 61
    with pytest.raises(BadQueryError, match="at most 10,000 buckets"):
        logstore.histogram(interval=1)


def test_groups_outside_the_range_or_the_page_are_read_only_once(tmp_path, monkeypatch):
    reads, read = [], GroupColumns.of
    monkeypatch.setattr(GroupColumns, "of", lambda groups: reads.append(1) or read(groups))
    monkeypatch.setattr(blocks, "_BLOCK_BYTES", 1)

    def ids_and_reads(**parameters):
        reads.clear()
        return logstore.ids(**parameters), len(reads)

    with Store(tmp_path, clock := Clock()) as store:
        store.projects.create("demo")
        logstore = Logstore(store, "skipped", index_with({}))
        for number in range(20):
            clock.now += DAY
            logstore.put({"id": str(number), "__time__": str(number * 7 % 20)})
        assert ids_and_reads(start=1, end=2) == (["3"], 20)
        # The newest block may yet grow, so it is always read.
        assert ids_and_reads(start=1, end=2) == (["3"], 2)
        assert ids_and_reads(line=1, reverse=True) == (["17"], 2)
        clock.now += 20 * DAY
        store.maintain()
        assert ids_and_reads(start=0, end=4) == (["9"], 2)


def test_damage_makes_a_result_incomplete(tmp_path):
    with Store(tmp_path) as store:
        store.projects.create("demo")
        logstore = Logstore(store, "damaged", index_with({}))
        for name in "first", "second", "third":
            logstore.put({"id": name, "text": f"the {name} of the three, {name[::-1]} " * 2})
    flip_bit(tmp_path, offset_of(tmp_path, 1))
    with Store(tmp_path) as logstore.store:
        for _ in range(2):
            result = logstore.query()
            assert (result.meta.progress, len(result.rows)) == ("Incomplete", 2)
            assert "damaged at position 1" in result.meta.damage
        assert logstore.histogram()[0].progress == "Incomplete"


def hoard(store):
    held = b"x" * (200 * MB)
    time.sleep(60)
    return held


def count_projects(store):
    return len(store.projects.all())


def test_a_query_past_a_limit_is_stopped_and_the_next_one_runs(store, monkeypatch):
    monkeypatch.setattr(processes, "MAX_QUERIES", 1)

    async def run():
        queries = QueryProcesses(store.folder, [__name__], memory_bytes=150 * MB)
        try:
            hoarding = asyncio.ensure_future(queries.run(hoard))
            await asyncio.sleep(0)
            with pytest.raises(TooManyQueriesError):
                await queries.run(count_projects)
            with pytest.raises(BadQueryError, match="stopped at over 150 MB of memory"):
                await hoarding
            assert await queries.run(count_projects) == 1
            queries._seconds = 0.05
            with pytest.raises(BadQueryError, match=r"stopped after 0\.05 s"):
                await queries.run(hoard)
        finally:
            queries.close()

    asyncio.run(run())
