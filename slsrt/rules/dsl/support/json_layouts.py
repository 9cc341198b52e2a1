"""A layout is a regex for a log's JSON objects, whose groups are the texts of their leaves.

The objects of one log mostly have their keys in one order, though some keys come and go. One match
then does the work of parsing, of visiting each leaf, and of turning its numbers back into text.
A regex matches only valid JSON in which each leaf is spelt as its field would be. So a poor guess
costs time, but never changes a result.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from types import NoneType

import msgspec

from slsrt.core.events import Event
from slsrt.rules.codegen.code import Code
from slsrt.rules.dsl.support.modes import WriteMode

PLAIN_CHARACTER = r'[^"\\\x00-\x1f]'

# The parser is the quicker over a long string, so one may be only somewhat longer than those seen.
_SPARE_CHARACTERS = 32
_MOST_CHARACTERS = 400
# A fraction of up to 15 digits, from 0.0001 on, with no idle zero, is spelt as `repr` spells it.
_UNQUOTED = {
    float: r"-?+(?![0-9.]{17}|0\.0000)(?:0|[1-9][0-9]*+)\.(?:0(?![0-9])|[0-9]++(?<!0))",
    int: "[1-9][0-9]{0,30}+|0|-[1-9][0-9]{0,30}+",
    bool: "true|false",
}


@dataclass(frozen=True, slots=True)
class Layout:
    regex: re.Pattern[str]
    write: Callable[[re.Match[str], Event], None]
    """Sets the fields that flattening the matched object would."""


def with_spaces(text: str) -> str:
    """Give an object or array of a match the text that parsing and writing it would."""
    data = text.encode("utf-8", "surrogatepass")
    return msgspec.json.format(data, indent=0).decode("utf-8", "surrogatepass")


@dataclass(slots=True)
class Part:
    """What has been seen at one place in the objects."""

    names: dict[type, str | None] = field(default_factory=dict)
    """For each type of value, this is the field that takes its text, if any does."""
    members: dict[str, "Part"] = field(default_factory=dict)
    items: list["Part"] = field(default_factory=list)
    longest_text: int = 0
    is_optional: bool = False
    follows: dict[str, None] = field(default_factory=dict)
    """The keys that have come just before its own."""

    def members_in_order(self) -> list[tuple[str, "Part"]]:
        try:
            order = TopologicalSorter({key: part.follows for key, part in self.members.items()})
            return [(key, self.members[key]) for key in order.static_order()]
        except CycleError:
            return list(self.members.items())

    def below(self) -> Iterator["Part"]:
        for part in (*self.members.values(), *self.items):
            yield part
            yield from part.below()


def layout_of(root: Part, mode: WriteMode, *, is_spaced: bool) -> Layout:
    """`is_spaced` says whether the text has a space after each comma and colon."""
    writer, code = _RegexWriter(is_spaced=is_spaced), Code()
    regex, names = re.compile(writer.object(root)), writer.names
    texts = [code.name() for _ in names]
    all_texts = f"({''.join(f'{text}, ' for text in texts)})"

    def write_by_mode(event: Event, groups: tuple[str | None, ...]) -> None:
        leaves = {name: text for name, text in zip(names, groups, strict=True) if text is not None}
        mode.write_all(event, leaves.items())

    # The mode matters only to a field that is already there, and perhaps to an empty leaf.
    is_plain = f"{code.constant(frozenset(names).isdisjoint)}(event)"
    fields = [name for part in root.below() for name in set(part.names.values()) if name]
    if not mode.skips_empty_value or len(set(fields)) < len(fields):
        is_plain += f" and '' not in {all_texts}"
    with code.block("def write(found, event)"):
        code.line(f"{all_texts} = found.groups()")
        for text in (texts[group] for group in writer.compact_groups):
            code.line(f"{text} = {text} and {code.constant(with_spaces)}({text})")
        code.line(f"if not ({is_plain}): return {code.constant(write_by_mode)}(event, {all_texts})")
        for name, text in zip(names, texts, strict=True):
            code.line(f"if {text}: event[{code.constant(name)}] = {text}")
    return Layout(regex, code.run("<layout>")["write"])


class _RegexWriter:
    """Writes the regex for a tree of parts, and notes what each group is for."""

    def __init__(self, *, is_spaced: bool) -> None:
        self._comma, self._colon = (", ", ": ") if is_spaced else (",", ":")
        self._is_spaced = is_spaced
        self.names: list[str] = []
        """The field for each group."""
        self.compact_groups: list[int] = []
        """These hold JSON left unexpanded, without the spaces that its field is to have."""

    def _value(self, part: Part) -> str:
        names, choices = part.names, []
        if str in names:
            length = min(2 * part.longest_text + _SPARE_CHARACTERS, _MOST_CHARACTERS)
            text = f"{PLAIN_CHARACTER}{{0,{length}}}+"
            choices.append(f'"{self._group(names[str], text)}"')
        if unquoted := [kind for kind in _UNQUOTED if kind in names]:
            spellings = "|".join(_UNQUOTED[kind] for kind in unquoted)
            choices.append(self._group(names[unquoted[0]], spellings))
        if NoneType in names:
            choices.append(f"null{self._group(names[NoneType], '')}")
        for kind, write in (dict, self.object), (list, self._array):
            if kind in names:
                if names[kind] and not self._is_spaced:
                    self.compact_groups.append(len(self.names))
                choices.append(self._group(names[kind], write(part)))
        return f"(?:{'|'.join(choices)})" if choices else "(?!)"

    def _group(self, name: str | None, regex: str) -> str:
        if not name:
            return f"(?:{regex})"
        self.names.append(name)
        return f"({regex})"

    def object(self, whole: Part) -> str:
        regex, comma = "", ""
        for key, part in whole.members_in_order():
            member = f'{comma}"{re.escape(key)}"{self._colon}{self._value(part)}'
            regex += f"(?>{member}|)" if part.is_optional else member
            if not part.is_optional:
                comma = self._comma
            elif not comma:
                comma = rf"(?:(?<=\{{)|(?<!\{{){self._comma})"
        return rf"\{{{regex}\}}"

    def _array(self, whole: Part) -> str:
        items = (
            rf"(?>{self._comma if index else ''}{self._value(part)}|(?=\]))"
            for index, part in enumerate(whole.items)
        )
        return rf"\[{''.join(items)}\]"
