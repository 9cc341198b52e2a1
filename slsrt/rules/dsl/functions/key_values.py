"""Extracting key-value pairs."""

import functools
import re
from collections.abc import Callable
from typing import Annotated, TypeAlias

from slsrt.core.events import Event
from slsrt.core.examples import Example, ExpectedFate
from slsrt.rules.dsl.declarations.registry import Action, Convert, step
from slsrt.rules.dsl.declarations.values import Text, to_text
from slsrt.rules.dsl.support.extraction import WIDE_LETTERS, ExtractedNames
from slsrt.rules.dsl.support.layouts import LayoutLearner
from slsrt.rules.dsl.support.modes import FILL_AUTO, Mode, WriteMode
from slsrt.rules.dsl.support.pair_layouts import (
    PairStudy,
    PairSyntax,
    delimited_syntax,
    quoted_syntax,
)
from slsrt.rules.dsl.support.regexes import compile_regex, literal_text
from slsrt.rules.limits import check_size


def _one_or_more(keys: object) -> list[str]:
    return [to_text(key) for key in (keys if isinstance(keys, list | tuple) else [keys])]


def _separator(regex: object) -> str:
    if compile_regex(text := to_text(regex)).groups:
        raise ValueError("a separator may have no capturing group; write (?:...)")
    return text


Keys: TypeAlias = Annotated[list[str], Convert(_one_or_more)]
Separator: TypeAlias = Annotated[str, Convert(_separator)]

_Pairs: TypeAlias = Callable[[str], list[tuple[str, str, str]]]
"""Gives each key in a text with its quoted value and its bare one, which counts unless empty."""

# Beyond ASCII, these are sure to be part of a word, and these to be neither that nor a blank.
_COMMON_LETTERS = r"\xc0-\xd6\xd8-\xf6\xf8-\u024f\u0400-\u0481\u2010-\u2027\u3001-\u9fa5"
_COMMON_MARKS = r"\uff01-\uff0f\uff1a-\uff20"
_SHORT_TEXT = 24
_LONG_PAIR = 80
# A layout does not check the size of names, which only a longer prefix and suffix could pass.
_LONG_AFFIXES = 1000
# This is the inside of a class that only lists its characters.
_LISTED = re.compile(r"(?:\\[st]|\\[^\w\s]|[^\\\[\]^\-])++")


@step(
    Example(
        'e_kv("line")',
        {"line": 'user=ann note="on leave" home=/u/ann', "user": "ann", "note": "on leave"},
        given={"line": 'user=ann note="on leave" home=/u/ann'},
    ),
    Example(
        'e_kv("line", sep=":", escape=True, prefix="kv_")',
        {"line": r'size: "3\" nail"', "kv_size": '3" nail'},
        given={"line": r'size: "3\" nail"'},
    ),
    Example('e_kv("line", sep="(=|:)")', ExpectedFate.REFUSED),
    spl="pairs.quoted_pairs",
    inferred="Blanks just inside the quotes are dropped.",
    reads=slice(1),
)
def e_kv(
    key_or_keys: Keys,
    sep: Separator = "=",
    quote: Text = '"',
    escape: bool = False,
    prefix: Text = "",
    suffix: Text = "",
    mode: Mode = FILL_AUTO,
) -> Action:
    """Find key-value pairs anywhere in the named fields, and make a field of each.

    `sep` is a regex, and may have blanks round it. A value without quotes ends at the first
    character other than letters, digits and `_-.%~`, and is lost if that leaves it empty. With
    `escape`, a backslash keeps a quote inside a value. A key must start with a letter, after any
    underscores.
    """

    def unquoted(text: str) -> str:
        return text.replace(f"\\{quote}", quote).strip()

    pairs = _quoted_pairs(sep, quote or '"', escape)
    unquote = unquoted if escape and quote else str.strip
    syntax = quoted_syntax(literal_text(sep), quote, escape)
    return _extractor(key_or_keys, pairs, syntax, unquote, prefix, suffix, mode)


def _quoted_pairs(sep: str, quote: str, escape: bool) -> _Pairs:
    mark = re.escape(quote)
    inside = rf"[^{mark}\\]*+(?:\\[\s\S][^{mark}\\]*+)*+" if escape else f"[^{mark}]*+"

    def pattern(letters: str, separator: str) -> str:
        # A key is tried only from the start of a word, so a long word is not scanned over and over.
        key, bare = rf"[{letters}.\-]", rf"[{letters}.\-%~]"
        guard = f"(?!{bare})" if compile_regex(bare).match(quote) else ""
        return (
            f"({key}(?<!{key}{key}){key}*){separator}(?:{guard}{mark}({inside}){mark}|({bare}++))"
        )

    general = compile_regex(pattern(rf"{WIDE_LETTERS}\w", rf"(?:\s++)?(?:{sep})\s*+")).findall
    sign = literal_text(sep)
    if not sign or sign[0].isspace():
        return general
    blanked = rf"[\t-\r ]*+{sep}[\t-\r ]*+"
    for_ascii = re.compile(pattern("0-9A-Za-z_", blanked)).findall

    @functools.cache
    def for_common_text() -> _Pairs:
        """It is put off, since its classes are slow to compile."""
        quick = re.compile(pattern(f"0-9A-Za-z_{_COMMON_LETTERS}", blanked)).findall
        is_common = re.compile(rf"[\0-\x7f{_COMMON_LETTERS}{_COMMON_MARKS}]*+").fullmatch
        return lambda text: quick(text) if is_common(text) else general(text)

    def pairs(text: str) -> list[tuple[str, str, str]]:
        if sign not in text:
            return []
        if not _ends_soon_after(sign, text):
            return general(text)
        return for_ascii(text) if text.isascii() else for_common_text()(text)

    return pairs


