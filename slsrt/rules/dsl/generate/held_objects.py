"""Letting a field that is to be read as JSON hold the object that it was set to.

Such a field is mostly dropped afterwards, so its text is neither written nor parsed.
"""

from collections.abc import Callable
from typing import Any

from slsrt.rules.dsl import tree
from slsrt.rules.dsl.declarations.parameters import to_dictionary, to_list
from slsrt.rules.dsl.declarations.values import compact_json, to_text
from slsrt.rules.dsl.support.splitting import SHORT_JSON
from slsrt.rules.dsl.tree import fixed_values
from slsrt.rules.limits import NESTING_DEPTH

CONTAINERS: dict[Callable[[Any], Any], type] = {to_dictionary: dict, to_list: list}
"""These conversions parse text, and leave a value of this type as it is."""
_BRACKET = ord("[")


def object_or_text(value: object) -> object:
    """Keep a dictionary or list whose text is sure to be within the limits, and to parse as it.

    An empty one would pass for an empty field, and an inner array may have been a tuple.
    """
    data = compact_json(value) if type(value) in (dict, list) and value else None
    if data and data.rfind(_BRACKET) <= 0:
        size = len(data)
        if size <= NESTING_DEPTH or (size <= SHORT_JSON and data.count(b"{") < NESTING_DEPTH):
            return value
    return to_text(value)


def field_given_by(expression: tree.Expression) -> str | None:
    """Return the name of the field, if the expression is just a field."""
    if isinstance(expression, tree.Call) and expression.builtin.gives_field:
        match fixed_values(*expression.args, *expression.kwargs.values()):
            case [str(name), None]:
                return name
    return None


def fields_read_as_objects(rule: tree.Block) -> frozenset[str]:
    names: list[str | None] = []
    for node in tree.walk(rule):
        if isinstance(node, tree.Converted) and node.function in CONTAINERS:
            names.append(field_given_by(node.operand))
        elif isinstance(node, tree.Call) and node.builtin.takes_parsed:
            if node.builtin.reads:
                names += fixed_values(*node.args[node.builtin.reads]) or ()
            else:
                names.append(field_given_by(node.args[0]))
    return frozenset(name for name in names if name is not None)
