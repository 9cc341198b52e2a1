"""Taking all the values that a script wants from a JSON document in one pass.

The paths become nested structs, so msgspec skips whatever they do not name. A document that does
not fit the structs, as when it has an array where they have an object, is read path by path.
"""

import functools
import re
import typing
from collections.abc import Callable
from enum import Enum, auto
from typing import Any, TypeAlias

import msgspec

from slsrt.rules.codegen.code import Code
from slsrt.rules.spl import jsontext
from slsrt.rules.spl.jsontext import JsonPath

_Values: TypeAlias = list[str | int | None]
_Tree: TypeAlias = dict[str, "_Tree | JsonPath"]
"""The steps of the paths. Each ends in its path."""

_MOST_STEPS = 16
_INDEXES = [str(index) for index in range(16)]
# A struct's field cannot be named with a character that JSON escapes.
_is_field_name = re.compile(r'[^"\\\x00-\x1f]+').fullmatch
_is_number = re.compile("-?[0-9]+").fullmatch


class Form(Enum):
    """How a value is wanted."""

    JSON = auto()
    TEXT = auto()
    """The text of a scalar. Anything else is null."""
    TEXT_OR_INTEGER = auto()
    """As `TEXT`, but an int may stand for its text."""
    SIZE = auto()
    """The number of its members."""


_FROM_WRITTEN: dict[Form, Callable[[msgspec.Raw], str | int | None]] = {
    Form.JSON: jsontext.compact,
    Form.TEXT: jsontext.scalar_text,
    Form.TEXT_OR_INTEGER: jsontext.scalar_text,
    Form.SIZE: jsontext.size,
}
_OF_CONTAINERS = (Form.JSON, Form.SIZE)


def can_read(path: JsonPath, form: Form) -> bool:
    if form in _OF_CONTAINERS and any(key not in _INDEXES and _is_number(key) for key in path):
        return False  # It is probably in an array, which would not fit the struct.
    return 0 < len(path) <= _MOST_STEPS and all(map(_is_field_name, path))


class PathReader:
    """Collects paths while a script compiles, and reads their values once it runs."""

    def __init__(self) -> None:
        self._wanted: list[tuple[JsonPath, Form]] = []
        self._tree: _Tree = {}
        self._undecoded: set[JsonPath] = set()

    def has_room_for(self, path: JsonPath) -> bool:
        """No path may lie within another."""
        level: _Tree | JsonPath = self._tree
        for key in path:
            if not isinstance(level, dict):
                return False
            if key not in level:
                return True
            level = level[key]
        return level == path

    def add(self, path: JsonPath, form: Form) -> int:
        """Return the place of the path's value in the result."""
        level: Any = self._tree
        for key in path[:-1]:
            level = level.setdefault(key, {})
        level[path[-1]] = path
        if form in _OF_CONTAINERS:
            self._undecoded.add(path)
        self._wanted.append((path, form))
        return len(self._wanted) - 1

    def allow_integer(self, place: int) -> None:
        self._wanted[place] = self._wanted[place][0], Form.TEXT_OR_INTEGER

    @functools.cached_property
    def read_into(self) -> Callable[[_Values, str], _Values]:
        """A function that fills an empty list with the values in a document, and returns it."""
        code = Code()
        struct = self._struct(self._tree)
        decode = msgspec.json.Decoder(struct, float_hook=str).decode
        with code.block("def read_into(values, document)"):
            with code.block("try"):
                root = code.assign(f"{code.constant(decode)}(document)")
            with code.block(f"except {code.constant((msgspec.ValidationError, RecursionError))}"):
                code.line(f"values += {code.constant(self._read_each)}(document)")
            with code.block(f"except {code.constant(msgspec.DecodeError)}"):
                code.line(f"values += {code.constant([None] * len(self._wanted))}")
            with code.block("else"):
                leaves = _write_level(code, root, struct, self._tree)
                variables = {
                    (path, form): self._write_value(code, leaves[path], path, form)
                    for path, form in dict.fromkeys(self._wanted)
                }
                code.line(f"values += {', '.join(map(variables.__getitem__, self._wanted))},")
            code.line("return values")
        read_into: Callable[[_Values, str], _Values] = code.run("<json>")["read_into"]
        return read_into

    def _struct(self, tree: _Tree) -> Any:
        names = {f"f{number}": key for number, key in enumerate(_keys(tree))}
        fields = [(name, self._field_type(tree.get(key)), None) for name, key in names.items()]
        is_array = _is_array(tree)
        return msgspec.defstruct("Level", fields, rename=names, array_like=is_array, gc=False)

    def _field_type(self, below: _Tree | JsonPath | None) -> Any:
        if isinstance(below, dict):
            return self._struct(below) | str | int | float | bool | None
        return msgspec.Raw if below is None or below in self._undecoded else Any

    def _write_value(self, code: Code, leaf: str, path: JsonPath, form: Form) -> str:
        value = code.assign(leaf)
        if path in self._undecoded:
            convert = code.constant(_FROM_WRITTEN[form])
            code.line(f"if {value} is not None: {value} = {convert}({value})")
            return value
        is_integer = f"type({value}) is int and {value}"
        is_other = f"{value} is not None and type({value}) is not str"
        text_of = f"{code.constant(self._text_of)}({value}, document, {code.constant(path)})"
        if form is Form.TEXT:
            code.line(f"if {is_other}: {value} = str({value}) if {is_integer} else {text_of}")
        else:
            code.line(f"if not ({is_integer}) and {is_other}: {value} = {text_of}")
        return value

    def _text_of(self, value: object, document: str, path: JsonPath) -> str | None:
        """Take a boolean, a container or zero, whose sign the decoder drops."""
        if isinstance(value, bool):
            return "true" if value else "false"
        if value == 0:
            may_be_negative = jsontext.has_negative_zero(document)
            return jsontext.scalar_at(document, path) if may_be_negative else "0"
        # Decoding a container is wasted, and it may be large, so from now on this one is skipped.
        self._undecoded.add(path)
        vars(self).pop("read_into", None)
        return None

    def _read_each(self, document: str) -> _Values:
        return [
            None if (value := jsontext.find(document, path)) is None else _FROM_WRITTEN[form](value)
            for path, form in self._wanted
        ]


def _write_level(code: Code, variable: str, struct: Any, tree: _Tree) -> dict[JsonPath, str]:
    """Write the way down to each leaf, and return the code that then reads it."""
    fields = msgspec.structs.fields(struct)
    leaves: dict[JsonPath, str] = {}
    for number, key in enumerate(_keys(tree)):
        below = tree.get(key)
        if isinstance(below, dict):
            inner = code.assign(f"{variable}.f{number}")
            kind = typing.get_args(fields[number].type)[0]
            is_other = f"type({inner}) is not {code.constant(kind)}"
            code.line(f"if {is_other}: {inner} = {code.constant(kind())}")
            leaves |= _write_level(code, inner, kind, below)
        elif below is not None:
            leaves[below] = f"{variable}.f{number}"
    return leaves


def _keys(tree: _Tree) -> list[str]:
    """An array's struct has a field for each element, up to the last that is wanted."""
    return _INDEXES[: max(map(int, tree)) + 1] if _is_array(tree) else list(tree)


def _is_array(tree: _Tree) -> bool:
    return all(key in _INDEXES for key in tree)
