"""Planning and running `slsrt sql`."""

import functools
import shutil
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from msgspec.structs import replace

from slsrt.batch.inputs import check_input_counts, find_table
from slsrt.batch.job import BatchJob, JobOptions, open_job
from slsrt.batch.limits import refuse_over
from slsrt.batch.scheduler import Environment, Instance
from slsrt.batch.settings import ALWAYS_COMMIT, MAPPERS, REDUCERS, read_settings
from slsrt.batch.splits import Split, Stretch, group_bytes_for, split_by_size
from slsrt.batch.sql.columns import Binder
from slsrt.batch.sql.hints import choose_split_sizes, has_misplaced_hint
from slsrt.batch.sql.plan import TablePlan
from slsrt.batch.sql.pruning import Pruner
from slsrt.batch.sql.query import calls, unfilled_parameters
from slsrt.batch.sql.tasks import QueryTask, ScanTask
from slsrt.batch.summary import BatchSummary
from slsrt.captures.partial_inputs import find_partial_inputs
from slsrt.captures.results import OUTPUT, file_name
from slsrt.core.events import DEFAULT_DESTINATION
from slsrt.processes.scratch import scratch_folder
from slsrt.sql.checker import check_functions
from slsrt.sql.database import require_duckdb
from slsrt.sql.maxcompute.dialect import MAXCOMPUTE
from slsrt.sql.maxcompute.script import parse_script, read_session


@dataclass(frozen=True, slots=True, kw_only=True)
class Sql(JobOptions):
    query: str
    """One SELECT, with any SET lines before it."""
    name: str = "query"
    """Messages call the query by this."""
    tables: Mapping[str, str]
    """It maps each name to a file, a folder or a logstore."""


def explain_sql(sql: Sql, on_notice: Callable[[str], None]) -> list[TablePlan]:
    planner = _Planner(sql, on_notice)
    for partial in find_partial_inputs(file for each in planner.tables_read for file in each.files):
        on_notice(f"warning: {partial}")
    with scratch_folder() as scratch:
        return planner.cut(scratch)


def run_sql(sql: Sql, environment: Environment) -> BatchSummary:
    """Run a query to its end. One that cannot start raises `SlsrtError`."""
    planner = _Planner(sql, environment.on_notice)
    require_duckdb()
    with open_job("sql", sql, planner.settings, environment, list(sql.tables.values())) as job:
        with job.running(planner.tables_read):
            planner.run(job)
        return job.finish()


def drain_result(summary: BatchSummary, stream: BinaryIO) -> None:
    """Copy out the rows of a temporary table, and drop it unless it holds failed records."""
    if summary.result is None:
        return
    folder = Path(summary.result)
    try:
        with (folder / OUTPUT / file_name(DEFAULT_DESTINATION)).open("rb") as rows:
            shutil.copyfileobj(rows, stream)
        stream.flush()
    finally:
        if not summary.failed:
            shutil.rmtree(folder)
            summary.result = None


class _Planner:
    def __init__(self, sql: Sql, on_notice: Callable[[str], None]) -> None:
        script = parse_script(sql.query, sql.name)
        self._query = script.query
        self._session, others = read_session({**script.settings, **sql.settings}, time.time())
        self.settings = read_settings(others, sql.limits, on_notice=on_notice)
        self._reading = replace(sql.reading, for_typing=True)
        self._tables = {
            name.lower(): find_table(name, location, sql.data)
            for name, location in sql.tables.items()
        }
        self._choices = choose_split_sizes(self._query, self._tables, self.settings)
        check_functions(self._query, MAXCOMPUTE)
        needs_newest = calls(self._query.tree, "max_pt")
        self._newest = {
            name: table.newest_partition(self._reading) if needs_newest else None
            for name, table in self._tables.items()
        }
        pruner = Pruner(self._query, self._session, self._newest, self.settings.memory_bytes["map"])
        for name in self._choices:
            table = self._tables[name]
            self._tables[name] = table.listed(functools.partial(pruner.select, table))
        self.tables_read = [self._tables[name] for name in self._choices]
        check_input_counts(self.tables_read, sql.limits)
        for name in sorted(self.settings.given.keys() & {ALWAYS_COMMIT, MAPPERS, REDUCERS}):
            on_notice(f"{name} has no effect on SQL")
        for name in unfilled_parameters(self._query.tree):
            on_notice(f"{name} is taken as plain text; if it is a parameter, write its value")
        if has_misplaced_hint(self._query):
            on_notice("a split_size hint is ignored unless it follows a table's name or alias")

    def cut(self, scratch: Path) -> list[TablePlan]:
        plans = []
        for name, choice in self._choices.items():
            table, split_bytes = self._tables[name], choice.split_bytes
            sources = list(table.open(self._reading, scratch, group_bytes_for(split_bytes)))
            shares = split_by_size((Stretch.whole(table, each) for each in sources), split_bytes)
            headers = [column for source in sources for column in source.header]
            plans.append(TablePlan(name, table, choice, list(map(Split.of, shares)), headers))
        count = sum(len(plan.splits) for plan in plans)
        refuse_over(count, self.settings.limits.map_instances, "map instances")
        return plans

    def run(self, job: BatchJob) -> None:
        plans = self.cut(job.scratch)
        job.split_sizes = [plan.choice.split_bytes for plan in plans]
        bound = Binder(job, self._query, self._session, self._newest, self._reading).bind(plans)

        splits = [(plan.name, split) for plan in plans for split in plan.splits]
        scans = [
            Instance("map", number, ScanTask(bound.scans[name], split), split)
            for number, (name, split) in enumerate(splits)
        ]
        job.scheduler.run_stage(scans)
        parts: dict[str, list[Path]] = {name: [] for name in bound.scans}
        for (name, _), instance in zip(splits, scans, strict=True):
            assert instance.result
            parts[name].append(instance.result.value)
        rest = QueryTask(bound.sql, bound.scans, parts, bound.session)
        job.scheduler.run_stage([Instance("reduce", 0, rest)])
