"""Parsing JSON text, and selecting from it with JMESPath."""

import functools
import json
import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Annotated, Any, TypeAlias

import msgspec

from slsrt.rules.dsl.declarations.registry import Convert
from slsrt.rules.dsl.declarations.values import to_text
from slsrt.rules.limits import NESTING_DEPTH

Selector: TypeAlias = Callable[[Any], Any]


class MatchedItem(msgspec.Struct, gc=False):
    """An item of a split that has been expanded without a parse. `text` is as it was spelt."""

    text: str


JsonSource: TypeAlias = str | bytes | MatchedItem

# How many copies of its input an expression may make. Each `[@, @] |` doubles them.
JMES_COPIES = 10_000

# The key is the text's identity, since hashing would take a sixth of the time of parsing.
_recent: dict[int, tuple[JsonSource, Any]] = {}
_MOST_RECENT = 4

_decode = msgspec.json.Decoder().decode
_TOO_DEEP = f"the JSON is nested deeper than the limit of {NESTING_DEPTH} levels"
_ESCAPE = r"(?i)\\(?:ud[89ab]\w\w\\ud[c-f]\w\w|(?P<half>ud[89a-f]\w\w)|.)"
_STEP = r'\.([A-Za-z_]\w*)|\."([^"\\\x00-\x1f]+)"|\[(-?\d+)]'


def json_text(value: Any) -> str:
    """The text of a part of parsed JSON: as `to_text`, but None is `null`."""
    return "null" if value is None else to_text(value)


def parse_json(text: JsonSource) -> Any:
    """Parse JSON, keeping integers exact. Raise ValueError if bad, and OverflowError if too deep.

    Rules often select from one field many times, so results are shared: never change one.
    """
    if known := _recent.get(id(text)):
        return known[1]
    if len(_recent) >= _MOST_RECENT:
        _recent.clear()
    value = _parse(text)
    _recent[id(text)] = text, value
    return value


def unescaped(inside: str) -> str:
    """The text of a JSON string, given what is inside its quotes."""
    return str(_parse(f'"{inside}"')) if "\\" in inside else inside


def _may_be_too_deep(text: str) -> bool:
    data = text.encode(errors="replace")  # On bytes, `replace` is twice as fast as `count`.
    return len(data) - len(data.replace(b"[", b"").replace(b"{", b"")) > NESTING_DEPTH


def _parse(text: JsonSource) -> Any:
    if not isinstance(text, str):
        text = text.decode() if isinstance(text, bytes) else text.text
    try:
        try:
            value = _decode(text)
        except ValueError:
            # Python also reads NaN and Infinity. Half a surrogate pair cannot be stored as UTF-8.
            value = json.loads(re.sub(_ESCAPE, lambda m: r"\ufffd" if m["half"] else m[0], text))
    except RecursionError:
        raise OverflowError(_TOO_DEEP) from None
    # A level takes at least two characters as an array, and five as an object.
    if len(text) > (2 if "[" in text else 5) * NESTING_DEPTH and _may_be_too_deep(text):
        _check_depth(value)
    return value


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
    if steps := plain_steps(expression):
        return _follower(steps)

    import jmespath

    try:
        compiled = jmespath.compile(expression)
    except ValueError as error:
        raise ValueError(f"invalid JMESPath expression: {error}") from None
    if _copies(compiled.parsed) > JMES_COPIES:
        raise ValueError(f"the JMESPath expression copies its input over {JMES_COPIES:,} times")
    select, kinds = _compiled(compiled.parsed), set(_kinds(compiled.parsed))
    if select and kinds <= _PATH_NODES.keys():
        return select
    selects = bool(select) and kinds <= {*_PATH_NODES, "filter_projection"}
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
    """The selector of an expression that is more than a path."""

    select: Selector
    only_selects: bool

    def __call__(self, value: Any) -> Any:
        return self.select(value)


def only_selects(selector: Selector) -> bool:
    """Whether it is known to give only parts of its input, each at most once."""
    return not isinstance(selector, _Query) or selector.only_selects


def is_path(selector: Selector | None) -> bool:
    """Whether it only selects, and does so without looking into what it gives."""
    return not isinstance(selector, _Query)


def _kinds(node: Any) -> Iterator[str]:
    """Give the kind of each node, but for those in the condition of a filter."""
    if isinstance(node, dict):
        yield node["type"]
        for child in node["children"][: 2 if node["type"] == "filter_projection" else None]:
            yield from _kinds(child)


