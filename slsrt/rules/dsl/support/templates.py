r"""Templates such as `\1-\g<name>`, which are filled in from a match."""

import re

from slsrt.rules.codegen.fillers import Filler, filler_of

_GROUP_REFERENCE = re.compile(r"\\(?:([1-9]\d?)(?!\d)|g<(\w+)>)")


def is_plain(template: str) -> bool:
    """Whether it has no escapes but references, and so means the same to `re` and `regex`."""
    return "\\" not in _GROUP_REFERENCE.sub("", template)


def filler(regex: re.Pattern[str], template: str) -> Filler:
    """Parse a template once, where `Match.expand` would for each match."""
    if not is_plain(template):
        return lambda found: found.expand(template)
    pieces = _GROUP_REFERENCE.split(template)
    names = [number or name for number, name in zip(pieces[1::3], pieces[2::3], strict=True)]
    groups = [int(name) if name.isdecimal() else regex.groupindex.get(name, -1) for name in names]
    if not all(0 <= group <= regex.groups for group in groups):
        raise ValueError(f"the template {template!r} names a group that the regex lacks")
    return filler_of(pieces[::3], groups)
