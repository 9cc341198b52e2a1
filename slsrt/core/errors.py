"""Errors that are the user's to mend. They are shown as a message, never as a traceback."""

import importlib
import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType


class SlsrtError(Exception):
    """slsrt could not run. The message names the cause and, where there is one, the mend."""

    @classmethod
    @contextmanager
    def on_os_error(cls, what_failed: str) -> Iterator[None]:
        """Turn an `OSError` inside into this error, with the system's reason after the text."""
        try:
            yield
        except OSError as error:
            raise cls(f"{what_failed}: {error.strerror}") from None


class InputError(SlsrtError):
    """An input cannot be read."""


class OutputError(SlsrtError):
    """A result cannot be written."""


class ConfigError(SlsrtError):
    """A setting, or a file of them, is wrong."""


def import_extra(module: str, *, extra: str, needed_for: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise SlsrtError(
            f"{needed_for} needs the '{extra}' extra ({error}). Run: {_install_command(extra)}"
        ) from None


def _install_command(extra: str) -> str:
    """Name the extra's packages and not slsrt, since on an index that name may be anyone's."""
    from importlib.metadata import requires
    from importlib.util import find_spec

    requirements = (each.partition("; ") for each in requires("slsrt") or ())
    packages = [package for package, _, marker in requirements if marker == f"extra == '{extra}'"]
    if find_spec("pip"):
        return shlex.join([sys.executable, "-m", "pip", "install", *packages])
    # The environments that uv makes have no pip.
    return shlex.join(["uv", "pip", "install", "--python", sys.executable, *packages])
