"""One module for each command, with a function of the same name, or a Typer of subcommands."""

from typing import Final

PANELS: Final = {
    "Start here": ("init", "console"),
    "Run over captured logs": ("replay", "batch", "sql"),
    "Write a rule": (
        "check",
        "preview",
        "trace",
        "test",
        "diff",
        "profile",
        "sample",
        "translate",
        "lsp",
    ),
    "Serve live jobs": (
        "serve",
        "put",
        "tail",
        "query",
        "index",
        "shards",
        "jobs",
        "top",
        "faults",
        "capture",
        "repair",
    ),
    "Test under load": ("load", "plan"),
}
"""Every command, as `slsrt --help` lists it."""

SERVERS: Final = ("serve", "lsp", "console")
"""These run for days and make reference cycles, so they keep the usual garbage collection."""

WATCHED: Final = (
    "replay",
    "check",
    "preview",
    "trace",
    "test",
    "diff",
    "profile",
    "sample",
    "translate",
)
"""These compile or run a rule in their own process, so that process is put under a watchdog."""
