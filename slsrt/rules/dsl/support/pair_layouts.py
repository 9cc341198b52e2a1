"""Layouts of lines of key-value pairs.

Outside quotes, such a line has its sign only just after each of its keys. What lies between a value
and the next key then holds no pair.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from itertools import compress
from typing import NamedTuple

from slsrt.rules.dsl.support.layouts import MOST_PARTS, Groups, KeyOrder, Layout, repeat_for
from slsrt.rules.dsl.support.modes import WriteMode

_MARKS = frozenset("!\"#$&'()*+,/:;<=>?@[]^`{|}")
_KEY = r"0-9A-Za-z_.\-"
_BARE = rf"{_KEY}%~"
# A character beyond ASCII may be a letter or a blank, so no key or bare value may touch one.
_WIDE = r"[^\0-\x7f]"
_STUDIED_CHARACTERS = 4000
# A layout may have at most so many pairs for each that a line has.
_MOST_PAIRS_FOR_EACH = 2


class _Spelling(NamedTuple):
    """These regexes match one way to write a value. Without `text`, the pair is lost."""

    before: str = ""
    text: str = ""
    after: str = ""
    finish: Callable[[str], str] | None = None


class PairSyntax(NamedTuple):
    sign: str
    key: str
    before_key: str
    """It matches a character after which a key may start."""
    values: tuple[_Spelling, ...]


def quoted_syntax(sign: str | None, quote: str, escape: bool) -> PairSyntax | None:
    """That of `e_kv`, if the sign and the quote are two marks."""
    if sign is None or len({sign, quote} & _MARKS) < 2:
        return None
    sign, quote = re.escape(sign), re.escape(quote)
    values = (
        _Spelling(quote, rf"[^{quote}\\]*+" if escape else f"[^{quote}]*+", quote, str.strip),
        _Spelling(text=f"[{_BARE}]++", after=f"(?!{_WIDE})"),
        _Spelling(after=rf"(?![{_BARE}{quote}\t-\r ]|{_WIDE})"),
    )
    return PairSyntax(sign, f"[{_KEY}]++", rf"(?![{_KEY}{sign}])[\0-\x7f]", values)


def delimited_syntax(sign: str, ends: str, *, has_blanks: bool) -> PairSyntax | None:
    """That of `e_kv_delimit`, if the sign is a mark. Any of `ends` ends a pair, as may a blank."""
    if sign not in _MARKS:
        return None
    sign, ends = re.escape(sign), re.escape(ends)
    text = rf"[^{sign}{ends}\s]++" if has_blanks else f"[^{sign}{ends}]++"
    after = f"(?![^{ends}])"
    return PairSyntax(sign, text, f"[{ends}]", (_Spelling("", text, after), _Spelling(after=after)))


@dataclass(slots=True)
class _Pair:
    gaps: set[str] = field(default_factory=set)
    """Each has come between the value before and this key."""
    values: set[_Spelling] = field(default_factory=set)


class PairStudy:
    def __init__(self, syntax: PairSyntax, names: Mapping[str, str], mode: WriteMode) -> None:
        self._syntax = syntax
        self._names = names
        self._mode = mode
        self._pairs: dict[str, _Pair] = {}
        self._order = KeyOrder()
        self._lines = self._pairs_seen = 0

    def add(self, text: str, parsed: None) -> None:
        sign, key, before_key, values = self._syntax
        choices = "|".join(f"({value.before}{value.text}{value.after})" for value in values)
        regex = rf"(?:\A|(?<={before_key}))({key}){sign}(?:{choices})"
        keys, end = [], 0
        for found in re.finditer(regex, text[:_STUDIED_CHARACTERS]):
            if found[1] not in keys and len(self._pairs) < MOST_PARTS:
                keys.append(found[1])
                pair = self._pairs.setdefault(found[1], _Pair())
                pair.gaps.add(text[end : found.start()])
                pair.values.update(compress(values, (it is not None for it in found.groups()[1:])))
            end = found.end()
        self._order.add(keys)
        self._lines += 1
        self._pairs_seen += len(keys)

    def layout(self) -> Layout | None:
        most = min(_MOST_PAIRS_FOR_EACH * self._pairs_seen / self._lines, MOST_PARTS)
        if not 0 < len(self._pairs) < most:
            return None
        regex, groups, sign = "", Groups(), self._syntax.sign
        for key in self._order.merged():
            pair, name = self._pairs[key], self._names[key]
            choices = []
            for value in filter(pair.values.__contains__, self._syntax.values):
                text = value.text and groups.capture(name, value.text, value.finish)
                choices.append(f"{value.before}{text}{value.after}")
            member = f"{self._gap(pair)}{re.escape(key)}{sign}(?:{'|'.join(choices)})"
            regex += self._order.member(key, member)
        return Layout(f"{regex}[^{sign}]*+", groups, self._mode, has_rivals=False)

    def _gap(self, pair: _Pair) -> str:
        sign, _, before_key, _ = self._syntax
        first, *others = pair.gaps
        if not others and re.fullmatch(before_key, first):
            return re.escape(first)
        return rf"(?:\A|[^{sign}]{repeat_for(max(map(len, pair.gaps)))}{before_key})"
