"""What is refused before a job starts, or before a machine joins it."""

import dataclasses
import os
import re
import shlex
import shutil
import socket
import sys
from types import SimpleNamespace

import pytest

from slsrt.cli.cluster_option import open_launcher
from slsrt.cluster.paths import PathCheck
from slsrt.core.errors import SlsrtError
from slsrt.processes.interface import SharedPaths
from tests.cluster.conftest import copy_of_slsrt
from tests.support import wait_for


@pytest.fixture(autouse=True)
def log(tmp_path):
    (tmp_path / "rule.dsl").write_text("")
    (tmp_path / "in.log").write_text("line\n" * 20_000)
    return tmp_path / "in.log"


@pytest.fixture
def refusal(start, tmp_path):
    def run(*arguments, **settings):
        arguments = arguments or ("replay", "rule.dsl", "in.log")
        command = start(*arguments, "--out", "out", **settings)
        command.finish(2)
        assert not (tmp_path / "out").exists()
        return command.errors()

    return run


@pytest.mark.parametrize("has_pip", [True, False])
def test_a_missing_extra_gives_the_install_command(monkeypatch, tmp_path, has_pip):
    (tmp_path / "pip.py").touch()
    monkeypatch.syspath_prepend(tmp_path)
    if not has_pip:
        monkeypatch.setitem(sys.modules, "pip", None)
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(SlsrtError) as error, open_launcher("127.0.0.1:1"):
        pass
    command = shlex.split(str(error.value).partition("Run: ")[2])
    pip = [sys.executable, "-m", "pip", "install"]
    assert command[:-2] == (
        pip if has_pip else ["uv", "pip", "install", "--python", sys.executable]
    )
    assert [re.match(r"\w+", package)[0] for package in command[-2:]] == ["dask", "distributed"]


@pytest.mark.parametrize("listens", [False, True])
def test_an_address_with_no_scheduler(refusal, listens):
    with socket.socket() as other:
        other.bind(("127.0.0.1", 0))
        if listens:
            other.listen()
        address = f"tcp://127.0.0.1:{other.getsockname()[1]}"
        errors = refusal(on=SimpleNamespace(address=address), timeout=1)
    [line] = errors.splitlines()
    assert line.startswith(f"error: cannot reach a Dask scheduler at {address}")


def test_a_cluster_with_no_workers(refusal, empty_cluster):
    assert "has no workers" in refusal(on=empty_cluster, timeout=2)


@pytest.mark.parametrize(
    ("file", "addition", "complaint"),
    [
        ("engine/policy.py", "# A later commit.", "install the same there"),
        ("__init__.py", "raise ModuleNotFoundError('no slsrt')", "cannot import slsrt"),
    ],
)
def test_a_machine_without_this_slsrt(refusal, cluster, tmp_path, file, addition, complaint):
    package = copy_of_slsrt(tmp_path / "other")
    with (package / "slsrt" / file).open("a") as source:
        source.write(addition)
    cluster.add_workers(1, package)
    assert complaint in refusal(on=cluster)


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
def test_a_file_that_a_machine_does_not_see(refusal, cluster, tmp_path):
    (tmp_path / "job.py").write_text("def flatmap(row): yield row")
    errors = refusal("batch", "job.py", "/proc/self/cwd/in.log", on=cluster)
    assert "cannot read /proc/self/cwd/in.log" in errors
    assert errors.startswith("error: the Dask worker tcp://127.0.0.1:")


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
def test_without_a_result_folder_the_temporary_one_must_be_shared(start, cluster):
    command = start("replay", "rule.dsl", "-", on=cluster, temporary="/proc/self/cwd/tmp")
    command.finish(2)
    assert "put --out, or without it TMPDIR, on a file system" in command.errors()


def test_a_machine_that_joins_later_is_checked_too(start, cluster, log):
    command = start("replay", "rule.dsl", "in.log", "-", "--out", "out", on=cluster)
    wait_for(cluster.job_processes)
    os.utime(log, (0, 0))
    cluster.add_workers(1)
    wait_for(lambda: f"sees another file at {log}" in command.errors())
    command.finish()


@pytest.fixture
def path_check(tmp_path, log):
    (tmp_path / "scratch").mkdir()
    return PathCheck.gather(SharedPaths(tmp_path / "scratch", [log], store=tmp_path))


def test_a_log_that_has_grown_is_the_same_file(path_check, log):
    with log.open("a") as file:
        file.write("more\n")
    assert path_check.problem() is None


@pytest.mark.parametrize("text", ["line\n" * 19_999 + "LINE\n", "line\n" * 20_001, ""], ids=len)
def test_a_namesake_is_not_the_same_file(path_check, log, text):
    namesake = log.with_name("namesake")
    namesake.write_text(text)
    shutil.copystat(log, namesake)
    namesake.replace(log)
    assert "sees another file" in path_check.problem()


def test_a_namesake_is_not_the_scratch_folder(path_check):
    path_check.token.unlink()
    assert "cannot use the job's scratch folder" in path_check.problem()


def test_a_store_is_read_only_on_its_own_machine(path_check):
    assert "its own machine" in dataclasses.replace(path_check, host="elsewhere").problem()
