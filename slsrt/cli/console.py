"""Talking to the person at the terminal. Data goes to stdout, and all else to stderr."""

import contextlib
import os
import sys
from collections.abc import Iterator
from enum import IntEnum

from slsrt.core.errors import OutputError
from slsrt.core.wording import visible


class Exit(IntEnum):
    OK = 0
    PROBLEMS = 1
    """It ran, and found failed events, a difference or the like."""
    COULD_NOT_RUN = 2
    INTERRUPTED = 130


def printable(text: str) -> str:
    """Escape control characters, so that text from a log cannot steer the terminal."""
    return visible(text, keep="\n\t")


def say(message: str) -> None:
    print(printable(message), file=sys.stderr)


@contextlib.contextmanager
def quiet_on_closed_pipe() -> Iterator[None]:
    """A reader that has seen enough, such as `head`, ends the command without complaint."""
    try:
        yield
    except BrokenPipeError:
        _abandon_stdout()
        sys.exit(Exit.OK)


@contextlib.contextmanager
def writing_stdout() -> Iterator[None]:
    """Flush what is printed inside. Any fault but a closed pipe becomes an OutputError."""
    try:
        yield
        sys.stdout.flush()
    except BrokenPipeError:
        raise
    except OSError as error:
        _abandon_stdout()
        raise OutputError(f"cannot write the output: {error.strerror}") from None


def _abandon_stdout() -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # For the flush at exit.
