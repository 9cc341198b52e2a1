import contextlib
import gc
import os
import signal
import socket
import subprocess
import sys

import pytest
from hypothesis import settings

from slsrt.engine import WORKER_PRELOAD
from slsrt.processes.garbage import collect_rarely
from tests.warm import WarmPython

PRELOAD = (
    *WORKER_PRELOAD,
    "slsrt.cli.app:build_app",
    "slsrt.rules.spl.frontend:preload",
    "slsrt.api.clients.client",
    "slsrt.batch.run",
    "slsrt.engine.replay.job",
    "slsrt.load.reporting",
    "slsrt.workbench.diff.job",
    "slsrt.workbench.testing.suite",
    "slsrt.workbench.translation",
    "rich.console",
    "regex",
)

settings.register_profile("seeded", max_examples=60, derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# A shell's background job ignores SIGINT, and the commands that tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

# No test may sign with the keys of the person who runs it.
for _name in [name for name in os.environ if name.startswith("ALIBABA_CLOUD_")]:
    del os.environ[_name]

collect_rarely()


def pytest_collection_finish():
    gc.freeze()  # The modules and the tests last for the whole run, so no collection need see them.


@pytest.fixture
def dial(monkeypatch):
    """Lead every name to a server on loopback. Return the list of addresses asked for."""
    resolve = socket.getaddrinfo
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)

    def lead_to(server):
        def to_loopback(host, port, *more):
            if host != "127.0.0.1":
                asked.append(f"{host}:{port}")
                port = server.server_port
            return resolve("127.0.0.1", port, *more)

        asked = []
        monkeypatch.setattr(socket, "getaddrinfo", to_loopback)
        return asked

    return lead_to


@pytest.fixture(scope="session")
def warm_slsrt():
    with contextlib.closing(WarmPython(*PRELOAD)) as python:
        yield python


@pytest.fixture
def slsrt(tmp_path, warm_slsrt, request):
    """Run the real command in `tmp_path`, and check that it shows no traceback of its own.

    It starts from a warm fork, unless the test is marked `main_job` or passes an option of
    `subprocess.run` that a fork does not take, such as `env`. Those get a new interpreter.
    """
    is_main_job = request.node.get_closest_marker("main_job")

    def run(*arguments, **options):
        options = {"cwd": tmp_path} | options
        if is_main_job or options.keys() - {"cwd", "input", "timeout"}:
            command = [sys.executable, "-m", "slsrt", *map(str, arguments)]
            done = subprocess.run(command, **{"capture_output": True, "text": True} | options)
        else:
            done = warm_slsrt.run("slsrt", *arguments, **options)
        assert "slsrt/cli/main.py" not in str(done.stderr), done.stderr
        return done

    return run
