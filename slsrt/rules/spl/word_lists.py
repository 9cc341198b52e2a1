"""Patterns that only list words, as `(?i)error|timeout` does. `in` finds those before any regex."""

import re

from slsrt.rules.codegen.code import Code
from slsrt.rules.spl.re_syntax import has_simple_case
from slsrt.rules.spl.regex_costs import SHORT_TEXT
from slsrt.rules.spl.regexes import Regex

# A regex that ignores case differs from `lower` only on the long s and the two Turkish i's.
LOWERS_SIMPLY = (
    r"({0}.isascii() or '\u017f' not in {0} and '\u0130' not in {0} and '\u0131' not in {0})"
)
_MOST_WORDS = 12
_WORD = re.compile(r"(?:[^\\.^$*+?()[\]{}|]|\\[^\w])++", re.ASCII)
_LIST = re.compile(
    rf"(?P<flag>\(\?i\))?(?:\.\*)?(?P<group>\((?:\?:)?)?"
    rf"(?P<words>{_WORD.pattern}(?:\|{_WORD.pattern})*+)(?(group)\))(?:\.\*)?",
    re.ASCII,
)


def word_test(code: Code, regex: Regex, text: str) -> str | None:
    """Return code that says whether such a list matches the variable `text`, and may change it."""
    if regex.is_watched or not (listed := _LIST.fullmatch(regex.pattern)):
        return None
    words = [re.sub(r"(?s)\\(.)", r"\1", word) for word in _WORD.findall(listed["words"])]
    if len(words) > _MOST_WORDS or (listed["flag"] and not all(map(has_simple_case, words))):
        return None
    is_plain, places = f"len({text}) <= {SHORT_TEXT}", [text] * len(words)
    if listed["flag"]:
        is_plain += f" and {LOWERS_SIMPLY.format(text)}"
        words, places[0] = [word.lower() for word in words], f"({text} := {text}.lower())"
    tests = (f"{code.constant(word)} in {place}" for word, place in zip(words, places, strict=True))
    search = f"{code.constant(regex.search)}({text}) is not None"
    return f"(({' or '.join(tests)}) if {is_plain} else {search})"
