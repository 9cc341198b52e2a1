"""The reference page of MaxCompute's SQL."""

from slsrt.core.reference import render
from slsrt.sql.maxcompute.dialect import MAXCOMPUTE
from slsrt.sql.reference import families_of

_INTRODUCTION = """\
[SQL](sql.md) describes scripts, types and conversions. Whatever this page lacks is refused.

An example is a whole query with its rows, or else what follows `SELECT` with its one value. A
function gives NULL if an argument is NULL, unless it says otherwise. *Invalid* means NULL, or a
failed query in [strict mode](sql.md#dirty-data).

In a signature, `?` marks an optional parameter and `...` one that repeats.
`function(any1, any2)` is a lambda, `x -> y`, whose result has the last of those types.

Each word below stands for several types. Arguments that share a word are converted to one type,
unless the function takes a mixed list, as `struct`, `map` and `decode` do. Numbered words, such as
`any1` and `any2`, may be different types.

| Word | Stands for |
|---|---|
| `any` | Any type. Text with a number or a time gives text |
| `scalar` | Likewise, but not an array, a map or a struct |
| `comparable` | A type that can be compared. Text with a number or a time becomes one |
| `number` | A number. Text becomes a `double` |
| `whole number` | A number or text, which is cut to a `bigint` |"""


def reference_page() -> str:
    return render("MaxCompute SQL functions", _INTRODUCTION, "sql", families_of(MAXCOMPUTE.catalog))
