"""Replay against single-purpose Python on each workload, and against two peers on the access log.

Each contender is a whole process tree, start-up and tables included, and replay has one shard.
All must write the same events in the same order. The order of an event's fields is not compared.
"""

import argparse
import functools
import itertools
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TypeAlias

import orjson

from benchmarks.harness import SLSRT, Cost, measure, medians, print_machine, print_table
from benchmarks.workload import ACCESS, WORKLOADS, Inputs, Workload

BASELINE, REPLAY = "single-purpose Python", "slsrt"
_PRINT_BYTEWAX_VERSION = "from importlib.metadata import version; print(version('bytewax'))"

Contender: TypeAlias = Callable[[Path], Sequence[object]]
"""It gives the command that writes its JSON Lines somewhere under an empty folder."""


def baseline(workload: Workload, inputs: Inputs, out: Path) -> Sequence[object]:
    files = out, inputs.capture, *inputs.tables.values()
    return [sys.executable, "-m", "benchmarks.baseline", workload.name, *files]


def replay(workload: Workload, inputs: Inputs, out: Path) -> Sequence[object]:
    return [
        *(*SLSRT, "replay", workload.rule, inputs.capture, "--shards=1"),
        f"--format={'text' if inputs.capture.suffix == '.log' else 'jsonl'}",
        *(f"--resource={name}={table}" for name, table in inputs.tables.items()),
        *(f"--out={out}", "--overwrite"),
    ]


def bytewax(python: str, capture: Path, out: Path) -> Sequence[object]:
    return [python, "-m", "benchmarks.peers.access_bytewax", capture, out / "default.jsonl"]


def syslog_ng(capture: Path, out: Path) -> Sequence[object]:
    """It stops at the end of its input only if that is a pipe."""
    return [
        *("env", f"TARGET={out / 'default.jsonl'}", "sh", "-c", 'cat "$0" | "$@"', capture),
        *("syslog-ng", "--foreground", "--no-caps", "--worker-threads=1"),
        f"--cfgfile={Path(__file__).parent / 'peers' / 'access_syslog_ng.conf'}",
        *(f"--{option}={out / option}" for option in ("persist-file", "pidfile", "control")),
    ]


def installed_peers(capture: Path, python: str) -> dict[str, Contender]:
    peers: dict[str, Contender] = {}
    if version := output_of(python, "-c", _PRINT_BYTEWAX_VERSION):
        peers[f"bytewax {version}"] = functools.partial(bytewax, python, capture)
    else:
        print(f"Not run: bytewax, which {python} lacks. Name another with --bytewax-python.\n")
    if version := output_of("syslog-ng", "--version"):
        name = f"syslog-ng {version.partition('(')[2].partition(')')[0]}"
        peers[name] = functools.partial(syslog_ng, capture)
    else:
        print("Not run: syslog-ng, which is not on the PATH.\n")
    return peers


def output_of(*command: str) -> str | None:
    try:
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()
    except (OSError, subprocess.CalledProcessError):
        return None


def events_in(out: Path) -> Iterator[tuple[str, object]]:
    for path in sorted(out.rglob("*.jsonl"), key=lambda path: path.name):
        with path.open("rb") as lines:
            yield from ((path.name, orjson.loads(line)) for line in lines)


def compare(title: str, contenders: dict[str, Contender], rounds: int) -> dict[str, Cost]:
    """Time the contenders in turns, and exit if one's events differ from the baseline's."""
    with tempfile.TemporaryDirectory() as scratch:
        outs = {name: Path(scratch, str(number)) for number, name in enumerate(contenders)}

        def run(name: str) -> Cost:
            shutil.rmtree(outs[name], ignore_errors=True)
            outs[name].mkdir()
            return measure(contenders[name](outs[name]))

        costs = medians({name: functools.partial(run, name) for name in contenders}, rounds)
        for name in outs.keys() - {BASELINE}:
            pairs = itertools.zip_longest(events_in(outs[name]), events_in(outs[BASELINE]))
            for found, wanted in pairs:
                if found != wanted:
                    sys.exit(f"On {title}, {name} gave\n{found}\nand the baseline gave\n{wanted}")
    return costs


def print_mean(ratios: Sequence[float]) -> None:
    figures = statistics.geometric_mean(ratios), min(ratios), max(ratios)
    print_table(
        ["Workloads", "Geometric mean", "Lowest", "Highest"],
        [[len(ratios), *(f"{figure:.2f}" for figure in figures)]],
    )


def main(given: argparse.Namespace, folder: Path) -> None:
    print_machine()
    rows, ratios = [], []
    for workload in (WORKLOADS[name] for name in given.only or WORKLOADS):
        lines = workload.lines_at(given.scale)
        inputs = workload.inputs(folder, lines)
        contenders: dict[str, Contender] = {
            BASELINE: functools.partial(baseline, workload, inputs),
            REPLAY: functools.partial(replay, workload, inputs),
        }
        if given.command:
            print(shlex.join(map(str, contenders[REPLAY](folder / "out"))))
            continue
        if workload is ACCESS:
            contenders |= installed_peers(inputs.capture, given.bytewax_python)
        costs = compare(workload.name, contenders, given.rounds)
        plain = costs.pop(BASELINE).cpu_seconds
        ratios.append(plain / costs[REPLAY].cpu_seconds)
        print(f"{workload.name}: {ratios[-1]:.2f}", file=sys.stderr)
        for name, cost in costs.items():
            seconds = cost.cpu_seconds
            figures = f"{lines:,}", f"{plain:.2f}", f"{seconds:.2f}", f"{plain / seconds:.2f}"
            rows.append([workload.name, workload.rule.suffix[1:].upper(), name, *figures])
    if rows:
        header = "Workload", "Language", "Run by", "Lines", "Baseline's CPU s", "CPU s"
        print_table([*header, "Speed, × baseline"], rows)
        print_mean(ratios)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=WORKLOADS, action="extend", nargs="+")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the number of lines")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keeps the inputs between runs")
    parser.add_argument("--command", action="store_true", help="only prints slsrt's commands")
    parser.add_argument("--bytewax-python", default=sys.executable, metavar="PYTHON")
    arguments = parser.parse_args()
    if arguments.command and not arguments.keep:
        parser.error("--command needs --keep, or the inputs that it names would be deleted")
    with tempfile.TemporaryDirectory() as temporary:
        main(arguments, (arguments.keep or Path(temporary)).absolute())
