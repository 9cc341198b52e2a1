import json
import textwrap
from pathlib import Path

import pytest

from slsrt.batch.limits import BatchLimits
from slsrt.batch.run import BatchRequest, run_batch
from slsrt.batch.scheduler import Environment
from slsrt.engine import WORKER_PRELOAD
from slsrt.processes.local import LocalLauncher

LINES = [f"{number:03d} {'ab'[number % 2]}".ljust(31, ".") for number in range(128)]
"""4 KB in all, which `KB_SPLITS` cuts into four splits of 32 lines."""
KB_SPLITS = {"odps.stage.mapper.split.size": str(1 / 1024)}


def rows(folder, name="output/default.jsonl"):
    return [json.loads(line) for line in Path(folder, name).read_text().splitlines()]


def write_files(folder, contents):
    for name, content in contents.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())


@pytest.fixture(scope="session")
def environment():
    preload = *WORKER_PRELOAD, "slsrt.batch.run", "slsrt.batch.sql.run", "duckdb"
    with LocalLauncher(preload) as launcher:
        yield Environment(launcher=launcher, slots=lambda: 2)


@pytest.fixture
def log(tmp_path):
    path = tmp_path / "in.log"
    path.write_text("\n".join(LINES) + "\n")
    return path


@pytest.fixture
def batch(tmp_path, log, environment):
    """Run `code` over `log`, into tmp_path/out. `HERE` in the code is tmp_path."""

    def run(code, settings=None, *, name="job.py", limits=None, environment=environment, **request):
        if name.endswith(".py"):
            code = f"import os, pathlib, time\nHERE = pathlib.Path({str(tmp_path)!r})\n" + (
                textwrap.dedent(code)
            )
        (tmp_path / name).write_text(code)
        request = {"inputs": [str(log)], "out": tmp_path / "out"} | request
        limits = BatchLimits(min_split_bytes=1, **(limits or {}))
        job = BatchRequest(job=tmp_path / name, settings=settings or {}, limits=limits, **request)
        return run_batch(job, environment)

    return run
