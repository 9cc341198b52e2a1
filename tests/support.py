"""For tests that watch real processes, and read what they write."""

import contextlib
import json
import time

import psutil


def wait_for(condition, seconds=60):
    """Return the condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"waited {seconds} s for {condition}"
        time.sleep(0.02)
    return value


def read_jsonl(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def printed(done):
    """The JSON Lines that a finished command wrote to standard output."""
    return [json.loads(line) for line in done.stdout.splitlines()]


def workers_of(pid):
    """Workers are the children of a supervisor's fork server, which may be a copy of it."""
    found, supervisor = [], psutil.Process(pid)
    for child in supervisor.children():
        with contextlib.suppress(psutil.NoSuchProcess):
            words = child.cmdline()
            if words == supervisor.cmdline() or any("fork_server" in word for word in words):
                found += [worker for worker in child.children() if is_running(worker)]
    return found


def is_running(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


DEAF_PATTERN, DEAF_TEXT = r"a[\d\s\p{Han}\p{Greek}\w]+@", "@" + "a" * 4_000_000
"""This search ignores signals for seconds on end, so that only a watchdog can stop it."""
