"""Private folders for a job's temporary files, which do not outlast even a job that is killed.

Each holds a lock for as long as its process lives. Whoever makes one clears away its neighbours
whose locks are free.
"""

import errno
import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Final

from slsrt.core.errors import OutputError

DISK_FULL: Final = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@contextmanager
def scratch_folder(parent: Path | None = None, prefix: str = "slsrt-") -> Iterator[Path]:
    """Make a folder in `parent`, or else in TMPDIR. The prefix must hold `slsrt-`."""
    with ExitStack() as cleanup:
        if parent is None:
            cleanup.enter_context(explaining_full_tmpdir())
        parent = (parent or temporary_root()).absolute()
        parent.mkdir(parents=True, exist_ok=True)
        clear_abandoned(parent)
        folder = Path(tempfile.mkdtemp(prefix=prefix, dir=parent))
        # The lock is taken before it has its name, so that no other job takes this one for dead.
        unnamed = folder / ".lock"
        try:
            lock = cleanup.enter_context(unnamed.open("w"))
        finally:
            cleanup.callback(_remove, folder, os.getpid())
        fcntl.flock(lock, fcntl.LOCK_EX)
        unnamed.rename(_lock_of(folder))
        yield folder


def temporary_root() -> Path:
    """Return TMPDIR or, if that takes no file, the first of the usual folders that does."""
    with OutputError.on_os_error("cannot write temporary files; free some space, or set TMPDIR"):
        return Path(tempfile.gettempdir())


@contextmanager
def explaining_full_tmpdir() -> Iterator[None]:
    root = temporary_root()
    try:
        yield
    except OSError as error:
        if error.errno not in DISK_FULL:
            raise
        raise OutputError(
            f"cannot write temporary files in {root}: {error.strerror}; "
            "free some space there, or set TMPDIR to another folder"
        ) from None


def is_in_use(folder: Path) -> bool:
    """Say whether the process that made a scratch folder still holds it."""
    try:
        with _lock_of(folder).open() as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


def _lock_of(folder: Path) -> Path:
    """The lock bears the folder's name, so that a copy which a user has kept is left alone."""
    return folder / f".{folder.name}.lock"


def clear_abandoned(parent: Path) -> None:
    """Remove the scratch folders in `parent` whose processes have ended."""
    for folder in parent.glob("*slsrt-*"):
        with suppress(OSError):
            if folder.lstat().st_uid == os.geteuid():
                with _lock_of(folder).open("r+") as lock:
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    _remove(folder, os.getpid())


def _remove(folder: Path, owner: int) -> None:
    """A forked child leaves the folder to its parent."""
    if os.getpid() == owner:
        shutil.rmtree(folder, ignore_errors=True)
