"""What counts towards an event's time limit."""

import itertools
import json
import os
import subprocess
import time
from types import SimpleNamespace

import pytest

from slsrt import compile_rule
from slsrt.core.outcome import Outcome
from slsrt.core.resources import Derived, Live
from slsrt.processes.heartbeat import HEARTBEAT, HeartbeatState
from slsrt.processes.interface import ProcessSample
from slsrt.processes.watchdog import Watchdog
from slsrt.runtime.timer import TimedRule

FILE = 'res_oss_file("oss.example.com", "id", "key", "conf", "plans.json")'
LIMIT_SECONDS = 0.1


class Published(Live):
    value = "first"

    def current(self):
        return self.value


def slowly(text):
    time.sleep(6 * LIMIT_SECONDS)
    return text


@pytest.mark.parametrize(
    "derive", [lambda live: live.map(slowly), lambda live: Derived(slowly, [live])]
)
def test_rebuilding_after_a_refresh_is_not_charged_to_an_event(derive, monkeypatch):
    published, heard = Published(), []
    resources = SimpleNamespace(file=lambda origin: derive(published))
    rule = compile_rule(f'e_set("plan", str_upper({FILE}))', resources=resources)
    monkeypatch.setattr(HEARTBEAT, "beat", lambda: heard.append("tick"))
    monkeypatch.setattr(HEARTBEAT, "rest", lambda: heard.append("pause"))
    timed = TimedRule(rule, LIMIT_SECONDS)
    outcome = Outcome()
    for published.value in ("first", "second"):
        timed.apply([{}], outcome)
    assert outcome.events == [{"plan": "FIRST"}, {"plan": "SECOND"}]
    assert "pause" in heard
    assert heard[-1] == "tick"


def test_a_runaway_regex_on_the_result_of_another_is_still_stopped():
    text = f'regex_replace("{"a" * 99}?", "[?]", "!")'
    rule = compile_rule(f'e_keep(regex_match({text}, "(a|aa)+$"))')
    outcome = Outcome()
    TimedRule(rule, LIMIT_SECONDS).apply([{}], outcome)
    assert "was stopped" in outcome.failures[0].reason


def test_a_runaway_regex_on_field_names_is_blamed_on_its_own_step():
    rule = compile_rule('e_set("x", 1)\ne_drop_fields("(a|aa)+[0-9]")\ne_set("y", 2)')
    outcome = Outcome()
    TimedRule(rule, LIMIT_SECONDS).apply([{"a" * 99: ""}], outcome)
    [failure] = outcome.failures
    assert (failure.line, "e_drop_fields" in failure.reason) == (2, True)


def test_the_watchdog_spares_a_worker_that_parses_a_large_resource(slsrt, tmp_path):
    plans = {"7": "gold", "rest": [[[n]] for n in range(700_000)]}
    (tmp_path / "plans.json").write_text(json.dumps(plans))
    (tmp_path / "rule.dsl").write_text(f'e_set("plan", dct_get(json_parse({FILE}), v("content")))')
    (tmp_path / "in.log").write_text("7\n")
    options = "--resource=conf/plans.json=plans.json", f"--limit=event_seconds={LIMIT_SECONDS}"
    done = slsrt("replay", "rule.dsl", "in.log", *options)
    assert (done.returncode, json.loads(done.stdout)["plan"]) == (0, "gold")
    assert "restart" not in done.stderr


def timed_failures(work):
    """Run `work` inside an event."""
    resources = SimpleNamespace(redis=lambda origin: work)
    rule = compile_rule('e_redis_map("k", "v", "cache.example.com")', resources=resources)
    outcome = Outcome()
    TimedRule(rule, LIMIT_SECONDS).apply([{"k": "1"}], outcome)
    return [failure.reason for failure in outcome.failures]


def burn(seconds):
    until = time.thread_time() + seconds
    while time.thread_time() < until:
        pass


def test_waiting_has_a_longer_limit_of_its_own():
    assert timed_failures(lambda _: time.sleep(1.5 * LIMIT_SECONDS)) == []
    [reason] = timed_failures(lambda _: time.sleep(60))
    assert "waited for over 0.4 s" in reason


@pytest.fixture
def crowded_core():
    """Share one core with a dozen busy processes."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(cores)])
    crowd = [subprocess.Popen(["sh", "-c", "while :; do :; done"]) for _ in range(12)]
    yield
    for process in crowd:
        process.kill()
        process.wait()
    os.sched_setaffinity(0, cores)


def test_an_event_that_is_short_of_cpu_is_charged_only_with_what_it_used(crowded_core):
    assert timed_failures(lambda _: burn(0.7 * LIMIT_SECONDS)) == []


@pytest.mark.parametrize("is_runnable", [True, False])
def test_the_watchdog_too_tells_a_starved_process_from_a_waiting_one(is_runnable, monkeypatch):
    heartbeat = HeartbeatState(1, True, None, None, 5.0, "on one event", "")
    sample, kills = ProcessSample(1.0, 0, heartbeat, False, is_runnable), []
    watchdog = Watchdog(SimpleNamespace(sample=lambda: sample, kill=lambda: kills.append(1)))
    monkeypatch.setattr(time, "monotonic", itertools.count().__next__)
    for _ in range(100):
        watchdog.poll()
    assert bool(kills) != is_runnable
