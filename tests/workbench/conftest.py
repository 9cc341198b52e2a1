import textwrap

import pytest

from slsrt.engine import WORKER_PRELOAD

DIFF_PRELOAD = (*WORKER_PRELOAD, "slsrt.rules.spl.frontend:preload", "slsrt.workbench.diff.job")
"""What the command has imported by the time that it forks its workers."""


@pytest.fixture
def write(tmp_path):
    """Write a file into the folder that the `slsrt` fixture runs in."""

    def write_file(name, text):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text).lstrip("\n"), "utf-8")
        return path

    return write_file
