"""Arithmetic functions. All but op_mul read numbers from text."""

import math
from collections.abc import Callable
from typing import Any

from slsrt.core.examples import Example, ExpectedFate
from slsrt.rules.codegen.operands import Operand
from slsrt.rules.dsl.declarations.parameters import Integer
from slsrt.rules.dsl.declarations.registry import Inliner, function
from slsrt.rules.dsl.declarations.values import Number, to_text
from slsrt.rules.dsl.generate.expressions import ExpressionWriter
from slsrt.rules.dsl.tree import Expression
from slsrt.rules.limits import INTEGER_DIGITS, TOO_MANY_DIGITS, check_size

_INTEGER_BITS = INTEGER_DIGITS * math.log2(10)


def check_bits(bits: float) -> None:
    if bits > _INTEGER_BITS:
        raise OverflowError(TOO_MANY_DIGITS)


@function(
    Example('op_sum(v("head"), v("body"), 2)', "1302", {"head": "300", "body": "1000"}),
    spl="numbers.total",
)
def op_sum(value1: Number, *values: Number) -> int | float:
    """The sum of the values."""
    # Not sum(), which rounds differently from Python 3.12 on.
    for value in values:
        value1 += value
    return value1


def _inline_operator(operator: str) -> Inliner:
    def inline(writer: ExpressionWriter, first: Expression, second: Expression) -> Operand:
        left, right = writer.operand(first), writer.operand(second)
        is_whole = left.is_always(int) and right.is_always(int)
        return writer.result(f"{left} {operator} {right}", int if is_whole else None)

    return inline


@function(
    Example('op_sub(v("end"), v("start"))', "2.5", {"start": "10", "end": "12.5"}),
    spl="numbers.difference",
    inline=_inline_operator("-"),
)
def op_sub(value1: Number, value2: Number) -> int | float:
    """The first value minus the second."""
    return value1 - value2


@function(
    Example('op_mul(ct_float(v("took")), 1000)', "250.0", {"took": "0.25"}),
    Example('op_mul(v("count"), 3)', "777", {"count": "7"}),
    spl="operators.multiply",
    disputed="The syntax page doubles a field with op_mul, but the tutorial shows the field's "
    "text repeated. The tutorial is followed: convert the field first.",
)
def op_mul(value1: Any, value2: Any) -> Any:
    """Multiply numbers, or repeat text or a list."""
    if isinstance(value1, int) and isinstance(value2, int):
        check_bits(value1.bit_length() + value2.bit_length() - 1)
    elif type(value1) is not float and type(value2) is not float:
        for repeated, times in ((value1, value2), (value2, value1)):
            if isinstance(times, int) and isinstance(repeated, (str, bytes, list, tuple)):
                size = len(repeated if isinstance(repeated, bytes) else to_text(repeated))
                check_size(size * times, "the repeated value")
    return value1 * value2


@function(
    Example('op_div_floor(v("millis"), 1000)', "1741523445", {"millis": "1741523445987"}),
    Example('op_div_floor(1, v("count"))', ExpectedFate.FAILS, {"count": "0"}),
    spl="numbers.floored",
    inline=_inline_operator("//"),
)
def op_div_floor(value1: Number, value2: Number) -> int | float:
    """The quotient, rounded down."""
    return value1 // value2


@function(
    Example('op_div_true(v("bytes"), 1024)', "1.5", {"bytes": "1536"}),
    spl="numbers.quotient",
    inline="{} / {}",
)
def op_div_true(value1: Number, value2: Number) -> float:
    """The quotient, as a floating-point number."""
    return value1 / value2


@function(
    Example('op_mod(v("user_id"), 16)', "10", {"user_id": "4106"}),
    spl="numbers.remainder",
    inline=_inline_operator("%"),
)
def op_mod(value1: Number, value2: Number) -> int | float:
    """The remainder, which has the sign of the divisor."""
    return value1 % value2


@function(Example('op_pow(2, v("attempt"))', "32", {"attempt": "5"}), spl="numbers.power")
def op_pow(value1: Number, value2: Number) -> int | float:
    """The first value to the power of the second."""
    if isinstance(value1, float) or isinstance(value2, float) or value2 < 0:
        return math.pow(value1, value2)
    if abs(value1) > 1:
        check_bits(math.log2(abs(value1)) * value2)
    return int(value1**value2)


