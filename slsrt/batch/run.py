"""Planning and running `slsrt batch`: a rule, a flatmap, or MapReduce."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from msgspec import structs

from slsrt.batch.attempt import Task
from slsrt.batch.frame_job import FrameJob, Resumption
from slsrt.batch.inputs import InputTable, check_input_counts, find_table
from slsrt.batch.job import BatchJob, JobOptions, open_job
from slsrt.batch.limits import refuse_over
from slsrt.batch.python.tasks import MapTask, PythonJob, ReduceTask
from slsrt.batch.resume import read_resumable
from slsrt.batch.rule_task import RuleTask
from slsrt.batch.scheduler import Environment, Instance
from slsrt.batch.schema import RESOURCE_TYPES, TYPES_BEFORE_2_0
from slsrt.batch.settings import (
    ALWAYS_COMMIT,
    DEBUG_RECORDS,
    MAPPERS,
    NAMESPACE_SCHEMA,
    Settings,
    read_settings,
)
from slsrt.batch.splits import (
    Share,
    Split,
    Stretch,
    group_bytes_for,
    sample,
    split_by_count,
    split_by_size,
)
from slsrt.batch.summary import BatchSummary
from slsrt.core.errors import ConfigError, InputError
from slsrt.rules.source import read_rule
from slsrt.runtime.plan import RulePlan
from slsrt.runtime.prepare import prepared
from slsrt.sql.database import require_duckdb
from slsrt.tables.access import ResourceAccess
from slsrt.tables.job import Fetched


@dataclass(frozen=True, slots=True, kw_only=True)
class BatchRequest(JobOptions):
    job: Path
    inputs: Sequence[str] = ()
    params: Mapping[str, str] = field(default_factory=dict)
    access: ResourceAccess = field(default_factory=ResourceAccess)
    now: float | None = None
    resume: bool = False
    allow_changed_job: bool = False


def run_batch(batch: BatchRequest, environment: Environment) -> BatchSummary:
    """Run a job to its end. One that cannot start raises `SlsrtError`."""
    earlier = read_resumable(batch.out) if batch.resume else None
    resumption = None
    if earlier and batch.out:
        resumption = Resumption(earlier, batch.out, batch.allow_changed_job)
    elif batch.allow_changed_job:
        raise ConfigError("--allow-changed-job goes with --resume")
    settings = read_settings(
        {**(earlier.settings if earlier else {}), **batch.settings},
        batch.limits,
        debug=environment.launcher is None,
        on_notice=environment.on_notice,
    )
    tables = [find_table(location, location, batch.data).listed() for location in batch.inputs]
    check_input_counts(tables, batch.limits)
    if not (tables or settings.mappers):
        raise ConfigError(f"name an input, or else set {MAPPERS}")
    resources = _find_resources(batch)
    read = [str(batch.job), *(table.location for table in (*tables, *resources.values()))]
    request = replace(batch, overwrite=batch.overwrite or batch.resume)
    with open_job(batch.job.stem, request, settings, environment, read) as job:
        planner = _Planner(batch, job, tables, resources, resumption)
        if batch.job.suffix.lower() == ".py":
            with job.running([*tables, *resources.values()], batch.job.absolute()):
                planner.run_python()
        else:
            with job.running([*tables, *resources.values()]):
                planner.run_rule()
        return job.finish()


@dataclass(frozen=True)
class _Planner:
    batch: BatchRequest
    job: BatchJob
    tables: Sequence[InputTable]
    resources: Mapping[str, InputTable]
    resumption: Resumption | None

    def run_rule(self) -> None:
        batch, job = self.batch, self.job
        plan = RulePlan(
            source=read_rule(batch.job, batch.params), limits=batch.limits, now=batch.now
        )
        plan.vet()
        with prepared(plan, batch.access, job.scratch) as ready:
            job.rule_lines, job.router, job.tables = ready.checked.lines, plan.router, ready.tables
            self._run_frame_job(
                lambda _, split: RuleTask(ready.plan, split), ready.fetched, typed=False
            )

    def run_python(self) -> None:
        path = self.batch.job
        with InputError.on_os_error(f"cannot read the job {path}"):
            code = PythonJob(path.absolute(), path.read_bytes(), self.batch.params, self.resources)
        _check_table_resources(self.resources)
        [loaded] = self.job.scheduler.prepare("load", [code])
        if "flatmap" in loaded.value:
            self._run_frame_job(lambda number, split: MapTask(code, number, split, 0), typed=True)
        else:
            self._run_map_reduce(code, has_reducer="reducer" in loaded.value)

    def _run_frame_job(
        self,
        task: Callable[[int, Split], Task],
        fetched: Callable[[], Fetched] = dict,
        *,
        typed: bool,
    ) -> None:
        batch, stretches = self.batch, self._open_input(typed=typed)
        definition: list[object] = [sorted(batch.params.items()), batch.now]
        for name, resource in sorted(self.resources.items()):
            definition += [name, resource.schema, *(Path(file.name) for file in resource.files)]
            definition += [values for _, values in resource.files_with_values() if values]
        FrameJob(
            job=self.job,
            file=batch.job,
            definition=definition,
            fetched=fetched,
            reading=batch.reading,
            stretches=stretches,
            is_typed=typed,
            task=task,
        ).run(self._shares(stretches), self.resumption)

    def _run_map_reduce(self, code: PythonJob, *, has_reducer: bool) -> None:
        scheduler, settings = self.job.scheduler, self.job.settings
        _check_map_reduce_inputs(self.tables, settings)
        if self.resumption:
            raise InputError("cannot resume: the job has changed, and is now MapReduce")
        if settings.always_commit:
            scheduler.environment.on_notice(f"{ALWAYS_COMMIT} has no effect on MapReduce")
        splits = list(map(Split.of, self._shares(self._open_input(typed=True))))
        reducers = settings.reducers_for(len(splits)) if has_reducer else 0
        if reducers:
            require_duckdb()
        mappers = [
            Instance("map", number, MapTask(code, number, split, reducers), split)
            for number, split in enumerate(splits)
        ]
        scheduler.run_stage(mappers)
        outputs = [mapper.result.value for mapper in mappers if mapper.result]
        scheduler.run_stage(
            [Instance("reduce", n, ReduceTask(code, n, outputs)) for n in range(reducers)]
        )

    def _open_input(self, *, typed: bool) -> list[Stretch]:
        settings, scratch = self.job.settings, self.job.scratch
        is_debug = self.job.scheduler.environment.launcher is None
        split_bytes = settings.split_bytes
        sizes = [file.size_bytes or 0 for table in self.tables for file in table.files]
        if settings.mappers and any(sizes) and not is_debug:
            split_bytes = sum(sizes) // settings.mappers
        if is_debug:
            self.job.scheduler.environment.on_notice(
                f"debug mode reads only the first {settings.debug_records:,} records of each "
                f"partition ({DEBUG_RECORDS})"
            )
        stretches = []
        for table in self.tables:
            for_typing = typed and table.schema is not None
            options = structs.replace(self.batch.reading, for_typing=for_typing)
            sources = table.open(options, scratch, group_bytes_for(split_bytes))
            if is_debug:
                sources = sample(sources, settings.debug_records, scratch)
            stretches += [Stretch.whole(table, source) for source in sources]
        return stretches

    def _shares(self, stretches: Sequence[Stretch]) -> list[Share]:
        settings = self.job.settings
        if settings.mappers:
            return split_by_count(stretches, settings.mappers)
        self.job.split_sizes = [settings.split_bytes]
        shares = split_by_size(stretches, settings.split_bytes)
        refuse_over(len(shares), settings.limits.map_instances, "map instances")
        return shares


def _find_resources(batch: BatchRequest) -> dict[str, InputTable]:
    stand_ins, limits = batch.access.stand_ins, batch.limits
    refuse_over(len(stand_ins), limits.resources, "resources")
    files = {name: path for name, path in stand_ins.items() if isinstance(path, Path)}
    resources = {name: find_table(name, str(path)).listed() for name, path in files.items()}
    sizes = [file.size_bytes for table in resources.values() for file in table.files]
    if None in sizes:
        raise ConfigError("a resource may not be a pipe, since every instance reads it")
    refuse_over(sum(filter(None, sizes)), limits.resource_bytes, "bytes of resources")
    return resources


def _check_table_resources(resources: Mapping[str, InputTable]) -> None:
    for name, table in resources.items():
        if table.schema and (columns := table.schema.columns_outside(RESOURCE_TYPES)):
            raise ConfigError(
                f"the table resource {name} has the column {columns[0]}, but one may hold only "
                f"{', '.join(RESOURCE_TYPES)}"
            )


def _check_map_reduce_inputs(tables: Sequence[InputTable], settings: Settings) -> None:
    if settings.namespace_schema:
        raise ConfigError(
            f"MapReduce does not run in a schema-enabled project ({NAMESPACE_SCHEMA})"
        )
    for table in tables:
        if not table.schema:
            continue
        if (table.schema.location or "").startswith("oss"):
            raise ConfigError(f"MapReduce refuses input from OSS, where {table.name} lies")
        if columns := table.schema.columns_outside(TYPES_BEFORE_2_0):
            raise ConfigError(
                f"MapReduce refuses the data types new in MaxCompute 2.0, and {table.name} has "
                f"the column {columns[0]}; use {', '.join(TYPES_BEFORE_2_0)}"
            )
