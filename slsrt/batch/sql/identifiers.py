"""Keeping as text the inferred columns that hold versions or ids, and only look like numbers.

A column's own values cannot tell: `1.1` is harmless until a query matches it with `'1.10'`.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import TypeAlias

from sqlglot.helper import is_float

from slsrt.batch.schema import Schema, base_type
from slsrt.batch.sql.inference import Findings, Spellings
from slsrt.batch.sql.uses import ColumnUses, Match

TableColumn: TypeAlias = tuple[str, str]
"""It names a table and one of its columns."""


def find_identifiers(
    uses: ColumnUses, schemas: Mapping[str, Schema], findings: Mapping[str, Findings]
) -> set[TableColumn]:
    """Return the columns that were inferred as numbers, and must be text for this query."""
    types = {
        (table, name): base_type(type_)
        for table, schema in schemas.items()
        for name, type_ in schema.columns.items()
    }
    numbers = {
        (table, name): findings[table][name]
        for (table, name), type_ in types.items()
        if table in findings and type_ in ("BIGINT", "DOUBLE")
    }
    found = {
        column
        for column, each in numbers.items()
        if each.may_be_versions
        and uses.text_would_do(column[1].lower(), sorts_as_text=len(each.whole_lengths) == 1)
    }
    texts = {column for column, type_ in types.items() if type_ in ("STRING", "VARCHAR", "CHAR")}
    matches = [
        (match, columns)
        for match in dict.fromkeys(uses.matches())
        for columns in _columns_of(match, list(types))
    ]
    while True:  # A column that becomes text may be matched with further ones.
        count = len(found)
        for match, columns in matches:
            own = {column: numbers[column] for column in columns if column in numbers}
            meets_text = any(column in texts or column in found for column in columns)
            found.update(_merging(match, own, meets_text=meets_text))
        if len(found) == count:
            return found


def _columns_of(match: Match, columns: Sequence[TableColumn]) -> Iterator[list[TableColumn]]:
    groups = [{name.lower()} for _, name in columns] if match.names is None else [match.names]
    return ([column for column in columns if column[1].lower() in names] for names in groups)


def _merging(
    match: Match, numbers: Mapping[TableColumn, Spellings], *, meets_text: bool
) -> Iterator[TableColumn]:
    """SQL compares a number with text as doubles, which hold neither padding nor a long id."""
    if match.is_exclusion and not all(map(is_float, match.texts)):
        yield from numbers  # As a double, the text in `n <> '-'` is NULL, and no row would pass.
        return
    together = Spellings()
    for text in match.texts:
        quoted = Spellings()
        quoted.add({text})
        together.merge(quoted)
    meets_long_id = meets_text or together.has_long_integers
    for spellings in numbers.values():
        together.merge(spellings)
    if match.is_union and together.has_measures:  # Two tables may well round them differently.
        return
    meets_padding = meets_text or together.is_unevenly_padded
    for column, each in numbers.items():
        if (each.has_doubles and meets_padding) or (each.has_long_integers and meets_long_id):
            yield column
