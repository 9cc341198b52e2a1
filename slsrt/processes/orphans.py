"""Ending a process whose parent has gone, however the parent ended."""

import fcntl
import os


def end_with_parent(pid: int, descriptor: int) -> None:
    """`descriptor` is the process's end of a socket pair whose other end only the parent holds.

    The closing of that end raises SIGIO, which ends a Linux process even inside C code.
    """
    fcntl.fcntl(descriptor, fcntl.F_SETOWN, pid)
    fcntl.fcntl(descriptor, fcntl.F_SETFL, os.O_ASYNC)
