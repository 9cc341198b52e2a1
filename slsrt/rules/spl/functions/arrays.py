"""Arrays."""

import functools
import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from slsrt.core.examples import Example
from slsrt.core.signatures import Type
from slsrt.rules.context import Context
from slsrt.rules.limits import check_size
from slsrt.rules.spl.casts import join, text_writer, unchanged
from slsrt.rules.spl.errors import EvaluationError
from slsrt.rules.spl.expressions import Compiler
from slsrt.rules.spl.functions.numbers import bigint, nan_last
from slsrt.rules.spl.registry import form, function
from slsrt.rules.spl.terms import Inline, Term
from slsrt.rules.spl.tree import Call
from slsrt.rules.spl.types import UNKNOWN, VARCHAR

Array: TypeAlias = list[Any]
CompiledLambda: TypeAlias = Callable[..., Any]

# The engine's own limit on `sequence` and `repeat`.
_GENERATED_ITEMS = 10_000
_COMBINATIONS = 100_000
_SETS = "(array(E), array(E)) -> array(E)"
_WITHIN = Inline("{0}[{1} - 1]", "0 < {1} <= len({0})")
_MATCH = "(array(T), function(T, boolean)) -> boolean"


@form("ARRAY[a, b, ...]", Example("ARRAY[1, 2.5, null]", "[1.0,2.5,null]"), names=("array[]",))
def array(compiler: Compiler, call: Call) -> Term:
    """Make an array of values of one type."""
    items = compiler.alike(list(map(compiler.term, call.arguments)), call.extent)
    result = Type("array", (items[0].type if items else UNKNOWN,))
    if all(item.is_constant for item in items):
        return compiler.constant([item.constant for item in items], result)
    return Term(f"[{', '.join(item.value for item in items)}]", result)


@function(
    "(array(T), bigint) -> T", Example("split('a/b', '/')[2]", "b"), names=("[]",), inline=_WITHIN
)
def subscript(items: Array, index: int) -> Any:
    """Give an element, counting from 1. It fails if there is none."""
    if not 1 <= index <= len(items):
        raise EvaluationError("the subscript is outside the array")
    return items[index - 1]


@function(
    "(array(T), bigint) -> T",
    Example("element_at(split('a/b', '/'), -1)", "b"),
    inline=Inline("{0}[{1} - ({1} > 0)]", "0 < abs({1}) <= len({0})"),
)
def element_at(items: Array, index: int) -> Any:
    """Give an element, or null if there is none. A negative index counts from the end."""
    if not index:
        raise EvaluationError("array indices start at 1")
    return items[index - (index > 0)] if abs(index) <= len(items) else None


@function(
    "(array(T)) -> bigint",
    "(map(K, V)) -> bigint",
    Example("cardinality(ARRAY[7, 8])", "2"),
    inline="len({0})",
)
def cardinality(items: Array | dict[Any, Any]) -> int:
    """Count the elements of an array, or the entries of a map."""
    return len(items)


@function(
    "(array(T)...) -> array(T)", Example("ARRAY[1] || ARRAY[2]", "[1,2]"), names=("concat", "||")
)
def concat_arrays(*arrays: Array) -> Array:
    """Join arrays."""
    check_size(sum(map(len, arrays)), "the joined array")
    return list(itertools.chain(*arrays))


@function("(array(E)) -> array(E)", Example("array_distinct(ARRAY[8, 7, 8])", "[8,7]"))
def array_distinct(items: Array) -> Array:
    """Remove repeats."""
    return list(dict.fromkeys(items))


@function(_SETS, Example("array_except(ARRAY[7, 8, 9], ARRAY[8])", "[7,9]"))
def array_except(items: Array, others: Array) -> Array:
    """Give the distinct elements that `others` lacks."""
    unwanted = set(others)
    return [item for item in dict.fromkeys(items) if item not in unwanted]


@function(_SETS, Example("array_intersect(ARRAY[7, 8], ARRAY[8, 9])", "[8]"))
def array_intersect(items: Array, others: Array) -> Array:
    """Give the distinct elements that both hold."""
    wanted = set(others)
    return [item for item in dict.fromkeys(items) if item in wanted]


@function("(array(E), array(E)) -> boolean", Example("arrays_overlap(ARRAY[7], ARRAY[8])", "false"))
def arrays_overlap(items: Array, others: Array) -> bool | None:
    """Say whether they share an element. If not, but one holds a null, give null."""
    if set(items).intersection(others) - {None}:
        return True
    return None if items and others and (None in items or None in others) else False


