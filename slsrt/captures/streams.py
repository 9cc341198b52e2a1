"""A file, an archive or a pipe as blocks of UTF-8."""

import codecs
import io
import itertools
import re
import select
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Final

from slsrt.captures import parquet
from slsrt.captures.archives import Unpack, find_codec
from slsrt.captures.files import STDIN, InputFile
from slsrt.captures.options import ReadOptions
from slsrt.captures.seams import SeamRemover
from slsrt.core.errors import InputError, SlsrtError
from slsrt.core.units import MB

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

BLOCK_BYTES: Final = MB
PIPE_PATIENCE_SECONDS: Final = 0.2
_START_BYTES: Final = MB

UNDECODABLE: Final = b"\xff"
"""UTF-8 never holds this byte. It marks where text in another encoding was not valid."""

# Read as lines, these would give garbage and no error.
_NOT_LOGS: Final = {
    rb"PK\x03\x04": "is a zip archive or a workbook; unpack it, or save it as CSV",
    rb"(?s).{257}ustar[\0 ]": "is a tar archive; unpack it and name the folder",
    rb"ORC[\0-\x1f]": "is an ORC file; export the logs as JSON, CSV or Parquet",
}
# Each is what to pass as --encoding for a file that begins so. Only the first two have a BOM.
_WIDE_ENCODINGS: Final = {
    "utf-32": rb"\xff\xfe\0\0|\0\0\xfe\xff",
    "utf-16": rb"\xff\xfe|\xfe\xff",
    "utf-32-le": rb"(?s)(?:[^\0].\0\0){3}",
    "utf-32-be": rb"(?s)(?:\0\0.[^\0]){3}",
    "utf-16-le": rb"(?:[^\0]\0){4}|(?:[^\0]{2}){0,40}+(?:[\t-~]\0){4}|(?:[\t-~]\0)+\n\0\Z",
    "utf-16-be": rb"(?:\0[^\0]){4}|(?:[^\0]{2}){0,40}+(?:\0[\t-~]){4}|(?:\0[\t-~])+\0\n\Z",
}


def _mark_undecodable(error: UnicodeError) -> tuple[str, int]:
    escaped, end = codecs.backslashreplace_errors(error)
    return f"{UNDECODABLE.decode(errors='surrogateescape')}{escaped!s}", end


codecs.register_error("slsrt.mark", _mark_undecodable)


