"""Quantities and long texts, as they are said to a person."""

import json
from collections.abc import Iterable
from itertools import groupby

from slsrt.core.units import GB, KB, MB


def seconds(value: float) -> str:
    if value < 99.95:
        return f"{value:.1f}".removesuffix(".0") + " s"
    minutes, rest = divmod(round(value), 60)
    if minutes < 60:
        return f"{minutes} min {rest} s".removesuffix(" 0 s")
    return f"{minutes // 60} h {minutes % 60} min".removesuffix(" 0 min")


def size(value: float) -> str:
    unit, name = (GB, "GB") if value >= GB else (MB, "MB") if value >= MB / 10 else (KB, "KB")
    amount = value / unit
    digits = 0 if amount >= 100 else 1 if amount >= 1 else 2
    return f"{round(amount, digits):,g} {name}"


def rate(value: float) -> str:
    return f"{size(value)}/s"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def number_ranges(numbers: Iterable[int]) -> str:
    """Return such as "0-2, 7"."""
    by_offset = groupby(enumerate(sorted(numbers)), key=lambda pair: pair[1] - pair[0])
    runs = ([number for _, number in run] for _, run in by_offset)
    return ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)


def cut(text: str, characters: int) -> str:
    return text if len(text) <= characters else f"{text[:characters]}…"


def visible(text: str, keep: str = "") -> str:
    """Escape the control characters that are not in `keep`."""
    keep += "\u3000"
    return "".join(c if c.isprintable() or c in keep else repr(c)[1:-1] for c in text)


def quote_key(key: object) -> str:
    """Show the key of a look-up so that blanks can be seen, and a number told from text."""
    return cut(json.dumps(key, ensure_ascii=False, default=str), 120)
