"""Parsing JSON text, and selecting from it with JMESPath."""

import functools
import json
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Any, TypeAlias

import msgspec

from slsrt.rules.dsl.declarations.registry import Convert
from slsrt.rules.dsl.declarations.values import to_text
from slsrt.rules.dsl.support.selectors import PATH_NODES, Selector, follower, selector_of
from slsrt.rules.limits import NESTING_DEPTH


class MatchedItem(msgspec.Struct, gc=False):
    """An item of a split that has been expanded without a parse. `text` is as it was spelt."""

    text: str


JsonSource: TypeAlias = str | bytes | MatchedItem

# How many copies of its input an expression may make. Each `[@, @] |` doubles them.
JMES_COPIES = 10_000

# These are the last four texts, newest first, each followed by its value. They are known by their
# identity, since hashing would take a sixth of the time of parsing.
_recent: tuple[Any, ...] = ("0", 0) * 4

_decode = msgspec.json.Decoder().decode
_TOO_DEEP = f"the JSON is nested deeper than the limit of {NESTING_DEPTH} levels"
_ESCAPE = r"(?i)\\(?:ud[89ab]\w\w\\ud[c-f]\w\w|(?P<half>ud[89a-f]\w\w)|.)"
_STEP = r'\.([A-Za-z_]\w*)|\."([^"\\\x00-\x1f]+)"|\[(-?\d+)]'


def json_text(value: Any) -> str:
    """The text of a part of parsed JSON: as `to_text`, but None is `null`."""
    return "null" if value is None else to_text(value)


def parse_json(source: JsonSource) -> Any:
    """As `parse_once`, but keep the result, since rules often select from one field many times."""
    global _recent
    first, first_value, second, second_value, third, third_value, fourth, fourth_value = _recent
    if source is first:
        return first_value
    if source is second:
        return second_value
    if source is third:
        return third_value
    if source is fourth:
        return fourth_value
    value = parse_once(source)
    _recent = source, value, first, first_value, second, second_value, third, third_value
    return value


def parse_once(source: JsonSource) -> Any:
    """Parse JSON, keeping integers exact. Raise ValueError if bad, and OverflowError if too deep.

    The result may be shared: never change it.
    """
    if source is _recent[0]:
        return _recent[1]
    text = source if isinstance(source, str) else _text_of(source)
    try:
        value = _decode(text)
    except (ValueError, RecursionError):
        value = _parse_leniently(text)
    # A level takes at least two characters.
    if len(text) > 2 * NESTING_DEPTH and _may_be_too_deep(text):
        _check_depth(value)
    return value


def unescaped(inside: str) -> str:
    """The text of a JSON string, given what is inside its quotes."""
    return str(parse_once(f'"{inside}"')) if "\\" in inside else inside


def _text_of(source: bytes | MatchedItem) -> str:
    return source.decode() if isinstance(source, bytes) else source.text


def _may_be_too_deep(text: str) -> bool:
    if len(text) <= 5 * NESTING_DEPTH and "[" not in text:  # An object takes five characters.
        return False
    data = text.encode(errors="replace")  # On bytes, `replace` is twice as fast as `count`.
    return len(data) - len(data.replace(b"[", b"").replace(b"{", b"")) > NESTING_DEPTH


def _parse_leniently(text: str) -> Any:
    """Python also reads NaN and Infinity. Half a surrogate pair cannot be stored as UTF-8."""
    try:
        return json.loads(re.sub(_ESCAPE, _unless_half, text) if "\\u" in text else text)
    except RecursionError:
        raise OverflowError(_TOO_DEEP) from None


def _unless_half(escape: re.Match[str]) -> str:
    return r"\ufffd" if escape["half"] else escape[0]


def _check_depth(value: Any) -> None:
    level = [value] if isinstance(value, list | dict) else []
    for _ in range(NESTING_DEPTH):
        level = [
            child
            for parent in level
            for child in (parent.values() if type(parent) is dict else parent)
            if type(child) is dict or type(child) is list
        ]
        if not level:
            return
    raise OverflowError(_TOO_DEEP)


@functools.lru_cache(maxsize=1024)
def compile_jmes(expression: str) -> Selector:
    """Return a function from parsed JSON to what the expression selects, or to None."""
    if not isinstance(expression, str):
        raise TypeError(f"a JMESPath expression is text, not {type(expression).__name__}")
    # A step takes two characters, so a short path leads nowhere near the limit on nesting.
    is_short = len(expression) <= NESTING_DEPTH
    if steps := plain_steps(expression):
        return follower(steps) if is_short else _Query(follower(steps), only_selects=True)

    import jmespath

    try:
        compiled = jmespath.compile(expression)
    except ValueError as error:
        raise ValueError(f"invalid JMESPath expression: {error}") from None
    if _copies(compiled.parsed) > JMES_COPIES:
        raise ValueError(f"the JMESPath expression copies its input over {JMES_COPIES:,} times")
    select, kinds = selector_of(compiled.parsed), set(_kinds(compiled.parsed))
    if select and is_short and kinds <= PATH_NODES.keys():
        return select
    selects = bool(select) and kinds <= {*PATH_NODES, "filter_projection"}
    return _Query(select or compiled.search, selects)


def plain_steps(expression: str) -> tuple[str | int, ...]:
    """Return the names and indexes of an expression that has nothing else."""
    path = expression if expression.startswith("[") else f".{expression}"
    if not re.fullmatch(f"(?:{_STEP})+", path, re.ASCII):
        return ()
    steps = re.findall(_STEP, path, re.ASCII)
    return tuple(name or quoted or int(index) for name, quoted, index in steps)


@dataclass(frozen=True, slots=True)
class _Query:
    """The selector of an expression that is more than a short path."""

    select: Selector
    only_selects: bool

    def __call__(self, value: Any) -> Any:
        return self.select(value)


def only_selects(selector: Selector) -> bool:
    """Whether it is known to give only parts of its input, each at most once."""
    return not isinstance(selector, _Query) or selector.only_selects


def is_path(selector: Selector | None) -> bool:
    """Whether it only selects, at no great depth, and without looking into what it gives."""
    return not isinstance(selector, _Query)


def _kinds(node: Any) -> Iterator[str]:
    """Give the kind of each node, but for those in the condition of a filter."""
    if isinstance(node, dict):
        yield node["type"]
        for child in node["children"][: 2 if node["type"] == "filter_projection" else None]:
            yield from _kinds(child)


def _copies(node: Any) -> int:
    if not isinstance(node, dict):
        return 1
    counts = [_copies(child) for child in node["children"]]
    if node["type"] in ("multi_select_list", "multi_select_dict"):
        return sum(counts)
    return math.prod(counts)


Jmes: TypeAlias = Annotated[Selector, Convert(compile_jmes)]
