"""Ending a process whose parent has gone, however the parent ended."""

import fcntl
import os
import signal
import sys


def end_with_parent(pid: int, descriptor: int) -> None:
    """`descriptor` is the process's end of a socket pair whose other end only the parent holds.

    The closing of that end raises SIGIO, so the process must have called `end_on_sigio`.
    """
    fcntl.fcntl(descriptor, fcntl.F_SETOWN, pid)
    fcntl.fcntl(descriptor, fcntl.F_SETFL, os.O_ASYNC)


def end_on_sigio() -> None:
    """Linux's default does so even inside C code. That of macOS and the BSDs is to ignore it."""
    action = signal.SIG_DFL if sys.platform == "linux" else lambda *_: os._exit(1)
    signal.signal(signal.SIGIO, action)
