"""Structured data functions."""

from collections.abc import Sequence
from typing import Any

from slsrt.core.examples import Example, ExpectedFate
from slsrt.rules.codegen.operands import NONE, Operand
from slsrt.rules.dsl.declarations.parameters import PresentText
from slsrt.rules.dsl.declarations.registry import function
from slsrt.rules.dsl.generate.expressions import ExpressionWriter
from slsrt.rules.dsl.generate.held_objects import field_given_by
from slsrt.rules.dsl.support.json_paths import Jmes, MatchedItem, parse_json, plain_steps
from slsrt.rules.dsl.tree import Expression, fixed_values, unconverted
from slsrt.rules.limits import NESTING_DEPTH

_ORDER = {"order": '{"id": 9007199254740993, "items": [{"sku": "a1"}, {"sku": "b2"}]}'}


def _inline_json_select(
    writer: ExpressionWriter, value: Expression, jmes: Expression, *rest: Expression
) -> Operand:
    """An object that a field holds is read as it is, and a plain path is followed in place."""
    code, given = writer.code, writer.json_source(value)
    select, default, restrict = map(writer.operand, (jmes, *rest))
    steps = plain_steps(text) if isinstance(text := unconverted(jmes), str) else ()
    if not steps or fixed_values(rest[1]) != [False]:
        call = f"{code.constant(json_select)}({given}, {select}, {default}, {restrict})"
        return writer.result(call)
    found = given.document or _parsed(writer, given).code
    if given.type is str and (name := field_given_by(value)) is not None:
        writer.fields.note_document(name, found)
    for step in steps:
        key = code.constant(step)
        if isinstance(step, str):
            test, part = f"isinstance({found}, dict)", f"{found}.get({key})"
        else:
            test = f"isinstance({found}, list) and -len({found}) <= {key} < len({found})"
            part = f"{found}[{key}]"
        found = code.assign(f"{part} if {test} else None")
    if default != NONE:
        code.line(f"if {found} is None: {found} = {default}")
    return Operand(found)


def _inline_json_parse(writer: ExpressionWriter, value: Expression, *rest: Expression) -> Operand:
    given = writer.json_source(value)
    return _parsed(writer, given, *map(writer.operand, rest))


def _parsed(writer: ExpressionWriter, given: Operand, *options: Operand) -> Operand:
    call = f"{writer.code.constant(json_parse)}({', '.join(map(str, (given, *options)))})"
    is_parsed = f"type({given}) is dict or type({given}) is list"
    return writer.result(call if given.type is str else f"{given} if {is_parsed} else {call}")


@function(
    Example('json_select(v("order"), "id")', "9007199254740993", _ORDER),
    Example('json_select(v("order"), "items[*].sku")', '["a1", "b2"]', _ORDER),
    Example('json_select(v("order"), "coupon", default="none")', "none", _ORDER),
    Example(
        'json_select(v("order"), "id", restrict=True)', ExpectedFate.FAILS, {"order": '{"id": 9'}
    ),
    spl="structured.select",
    inline=_inline_json_select,
    takes_parsed=True,
    inferred="A JSON null counts as missing. False, 0 and empty values do not.",
)
def json_select(value: Any, jmes: Jmes, default: Any = None, restrict: bool = False) -> Any:
    """What a JMESPath expression selects from JSON, or else `default`.

    Bad JSON also gives `default`, unless `restrict` makes it fail the event.
    """
    try:
        selected = jmes(_document(value))
    except ValueError:
        if restrict:
            raise
        return default
    return default if selected is None else selected


@function(
    Example('json_parse(v("ids"))', "[1, 2]", {"ids": "[1,2]"}),
    Example('json_parse(v("ids"), default=[])', "[]", {"ids": "[1,"}),
    spl="structured.parse",
    inline=_inline_json_parse,
    takes_parsed=True,
    inferred="A missing field counts as bad JSON.",
)
def json_parse(value: Any, default: Any = None, restrict: bool = False) -> Any:
    """The value of JSON text. Bad JSON gives `default`, or with `restrict` fails the event."""
    try:
        return parse_json(value) if type(value) is str else _document(value)
    except ValueError:
        if restrict:
            raise
        return default


def _document(value: object) -> Any:
    if value is None:
        raise ValueError("expected JSON, not None; is a field missing?")
    return parse_json(value) if isinstance(value, (str, bytes, MatchedItem)) else value


@function(
    Example(
        'xml_to_json(v("body"))',
        '{"cart": {"@id": "7", "item": ["tea", "rice"]}}',
        {"body": '<cart id="7"><item>tea</item><item>rice</item></cart>'},
    ),
    inferred="Bad XML fails the event. Entities that a document declares are never expanded.",
)
def xml_to_json(source: PresentText) -> dict[str, Any]:
    """XML as a dictionary. Attributes start with `@`, and repeated tags become lists."""
    import xmltodict

    return xmltodict.parse(source, disable_entities=True, postprocessor=_check_xml_depth)


def _check_xml_depth(path: Sequence[Any], key: str, value: Any) -> tuple[str, Any]:
    if len(path) > NESTING_DEPTH:
        raise OverflowError(f"the XML is nested deeper than the limit of {NESTING_DEPTH} levels")
    return key, value
