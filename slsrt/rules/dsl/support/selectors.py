"""JMESPath's syntax trees as Python functions, since its own interpreter is slow."""

import functools
import operator
from collections.abc import Callable, Set
from typing import Any, NamedTuple, TypeAlias

Selector: TypeAlias = Callable[[Any], Any]

_FALSE_VALUES: tuple[object, ...] = (None, "", [], {})
_ORDERED = frozenset({int, float, str})
_ORDERINGS = {"lt": operator.lt, "lte": operator.le, "gt": operator.gt, "gte": operator.ge}


class _UsualCall(NamedTuple):
    """What a function does with arguments that jmespath's slow check is sure to pass."""

    function: Callable[..., Any]
    signatures: Set[tuple[type, ...]]
    item_types: Set[type] | None = None
    """What the list that is the last argument may hold."""


_USUAL_CALLS = {
    "length": _UsualCall(len, {(str,), (list,), (dict,)}),
    "keys": _UsualCall(list, {(dict,)}),
    "values": _UsualCall(lambda entries: list(entries.values()), {(dict,)}),
    "contains": _UsualCall(operator.contains, {(str, str), (list, str), (list, int)}),
    "starts_with": _UsualCall(str.startswith, {(str, str)}),
    "ends_with": _UsualCall(str.endswith, {(str, str)}),
    "join": _UsualCall(str.join, {(str, list)}, {str}),
    "sum": _UsualCall(sum, {(list,)}, {int, float}),
    "max": _UsualCall(functools.partial(max, default=None), {(list,)}, {int, float}),
    "min": _UsualCall(functools.partial(min, default=None), {(list,)}, {int, float}),
}


def selector_of(node: Any) -> Selector | None:
    """Return None for an expression that has a reference, as `sort_by(@, &a)` does."""
    kind, children = node["type"], node["children"]
    if kind == "slice":
        return _slicer(slice(*children))
    if (combine := PATH_NODES.get(kind) or _OTHER_NODES.get(kind)) is None:
        return None
    parts = [part for part in map(selector_of, children) if part]
    if len(parts) < len(children):
        return None
    if kind == "multi_select_dict":
        return combine(*zip((pair["value"] for pair in children), parts, strict=True))
    return combine(node["value"], *parts) if "value" in node else combine(*parts)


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


def _filtered(whole: Selector, each: Selector, condition: Selector) -> Selector:
    def select(value: Any) -> Any:
        if not isinstance(items := whole(value), list):
            return None
        return [
            found
            for item in items
            if (test := condition(item)) is not False and (test or test not in _FALSE_VALUES)
            if (found := each(item)) is not None
        ]

    return select


def _slicer(span: slice) -> Selector:
    return lambda value: value[span] if isinstance(value, list) else None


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
        return second(value) if found is False or found in _FALSE_VALUES else found

    return select


def _both(first: Selector, second: Selector) -> Selector:
    def select(value: Any) -> Any:
        found = first(value)
        return found if found is False or found in _FALSE_VALUES else second(value)

    return select


def _negation(part: Selector) -> Selector:
    return lambda value: not (found := part(value)) and type(found) not in (int, float)


def _comparison(name: str, left: Selector, right: Selector) -> Selector:
    """Unlike Python, JMESPath does not take true and false for numbers."""
    order, wanted = _ORDERINGS.get(name), name == "eq"

    def equate(value: Any) -> bool:
        one, other = left(value), right(value)
        return (one == other and (type(one) is bool) == (type(other) is bool)) is wanted

    if order is None:
        return equate

    def compare(value: Any) -> Any:
        one, other = left(value), right(value)
        return order(one, other) if type(one) in _ORDERED and type(other) in _ORDERED else None

    return compare


def _call(name: str, *arguments: Selector) -> Selector:
    from jmespath.functions import Functions

    checked = functools.partial(Functions().call_function, name)
    if name not in _USUAL_CALLS:
        return lambda value: checked([argument(value) for argument in arguments])
    function, signatures, item_types = _USUAL_CALLS[name]

    def call(value: Any) -> Any:
        given = [argument(value) for argument in arguments]
        is_usual = tuple(map(type, given)) in signatures and (
            item_types is None or set(map(type, given[-1])) <= item_types
        )
        return function(*given) if is_usual else checked(given)

    return call


# Each takes a node's value, if it has one, and then its children.
PATH_NODES: dict[str, Callable[..., Selector]] = {
    "identity": lambda: _itself,
    "current": lambda: _itself,
    "field": _field,
    "index": lambda index: follower((index,)),
    "subexpression": _in_turn,
    "index_expression": _in_turn,
    "pipe": _in_turn,
    "projection": functools.partial(_projection, list),
    "value_projection": functools.partial(_projection, dict),
    "flatten": _flattening,
}
_OTHER_NODES: dict[str, Callable[..., Selector]] = {
    "literal": lambda literal: lambda _: literal,
    "multi_select_list": _list_of,
    "multi_select_dict": _object_of,
    "key_val_pair": lambda _, part: part,
    "or_expression": _either,
    "and_expression": _both,
    "not_expression": _negation,
    "comparator": _comparison,
    "filter_projection": _filtered,
    "function_expression": _call,
}


def follower(steps: tuple[str | int, ...]) -> Selector:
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
