"""The simulator, held to arithmetic."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec import structs
from pytest import approx

from slsrt.core.units import MB
from slsrt.load.events import ScenarioEvent
from slsrt.load.prepared import LoadTest
from slsrt.load.reporting import report_on
from slsrt.load.scenario_file import read_scenario
from slsrt.load.shard_map import ShardMap
from slsrt.load.simulator import simulate
from tests.load.scenarios import (
    OVERLOAD,
    SALE_DAY,
    SHIPPED,
    SPLIT_AT_TEN,
    load_test_of,
    said,
    simulated,
)

BACKLOG = 'rate = "0MB/s"\nduration = "1s"\nbacklog = "20MB"\n'


def written_mb(report):
    return [shard.written_bytes / MB for shard in report.timeline.shards]


def test_twice_the_traffic_takes_twice_the_time(tmp_path):
    report = simulated(tmp_path, OVERLOAD)
    assert report.drained_at_seconds == approx(40, abs=0.3)
    assert report.peak_lag_seconds == approx(20, abs=0.6)
    assert "shard 0 was overloaded, with 2 MB/s written and a worker that reads 1 MB/s" in said(
        report
    )


def test_a_split_brings_a_second_worker(tmp_path):
    report = simulated(tmp_path, OVERLOAD + SPLIT_AT_TEN)
    assert 24.9 <= report.drained_at_seconds <= 30.5
    assert written_mb(report) == approx([20, 10, 10], abs=0.1)
    assert report.without_splits.drained_at_seconds == approx(40, abs=0.3)
    assert "Splitting helps" in said(report)


def test_the_comparison_can_be_left_out(tmp_path):
    assert simulated(tmp_path, f"{OVERLOAD}compare = false\n{SPLIT_AT_TEN}").without_splits is None


def test_a_job_with_room_keeps_up(tmp_path):
    report = simulated(tmp_path, 'shards = 3\nrate = "2MB/s"\nduration = "60s"')
    assert report.peak_lag_seconds < 0.5
    assert report.verdict.startswith("The job keeps up")


def test_a_split_cannot_share_out_an_old_backlog(tmp_path):
    report = simulated(tmp_path, BACKLOG + "[[event]]\nat = 1\nsplit = 0\nparts = 8")
    assert report.drained_at_seconds == approx(20, abs=0.3)
    assert "Splitting changes little" in said(report)


def test_old_data_keeps_its_workers_through_a_merge(tmp_path):
    report = simulated(tmp_path, BACKLOG + "shards = 2\n[[event]]\nat = 0\nmerge = 0")
    assert report.drained_at_seconds == approx(10, abs=0.3)


def test_new_data_has_one_worker_after_a_merge(tmp_path):
    report = simulated(tmp_path, OVERLOAD.replace("1", "2", 1) + "[[event]]\nat = 10\nmerge = 0")
    assert report.drained_at_seconds == approx(30, abs=0.5)
    assert "Merging hurts" in said(report)


def test_a_backlog_is_as_old_as_it_is_said_to_be(tmp_path):
    report = simulated(tmp_path, BACKLOG + 'backlog_age = "10min"')
    assert report.peak_lag_seconds == approx(601, abs=0.3)


def test_only_the_hot_shard_lags(tmp_path):
    text = 'shards = 4\nrate = "2MB/s"\nduration = "20s"\nhot_key = [{key = "c0", share = 0.8}]'
    report = simulated(tmp_path, text)
    assert written_mb(report) == approx([2, 2, 2, 34], abs=0.1)
    assert [s.peak_lag_seconds > 1 for s in report.timeline.shards] == [False, False, False, True]
    assert report.drained_at_seconds == approx(34, abs=0.3)
    assert "shard 3 was hot, with 1.7 MB/s written" in said(report)


@pytest.mark.parametrize(("keys", "shares"), [("even", [10, 10]), ("hashed", [5, 15])])
def test_hashed_keys_follow_key_ranges_and_even_ones_do_not(tmp_path, keys, shares):
    split = '[[event]]\nat = 10\nsplit = 0\nkey = "4"'
    report = simulated(tmp_path, f'{OVERLOAD}keys = "{keys}"\n{split}')
    assert written_mb(report)[1:] == approx(shares, abs=0.1)


def test_a_seed_fixes_skewed_keys_and_link_errors(tmp_path):
    text = 'shards = 8\nrate = "6MB/s"\nduration = "60s"\nkeys = "skewed"\nlink = {}\nseed = '
    first, again, other = (simulated(tmp_path, text + seed) for seed in "112")
    assert first == again
    assert first.timeline != other.timeline
    assert max(written_mb(first)) > 1.4 * 360 / 8


@pytest.mark.parametrize(
    ("text", "megabytes"),
    [
        ('ramp_to = "3MB/s"', 40),
        ('burst = {rate = "4MB/s", every = "10s", lasts = "1.25s"}', 27.5),
        ('event = [{at = 5, rate = "2MB/s"}]', 35),
        ('event = [{at = 5, rate = "3MB/s", over = "10s"}]', 40),
        ('ramp_to = "3MB/s"\nevent = [{at = 10, rate = 0}]', 15),
    ],
)
def test_traffic_is_the_area_under_its_rate(tmp_path, text, megabytes):
    report = simulated(tmp_path, f'rate = "1MB/s"\nduration = "20s"\n{text}')
    assert sum(written_mb(report)) == approx(megabytes, abs=0.1)


@pytest.mark.parametrize(
    ("field", "rule", "per_second"),
    [("__time__", "", 1), ("__time__", "", 1000), ("when", 'e_set("__time__", v("when"))', 1)],
)
def test_a_capture_keeps_its_own_timing(tmp_path, field, rule, per_second):
    seconds = [1700000000 * per_second] * 10 + [1700000599 * per_second] * 30
    sample = "".join(json.dumps({field: second, "text": "x" * 999}) + "\n" for second in seconds)
    report = simulated(tmp_path, "capture = {speedup = 60, copies = 100}", sample=sample, rule=rule)
    rates = report.timeline.shards[0].written_bytes_per_second
    assert report.timeline.traffic_seconds == 10
    assert report.events.written == approx(4000, rel=0.02)
    assert rates[9] == approx(3 * rates[0], rel=0.05)
    assert not any(rates[1:9])


@pytest.mark.parametrize(("shards", "seconds"), [(1, 40), (2, 20)])
def test_a_destination_takes_its_limit_for_each_shard(tmp_path, shards, seconds):
    copy = 'e_coutput("copy")\ne_coutput("copy")\ne_drop()'
    limit = f'destination = {{shards = {shards}, write_limit = "0.5MB/s"}}'
    report = simulated(tmp_path, f'rate = "0.25MB/s"\nduration = "40s"\n{limit}', rule=copy)
    assert report.events.delivered == approx(2 * report.events.accept, abs=1)
    assert report.peak_lag_seconds < 2
    report = simulated(tmp_path, BACKLOG.replace("20MB", "10MB") + limit, rule=copy)
    # The quota starts with a second saved up, and the last commit may overdraw it.
    assert seconds - 6 <= report.drained_at_seconds <= seconds
    assert "each is at its write limit of 0.5 MB/s" in said(report)


def test_one_hash_key_uses_one_destination_shard(tmp_path):
    text = BACKLOG + 'destination = {shards = 8, write_limit = "0.5MB/s"}'
    spread = simulated(tmp_path, text, rule='e_output("to")')
    keyed = simulated(tmp_path, text, rule='e_output("to", hash_key="00")')
    assert spread.drained_at_seconds == approx(20, abs=0.3)
    assert keyed.drained_at_seconds == approx(38, abs=2)


def test_an_outage_is_waited_out(tmp_path):
    text = 'rate = "0.5MB/s"\nduration = "100s"\nevent = [{at = 10, outage = "20s"}]'
    report = simulated(tmp_path, text)
    assert 20 <= report.peak_lag_seconds <= 23.5  # The last wait between retries is 3 s.
    assert report.events.unread == 0
    assert "The destinations were down" in said(report)
    assert "has caught up by" in report.verdict


def test_a_job_that_writes_nothing_is_not_said_to_wait_for_the_link(tmp_path):
    assert "link" not in said(simulated(tmp_path, OVERLOAD + "link = {}", rule="e_drop()"))


def test_a_slight_change_of_timing_meets_the_same_link_errors(tmp_path):
    text = 'shards = 2\nrate = "1.9MB/s"\nduration = "20s"\nlink.delay = '
    reports = [simulated(tmp_path, text + delay) for delay in ("0.25", "0.26", "0.28")]
    assert len({report.write_retries["NetworkError"] for report in reports}) == 1


def test_the_accelerated_link_is_the_steadier(tmp_path):
    text = 'rate = "0.9MB/s"\nduration = "120s"\nlink.profile = '
    public, accelerated = (simulated(tmp_path, text + p) for p in ('"public"', '"accelerated"'))
    assert 5 <= public.write_retries["NetworkError"] <= 20  # A tenth of about 120 writes.
    assert public.peak_lag_seconds > 5
    assert accelerated.verdict.startswith("The job keeps up")


@pytest.mark.parametrize(
    ("at", "seconds_unsaved"), [(12, 11.9), (42, 11.9), (30, 29.9), (30.25, 0)]
)
def test_a_crash_could_repeat_all_since_the_visible_checkpoint(tmp_path, at, seconds_unsaved):
    text = f'rate = "0.5MB/s"\nduration = "50s"\nevent = [{{at = {at}, crash = 0}}]'
    report = simulated(tmp_path, text)
    per_second = report.events.written / 50
    assert report.could_repeat / per_second == approx(seconds_unsaved, abs=0.3)
    assert (report.lost, report.duplicated) == (None, None)


def test_a_job_that_cannot_drain_in_time_fails(tmp_path):
    report = simulated(tmp_path, OVERLOAD + 'give_up_after = "30s"')
    assert (report.passed, report.drained_at_seconds) == (False, None)
    assert report.events.unread == approx(report.events.written / 4, rel=0.1)


@pytest.mark.parametrize(
    "path", sorted(set(SHIPPED.glob("*.toml")) - {SALE_DAY}), ids=lambda path: path.stem
)
def test_each_shipped_scenario_passes_and_explains_its_lag(path):
    test = LoadTest.of(read_scenario(path))
    report = report_on(test, simulate(test))
    assert report.passed
    assert report.findings


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    return load_test_of(tmp_path_factory.mktemp("plain"), OVERLOAD + "destination = {}")


@pytest.mark.parametrize("model", ["engine", "flow"])
@settings(max_examples=25)
@given(st.lists(st.tuples(st.sampled_from(["split", "merge", "crash", "outage"]), st.integers(0))))
def test_any_events_end_drained_and_no_sooner_than_the_workers_allow(plain, model, choices):
    source = ShardMap(1)
    events, most_workers = [], 1
    for at, (action, number) in enumerate(choices[:15], start=1):
        shards = source.writable[:-1] if action == "merge" else source.writable
        if shards:
            value = 1 + number % 3 if action == "outage" else shards[number % len(shards)].number
            events.append(ScenarioEvent(at=at, **{action: value}))
            for change in events[-1].changes(source):
                source.apply(change, at)
            most_workers = max(most_workers, len(source.writable))
    run = simulate(plain.varied(structs.replace(plain.scenario, events=tuple(events), model=model)))
    (counts,) = run.events.values()
    assert (run.lost, run.duplicated, counts.unread) == (None, None, 0)
    assert run.recorder.drained_at >= max(40 / most_workers, 20) - 1


def test_the_worst_shard_is_explained_first_and_a_later_outage_has_its_own_times(tmp_path):
    traffic = 'shards = 16\nrate = "4MB/s"\nduration = "60s"\n[destination]\nshards = 8\n'
    hot_key = '[[hot_key]]\nvalue = "whale"\nshare = 0.4\n'
    outage = '[[event]]\nat = "40s"\noutage = "6s"\n'
    first, second, *_ = simulated(tmp_path, traffic + hot_key + outage).findings
    assert "was hot" in first
    assert second.startswith("From 40 s to 4")
    assert second.endswith("The destinations were down.")
