"""Comparisons and conditions."""

import operator
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from slsrt.core.examples import Example, ExpectedFate
from slsrt.rules.alternatives import Subexpression
from slsrt.rules.probe import SiteKind
from slsrt.rules.spl.errors import ScriptError
from slsrt.rules.spl.expressions import Compiler
from slsrt.rules.spl.registry import form, function
from slsrt.rules.spl.terms import Term
from slsrt.rules.spl.tree import Call, Field, Literal, Node, meaning_of
from slsrt.rules.spl.types import BOOLEAN, UNKNOWN, VARCHAR

_PYTHON_OPERATORS = {"=": "==", "<>": "!="}


@form(
    "a = b",
    "a <> b",
    "a != b",
    "a < b",
    "a <= b",
    "a > b",
    "a >= b",
    Example("cast(status as bigint) >= 500", "true", {"status": "503"}),
    Example("level = 'WARN'", None),
    Example("status = 503", ExpectedFate.REFUSED),
    names=("=", "<>", "<", "<=", ">", ">="),
    inferred="Comparing a varchar with a number is refused: the field needs a cast.",
)
def compare(compiler: Compiler, call: Call) -> Term:
    """Compare two values of one type. Text is ordered by code point."""
    left, right = _comparable(compiler, call, ordered=call.name not in _PYTHON_OPERATORS)
    symbol = _PYTHON_OPERATORS.get(call.name, call.name)
    return compiler.strict(f"({left.code} {symbol} {right.code})", BOOLEAN, [left, right])


@form(
    "x [NOT] BETWEEN low AND high",
    Example("cast(status as bigint) between 200 and 299", "true", {"status": "204"}),
)
def between(compiler: Compiler, call: Call) -> Term:
    """Say whether a value is in a range, ends included. If any of the three is null, so is this."""
    value, low, high = terms = _comparable(compiler, call, ordered=True)
    return compiler.strict(f"({low.code} <= {value.code} <= {high.code})", BOOLEAN, terms)


@form(
    "x [NOT] IN (a, b, ...)",
    Example("method in ('PUT', 'POST')", "true", {"method": "PUT"}),
    Example("method in ('PUT', null)", None, {"method": "GET"}),
)
def in_(compiler: Compiler, call: Call) -> Term:
    """Say whether a value is in a list. If it is not, and the list holds a null, give null."""
    value, *choices = _comparable(compiler, call, ordered=False)
    if compiler.watches_alternatives(call):
        listed_members = (
            (_piece(compiler, node), choice.constant, None)
            for node, choice in zip(call.arguments[1:], choices, strict=True)
        )
        value = compiler.reported(value, compiler.sites.alternatives.members(listed_members))
    if value.type.is_scalar and all(choice.is_constant and not choice.guards for choice in choices):
        members = compiler.program.constant(frozenset(choice.constant for choice in choices))
        return compiler.strict(f"({value.code} in {members})", BOOLEAN, [value])
    listed = Term(f"[{', '.join(choice.value for choice in choices)}]", UNKNOWN)
    return compiler.apply(contains, [listed, value], BOOLEAN, nullable=True)


@function("(array(T), T) -> boolean", Example("contains(split('a,b', ','), 'b')", "true"))
def contains(items: list[Any], value: Any) -> bool | None:
    """Say whether an array holds a value. If it does not, but holds a null, give null."""
    return value in items or (None if None in items else False)


@form("x IS [NOT] NULL", Example("user is null", "true"), names=("is null",))
def is_null(compiler: Compiler, call: Call) -> Term:
    """Say whether a value is null, as a missing field is. Empty text is not null."""
    term = compiler.lenient.term(call.arguments[0])
    if term.is_constant or (isinstance(call.arguments[0], Field) and not term.guards):
        return compiler.constant(term.constant is None, BOOLEAN)
    return Term(f"({term.value} is None)", BOOLEAN)


