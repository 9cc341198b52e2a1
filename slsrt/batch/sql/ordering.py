"""Keeping a query from sorting as text the numbers of a table that has no schema.

Every field of a log is text, and `max` of such a column would put 99 above 628.
"""

from collections.abc import Iterator, Mapping

from sqlglot import exp

from slsrt.batch.schema import Schema, base_type
from slsrt.batch.sql.inference import Findings, Spellings
from slsrt.batch.sql.uses import ColumnUses
from slsrt.sql.errors import Refusal


def unquote_sorted(
    uses: ColumnUses, schemas: Mapping[str, Schema], findings: Mapping[str, Findings]
) -> None:
    """Let the quoted numbers that would be sorted wrongly be typed as any others are."""
    for _, spellings in _missorted(uses, schemas, findings):
        spellings.is_quoted = False


def refuse_missorting(
    uses: ColumnUses, schemas: Mapping[str, Schema], findings: Mapping[str, Findings]
) -> None:
    """Refuse to sort numbers that must stay text, such as `1.10` and `1.1`, or any beside `-`."""
    for column, _ in _missorted(uses, schemas, findings):
        message = f"{column.name} holds numbers, but is STRING, so 9 would sort after 10"
        mend = f"write CAST({column.sql('hive')} AS DOUBLE), or AS STRING to sort it as text"
        raise Refusal(column, "text-order", message, mend)


def _missorted(
    uses: ColumnUses, schemas: Mapping[str, Schema], findings: Mapping[str, Findings]
) -> Iterator[tuple[exp.Column, Spellings]]:
    texts = [
        (name.lower(), findings.get(table, {}).get(name))
        for table, schema in schemas.items()
        for name, type_ in schema.columns.items()
        if base_type(type_) == "STRING"
    ]
    for column in uses.sorted_columns({name for name, _ in texts}):
        for name, spellings in texts:
            if name == column.name.lower() and spellings and spellings.missorts_as_text:
                yield column, spellings
