"""Damage is never given out as data, is named by shard and position, and spoils nothing else."""

import os
import re
import shutil
import sqlite3
from contextlib import closing
from random import Random

import pytest

from slsrt.core.quotas import ServiceLimits
from slsrt.logstores.index import index_with
from slsrt.logstores.local import LocalLogstore
from slsrt.logstores.loggroups import pack_events
from slsrt.logstores.reader import DamagedGroupsError, read_shard
from slsrt.logstores.store import Store
from slsrt.logstores.store.errors import DamagedStoreError, FolderError
from slsrt.logstores.store.opening import PAGE_BYTES
from slsrt.logstores.store.processors import Processor
from slsrt.logstores.store.records import Owner, ProcessorKind
from slsrt.logstores.store.repair import repair
from tests.logstores.store.damage import cut_off, flip_bit, offset_of, zero_page
from tests.logstores.store.support import DAY, numbered

GROUPS = 30
START = 1_700_000_000


def event(position):
    """Some groups share a page, and some take several."""
    noise = Random(position).randbytes(9000 if position % 3 == 1 else 300).hex()
    return {"n": str(position), "noise": noise, "__time__": "1", "__topic__": "", "__source__": ""}


def fill(store, clock, positions):
    for position in positions:
        clock.now = START + position
        store.logs.append("demo", "source", pack_events([event(position)], 0))


@pytest.fixture
def folder(store, clock):
    store.set_limits(ServiceLimits(quotas=False))
    fill(store, clock, range(GROUPS))
    store.close()
    return store.folder


def lost_positions(folder, end=GROUPS):
    """Check that each position is either read as it was written or named as damaged."""
    read, lost = [], []
    with closing(LocalLogstore.open(folder, "demo", "source")) as reader:
        for position, group in read_shard(reader, 0, 0, reader.position(0, "end")):
            try:
                assert group.events() == [event(position)]
                read.append(position)
            except DamagedGroupsError as error:
                pattern = r"shard 0 of demo/source is damaged at positions? (\d+)(?: to (\d+))?:"
                first, last = re.match(pattern, str(error)).groups()
                lost += range(int(first), int(last or first) + 1)
    assert sorted(read + lost) == list(range(end))
    return lost


