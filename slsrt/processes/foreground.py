"""Puts a command, or one call, under a watchdog. It keeps its terminal, pipes and open files."""

import contextlib
import os
import select
import signal
import socket
import warnings
from collections.abc import Callable
from typing import NamedTuple

from slsrt.processes.heartbeat import HEARTBEAT, HeartbeatFile
from slsrt.processes.interface import Death, ProcessDied
from slsrt.processes.orphans import end_with_parent
from slsrt.processes.scratch import clear_abandoned, temporary_root
from slsrt.processes.watchdog import POLL_SECONDS, Watchdog

# Most commands are never found busy at so rare a glance, and so do not pay to import psutil.
_GLANCE_SECONDS = 1.0


def continue_in_watched_child() -> None:
    """Fork, and return in the child. The parent exits with its status, or raises ProcessDied."""
    if not (child := _fork_watched()):
        return

    def interrupt(*_: object) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.kill(child.pid, signal.SIGTERM)

    for number in signal.SIGINT, signal.SIGTERM:
        if signal.getsignal(number) != signal.SIG_IGN:  # A shell's background job ignores Ctrl-C.
            signal.signal(number, interrupt)
    try:
        status = _wait(*child)
    finally:
        clear_abandoned(temporary_root())  # A killed child cannot remove its own files.
    os._exit(status)


def rehearse(function: Callable[[], object]) -> None:
    """Call a function in a copy of this process, only to raise ProcessDied if it hangs or dies."""
    if not (child := _fork_watched()):
        try:
            function()
        finally:
            os._exit(0)
    with contextlib.closing(child.heartbeat), child.connection:
        _wait(*child)


class _Forked(NamedTuple):
    pid: int
    heartbeat: HeartbeatFile
    connection: socket.socket


def _fork_watched() -> _Forked | None:
    """Return None in the child."""
    heartbeat, (ours, theirs) = HeartbeatFile.create(), socket.socketpair()
    # Python warns of locks that other threads hold. A child that met one would be found hung.
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        pid = os.fork()
    if pid:
        theirs.close()
        return _Forked(pid, heartbeat, ours)
    ours.close()
    end_with_parent(os.getpid(), theirs.detach())
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent passes it on, or ends the child.
    HEARTBEAT.attach(heartbeat.descriptor)
    return None


def _wait(pid: int, heartbeat: HeartbeatFile, connection: socket.socket) -> int:
    """The connection ends when the child does. Return its status, or raise ProcessDied."""
    watchdog = None
    while not select.select([connection], [], [], POLL_SECONDS if watchdog else _GLANCE_SECONDS)[0]:
        if watchdog:
            watchdog.poll()
        elif heartbeat.read().busy:
            from slsrt.processes.child import Child

            watchdog = Watchdog(Child(pid, heartbeat))
    if (code := os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])) >= 0:
        return code
    heartbeat.record_exit(code)
    death = Death.read(heartbeat)
    raise ProcessDied(watchdog.explain(death) if watchdog else death)
