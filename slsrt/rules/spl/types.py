"""SPL's types, and which of them convert without a cast.

At run time a timestamp is an int of nanoseconds since the epoch, a date an int of days, JSON its
compact text, an array a list, a map a dict and null None. Values are never changed in place.
"""

import functools
from collections.abc import Iterable
from typing import Final

from slsrt.core.signatures import Type

UNKNOWN: Final = Type("unknown")  # A bare NULL has this type.
BOOLEAN: Final = Type("boolean")
TINYINT: Final = Type("tinyint")
SMALLINT: Final = Type("smallint")
INTEGER: Final = Type("integer")
BIGINT: Final = Type("bigint")
HUGEINT: Final = Type("hugeint")
REAL: Final = Type("real")
DOUBLE: Final = Type("double")
DATE: Final = Type("date")
TIMESTAMP: Final = Type("timestamp")
VARCHAR: Final = Type("varchar")
VARBINARY: Final = Type("varbinary")
JSON: Final = Type("json")

INTEGER_BITS: Final = {TINYINT: 8, SMALLINT: 16, INTEGER: 32, BIGINT: 64, HUGEINT: 128}
FLOATS: Final = (REAL, DOUBLE)
NUMBERS: Final = (*INTEGER_BITS, *FLOATS)
SCALARS: Final = (*NUMBERS, BOOLEAN, DATE, TIMESTAMP, VARCHAR, VARBINARY, JSON)

# Each type in a chain converts to those after it.
_WIDENINGS = (
    tuple(INTEGER_BITS),
    (TINYINT, SMALLINT, INTEGER, BIGINT, *FLOATS),
    (DATE, TIMESTAMP),
)


def common_type(a: Type, b: Type) -> Type | None:
    """Return the narrowest type to which both convert without a cast."""
    if a == b or b == UNKNOWN:
        return a
    if a == UNKNOWN:
        return b
    for chain in _WIDENINGS:
        if a in chain and b in chain:
            return max(a, b, key=chain.index)
    if a.name != b.name or len(a.parameters) != len(b.parameters):
        return None
    parameters = tuple(filter(None, map(common_type, a.parameters, b.parameters)))
    return Type(a.name, parameters) if len(parameters) == len(a.parameters) else None


def common_type_of(types: Iterable[Type]) -> Type | None:
    start: Type | None = UNKNOWN
    return functools.reduce(lambda a, b: a and common_type(a, b), types, start)


def converts(source: Type, target: Type) -> bool:
    return common_type(source, target) == target
