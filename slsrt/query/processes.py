"""Queries run in processes of their own, so that a heavy one holds up nothing else."""

import asyncio
import os
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import cache, partial
from pathlib import Path
from typing import Any, Final, TypeVar

from slsrt.core.units import MB
from slsrt.logstores.store import Store
from slsrt.processes.garbage import reuse_freed_memory
from slsrt.processes.interface import ProcessDied
from slsrt.processes.local import LocalLauncher
from slsrt.processes.pool import ProcessPool
from slsrt.query.hits import QUERY_MEMORY_BYTES, QUERY_SECONDS, BadQueryError

T = TypeVar("T")

PROCESSES: Final = 2
MAX_QUERIES: Final = 100
"""So many may be running or waiting. The service allows a project as many searches at once."""

# Writes and jobs get the larger share of a busy CPU.
_NICENESS: Final = 5
_ADVICE: Final = "narrow its time range or its search"


class TooManyQueriesError(BadQueryError):
    pass


class QueryProcesses:
    """Nothing is started until the first query comes."""

    def __init__(
        self,
        folder: Path,
        preload: Sequence[str] = (),
        seconds: float = QUERY_SECONDS,
        memory_bytes: int = QUERY_MEMORY_BYTES,
    ) -> None:
        self._seconds = seconds
        self._queries = 0
        self._cleanup = ExitStack()
        launcher = self._cleanup.enter_context(LocalLauncher((__name__, *preload), is_lazy=True))
        self._pool: ProcessPool[Callable[[Store], Any], Any]
        self._pool = ProcessPool(launcher, partial(_call, folder), lambda: PROCESSES, memory_bytes)
        self._cleanup.callback(self._pool.close)

    def close(self) -> None:
        self._cleanup.close()

    async def run(self, query: Callable[[Store], T]) -> T:
        """Call a function that pickles. Its time limit includes its wait for a process."""
        if self._queries >= MAX_QUERIES:
            raise TooManyQueriesError(f"{MAX_QUERIES} queries are already running or waiting")
        self._queries += 1
        try:
            async with asyncio.timeout(self._seconds):
                result: T = await self._pool.call(query)
        except TimeoutError:
            cause = f"was stopped after {self._seconds:g} s"
        except ProcessDied as died:
            if not died.death.hung:
                raise BadQueryError(f"the query's process {died.death}", "QueryFailed") from None
            cause = died.death.cause
        else:
            return result
        finally:
            self._queries -= 1
        raise BadQueryError(f"the query {cause}; {_ADVICE}", "QueryLimitExceed")


def _call(folder: Path, query: Callable[[Store], T]) -> T:
    return query(_settle_in(folder))


@cache
def _settle_in(folder: Path) -> Store:
    os.nice(_NICENESS)
    reuse_freed_memory(30 * MB)  # Parsing a block of logs takes several MB.
    return Store(folder)
