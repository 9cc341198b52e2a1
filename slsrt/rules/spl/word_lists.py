"""Patterns that only list words, as `(?i)error|timeout` does. `in` finds those before any regex."""

import re
from collections.abc import Callable

from slsrt.rules.spl.re_syntax import has_simple_case
from slsrt.rules.spl.regex_costs import SHORT_TEXT
from slsrt.rules.spl.regexes import Regex

_MOST_WORDS = 12
_WORD = re.compile(r"(?:[^\\.^$*+?()[\]{}|]|\\[^\w])++", re.ASCII)
_LIST = re.compile(
    rf"(?P<flag>\(\?i\))?(?:\.\*)?(?P<group>\((?:\?:)?)?"
    rf"(?P<words>{_WORD.pattern}(?:\|{_WORD.pattern})*+)(?(group)\))(?:\.\*)?",
    re.ASCII,
)


def word_test(regex: Regex) -> Callable[[str], bool] | None:
    """Return what says whether the pattern matches anywhere in a text, if it is such a list."""
    if regex.is_watched or not (listed := _LIST.fullmatch(regex.pattern)):
        return None
    words = [re.sub(r"(?s)\\(.)", r"\1", word) for word in _WORD.findall(listed["words"])]
    ignores_case, search = bool(listed["flag"]), regex.search
    if len(words) > _MOST_WORDS or (ignores_case and not all(map(has_simple_case, words))):
        return None
    if ignores_case:
        words = [word.lower() for word in words]

    def has_word(text: str) -> bool:
        # RE2 takes the long s for an s, and `lower` makes an i of the dotted capital.
        if len(text) > SHORT_TEXT or "\u017f" in text or "\u0130" in text:
            return search(text) is not None
        if ignores_case:
            text = text.lower()
        for word in words:  # noqa: SIM110 - a generator would take twice as long
            if word in text:
                return True
        return False

    return has_word
