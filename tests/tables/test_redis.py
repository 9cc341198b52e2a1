import pytest

from slsrt.core.errors import SlsrtError
from tests.tables.jobs import partial_batch, running


def step(port, more="", output="plan", password="hunter22"):
    return f'e_redis_map("user", "{output}", "127.0.0.1", {port}, 3, password="{password}", {more})'


def test_each_event_sees_what_the_server_holds_now(redis_server):
    server, port = redis_server
    with running(step(port), allowed=[f"127.0.0.1:{port}"]) as job:
        assert job.added(user="u1") == job.added(other="u1") == {}
        server.set("u1", "金卡")
        assert job.added(user="u1") == {"plan": "金卡"}


@pytest.mark.main_job
def test_collections_are_written_as_json(redis_server):
    server, port = redis_server
    server.hset("hash", mapping={"a": "1"})
    server.rpush("list", "b", "a")
    server.sadd("set", "b", "a")
    server.zadd("zset", {"b": 1, "a": 2})
    wanted = {"hash": '{"a": "1"}', "list": '["b", "a"]', "set": '["a", "b"]', "zset": '["b", "a"]'}
    for kind, text in wanted.items():
        with running(step(port, f'data_type="{kind}"'), allowed=["127.0.0.1"]) as job:
            assert job.added(user=kind) == {"plan": text}
            assert job.added(user="absent") == {}


def test_events_fail_while_the_server_is_down(redis_server):
    server, port = redis_server
    with running(step(port, "max_retries=1"), allowed=["127.0.0.1"]) as job:
        server.shutdown()
        failures = job.rule.run([{"user": "u1"}] * 500).failures
    assert len(failures) == 500
    assert f"127.0.0.1:{port}/3" in failures[0].reason


@pytest.mark.main_job
def test_a_wrong_password_stops_the_job_from_starting(redis_server):
    rule = step(redis_server[1], "max_retries=0", password="sesame99")
    with pytest.raises(SlsrtError, match="password") as error, running(rule, allowed=["127.0.0.1"]):
        pass
    assert "sesame99" not in str(error.value)


def test_a_file_stands_in_for_the_server():
    rule = (
        'e_redis_map("k", "a", "one.example.com")\ne_redis_map("k", "b", "two.example.com", 7000)'
    )
    stand_ins = {
        "one.example.com": b'{"u1": {"n": 1}}',
        "two.example.com:7000/0": b"Key,Value\nu1,x",
    }
    with running(rule, stand_ins, table_entries=1) as job:
        assert job.added(k="u1") == {"a": '{"n": 1}', "b": "x"}
        assert job.added(k="U1") == {}


def test_a_batch_job_resumes_only_as_a_changed_job(redis_server, slsrt, tmp_path):
    _, port = redis_server
    resume = partial_batch(slsrt, tmp_path, step(port), f"127.0.0.1:{port}")
    assert f"127.0.0.1:{port}/3 may have changed" in resume().stderr
    done = resume("--allow-changed-job")
    assert done.returncode == 0
    assert "version 2  of the job ran on b.jsonl" in done.stdout + done.stderr
