"""Starts slsrt's commands in forks of the one warm interpreter that a test process has."""

import atexit
import functools

from slsrt.engine import WORKER_PRELOAD
from tests.warm import Fork, WarmPython

PRELOAD = (
    *WORKER_PRELOAD,
    "slsrt.cli.app:build_app",
    "slsrt.rules.spl.frontend:preload",
    "slsrt.api.clients.client",
    "slsrt.api.server",
    "slsrt.batch.run",
    "slsrt.engine.replay.job",
    "slsrt.load.reporting",
    "slsrt.workbench.check",
    "slsrt.workbench.diff.job",
    "slsrt.workbench.testing.suite",
    "slsrt.workbench.translation",
    "rich.console",
    "regex",
)


@functools.cache
def warm_python():
    python = WarmPython(*PRELOAD)
    atexit.register(python.close)
    return python


def start_module(command, **options):
    """As `psutil.Popen` on `python -m COMMAND`."""
    return Fork(warm_python(), command, **options)


def start_slsrt(*arguments, **options):
    return start_module(["slsrt", *arguments], **options)
