"""Learning a regex from a log's JSON objects, whose groups are the texts of their leaves.

The objects of one log mostly have their keys in one order, though some keys come and go. One match
then does the work of parsing, of visiting each leaf, and of turning its numbers back into text.
A regex matches only valid JSON in which each leaf is spelt as its field would be. So a poor guess
costs time, but never changes a result.
"""

import re
import threading
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from types import NoneType
from typing import Any

import msgspec

from slsrt.rules.dsl.support.flattening import Container

# A round of learning studies a few misses. Ever more of them are ignored between the rounds.
_FIRST_WAIT = 500
_SAMPLES = 64
_WAIT_GROWTH = 4
# A match earns one credit, and a regex that runs out is given up until the next round.
_MOST_CREDIT = 200
_MISS_COST = 4
# These keep a regex quick to compile.
_MOST_PARTS = 200
_DEEPEST = 8
# The unit is what a part of a regex costs, whether or not an object has it. A match saves less on
# a string than on another value, and the parser is the quicker over a long one.
_SAVING = 4
_TEXT_SAVING = 2
_CHARACTER_COST = 0.04
# So a string may be only somewhat longer than those that were studied.
_SPARE_CHARACTERS = 32
_MOST_CHARACTERS = 400

_PLAIN_CHARACTER = r'[^"\\\x00-\x1f]'
_PLAIN_KEY = rf"{_PLAIN_CHARACTER}{{0,100}}"
# A fraction of up to 15 digits, from 0.0001 on, with no idle zero, is spelt as `repr` spells it.
_UNQUOTED = {
    float: r"-?+(?![0-9.]{17}|0\.0000)(?:0|[1-9][0-9]*+)\.(?:0(?![0-9])|[0-9]++(?<!0))",
    int: "[1-9][0-9]{0,30}+|0|-[1-9][0-9]{0,30}+",
    bool: "true|false",
}
# This is the place of whatever lies inside JSON that is left unexpanded.
_UNNAMED = Container(())


@dataclass(frozen=True, slots=True)
class Layout:
    regex: re.Pattern[str]
    names: tuple[str, ...]
    """The field for each group. A group is None if its leaf is absent."""
    name_set: frozenset[str]
    compact_groups: tuple[int, ...]
    """These hold JSON that is left unexpanded, and lack the spaces that its field is to have."""
    has_rivals: bool
    """Whether two leaves go to one field."""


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
    items: list["_Part"] = field(default_factory=list)
    longest_text: int = 0
    is_optional: bool = False
    follows: dict[str, None] = field(default_factory=dict)
    """The keys that have come just before its own."""

    def members_in_order(self) -> list[tuple[str, "_Part"]]:
        try:
            order = TopologicalSorter({key: part.follows for key, part in self.members.items()})
            return [(key, self.members[key]) for key in order.static_order()]
        except CycleError:
            return list(self.members.items())

    def below(self) -> Iterator["_Part"]:
        for part in (*self.members.values(), *self.items):
            yield part
            yield from part.below()


class LayoutLearner:
    """Its user keeps the two counts, since a call for each event would cost too much."""

    def __init__(self) -> None:
        self.layout: Layout | None = None
        self.credit = 0
        """Each match of the layout adds 1."""
        self.misses_to_ignore = _FIRST_WAIT
        """Each other document takes 1. It goes to `miss` if none is left, or there is a layout."""
        self.last_text = ""
        """Some recent JSON, which shows whether it has spaces."""
        self._wait = _FIRST_WAIT
        self._study = _Study()
        self._lock = threading.Lock()

    def miss(self, document: Any, place: Container) -> None:
        """`document` has just been flattened, so `place` knows the names of its leaves."""
        with self._lock:
            self.credit = min(self.credit, _MOST_CREDIT) - _MISS_COST
            if self.layout and self.credit < 0:
                self.layout, self._study = None, _Study()
            if self.misses_to_ignore < 0:
                self._study.add(document, place)
            if self.misses_to_ignore <= -_SAMPLES:
                self._end_round()

    def _end_round(self) -> None:
        if self._study.is_promising():
            self.layout = _Writer(is_spaced='": ' in self.last_text).layout(self._study.root)
            self.credit = _MOST_CREDIT
        else:
            self._study = _Study()
        self.misses_to_ignore = self._wait = self._wait * _WAIT_GROWTH


