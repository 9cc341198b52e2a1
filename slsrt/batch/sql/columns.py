"""Settling the columns of a query's tables, reading pruned partitions only where it must."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Final

from sqlglot import exp

from slsrt.batch.job import BatchJob
from slsrt.batch.partitions import Partition
from slsrt.batch.schema import Schema
from slsrt.batch.splits import Split, Stretch, split_by_count
from slsrt.batch.sql.binding import BoundQuery, bind, declare_tables
from slsrt.batch.sql.identifiers import TableColumn, find_identifiers
from slsrt.batch.sql.inference import Findings, InferenceTask, Spellings, merge_findings, schema_of
from slsrt.batch.sql.ordering import find_missorted
from slsrt.batch.sql.plan import TablePlan
from slsrt.batch.sql.query import (
    names_that_may_be_outer,
    quotes_as_text,
    reads_by_table,
    uses_unnamed_columns,
)
from slsrt.batch.sql.uses import ColumnUses
from slsrt.captures.options import ReadOptions
from slsrt.sql.database import Session
from slsrt.sql.errors import QueryError
from slsrt.sql.parsing import Query

_GROWTH: Final = 16
"""Each look for a column takes this many times more pruned partitions than the last."""


@dataclass(frozen=True, slots=True)
class Binder:
    job: BatchJob
    query: Query
    session: Session
    newest: Mapping[str, str | None]
    reading: ReadOptions

    def bind(self, plans: Sequence[TablePlan]) -> BoundQuery:
        """Bind the query. A column that only pruned partitions have is NULL, and not unknown."""
        schemas = self._schemas(plans)
        # The newest partition is the likeliest to have every column.
        unread = {
            plan.name: sorted(plan.table.pruned, key=lambda each: each.location, reverse=True)
            for plan in plans
        }
        count = 1
        while True:
            doubtful = [each for each in plans if self._is_doubtful(each, schemas[each.name])]
            if not any(unread[plan.name] for plan in doubtful):
                try:
                    return self._bind(schemas)
                except QueryError as error:
                    if not (self._may_lack_columns(error) and any(unread.values())):
                        raise
                doubtful = list(plans)
            for plan in doubtful:
                if partitions := unread[plan.name][:count]:
                    schemas[plan.name] = self._widened(plan, schemas[plan.name], partitions)
                    del unread[plan.name][:count]
            count *= _GROWTH

    def _bind(self, schemas: Mapping[str, Schema]) -> BoundQuery:
        bound = bind(self.query, declare_tables(self.newest, schemas), schemas, self.session)
        for column in (column for schema in schemas.values() for column in schema.columns):
            if quotes_as_text(self.query, column):
                self._say(f'"{column}" is text in MaxCompute SQL; for the column, write `{column}`')
        return bound

    def _schemas(self, plans: Sequence[TablePlan]) -> dict[str, Schema]:
        findings = {plan.name: self._findings(plan) for plan in plans if not plan.table.schema}
        schemas = {
            name: table.schema or schema_of(findings[name], table.partition_columns)
            for name, table, *_ in plans
        }
        with self.query.refusing():
            uses = ColumnUses(self.query.tree)
            identifiers = find_identifiers(uses, schemas, findings)
            for name, column in identifiers:
                schemas[name] = Schema(schemas[name].columns | {column: "STRING"})
            missorted = find_missorted(uses, schemas, findings)
        for plan in plans:
            self._explain_columns(plan, findings.get(plan.name, {}), identifiers)
        for name, column in missorted:
            self._say(
                f"{name}.{column} is STRING, so it sorts as text, with 9 after 10; "
                "for the order of its numbers, CAST it or give it a schema"
            )
        return schemas

    def _findings(self, plan: TablePlan) -> Findings:
        found = self._infer(plan.headers, plan.splits)
        overruled = {name.lower() for name in plan.table.partition_columns}
        return {
            name: Spellings() if name.lower() in overruled else spellings
            for name, spellings in found.items()
        }

    def _explain_columns(
        self, plan: TablePlan, findings: Findings, identifiers: Collection[TableColumn]
    ) -> None:
        wanted = self._wanted()
        partition_columns = {name.lower() for name in plan.table.partition_columns}
        for name, spellings in findings.items():
            if wanted is not None and name.lower() not in wanted:
                continue
            if name.lower() in partition_columns:
                self._say(
                    f"{plan.name}.{name} is a partition column, so its folder's value overrules "
                    "the records' own field of that name"
                )
            elif (plan.name, name) in identifiers or (
                spellings.is_ambiguous and not spellings.is_quoted
            ):
                self._say(
                    f"{plan.name}.{name} is STRING, since as numbers its values might merge, as "
                    "1.10 and 1.1 would, or be compared with text; for a number, CAST it"
                )

    def _is_doubtful(self, plan: TablePlan, schema: Schema) -> bool:
        """Say whether the query might bind, but wrongly, for want of a pruned column."""
        if plan.table.schema:
            return False
        columns = {name.lower() for name in schema.columns}
        is_bare = columns <= {name.lower() for name in plan.table.partition_columns}
        if is_bare and uses_unnamed_columns(self.query.tree):
            return True
        reads = reads_by_table(self.query, self.newest)[plan.name]
        return any(names_that_may_be_outer(read) - columns for read in reads)

    def _may_lack_columns(self, error: QueryError) -> bool:
        is_miscounted = error.code == "argument-count" and uses_unnamed_columns(self.query.tree)
        return is_miscounted or error.code == "unknown-column"

    def _widened(self, plan: TablePlan, schema: Schema, pruned: Sequence[Partition]) -> Schema:
        table = plan.table.with_only(pruned)
        if not table.schema:
            sources = list(table.open(self.reading, self.job.scratch))
            stretches = [Stretch.whole(table, source) for source in sources]
            shares = split_by_count(stretches, self.job.scheduler.environment.slots())
            headers = [column for source in sources for column in source.header]
            found = self._infer(headers, [Split.of(share) for share in shares if share])
            last = plan.table.partition_columns
            own = {name: type_ for name, type_ in schema.columns.items() if name not in last}
            known = {name.lower() for name in schema.columns}
            added = schema_of(found, table.partition_columns).columns.items()
            own |= {name: type_ for name, type_ in added if name.lower() not in known}
            schema = Schema(own).with_text_columns(last)
        return schema.with_text_columns(table.partition_columns)

    def _infer(self, headers: Sequence[str], splits: Sequence[Split]) -> Findings:
        wanted = self._wanted()
        tasks = [InferenceTask(split, wanted) for split in splits]
        results = self.job.scheduler.prepare("inference", tasks) if tasks else []
        return merge_findings(headers, [each.value for each in results])

    def _wanted(self) -> frozenset[str] | None:
        """Return the names of the columns that the query may use, or None if it may use any."""
        if uses_unnamed_columns(self.query.tree):
            return None
        return frozenset(name.name.lower() for name in self.query.tree.find_all(exp.Identifier))

    def _say(self, notice: str) -> None:
        self.job.scheduler.environment.on_notice(notice)
