"""Scenarios on lines of 1 KB, whose arithmetic is plain and whose rule costs next to nothing."""

import json
import subprocess
from pathlib import Path

from slsrt.load.prepared import LoadTest
from slsrt.load.reporting import report_on
from slsrt.load.scenario_file import read_scenario
from slsrt.load.simulator import simulate
from tests.commands import start_slsrt

ROOT = Path(__file__).parents[2]
SHIPPED = ROOT / "configs" / "scenarios"
SALE_DAY = SHIPPED / "sale-day.toml"

OVERLOAD = 'shards = 1\nrate = "2MB/s"\nduration = "20s"\n'
SPLIT_AT_TEN = '[[event]]\nat = "10s"\nsplit = 0\n'

LINES = "".join(f"{number:03} {'x' * 996}\n" for number in range(100))


def write_scenario(folder, text, rule="", sample=LINES, rule_name="rule.dsl"):
    folder.mkdir(exist_ok=True)
    (folder / rule_name).write_text(rule)
    sample_name = "sample.jsonl" if sample.startswith("{") else "sample.log"
    (folder / sample_name).write_text(sample)
    path = folder / "scenario.toml"
    path.write_text(f'rule = "{rule_name}"\nsample = "{sample_name}"\n{text}')
    return path


def load_test_of(folder, text, **files):
    return LoadTest.of(read_scenario(write_scenario(folder, text, **files)))


def simulated(folder, text, **files):
    test = load_test_of(folder, text, **files)
    return report_on(test, simulate(test))


def said(report):
    return " ".join([report.verdict, *report.findings, *report.warnings])


def start_load(scenario, *flags):
    arguments = "load", scenario, "--out", scenario.parent, *flags
    return start_slsrt(*arguments, stderr=subprocess.PIPE, text=True)


def finish_load(process, status=0):
    _, errors = process.communicate()
    assert process.returncode == status, errors
    return json.loads((process.args[2].parent / "report.json").read_text())
