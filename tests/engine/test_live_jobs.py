import json
import time

import psutil
import pytest

from slsrt.api.testing import running_server
from slsrt.logstores.http.errors import ApiError
from tests.engine.project import Project, key_of, projects_on
from tests.support import wait_for, workers_of

CONFIG = """
[job_limits]
dynamic_destinations = 3
event_seconds = "0.5s"

[limits]
jobs_per_project = 3
consumer_groups_per_logstore = 2

[limits.logstore."throttled/out".shard_write]
bytes_per_second = "100KB/s"
"""
LOW, HIGH = "00", "ff"
TO_LOGSTORE = 'e_output(logstore=v("to"))'


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    config = tmp_path_factory.mktemp("live") / "server.toml"
    config.write_text(CONFIG)
    with running_server(config) as running:
        yield running


@pytest.fixture
def new_project(server):
    with projects_on(server) as make:
        yield make


@pytest.fixture
def project(new_project):
    return new_project()


@pytest.fixture
def own_server(tmp_path):
    def start(config=""):
        (tmp_path / "server.toml").write_text(config)
        return running_server(tmp_path / "server.toml", tmp_path / "data")

    return start


def group_path(project):
    [group] = project.call("GET", "/logstores/raw/consumergroups")
    return f"/logstores/raw/consumergroups/{group['name']}"


def test_a_job_transforms_old_and_new_logs_and_reports_progress(project):
    project.put(range(4))
    project.add_job('e_drop(v("n") == "1")\ne_set("half", op_div_floor(6, v("n")))')
    project.put([6])
    assert project.numbers(at_least=3) == [2, 3, 6]

    def totals():
        entries = project.logged("shard_worker:metrics:checkpoint")
        kinds = "accept", "dropped", "delivered", "failed"
        return [sum(int(entry[f"progress.{kind}"]) for entry in entries) for kind in kinds]

    wait_for(lambda: totals() == [5, 1, 3, 1])
    [error] = project.logged("by zero")
    assert (error["logging.levelname"], error["rule_line"]) == ("ERROR", "2")
    assert json.loads(error["logging"]) == {"levelname": "ERROR"}
    assert (error["__topic__"], error["__tag__:__job_name__"]) == ("__etl-log-status__", "job")
    assert json.loads(error["etl_context"])["logstore"] == error["etl_context.logstore"] == "raw"
    assert project.numbers("internal-etl-discarded") == [0]


def test_stopped_and_finished_jobs_count_towards_the_projects_limit(project):
    project.add_job(name="stopped")
    project.act("STOP", "stopped")
    project.add_job(name="finished", toTime=1)
    project.wait_status("SUCCEEDED", "finished")
    project.add_job(name="third")
    with pytest.raises(ApiError, match="at most 3 jobs"):
        project.add_job(name="fourth")
    project.call("DELETE", "/etls/finished")
    project.add_job(name="fourth")


@pytest.mark.parametrize("how", ["delete", "reset"])
def test_losing_its_checkpoints_restarts_a_job_and_duplicates_output(project, how):
    project.put(range(2))
    project.add_job()
    project.numbers(at_least=2)
    if how == "delete":
        project.call("DELETE", group_path(project))
    else:
        begin = project.call("GET", "/logstores/raw/shards/0", type="cursor", **{"from": "begin"})
        body = {"shard": 0, "checkpoint": begin["cursor"]}
        project.call("POST", group_path(project), body, type="checkpoint", forceSuccess="true")
    assert project.numbers(at_least=4) == [0, 1, 0, 1]


def test_the_visible_checkpoint_trails_the_job_and_then_catches_up(own_server):
    with own_server('[job_limits]\nvisible_checkpoint_seconds = "4s"') as server:
        project = Project(server, "trailing")
        project.add_job()
        project.wait_status("RUNNING")

        def is_current():
            end = project.call("GET", "/logstores/raw/shards/0", type="cursor", **{"from": "end"})
            return project.call("GET", group_path(project))[0]["checkpoint"] == end["cursor"]

        def trails_a_job_that_has_caught_up():
            project.put([0])
            project.catch_up()
            return not is_current()

        wait_for(trails_a_job_that_has_caught_up)
        assert project.job()["progress"]["latency_seconds"] == 0
        wait_for(is_current)


