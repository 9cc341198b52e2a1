"""Operators."""

import itertools
import re
from collections.abc import Sequence
from decimal import ROUND_HALF_UP, Context, Decimal
from typing import Final

from sqlglot import exp

from slsrt.core.signatures import Type
from slsrt.sql.calls import Call
from slsrt.sql.catalog import FAILS, REFUSED, Family, gives
from slsrt.sql.errors import BadArgument, InvalidValue
from slsrt.sql.maxcompute.conversions import convert
from slsrt.sql.maxcompute.functions import CATALOG
from slsrt.sql.maxcompute.types import (
    DECIMAL,
    DOUBLE,
    INT,
    MOST_DIGITS,
    STRING,
    TIMES,
    decimal,
    digits_of,
    storage,
)
from slsrt.sql.values import BIGINT, BOOLEAN, Value, fill, text_value

declare = Family(CATALOG, "Operators")

EXACT: Final = Context(prec=4 * MOST_DIGITS, rounding=ROUND_HALF_UP)

_DECIMAL_OPERATIONS: Final = {"*": EXACT.multiply, "/": EXACT.divide, "%": EXACT.remainder}
_INTERVAL_UNITS: Final = ("year", "month", "day", "hour", "minute", "second")
_EXACT_IN_DOUBLE: Final = 2**53
_BY_ZERO: Final = "CASE WHEN $1 <> 0 THEN {} WHEN $1 = 0 AND $0 IS NOT NULL THEN invalid('{}') END"


def fitted(value: Decimal, digits: int, places: int) -> Decimal:
    rounded = EXACT.quantize(value, Decimal(1).scaleb(-places))
    if rounded.adjusted() >= digits - places and rounded:
        raise BadArgument(f"the result is too large for decimal({digits}, {places})")
    return rounded


def _calculate(operator: str, a: Decimal, b: Decimal, digits: int, places: int) -> Decimal:
    if operator != "*" and not b:
        raise InvalidValue("division by zero")
    return fitted(_DECIMAL_OPERATIONS[operator](a, b), digits, places)


def sizes(type_: Type) -> list[Value]:
    """Pass a decimal type's digits and places to a Python function."""
    return [Value(part.name, INT) for part in type_.parameters]


def _arithmetic(call: Call, operator: str, result: Type | None) -> Value:
    """The operands keep their own types until here, since a decimal's digits depend on both."""
    given = [each.type for each in call.arguments]
    if not (result := result or call.scope.dialect.unify("N", given)):
        raise call.refusal(f"({given[0]}, {given[1]}) are not both numbers", "add a CAST")
    if result.name != "decimal":
        template = f"$0 {operator} $1"
        template = _BY_ZERO.format(template, "division by zero") if operator in "/%" else template
        return fill(template, result, *(convert(each, result) for each in call.arguments))
    (whole, places), (other_whole, other_places) = digits = list(map(digits_of, given))
    if operator in "+-":
        result = decimal(max(whole, other_whole) + 1, max(places, other_places))
        operands = (convert(each, result) for each in call.arguments)
        return fill(f"CAST($0 {operator} $1 AS {storage(result)})", result, *operands)
    if operator != "%":
        product = decimal(whole + other_whole, places + other_places)
        result = product if operator == "*" else DECIMAL
    exact = map(convert, call.arguments, itertools.starmap(decimal, digits))
    return call.python(_calculate, [text_value(operator, STRING), *exact, *sizes(result)], result)


@declare.form(
    "(any, any) -> N",
    gives("1 + 2", 3),
    gives("'1.5' - 1", 0.5),
    gives("0.1BD + 0.2BD", 0.3),
    gives("DATETIME '2024-01-31 10:00:00' + INTERVAL 1 MONTH", "2024-02-29 10:00:00"),
    gives("2147483647 + 1", FAILS),
    gives("true + 1", REFUSED),
    names="+, -",
    usage="a + b\na - b",
)
def add(call: Call) -> Value:
    """Add or subtract numbers, or move a time by an interval. Overflow fails the query."""
    time, other = call.arguments
    if other.type.name != "interval":
        return _arithmetic(call, call.name, None)
    if time.type not in TIMES:
        raise call.refusal(f"an interval moves a time, and not {time.type}", "add a CAST")
    return call.fill(f"CAST($0 {call.name} $1 AS {storage(time.type)})", time.type)


