"""`--watch`: running a command again whenever a file that it reads changes."""

import contextlib
import os
import subprocess
import sys
import time
from collections.abc import Callable, Generator, Iterator, Mapping
from pathlib import Path
from typing import Annotated, NoReturn, TypeAlias

import typer

from slsrt.cli.console import say
from slsrt.core.errors import InputError
from slsrt.workbench.folders import folders_below

WatchOption: TypeAlias = Annotated[
    bool, typer.Option("--watch", help="Run again whenever a file that it reads changes.")
]
WatchedPaths: TypeAlias = Mapping[Path, tuple[str, ...]]
"""Files and folders, which need not exist. In a folder, only names with these endings count."""

_CLEAR_SCREEN = "\x1b[H\x1b[2J"
_POLL_MILLISECONDS = 100
_LONGEST_SAVE_MILLISECONDS = 300


def rerun_on_change(find_paths: Callable[[], WatchedPaths]) -> NoReturn:
    """Run this same command without `--watch`, until Ctrl-C. A change ends a run that is going."""
    while True:
        with contextlib.closing(_changes(find_paths())) as changes:
            next(changes)  # Watching has begun, so no change during the run is missed.
            if sys.stderr.isatty():
                print(_CLEAR_SCREEN, end="", file=sys.stderr, flush=True)
            with _running() as run:
                while not (has_changed := next(changes)) and run.poll() is None:
                    pass
            if not has_changed:
                say(f"{time.strftime('%X')} waiting for a change; Ctrl-C ends\n")
                next(filter(None, changes))


@contextlib.contextmanager
def _running() -> Iterator[subprocess.Popen[bytes]]:
    """Each run is a new process, so nothing that goes wrong in it can end the watch."""
    arguments = [argument for argument in sys.argv[1:] if argument != "--watch"]
    with subprocess.Popen(
        [sys.executable, "-P", "-m", "slsrt", *arguments],
        stdin=subprocess.DEVNULL,
        start_new_session=True,
    ) as run:
        try:
            yield run
        finally:
            run.kill()


def _changes(paths: WatchedPaths) -> Generator[bool, None, None]:
    """Say at short intervals whether there was a change.

    Many editors save by replacing the file, so it is the folders that are watched.
    """
    import watchfiles

    # A link changes when it is replaced, and when its target is.
    paths = {
        form: endings
        for path, endings in paths.items()
        for form in (Path(os.path.realpath(path.parent), path.name), Path(os.path.realpath(path)))
    }
    searched = {
        folder: endings for path, endings in paths.items() for folder in folders_below(path)
    }
    ancestors = {parent for path in paths for parent in path.parents}

    def counts(change: watchfiles.Change, path: Path) -> bool:
        is_found = path.parent in searched and not path.name.startswith(".")
        if path in ancestors or path in searched or path.is_dir():
            is_wanted = is_found or path in paths or path in ancestors
            return is_wanted and change is not watchfiles.Change.modified
        return path in paths or (is_found and path.name.lower().endswith(searched[path.parent]))

    holders = {next(filter(Path.is_dir, path.parents), path) for path in paths}
    with InputError.on_os_error("cannot watch the files"):
        # With a filter of its own, watchfiles would yield nothing while any other file is busy.
        for changes in watchfiles.watch(
            *holders.union(searched),
            watch_filter=None,
            recursive=False,
            debounce=_LONGEST_SAVE_MILLISECONDS,
            rust_timeout=_POLL_MILLISECONDS,
            yield_on_timeout=True,
        ):
            yield any(counts(change, Path(name)) for change, name in changes)