def test_a_job_past_the_consumer_group_limit_is_created_and_then_fails(project):
    project.call("POST", "/logstores/raw/consumergroups", {"consumerGroup": "mine", "timeout": 60})
    project.add_job(name="stopped")
    project.act("STOP", "stopped")
    project.add_job()
    assert "at most 2 consumer groups" in project.wait_status("FAILED")["reason"]
    assert project.logged("at most 2 consumer groups")[0]["logging.levelname"] == "ERROR"
    project.call("DELETE", "/etls/stopped")
    project.call("PUT", "/etls/job", action="START")
    project.wait_status("RUNNING")


def test_a_new_time_range_is_processed_whole_and_old_output_stays(project):
    middle, end = int(time.time()) - 20, int(time.time()) - 10
    project.put_at(middle - 1, [0])
    project.put_at(middle, [1])
    project.put_at(end, [2])
    project.add_job(fromTime=middle, toTime=end)
    assert project.wait_status("SUCCEEDED")["progress"]["latency_seconds"] == 0
    assert project.numbers() == [1]
    project.call("PUT", "/etls/job", project.definition(toTime=end))
    assert project.numbers(at_least=3) == [1, 0, 1]


def test_a_job_has_at_most_twenty_static_destinations(project):
    with pytest.raises(ApiError, match="20 static destinations"):
        project.add_job(sinks=[f"sink-{n}" for n in range(21)])
    project.add_job(sinks=[f"sink-{n}" for n in range(20)])


def test_dynamic_destinations_are_counted_across_shards_and_restarts(new_project):
    project, targets = new_project(shards=2), [f"to-{n}" for n in range(5)]
    for target in targets:
        project.create(target)
    project.add_job(TO_LOGSTORE)
    for n, target in enumerate(targets):
        project.put([n], (LOW, HIGH)[n % 2], to=target)
        project.catch_up()
        if n == 3:
            project.act("STOP")
            project.act("START")
    assert [project.numbers(target) for target in targets] == [[0], [1], [2], [], []]
    assert project.numbers("internal-etl-discarded") == [3, 4]
    assert project.job()["progress"]["discarded"] == 2
    assert project.logged("at most 3 dynamic destinations")


def test_concurrency_is_the_number_of_writable_shards(new_project):
    project = new_project(shards=3)
    project.put([0], "00")
    project.put([1], "60")
    project.put([2], "ff")
    project.add_job()
    project.catch_up()
    assert project.job()["progress"]["max_concurrency"] == 3
    assert project.job()["progress"]["workers"] == 3
    project.reshard(0, "merge")
    wait_for(lambda: project.job()["progress"]["workers"] == 2)


def test_old_data_has_the_concurrency_of_its_time(new_project):
    project = new_project(shards=2)
    project.put([0], LOW, to="late")
    project.put([1], HIGH, to="late")
    project.reshard(0, "merge")
    project.add_job(TO_LOGSTORE)
    wait_for(lambda: project.job()["progress"]["workers"] == 2)
    project.create("late")
    assert sorted(project.numbers("late", at_least=2)) == [0, 1]
    wait_for(lambda: project.job()["progress"]["workers"] == 1)


def test_a_split_does_not_share_out_an_old_backlog(project):
    for n in range(5):
        project.put([n], to="late")
    project.reshard(0, "split")
    project.add_job(TO_LOGSTORE)
    wait_for(lambda: project.shard_progress()[0]["blocked_by"])
    assert project.job()["progress"]["workers"] == 1
    project.put([5], HIGH, to="out")
    assert project.numbers(at_least=1) == [5]  # The child does not wait for its parent.
    project.create("late")
    assert project.numbers("late", at_least=5) == [0, 1, 2, 3, 4]
    wait_for(lambda: project.shard_progress()[0]["retired"])


def test_falling_behind_never_splits_a_shard(own_server):
    with own_server('[limits]\nauto_split_after_seconds = "0.2s"') as server:
        project = Project(server, "behind")
        settings = {"logstoreName": "raw", "ttl": 1, "shardCount": 1, "autoSplit": True}
        project.call("PUT", "/logstores/raw", settings | {"maxSplitShard": 8})
        project.add_job(sinks=["absent"])

        def lags():
            project.put([0])
            return project.job()["progress"]["latency_seconds"] > 1.5

        wait_for(lags)
        assert len(project.call("GET", "/logstores/raw/shards")) == 1


def test_only_the_shard_that_is_held_up_lags(new_project):
    project = new_project(shards=2)
    project.add_job(TO_LOGSTORE)
    for n in range(2):
        project.put_at(time.time() + n, [n], LOW, to="late")
        project.put_at(time.time() + n, [n], HIGH, to="out")
    project.numbers(at_least=2)
    wait_for(lambda: "late does not exist" in (project.shard_progress()[0]["blocked_by"] or ""))
    first, last = project.store.logs.read(project.name, "raw", 0, 0).groups
    shards = project.shard_progress()
    assert shards[0]["latency_seconds"] == last.received_at - first.received_at > 0
    assert shards[1]["latency_seconds"] == 0
    assert project.logged("LogStoreNotExist")


