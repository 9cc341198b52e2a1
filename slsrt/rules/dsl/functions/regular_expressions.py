"""Regular expression functions. All search anywhere in the value."""

import re
from collections.abc import Callable
from itertools import islice
from typing import Any

from slsrt.core.examples import Example
from slsrt.rules.codegen.fillers import Filler
from slsrt.rules.codegen.operands import Operand
from slsrt.rules.dsl.declarations.parameters import Integer
from slsrt.rules.dsl.declarations.registry import function
from slsrt.rules.dsl.declarations.values import Text
from slsrt.rules.dsl.generate.expressions import ExpressionWriter
from slsrt.rules.dsl.generate.regexes import regex_call
from slsrt.rules.dsl.support.lean_regexes import without_unnamed_groups
from slsrt.rules.dsl.support.regexes import Regex
from slsrt.rules.dsl.support.templates import filler, is_plain
from slsrt.rules.dsl.tree import Expression, fixed_values
from slsrt.rules.limits import VALUE_BYTES, check_size

# Up to this many characters, even a copy of the whole value for each of them is within the limit.
_SHORT = int(VALUE_BYTES**0.5)
_LOOKAROUND = re.compile(r"\(\?<?[=!]")


def _inline_regex_select(
    writer: ExpressionWriter, value: Expression, *rest: Expression
) -> Operand | None:
    if (values := fixed_values(*rest)) is None:
        return None
    regex, match_index, group_index = values
    if match_index or not 0 <= (group_index or 0) < max(regex.groups, 1):
        return None
    found = writer.code.assign(regex_call(writer.code, regex, "search", writer.variable(value)))
    group = (group_index or 0) + bool(regex.groups)
    return writer.result(f"{found} and {found}[{group}]", str, optional=True)


@function(
    Example(r'regex_select("took 12 ms, then 40 ms", r"\d+", mi=1)', "40"),
    Example(r'regex_select("db:5432", r"(\w+):(\d+)", gi=1)', "5432"),
    Example(r'regex_select("none", r"\d+")', None),
    spl="regexes.select",
    inline=_inline_regex_select,
    inferred="The result is None when there is no such match.",
)
def regex_select(
    value: Text, pattern: Regex, mi: Integer | None = None, gi: Integer | None = None
) -> str | None:
    """Group `gi` of match `mi`, both counted from 0. A pattern without groups gives its match."""
    found = next(islice(pattern.finditer(value), mi, None), None) if mi else pattern.search(value)
    if found is None:
        return None
    return (found.groups() or (found[0],))[gi or 0]


@function(
    Example(r'regex_findall("#ops and #db", r"#(\w+)")', '["ops", "db"]'),
    Example(r'regex_findall("a=1 b=2", r"(\w)=(\d)")', '[["a", "1"], ["b", "2"]]'),
    spl="regexes.find_all",
    inferred="A pattern with groups gives their text in place of each match, as in Python.",
)
def regex_findall(value: Text, pattern: Regex) -> list[Any]:
    """A list of every match."""
    if len(value) * pattern.groups > _SHORT:
        _check_growth(value, pattern, pattern.groups, _captured_size)
    return pattern.findall(value)


def _inline_regex_match(
    writer: ExpressionWriter, value: Expression, pattern: Expression, full: Expression
) -> Operand | None:
    if (values := fixed_values(pattern, full)) is None:
        return None
    method = "fullmatch" if values[1] else "search"
    regex = without_unnamed_groups(values[0])
    found = writer.code.assign(regex_call(writer.code, regex, method, writer.variable(value)))
    return Operand(f"({found} is not None)", bool)


@function(
    Example(r'regex_match("GET /health", "health")', "true"),
    Example(r'regex_match("GET /health", "health", full=True)', "false"),
    spl="regexes.match",
    inline=_inline_regex_match,
)
def regex_match(value: Text, pattern: Regex, full: bool = False) -> bool:
    """Whether the pattern matches part of the value or, with `full`, all of it."""
    return (pattern.fullmatch(value) if full else pattern.search(value)) is not None


def _inline_regex_replace(
    writer: ExpressionWriter, value: Expression, *rest: Expression
) -> Operand | None:
    if (values := fixed_values(*rest)) is None:
        return None
    regex, replacement, count = values
    if count or not is_plain(replacement) or len(replacement) > _SHORT:
        return None
    # Text this short cannot grow past the limit, which the plain body checks.
    short = VALUE_BYTES // (2 * len(replacement) + 2)
    fill: str | Filler = replacement
    if "\\" in replacement:
        try:
            fill = filler(regex, replacement)
        except ValueError:
            return None
        short = _SHORT // len(replacement) if _may_overlap(regex) else short
    else:
        regex = without_unnamed_groups(regex)
    code, text = writer.code, writer.variable(value)
    before = f"{code.constant(fill)}, "
    plain = f"{code.constant(regex_replace)}({text}, {', '.join(map(code.constant, values))})"
    general = f"({code.constant(regex.sub)}({before}{text}) if len({text}) < {short} else {plain})"
    return writer.result(regex_call(code, regex, "sub", text, before, general), str)


@function(
    Example(r'regex_replace("card 4111222233334444", r"\d{12}(\d{4})", r"*\1")', "card *4444"),
    Example(r'regex_replace("a-b-c", "-", count=1)', "ab-c"),
    spl="regexes.replace",
    inline=_inline_regex_replace,
)
def regex_replace(value: Text, pattern: Regex, replace: Text = "", count: Integer = 0) -> str:
    r"""Replace the first `count` matches, or all if it is 0. `\1` stands for a group."""
    if len(value) * len(replace) > _SHORT:
        _check_growth(value, pattern, len(replace), lambda m: len(m.expand(replace)), count)
    return pattern.sub(replace, value, count)


@function(
    Example(r'regex_split("a, b;c", r"[,;]\s*", maxsplit=1)', '["a", "b;c"]'),
    Example(r'regex_split("a, b;c", r"[,;]\s*")', '["a", "b", "c"]'),
    spl="regexes.split",
)
def regex_split(value: Text, pattern: Regex, maxsplit: Integer = 0) -> list[Any]:
    """Split at the first `maxsplit` matches, or all if it is 0. Groups are kept as items."""
    if len(value) * pattern.groups > _SHORT:
        _check_growth(value, pattern, pattern.groups, _captured_size, maxsplit)
    return pattern.split(value, maxsplit)


def _captured_size(found: re.Match[str]) -> int:
    return sum(1 + len(group or "") for group in found.groups())


def _may_overlap(pattern: re.Pattern[str]) -> bool:
    """Only inside a lookaround can the groups of different matches overlap."""
    return bool(pattern.groups and _LOOKAROUND.search(pattern.pattern))


def _check_growth(
    value: str,
    pattern: re.Pattern[str],
    growth: int,
    size_of: Callable[[re.Match[str]], int],
    count: int = 0,
) -> None:
    """Measure a result before it is built, unless `growth` times the value is sure to fit."""
    if _may_overlap(pattern) or len(value) * growth > VALUE_BYTES:
        size = 0
        for found in islice(pattern.finditer(value), count if count > 0 else None):
            size += size_of(found)
            check_size(size, "the result")
