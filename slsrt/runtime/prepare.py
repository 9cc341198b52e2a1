"""From a rule's text to a rule with its tables. Every command that runs a rule starts here."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from msgspec import Struct

from slsrt.rules.rule import Rule
from slsrt.runtime.plan import RulePlan
from slsrt.tables.access import ResourceAccess
from slsrt.tables.job import JobTables
from slsrt.tables.report import TablesReport


class PreparedRule(Struct, frozen=True):
    plan: RulePlan
    """Any process can compile and run this plan for as long as the tables are open."""
    checked: Rule
    """The first compile, for its lines and destinations. It has no tables, so it cannot run."""
    tables: TablesReport


def prepare(plan: RulePlan, tables: JobTables, *, is_final: bool = False) -> PreparedRule:
    """Check the rule, then load the tables that it asked for. This blocks."""
    checked = plan.check(tables.resources)
    tables.load(is_final=is_final)
    return PreparedRule(replace(plan, tables=tables.shared), checked, tables.report())


@contextmanager
def prepared(
    plan: RulePlan, access: ResourceAccess, folder: Path | None = None
) -> Iterator[PreparedRule]:
    """Prepare a rule whose tables are never refreshed, and remove them afterwards."""
    with JobTables(access, plan.limits, folder) as tables:
        yield prepare(plan, tables, is_final=True)