@declare.form(
    "(any, any) -> N",
    gives("-7 % 3", -1),
    gives("7 % 0", None),
    gives("CAST('200.5' AS DECIMAL) * CAST('1.5' AS DECIMAL)", 300.75),
    names="*, %",
    usage="a * b\na % b",
)
def multiply(call: Call) -> Value:
    """Multiply, or take the remainder, which has the sign of `a` and is invalid if `b` is 0."""
    return _arithmetic(call, call.name, None)


@declare.form(
    "(any, any) -> double",
    gives("7 / 2", 3.5),
    gives("1 / 0", None),
    gives("CAST(2BD / 3 AS STRING)", "0.666666666666666667"),
    names="/",
    usage="a / b",
    inferred="A quotient of decimals has 18 places.",
)
def divide(call: Call) -> Value:
    """Divide, giving a double unless either is a decimal. Division by zero is invalid."""
    common = call.scope.dialect.unify("N", [each.type for each in call.arguments])
    return _arithmetic(call, "/", DOUBLE if common and common.name != "decimal" else None)


declare.template(
    "DIV",
    {"(I, I) -> I": _BY_ZERO.format("$0 // $1", "division by zero")},
    "Divide integers, and drop the fraction.",
    gives("-7 DIV 2", -3),
    usage="a DIV b",
)
declare.template(
    "unary -, negative",
    {"(N) -> N": "-$0"},
    "Change the sign.",
    gives("-(1 + 1)", -2),
    usage="-a\nnegative(a)",
)
declare.template(
    "unary +, positive",
    {"(N) -> N": "$0"},
    "The number itself.",
    gives("+'2'", 2.0),
    usage="+a\npositive(a)",
)
for _operator, _template, _word, _result in (
    ("&", "$0 & $1", "AND", 4),
    ("|", "$0 | $1", "OR", 7),
    ("^", "xor($0, $1)", "XOR", 3),
):
    declare.template(
        _operator,
        {"(I, I) -> I": _template},
        f"The bitwise {_word} of integers.",
        gives(f"6 {_operator} 5", _result),
        usage=f"a {_operator} b",
    )
declare.template("~", {"(I) -> I": "~$0"}, "Invert each bit.", gives("~5", -6), usage="~a")


@declare.form(
    "(any, any) -> boolean",
    gives("'10' > 9", True),
    gives("'10' > '9'", False),
    gives("DATETIME '2024-03-09 10:00:00' >= '2024-03-09'", True),
    gives("1 = NULL", None),
    gives("NULL <=> NULL", True),
    gives("1 IS DISTINCT FROM NULL", True),
    gives("1234567890123456789 = '1234567890123456788'", False),
    gives("true = 1", REFUSED),
    names="=, <>, <, <=, >, >=, <=>, IS DISTINCT FROM",
    usage="a = b\na <> b\na != b\na < b\na <= b\na > b\na >= b\n"
    "a <=> b\na IS [NOT] DISTINCT FROM b",
    inferred="An integer and a quoted integer of over 53 bits are compared exactly. The service "
    "would make doubles of both.",
)
def compare(call: Call) -> Value:
    """Compare as a `comparable` type. For `<=>` and DISTINCT, NULL is a value like any other."""
    operator = "IS NOT DISTINCT FROM" if call.name == "<=>" else call.name
    return fill(f"$0 {operator} $1", BOOLEAN, *_compared(call, call.arguments))


def _compared(call: Call, values: Sequence[Value]) -> list[Value]:
    """A column of long ids is inferred to be BIGINT, where the real table may well have text."""
    if any(value.type == BIGINT for value in values):
        values = [convert(each, BIGINT) if _is_long_id(each.constant) else each for each in values]
    return call.scope.dialect.unified("C", values, call.node)


def _is_long_id(constant: object) -> bool:
    if not (isinstance(constant, str) and re.fullmatch("-?[0-9]{16,19}", constant)):
        return False
    return _EXACT_IN_DOUBLE <= abs(int(constant)) < 2**63