def pages_of_groups(folder):
    """Pages are used in order, so those past a new store's end hold groups, as do two roots."""
    with Store(folder.with_name("new")) as new:
        first = (new.folder / "store.db").stat().st_size // PAGE_BYTES
    with closing(sqlite3.connect(folder / "store.db")) as connection:
        query = "SELECT rootpage - 1 FROM sqlite_master WHERE tbl_name = 'log_groups'"
        roots = [page for [page] in connection.execute(query)]
    return [*roots, *range(first, (folder / "store.db").stat().st_size // PAGE_BYTES)]


@pytest.mark.parametrize("position", [0, 4, GROUPS - 1])
def test_a_flipped_bit_costs_its_own_group(folder, position):
    flip_bit(folder, offset_of(folder, position))
    assert lost_positions(folder) == [position]


@pytest.mark.parametrize(
    "change", ["received_at = 7", "logs = 2", "encoding = 0", "tags = '{}'", "checksum = NULL"]
)
def test_the_checksum_covers_more_than_the_data(folder, change):
    with closing(sqlite3.connect(folder / "store.db")) as connection, connection:
        connection.execute(f"UPDATE log_groups SET {change} WHERE position = 15")
    assert lost_positions(folder) == [15]
    with Store(folder) as store:
        found = [store.logs.position_at("demo", "source", 0, START + n) for n in (3, 16, 20)]
    assert found == [3, 15, 20]


def test_no_flipped_bit_among_the_groups_is_misread(folder):
    """Most flips are at the two ends of a page, where SQLite keeps its own structure."""
    random, pages = Random(1), pages_of_groups(folder)
    whole, noticed = (folder / "store.db").read_bytes(), 0
    for _ in range(200):
        place = random.choice([random.randrange(24), -random.randrange(1, 500) % PAGE_BYTES])
        flip_bit(folder, random.choice(pages) * PAGE_BYTES + place, random.randrange(8))
        noticed += bool(lost_positions(folder))
        (folder / "store.db").write_bytes(whole)
    assert noticed > 100


def test_any_zeroed_page_of_groups_is_named(folder):
    whole, losses = (folder / "store.db").read_bytes(), []
    for page in pages_of_groups(folder):
        zero_page(folder, page * PAGE_BYTES)
        losses.append(len(lost_positions(folder)))
        with Store(folder) as store:
            assert store.logs.backlogs("demo", "source", {0: 3})[0].groups == GROUPS - 3
        (folder / "store.db").write_bytes(whole)
    assert losses[:2] == [GROUPS, GROUPS]  # The roots lead to every group.
    assert 1 <= min(losses[2:]) <= max(losses[2:]) <= 9


def test_a_file_that_was_cut_short_keeps_what_came_before(folder):
    cut_off(folder, offset_of(folder, 22))
    lost = lost_positions(folder)
    assert {22, GROUPS - 1} <= set(lost) <= set(range(15, GROUPS))


@pytest.mark.parametrize("share", [0, 0.5, 0.99])
def test_writes_that_a_cut_log_lost_are_named_and_their_positions_not_reused(folder, clock, share):
    with Store(folder, clock) as store:
        fill(store, clock, range(GROUPS, 40))
        crashed = shutil.copytree(folder, folder.with_name("crashed"))
    log = crashed / "store.db-wal"
    os.truncate(log, int(log.stat().st_size * share))
    with Store(crashed, clock) as store:
        fill(store, clock, [40])
    lost = lost_positions(crashed, end=41)
    assert lost == list(range(lost[0], 40))
    assert (lost[0] == GROUPS) == (share == 0)


def test_shards_that_a_cut_log_lost_are_reported_once(folder, caplog):
    with Store(folder) as store:
        store.logstores.create("demo", "late")
        store.logs.append("demo", "late", numbered(1))
        crashed = shutil.copytree(folder, folder.with_name("crashed"))
    (crashed / "store.db-wal").write_bytes(b"")
    with Store(crashed) as store:
        store.logstores.create("demo", "other")
    with Store(crashed) as store:
        assert store.shards.get("demo", "other", 0).end == 0
    assert ["has lost its newest shards" in line for line in caplog.messages] == [True, False]


@pytest.mark.parametrize("is_cut", [False, True])
def test_definitions_that_a_cut_log_lost_are_reported_once(folder, caplog, is_cut):
    with Store(folder) as store:
        store.logstores.create("demo", "late")
        crashed = shutil.copytree(folder, folder.with_name("crashed"))
    if is_cut:
        (crashed / "store.db-wal").write_bytes(b"")
    with Store(crashed), Store(crashed):
        assert ["changes to definitions" in line for line in caplog.messages] == [True] * is_cut


@pytest.mark.parametrize("change", ["settings = x'7b'", "name = CAST(x'ff' AS TEXT)"])
def test_a_definition_that_cannot_be_read_is_called_damage(folder, change):
    with closing(sqlite3.connect(folder / "store.db")) as connection, connection:
        connection.execute(f"UPDATE logstores SET {change} WHERE name = 'sink'")
    with pytest.raises(DamagedStoreError), Store(folder) as store:
        store.logstores.all("demo")


def test_a_flipped_bit_in_the_schema_costs_nothing(folder, clock):
    file, random = folder / "store.db", Random(1)
    with closing(sqlite3.connect(file)) as connection:
        statements = connection.execute(
            "SELECT CAST(sql AS BLOB) FROM sqlite_master WHERE sql != ''"
        )
        whole = file.read_bytes()
        spans = [range(at := whole.index(sql), at + len(sql)) for [sql] in statements]
    for offset in random.sample([offset for span in spans for offset in span], 40):
        flip_bit(folder, offset, random.randrange(8))
        with Store(folder, clock) as store:
            fill(store, clock, [GROUPS])
            store.maintain()
        assert lost_positions(folder, end=GROUPS + 1) == []
        file.write_bytes(whole)


def test_a_repair_keeps_the_groups_whose_column_lost_its_name(folder, caplog):
    file = folder / "store.db"
    file.write_bytes(file.read_bytes().replace(b"raw_bytes INTEGER", b"raw_bytds INTEGER"))
    assert repair(folder)[:2] == (GROUPS, [])
    assert caplog.messages == [f"{file}: restored the damaged schema of log_groups"]


def test_a_restored_backup_is_not_damaged(folder, clock, caplog):
    backup = (folder / "store.db").read_bytes()
    with Store(folder, clock) as store:
        fill(store, clock, range(GROUPS, 40))
    (folder / "store.db").write_bytes(backup)
    assert (lost_positions(folder), caplog.messages) == ([], [])


def test_damaged_notes_of_the_ends_invent_no_loss(folder):
    (folder / "store.db-ends").write_bytes(Random(1).randbytes(100))
    assert lost_positions(folder) == []


@pytest.mark.parametrize("size", [0, 1, 100, None])
def test_an_empty_or_missing_file_is_no_fresh_start(folder, size):
    file = folder / "store.db"
    file.unlink() if size is None else cut_off(folder, size)
    for _ in range(2):
        with pytest.raises(DamagedStoreError, match=r"store\.db is damaged: it is (empty|missing)"):
            Store(folder)


def test_damage_does_not_keep_other_logs_from_expiring(folder, clock):
    with Store(folder, clock) as store:
        store.logs.append("demo", "sink", numbered(1))
        store.logstores.create("demo", "tail")
        store.logs.append("demo", "tail", numbered(1))
    zero_page(folder, offset_of(folder, 15))
    clock.now += 31 * DAY
    with Store(folder, clock) as store:
        with pytest.raises(DamagedStoreError):
            store.maintain()
        assert [store.shards.get("demo", name, 0).begin for name in ("sink", "tail")] == [1, 1]


def test_a_repaired_store_keeps_its_gaps_and_can_be_written_and_expired(folder, clock):
    flip_bit(folder, offset_of(folder, 4))
    cut_off(folder, offset_of(folder, 22))
    lost = lost_positions(folder)
    refusal = "shard 0 of demo/source cannot be written at position 30.*slsrt repair"
    with Store(folder, clock) as store, pytest.raises(DamagedStoreError, match=refusal):
        fill(store, clock, [GROUPS])

    repaired = repair(folder)
    assert (repaired.kept_groups, repaired.original.exists()) == (GROUPS - len(lost), True)
    assert repaired.losses[0].startswith("shard 0 of demo/source is damaged at position 4:")
    with Store(folder, clock) as store:
        assert not store.limits().quotas
        fill(store, clock, [GROUPS])
        assert lost_positions(folder, end=GROUPS + 1) == lost
        clock.now += 31 * DAY
        store.maintain()
        assert store.shards.get("demo", "source", 0).begin == GROUPS + 1


def test_a_store_in_use_is_not_repaired(folder):
    with Store(folder) as store:
        with store.serving(), pytest.raises(FolderError, match="a server is using"):
            repair(folder)
        with pytest.raises(FolderError, match="left as it was"):
            repair(folder)
    assert lost_positions(folder) == []


def test_a_store_whose_definitions_are_lost_is_left_as_it_was(folder):
    with closing(sqlite3.connect(folder / "store.db")) as connection:
        [page] = connection.execute(
            "SELECT rootpage - 1 FROM sqlite_master WHERE name = 'projects'"
        ).fetchone()
    zero_page(folder, page * PAGE_BYTES)
    before = (folder / "store.db").read_bytes()
    with pytest.raises(FolderError, match="the definitions in it are damaged"):
        repair(folder)
    assert (folder / "store.db").read_bytes() == before


def test_a_repair_keeps_definitions_and_forgets_the_times_that_queries_noted(folder):
    place, index = ("demo", "source"), index_with({"n": "long"})
    with Store(folder) as store:
        store.indexes.create(*place, index)
        store.processors.put("demo", ProcessorKind.INGEST, Processor(name="all", spl="*"))
        store.logstores.update(*place, processor="all")
        with store.tags.editing(Owner(*place)) as tags:
            tags["team"] = "web"
        [(_, [span])] = store.indexes.indexed_logs(*place)
        store.log_times.note(*place, [span._replace(earliest=7, latest=7)])
        assert store.indexes.indexed_logs(*place) != [(None, [span])]
    repair(folder)
    with Store(folder) as store:
        assert store.indexes.get(*place).config == index
        assert store.processors.attached_to(*place).spl == "*"
        assert store.tags.all()[Owner(*place)] == {"team": "web"}
        [(_, [after])] = store.indexes.indexed_logs(*place)
        assert (after.positions, after.has_known_times) == (span.positions, False)
