"""From a rule's text to a rule with its tables. Every command that runs a rule starts here."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from pathlib import Path

from msgspec import Struct

from slsrt.rules.rule import Rule
from slsrt.runtime.plan import RulePlan
from slsrt.tables.access import ResourceAccess
from slsrt.tables.job import Fetched, JobTables
from slsrt.tables.report import TablesReport
from slsrt.tables.requirements import Requirements


class PreparedRule(Struct, frozen=True):
    plan: RulePlan
    """Any process can compile and run this plan for as long as the tables are open."""
    checked: Rule
    """The first compile, for its lines and destinations. It has no tables, so it cannot run."""
    tables: TablesReport
    fetched: Callable[[], Fetched]
    """It gives the content of the tables that have no stand-in, while they are open."""


def prepare(plan: RulePlan, tables: JobTables) -> PreparedRule:
    """Check the rule, then load the tables that it asked for. This blocks."""
    checked = plan.check(tables.resources)
    tables.load()
    return _ready(plan, checked, tables)


class CheckedRule:
    """A rule that has compiled, and whose tables will be loaded once and never refreshed."""

    def __init__(self, plan: RulePlan, access: ResourceAccess) -> None:
        self._plan = plan
        self._access = access
        self._requirements = Requirements(access)
        self._rule = plan.check(self._requirements)

    @contextmanager
    def prepared(self, folder: Path | None = None) -> Iterator[PreparedRule]:
        """Load the tables, and remove them afterwards."""
        with JobTables(self._access, self._plan.limits, folder, self._requirements) as tables:
            tables.load(is_final=True)
            yield _ready(self._plan, self._rule, tables)


def prepared(
    plan: RulePlan, access: ResourceAccess, folder: Path | None = None
) -> AbstractContextManager[PreparedRule]:
    return CheckedRule(plan, access).prepared(folder)


def _ready(plan: RulePlan, checked: Rule, tables: JobTables) -> PreparedRule:
    return PreparedRule(
        replace(plan, tables=tables.shared), checked, tables.report(), tables.fetched
    )