@declare.form(
    "(any, any...) -> boolean",
    gives("'2' IN (1, 2)", True),
    gives("3 NOT IN (1, NULL)", None),
    gives("(1, 'a') IN ((1, 'a'), (2, 'b'))", True),
    names="IN",
    usage="a [NOT] IN (b, ...)",
)
def in_(call: Call) -> Value:
    """Whether `a` equals any of the others."""
    sought, *others = _compared(call, call.arguments)
    return fill("$0 IN ($others)", BOOLEAN, sought, others=others)


@declare.form(
    "(any, any, any) -> boolean",
    gives("2 BETWEEN 1 AND '2'", True),
    gives("0 BETWEEN 1 AND NULL", None),
    names="BETWEEN",
    usage="a [NOT] BETWEEN low AND high",
)
def between(call: Call) -> Value:
    """Whether `a` lies in a range, with both its ends. It is NULL if any of the three is."""
    template = "CASE WHEN $1 IS NOT NULL AND $2 IS NOT NULL THEN $0 BETWEEN $1 AND $2 END"
    return fill(template, BOOLEAN, *_compared(call, call.arguments))


declare.template(
    "IS NULL, isnull",
    {"(any) -> boolean": "$0 IS NULL"},
    "Whether a value is NULL.",
    gives("'' IS NOT NULL", True),
    usage="a IS [NOT] NULL\nisnull(a)",
)
for _word in "TRUE", "FALSE":
    declare.template(
        f"IS {_word}",
        {"(boolean) -> boolean": f"$0 IS {_word}"},
        f"Whether a condition is {_word.lower()}. It is never NULL.",
        gives(f"NULL IS {_word}", False),
        usage=f"a IS [NOT] {_word}",
    )
declare.template(
    "NOT",
    {"(boolean) -> boolean": "NOT $0"},
    "The opposite.",
    gives("NOT 1 > 2", True),
    usage="NOT a",
)


@declare.form(
    "(boolean...) -> boolean",
    gives("NULL AND false", False),
    gives("NULL OR false", None),
    gives("1 AND true", REFUSED),
    names="AND, OR",
    usage="a AND b\na OR b",
)
def connect(call: Call) -> Value:
    """Join conditions. NULL stands for one that is not known."""
    return call.fill(f" {call.name} ".join(f"${place}" for place in range(len(call.arguments))))


@declare.form(
    "(string, string, string?) -> boolean",
    gives("'abc' LIKE 'a_%'", True),
    gives(r"'axb' LIKE 'a\\%b'", False),
    gives("'a%' NOT LIKE 'a!%' ESCAPE '!'", False),
    names="LIKE, NOT LIKE",
    usage="text [NOT] LIKE pattern [ESCAPE character]",
)
def like(call: Call) -> Value:
    """Match the whole text. `%` is any run, `_` any character, and a backslash escapes them."""
    escape, pattern = call.constant(2, "\\"), call.arguments[1].constant
    if len(escape.encode()) != 1:
        raise call.refusal("ESCAPE takes one ASCII character")
    if isinstance(pattern, str) and escape not in pattern:  # DuckDB is much quicker without it.
        return call.fill(f"$0 {call.name} $1")
    return call.fill(f"$0 {call.name} $1 ESCAPE $escape", escape=text_value(escape))


@declare.form(
    "(count: any, unit: string) -> interval",
    gives("DATE '2024-03-01' - INTERVAL 1 DAY", "2024-02-29"),
    gives("getdate() - INTERVAL 1.5 DAY", REFUSED),
    names="INTERVAL",
    usage="INTERVAL count {YEAR | MONTH | DAY | HOUR | MINUTE | SECOND}",
)
def interval(call: Call) -> Value:
    """A length of time, to add to a time or take from it."""
    count, unit = str(call.constant(0)), call.constant(1).lower().removesuffix("s")
    if not re.fullmatch("-?[0-9]{1,9}", count) or unit not in _INTERVAL_UNITS:
        raise call.refusal(f"write a whole number, and then one of {', '.join(_INTERVAL_UNITS)}")
    if not isinstance(call.node.parent, exp.Add | exp.Sub):
        raise call.refusal("it stands only after a time and + or -")
    return call.fill(f"to_{unit}s({count})")
