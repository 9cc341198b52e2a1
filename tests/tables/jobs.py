"""Runs a rule with its tables as a job does: one compile to note needs, and one for a worker."""

import asyncio
import pickle
import threading
from contextlib import contextmanager, suppress
from textwrap import dedent

from slsrt import compile_rule
from slsrt.core.limits import JobLimits
from slsrt.tables.access import ResourceAccess
from slsrt.tables.job import JobTables


class Job:
    def __init__(self, text, tables):
        compile_rule(text, resources=tables.resources)
        tables.load()
        self.tables = tables
        self.rule = compile_rule(text, resources=pickle.loads(pickle.dumps(tables.shared)).open())
        self.news = []

    def added(self, **event):
        """Return the fields that the rule adds to an event."""
        result = self.rule.run([dict(event)])
        assert not result.failures, result.failures
        return {key: value for key, value in result.outputs[0].fields.items() if key not in event}

    def messages(self, kind):
        return [news.message for news in self.news if news.kind == kind]

    @contextmanager
    def refreshing(self):
        loop = asyncio.new_event_loop()
        task = loop.create_task(self.tables.keep_fresh(self.news.append))

        def run():
            with suppress(asyncio.CancelledError):
                loop.run_until_complete(task)

        thread = threading.Thread(target=run)
        thread.start()
        try:
            yield
        finally:
            loop.call_soon_threadsafe(task.cancel)
            thread.join()
            loop.close()


@contextmanager
def running(text, stand_ins=None, *, allowed=(), open_logstore=None, folder=None, **limits):
    access = ResourceAccess(stand_ins or {}, allowed, open_logstore)
    with JobTables(access, JobLimits(**limits), folder) as tables:
        yield Job(dedent(text), tables)


def replace_file(path, text):
    draft = path.with_suffix(".draft")
    draft.write_text(text)
    draft.replace(path)


def mysql(table="users", more=""):
    return f'res_rds_mysql("db.example.com", "reader", "hunter22", "shop", "{table}", {more})'


def oss(file="users.csv", more=""):
    return f'res_oss_file("oss.example.com", "key-id", "hunter22", "conf", "{file}", {more})'


def logstore(more="", endpoint="sls.example.com"):
    return f'res_log_logstore_pull("{endpoint}", "key-id", "hunter22", "ops", "leases", {more})'


def partial_batch(slsrt, folder, rule, address):
    """Leave a partial result that lacks b.jsonl, and return a function that resumes it."""
    (folder / "rule.dsl").write_text(f'{rule}\ne_output(v("to"))')
    (folder / "a.jsonl").write_text('{"user": "u1", "to": "x"}\n')
    (folder / "b.jsonl").write_text('{"user": "u1", "to": "y"}\n{"user": "u1", "to": "z"}\n')
    command = "batch", "rule.dsl", "a.jsonl", "b.jsonl", "--out=out", f"--allow={address}"
    done = slsrt(*command, "--limit=outputs=1", "--set=odps.sql.always.commit.result=true")
    assert "PARTIAL" in done.stdout + done.stderr, done.stderr
    return lambda *more: slsrt(*command, "--resume", *more)
