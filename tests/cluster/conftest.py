"""A real Dask scheduler and workers, each a process of its own, on loopback alone."""

import contextlib
import itertools
import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

import slsrt
from slsrt.engine import WORKER_PRELOAD
from tests.support import is_running, wait_for, workers_of
from tests.warm import Fork, WarmPython

# Without these, Dask picks a route by a public address and serves HTTP on every interface.
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
# Left to watch itself, an idle cluster takes nearly a tenth of a core.
QUIET = {
    "DASK_DISTRIBUTED__ADMIN__SYSTEM_MONITOR__INTERVAL": "5s",
    "DASK_DISTRIBUTED__ADMIN__TICK__INTERVAL": "1s",
    "DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED": "False",
}
PRELOAD = (
    *WORKER_PRELOAD,
    "distributed.cli.utils",
    "slsrt.cli.app:build_app",
    "slsrt.cluster.launcher",
    "slsrt.batch.run",
    "slsrt.engine.replay.job",
)


def copy_of_slsrt(folder):
    shutil.copytree(Path(slsrt.__file__).parent, folder / "slsrt")
    return folder


def python_with(package, preload=()):
    return WarmPython(*preload, env=os.environ | {"PYTHONPATH": str(package)})


class Cluster:
    def __init__(self, folder, package, python):
        self.folder, self.python = folder, python
        self.environment = os.environ | QUIET | {"PYTHONPATH": str(package)}
        self._cleanup = contextlib.ExitStack()
        self._numbers = itertools.count()
        self._workers = []
        self.scheduler = self._start("scheduler", "--port", "0", "--scheduler-file", "address")

        def read_address():
            with contextlib.suppress(OSError, ValueError):
                return json.loads((folder / "address").read_text())["address"]

        self.address = wait_for(read_address)

    @property
    def workers(self):
        return [worker for worker in self._workers if worker.poll() is None]

    def add_workers(self, count, package=None):
        options = ["--no-nanny", "--nthreads", "1", "--memory-limit", "0", "--local-directory", "."]
        added = [
            self._start("worker", self.address, *options, package=package) for _ in range(count)
        ]
        self._workers += added
        wait_for(lambda: all("Registered to" in worker.log.read_text() for worker in added))
        return added

    def job_processes(self):
        return [process for worker in self.workers for process in workers_of(worker.pid)]

    def workers_at_work(self):
        return [worker for worker in self.workers if workers_of(worker.pid)]

    def descendants(self):
        found = [child for worker in self.workers for child in worker.children(recursive=True)]
        return list(filter(is_running, found))

    def kill(self, process):
        process.kill()
        process.wait()

    def close(self):
        self._cleanup.close()

    def _start(self, role, *options, package=None):
        log = self.folder / f"{role}-{next(self._numbers)}.log"
        command = [f"distributed.cli.dask_{role}", *options, *LOOPBACK]
        environment = self.environment | ({"PYTHONPATH": str(package)} if package else {})
        python = self.python
        if package:
            python = self._cleanup.enter_context(contextlib.closing(python_with(package)))
        with log.open("w") as file:
            process = Fork(
                python, command, cwd=self.folder, env=environment, stdout=file, stderr=file
            )
        process.log = log
        self._cleanup.callback(process.close)
        return process


@pytest.fixture(scope="session")
def package(tmp_path_factory):
    """Machines must have the same source, even if the checkout is edited during the tests."""
    return copy_of_slsrt(tmp_path_factory.mktemp("package"))


@pytest.fixture(scope="session")
def python(package, is_cold):
    with contextlib.closing(python_with(package, () if is_cold else PRELOAD)) as python:
        yield python


@pytest.fixture(scope="package")
def lasting_cluster(tmp_path_factory, package, python):
    folder = tmp_path_factory.mktemp("cluster")
    with contextlib.closing(Cluster(folder, package, python)) as cluster:
        yield cluster


@pytest.fixture
def cluster(lasting_cluster):
    """Two workers of one thread each."""
    lasting_cluster.add_workers(2 - len(lasting_cluster.workers))
    yield lasting_cluster
    for extra in lasting_cluster.workers[2:]:
        lasting_cluster.kill(extra)


@pytest.fixture
def empty_cluster(tmp_path_factory, package, python):
    folder = tmp_path_factory.mktemp("cluster")
    with contextlib.closing(Cluster(folder, package, python)) as cluster:
        yield cluster


class Command(Fork):
    def feed(self, data):
        self.stdin.write(data)
        self.stdin.flush()

    def errors(self):
        return self.log.read_text()

    def finish(self, status=0):
        with contextlib.suppress(BrokenPipeError):
            self.stdin.close()
        assert self.wait() == status, self.errors()
        assert "Traceback" not in self.errors()
        return self.output.read_bytes()


@pytest.fixture
def start(tmp_path, package, python):
    """Start a command in `tmp_path`, on the cluster `on` or else locally."""
    started = []
    (tmp_path / "tmp").mkdir()

    def run(*arguments, on=None, timeout=60, temporary=tmp_path / "tmp"):
        log = tmp_path / f"errors-{len(started)}.txt"
        output = tmp_path / f"output-{len(started)}.txt"
        words = ["slsrt", *arguments, *(["--scheduler", on.address] if on else [])]
        settings = {"TMPDIR": temporary, "DASK_SLSRT__TIMEOUT": timeout, "PYTHONPATH": package}
        environment = os.environ | {name: str(value) for name, value in settings.items()}
        with output.open("w") as stdout, log.open("w") as stderr:
            streams = {"stdin": subprocess.PIPE, "stdout": stdout, "stderr": stderr}
            command = Command(python, words, cwd=tmp_path, env=environment, **streams)
        command.output, command.log = output, log
        started.append(command)
        return command

    yield run
    for command in started:
        command.close()


def result_in(folder):
    files = [*sorted(folder.glob("output/*")), folder / "failed.jsonl"]
    return {path.name: path.read_bytes() for path in files}


def summary_in(folder):
    return json.loads((folder / "summary.json").read_text())
