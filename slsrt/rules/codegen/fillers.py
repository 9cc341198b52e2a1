"""Filling in a template of either language from a match."""

import re
from collections.abc import Callable, Sequence
from typing import TypeAlias

Filler: TypeAlias = Callable[[re.Match[str]], str]


def filler_of(pieces: Sequence[str], groups: Sequence[int]) -> Filler:
    """One of `groups` goes between each two of `pieces`. A group that took no part is empty."""
    # The usual templates are written out, which halves their time.
    match pieces, groups:
        case ["", ""], [only]:
            return lambda found: found[only] or ""
        case [head, tail], [only]:
            return lambda found: f"{head}{found[only] or ''}{tail}"
        case [head, middle, tail], [one, two]:
            return lambda found: f"{head}{found[one] or ''}{middle}{found[two] or ''}{tail}"
    head, parts = pieces[0], list(zip(groups, pieces[1:], strict=True))
    return lambda found: head + "".join([(found[group] or "") + text for group, text in parts])
