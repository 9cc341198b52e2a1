import json

import pytest

from slsrt.cli.load_summary import describe_plan
from slsrt.core.errors import ConfigError
from slsrt.load.plan.planner import plan_shards
from slsrt.load.scenario_file import read_scenario
from tests.load.scenarios import OVERLOAD, SPLIT_AT_TEN, write_scenario


def plan(folder, text, target_seconds, headroom=0, **files):
    scenario = read_scenario(write_scenario(folder, text, **files))
    return plan_shards(scenario, target_seconds, headroom)


@pytest.mark.parametrize(
    ("text", "target_seconds", "shards"),
    [
        ('rate = "11.5MB/s"', 5, (12, 3)),
        # One shard would hold this target for the minute, while falling ever further behind.
        ('rate = "1.2MB/s"', 60, (2, 1)),
        # A burst of 40 MB on n shards waits 40 / n - 10 seconds.
        ('rate = 0\nburst = {rate = "4MB/s", every = "60s", lasts = "10s"}', 40, (1, 1)),
        ('rate = 0\nburst = {rate = "4MB/s", every = "60s", lasts = "10s"}', 12, (2, 1)),
        ('rate = 0\nburst = {rate = "4MB/s", every = "60s", lasts = "10s"}', 5, (3, 1)),
        ('rate = "9MB/s"\nshard_speed = "50MB/s"', 5, (2, 2)),
        ('rate = "3MB/s"\nhot_key = [{key = "a", share = 0.2}]', 5, (6, 1)),
    ],
)
def test_the_fewest_shards_that_hold_the_target(tmp_path, text, target_seconds, shards):
    found = plan(tmp_path, f'duration = "60s"\n{text}', target_seconds)
    assert (found.source_shards, found.destination_shards) == shards
    assert found.peak_lag_seconds <= target_seconds


def test_two_hot_keys_are_parted_by_the_first_count_that_parts_them(tmp_path):
    keys = 'hot_key = [{key = "3ff", share = 0.5}, {key = "401", share = 0.5}]'
    found = plan(tmp_path, f'rate = "1.5MB/s"\nduration = "60s"\n{keys}', 5)
    assert found.source_shards == 4  # Of the counts to 256, only multiples of 4 part them.
    assert "the hottest of 4 shards would be 75% busy" in found.limits[0]


def test_a_count_that_fails_on_lag_alone_is_explained(tmp_path):
    text = 'duration = "60s"\nrate = 0\nburst = {rate = "4MB/s", every = "60s", lasts = "10s"}'
    assert plan(tmp_path, text, 12).limits[-1].startswith("With 1 source shard: From 5")


@pytest.mark.parametrize(("headroom", "shards"), [(0, (8, 2)), (0.3, (12, 3)), (0.5, (16, 4))])
def test_headroom_is_capacity_left_unused(tmp_path, headroom, shards):
    found = plan(tmp_path, 'rate = "8MB/s"\nduration = "10s"', 5, headroom)
    assert (found.source_shards, found.destination_shards) == shards


def test_fan_out_decides_the_destination_shards(tmp_path):
    found = plan(tmp_path, OVERLOAD, 5, rule='e_coutput("to")\n' * 6 + "e_drop()")
    assert (found.source_shards, found.destination_shards) == (2, 3)


@pytest.mark.parametrize(
    ("text", "rule", "limit"),
    [
        ('hot_key = [{key = "a", share = 0.7}]', "", "No split can divide a single key"),
        ('event = [{at = 2, outage = "10s"}]', "", "The destinations were down"),
        ('destination.write_limit = "1MB/s"', 'e_output("to", hash_key="0")', "hash keys"),
    ],
)
def test_what_no_number_of_shards_cures_is_named(tmp_path, text, rule, limit):
    found = plan(tmp_path, OVERLOAD + text, 5, rule=rule)
    assert found.source_shards is None
    assert limit in " ".join(found.limits)
    assert 5 < found.best_lag_seconds < 21


def test_another_jobs_own_source_is_not_passed_off_as_beyond_help(tmp_path):
    text = OVERLOAD + 'job = [{name = "b2", rule = "rule.dsl", source.shards = %d}]'
    with pytest.raises(ConfigError, match="b2 needs 3 shards in its own source, which has 1"):
        plan(tmp_path, text % 1, 5, 0.3)
    assert plan(tmp_path, text % 3, 5, 0.3).schedule


