"""Spells an RE2 pattern for `re` and `regex`, if it keeps to the syntax that all three share."""

import re
import string
import unicodedata

_CONTROLS = {"a": "\a", "f": "\f", "n": "\n", "r": "\r", "t": "\t", "v": "\v"}
# Python's \s has \v, and RE2's has not. `!-~` adds nothing to \S, but is quicker to test.
_CLASSES = {"d": "0-9", "D": r"\D", "w": r"\w", "W": r"\W", "s": r"\t\n\f\r ", "S": r"!-~\S\v"}
_ASSERTIONS = {"^": r"\A", "$": r"\Z", r"\z": r"\Z", r"\A": r"\A", r"\b": r"\b"}
_FLAGS = re.compile(r"\(\?([ims]+)\)")
_HEX = re.compile(r"x(?:\{([0-9A-Fa-f]+)\}|([0-9A-Fa-f]{2}))")
_MOST_DEPTH = 20
_WIDEST_RANGE = 30_000
# RE2 takes the Kelvin sign for a K, and the long s for an s.
_LETTERS = string.ascii_letters + "\u212a\u017f"
_GROUP = re.compile(r"\((?:\?:|\?P?<\w+>|(?!\?))")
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
        if self._ignores_case and r"\W" in pattern:
            raise _OutsideSubset

    def source(self, depth: int = 0) -> tuple[str, bool]:
        """Translate up to the end of a group. Also say whether that could match empty text."""
        source, any_arm_empty, arm_empty = "", False, True
        while self._rest and not self._accept(")"):
            if self._accept("|"):
                source, any_arm_empty, arm_empty = f"{source}|", any_arm_empty or arm_empty, True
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
            inner, may_be_empty = self.source(depth + 1)
            return f"({'?:' if group[0] == '(?:' else ''}{inner})", may_be_empty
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
        self._check_case(character, character)
        if self._ignores_case and character.isalpha():
            return f"[{self._in_any_case(character)}]"
        return re.escape(character)

    def _check_case(self, first: str, last: str) -> None:
        """The engines differ on which letters outside ASCII are the same but for their case."""
        if not self._ignores_case:
            return
        codes = range(ord(first), ord(last) + 1)
        if len(codes) > _WIDEST_RANGE or not has_simple_case("".join(map(chr, codes))):
            raise _OutsideSubset

    def _in_any_case(self, members: str) -> str:
        if not self._ignores_case:
            return members
        return members + "".join(re.findall(f"[{members}]", _LETTERS, re.IGNORECASE))

    def _bracket(self) -> str:
        opening, source = "[^" if self._accept("^") else "[", ""
        first = True
        while first or not self._accept("]"):
            first = False
            if self._rest.startswith("[:"):
                raise _OutsideSubset
            if members := self._class():
                source += members
            else:
                low = high = self._character()
                source += re.escape(low)
                if not self._rest.startswith("-]") and self._accept("-"):
                    high = self._character()
                    source += f"-{re.escape(high)}"
                self._check_case(low, high)
        return f"{opening}{self._in_any_case(source)}]"

    def _class(self) -> str | None:
        return next((text for name, text in _CLASSES.items() if self._accept(f"\\{name}")), None)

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
