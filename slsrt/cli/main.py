"""The `slsrt` command. It sets up its process before it imports much."""

import gc
import io
import os
import re
import signal
import sys

from slsrt.cli import commands
from slsrt.cli.console import Exit, say
from slsrt.core.errors import SlsrtError
from slsrt.processes.garbage import collect_rarely, reuse_freed_memory
from slsrt.processes.orphans import end_on_sigio


def _open_closed_streams() -> None:
    """Or the next file or socket to be opened would be taken for one of them."""
    for name in "stdin", "stdout", "stderr":
        if getattr(sys, name) is None:
            descriptor = os.open(os.devnull, os.O_RDWR)
            os.set_inheritable(descriptor, True)
            setattr(sys, name, os.fdopen(descriptor, "r+"))


def _shielded(argument: str) -> str:
    """A query may start with a `--` comment, which would be taken for an option."""
    return f" {argument}" if re.match(r"--(?![\w-]+=).*\n", argument) else argument


def main() -> None:
    _open_closed_streams()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # Tidy up, as for Ctrl-C.
    end_on_sigio()
    reuse_freed_memory()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # For a locale that is not UTF-8.
    invoked = next(iter(sys.argv[1:]), None)
    if invoked in commands.SERVERS:
        # A script's background ignores SIGINT, but a server there would never end by itself.
        signal.signal(signal.SIGINT, signal.default_int_handler)
    else:
        collect_rarely()
    try:
        if invoked in commands.WATCHED:
            from slsrt.processes.foreground import continue_in_watched_child

            continue_in_watched_child()
        from slsrt.cli.app import build_app

        app = build_app(invoked)
        gc.freeze()  # What was imported will never be garbage.
        app(list(map(_shielded, sys.argv[1:])), prog_name="slsrt")
    except SlsrtError as error:
        say(f"error: {error}")
        sys.exit(Exit.COULD_NOT_RUN)
    finally:
        gc.freeze()  # Or the interpreter takes every module apart on its way out.