def test_a_shard_that_commits_nothing_still_logs_its_latency(project):
    project.put_at(time.time() - 1, [0])
    project.put([1])
    project.add_job(sinks=["absent"])
    entry = project.logged("shard_worker:metrics:checkpoint")[0]
    assert entry["progress.accept"] == "0"
    assert int(entry["extra_info_params.latency_second"]) >= 1


def test_over_its_memory_budget_a_job_goes_on(own_server):
    with own_server('[job_limits]\nworker_memory_bytes = "1MB"') as server:
        project = Project(server, "swollen")
        for n in range(5):
            project.put([n])
        project.add_job()
        assert project.numbers(at_least=5) == list(range(5))
        assert project.logged("memory budget")
        assert project.job()["status"] == "RUNNING"


def test_batch_size_is_the_number_of_groups_in_a_pull(project):
    for n in range(6):
        project.put([n])
    project.add_job(parameters={"system.process.batch_size": "2"})
    project.numbers(at_least=6)
    written = project.store.logs.read(project.name, "out", 0, 0).groups
    assert [group.packed.logs for group in written] == [2, 2, 2]
    project.add_job(name="bad", parameters={"system.process.batch_size": "1001"})
    assert "from 1 to 1000" in project.wait_status("FAILED", "bad")["reason"]


def test_a_worker_is_one_thread_in_a_process_of_its_own(own_server):
    with own_server() as server:
        project = Project(server, "workers", shards=2)
        project.put([0], LOW)
        project.put([1], HIGH)
        project.add_job()
        project.numbers(at_least=2)
        wait_for(lambda: [w.num_threads() for w in workers_of(server.process.pid)] == [1, 1])
        project.act("STOP")
        wait_for(lambda: not workers_of(server.process.pid))


def test_a_job_may_not_write_to_its_own_source(project):
    with pytest.raises(ApiError, match="own source"):
        project.add_job(sinks=["out", "raw"])
    project.put([0], to="raw")
    project.put([1], to="out")
    project.add_job(TO_LOGSTORE)
    assert project.numbers(at_least=1) == [1]
    assert project.numbers("raw") == [0, 1]
    assert project.numbers("internal-etl-discarded") == [0]
    assert project.logged("own source")


def test_a_job_that_opts_in_may_loop(project):
    project.put([0])
    script = 'e_keep(ct_int(v("n")) < 3)\ne_set("n", op_sum(v("n"), 1))'
    project.add_job(script, ["raw"], parameters={"slsrt.allow_source_loop": "true"})
    assert project.numbers("raw", at_least=4) == [0, 1, 2, 3]


def test_at_a_write_limit_a_job_retries_and_loses_nothing(new_project):
    project = new_project(name="throttled")
    for n in range(4):
        project.put([n], padding="x" * 100_000)
    project.add_job(parameters={"system.process.batch_size": "1"})
    assert project.numbers(at_least=4) == [0, 1, 2, 3]
    assert "write quota" in project.logged("ShardWriteQuotaExceed")[0]["reason"]


def test_hash_keys_choose_the_destination_shard(project):
    project.create("keyed", shards=2)
    project.create("pinned", shards=2)
    project.put(range(20))
    script = 'e_coutput("keyed", hash_key_field="n")\ne_output("pinned", hash_key="F0")'
    project.add_job(script, ["out", "keyed", "pinned"])
    project.catch_up()
    assert [len(events) for events in project.by_shard("pinned").values()] == [0, 20]
    low = [n for n in range(20) if key_of(n) < "8"]
    assert [int(event["n"]) for event in project.by_shard("keyed")[0]] == low


def test_a_bad_hash_key_fails_that_event_alone(project):
    project.put([0], key="not hex")
    project.put([1], key="ab")
    project.add_job('e_output("out", hash_key=v("key"))')
    assert project.numbers(at_least=1) == [1]
    assert project.numbers("internal-etl-discarded") == [0]


def test_the_failure_strategy_drops_what_has_no_destination(project):
    project.put([0], to="absent")
    project.put([1], to="out")
    strategy = {"config.sls_output.failure_strategy": '{"drop_when_not_exists":"true"}'}
    project.add_job(TO_LOGSTORE, parameters=strategy)
    assert project.numbers(at_least=1) == [1]
    assert project.numbers("internal-etl-discarded") == [0]
    assert project.logged("absent does not exist")[0]["logging.levelname"] == "WARNING"


