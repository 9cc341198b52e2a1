"""Spells an RE2 pattern for `re` and `regex`, if it keeps to the syntax that all three share."""

import functools
import re
import string
import unicodedata

from slsrt.rules.spl.re2_binding import Re2Pattern

_CONTROLS = {"a": "\a", "f": "\f", "n": "\n", "r": "\r", "t": "\t", "v": "\v"}
# Python's \s has \v, and RE2's has not. `!-~` adds nothing to \S, but is quicker to test.
_CLASSES = {"d": "0-9", "D": r"\D", "w": r"\w", "W": r"\W", "s": r"\t\n\f\r ", "S": r"!-~\S\v"}
_NAMED_CLASSES = {
    "alnum": "0-9A-Za-z", "alpha": "A-Za-z", "blank": r"\t ", "digit": "0-9", "lower": "a-z",
    "punct": r"!-/:-@\[-`{-~", "space": r"\t-\r ", "upper": "A-Z", "xdigit": "0-9A-Fa-f",
}  # fmt: skip
_ASSERTIONS = {"^": r"\A", "$": r"\Z", r"\z": r"\Z", r"\A": r"\A", r"\b": r"\b"}
_FLAGS = re.compile(r"\(\?([ims]+)\)")
_HEX = re.compile(r"x(?:\{([0-9A-Fa-f]+)\}|([0-9A-Fa-f]{2}))")
_MOST_DEPTH = 20
_LAST_BASIC = "\uffff"
# RE2 takes the Kelvin sign for a K, and the long s for an s.
_LETTERS = string.ascii_letters + "\u212a\u017f"
_GROUP = re.compile(r"\((?:\?i?:|\?P?<\w+>|(?!\?))")
_REPEAT = re.compile(r"(?:[*+?]|\{(?:0|[1-9][0-9]*)(?:,(?:0|[1-9][0-9]*)?)?\})\??")


def translate(pattern: str) -> str | None:
    """Translate a pattern that RE2 has accepted, or return None if it is outside the subset."""
    try:
        translator = _Translator(pattern)
        return translator.flags + translator.source()[0]
    except _OutsideSubset:
        return None


def has_simple_case(characters: str) -> bool:
    """Whether each is ASCII or has no case, even in a later Unicode than Python's."""
    others = re.sub("[\0-\x7f]+", "", characters)
    may_get_case = {"Ll", "Lu", "Cn"}.intersection(map(unicodedata.category, others))
    return not may_get_case and others.lower() == others.upper()


def _range(first: str, last: str) -> str:
    return re.escape(first) if first == last else f"{re.escape(first)}-{re.escape(last)}"


@functools.lru_cache(maxsize=256)
def _in_any_case_as_re2(first: str, last: str) -> str:
    """Return the members of a range and their other cases, on which the engines differ."""
    if last > _LAST_BASIC:
        raise _OutsideSubset
    runs = Re2Pattern(rf"(?i)[\x{{{ord(first):x}}}-\x{{{ord(last):x}}}]+").find_all(_basic_plane())
    ranges = [_range(text[0], text[-1]) for run in runs if (text := run[0])]
    return "".join(ranges) or _range(first, last)


@functools.cache
def _basic_plane() -> str:
    """RE2 cannot take the surrogates."""
    return "".join(map(chr, (*range(0xD800), *range(0xE000, ord(_LAST_BASIC) + 1))))


class _OutsideSubset(Exception):
    pass


class _Translator:
    def __init__(self, pattern: str) -> None:
        leading = _FLAGS.match(pattern)
        self._rest, flags = (pattern[leading.end() :], leading[1]) if leading else (pattern, "")
        self.flags = "".join(f"(?{flag})" for flag in "ms" if flag in flags)
        """Those that the translation keeps."""
        self._assertions = _ASSERTIONS | ({"^": "^", "$": "$"} if "m" in flags else {})
        self._ignores_case = "i" in flags

    def source(self, depth: int = 0) -> tuple[str, bool]:
        """Translate up to the end of a group. Also say whether that could match empty text."""
        source, any_arm_empty, arm_empty = "", False, True
        while self._rest and not self._accept(")"):
            if self._accept("|"):
                source, any_arm_empty, arm_empty = f"{source}|", any_arm_empty or arm_empty, True
                continue
            if self._accept("(?i)"):  # It holds to the end of its group.
                self._ignores_case = True
                continue
            item, may_be_empty = self._item(depth)
            if repeat := _REPEAT.match(self._rest):
                if may_be_empty:
                    raise _OutsideSubset  # The engines differ on how often that is repeated.
                self._accept(repeat[0])
                item, may_be_empty = item + repeat[0], repeat[0].startswith(("*", "?", "{0"))
            source, arm_empty = source + item, arm_empty and may_be_empty
        return source, any_arm_empty or arm_empty

    def _item(self, depth: int) -> tuple[str, bool]:
        for written, spelt in self._assertions.items():
            if self._accept(written):
                return spelt, True
        if (group := _GROUP.match(self._rest)) and depth < _MOST_DEPTH:
            self._accept(group[0])
            outer = self._ignores_case
            self._ignores_case |= group[0] == "(?i:"
            inner, may_be_empty = self.source(depth + 1)
            self._ignores_case = outer
            return f"({'?:' if group[0].endswith(':') else ''}{inner})", may_be_empty
        return self._single(), False

    def _accept(self, text: str) -> bool:
        found = self._rest.startswith(text)
        self._rest = self._rest.removeprefix(text)
        return found

    def _single(self) -> str:
        if self._accept("."):
            return "."
        if self._rest[0] == "(" or _REPEAT.match(self._rest):
            raise _OutsideSubset
        if self._accept("["):
            return self._bracket()
        if members := self._class():
            return f"[{self._in_any_case(members)}]"
        character = self._character()
        if self._ignores_case and character.isascii() and character.isalpha():
            return f"[{self._in_any_case(character)}]"
        if self._ignores_case and not has_simple_case(character):
            return f"[{_in_any_case_as_re2(character, character)}]"
        return re.escape(character)

    def _in_any_case(self, members: str) -> str:
        if not (self._ignores_case and members):
            return members
        return members + "".join(re.findall(f"[{members}]", _LETTERS, re.IGNORECASE))

    def _bracket(self) -> str:
        opening, source = "[^" if self._accept("^") else "[", ""
        first, folded = True, ""
        while first or not self._accept("]"):
            first = False
            if members := self._class() or self._named_class():
                source += members
            else:
                low = high = self._character()
                if not self._rest.startswith("-]") and self._accept("-"):
                    high = self._character()
                if self._ignores_case and not high.isascii():
                    folded += _in_any_case_as_re2(low, high)
                else:
                    source += _range(low, high)
        return f"{opening}{self._in_any_case(source)}{folded}]"

    def _class(self) -> str | None:
        if self._ignores_case and self._rest.startswith(r"\W"):
            raise _OutsideSubset
        return next((text for name, text in _CLASSES.items() if self._accept(f"\\{name}")), None)

    def _named_class(self) -> str | None:
        name = next((name for name in _NAMED_CLASSES if self._accept(f"[:{name}:]")), None)
        if not name and self._rest.startswith("[:"):
            raise _OutsideSubset
        return name and _NAMED_CLASSES[name]

    def _character(self) -> str:
        escaped = self._accept("\\")
        if escaped and (code := _HEX.match(self._rest)):
            self._accept(code[0])
            return chr(int(code[1] or code[2], 16))
        character, self._rest = self._rest[0], self._rest[1:]
        if escaped and character.isalnum():
            if character not in _CONTROLS:
                raise _OutsideSubset
            return _CONTROLS[character]
        return character
