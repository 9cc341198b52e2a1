"""Where each shard ends, noted outside SQLite, which takes a log that was cut short for a crash.

A note is written after its commit is on disk, and is not itself flushed. So it may lag behind
the store, and is ahead of it only if the store has lost writes that it acknowledged. When the
store is closed and has no log, the notes are set to zero.
"""

import os
import struct
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Final

# A shard's id is the index of its note. The end is followed by its complement, as a check.
_NOTE: Final = struct.Struct("<qq")
CHANGES: Final = 0
"""No shard has this id. Its note counts the commits that added no logs."""


class ShardEnds:
    """Its user holds the write lock."""

    def __init__(self, path: Path) -> None:
        self._descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)

    def close(self) -> None:
        os.close(self._descriptor)

    def note(self, ends: Mapping[int, int]) -> None:
        with suppress(OSError):  # The write has succeeded, even if the disk is now full.
            for shard_id, end in ends.items():
                os.pwrite(self._descriptor, _NOTE.pack(end, ~end), shard_id * _NOTE.size)

    def read(self) -> dict[int, int]:
        size = os.fstat(self._descriptor).st_size
        notes = _NOTE.iter_unpack(os.pread(self._descriptor, size - size % _NOTE.size, 0))
        return {shard_id: end for shard_id, (end, check) in enumerate(notes) if check == ~end}
