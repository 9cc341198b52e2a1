"""The `Resources` that a rule compiles against: they note what it needs, and hand out handles."""

from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from msgspec import Struct, field

from slsrt.core.errors import SlsrtError
from slsrt.core.origins import (
    DatabaseOrigin,
    LogstoreOrigin,
    Origin,
    OssCsv,
    OssObject,
    RedisServer,
)
from slsrt.core.resources import Buffer, Live, LiveFile, LiveTable
from slsrt.core.tables import CsvFormat, Index, Joins, Table, positions
from slsrt.tables.access import ResourceAccess

REDIS_INDEX = Index(keys=("key",), values=("value",), ignore_case=False, joins=Joins("", ""))


class Requirement(Struct):
    """One resource of a rule. Every compile of the rule gives it the same number."""

    number: int
    origin: Origin
    users: int = 0
    """How many calls want it loaded. A file that is only read as a table has none."""
    columns: list[str] = field(default_factory=list)
    indexes: list[Index] = field(default_factory=list)
    checks: list[tuple[str, Callable[[str], object]]] = field(default_factory=list)
    """Each is a column, and what every cell of it must pass."""

    @property
    def is_file(self) -> bool:
        return not isinstance(self.origin, DatabaseOrigin | LogstoreOrigin | OssCsv | RedisServer)

    @property
    def is_limited(self) -> bool:
        """Whether it counts towards the job's limits."""
        return isinstance(self.origin, DatabaseOrigin | LogstoreOrigin | OssObject | OssCsv)

    @property
    def ignore_case(self) -> bool:
        if isinstance(self.origin, DatabaseOrigin | LogstoreOrigin):
            return not self.origin.selection.primary_keys
        return isinstance(self.origin, OssCsv) and self.origin.format.ignore_case


class Requirements:
    """Resources that reach nothing. With no `access` they accept any, as a check of a rule must."""

    def __init__(self, access: ResourceAccess | None = None) -> None:
        self._access = access
        self._requirements: dict[Origin, Requirement] = {}

    def wanted(self) -> list[Requirement]:
        """Return what is to be loaded, in the order of the rule."""
        return [requirement for requirement in self._requirements.values() if requirement.users]

    def table(self, origin: DatabaseOrigin | LogstoreOrigin | OssCsv | RedisServer) -> LiveTable:
        requirement = self._note(origin)
        return _TableHandle(requirement, self._follow(requirement))

    def file(self, origin: OssObject) -> LiveFile:
        requirement = self._note(origin)
        return _FileHandle(self, requirement, origin, self._follow(requirement))

    def redis(self, origin: RedisServer) -> Callable[[str], str | None]:
        table = self.table(origin)
        table.require_index(REDIS_INDEX)
        lookup: Live[Callable[[str], str | None]] = table.map(
            lambda table: table.lookup(REDIS_INDEX).exact
        )
        return lambda key: lookup.current()(key)

    def stand_in(self, name: str) -> Live[Buffer]:
        return self._follow(self._note(Origin(name=name)))

    def _note(self, origin: Origin) -> Requirement:
        if origin not in self._requirements:
            if self._access:
                self._access.check(origin, beside=self._requirements)
            self._requirements[origin] = Requirement(len(self._requirements), origin)
        requirement = self._requirements[origin]
        requirement.users += 1
        return requirement

    def _follow(self, requirement: Requirement) -> Live[Any]:
        """Return the loaded table or buffer."""
        return _Unloaded(requirement.origin.name)


class _Unloaded(Live[Any]):
    def __init__(self, name: str) -> None:
        self._name = name

    def current(self) -> NoReturn:
        raise SlsrtError(f"{self._name} is not loaded: this rule was compiled only to be checked")


class _TableHandle(LiveTable):
    def __init__(self, requirement: Requirement, loaded: Live[Table]) -> None:
        self.ignore_case = requirement.ignore_case
        self._requirement = requirement
        self._loaded = loaded

    def current(self) -> Table:
        return self._loaded.current()

    def map(self, function: Callable[[Table], Any]) -> Live[Any]:
        return self._loaded.map(function)

    def require_columns(self, names: Sequence[str]) -> None:
        origin = self._requirement.origin
        if isinstance(origin, DatabaseOrigin | LogstoreOrigin) and origin.selection.fields:
            positions([name for _, name in origin.selection.fields], names)
        self._requirement.columns += [
            name for name in names if name not in self._requirement.columns
        ]

    def require_valid(self, column: str, check: Callable[[str], object]) -> None:
        self.require_columns([column])
        self._requirement.checks.append((column, check))

    def require_index(self, index: Index) -> None:
        self.require_columns(index.keys + index.values)
        if index not in self._requirement.indexes:
            self._requirement.indexes.append(index)


class _FileHandle(LiveFile):
    def __init__(
        self,
        requirements: Requirements,
        requirement: Requirement,
        origin: OssObject,
        loaded: Live[Buffer],
    ) -> None:
        self._requirements = requirements
        self._requirement = requirement
        self._origin = origin
        self._loaded = loaded
        self._content: Live[str | bytes] = loaded.map(
            bytes if origin.binary else lambda data: str(data, origin.encoding, origin.errors)
        )
        self._is_table = False

    def current(self) -> str | bytes:
        return self._content.current()

    def buffer(self) -> Live[Buffer]:
        return self._loaded

    def as_table(self, csv: CsvFormat) -> LiveTable:
        if not self._is_table:
            self._is_table = True
            self._requirement.users -= 1
        file = self._origin
        return self._requirements.table(
            OssCsv(name=file.name, refresh=file.refresh, file=file, format=csv)
        )