@form("NOT a", Example("not path like '/health%'", "true", {"path": "/cart"}))
def not_(compiler: Compiler, call: Call) -> Term:
    """Negate a condition. Null stays null."""
    term = compiler.condition(call.arguments[0])
    if term.is_constant:
        return compiler.apply(operator.not_, [term], BOOLEAN)
    return compiler.strict(f"(not {term.code})", BOOLEAN, [term])


@form(
    "a AND b",
    "a OR b",
    Example("level = 'WARN' or true", "true"),
    Example("level = 'WARN' and true", None),
    names=("and", "or"),
    inferred="Operands are evaluated from the left, until one settles the result.",
)
def connect(compiler: Compiler, call: Call) -> Term:
    """Join conditions. The result is null if it depends on one that is null."""
    first, *others = call.arguments
    terms = [compiler.condition(first), *map(compiler.lenient.condition, others)]
    if compiler.watches_alternatives(call):
        terms = list(_watched_operands(compiler, call, terms))
    test = f"({f' {call.name} '.join(term.test for term in terms)})"
    if not any(term.guards for term in terms):
        return Term(test, BOOLEAN)
    settles = call.name == "or"
    names = {compiler.program.name(): term for term in terms}
    settled = " or ".join(f"({name} := {term.value}) is {settles}" for name, term in names.items())
    value = f"({settles} if {settled} else None if None in ({', '.join(names)}) else {not settles})"
    return compiler.nullable(value, BOOLEAN, test)


@form(
    "CASE WHEN condition THEN a ... [ELSE b] END",
    Example("case when ms like '____%' then 'slow' else 'fast' end", "slow", {"ms": "1800"}),
)
def case(compiler: Compiler, call: Call) -> Term:
    """Give the result of the first condition that is true."""
    *arms, default = call.arguments
    conditions = [compiler.condition(arms[0]), *map(compiler.lenient.condition, arms[2::2])]
    tests = [condition.test for condition in conditions]
    return _choose(compiler, tests, arms, _results(compiler, call, arms, default))


@form(
    "CASE x WHEN value THEN a ... [ELSE b] END",
    Example("case level when 'W' then 'warn' when 'E' then 'error' end", "error", {"level": "E"}),
    names=("case of",),
)
def case_of(compiler: Compiler, call: Call) -> Term:
    """Give the result of the first value that equals `x`."""
    subject, *arms, default = call.arguments
    compared = replace(call, arguments=(subject, *arms[::2]))
    value, *choices = _comparable(compiler, compared, ordered=False)
    results = _results(compiler, call, arms, default)
    is_table = all(term.is_constant for term in (*choices, *results))
    is_watched = any(compiler.site(SiteKind.BRANCH, node.extent) for node in arms[::2])
    if is_table and value.type == VARCHAR and not is_watched:
        return _look_up(compiler, value, choices, results)
    first = compiler.nullable(value.value, value.type)
    uses = [first] + [Term.variable(first.code, value.type)] * (len(choices) - 1)
    tests = [
        compiler.strict(f"{use.code} == {choice.code}", BOOLEAN, [use, choice]).test
        for use, choice in zip(uses, choices, strict=True)
    ]
    return _choose(compiler, tests, arms, results)


@form("if(condition, a[, b])", Example("if(user = '-', 'guest', user)", "guest", {"user": "-"}))
def if_(compiler: Compiler, call: Call) -> Term:
    """Give `a` if the condition is true, and otherwise `b` or null."""
    _check_count(call, 2, 3)
    arguments = (*call.arguments, Literal(None, UNKNOWN, call.extent))
    return case(compiler, replace(call, arguments=arguments[:3]))


@form("coalesce(a, b, ...)", Example("coalesce(region, zone, 'none')", "east", {"zone": "east"}))
def coalesce(compiler: Compiler, call: Call) -> Term:
    """Give the first argument that is not null."""
    _check_count(call, 1, None)
    terms = compiler.alike(list(map(compiler.lenient.term, call.arguments)), call.extent)
    if compiler.watches_alternatives(call):
        terms = list(_watched_fallbacks(compiler, call, terms))
    return _first_of(compiler, [(term.is_present, term.code) for term in terms[:-1]], terms[-1:])