def _inline_join(compiler: Compiler, items: Term, *_: Term) -> Inline | None:
    is_of_texts = items.type.parameters == (VARCHAR,)
    return (
        Inline(f"{compiler.program.constant(_join_texts)}({{0}}, {{1}})") if is_of_texts else None
    )


def _join_texts(items: Array, separator: str) -> str:
    return join(separator, [item for item in items if item is not None] if None in items else items)


@function(
    "(array(T), varchar, varchar?) -> varchar",
    Example("array_join(ARRAY[10, null, 2], '.', 'x')", "10.x.2"),
    inline={2: _inline_join},
)
def array_join(
    items: Array, separator: str, for_null: str | None = None, *, types: Sequence[Type]
) -> str:
    """Join the elements as text. Nulls are left out, unless `for_null` stands in."""
    write = text_writer(types[0].parameters[0])
    if write is unchanged and None not in items:
        return join(separator, items)
    texts = (for_null if item is None else write(item) for item in items)
    return join(separator, [text for text in texts if text is not None])


@function("(array(E)) -> E", Example("array_max(ARRAY[7, 9, 8])", "9"))
def array_max(items: Array) -> Any:
    """Give the largest element, or null if there is none or one is null."""
    return None if None in items else max(items, default=None, key=_order(items))


@function("(array(E)) -> E", Example("array_min(ARRAY['b', 'a'])", "a"))
def array_min(items: Array) -> Any:
    """Give the smallest element, or null if there is none or one is null."""
    return None if None in items else min(items, default=None, key=_order(items))


def _order(items: Array) -> CompiledLambda | None:
    """Return the sort key for elements that are not null, if they need one."""
    return nan_last if items and isinstance(items[0], float) else None


@function("(array(bigint)) -> bigint", Example("array_sum(ARRAY[7, null, 8])", "15"))
def array_sum(items: Array) -> int:
    """Add up the integers that are not null."""
    return bigint(sum(filter(None, items)))


@function(
    "(array(double)) -> double", Example("array_sum(ARRAY[0.5, 2])", "2.5"), names=("array_sum",)
)
def sum_doubles(items: Array) -> float:
    """Add up the numbers that are not null."""
    # `sum` rounds differently from Python 3.12 on.
    return float(functools.reduce(float.__add__, filter(None, items), 0.0))


@function("(array(double)) -> double", Example("array_average(ARRAY[7, null, 8])", "7.5"))
def array_average(items: Array) -> float | None:
    """Give the mean of the numbers that are not null."""
    count = len(items) - items.count(None)
    return sum_doubles(items) / count if count else None


@function(
    "(array(double), double) -> array(double)",
    Example("array_normalize(ARRAY[3, -4], 2)", "[0.6,-0.8]"),
)
def array_normalize(items: Array, p: float) -> Array | None:
    """Divide each number by the array's p-norm. Give null if one of them is null."""
    if p < 0:
        raise EvaluationError("array_normalize needs a p of 0 or more")
    if None in items:
        return None
    norm = p and sum_doubles([abs(item) ** p for item in items]) ** (1 / p)
    return [item / norm for item in items] if norm else items


@function(
    "(array(T), bigint) -> array(array(T))",
    Example("combinations(ARRAY[1, 2, 3, 4], 2)", "[[1,2],[1,3],[2,3],[1,4],[2,4],[3,4]]"),
)
def combinations(items: Array, size: int) -> Array:
    """Give every choice of `size` elements, which is at most 5, in at most 100,000 choices."""
    if not 0 <= size <= 5 or math.comb(len(items), size) > _COMBINATIONS:
        raise EvaluationError("combinations takes a size from 0 to 5, and gives at most 100,000")
    check_size(
        math.comb(len(items), size) * size * len(str(items)) // (len(items) or 1), "the array"
    )
    return [list(chosen[::-1]) for chosen in itertools.combinations(items[::-1], size)][::-1]


@function("(array(T), T) -> bigint", Example("array_position(ARRAY['a', 'b'], 'b')", "2"))
def array_position(items: Array, value: Any) -> int:
    """Give the first position of a value, counting from 1, or 0."""
    return items.index(value) + 1 if value in items else 0


@function("(array(T), T) -> array(T)", Example("array_remove(split('a//b', '/'), '')", '["a","b"]'))
def array_remove(items: Array, value: Any) -> Array:
    """Remove every element that equals a value."""
    return [item for item in items if item != value]


