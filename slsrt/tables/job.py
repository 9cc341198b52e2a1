"""A job's tables, as its supervisor sees them.

with JobTables(access, limits) as tables:
    compile_rule(text, resources=tables.resources)  # notes what the rule needs
    tables.load()
    compile_rule(text, resources=tables.shared.open())  # in each worker
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Self, TypeAlias

from slsrt.core.errors import InputError, OutputError, SlsrtError
from slsrt.core.limits import JobLimits
from slsrt.core.origins import RedisServer, Refresh
from slsrt.core.resources import Resources
from slsrt.processes.scratch import scratch_folder
from slsrt.tables.access import ResourceAccess
from slsrt.tables.folder import VersionLink
from slsrt.tables.report import RefreshResult, TablesReport, TableStatus
from slsrt.tables.requirements import Requirement, Requirements
from slsrt.tables.shared import SharedTables

if TYPE_CHECKING:
    from slsrt.tables.messages import BuildPlan, Update
    from slsrt.tables.process import BuilderProcess

Fetched: TypeAlias = dict[str, Iterable[object] | None]
"""Each name has a file's path, or columns and rows. Redis is never loaded, so it has None."""


def unloaded() -> Resources:
    """Return resources that accept any name and reach nothing, to check a rule with."""
    return Requirements()


class JobTables:
    def __init__(
        self,
        access: ResourceAccess,
        limits: JobLimits,
        folder: Path | None = None,
        requirements: Requirements | None = None,
    ) -> None:
        """The tables go in a folder of their own inside `folder`, or else in a temporary one.

        Give `requirements` if the rule has already been compiled against them.
        """
        self._access = access
        self._limits = limits
        self._parent = folder
        self._requirements = requirements or Requirements(access)
        self._cleanup = ExitStack()
        self._builder: BuilderProcess | None = None
        self._statuses: dict[int, TableStatus] = {}
        self.resources: Resources = self._requirements
        """For the first compile. They note what the rule needs, and connect to nothing."""
        self.shared = SharedTables()
        """For the workers, once the tables are loaded."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._builder:
            self._builder.close()
        self._cleanup.close()

    def load(self, *, is_final: bool = False) -> None:
        """Fetch every resource and build its table. After a SlsrtError it may be called again.

        If the load `is_final`, then `keep_fresh` must not follow.
        """
        servers = self._live_servers()
        for server in servers:
            from slsrt.tables.sources.redis import RedisClient

            RedisClient(server).check()
        self.shared = SharedTables(
            folder=self.shared.folder or self._make_folder(),
            names={requirement.number: requirement.origin.name for requirement in self._to_build()},
            redis_servers=frozenset(server.name for server in servers),
        )
        if self.shared.folder:
            self._statuses.clear()
            is_local = is_final and self._has_only_stand_ins()
            for update in self._build_here() if is_local else self._start_builder().load():
                if update.result.kind == "failed":
                    raise InputError(update.result.message)
                self._note(update)

    async def keep_fresh(self, on_report: Callable[[RefreshResult], object]) -> None:
        """Refresh the tables as the rule asks, until cancelled."""
        import asyncio

        if not any(requirement.origin.refresh.interval_seconds for requirement in self._to_build()):
            await asyncio.Event().wait()
        assert self._builder, "load() comes first"
        deaths = 0

        def pass_on(update: "Update") -> None:
            nonlocal deaths
            deaths = 0
            on_report(self._note(update))

        while True:
            try:
                await self._builder.refresh(pass_on)
            except SlsrtError as error:
                deaths += 1
                names = ", ".join(self.shared.names.values())
                on_report(RefreshResult("failed", names, f"{error}; the tables stay as they were"))
                await asyncio.sleep(Refresh().wait_seconds(deaths))
                self._start_builder()

    def report(self) -> TablesReport:
        return TablesReport.of(list(self._statuses.values()))

    def fetched(self) -> Fetched:
        """Return what the rule reads with no stand-in."""
        contents: dict[str, Iterable[object]] = {}
        for each in self._to_build():
            origin = each.origin
            if self._access.stand_in(origin) is None and not self._access.query_stand_ins(origin):
                contents[origin.name] = chain(contents.get(origin.name, ()), self._content(each))
        return {**contents, **{server.name: None for server in self._live_servers()}}

    def _content(self, requirement: Requirement) -> Iterator[object]:
        from slsrt.tables.reader import open_table

        assert self.shared.folder
        path = VersionLink(self.shared.folder, requirement.number).published()
        if requirement.is_file:
            yield path
        else:
            table = open_table(path)
            yield table.columns
            yield from table.rows()

    def _live_servers(self) -> list[RedisServer]:
        """Return the Redis servers that have no stand-in, and that workers ask key by key."""
        origins = (requirement.origin for requirement in self._requirements.wanted())
        servers = (origin for origin in origins if isinstance(origin, RedisServer))
        return [server for server in servers if self._access.stand_in(server) is None]

    def _to_build(self) -> list[Requirement]:
        live = self._live_servers()
        return [each for each in self._requirements.wanted() if each.origin not in live]

    def _has_only_stand_ins(self) -> bool:
        return all(self._access.stand_in(each.origin) is not None for each in self._to_build())

    def _make_folder(self) -> Path | None:
        if not self._to_build():
            return None
        try:
            return self._cleanup.enter_context(scratch_folder(self._parent, "slsrt-tables-"))
        except OSError as error:
            raise OutputError(f"cannot make a folder for the job's tables: {error}") from None

    def _build_here(self) -> Iterable["Update"]:
        """Most stand-ins take less time to load than another interpreter takes to start."""
        from slsrt.tables.builder import Builder

        updates: list[Update] = []
        Builder(self._build_plan(), updates.append).load_all()
        return updates

    def _start_builder(self) -> "BuilderProcess":
        from slsrt.tables.process import BuilderProcess

        if self._builder:
            self._builder.close()
        self._builder = BuilderProcess(self._build_plan())
        return self._builder

    def _build_plan(self) -> "BuildPlan":
        from slsrt.tables.messages import BuildPlan

        folder = self.shared.folder
        assert folder
        return BuildPlan(folder, self._to_build(), self._access, self._limits, self._statuses)

    def _note(self, update: "Update") -> RefreshResult:
        if update.status:
            self._statuses[update.number] = update.status
        return update.result
