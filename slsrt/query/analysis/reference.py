"""The reference page of the SQL that analyses a search's hits."""

from typing import Final

from slsrt.core.reference import render
from slsrt.query.analysis.functions import SQL_SCALARS, declarations
from slsrt.rules.reference.spl import function_families
from slsrt.sql.reference import families_of

_INTRODUCTION: Final = """\
[Analysis](analysis.md) describes columns, types and limits. SQL has every operator and function
of [SPL's reference](spl-functions.md), and also what this page lists, which has the last word on
time zones. Anything else is refused.

An example is a whole query with its rows, or else what follows `SELECT` with its one value. `log`
has three logs from the last minute, and two from a day before. A scalar function gives null if an
argument is null, and its example shows the text of the value.

In a signature, `?` or `[x]` marks an optional parameter, and `...` one that repeats. `any` and
`scalar` are as in SPL's reference, and `comparable` is a type whose values have an order."""


def reference_page() -> str:
    families = families_of(declarations())
    ordered = {"Clauses": families.pop("Clauses"), **families, **function_families(SQL_SCALARS)}
    return render("Analysis reference", _INTRODUCTION, "sql", ordered)