@function(
    "(array(E)) -> array(E)",
    "(array(T), function(T, E)) -> array(T)",
    Example("array_sort(ARRAY[9, null, 7])", "[7,9,null]"),
    Example("array_sort(ARRAY['ccc', 'd'], x -> length(x))", '["d","ccc"]'),
    inline={1: Inline("sorted({0})", "{0} and type({0}[0]) is not float and None not in {0}")},
)
def array_sort(items: Array, key: CompiledLambda = unchanged) -> Array:
    """Sort upwards, by the elements or by a key. Nulls go last."""
    if key is unchanged and None not in items:
        return sorted(items, key=_order(items))
    return sorted(items, key=lambda item: ((rank := key(item)) is None, nan_last(rank)))


@function("(array(T)) -> array(T)", Example("array_sort(shuffle(ARRAY[8, 7]))", "[7,8]"))
def shuffle(items: Array, *, context: Context) -> Array:
    """Put the elements in a random order."""
    return context.random.sample(items, len(items))


@function(
    "(array(T), bigint, bigint) -> array(T)",
    Example("slice(ARRAY[7, 8, 9], -2, 5)", "[8,9]"),
    inline=Inline("{0}[{1} - 1 : {1} - 1 + {2}]", "{1} > 0 and {2} >= 0"),
)
def slice_(items: Array, start: int, length: int) -> Array:
    """Give elements from `start`, which counts from 1, or back from the end if negative."""
    if not start or length < 0:
        raise EvaluationError("slice needs a start other than 0, and a length of 0 or more")
    first = start - 1 if start > 0 else len(items) + start
    return items[first : first + length] if first >= 0 else []


@function("(bigint, bigint, bigint?) -> array(bigint)", Example("sequence(0, 10, 5)", "[0,5,10]"))
def sequence(start: int, stop: int, step: int | None = None) -> Array:
    """Count from `start` to `stop`, in at most 10,000 elements."""
    if step is None:
        step = 1 if stop >= start else -1
    if not step or not 0 <= (stop - start) // step < _GENERATED_ITEMS:
        raise EvaluationError("sequence must reach its stop within 10,000 elements")
    return list(range(start, stop + (1 if step > 0 else -1), step))


@function("(T, bigint) -> array(T)", Example("repeat('-', 2)", '["-","-"]'))
def repeat(value: Any | None, count: int) -> Array:
    """Make an array of one value, at most 10,000 times."""
    if not 0 <= count <= _GENERATED_ITEMS:
        raise EvaluationError("repeat needs a count from 0 to 10,000")
    check_size(count * len(str(value)), "the array")
    return [value] * count


@function(
    "(array(T), array(U)) -> array(row(T, U))",
    "(array(T), array(U), array(V)) -> array(row(T, U, V))",
    "(array(T), array(U), array(V), array(X)) -> array(row(T, U, V, X))",
    Example("zip(ARRAY['a', 'b'], ARRAY[1])", '[["a",1],["b",null]]'),
    inferred="A row is written as a JSON array.",
)
def zip_(*arrays: Array) -> Array:
    """Pair up elements. A shorter array is filled with nulls."""
    return list(itertools.zip_longest(*arrays))


@function(
    "(array(T), array(U), function(T, U, R)) -> array(R)",
    Example("zip_with(ARRAY[1, 2], ARRAY[10, 20], (a, b) -> a * b)", "[10,40]"),
)
def zip_with(first: Array, second: Array, combine: CompiledLambda) -> Array:
    """Combine pairs of elements. A shorter array is filled with nulls."""
    return list(itertools.starmap(combine, itertools.zip_longest(first, second)))


@function(
    "(array(T), function(T, boolean)) -> array(T)",
    Example("filter(ARRAY[200, 503], status -> status >= 500)", "[503]"),
)
def filter_(items: Array, test: CompiledLambda) -> Array:
    """Keep the elements that pass a test."""
    return list(filter(test, items))


@function(
    "(array(T), function(T, U)) -> array(U)",
    Example("transform(split('a, b', ','), x -> trim(x))", '["a","b"]'),
)
def transform(items: Array, change: CompiledLambda) -> Array:
    """Change each element."""
    return list(map(change, items))


@function(
    "(array(T), S, function(S, T, S), function(S, R)) -> R",
    Example("reduce(ARRAY[3, 4], 0, (sum, x) -> sum + x * x, sum -> sqrt(sum))", "5.0"),
)
def reduce(items: Array, start: Any | None, combine: CompiledLambda, finish: CompiledLambda) -> Any:
    """Fold the elements into a state, which keeps the type of `start`, and then finish it."""
    return finish(functools.reduce(combine, items, start))


@function(_MATCH, Example("all_match(ARRAY[200, 503], status -> status < 400)", "false"))
def all_match(items: Array, test: CompiledLambda) -> bool | None:
    """Say whether every element passes a test, or give null if that depends on a null."""
    results = set(map(test, items))
    return False not in results and (None if None in results else True)
