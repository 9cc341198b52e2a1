"""`slsrt query`."""

import sys
from typing import Annotated

import typer

from slsrt.cli.console import Exit, say
from slsrt.cli.listings import print_json_lines, print_table
from slsrt.cli.server_options import (
    DEFAULT_SERVER,
    JsonOption,
    LogstoreArgument,
    ServerOption,
    connect,
)
from slsrt.core.wording import counted

_WHEN = "an age such as 15min, Unix seconds or ISO 8601"


def query(
    logstore: LogstoreArgument,
    query: Annotated[
        str, typer.Argument(metavar="QUERY", help="As in 'status>=500 | select count(*)'.")
    ],
    start: Annotated[
        str, typer.Option("--from", metavar="WHEN", help=f"By log time: {_WHEN}.")
    ] = "begin",
    end: Annotated[
        str, typer.Option("--to", metavar="WHEN", help="The first time that is left out.")
    ] = "end",
    limit: Annotated[
        int, typer.Option(min=1, metavar="N", help="Stop after this many logs. SQL has LIMIT.")
    ] = 100,
    reverse: Annotated[bool, typer.Option("--reverse", help="Newest logs first.")] = False,
    as_json: JsonOption = False,
    server: ServerOption = DEFAULT_SERVER,
) -> None:
    """Search or analyse a logstore. It prints a table, or JSON Lines in a pipe."""
    from slsrt.api.clients.client import QualifiedName
    from slsrt.api.clients.querying import log_time, pages

    place = QualifiedName.parse(logstore)
    times = log_time(start, "--from"), log_time(end, "--to")
    as_table = sys.stdout.isatty() and not as_json
    rows: list[dict[str, str]] = []
    count, damage = 0, ""
    # One log more than the limit shows whether there are others.
    for page in pages(connect(server), place, query, *times, limit + 1, reverse=reverse):
        shown = page.rows if page.is_table else page.rows[: max(limit - count, 0)]
        count, damage = count + len(page.rows), damage or page.meta.damage
        (rows.extend if as_table else print_json_lines)(shown)
    if as_table and rows:
        names = page.meta.keys if page.is_table else _filled(rows)
        print_table([names, *([row.get(name, "") for name in names] for row in rows)])
    if not count:
        say("no rows" if page.is_table else "no logs match")
    elif page.is_table and count == page.meta.limited:
        say(f"a statement with no limit of its own gives at most {count} rows")
    elif not page.is_table and count > limit:
        say(f"stopped after {counted(limit, 'log')}; --limit shows more")
    if page.meta.has_unindexed_logs:
        say(f"logs from before the index were not searched: see `slsrt index {place} --reindex`")
    if damage:
        say(f"error: the result is incomplete: {damage}")
        raise typer.Exit(Exit.PROBLEMS)


def _filled(rows: list[dict[str, str]]) -> list[str]:
    """Return the fields that any log has a value for."""
    return list({name: None for row in rows for name, value in row.items() if value})
