import gc
import os
import signal
import socket
import subprocess
import sys

import pytest
from hypothesis import settings

from slsrt.api import server_process
from slsrt.processes.garbage import collect_rarely
from tests.commands import start_module, warm_python

RUN_MODULE = server_process._run_module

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
def is_cold(request):
    """When only the main jobs are run, to check other versions, each process does its imports."""
    return request.config.getoption("markexpr") == "main_job"


@pytest.fixture(scope="session", autouse=True)
def warm_servers(is_cold):
    """`running_server` forks its server."""
    with pytest.MonkeyPatch.context() as patch:
        if not is_cold:
            patch.setattr(server_process, "_run_module", start_module)
        yield


@pytest.fixture
def cold_servers(monkeypatch):
    """`running_server` starts a new interpreter, as it does for users."""
    monkeypatch.setattr(server_process, "_run_module", RUN_MODULE)


def suits_a_fork(cwd, input=None, timeout=None, env=os.environ, **others):
    changed = {name for name, _ in env.items() ^ os.environ.items()}
    return not others and not any(name.startswith(("PYTHON", "LANG", "LC_")) for name in changed)


@pytest.fixture
def slsrt(tmp_path, is_cold):
    """Run the real command in `tmp_path`, and check that it shows no traceback of its own.

    It starts from a warm fork, unless the test asks for what a fork cannot give, such as a locale
    or a terminal.
    """
    python = None if is_cold else warm_python()

    def run(*arguments, **options):
        options = {"cwd": tmp_path} | options
        if is_cold or not suits_a_fork(**options):
            command = [sys.executable, "-m", "slsrt", *map(str, arguments)]
            done = subprocess.run(command, **{"capture_output": True, "text": True} | options)
        else:
            done = python.run("slsrt", *arguments, **options)
        assert "slsrt/cli/main.py" not in str(done.stderr), done.stderr
        return done

    return run
