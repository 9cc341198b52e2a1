"""Dictionary functions. Each takes a dictionary or JSON text, and leaves it unchanged."""

from typing import Any

from slsrt.core.examples import Example
from slsrt.rules.codegen.operands import Operand, either
from slsrt.rules.dsl.declarations.parameters import Dictionary
from slsrt.rules.dsl.declarations.registry import function
from slsrt.rules.dsl.generate.expressions import ExpressionWriter
from slsrt.rules.dsl.generate.lookup_tables import table_of_dictionary
from slsrt.rules.dsl.tree import Constant, Expression
from slsrt.rules.probe import SiteKind


@function(
    Example('dct_make("host", v("host"), "up", True)', '{"host": "a", "up": true}', {"host": "a"}),
    spl="structured.make_dictionary",
)
def dct_make(*keys_and_values: Any) -> dict[Any, Any]:
    """A dictionary from a key, its value, the next key and so on."""
    if len(keys_and_values) % 2:
        raise ValueError("every key needs a value")
    return dict(zip(keys_and_values[::2], keys_and_values[1::2], strict=True))


@function(
    Example('dct_update(v("tags"), {"b": 3})', '{"a": 1, "b": 3}', {"tags": '{"a":1,"b":2}'}),
    spl="structured.update",
)
def dct_update(dict1: Dictionary, dict2: Dictionary) -> dict[Any, Any]:
    """The entries of both. Where they share a key, the second wins."""
    return {**dict1, **dict2}


@function(
    Example('dct_delete({"user": "u", "pin": 1}, "pin", "cvv")', '{"user": "u"}'),
    spl="structured.delete",
    inferred="A key that is absent is ignored.",
)
def dct_delete(dictionary: Dictionary, *keys: Any) -> dict[Any, Any]:
    """The dictionary without the keys."""
    return {key: value for key, value in dictionary.items() if key not in keys}


@function(
    Example('dct_keys(v("load"))', '["cpu", "io"]', {"load": '{"cpu": 0.5, "io": 2}'}),
    spl="structured.keys_of",
)
def dct_keys(dictionary: Dictionary) -> list[Any]:
    """A list of the keys."""
    return list(dictionary)


@function(
    Example('dct_values(v("load"))', "[0.5, 2]", {"load": '{"cpu": 0.5, "io": 2}'}),
    spl="structured.values_of",
)
def dct_values(dictionary: Dictionary) -> list[Any]:
    """A list of the values."""
    return list(dictionary.values())


def _inline_dct_get(
    writer: ExpressionWriter, dictionary: Expression, key: Expression, default: Expression
) -> Operand:
    entries, wanted, fallback = map(writer.operand, (dictionary, key, default))
    call = f"{entries}.get({wanted}, {fallback})"
    if not isinstance(dictionary, Constant):
        return writer.result(call)
    code, table = writer.code, table_of_dictionary(dictionary, default)
    if site := writer.sites.at(SiteKind.LOOKUP, dictionary.span, table=table):
        get = code.constant(writer.sites.watched_get(site))
        call = f"{get}({entries}, {wanted}, {fallback}) if {code.may_want(site.wanted)} else {call}"
    found = code.assign(call)
    if entries.type is dict and all(type(value) is str for value in dictionary.value.values()):
        return either(found, Operand(found, str), fallback)
    return Operand(found)


@function(
    Example('dct_get({"E": "error"}, v("level"))', "error", {"level": "E"}),
    Example('dct_get({"E": "error"}, v("level"), default="other")', "other", {"level": "T"}),
    spl="structured.get",
    inline=_inline_dct_get,
)
def dct_get(dictionary: Dictionary, key: Any, default: Any = None) -> Any:
    """The value of a key, or `default` if it is absent."""
    return dictionary.get(key, default)
