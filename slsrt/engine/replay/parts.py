"""The worker's side of a replay: groups come from a chunk, and outputs go to part files."""

import secrets
from collections import defaultdict
from collections.abc import Iterator, Sequence, Set
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import BinaryIO

from msgspec import Struct

from slsrt.captures.chunks import Chunk
from slsrt.captures.results import encode_events
from slsrt.core.errors import OutputError
from slsrt.core.events import DEFAULT_DESTINATION, Destination, Route
from slsrt.core.outcome import each_route
from slsrt.engine.messages import Lease
from slsrt.runtime.captured import capture_groups, labelled
from slsrt.runtime.records import Group, GroupResult
from slsrt.runtime.tally import Tally

# A part that has been read is left under this name for a worker to write over, which spares the
# kernel clearing new pages. Whatever lies beyond a part's sections is never read.
_SPARE = "spare-part"


class Part(Struct, frozen=True):
    """A file of JSON Lines: the failed records, then a section for each destination."""

    path: Path
    failed_bytes: int
    section_bytes: dict[Destination, int]
    """If the part is interleaved, all the outputs are in the default destination's section."""
    destinations: list[Destination]
    """The destination of each output, in order. It is empty if none of them can be refused."""

    @contextmanager
    def reading(self) -> Iterator[BinaryIO]:
        """Open the part, which can be read only once."""
        with self.path.open("rb") as file:
            yield file
        spare = self.path.with_name(_SPARE)
        if spare.exists():
            self.path.unlink()
        else:
            self.path.rename(spare)


class CaptureSource:
    def pull(self, lease: Lease[Chunk]) -> Iterator[Group]:
        return capture_groups(lease.locator, lease.start, lease.stop)


class PartSink:
    """A part counts only once the supervisor has heard of it, so a dead worker's is never read."""

    def __init__(self, folder: Path, assured: Set[Destination], *, interleaved: bool) -> None:
        self._folder = folder
        self._assured = assured
        self._interleaved = interleaved
        self._forget()

    def begin(self, lease: Lease) -> None:
        self._forget()

    def add(self, result: GroupResult) -> None:
        self._gather(self._failed, result.failed)
        self._routes.append((result.outcome.routes, len(result.outcome.events)))
        if self._interleaved:
            self._gather(self._sections[DEFAULT_DESTINATION], labelled(result.outcome))
            return
        for destination, events in result.by_destination.items():
            self._gather(self._sections[destination], events)

    def commit(self, lease: Lease, start: int, stop: int, tally: Tally) -> Part:
        with OutputError.on_os_error(f"cannot write in {self._folder}"):
            path = self._folder / f"part-{secrets.token_hex(8)}"
            try:
                (self._folder / _SPARE).rename(path)
            except FileNotFoundError:
                path.touch(0o600)
            with path.open("r+b") as file:
                for pieces in (self._failed, *self._sections.values()):
                    file.writelines(pieces)
        part = Part(
            path,
            failed_bytes=sum(map(len, self._failed)),
            section_bytes={key: sum(map(len, pieces)) for key, pieces in self._sections.items()},
            destinations=[] if tally.delivered.keys() <= self._assured else self._destinations(),
        )
        self._forget()
        return part

    def _forget(self) -> None:
        self.pending_bytes = 0
        self._failed: list[bytes] = []
        self._sections: defaultdict[Destination, list[bytes]] = defaultdict(list)
        self._routes: list[tuple[dict[int, Route], int]] = []
        """These are those of each group, with the number of its outputs."""

    def _destinations(self) -> list[Destination]:
        each = (each_route(routes, count) for routes, count in self._routes)
        return [route.destination for route in chain.from_iterable(each)]

    def _gather(self, pieces: list[bytes], records: Sequence[object]) -> None:
        if records:
            pieces.append(encode_events(records))
            self.pending_bytes += len(pieces[-1])


def connect(
    folder: Path, assured: Set[Destination], *, interleaved: bool
) -> tuple[CaptureSource, PartSink]:
    return CaptureSource(), PartSink(folder, assured, interleaved=interleaved)
