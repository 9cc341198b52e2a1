"""What a job and the builder of its tables tell each other."""

from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple

from slsrt.core.limits import JobLimits
from slsrt.tables.access import ResourceAccess
from slsrt.tables.report import RefreshResult, TableStatus
from slsrt.tables.requirements import Requirement


class BuildPlan(NamedTuple):
    folder: Path
    requirements: list[Requirement]
    access: ResourceAccess
    limits: JobLimits
    statuses: dict[int, TableStatus]
    """Of the tables that an earlier builder published."""


class Command(Enum):
    LOAD = auto()
    REFRESH = auto()
    PAUSE = auto()


class Update(NamedTuple):
    number: int
    result: RefreshResult
    status: TableStatus | None = None