class _Study:
    """Merges objects into one tree of parts, and estimates what a regex for it would save."""

    def __init__(self) -> None:
        self.root = _Part()
        self._parts = 0
        self._documents = 0
        self._saving = 0.0

    def add(self, document: Any, place: Container) -> None:
        self._documents += 1
        if type(document) is dict:
            self._merge(self.root, document, place, _DEEPEST)

    def is_promising(self) -> bool:
        return self._parts < _MOST_PARTS and self._saving > self._parts * self._documents

    def _merge(self, whole: _Part, container: Any, place: Container, levels: int) -> None:
        name = None
        if type(container) not in place.expands:
            place, name = _UNNAMED, place.names.get(None)
        parts = self._members if type(container) is dict else self._items
        for key, part in parts(whole, container):
            value = container[key]
            if type(value) is not dict and type(value) is not list:
                part.names[type(value)] = place.names.get(key)
            elif levels:
                self._merge(part, value, place.children.get(key, _UNNAMED), levels - 1)
            if type(value) is str:
                part.longest_text = max(part.longest_text, len(value))
                self._saving += _TEXT_SAVING - len(value) * _CHARACTER_COST
            else:
                self._saving += _SAVING
        whole.names[type(container)] = name

    def _members(self, whole: _Part, keys: Collection[str]) -> Iterator[tuple[str, _Part]]:
        for key, part in whole.members.items():
            part.is_optional |= key not in keys
        previous: dict[str, None] = {}
        for key in keys:
            if key not in whole.members:
                if self._parts >= _MOST_PARTS or not re.fullmatch(_PLAIN_KEY, key):
                    return
                whole.members[key] = _Part(is_optional=dict in whole.names)
                self._parts += 1
            whole.members[key].follows |= previous
            previous = {key: None}
            yield key, whole.members[key]

    def _items(self, whole: _Part, items: Collection[Any]) -> Iterator[tuple[int, _Part]]:
        while len(whole.items) < len(items) and self._parts < _MOST_PARTS:
            whole.items.append(_Part())
            self._parts += 1
        return enumerate(whole.items[: len(items)])


class _Writer:
    """Writes the regex for a tree of parts, and notes what each group is for."""

    def __init__(self, *, is_spaced: bool) -> None:
        self._comma, self._colon = (", ", ": ") if is_spaced else (",", ":")
        self._is_spaced = is_spaced
        self._names: list[str] = []
        self._compact_groups: list[int] = []

    def layout(self, root: _Part) -> Layout:
        regex = re.compile(self._object(root))
        fields = [name for part in root.below() for name in set(part.names.values()) if name]
        has_rivals = len(set(fields)) < len(fields)
        groups = tuple(self._compact_groups)
        return Layout(regex, tuple(self._names), frozenset(fields), groups, has_rivals)

    def _value(self, part: _Part) -> str:
        names, choices = part.names, []
        if str in names:
            length = min(2 * part.longest_text + _SPARE_CHARACTERS, _MOST_CHARACTERS)
            text = f"{_PLAIN_CHARACTER}{{0,{length}}}+"
            choices.append(f'"{self._group(names[str], text)}"')
        if unquoted := [kind for kind in _UNQUOTED if kind in names]:
            spellings = "|".join(_UNQUOTED[kind] for kind in unquoted)
            choices.append(self._group(names[unquoted[0]], spellings))
        if NoneType in names:
            choices.append(f"null{self._group(names[NoneType], '')}")
        for kind, write in (dict, self._object), (list, self._array):
            if kind in names:
                if names[kind] and not self._is_spaced:
                    self._compact_groups.append(len(self._names))
                choices.append(self._group(names[kind], write(part)))
        return f"(?:{'|'.join(choices)})" if choices else "(?!)"

    def _group(self, name: str | None, regex: str) -> str:
        if not name:
            return f"(?:{regex})"
        self._names.append(name)
        return f"({regex})"

    def _object(self, whole: _Part) -> str:
        regex, comma = "", ""
        for key, part in whole.members_in_order():
            member = f'{comma}"{re.escape(key)}"{self._colon}{self._value(part)}'
            regex += f"(?>{member}|)" if part.is_optional else member
            if not part.is_optional:
                comma = self._comma
            elif not comma:
                comma = rf"(?:(?<=\{{)|(?<!\{{){self._comma})"
        return rf"\{{{regex}\}}"

    def _array(self, whole: _Part) -> str:
        items = (
            rf"(?>{self._comma if index else ''}{self._value(part)}|(?=\]))"
            for index, part in enumerate(whole.items)
        )
        return rf"\[{''.join(items)}\]"
