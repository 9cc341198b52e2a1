"""The rules of `mask`: finding values in JSON or in free text, and hiding them in place.

JSON stays valid, at any depth of JSON within strings, and keeps its layout.
"""

import functools
import json
import re
from collections.abc import Sequence
from typing import Annotated, Literal

import msgspec

from slsrt.rules.spl.errors import EvaluationError

_OCTET = r"(?:25[0-5]|2[0-4]\d|1?\d?\d)"
_REST_OF_OCTET = r"(?:(?<=2)(?:5[0-5]|[0-4]\d)|(?<=1)\d\d|\d?)"
# A type is its first character, to which `re` can skip ahead, and the rest. Each starts only at
# the edge of a run, which keeps a search linear.
_BUILT_IN = {
    "PHONE": ("1", r"(?:(?<=\+86.)|(?<!\d.))[3-9]\d{9}(?!\d)"),
    "LANDLINE_PHONE": ("0", r"(?<!\d.)\d{2,3}-\d{7,8}(?!\d)"),
    "IDCARD": ("1-9", r"(?<!\d.)\d{5}(?:18|19|20)\d\d(?:0[1-9]|1[0-2])[0-3]\d{4}[\dXx](?!\d)"),
    "CREDIT_CARD": ("3-6", r"(?<!\d.)(?:\d{15,18}|\d{3}(?:[ -]\d{4}){3})(?!\d)"),
    "EMAIL": (r"\w.%+\-", r"(?<![\w.%+-].)[\w.%+-]*+@[A-Za-z0-9-]++(?:\.[A-Za-z0-9-]+)+"),
    "IP_ADDRESS": ("0-9", rf"(?<![\d.].){_REST_OF_OCTET}(?:\.{_OCTET}){{3}}(?!\.?\d)"),
}
_JSON_TOKEN = re.compile(r'(?P<string>"(?:[^"\\]|\\.)*+")(?P<colon>\s*+:\s*+)?|-?\d[\d.eE+-]*+')
# Each level of JSON within a string puts more backslashes before its quotes.
_QUOTE = r"""\\{0,15}+["']"""
_OPENING_QUOTE = re.compile(rf"[bu]?({_QUOTE})")
_SEPARATOR = rf"(?P<quote>{_QUOTE})?\s*+(?:=>|:|=)\s*+"
_BARE = re.compile(r"""(?:[^\s,;&"'}\])\\]|\\++(?!["']))*+""")
_plain_value = re.compile(rf"(?![bu]?{_QUOTE}|[\[{{()\]}}]){_BARE.pattern}").match
_BARE_ITEM = re.compile(r"""(?:[^\s,"'{}[\]()\\]|\\++(?!["']))*+""")
_BETWEEN_ITEMS = re.compile(r"(?:[\s,:]|\\++[nrt](?=[\s\\\]}]))*+")
_is_key = re.compile(r"\s*+:").match
_HEX = "[0-9a-fA-F]"


class _Options(msgspec.Struct, rename="camel", forbid_unknown_fields=True):
    mode: Literal["keyword", "buildin"]
    keys: list[Annotated[str, msgspec.Meta(min_length=1)]] = []
    types: list[str] = []
    mask_char: Annotated[str, msgspec.Meta(min_length=1, max_length=1)] = "*"
    keep_prefix: Annotated[int, msgspec.Meta(ge=0)] = 0
    keep_suffix: Annotated[int, msgspec.Meta(ge=0)] = 0


@functools.lru_cache(maxsize=64)
def parse_mask_rules(text: str) -> list["MaskRule"]:
    try:
        return list(map(MaskRule, msgspec.json.decode(text, type=list[_Options])))
    except (msgspec.DecodeError, RecursionError):
        raise EvaluationError(
            "mask takes a JSON array of rules, each with a mode (keyword or buildin), keys or "
            "types, and perhaps maskChar, keepPrefix and keepSuffix; slsrt supports no others"
        ) from None