class Stream:
    """Reads one input from start to end."""

    def __init__(self, file: InputFile, raw: io.BufferedReader, options: ReadOptions) -> None:
        self._file = file
        self._raw = raw
        self._options = options
        self._archive: io.BufferedReader | None = None
        self._piped_bytes = 0
        self._is_exhausted = False
        self.ended = False
        self.stalled = False
        """Whether the last block was cut short because a pipe is slow."""
        self.is_parquet = False
        """If so, the blocks are its rows as JSON Lines."""
        self.seams = SeamRemover()
        start = self._unpack(self._read_start())
        self._decoder = None if self.is_parquet else self._choose_decoder(start)
        start = self._decode(start)
        self._start: bytes | None = start.removeprefix(codecs.BOM_UTF8)
        self.first_offset = len(start) - len(self._start)
        """Where the first block lies in the file."""
        self._ends_lines_with_cr = b"\n" not in start and b"\r" in start[:-1]

    @property
    def is_compressed(self) -> bool:
        return self._archive is not None

    @property
    def is_verbatim(self) -> bool:
        """Whether the blocks so far are the file's own bytes, which others can read in place."""
        changed = self._archive or self._decoder or self._ends_lines_with_cr
        return self._file.size_bytes is not None and not (changed or self.seams.has_changed_text)

    @property
    def consumed_bytes(self) -> int:
        return self._piped_bytes if self._file.size_bytes is None else self._raw.tell()

    def read(self) -> bytes:
        """Return the next block. It may be empty before the stream has `ended`."""
        block = self._decode(self._read_raw()) if self._start is None else self._start
        self._start, self.ended = None, self._is_exhausted
        if self._ends_lines_with_cr:
            block = block.replace(b"\r", b"\n")
        return self.seams.clean(block, self.ended)

    def _read_start(self) -> bytes:
        """Read enough to tell what the file is, however a pipe hands it over."""
        start = self._read_raw()
        while len(start) < _START_BYTES and not self._is_exhausted:
            if self.stalled and b"\n" in start:
                break
            start += self._read_raw()
        return start

    def _unpack(self, start: bytes) -> bytes:
        """Go over to reading what the file holds, if it is an archive, and return its start."""
        name = self._file.name
        if not start.startswith(parquet.MAGIC) and (
            unpack := find_codec(name, start, self._is_exhausted, self._options.encoding)
        ):
            start = self._read_through(unpack, start)
        if parquet.is_parquet(name, start):
            self.is_parquet = True
            return self._read_through(partial(parquet.json_lines, name, self._options), start)
        for pattern, complaint in _NOT_LOGS.items():
            if re.match(pattern, start):
                raise InputError(f"{name} {complaint}")
        return start

    def _read_through(self, unpack: Unpack, start: bytes) -> bytes:
        if not start:
            raise InputError(f"{self._file.name}: the archive is truncated: it is empty")
        source = self._raw
        if self._archive or self._file.size_bytes is None:
            read = partial(self._archive.read, MB) if self._archive else self._read_piped
            rest = () if self._is_exhausted else iter(read, b"")
            source = io.BufferedReader(_Blocks(itertools.chain([start], rest)))
        else:
            source.seek(0)
        self._archive, self.stalled = io.BufferedReader(_Blocks(unpack(source))), False
        return self._read_start()

    def _choose_decoder(self, start: bytes) -> codecs.IncrementalDecoder | None:
        options = self._options
        named = codecs.lookup(options.encoding).name
        wide = next((name for name, mark in _WIDE_ENCODINGS.items() if re.match(mark, start)), "")
        if named in ("utf-16", "utf-32") and start and not wide:
            wide = f"{named}-le or {named}-be"
        # Either byte order may be named for a file with a BOM, if it is the right one.
        agrees = named.startswith(f"{wide}-") and start.startswith("\ufeff".encode(named))
        if wide and named != wide and not agrees:
            unmarked = " without a byte order mark" if wide.endswith(("-le", "-be")) else ""
            mend = options.advise(f"pass --encoding {wide}")
            raise InputError(
                f"{self._file.name} looks like {wide[:6].upper()} text{unmarked}; {mend}"
            )
        return None if options.is_utf8 else codecs.getincrementaldecoder(named)("slsrt.mark")

    def _decode(self, block: bytes) -> bytes:
        if not self._decoder:
            return block
        try:
            return self._decoder.decode(block, self._is_exhausted).encode(errors="surrogateescape")
        except UnicodeError as error:
            raise InputError(
                f"{self._file.name} is not {self._options.encoding} text ({error}); "
                "check --encoding"
            ) from None

    def _read_raw(self) -> bytes:
        if self._archive:
            return self._read_archive(self._archive)
        if self._file.size_bytes is None:
            return self._read_pipe()
        block = self._raw.read(BLOCK_BYTES)
        self._is_exhausted = len(block) < BLOCK_BYTES
        return block

    def _read_archive(self, archive: io.BufferedReader) -> bytes:
        try:
            block = archive.read(BLOCK_BYTES)
        except (SlsrtError, MemoryError):
            raise
        except Exception as error:  # Each codec has errors of its own.
            kind = "Parquet file" if self.is_parquet else "archive"
            raise InputError(
                f"{self._file.name}: the {kind} is truncated or damaged: {error}"
            ) from None
        self._is_exhausted = len(block) < BLOCK_BYTES
        return block

    def _read_pipe(self) -> bytes:
        # After a stall nothing is waiting to be passed on, so the first read may block.
        parts = [self._read_piped()] if self.stalled or not self._piped_bytes else []
        size = sum(map(len, parts))
        deadline = time.monotonic() + PIPE_PATIENCE_SECONDS
        self.stalled = False
        while size < BLOCK_BYTES and parts[-1:] != [b""]:
            patience = deadline - time.monotonic()
            if patience <= 0 or not select.select([self._raw], [], [], patience)[0]:
                self.stalled = True
                break
            parts.append(self._read_piped())
            size += len(parts[-1])
        self._is_exhausted = parts[-1:] == [b""]
        return b"".join(parts)

    def _read_piped(self) -> bytes:
        block = self._raw.read1(BLOCK_BYTES)
        self._piped_bytes += len(block)
        return block


class _Blocks(io.RawIOBase):
    """Blocks of bytes as a file."""

    def __init__(self, blocks: Iterator[bytes]) -> None:
        self._blocks = filter(None, blocks)
        self._block = io.BytesIO()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: "WriteableBuffer") -> int:
        if size := self._block.readinto(buffer):
            return size
        self._block = io.BytesIO(next(self._blocks, b""))
        return self._block.readinto(buffer)


def _open_raw(file: InputFile) -> io.BufferedReader:
    return open(0, "rb", closefd=False) if file.name == STDIN else Path(file.name).open("rb")


@contextmanager
def open_stream(file: InputFile, options: ReadOptions) -> Iterator[Stream]:
    with InputError.on_os_error(f"cannot read {file.name}"), _open_raw(file) as raw:
        yield Stream(file, raw, options)
