import json
import socket
import subprocess
import sys

from tests.commands import start_slsrt
from tests.metrics.scraping import metrics_url, running, scrape
from tests.support import wait_for


def test_a_replay_serves_metrics_by_worker_on_request(tmp_path):
    (tmp_path / "mask.dsl").write_text('e_drop(e_match("content", "skip"))')
    (tmp_path / "first.log").write_text("keep\nskip\nkeep\n")
    # Standard input stays open, so the replay waits to be scraped.
    arguments = ["mask.dsl", "first.log", "-", "--out=out", "--shards=2", "--metrics-port=0"]
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with start_slsrt("replay", *arguments, cwd=tmp_path, **pipes) as process:
        url = metrics_url(process)
        wait_for(lambda: scrape(url)("events_accepted_total") == 3)
        value = scrape(url, etl_job="mask")
        process.communicate("last\n")
    assert url.startswith("http://127.0.0.1:")
    assert [value("events_delivered_total", shard=n) for n in range(3)] == [2, 0, None]
    assert value("events_dropped_total") == 1
    assert value("worker_memory_bytes", shard=0) > 0
    assert process.returncode == 0


def test_delivered_counts_each_sink_and_no_discards_as_a_live_job_does(tmp_path):
    sinks = [{"name": name, "logstore": name, "datasets": ["__UNNAMED__"]} for name in ("aa", "bb")]
    script = '* | extend "__tag__:__sls_etl_output_logstore__" = content'
    configuration = {"lang": "SPL", "script": script, "logstore": "raw", "sinks": sinks}
    (tmp_path / "job.json").write_text(json.dumps({"name": "job", "configuration": configuration}))
    (tmp_path / "in.log").write_text("".join(f"to-{n}\n" for n in range(205)))
    arguments = ["job.json", "in.log", "-", "--out=out", "--metrics-port=0"]
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with start_slsrt("replay", *arguments, cwd=tmp_path, **pipes) as process:
        url = metrics_url(process)
        delivered = wait_for(lambda: scrape(url)("events_delivered_total"))
        process.communicate("")
    assert delivered == json.loads((tmp_path / "out/summary.json").read_text())["delivered"] == 400


def test_a_stalled_replay_shows_its_backlog_and_a_rising_age(tmp_path):
    (tmp_path / "slow.dsl").write_text('e_regex("content", r"(x|xx)+$", "never")')
    (tmp_path / "in.log").write_text(f"{'x' * 98}!\n" * 100)
    arguments = ["slow.dsl", "in.log", "--shards=2", "--metrics-port=0"]
    pipes = {"stderr": subprocess.PIPE, "text": True}
    with running(start_slsrt("replay", *arguments, cwd=tmp_path, **pipes)) as run:
        url = metrics_url(run)
        wait_for(lambda: (scrape(url)("shard_oldest_unread_age_seconds", shard=0) or 0) > 1)
        value = scrape(url)
    assert value("shard_backlog_bytes") == 10_000
    assert value("shard_state", shard=0, state="working") == 1
    assert value("shard_oldest_unread_age_seconds", shard=1) == 0


def test_unasked_the_client_library_is_not_imported(tmp_path):
    (tmp_path / "rule.dsl").write_text("")
    command = [sys.executable, "-X", "importtime", "-m", "slsrt", "replay", "rule.dsl", "-"]
    done = subprocess.run(command, cwd=tmp_path, input="a\n", capture_output=True, text=True)
    assert "slsrt.engine.supervisor" in done.stderr
    assert "prometheus" not in done.stderr


def test_a_port_in_use_is_refused_before_the_work(tmp_path, slsrt):
    (tmp_path / "rule.dsl").write_text("")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = slsrt("replay", "rule.dsl", "-", "--metrics-port", taken.getsockname()[1], input="a")
    assert (done.returncode, done.stdout) == (2, "")
    assert "cannot serve metrics on port" in done.stderr
