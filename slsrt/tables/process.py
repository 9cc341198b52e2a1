"""Starts the process that builds a job's tables, and talks to it.

It is a plain subprocess, so that it can be started from anywhere, and it has a session of its own,
so that it outlives a killed job long enough to remove the job's folder.
"""

import os
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from multiprocessing.connection import Pipe
from typing import NoReturn

from slsrt.core.errors import SlsrtError
from slsrt.tables.messages import BuildPlan, Command, Update


class BuilderProcess:
    def __init__(self, plan: BuildPlan) -> None:
        self._count = len(plan.requirements)
        self._pipe, theirs = Pipe()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "slsrt.tables.builder", str(theirs.fileno())],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
                env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
            )
        self._send(plan)

    def load(self) -> Iterator[Update]:
        """Yield an update for each resource. None follows one that failed."""
        self._send(Command.LOAD)
        return (self._receive() for _ in range(self._count))

    async def refresh(self, on_update: Callable[[Update], None]) -> NoReturn:
        """Pass on updates until cancelled, or raise SlsrtError if the process dies."""
        import asyncio

        loop, readable = asyncio.get_running_loop(), asyncio.Event()
        descriptor = self._pipe.fileno()
        loop.add_reader(descriptor, readable.set)
        self._send(Command.REFRESH)
        try:
            while True:
                await readable.wait()
                readable.clear()
                while self._pipe.poll():
                    on_update(self._receive())
        finally:
            loop.remove_reader(descriptor)
            self._send(Command.PAUSE)

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        self._pipe.close()

    def _send(self, message: BuildPlan | Command) -> None:
        with suppress(OSError):  # The next `_receive` tells of a death.
            self._pipe.send(message)

    def _receive(self) -> Update:
        try:
            while not self._pipe.poll(1):
                self._process.send_signal(signal.SIGCONT)  # A suspended builder would never answer.
            update: Update = self._pipe.recv()
        except (EOFError, OSError):
            status = self._process.wait()
            raise SlsrtError(f"the process that builds tables ended with status {status}") from None
        return update