def test_a_blocked_job_stops_and_later_resumes_where_it_was(project):
    project.put([0], to="late")
    project.add_job(TO_LOGSTORE)
    wait_for(lambda: project.shard_progress()[0]["blocked_by"])
    project.act("STOP")
    project.create("late")
    project.put([1], to="late")
    assert project.job()["progress"]["workers"] == len(project.numbers("late")) == 0
    project.act("START")
    assert project.numbers("late", at_least=2) == [0, 1]


def test_a_new_script_takes_effect_on_restart(project):
    project.add_job('e_set("n", 1)')
    project.wait_status("RUNNING")
    project.call("PUT", "/etls/job", project.definition('e_set("n", 2)'))
    project.put([0])
    project.catch_up()
    project.call("PUT", "/etls/job", action="RESTART")
    project.put([0])
    assert project.numbers(at_least=2) == [1, 2]


def test_a_refused_script_fails_the_job_without_showing_its_password(project):
    project.add_job('e_table_map(res_rds_mysql("db.example", "u", "hunter2", "d", "t"), "a", "b")')
    assert "d.t" in project.wait_status("FAILED")["reason"]
    assert "hunter2" not in json.dumps([project.job()["reason"], project.logged("job:failed")])


def test_a_job_fails_when_its_source_is_deleted(project):
    project.add_job()
    project.wait_status("RUNNING")
    project.call("DELETE", "/logstores/raw")
    assert "raw" in project.wait_status("FAILED")["reason"]


def test_a_runaway_event_fails_and_the_job_goes_on(project):
    project.put([0], text="a" * 80 + "!")
    project.put([1], text="a")
    project.add_job('e_keep(regex_match(v("text"), "(a|aa)+$"))')
    assert project.numbers(at_least=1) == [1]
    assert project.logged("0.5 s")[0]["rule_line"] == "1"


def test_a_table_follows_a_local_logstore(project):
    project.create("owners")
    project.server.put(f"{project.name}/owners", [{"n": "1", "owner": "edge"}])
    place = f'"sls.example", "id", "key", "{project.name}", "owners"'
    table = f'res_log_logstore_pull({place}, ["n", "owner"], fetch_interval=1)'
    project.add_job(f'e_table_map({table}, "n", "owner")\ne_keep(e_has("owner"))')
    project.put([1, 2])
    assert project.numbers(at_least=1) == [1]
    project.server.put(f"{project.name}/owners", [{"n": "2", "owner": "core"}])
    wait_for(lambda: project.put([2]) or 2 in project.numbers())


def test_spl_sends_datasets_to_sinks_and_takes_no_consumer_group(project):
    project.create("odd")
    project.put(range(4))
    sinks = [
        {"name": "first", "logstore": "out", "datasets": ["__UNNAMED__", "odd"]},
        {"name": "second", "logstore": "odd", "datasets": ["odd"]},
    ]
    script = ".let odd = * | where cast(n as bigint) % 2 = 1; $odd; * | where n = '0';"
    project.add_job(script, sinks, lang="SPL")
    assert project.numbers("odd", at_least=2) == [1, 3]
    assert sorted(project.numbers()) == [0, 1, 3]
    assert project.call("GET", "/logstores/raw/consumergroups") == []


def test_jobs_survive_a_restart_of_the_server(own_server):
    with own_server() as server:
        project = Project(server, "lasting")
        project.put([0])
        project.add_job()
        project.add_job(name="stopped", sinks=["absent"])
        project.act("STOP", "stopped")
        project.numbers(at_least=1)
    with own_server() as project.server:
        project.put([1])
        assert project.numbers(at_least=2) == [0, 1]
        assert project.job("stopped")["status"] == "STOPPED"


def test_256_shards_work_and_cost_next_to_nothing_when_idle(own_server):
    with own_server("[limits]\nshards_at_creation = 256") as server:
        project = Project(server, "wide", shards=256)
        for n in range(256):
            project.put_at(time.time(), [n], f"{n:02x}")
        project.add_job()
        assert sorted(project.numbers(at_least=256)) == list(range(256))
        root = psutil.Process(server.process.pid)

        def is_idle():
            family = [root, *root.children(recursive=True)]
            before = sum(sum(process.cpu_times()[:2]) for process in family)
            time.sleep(1)
            return sum(sum(process.cpu_times()[:2]) for process in family) - before < 0.05

        wait_for(is_idle)
