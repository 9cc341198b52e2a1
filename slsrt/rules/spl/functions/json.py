"""JSON."""

import functools
from typing import Annotated, TypeAlias

import msgspec
from msgspec import Raw

from slsrt.core.declaring import Convert
from slsrt.core.examples import Example
from slsrt.rules.spl import jsontext
from slsrt.rules.spl.errors import EvaluationError
from slsrt.rules.spl.expressions import Compiler
from slsrt.rules.spl.json_members import scalar_in
from slsrt.rules.spl.json_paths import Form, PathReader, can_read
from slsrt.rules.spl.registry import function
from slsrt.rules.spl.terms import Inline, Term, escape_braces

PathArgument: TypeAlias = Annotated[jsontext.JsonPath, Convert(jsontext.parse_path)]

_decode_array = msgspec.json.Decoder(list).decode
_ORDER = {"order": '{"id": "A7", "items": [{"sku": 31}, {"sku": 32}], "paid.by": null}'}


def _of_text_or_json(rest: str) -> tuple[str, str]:
    return f"(varchar{rest}", f"(json{rest}"


@function(
    "(varchar) -> json",
    Example("json_parse('{\"a\": [1, 2.50]}')", '{"a":[1,2.50]}'),
    inferred="Keys keep their order, and numbers their digits.",
)
def json_parse(text: str) -> str:
    """Read JSON. A cast would make a JSON string of the text instead."""
    if (value := jsontext.compacted(text)) is None:
        raise EvaluationError("the text is not JSON")
    return value


@function(
    "(json) -> varchar",
    Example("json_format(cast(ARRAY['a', null] as json))", '["a",null]'),
    inline="{0}",
)
def json_format(value: str) -> str:
    """Write JSON as text."""
    return value


def _inline_extract(form: Form, compiler: Compiler, document: Term, path: Term) -> Inline | None:
    """The first call that an event reaches reads the values for all the calls on that field."""
    if not (path.is_constant and can_read(path.constant, form)):
        return None
    constant = compiler.program.constant
    decoded = document.decoded if form is Form.TEXT else None
    text = decoded or "{0}"
    if decoded or document.is_field:
        values, reader = compiler.fields.json_reader(decoded or document.code, path.constant)
        code = f"({values} or {constant(reader)}.read_into({values}, {text}))"
    else:
        reader = PathReader()
        code = f"{constant(reader)}.read_into([], {text})"
    place = reader.add(path.constant, form)
    code = f"{code}[{place}]"
    if decoded:
        code = f"({_scalar_in(compiler, decoded, path)} if type({decoded}) is tuple else {code})"
    allow_integer = functools.partial(reader.allow_integer, place) if form is Form.TEXT else None
    return Inline(code, allow_integer=allow_integer)


def _scalar_in(compiler: Compiler, decoded: str, path: Term) -> str:
    """Return a template that finds a string without a call, where the way is through objects."""
    program = compiler.program
    found = program.name()
    tests = [f"type({found} := {decoded}[0])"]
    for key in path.constant:
        spelt = escape_braces(program.constant(key))
        tests.append(f"is dict and type({found} := {found}.get({spelt}))")
    call = f"{program.constant(scalar_in)}({decoded}, {path.code})"
    return f"({found} if {' '.join(tests)} is str else {call})"


@function(
    *_of_text_or_json(", varchar) -> json"),
    Example("json_extract(order, '$.items[1]')", '{"sku":32}', _ORDER),
    Example("json_extract(order, '$.id')", '"A7"', _ORDER),
    inline=functools.partial(_inline_extract, Form.JSON),
)
def json_extract(document: str, path: PathArgument) -> str | None:
    """Give the JSON at a path such as `$.a[0].b`, `$.a.0.b` or `$["a.b"]`, or null."""
    return jsontext.json_at(document, path)


@function(
    *_of_text_or_json(", varchar) -> varchar"),
    Example("json_extract_scalar(order, '$.items.0.sku')", "31", _ORDER),
    Example("json_extract_scalar(order, '$[\"paid.by\"]')", None, _ORDER),
    inline=functools.partial(_inline_extract, Form.TEXT),
)
def json_extract_scalar(document: str, path: PathArgument) -> str | None:
    """Give the string, number or boolean at a path as text, or null for anything else."""
    return jsontext.scalar_at(document, path)


@function(
    *_of_text_or_json(", varchar) -> bigint"),
    Example("json_size(order, '$.items')", "2", _ORDER),
    inline=functools.partial(_inline_extract, Form.SIZE),
)
def json_size(document: str, path: PathArgument) -> int | None:
    """Count the members of the object or array at a path. Any other value has 0."""
    value = jsontext.find(document, path)
    return None if value is None else jsontext.size(value)


@function(*_of_text_or_json(") -> bigint"), Example("json_array_length('[4, [5, 6]]')", "2"))
def json_array_length(document: str) -> int | None:
    """Count the elements of an array, or give null for anything else."""
    items = jsontext.children(document)
    return len(items) if isinstance(items, list) else None


@function(
    *(
        signature
        for scalar in ("varchar", "boolean", "bigint", "double")
        for signature in _of_text_or_json(f", {scalar}) -> boolean")
    ),
    Example("json_array_contains('[80, 443]', 443)", "true"),
    Example("json_array_contains('[80, 443]', '443')", "false"),
)
def json_array_contains(document: str, value: str | float) -> bool | None:
    """Say whether an array holds a value of the same type, or give null if it is no array."""
    if isinstance(value, str):
        try:
            return value in _decode_array(document)
        except jsontext.MALFORMED:
            pass  # It may only hold a number that is too large to decode.
    items = jsontext.children(document)
    if not isinstance(items, list):
        return None
    if not isinstance(value, str | float):
        return Raw(str(value).lower()) in items
    texts = [str(item, "utf-8") for item in items]
    if isinstance(value, str):
        return any(text[0] == '"' and jsontext.field_text(Raw(text)) == value for text in texts)
    return any(text[0] in "-0123456789" and float(text) == value for text in texts)


@function(*_of_text_or_json(") -> boolean"), Example("is_json_scalar('[1]')", "false"))
def is_json_scalar(document: str) -> bool:
    """Say whether JSON is neither an object nor an array."""
    return jsontext.is_scalar(Raw(json_parse(document)))
