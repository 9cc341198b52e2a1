"""Finding where a query sorts as text the numbers of a table that has no schema.

Every field of a log is text, and so `max` of such a column puts 99 above 628, as in MaxCompute.
"""

from collections.abc import Mapping

from slsrt.batch.schema import Schema, base_type
from slsrt.batch.sql.identifiers import TableColumn
from slsrt.batch.sql.inference import Findings
from slsrt.batch.sql.uses import ColumnUses


def find_missorted(
    uses: ColumnUses, schemas: Mapping[str, Schema], findings: Mapping[str, Findings]
) -> list[TableColumn]:
    texts = [
        (table, name)
        for table, schema in schemas.items()
        for name, type_ in schema.columns.items()
        if base_type(type_) == "STRING"
    ]
    keys = set(uses.sorted_names({name.lower() for _, name in texts}))
    return [
        (table, name)
        for table, name in texts
        if name.lower() in keys
        and (spellings := findings.get(table, {}).get(name))
        and spellings.missorts_as_text
    ]
