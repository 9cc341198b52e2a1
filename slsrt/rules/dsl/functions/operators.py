"""Operator functions."""

from typing import Any

from slsrt.core.examples import Example, ExpectedFate
from slsrt.rules.codegen.operands import Operand, either
from slsrt.rules.dsl.declarations.parameters import Integer
from slsrt.rules.dsl.declarations.registry import Inliner, function
from slsrt.rules.dsl.generate.expressions import ExpressionWriter
from slsrt.rules.dsl.tree import Expression, fixed_values
from slsrt.rules.limits import check_size

_FALSE_TEXT = (
    'Examples treat the text "False" or "None" as false, but the syntax page makes all '
    "non-empty text true. The syntax page is followed."
)
_LAZY = "An argument that cannot change the result is not evaluated, so it cannot fail."
_NO_COERCION = (
    "The syntax page compares a field with a number, but the function's page requires one "
    "type. The function's page is followed: convert the field with ct_int."
)


def _inline_if(writer: ExpressionWriter, condition: Expression, *choices: Expression) -> Operand:
    variable, values = writer.code.name(), []
    test = writer.operand(condition)
    writer.report_branch(condition, test)
    for header, choice in zip((f"if {test}", "else"), choices, strict=True):
        with writer.code.block(header), writer.fields.aside():
            values.append(writer.operand(choice))
            writer.code.line(f"{variable} = {values[-1]}")
    return either(variable, *values)


@function(
    Example('op_if(v("token"), "member", "guest")', "guest"),
    Example('op_if(v("retries"), "again", "first")', "again", {"retries": "0"}),
    spl="operators.choose",
    lazy=True,
    inline=_inline_if,
    inferred=_LAZY,
)
def op_if(condition: Any, expression1: Any, expression2: Any) -> Any:
    """The first expression if the condition is true, or else the second."""
    return expression1 if condition else expression2


def _inline_ifnull(writer: ExpressionWriter, *values: Expression) -> Operand:
    return writer.first_present(values)


@function(
    Example('op_ifnull(v("nick"), v("name"), "nobody")', "", {"name": ""}),
    spl="operators.first_present",
    lazy=True,
    inline=_inline_ifnull,
    inferred=_LAZY,
)
def op_ifnull(expression1: Any, *expressions: Any) -> Any:
    """The first value that is not None. Empty text and 0 count as values."""
    if expression1 is not None:
        return expression1
    return next((value for value in expressions if value is not None), None)


@function(
    Example('op_coalesce(v("real_ip"), v("peer"))', "192.0.2.9", {"peer": "192.0.2.9"}),
    spl="operators.first_present",
    lazy=True,
    inline=_inline_ifnull,
)
def op_coalesce(expression1: Any, *expressions: Any) -> Any:
    """The same as op_ifnull."""
    return op_ifnull(expression1, *expressions)


@function(
    Example('op_nullif(v("user"), "-")', None, {"user": "-"}),
    Example('op_nullif(v("user"), "-")', "root", {"user": "root"}),
    spl="operators.unless_equal",
)
def op_nullif(expression1: Any, expression2: Any) -> Any:
    """None if the two values are equal, or else the first."""
    return None if expression1 == expression2 else expression1


def _inline_logic(*, is_or: bool) -> Inliner:
    return lambda writer, *values: Operand(
        f"(True if {writer.connect(values, is_or=is_or)} else False)", bool
    )


@function(
    Example('op_and(v("a"), v("b"))', "false", {"a": "1", "b": ""}),
    spl="operators.all_true",
    lazy=True,
    inline=_inline_logic(is_or=False),
    inferred=_LAZY,
    disputed=_FALSE_TEXT,
)
def op_and(value1: Any, *values: Any) -> bool:
    """Whether every value is true."""
    return bool(value1) and all(values)


@function(
    Example('op_or(v("a"), v("b"))', "true", {"b": "no"}),
    spl="operators.any_true",
    lazy=True,
    inline=_inline_logic(is_or=True),
    inferred=_LAZY,
    disputed=_FALSE_TEXT,
)
def op_or(expression1: Any, *expressions: Any) -> bool:
    """Whether any value is true. For the value itself, use op_coalesce."""
    return bool(expression1) or any(expressions)


@function(
    Example('op_not(v("referer"))', "true", {"referer": ""}),
    spl="operators.is_false",
    inline="not {}",
    disputed=_FALSE_TEXT,
)
def op_not(expression: Any) -> bool:
    """Whether the value is false: None, False, zero or empty."""
    return not expression


@function(
    Example('op_eq(v("status"), "404")', "true", {"status": "404"}),
    Example('op_eq(v("status"), 404)', "false", {"status": "404"}),
    spl="operators.equal",
    compares="==",
)
def op_eq(value1: Any, value2: Any) -> bool:
    """Whether the values are equal. Text never equals a number."""
    return bool(value1 == value2)


@function(
    Example('op_ne(v("method"), "GET")', "true", {"method": "PUT"}),
    spl="operators.unequal",
    compares="!=",
)
def op_ne(value1: Any, value2: Any) -> bool:
    """Whether the values differ."""
    return bool(value1 != value2)


@function(
    Example('op_ge(ct_int(v("status")), 500)', "true", {"status": "500"}),
    spl="operators.at_least",
    compares=">=",
    disputed=_NO_COERCION,
)
def op_ge(value1: Any, value2: Any) -> bool:
    """Whether the first value is at least the second. They must be of one type."""
    return bool(value1 >= value2)


@function(
    Example('op_gt(v("a"), v("b"))', "true", {"a": "9", "b": "10"}),
    Example('op_gt(v("a"), 10)', ExpectedFate.FAILS, {"a": "9"}),
    spl="operators.above",
    compares=">",
    disputed=_NO_COERCION,
)
def op_gt(value1: Any, value2: Any) -> bool:
    """Whether the first value is above the second. Two fields compare as text."""
    return bool(value1 > value2)