@step(
    Example(
        'e_kv_delimit("url", pair_sep="?&")',
        {"url": "/go?to=/a/b&2fa=no&q=", "to": "/a/b"},
        given={"url": "/go?to=/a/b&2fa=no&q="},
    ),
    Example(
        'e_kv_delimit("line", pair_sep=";", kv_sep=" is ")',
        {"line": "sky is light blue;sea is grey", "sky": "light blue", "sea": "grey"},
        given={"line": "sky is light blue;sea is grey"},
    ),
    spl="pairs.delimited_pairs",
    reads=slice(1),
)
def e_kv_delimit(
    key_or_keys: Keys,
    pair_sep: Text = r"\s",
    kv_sep: Separator = "=",
    prefix: Text = "",
    suffix: Text = "",
    mode: Mode = FILL_AUTO,
) -> Action:
    """Cut the named fields into key-value pairs, and make a field of each.

    `pair_sep` is the inside of a character class: any one of its characters ends a pair. `kv_sep`
    is a regex, and a pair is split at its last match. Quotes mean nothing. A pair is lost if its
    value is empty, or its key is not a name that `e_kv` would extract.
    """
    pairs, syntax = _delimited_pairs(pair_sep, kv_sep)
    return _extractor(key_or_keys, pairs, syntax, str, prefix, suffix, mode)


def _delimited_pairs(pair_sep: str, kv_sep: str) -> tuple[_Pairs, PairSyntax | None]:
    inside = f"[^{pair_sep}]"
    general = compile_regex(f"(?<!{inside})({inside}+)(?:{kv_sep})()({inside}+)").findall
    sign = literal_text(kv_sep)
    if not (sign and _LISTED.fullmatch(pair_sep) and compile_regex(f"{inside}+").fullmatch(sign)):
        return general, None
    # In printable text, the only white space is the space.
    spelt = {r"\s": " ", r"\t": "\t"}
    end, *other_ends = {spelt.get(each, each[-1]) for each in re.findall(r"(?s)\\?.", pair_sep)}
    has_blanks = r"\s" in pair_sep

    def pairs(text: str) -> list[tuple[str, str, str]]:
        if sign not in text:
            return []
        if len(text) < _SHORT_TEXT or not _ends_soon_after(sign, text):
            return general(text)
        plain = text
        for other in other_ends:
            plain = plain.replace(other, end)
        # Splitting pays where the pieces are short, and most of them are pairs.
        pieces = plain.count(end) + 1
        is_quicker = len(text) <= _LONG_PAIR * pieces and pieces <= 2 * plain.count(sign)
        # A pair that ends in the separator is split at an earlier one.
        if not is_quicker or sign + end in plain + end or (has_blanks and not text.isprintable()):
            return general(text)
        return [parts for pair in plain.split(end) if (parts := pair.rpartition(sign))[0]]

    return pairs, delimited_syntax(sign, "".join([end, *other_ends]), has_blanks=has_blanks)


def _ends_soon_after(sign: str, text: str) -> bool:
    """`regex` takes three times as long on a pair, but skips what follows the last separator."""
    return len(text) < 3 * text.rfind(sign) + 32


def _extractor(
    sources: list[str],
    pairs_in: _Pairs,
    syntax: PairSyntax | None,
    unquote: Callable[[str], str],
    prefix: str,
    suffix: str,
    mode: WriteMode,
) -> Action:
    names, added = ExtractedNames(prefix, suffix), len(prefix + suffix)
    known_name = names.get

    def extract(event: Event) -> None:
        size = 0
        for source in sources:
            pairs = pairs_in(event.get(source, ""))
            if added:
                size += added * len(pairs)
                check_size(size, "what the prefix and suffix add to the field names")
            for key, quoted, bare in pairs:
                if name := known_name(key) or names[key]:
                    if (value := bare or unquote(quoted)) and name not in event:
                        event[name] = value
                    else:
                        mode.write(event, name, value)

    if not syntax or len(sources) != 1 or added > _LONG_AFFIXES:
        return extract
    only_source, learner = sources[0], LayoutLearner(lambda: PairStudy(syntax, names, mode))

    def extract_by_layout(event: Event) -> None:
        text, layout = event.get(only_source, ""), learner.layout
        if layout and (found := layout.regex.fullmatch(text)):
            learner.credit += 1
            layout.write(found.groups(), event)
        elif text:
            extract(event)
            learner.misses_to_ignore -= 1
            if layout or learner.misses_to_ignore < 0:
                learner.miss(text)

    return extract_by_layout
