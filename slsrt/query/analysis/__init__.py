"""Analysis of a search's hits: what follows the `|`, in SQL or in SPL."""

import re
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Final

from slsrt.query.analysis.answers import LIMIT_EXCEEDED, require_database
from slsrt.query.analysis.resources import QueryResources
from slsrt.query.hits import Answer, BadQueryError, Hits
from slsrt.rules.context import Context
from slsrt.rules.diagnostics import RuleError
from slsrt.sql.errors import OutOfMemory, QueryError

_SQL: Final = re.compile(r"(?:\s|--[^\n]*|/\*.*?\*/)*+(?:\(|(?:select|with)\b)", re.I | re.DOTALL)


def is_sql(statement: str) -> bool:
    return bool(_SQL.match(statement))


def analyse(
    statement: str, hits: Hits, logstore: str = "log", files: Mapping[str, Path] | None = None
) -> Answer:
    """Run what follows a search's `|`, or raise `BadQueryError`. SQL may name the `logstore`."""
    statement, now = statement.strip(), time.time()
    context = Context(clock=lambda: now, resources=QueryResources(files or {}))
    # Each language is slow to import, and DuckDB is optional.
    try:
        if not is_sql(statement):
            from slsrt.query.analysis.scans import scan

            return scan(statement, hits, context)
        require_database("SQL")
        from slsrt.query.analysis.selects import select

        return select(statement, hits, logstore, context)
    except OutOfMemory as error:
        raise BadQueryError(str(error), LIMIT_EXCEEDED) from None
    except (QueryError, RuleError) as error:
        raise BadQueryError(str(error)) from None