@function(
    Example('op_le(ct_float(v("load")), 1)', "true", {"load": "0.7"}),
    spl="operators.at_most",
    compares="<=",
    disputed=_NO_COERCION,
)
def op_le(value1: Any, value2: Any) -> bool:
    """Whether the first value is at most the second. They must be of one type."""
    return bool(value1 <= value2)


@function(
    Example('op_lt(v("day"), "2025-04-01")', "true", {"day": "2025-03-09"}),
    spl="operators.below",
    compares="<",
    disputed=_NO_COERCION,
)
def op_lt(value1: Any, value2: Any) -> bool:
    """Whether the first value is below the second. They must be of one type."""
    return bool(value1 < value2)


@function(
    Example('op_len(v("ids"))', "6", {"ids": "[7, 8]"}),
    Example('op_len(json_parse(v("ids")))', "2", {"ids": "[7, 8]"}),
    spl="operators.length",
    inline="len({})",
)
def op_len(value: Any) -> int:
    """The number of characters in text, or of items in a list or dictionary."""
    return len(value)


def _inline_membership(test: str) -> Inliner:
    def inline(writer: ExpressionWriter, container: Expression, element: Expression) -> Operand:
        whole, sought = writer.operand(container), writer.operand(element)
        writer.report_members(container, sought)
        return writer.result(f"{sought} {test} {whole}", bool)

    return inline


@function(
    Example('op_in(["PUT", "POST"], v("method"))', "true", {"method": "PUT"}),
    spl="operators.holds",
    inline=_inline_membership("in"),
)
def op_in(container: Any, element: Any) -> bool:
    """Whether text, a list or a dictionary holds the element. The container comes first."""
    return element in container


@function(
    Example('op_not_in(v("path"), "/admin")', "true", {"path": "/shop/cart"}),
    spl="operators.lacks",
    inline=_inline_membership("not in"),
)
def op_not_in(container: Any, element: Any) -> bool:
    """Whether text, a list or a dictionary lacks the element. The container comes first."""
    return element not in container


def _inline_op_slice(
    writer: ExpressionWriter, value: Expression, *bounds: Expression, **named: Expression
) -> Operand | None:
    if not 1 <= len(bounds) <= 3 or fixed_values(*named.values()) != [None] * len(named):
        return None
    whole, *parts = map(writer.operand, (value, *bounds))
    cut = ":".join(map(str, parts if len(parts) > 1 else ("", *parts)))
    return writer.result(f"{whole}[{cut}]", str if whole.type is str else None)


@function(
    Example('op_slice("checkout", 5)', "check"),
    Example('op_slice("checkout", 5, None)', "out"),
    Example("op_slice([1, 2, 3, 4], start=1, step=2)", "[2, 4]"),
    spl="operators.cut",
    inline=_inline_op_slice,
    disputed="The parameter table calls a lone bound the start, but the example uses it as the "
    "end. The example is followed, unless the bound is named.",
)
def op_slice(
    value: Any,
    *bounds: Integer | None,
    start: Integer | None = None,
    end: Integer | None = None,
    step: Integer | None = None,
) -> Any:
    """Part of text or a list. The bounds are `end`, or `start, end`, or `start, end, step`."""
    if start is None and end is None and step is None:
        return value[slice(*bounds)] if bounds else value[:]
    named = (start, end, step)
    if any(bound is not None for bound in named[: len(bounds)]):
        raise TypeError("a bound is given both by position and by name")
    return value[slice(*bounds, *named[len(bounds) :])]


def _inline_op_index(writer: ExpressionWriter, value: Expression, index: Expression) -> Operand:
    whole, position = writer.operand(value), writer.operand(index)
    if whole.type is dict:
        writer.report_members(value, position)
    return writer.result(f"{whole}[{position}]", str if whole.type is str else None)


@function(
    Example('op_index(v("status"), 0)', "5", {"status": "503"}),
    Example('op_index(str_split("a/b/c", "/"), op_neg(1))', "c"),
    spl="structured.item",
    inline=_inline_op_index,
)
def op_index(value: Any, index: Any) -> Any:
    """The character or item at an index, counted from 0, or the value of a dictionary's key."""
    return value[index]


@function(
    Example('op_add(v("a"), v("b"))', "12", {"a": "1", "b": "2"}),
    Example("op_add(1, 2, 0.5)", "3.5"),
    Example('op_add({"a": 1}, {"b": 2})', '{"a": 1, "b": 2}'),
    spl="operators.add",
    inferred="Dictionaries, which the page lists without an example, are merged.",
    disputed="The syntax page adds a number to a field, but the function's page requires one "
    "type. The function's page is followed: use op_sum for fields.",
)
def op_add(value1: Any, *values: Any) -> Any:
    """Add numbers, or join text or lists. Digits in text are joined, not added."""
    total = value1
    for value in values:
        total = total | value if isinstance(total, dict) else total + value
        if hasattr(total, "__len__"):
            check_size(len(total), "the joined value")
    return total


@function(Example('op_max(ct_int(v("wait")), 0)', "0", {"wait": "-3"}), spl="operators.greatest")
def op_max(value1: Any, *values: Any) -> Any:
    """The greatest of values of one type, or of the items of one list."""
    return max(value1, *values)


@function(Example('op_min(v("a"), v("b"))', "10", {"a": "9", "b": "10"}), spl="operators.least")
def op_min(value1: Any, *values: Any) -> Any:
    """The least of values of one type, or of the items of one list. Fields compare as text."""
    return min(value1, *values)
