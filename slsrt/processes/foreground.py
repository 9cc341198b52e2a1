"""Puts a command, or one call, under a watchdog. It keeps its terminal, pipes and open files."""

import contextlib
import os
import select
import signal
import socket
import tempfile
import warnings
from collections.abc import Callable
from typing import NamedTuple

from slsrt.processes.heartbeat import HEARTBEAT, HeartbeatFile
from slsrt.processes.interface import Death, ProcessDied
from slsrt.processes.orphans import end_with_parent
from slsrt.processes.scratch import scratch_folder
from slsrt.processes.watchdog import POLL_SECONDS, Watchdog

# Most commands are over by then, and so never pay for the import of psutil.
_FIRST_POLL_SECONDS = 1.0


def continue_in_watched_child() -> None:
    """Fork, and return in the child. The parent exits with its status, or raises ProcessDied."""
    with scratch_folder() as scratch:
        if not (child := _fork_watched()):
            tempfile.tempdir = str(scratch)  # A killed child cannot remove its own files.
            return

        def interrupt(*_: object) -> None:
            with contextlib.suppress(ProcessLookupError):
                os.kill(child.pid, signal.SIGTERM)

        for number in signal.SIGINT, signal.SIGTERM:
            signal.signal(number, interrupt)
        status = _wait(*child)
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
    if not select.select([connection], [], [], _FIRST_POLL_SECONDS)[0]:
        from slsrt.processes.child import Child

        watchdog = Watchdog(Child(pid, heartbeat))
        while not select.select([connection], [], [], POLL_SECONDS)[0]:
            watchdog.poll()
    if (code := os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])) >= 0:
        return code
    heartbeat.record_exit(code)
    death = Death.read(heartbeat)
    raise ProcessDied(watchdog.explain(death) if watchdog else death)
