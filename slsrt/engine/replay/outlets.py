"""Where a replay's result goes: a folder, or standard output."""

import contextlib
import os
import secrets
import stat
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import BinaryIO, TypeAlias

import msgspec

from slsrt.captures.files import STDIN, list_files
from slsrt.captures.results import FAILED, OUTPUT, ResultFolder, file_name
from slsrt.core.errors import OutputError
from slsrt.core.events import Destination
from slsrt.core.units import KB
from slsrt.processes.event_loop import in_thread
from slsrt.processes.scratch import scratch_folder

_STANDARD_OUTPUT = 1
_BLOCK_BYTES = 256 * KB  # A block stays in the CPU's cache between its read and its write.


class FolderOutlet:
    interleaved = False
    """Whether the outputs for all targets form one stream."""

    def __init__(self, folder: ResultFolder) -> None:
        self._folder = folder
        self.scratch = folder.scratch
        self.failed_file: Path | None = folder.path / FAILED

    async def copy(self, destination: Destination, source: BinaryIO, size: int) -> None:
        output = self._folder.output(destination)
        for left in range(size, 0, -_BLOCK_BYTES):
            output.write(source.read(min(left, _BLOCK_BYTES)))

    def keep_failed(self, lines: bytes) -> None:
        self._folder.failed.write(lines)

    def file_of(self, destination: Destination) -> str:
        return f"{OUTPUT}/{file_name(destination)}"

    def publish(self, summary: msgspec.Struct) -> None:
        self._folder.publish(summary)


class PrintingOutlet:
    """With no folder to hold them, failed records go to a temporary file, left once all is done."""

    interleaved = True

    def __init__(self, scratch: Path) -> None:
        self.scratch = scratch
        self.failed_file: Path | None = None

    async def copy(self, destination: Destination, source: BinaryIO, size: int) -> None:
        await in_thread(_print, memoryview(source.read(size)))

    def keep_failed(self, lines: bytes) -> None:
        if self.failed_file is None:
            (self.scratch / FAILED).touch(0o600)
            self.failed_file = self.scratch.with_name(f"slsrt-failed-{secrets.token_hex(8)}.jsonl")
        with (self.scratch / FAILED).open("ab") as file:
            file.write(lines)

    def file_of(self, destination: Destination) -> None:
        return None

    def publish(self, summary: msgspec.Struct) -> None:
        if self.failed_file:
            (self.scratch / FAILED).rename(self.failed_file)


Outlet: TypeAlias = FolderOutlet | PrintingOutlet


def _print(data: memoryview) -> None:
    try:
        while data:
            data = data[os.write(_STANDARD_OUTPUT, data) :]
    except BrokenPipeError:
        raise
    except OSError as error:
        raise OutputError(f"cannot write to standard output: {error.strerror}") from None


@contextlib.contextmanager
def open_outlet(out: Path | None, *, overwrite: bool, inputs: Sequence[str]) -> Iterator[Outlet]:
    if out:
        with ResultFolder(out, overwrite=overwrite, inputs=inputs) as folder:
            yield FolderOutlet(folder)
    else:
        _refuse_printing_into(inputs)
        with scratch_folder() as scratch:
            yield PrintingOutlet(scratch)


def _refuse_printing_into(inputs: Sequence[str]) -> None:
    output = os.fstat(_STANDARD_OUTPUT)
    if not stat.S_ISREG(output.st_mode):
        return
    for name, _ in list_files(inputs):
        if os.path.samestat(os.fstat(0) if name == STDIN else Path(name).stat(), output):
            raise OutputError(f"{name} is both an input and the standard output")
