"""`slsrt serve` as a child process, which can be stopped and started again on the same port."""

import socket
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Final

from slsrt.api.setup.banner import LISTENING
from slsrt.core.endpoints import Endpoint, server_endpoint
from slsrt.core.errors import SlsrtError
from slsrt.processes.orphans import end_with_parent

_STOP_SECONDS: Final = 30


class ServerProcess:
    """It starts as it is made, on loopback, and ends with this process. Port 0 is any free one."""

    def __init__(self, arguments: Sequence[str], port: int = 0) -> None:
        self._arguments = arguments
        self.endpoint = Endpoint("127.0.0.1", port)
        self.start()

    def start(self, *more: str) -> None:
        """Return once the server listens. `more` are arguments for this run alone."""
        place = f"--host={self.endpoint.host}", f"--port={self.endpoint.port}"
        command = ["slsrt", "serve", *place, *self._arguments, *more]
        self._our_end, theirs = socket.socketpair()
        with theirs:
            self.process = _run_module(
                command, stdout=subprocess.PIPE, text=True, pass_fds=[theirs.fileno()]
            )
            end_with_parent(self.process.pid, theirs.fileno())
        try:
            assert self.process.stdout
            if not (first_line := self.process.stdout.readline()).startswith(LISTENING):
                raise SlsrtError("the server did not start; its standard error says why")
        except BaseException:
            self.stop()
            raise
        self.endpoint = server_endpoint(first_line.removeprefix(LISTENING), 0)

    def stop(self, *, kill: bool = False) -> None:
        with self._our_end, self.process as process:
            if not kill:
                process.terminate()
                with suppress(subprocess.TimeoutExpired):
                    process.wait(_STOP_SECONDS)
            process.kill()


def _run_module(command: Sequence[str], **options: Any) -> subprocess.Popen[str]:
    return subprocess.Popen([sys.executable, "-m", *command], **options)