@form("nullif(a, b)", Example("nullif(referer, '-')", None, {"referer": "-"}))
def nullif(compiler: Compiler, call: Call) -> Term:
    """Give null if the arguments are equal, and otherwise the first."""
    _check_count(call, 2, 2)
    first, second = _comparable(compiler, call, ordered=False)
    name = compiler.program.name()
    code = f"(None if ({name} := {first.value}) == {second.value} else {name})"
    return compiler.nullable(code, first.type)


@form("try(x)", Example("coalesce(try(10 / cast(n as bigint)), -1)", "-1", {"n": "0"}))
def try_(compiler: Compiler, call: Call) -> Term:
    """Give null where the expression fails, and count no warning."""
    _check_count(call, 1, 1)
    return compiler.attempt(compiler.lenient.term(call.arguments[0]))


def _piece(compiler: Compiler, node: Node) -> Subexpression:
    return Subexpression(compiler.span_of(node.extent))


def _watched_operands(compiler: Compiler, call: Call, terms: list[Term]) -> Iterator[Term]:
    for node, term in zip(call.arguments, terms, strict=True):
        if term.is_constant:
            yield term
            continue
        at, whole, is_or = _piece(compiler, node), _piece(compiler, call), call.name == "or"
        reporter = compiler.sites.alternatives.operand(at, meaning_of(node), whole, is_or=is_or)
        yield compiler.reported(term, reporter)


def _watched_fallbacks(compiler: Compiler, call: Call, terms: list[Term]) -> Iterator[Term]:
    meaning = 0
    for node, term in zip(call.arguments, terms, strict=True):
        meaning = hash((meaning, meaning_of(node)))
        if term.constant is None:
            yield term
            continue
        reporter = compiler.sites.alternatives.fallback(compiler.span_of(node.extent), meaning)
        yield compiler.reported(term, reporter)


def _check_count(call: Call, least: int, most: int | None) -> None:
    if not least <= len(call.arguments) <= (most or len(call.arguments)):
        wanted = least if least == most else f"{least} or {most or 'more'}"
        message = f"'{call.name}' was given {len(call.arguments)} arguments, and takes {wanted}"
        raise ScriptError("type", message, call.extent)


def _comparable(compiler: Compiler, call: Call, *, ordered: bool) -> list[Term]:
    terms = compiler.alike(list(map(compiler.term, call.arguments)), call.extent)
    if ordered and not terms[0].type.is_scalar:
        raise ScriptError("type", f"values of type {terms[0].type} have no order", call.extent)
    return terms


def _results(compiler: Compiler, call: Call, arms: Sequence[Node], default: Node) -> list[Term]:
    return compiler.alike(list(map(compiler.lenient.term, (*arms[1::2], default))), call.extent)


def _look_up(compiler: Compiler, value: Term, choices: list[Term], results: list[Term]) -> Term:
    table: dict[str, object] = {}
    for choice, result in zip(choices, results, strict=False):
        if choice.constant is not None:
            table.setdefault(choice.constant, result.constant)
    code = f"{compiler.program.constant(table.get)}({value.value}, {results[-1].value})"
    return compiler.nullable(code, results[-1].type)


def _choose(
    compiler: Compiler, tests: list[str], arms: Sequence[Node], results: list[Term]
) -> Term:
    choices = [
        (compiler.watch_branch(test, node.extent), result.value)
        for test, node, result in zip(tests, arms[::2], results, strict=False)
    ]
    return _first_of(compiler, choices, results)


def _first_of(compiler: Compiler, choices: list[tuple[str, str]], results: list[Term]) -> Term:
    """`results` are the terms whose nulls can come out, and the last of them is the default."""
    default = results[-1]
    code = "".join(f"{value} if {test} else " for test, value in choices) + default.value
    if any(result.guards for result in results):
        return compiler.nullable(f"({code})", default.type)
    return Term(f"({code})", default.type) if choices else default