class MaskRule:
    def __init__(self, options: _Options) -> None:
        self._options = options
        self._has_keys = options.mode == "keyword"
        if self._has_keys and options.keys:
            plain = list(map(_as_word, options.keys))
            escaped = [_as_escaped_word(key) for key in options.keys if not key.isascii()]
            source = f"(?:{'|'.join(plain + escaped)}){_SEPARATOR}"
            usual = f"(?:{'|'.join(plain)}){_SEPARATOR}"
        elif not self._has_keys and options.types and _BUILT_IN.keys() >= set(options.types):
            source = _any_of(options.types)
            usual = _any_of([name for name in options.types if name != "EMAIL"])
        else:
            raise EvaluationError(f"a mask rule needs keys, or types among {', '.join(_BUILT_IN)}")
        self._pattern = re.compile(source, re.ASCII)
        # The usual pattern is quicker, and serves for a text without the mark.
        self._usual, self._mark = re.compile(usual, re.ASCII), "\\" if self._has_keys else "@"

    def apply(self, text: str) -> str:
        if self._has_keys and "\\" not in text:
            for key in self._options.keys:
                if key in text:
                    break
            else:
                return text
        search = (self._pattern if self._mark in text else self._usual).search
        if not (found := search(text)) and "\\" not in text:
            return text
        if is_json := _is_json(text):
            search = _JSON_TOKEN.search
            found = search(text)
        pieces, position = [], 0
        while found:
            hidden, end = self._in_json(found) if is_json else self._in_text(found)
            pieces += [text[position : found.start()], hidden]
            position, found = end, search(text, end)
        return "".join(pieces) + text[position:]

    def _in_text(self, found: re.Match[str]) -> tuple[str, int]:
        """Return what takes the place of the text from the match on, and where that text ends."""
        if not self._has_keys:
            return self._hide(found[0]), found.end()
        hidden, end = self._value(found.string, found.end(), found["quote"] or "")
        return found[0] + hidden, end

    def _in_json(self, token: re.Match[str]) -> tuple[str, int]:
        spelt = token["string"]
        content = json.loads(spelt) if spelt else token[0]
        if self._has_keys and token["colon"]:
            key = self._pattern.search(f'{content}":')
            if key and key.end() == len(key.string):
                hidden, end = self._value(token.string, token.end(), '"')
                return token[0] + hidden, end
        if (hidden := self.apply(content)) == content:
            return token[0], token.end()
        quoted = json.dumps(hidden, ensure_ascii="\\u" in token[0])
        return quoted + (token["colon"] or ""), token.end()

    def _value(self, text: str, position: int, key_quote: str) -> tuple[str, int]:
        """Hide a key's value. An array or object keeps its shape and its keys."""
        if plain := _plain_value(text, position):
            return self._bare(plain[0], key_quote), plain.end()
        pieces, depth = [], 0
        while position < len(text):
            start = position
            if opening := _OPENING_QUOTE.match(text, position):
                piece, position = self._string(opening, may_be_key=bool(depth))
            elif text[position] in "[{(" or (depth and text[position] in ")}]"):
                depth += 1 if text[position] in "[{(" else -1
                piece, position = text[position], position + 1
            elif depth and (piece := _matched(_BETWEEN_ITEMS, text, position)):
                position += len(piece)
            else:
                piece = _matched(_BARE_ITEM if depth else _BARE, text, position)
                position += len(piece)
                piece = self._bare(piece, key_quote)
            pieces.append(piece)
            # What only starts with brackets, such as (ab)cd, goes on after them.
            goes_on = text[start] in ")}]" and text[position : position + 1].isalnum()
            if position == start or not (depth or goes_on):
                break
        return "".join(pieces), position

    def _string(self, opening: re.Match[str], *, may_be_key: bool) -> tuple[str, int]:
        text, quote = opening.string, opening[1]
        character, body = _string_patterns(quote)
        content = _matched(body, text, opening.end())
        end = opening.end() + len(content)
        closing = quote if text.startswith(quote, end) else ""
        end += len(closing)
        if not (may_be_key and _is_key(text, end)):
            content = self._hide(character.findall(content), quote)
        return opening[0] + content + closing, end

    def _bare(self, value: str, key_quote: str) -> str:
        """After a key in double quotes, a hidden number must become a string to stay JSON."""
        if not value or not key_quote.endswith('"'):
            return self._hide(value)
        if value == "null":
            return value
        return key_quote + self._hide(value, key_quote) + key_quote

    def _hide(self, characters: Sequence[str], quote: str = "") -> str:
        options, mask = self._options, self._options.mask_char
        if quote.endswith('"'):
            for _ in range(len(quote).bit_length()):
                mask = json.dumps(mask, ensure_ascii=False)[1:-1]
        count = len(characters) - options.keep_prefix - options.keep_suffix
        start, count = (options.keep_prefix, count) if count > 0 else (0, len(characters))
        return "".join(characters[:start]) + mask * count + "".join(characters[start + count :])


def _any_of(types: list[str]) -> str:
    if not types:
        return r"\A(?!)"
    parts = [_BUILT_IN[name] for name in types]
    rests = "|".join(f"(?<=[{first}]){rest}" for first, rest in parts)
    return f"[{''.join(first for first, _ in parts)}](?:{rests})"


def _as_word(key: str) -> str:
    """Match a key that starts a word. With the key first, `re` can skip ahead to it."""
    plain = re.escape(key)
    return rf"{plain}(?:(?<!\w{plain})|(?<=\\[nrt]{plain}))"


def _as_escaped_word(key: str) -> str:
    escaped = re.escape(json.dumps(key)[1:-1]).replace(r"\\u", r"\\{1,16}+u")
    return rf"(?=(?i:{escaped}))(?:(?<!\w)|(?<=\\[nrt]))(?i:{escaped})"


@functools.cache
def _string_patterns(quote: str) -> tuple[re.Pattern[str], re.Pattern[str]]:
    """Return patterns for one character, and for all, of a string that `quote` opens."""
    backslash, closing, mark = re.escape("\\" * len(quote)), re.escape(quote), quote[-1]
    code = rf"u[dD][89abAB]{_HEX}{{2}}\\++u{_HEX}{{4}}|u{_HEX}{{4}}"
    escape = rf"{backslash}(?:{backslash}|{closing}|{code}|.)"
    character = rf"{escape}|(?!{closing})(?:\\++(?:{code}|.)|[^{mark}])"
    return re.compile(character, re.DOTALL), re.compile(f"(?:{character})*+", re.DOTALL)


def _matched(pattern: re.Pattern[str], text: str, position: int) -> str:
    found = pattern.match(text, position)
    return found[0] if found else ""


def _is_json(text: str) -> bool:
    bare = text.strip()
    if bare[:1] + bare[-1:] not in ("{}", "[]", '""'):
        return False
    try:
        msgspec.json.decode(text, type=msgspec.Raw)
    except (ValueError, RecursionError):
        return False
    return True
