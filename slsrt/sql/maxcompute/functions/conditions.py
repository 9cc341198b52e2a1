"""Choosing between values."""

from collections.abc import Sequence

from slsrt.sql.calls import Call
from slsrt.sql.catalog import REFUSED, Family, gives
from slsrt.sql.maxcompute.functions import CATALOG
from slsrt.sql.maxcompute.functions.encodings import decode_text
from slsrt.sql.values import BOOLEAN, NOT_CONSTANT, NULL, UNKNOWN, Trait, Value, fill, made_of

declare = Family(CATALOG, "Conditions")


def _choose(call: Call, tests: Sequence[Value], choices: Sequence[Value]) -> Value:
    """`choices` has one for each test, and then the default."""
    *results, default = call.scope.dialect.unified("T", choices, call.node)
    pairs = zip(tests, results, strict=True)
    branches = " ".join(f"WHEN {test.sql} THEN {result.sql}" for test, result in pairs)
    return made_of(f"(CASE {branches} ELSE {default.sql} END)", default.type, [*tests, *choices])


@declare.form(
    "(any, any, any...) -> T",
    gives("CASE WHEN 1 > 2 THEN 'many' ELSE 1 END", "1"),
    gives("CASE 2 WHEN 1 THEN 1.5 WHEN 2 THEN 2 END", 2.0),
    gives("CASE WHEN true THEN 'a' ELSE false END", REFUSED),
    names="CASE",
    usage="CASE [value] WHEN test THEN result ... [ELSE result] END",
)
def case(call: Call) -> Value:
    """The result of the first test that holds. The results are converted to one `any` type."""
    *branches, default = call.arguments
    for test in branches[::2]:
        if test.type not in (BOOLEAN, UNKNOWN):
            raise call.refusal(f"WHEN needs a boolean, and this is {test.type}")
    return _choose(call, branches[::2], [*branches[1::2], default])


@declare.form(
    "(value: any, sought: any, result: any, more: any...) -> T",
    "(value: any, sought: any, result: any) -> T",
    "(bytes: binary, charset: string) -> string",
    gives("decode(2, 1, 'one', 2, 'two', 'many')", "two"),
    gives("decode(NULL, 1, 'one', NULL, 'none')", "none"),
    gives("decode(unhex('D6D0'), 'GBK')", "中"),
)
def decode(call: Call) -> Value:
    """The result that follows the first match, or else the last argument if one is left over.

    NULL matches NULL. With two arguments, read bytes as text.
    """
    if len(call.arguments) == 2:
        return call.python(decode_text)
    value, *rest = call.arguments
    default = rest.pop() if len(rest) % 2 else NULL
    value, *sought = call.scope.dialect.unified("C", [value, *rest[::2]], call.node)
    choices = [*rest[1::2], default]
    if Trait.RANDOM not in value.traits and any(each.constant is NOT_CONSTANT for each in choices):
        # To work the value out just once, `fill` would work out every result, and one may fail.
        tests = [fill("$0 IS NOT DISTINCT FROM $1", BOOLEAN, value, each) for each in sought]
        return _choose(call, tests, choices)
    *results, default = call.scope.dialect.unified("T", choices, call.node)
    count = len(sought)
    branches = (f"WHEN $value IS NOT DISTINCT FROM ${n} THEN ${count + n}" for n in range(count))
    template = f"CASE {' '.join(branches)} ELSE $default END"
    return fill(template, default.type, *sought, *results, value=value, default=default)


declare.template(
    "if",
    {"(test: boolean, then: T, otherwise: T) -> T": "CASE WHEN $0 THEN $1 ELSE $2 END"},
    "`then` if the test is true, and `otherwise` if it is false or NULL.",
    gives("if(NULL, 100, 200)", 200),
)
declare.template(
    "coalesce",
    {"(values: T...) -> T": "coalesce($values)"},
    "The first value that is not NULL.",
    gives("coalesce(NULL, 2, 'none')", "2"),
)
declare.template(
    "nvl",
    {"(value: T, default: T) -> T": "coalesce($value, $default)"},
    "The value, or the default in place of NULL.",
    gives("nvl(NULL, 1.6)", 1.6),
)


@declare.form(
    "(value: any, other: any) -> T", gives("nullif('-', '-')", None), gives("nullif('1', 2)", "1")
)
def nullif(call: Call) -> Value:
    """The value, or NULL if it equals the other."""
    value = call.arguments[0]
    compared = call.scope.dialect.unified("C", call.arguments, call.node)
    return fill("CASE WHEN $1 = $2 THEN NULL ELSE $0 END", value.type, value, *compared)


declare.template(
    "greatest",
    {"(values: C...) -> C": "greatest($values)"},
    "The greatest value. NULL is the least.",
    gives("greatest(1, '10', NULL)", 10.0),
)
declare.template(
    "least",
    {"(values: C...) -> C": "list_sort([$values], 'ASC', 'NULLS FIRST')[1]"},
    "The least value. NULL is the least.",
    gives("least(3, 2.5)", 2.5),
    gives("least(3, NULL)", None),
)
declare.template(
    "ordinal",
    {
        "(nth: bigint, values: C...) -> C": "CASE WHEN $nth > 0 "
        "THEN list_sort([$values], 'ASC', 'NULLS FIRST')[$nth] END"
    },
    "The nth least value, counting from 1. NULL is the least.",
    gives("ordinal(3, 1, 3, 2, 5, 2, 4, 6)", 2),
)
