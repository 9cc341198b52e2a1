"""The service's SQL: Presto's grammar, with SPL's types and scalar functions."""

import functools
from collections.abc import Sequence
from typing import ClassVar, Final

from sqlglot import exp
from sqlglot.dialects.presto import Presto
from sqlglot.parser import Parser as BaseParser
from sqlglot.tokenizer_core import TokenType

from slsrt.core.signatures import Type
from slsrt.query.analysis.functions import declarations, scalar_functions
from slsrt.query.analysis.functions.series import padded
from slsrt.query.analysis.scalars import ScalarOperation, Scalars, constant, may_fail
from slsrt.query.analysis.storage import storage
from slsrt.query.hits import TimeRange
from slsrt.rules.context import Context
from slsrt.rules.spl import grammar, registry, types
from slsrt.rules.spl.errors import Extent, ScriptError
from slsrt.sql.calls import Call
from slsrt.sql.catalog import Catalog, Declaration, Overload
from slsrt.sql.dialect import Dialect
from slsrt.sql.errors import Refusal
from slsrt.sql.parsing import AsWrittenParser
from slsrt.sql.scope import Relation
from slsrt.sql.values import LambdaValue, Value

# These are sqlglot's names for two of SPL's types.
_TYPE_NAMES: Final = {"float": "real", "int128": "hugeint"}
# The checker's names for the operators that SPL spells in lower case.
_KEYWORDS: Final = ("AND", "OR", "NOT", "IN", "BETWEEN", "CASE", "LIKE", "ILIKE", "IS NULL")
# SPL's own cast would turn a time with an offset into UTC.
_TIME_READERS: Final = {types.TIMESTAMP: "from_iso8601_timestamp", types.DATE: "from_iso8601_date"}
_PRIVATE: Final = "the service's database for it is private"
_MENDS: Final = {
    "ip_to_city_geo": "use ip_to_geo",
    **{f"mobile_{place}": _PRIVATE for place in ("province", "city", "carrier")},
    **{f"security_check_{kind}": _PRIVATE for kind in ("ip", "domain", "url")},
    "histogram_u": "write UNNEST over histogram",
    "numeric_histogram_u": "write UNNEST over numeric_histogram",
    "ifnull": "use coalesce",
    "nvl": "use coalesce",
    "median": "write approx_percentile(x, 0.5)",
}


class _Grammar(Presto):
    class Parser(AsWrittenParser):
        VALUES_FOLLOWED_BY_PAREN = False
        ARRAY_CONSTRUCTORS: ClassVar = {"ARRAY": exp.Array}
        TABLE_ALIAS_TOKENS = BaseParser.TABLE_ALIAS_TOKENS | {TokenType.ANTI, TokenType.SEMI}
        FUNCTION_PARSERS: ClassVar = AsWrittenParser.FUNCTION_PARSERS | {
            "SUBSTRING": BaseParser.FUNCTION_PARSERS["SUBSTRING"]
        }
        NO_PAREN_FUNCTIONS: ClassVar = AsWrittenParser.NO_PAREN_FUNCTIONS | {
            TokenType.LOCALTIMESTAMP: exp.CurrentTimestamp
        }


GRAMMAR: Final = _Grammar()


def _scalar(call: Call) -> Value:
    dialect = call.scope.dialect
    assert isinstance(dialect, LogDialect)
    operation = ScalarOperation(call.name.lower())
    return dialect.scalars.apply(operation, call.arguments, call.node, call.scope.keys)


@functools.cache
def _catalog() -> Catalog:
    """Add the scalar functions. Only a lambda needs the checker to know their signatures."""
    catalog = Catalog()
    for declaration in declarations().declarations:
        catalog.add(declaration)
    for name in (*scalar_functions(), *_KEYWORDS):
        texts = (text for each in scalar_functions()[name.lower()] for text in each.signatures)
        signatures = [*(text for text in texts if "function(" in text), "(any?...) -> any"]
        overloads = tuple(Overload(text, form=_scalar) for text in signatures)
        catalog.add(Declaration((name,), "", overloads, "", ()))
    return catalog


class LogDialect(Dialect):
    """It serves one query, whose clock, time range and functions it holds."""

    grammar = GRAMMAR
    default_frame = "RANGE BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW"
    unnamed_column = "_col{}"
    mends = _MENDS

    storage = staticmethod(storage)

    def __init__(self, context: Context, time_range: TimeRange, *, is_spl: bool = False) -> None:
        """For `stats` it `is_spl`, and has only SPL's scalar functions, whose times are in UTC."""
        self.catalog = _catalog()
        declared = registry.functions if is_spl else scalar_functions
        self.scalars = Scalars(context, declared)
        self._time_range, self._is_spl = time_range, is_spl

    def literal(self, node: exp.Literal) -> Value:
        if node.is_string:
            return constant(node.name, types.VARCHAR)
        try:
            number = grammar.number_literal(node.name, Extent(0, 0))
        except (ScriptError, ValueError):
            message = f"{node.name[:40]} is not a number of any type"
            raise Refusal(node, "bad-number", message) from None
        return constant(number.value, number.type)

    def unify(self, variable: str, given: Sequence[Type]) -> Type | None:
        common = types.common_type_of(given)
        return None if common and variable in "EK" and not common.is_scalar else common

    def conversion_cost(self, source: Type, target: Type) -> int | None:
        if not types.converts(source, target):
            return None
        return (source != target) + (target == types.DOUBLE != source)

    def convert(self, value: Value, target: Type) -> Value:
        if value.type == target or isinstance(value, LambdaValue):
            return value
        return self.scalars.apply(ScalarOperation("cast", target), [value], exp.Null())

    def cast(self, value: Value, node: exp.Cast) -> Value:
        name = "try_cast" if isinstance(node, exp.TryCast) else "cast"
        try:
            target = _type_of(node.to)
        except ScriptError:
            message = f"the type {node.to.sql(GRAMMAR).lower()} is not supported"
            mend = "write round(x, places)" if node.to.is_type("decimal") else None
            raise Refusal(node, "unknown-type", message, mend) from None
        if types.HUGEINT.name in str(target):
            raise Refusal(node, "unknown-type", "SQL has no integer wider than bigint")
        is_own = value.type == types.VARCHAR and not self._is_spl
        reader = _TIME_READERS.get(target) if is_own else None
        return self.scalars.apply(ScalarOperation(name, target, reader), [value], node)

    def completed(self, relation: Relation, node: exp.Select) -> Relation:
        relation = padded(relation, node, self._time_range)
        if not (node.parent and may_fail(relation.sql)):
            return relation
        # DuckDB would move an outer condition in front of the one that guards it, but for a LIMIT.
        return Relation(f"SELECT * FROM ({relation.sql}) LIMIT {2**61}", relation.columns)


def _type_of(node: exp.DataType) -> Type:
    name = node.this.name.lower()
    parts = tuple(_type_of(part) for part in node.expressions if isinstance(part, exp.DataType))
    if len(parts) < len(node.expressions):
        name = ""  # No type takes a length or a precision.
    return grammar.named_type(_TYPE_NAMES.get(name, name), parts, Extent(0, 0))