def test_traffic_that_no_project_takes_is_refused(tmp_path):
    with pytest.raises(ConfigError, match="The project load-test is sent"):
        plan(tmp_path, 'rate = "900MB/s"\nduration = "60s"\nshard_speed = "5MB/s"', 5)


def test_the_command_takes_its_target_from_the_flag_or_the_scenario(tmp_path, slsrt):
    path = write_scenario(tmp_path, OVERLOAD + SPLIT_AT_TEN)
    assert "give a lag target" in slsrt("plan", path).stderr
    done = slsrt("plan", path, "--max-lag", "5s")
    assert done.stdout.startswith("3 source shards and 1 destination shard hold lag within 5 s")
    assert done.stderr.startswith("simulating 3 source shards")
    assert "0% to 90%" in slsrt("plan", path, "--headroom", "lots").stderr
    write_scenario(tmp_path, OVERLOAD + 'expect.peak_lag = "5s"')
    assert json.loads(slsrt("plan", path, "--json", "--headroom=0").stdout)["source_shards"] == 2


def test_a_hot_key_that_leaves_too_little_headroom_says_how_much(tmp_path):
    found = plan(tmp_path, OVERLOAD + 'hot_key = [{value = "u", share = 0.4}]', 5, 0.3)
    assert (found.source_shards, found.schedule) == (None, None)
    assert found.best_lag_seconds < 1
    assert "give --headroom 19% at most" in " ".join(found.limits)


# The rate passes 2.8 MB/s, which is 70% of four workers, from 10:06 to 11:54.
HUMP = "time,MB/s\n08:00,2\n10:00,2\n11:00,10\n12:00,2\n14:00,2\n"


@pytest.mark.parametrize(("keys", "most"), [("even", 15), ("hashed", 16)])
def test_a_schedule_splits_before_the_peak_and_merges_after_it(tmp_path, keys, most):
    (tmp_path / "day.csv").write_text(HUMP)
    text = f'shards = 4\nkeys = "{keys}"\ncurve.file = "day.csv"\ndestination.shards = 3'
    found = plan(tmp_path, text, 30, 0.3)
    steps = [(step.at, step.action, step.shards_after) for step in found.schedule]
    assert ("09:55", "split", most) in steps
    assert found.source_shards == most
    assert ("A new source would need 15 shards" in " ".join(found.notes)) == (most != 15)
    assert steps[-1] == ("12:10", "merge", 4)
    assert {step.logstore for step in found.schedule} == {"source"}


def test_shards_that_suffice_get_an_empty_schedule(tmp_path):
    found = plan(tmp_path, 'shards = 8\nrate = "2MB/s"\nduration = "10s"', 5, 0.3)
    assert (found.source_shards, found.schedule) == (3, [])
    assert "on today's shards, it peaks at" in next(describe_plan(found))


@pytest.mark.main_job
def test_the_schedule_is_written_as_a_scenario_that_passes(tmp_path, slsrt):
    (tmp_path / "day.csv").write_text(HUMP)
    (tmp_path / "t.csv").write_text("a,b\n1,2\n")
    text = (
        'model = "flow"\nstart = "09:00"\n'
        'shards = 4\ncurve.file = "day.csv"\nresources.b."t.csv" = "t.csv"\nauto_split = true\n'
        'backlog = "9GB"\nexpect = {peak_lag = "1s", drained_by = "10:30"}\n'
        'job = [{name = "second", rule = "rule.dsl", shares_destinations = true}]\n'
        'event = [{at = 11:00:00, outage = "5s"}, {at = "10:00", split = 0}]'
    )
    path, planned = write_scenario(tmp_path, text), tmp_path / "plans" / "day.toml"
    assert slsrt("plan", path, "--max-lag=30s", "--out", planned).returncode == 0
    done = slsrt("load", planned, "--simulate", "--out", "report")
    assert done.returncode == 0, done.stderr
    assert "The destinations were down" in done.stderr
    assert "is in the way" in slsrt("plan", planned, "--out", path).stderr