def _compiled(node: Any) -> Selector | None:
    """Compile all but slices, references and most filters, as the interpreter is slow."""
    kind, children = node["type"], node["children"]
    if kind == "filter_projection":
        return _filtered(*children)
    if (combine := _PATH_NODES.get(kind) or _BUILDING_NODES.get(kind)) is None:
        return None
    parts = [part for part in map(_compiled, children) if part]
    if len(parts) < len(children):
        return None
    if kind == "multi_select_dict":
        return combine(*zip((pair["value"] for pair in children), parts, strict=True))
    return combine(node["value"], *parts) if "value" in node else combine(*parts)


def _filtered(items: Any, each: Any, condition: Any) -> Selector | None:
    if condition["type"] != "comparator" or condition["value"] not in ("eq", "ne"):
        return None
    compared, literal = condition["children"]
    if literal["type"] != "literal" or not isinstance(text := literal["value"], str):
        return None
    whole, part, read = _compiled(items), _compiled(each), _compiled(compared)
    if not (whole and part and read):
        return None
    wanted = condition["value"] == "eq"
    return _projection(list, whole, lambda it: part(it) if (read(it) == text) is wanted else None)


def _itself(value: Any) -> Any:
    return value


def _field(name: str) -> Selector:
    return lambda value: value.get(name) if isinstance(value, dict) else None


def _in_turn(*parts: Selector) -> Selector:
    def select(value: Any) -> Any:
        for part in parts:
            value = part(value)
        return value

    return select


def _projection(kind: type, whole: Selector, each: Selector) -> Selector:
    def select(value: Any) -> Any:
        if not isinstance(container := whole(value), kind):
            return None
        items: Any = container.values() if isinstance(container, dict) else container
        selected = []
        for item in items:
            if (found := item if each is _itself else each(item)) is not None:
                selected.append(found)
        return selected

    return select


def _flattening(whole: Selector) -> Selector:
    def select(value: Any) -> Any:
        if not isinstance(items := whole(value), list):
            return None
        parts = []
        for item in items:
            parts += item if isinstance(item, list) else [item]
        return parts

    return select


def _list_of(*parts: Selector) -> Selector:
    return lambda value: None if value is None else [part(value) for part in parts]


def _object_of(*parts: tuple[str, Selector]) -> Selector:
    return lambda value: None if value is None else {key: part(value) for key, part in parts}


def _either(first: Selector, second: Selector) -> Selector:
    def select(value: Any) -> Any:
        found = first(value)
        return second(value) if found is False or found in (None, "", [], {}) else found

    return select


def _call(name: str, *arguments: Selector) -> Selector:
    from jmespath.functions import Functions

    call = Functions().call_function
    return lambda value: call(name, [argument(value) for argument in arguments])


# Each takes a node's value, if it has one, and then its children.
_PATH_NODES: dict[str, Callable[..., Selector]] = {
    "identity": lambda: _itself,
    "current": lambda: _itself,
    "field": _field,
    "index": lambda index: _follower((index,)),
    "subexpression": _in_turn,
    "index_expression": _in_turn,
    "pipe": _in_turn,
    "projection": functools.partial(_projection, list),
    "value_projection": functools.partial(_projection, dict),
    "flatten": _flattening,
}
_BUILDING_NODES: dict[str, Callable[..., Selector]] = {
    "literal": lambda literal: lambda _: literal,
    "multi_select_list": _list_of,
    "multi_select_dict": _object_of,
    "key_val_pair": lambda _, part: part,
    "or_expression": _either,
    "function_expression": _call,
}


def _follower(steps: tuple[str | int, ...]) -> Selector:
    """Follow a path of plain names and indexes, without the interpreter."""

    def follow(value: Any) -> Any:
        for step in steps:
            if isinstance(step, str):
                if not isinstance(value, dict):
                    return None
                value = value.get(step)
            elif isinstance(value, list) and -len(value) <= step < len(value):
                value = value[step]
            else:
                return None
        return value

    return follow


def _copies(node: Any) -> int:
    if not isinstance(node, dict):
        return 1
    counts = [_copies(child) for child in node["children"]]
    if node["type"] in ("multi_select_list", "multi_select_dict"):
        return sum(counts)
    return math.prod(counts)


Jmes: TypeAlias = Annotated[Selector, Convert(compile_jmes)]
