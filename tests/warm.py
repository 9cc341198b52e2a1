"""Runs `python -m MODULE` in a fork of an interpreter that has already done the imports.

Imports take most of a short command's time. The fork is still a process of its own, with its own
arguments, folder, environment and streams. It cannot show what is settled when an interpreter
starts: the locale, PYTHONPATH, the hash seed or the loaded modules. As it ends it joins its threads
and calls its exit functions, but does not take the modules apart.
"""

import atexit
import gc
import os
import pkgutil
import runpy
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from multiprocessing.connection import Connection, Pipe
from subprocess import PIPE

import psutil

_MOST_DESCRIPTORS = 8


class WarmPython:
    def __init__(self, *preload, env=None):
        """`preload` names what to import, as MODULE[:FUNCTION_TO_CALL]."""
        self._control, theirs = socket.socketpair()
        with theirs:
            self._server = subprocess.Popen(
                [sys.executable, "-P", __file__, *preload], stdin=theirs, env=env
            )

    def close(self):
        self._control.close()
        self._server.wait()

    def request(self, *descriptors):
        socket.send_fds(self._control, [b"+"], descriptors)

    def run(self, *command, input="", timeout=None, **options):
        """As `subprocess.run`, with both outputs captured as text."""
        pipes = {"stdin": PIPE, "stdout": PIPE, "stderr": PIPE, "text": True}
        with closing(Fork(self, command, **pipes, **options)) as fork:
            outputs = fork.communicate(input, timeout)
            return subprocess.CompletedProcess(command, fork.returncode, *outputs)


class Fork(psutil.Process):
    """It is used as `psutil.Popen` is, but `args` begins with a module."""

    def __init__(self, python, args, *, cwd=".", env=None, text=False, pass_fds=(), **streams):
        """A stream is PIPE or an open file. `pass_fds` stay open, though under other numbers."""
        self.args, self.returncode = args, None
        self._connection, theirs = Pipe()
        with theirs, ExitStack() as their_ends:
            given = [
                self._open(number, name, streams.get(name), text, their_ends)
                for number, name in enumerate(("stdin", "stdout", "stderr"))
            ]
            python.request(theirs.fileno(), *given, *pass_fds)
        environment = dict(os.environ if env is None else env)
        self._connection.send((list(map(str, args)), os.path.realpath(cwd), environment))
        super().__init__(self._connection.recv())
        self._connection.send("seen")

    def _open(self, number, name, stream, text, their_ends):
        """Keep our end of the stream as the attribute `name`, and return the other."""
        setattr(self, name, None)
        if stream != PIPE:
            return stream.fileno() if stream else number
        reading, writing = os.pipe()
        ours, theirs, mode = (reading, writing, "r") if number else (writing, reading, "w")
        setattr(self, name, os.fdopen(ours, mode if text else f"{mode}b"))
        their_ends.callback(os.close, theirs)
        return theirs

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for stream in filter(None, (self.stdin, self.stdout, self.stderr)):
            with suppress(BrokenPipeError):
                stream.close()
        self.wait()
        self._connection.close()

    def close(self):
        with self:
            self.kill()

    def kill(self):
        with suppress(psutil.NoSuchProcess):
            super().kill()

    def terminate(self):
        with suppress(psutil.NoSuchProcess):
            super().terminate()

    def poll(self, timeout=0):
        if self.returncode is None and self._connection.poll(timeout):
            self.returncode = self._connection.recv()
        return self.returncode

    def wait(self, timeout=None):
        if self.poll(timeout) is None:
            raise subprocess.TimeoutExpired(self.args, timeout)
        return self.returncode

    def communicate(self, input=None, timeout=None):
        def feed():
            with suppress(BrokenPipeError), self.stdin:
                if input:
                    self.stdin.write(input)

        with ThreadPoolExecutor(3) as threads:
            if self.stdin:
                threads.submit(feed)
            reads = [each and threads.submit(each.read) for each in (self.stdout, self.stderr)]
            try:
                self.wait(timeout)
            finally:
                self.kill()  # Or after a timeout the threads would never end.
        return tuple(read and read.result() for read in reads)


def _fork_on_request(control):
    """Return in each fork, with the descriptors of its request."""
    while descriptors := socket.recv_fds(control, 1, _MOST_DESCRIPTORS)[1]:
        if not os.fork():
            return descriptors
        for descriptor in descriptors:
            os.close(descriptor)
        with suppress(ChildProcessError):
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass
    with suppress(ChildProcessError):
        while True:
            os.wait()
    os._exit(0)


def _fork_and_report(connection, streams):
    """Return in the child. The parent stays behind to send its id and its exit status."""
    if not (pid := os.fork()):
        connection.close()
        return
    try:
        for stream in streams:
            os.close(stream)
        connection.send(pid)
        connection.recv()  # Until it is reaped, psutil can find even a child that has ended.
        connection.send(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
    finally:
        os._exit(0)


def _leave(status):
    """Taking the modules apart would cost as much as most commands do."""
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)


def _main(*preload):
    # The first to be registered is the last to be called.
    atexit.register(lambda: isinstance(status, int) and _leave(status))
    status = None
    for name in preload:
        if callable(loaded := pkgutil.resolve_name(name)):
            loaded()
    gc.freeze()
    with socket.socket(fileno=os.dup(0)) as control:
        reply, *streams = _fork_on_request(control)
    connection = Connection(reply)
    sys.argv, cwd, environment = connection.recv()
    _fork_and_report(connection, streams)

    for number, stream in enumerate(streams[:3]):
        os.dup2(stream, number)
        os.close(stream)
    sys.stdout = os.fdopen(1, "w", closefd=False)
    sys.stderr = os.fdopen(2, "w", buffering=1, errors="backslashreplace", closefd=False)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(environment)
    time.tzset()
    if dask_config := sys.modules.get("dask.config"):
        dask_config.refresh()  # Dask reads the environment when it is imported.
    sys.path.insert(0, str(cwd))
    try:
        runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
        status = 0
    except SystemExit as ending:
        status = ending.code or 0
        raise


if __name__ == "__main__":
    _main(*sys.argv[1:])