@function(Example("op_neg(1)", "-1"), spl="numbers.negated")
def op_neg(value: Number) -> int | float:
    """The value with its sign changed. This is how a rule writes a negative number."""
    return -value


@function(Example('op_abs("-0.5")', "0.5"), spl="numbers.absolute")
def op_abs(value: Number) -> int | float:
    """The absolute value."""
    return abs(value)


@function(
    Example('op_round("3.14159", 3)', "3.142"),
    Example("op_round(2.5)", "2"),
    spl="numbers.rounded",
    inferred="As in Python, a tie goes to the even digit, and the result is an integer when "
    "no number of places is given.",
)
def op_round(value: Number, number: Integer | None = None) -> int | float:
    """The value rounded to a number of decimal places."""
    if number is None:
        return round(value)
    return round(value, max(number, -INTEGER_DIGITS - 1))


# The others have the same name in SPL.
_MATH_IN_SPL = {
    "ceil": "numbers.ceiling",
    "floor": "numbers.floor",
    "fabs": "abs(cast({0} as double))",
    "exp": None,
    "atanh": None,
}


def _declare_math(
    compute: Callable[[float], float], description: str, example: str, gives: str, **traits: str
) -> None:
    """Declare the `mat_` function that is the `math` module's function of the same name."""

    def body(value: Number) -> float:
        return compute(value)

    body.__name__, body.__doc__ = f"mat_{compute.__name__}", description
    spl = _MATH_IN_SPL.get(compute.__name__, f"{compute.__name__}({{0}})")
    function(Example(example, gives), spl=spl, spl_may_fail=True, **traits)(body)


_declare_math(math.ceil, "The least integer that is not below the value.", 'mat_ceil("-1.5")', "-1")
_declare_math(
    math.floor, "The greatest integer that is not above the value.", 'mat_floor("-1.5")', "-2"
)
_declare_math(math.fabs, "The absolute value, as a floating-point number.", 'mat_fabs("-3")', "3.0")
_declare_math(
    math.exp, "The constant e to the power of the value.", "op_round(mat_exp(2), 3)", "7.389"
)
_declare_math(math.log10, "The logarithm to base 10.", 'mat_log10("0.001")', "-3.0")
_declare_math(math.sqrt, "The square root.", 'mat_sqrt("2.25")', "1.5")
_declare_math(math.degrees, "Radians as degrees.", "mat_degrees(3.141592653589793)", "180.0")
_declare_math(math.radians, "Degrees as radians.", "mat_radians(180)", "3.141592653589793")
_declare_math(math.sin, "The sine of an angle in radians.", "op_round(mat_sin(0.5), 4)", "0.4794")
_declare_math(math.cos, "The cosine of an angle in radians.", "op_round(mat_cos(0.5), 4)", "0.8776")
_declare_math(
    math.tan, "The tangent of an angle in radians.", "op_round(mat_tan(0.5), 4)", "0.5463"
)
_declare_math(math.asin, "The arc sine, in radians.", "op_round(mat_asin(0.5), 4)", "0.5236")
_declare_math(math.acos, "The arc cosine, in radians.", "op_round(mat_acos(0.5), 4)", "1.0472")
_declare_math(math.atan, "The arc tangent, in radians.", "op_round(mat_atan(0.5), 4)", "0.4636")
_declare_math(
    math.atanh,
    "The inverse hyperbolic tangent.",
    "op_round(mat_atanh(0.5), 4)",
    "0.5493",
    disputed="The example's result is the hyperbolic tangent. The description is followed.",
)


@function(
    Example("mat_log(1024, 2)", "10.0"),
    spl="ln({0}) / ln({1})",
    spl_may_fail=True,
    inferred="The base may be left out, and is then e.",
)
def mat_log(value1: Number, value2: Number = math.e) -> float:
    """The logarithm of the first value, with the second as its base."""
    return math.log(value1, value2)


@function(Example("mat_degrees(mat_atan2(1, 0))", "90.0"), spl="atan2({0}, {1})")
def mat_atan2(x: Number, y: Number) -> float:
    """The arc tangent of x / y, in radians, in the quadrant that their signs give."""
    return math.atan2(x, y)


@function(Example('mat_hypot("5", "12")', "13.0"))
def mat_hypot(value1: Number, value2: Number) -> float:
    """The distance of a point from the origin."""
    return math.hypot(value1, value2)
