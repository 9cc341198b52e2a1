"""Finds the workloads, and makes their inputs.

Each folder in `workloads/` holds `rule.dsl` or `rule.spl`, `baseline.py` and `logs.py`. The last
defines `LINES`, on which the baseline takes about two CPU-seconds, and `log(random, number)`, which
returns a line of text or an event. It may also define `TABLES`, which maps a resource's name to a
generator of its rows.
"""

import csv
import importlib
import itertools
import tempfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from random import Random
from types import ModuleType

import orjson

_HERE = Path(__file__).parent
_DISTINCT_ACCESS_LINES = 100_000


@dataclass(frozen=True)
class Inputs:
    capture: Path
    tables: dict[str, Path]
    """By the name of the resource that each stands in for."""


@dataclass(frozen=True)
class Workload:
    name: str
    rule: Path

    @property
    def _maker(self) -> ModuleType:
        return importlib.import_module(f"benchmarks.workloads.{self.name}.logs")

    def lines_at(self, scale: float) -> int:
        return max(1, round(self._maker.LINES * scale))

    def logs(self, count: int) -> Iterator[str | dict[str, object]]:
        random, log = Random(self.name), self._maker.log
        return (log(random, number) for number in range(count))

    def inputs(self, parent: Path, count: int) -> Inputs:
        """Write the inputs under `parent`, unless the same code has already written them there."""
        code = Path(self._maker.__file__).read_bytes() + (_HERE / "made_up.py").read_bytes()
        folder = parent / f"{self.name}-{count}-{zlib.crc32(code):08x}"
        if not folder.exists():
            parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(prefix="partial-", dir=parent) as scratch:
                (partial := Path(scratch, "inputs")).mkdir()
                self._write(partial, count)
                if not folder.exists():  # Another run may have written the same meanwhile.
                    partial.rename(folder)
        tables = {name: folder / f"{name}.csv" for name in getattr(self._maker, "TABLES", ())}
        return Inputs(next(folder.glob("capture.*")), tables)

    def _write(self, folder: Path, count: int) -> None:
        is_text = isinstance(next(self.logs(1)), str)
        encode = str.encode if is_text else orjson.dumps
        with (folder / ("capture.log" if is_text else "capture.jsonl")).open("wb") as file:
            file.writelines(encode(log) + b"\n" for log in self.logs(count))
        for name, rows in getattr(self._maker, "TABLES", {}).items():
            with (folder / f"{name}.csv").open("w", encoding="utf-8", newline="") as file:
                csv.writer(file).writerows(rows(Random(name)))


WORKLOADS = {
    rule.parent.name: Workload(rule.parent.name, rule)
    for rule in sorted(_HERE.glob("workloads/*/rule.*"))
}
ACCESS = WORKLOADS["access"]


def write_access_log(path: Path, count: int) -> Path:
    """Write a log for benchmarks in which only size matters. A long one repeats, to save time."""
    lines = [f"{line}\n" for line in ACCESS.logs(min(count, _DISTINCT_ACCESS_LINES))]
    with path.open("w", encoding="utf-8") as file:
        file.writelines(itertools.islice(itertools.cycle(lines), count))
    return path
