"""Layouts of JSON objects.

One matches only valid JSON in which each leaf is spelt as its field would be. That saves parsing,
visiting each leaf, and turning numbers back into text.
"""

import json
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from types import NoneType
from typing import Any

import msgspec

from slsrt.rules.dsl.support.flattening import Container
from slsrt.rules.dsl.support.json_paths import unescaped
from slsrt.rules.dsl.support.layouts import MOST_PARTS, Groups, KeyOrder, Layout, repeat_for
from slsrt.rules.dsl.support.modes import WriteMode

_DEEPEST = 8
# The unit is what a part of a layout costs, whether or not an object has it. A match saves less on
# a string than on another value, and the parser is the quicker over a long one.
_SAVING = 4
_TEXT_SAVING = 2
_CHARACTER_COST = 0.04
_ESCAPE_COST = 0.6
_SPARE_ESCAPES = 4

_PLAIN_CHARACTER = r'[^"\\\x00-\x1f]'
_ESCAPE = r'\\(?:["\\/bfnrt]|u(?![dD][89a-fA-F])[0-9a-fA-F]{4})'
_PLAIN_KEY = rf"{_PLAIN_CHARACTER}{{0,100}}"
# A fraction of up to 15 digits, from 0.0001 on, with no idle zero, is spelt as `repr` spells it.
_UNQUOTED = {
    float: r"-?+(?![0-9.]{17}|0\.0000)(?:0|[1-9][0-9]*+)\.(?:0(?![0-9])|[0-9]++(?<!0))",
    int: "(?!0[0-9])[0-9]{1,31}+",
    bool: "true|false",
}
_NEGATIVE_INTEGER = "-[1-9][0-9]{0,30}+"
# This is the place of whatever lies inside JSON that is left unexpanded.
_UNNAMED = Container(())


def with_spaces(text: str) -> str:
    """Give an object or array of a match the text that parsing and writing it would."""
    data = text.encode("utf-8", "surrogatepass")
    return msgspec.json.format(data, indent=0).decode("utf-8", "surrogatepass")


@dataclass(slots=True)
class _Part:
    """What has been seen at one place in the objects."""

    names: dict[type, str | None] = field(default_factory=dict)
    """For each type of value, this is the field that takes its text, if any does."""
    members: dict[str, "_Part"] = field(default_factory=dict)
    order: KeyOrder = field(default_factory=KeyOrder)
    items: list["_Part"] = field(default_factory=list)
    longest_text: int = 0
    most_escapes: int = 0
    is_signed: bool = False


class JsonStudy:
    """Merges objects into one tree of parts."""

    def __init__(self, mode: WriteMode) -> None:
        self._mode = mode
        self._root = _Part()
        self._parts: list[_Part] = []
        self._is_spaced = self._escapes_wide = self._has_line_ends = False
        self._documents = 0
        self._saving = 0.0

    def add(self, text: str, parsed: tuple[Any, Container]) -> None:
        """`parsed` is a document, and the names that flattening it gave. `text` holds it."""
        document, place = parsed
        self._is_spaced, self._escapes_wide = '": ' in text, "\\u" in text
        self._has_line_ends |= text.endswith("\n")  # What a container printed keeps its own.
        self._documents += 1
        if type(document) is dict:
            self._merge(self._root, document, place, _DEEPEST)

    def layout(self) -> Layout | None:
        if len(self._parts) >= MOST_PARTS or self._saving <= len(self._parts) * self._documents:
            return None
        writer = _RegexWriter(is_spaced=self._is_spaced)
        regex = writer.object(self._root, is_sure=True)
        regex += r"[\r\n]*+" if self._has_line_ends else ""
        names = [name for part in self._parts for name in set(part.names.values()) if name]
        return Layout(regex, writer.groups, self._mode, has_rivals=len(set(names)) < len(names))

    def _merge(self, whole: _Part, container: Any, place: Container, levels: int) -> None:
        name = None
        if type(container) not in place.expands:
            place, name = _UNNAMED, place.names.get(None)
        whole.names[type(container)] = name
        parts = self._members if type(container) is dict else self._items
        for key, part in parts(whole, container):
            value = container[key]
            if type(value) is not dict and type(value) is not list:
                part.names[type(value)] = place.names.get(key)
            elif levels:
                self._merge(part, value, place.children.get(key, _UNNAMED), levels - 1)
            if type(value) is str:
                self._note_text(part, value, may_escape=place is not _UNNAMED)
            else:
                self._saving += _SAVING
                part.is_signed |= type(value) is int and value < 0

    def _note_text(self, part: _Part, text: str, *, may_escape: bool) -> None:
        """JSON that is left unexpanded is taken as it is spelt, and so may have no escape."""
        escapes = json.dumps(text, ensure_ascii=self._escapes_wide).count("\\")
        part.longest_text = max(part.longest_text, len(text))
        part.most_escapes = max(part.most_escapes, escapes) if may_escape else 0
        self._saving += _TEXT_SAVING - len(text) * _CHARACTER_COST - escapes * _ESCAPE_COST

    def _members(self, whole: _Part, keys: Collection[str]) -> Iterator[tuple[str, _Part]]:
        for key in keys:
            if key not in whole.members and self._has_room() and re.fullmatch(_PLAIN_KEY, key):
                whole.members[key] = self._new_part()
        known = [key for key in keys if key in whole.members]
        whole.order.add(known)
        return ((key, whole.members[key]) for key in known)

    def _items(self, whole: _Part, items: Collection[Any]) -> Iterator[tuple[int, _Part]]:
        while len(whole.items) < len(items) and self._has_room():
            whole.items.append(self._new_part())
        return enumerate(whole.items[: len(items)])

    def _has_room(self) -> bool:
        return len(self._parts) < MOST_PARTS

    def _new_part(self) -> _Part:
        self._parts.append(_Part())
        return self._parts[-1]


