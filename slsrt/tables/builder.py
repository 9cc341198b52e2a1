"""Fetches a job's resources, builds their tables and, as a process, keeps them fresh."""

import logging
import os
import shutil
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial

from slsrt.processes.garbage import collect_rarely
from slsrt.tables.loaders import make_loader
from slsrt.tables.messages import BuildPlan, Command, Update
from slsrt.tables.report import RefreshResult, TableStatus
from slsrt.tables.requirements import Requirement
from slsrt.tables.sources import describe_failure
from slsrt.tables.writer import Capacity


class Builder:
    """Each resource is refreshed on a thread of its own, so a slow server holds up no other."""

    def __init__(self, plan: BuildPlan, on_update: Callable[[Update], None]) -> None:
        self._plan = plan
        self._on_update = on_update
        self._statuses = dict(plan.statuses)
        self._loaders = {
            n.number: make_loader(n, plan.access, plan.folder) for n in plan.requirements
        }
        self._building = threading.Lock()
        self._sending = threading.Lock()
        self._refreshing = threading.Event()

    def serve(self, receive: Callable[[], Command]) -> None:
        """Obey the job until it is gone."""
        for requirement in self._plan.requirements:
            if requirement.origin.refresh.interval_seconds:
                threading.Thread(target=self._keep_fresh, args=[requirement], daemon=True).start()
        while True:
            match receive():
                case Command.LOAD:
                    threading.Thread(target=self.load_all, daemon=True).start()
                case Command.REFRESH:
                    self._refreshing.set()
                case Command.PAUSE:
                    self._refreshing.clear()

    def load_all(self) -> None:
        for requirement in self._plan.requirements:
            if failure := self._load(requirement):
                self._report_failure(requirement, failure)
                return

    def _keep_fresh(self, requirement: Requirement) -> None:
        refresh, failures = requirement.origin.refresh, 0
        while self._refreshing.wait():
            time.sleep(refresh.wait_seconds(failures))
            self._refreshing.wait()
            failure = self._load(requirement)
            failures = failures + 1 if failure else 0
            if failure:
                wait = refresh.wait_seconds(failures)
                message = f"{failure}; the old table stays, and the next try is in {wait:g} s"
                self._report_failure(requirement, message)

    def _load(self, requirement: Requirement) -> str | None:
        """Return why the load failed, if it did."""
        try:
            self._loaders[requirement.number].load(
                partial(self._reserve, requirement), partial(self._report, requirement)
            )
        except Exception as error:  # Connectors raise all kinds, and none may end the job.
            return describe_failure(requirement.origin, error)
        return None

    @contextmanager
    def _reserve(self, requirement: Requirement) -> Iterator[Capacity]:
        limits = self._plan.limits
        with self._building:
            if not requirement.is_limited:
                yield Capacity(sys.maxsize, sys.maxsize)
                return
            others = [status for n, status in self._statuses.items() if n != requirement.number]
            yield Capacity(
                limits.table_entries - sum(status.entries for status in others),
                limits.table_bytes - sum(status.bytes for status in others),
            )

    def _report(self, requirement: Requirement, status: TableStatus) -> None:
        before = self._statuses.get(requirement.number)
        if status.truncated and status.truncated != (before and before.truncated):
            result = RefreshResult("truncated", status.name, status.truncation())
        else:
            message = f"table {status.name} holds {status.entries:,} rows, {status.bytes:,} bytes"
            result = RefreshResult("refreshed", status.name, message)
        if requirement.is_limited:
            self._statuses[requirement.number] = status
        self._send(Update(requirement.number, result, self._statuses.get(requirement.number)))

    def _report_failure(self, requirement: Requirement, message: str) -> None:
        result = RefreshResult("failed", requirement.origin.name, message)
        self._send(Update(requirement.number, result))

    def _send(self, update: Update) -> None:
        with self._sending, suppress(OSError):
            self._on_update(update)


def main() -> None:
    from multiprocessing.connection import Connection

    logging.disable()  # The vendor's SDKs log requests, keys and all.
    collect_rarely()
    pipe = Connection(int(sys.argv[1]))
    with suppress(EOFError, ConnectionError):
        plan: BuildPlan = pipe.recv()
        with suppress(EOFError, ConnectionError):
            Builder(plan, pipe.send).serve(pipe.recv)
        # The job died without a word. A build under way may add a file during the first pass.
        for _ in range(2):
            shutil.rmtree(plan.folder, ignore_errors=True)
    os._exit(0)


if __name__ == "__main__":
    main()
