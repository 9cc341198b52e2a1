"""A split that also does the work of the `e_json` after it, for items of the learnt layout.

A mark takes the place of each match in the text, and only what is left is parsed. A mark is a
string that the text cannot hold. If each mark comes back as an item, each match was an item.
"""

import re
from collections import defaultdict
from collections.abc import Callable
from operator import add
from typing import Any, NamedTuple, TypeAlias, cast

from slsrt.core.events import Event
from slsrt.rules.codegen.code import Code
from slsrt.rules.dsl.support.expansion import Expansion
from slsrt.rules.dsl.support.json_paths import MatchedItem
from slsrt.rules.dsl.support.layouts import FILENAME, Layout
from slsrt.rules.dsl.support.splitting import SHORT_JSON, FieldSplit, are_too_many

# A match takes room for every field of its layout, however short it is. Later items are parsed.
_MOST_MARKS = 1000
_MARKS = [f"\b{number}" for number in range(_MOST_MARKS)]
_SPELT_MARKS = ["", *(f'"\\b{number}"' for number in range(_MOST_MARKS))]

_PieceMaker: TypeAlias = Callable[[Event, list[Any]], list[Event]]
"""It takes an event, and for each match its text, its groups and the text after it."""


class _ItemLayout(NamedTuple):
    layout: Layout
    regex: re.Pattern[str]
    """That of the layout, with a first group for the whole."""
    make_pieces: _PieceMaker


class ExpandingSplit:
    """The split must select by a path, if at all. An expanded piece holds a `MatchedItem`."""

    def __init__(self, split: FieldSplit, expansion: Expansion) -> None:
        self._split = split
        self._expansion = expansion
        self._known: _ItemLayout | None = None

    def pieces(self, event: Event) -> list[Event] | str:
        split, expansion = self._split, self._expansion
        text = event.get(split.source)
        if text and len(text) <= SHORT_JSON:
            expansion.split_text, layout = text, expansion.learner.layout
            # A leaf that replaced the item would hide that the piece has been expanded.
            is_usable = layout and split.target not in layout.names
            if layout and is_usable and (pieces := self._by_layout(event, text, layout)):
                return pieces
        return split(event, True)

    def _by_layout(self, event: Event, text: str, layout: Layout) -> list[Event] | None:
        if "\\" in text or "\b" in text:
            return None
        split, known = self._split, self._known
        if not known or known.layout is not layout:
            regex = re.compile(f"({layout.regex.pattern})")
            known = self._known = _ItemLayout(layout, regex, _piece_maker(layout, split.target))
        _, regex, make_pieces = known
        parts = regex.split(text, _MOST_MARKS)
        if len(parts) == 1:
            return None
        items = split.items_of("".join(map(add, _SPELT_MARKS, parts[:: regex.groups + 1])))
        if isinstance(items, str) or are_too_many(items, event):
            return None
        del parts[0]
        matched = make_pieces(event, parts)
        pieces = matched if items == _MARKS[: len(matched)] else self._mixed(event, items, matched)
        if pieces:
            self._expansion.learner.credit += len(matched)
        return pieces

    def _mixed(self, event: Event, items: list[Any], matched: list[Event]) -> list[Event] | None:
        """Put the pieces of the matches among those of the other items."""
        by_mark, pieces = dict(zip(_MARKS, matched, strict=False)), []
        for item in items:
            if type(item) is str and item in by_mark:
                pieces.append(by_mark.pop(item))
            else:
                pieces += self._split.pieces(event, [item], True)
        return None if by_mark else pieces


def _piece_maker(layout: Layout, target: str) -> _PieceMaker:
    """Each piece is a copy of one dict that has all the names, since a dict is slow to grow."""
    code, width = Code(), len(layout.groups) + 2

    def grown(event: Event, parts: list[Any]) -> list[Event]:
        pieces: list[Any] = []
        for start in range(0, len(parts), width):
            pieces.append({**event, target: MatchedItem(parts[start])})
            layout.write(parts[start + 1 : start + width - 1], pieces[-1])
        return pieces

    if layout.has_rivals:
        return grown
    texts = [code.name() for _ in layout.groups]
    blank = dict.fromkeys([target, *(group.name for group in layout.groups)])
    with code.block("def make(event, parts)"):
        is_plain = f"{code.constant(layout.names.isdisjoint)}(event)"
        code.line(f"if not {is_plain}: return {code.constant(grown)}(event, parts)")
        code.line(f"model, pieces = event | {code.constant(blank)}, []")
        with code.block(f"for {', '.join(['item', *texts, '_'])} in zip(*[iter(parts)] * {width})"):
            code.line("piece = model.copy()")
            code.line(f"piece[{code.constant(target)}] = {code.constant(MatchedItem)}(item)")
            layout.groups.finish(code, texts)
            _fill_in(code, layout, texts)
            code.line("pieces.append(piece)")
        code.line("return pieces")
    return cast(_PieceMaker, code.run(FILENAME)["make"])


def _fill_in(code: Code, layout: Layout, texts: list[str]) -> None:
    """Write code that gives each field of `piece` its text, or else removes it."""
    choices = defaultdict(list)
    for group, text in zip(layout.groups, texts, strict=True):
        if group.is_sure:
            code.line(f"piece[{code.constant(group.name)}] = {text}")
        else:
            choices[group.name].append(text)
    for name, its_texts in choices.items():
        field = f"piece[{code.constant(name)}]"
        for index, text in enumerate(its_texts):
            is_there = text if layout.mode.skips_empty_value else f"{text} is not None"
            code.line(f"{'elif' if index else 'if'} {is_there}: {field} = {text}")
        code.line(f"else: del {field}")