class _RegexWriter:
    """Writes the regex for a tree of parts, and lists its groups."""

    def __init__(self, *, is_spaced: bool) -> None:
        self._comma, self._colon = (", ", ": ") if is_spaced else (",", ":")
        self._finish_json = None if is_spaced else with_spaces
        self.groups = Groups()

    def object(self, whole: _Part, *, is_sure: bool) -> str:
        """`is_sure` says that every match has this object."""
        regex, comma = "", ""
        for key in whole.order.merged():
            is_optional = key in whole.order.optional
            value = self._value(whole.members[key], is_sure=is_sure and not is_optional)
            regex += whole.order.member(key, f'{comma}"{re.escape(key)}"{self._colon}{value}')
            # After optional members alone, there is a comma only if one of them is there.
            unless_first = rf"(?:(?<=\{{)|(?<!\{{){self._comma})"
            comma = (comma or unless_first) if is_optional else self._comma
        return rf"\{{{regex}\}}"

    def _array(self, whole: _Part) -> str:
        items = (
            rf"(?>{self._comma if index else ''}{self._value(part, is_sure=False)}|(?=\]))"
            for index, part in enumerate(whole.items)
        )
        return rf"\[{''.join(items)}\]"

    def _value(self, part: _Part, *, is_sure: bool) -> str:
        names, capture, choices = part.names, self.groups.capture, []
        if str in names:
            text = f"{_PLAIN_CHARACTER}{repeat_for(part.longest_text)}+"
            if escapes := part.most_escapes:
                text += f"(?:{_ESCAPE}{text}){{0,{2 * escapes + _SPARE_ESCAPES}}}+"
            choices.append(f'"{capture(names[str], text, unescaped if escapes else None)}"')
        if unquoted := [kind for kind in _UNQUOTED if kind in names]:
            spellings = "|".join(_UNQUOTED[kind] for kind in unquoted)
            if part.is_signed:
                spellings += f"|{_NEGATIVE_INTEGER}"
            is_alone = len(unquoted) == len(names)
            choices.append(capture(names[unquoted[0]], spellings, is_sure=is_sure and is_alone))
        if NoneType in names:
            choices.append(f"null{capture(names[NoneType], '')}")
        # A container with a name is left unexpanded, so no group lies inside it.
        if dict in names:
            members = self.object(part, is_sure=is_sure and len(names) == 1)
            choices.append(capture(names[dict], members, self._finish_json))
        if list in names:
            choices.append(capture(names[list], self._array(part), self._finish_json))
        return f"(?:{'|'.join(choices)})" if choices else "(?!)"
