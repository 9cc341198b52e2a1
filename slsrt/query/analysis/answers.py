"""What the answers of SQL and of SPL have in common."""

from collections.abc import Iterable
from typing import Final

from slsrt.core.errors import SlsrtError, import_extra
from slsrt.core.events import Event
from slsrt.core.signatures import Type
from slsrt.core.units import MB
from slsrt.query.hits import BadQueryError
from slsrt.rules.spl.types import FLOATS, INTEGER_BITS

LIMIT_EXCEEDED: Final = "QueryLimitExceed"
NULL_TEXT: Final = "null"
DEFAULT_ROWS: Final = 100
MOST_ROWS: Final = 1_000_000
ANSWER_BYTES: Final = 64 * MB

_CELL_BYTES: Final = 16
"""Each value is counted with so much more, since short ones take far more memory than text."""


def require_database(needed_for: str) -> None:
    try:
        for module in "duckdb", "pyarrow":
            import_extra(module, extra="query", needed_for=needed_for)
    except SlsrtError as error:
        raise BadQueryError(str(error)) from None


def bounded(batches: Iterable[list[Event]]) -> list[Event]:
    """Gather rows, and refuse the query as soon as they are too many or too large."""
    rows: list[Event] = []
    size = 0
    for batch in batches:
        rows += batch
        size += sum(len(k) + len(v) + _CELL_BYTES for row in batch for k, v in row.items())
        if size > ANSWER_BYTES or len(rows) > MOST_ROWS:
            raise BadQueryError(
                f"the result is over the limit of {ANSWER_BYTES // MB} MB or {MOST_ROWS:,} rows; "
                "ask for fewer rows or columns",
                LIMIT_EXCEEDED,
            )
    return rows


def wire_type(type_: Type) -> str:
    return "long" if type_ in INTEGER_BITS else "double" if type_ in FLOATS else str(type_)
