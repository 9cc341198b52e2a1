import re
import subprocess
import sys
from pathlib import Path

from slsrt.rules.dsl.declarations.registry import builtins
from slsrt.rules.reference import render_pages

PUBLISHED = Path(__file__).parents[2] / "docs" / "reference"


def test_the_published_pages_are_current(tmp_path):
    subprocess.run([sys.executable, "-m", "slsrt.cli.reference", tmp_path], check=True)
    published = {page.name for page in PUBLISHED.glob("*-functions.md")}
    stale = {page.name for page in tmp_path.iterdir()} ^ published
    stale = stale or {
        page.name
        for page in tmp_path.iterdir()
        if page.read_bytes() != (PUBLISHED / page.name).read_bytes()
    }
    assert not stale, "run: make reference"


def test_an_entry_shows_signature_marks_and_examples():
    entry = render_pages()["dsl-functions.md"].partition("### e_csv\n")[2].partition("###")[0]
    assert "e_csv(key, fields, sep=',', quote=" in entry
    assert "**Inferred.**" in entry
    assert "**Disputed.**" in entry
    assert "gives  nothing: the rule is refused" in entry


def test_every_builtin_is_described():
    assert not [name for name, builtin in builtins().items() if not builtin.body.__doc__]


def test_signatures_name_their_types_in_words():
    lines = [
        line for page in PUBLISHED.glob("*-functions.md") for line in page.read_text().split("\n")
    ]
    assert "map_keys(map: map(scalar, any)) → array(scalar)" in lines
    assert "transform(items array(any1), change function(any1, any2)) → array(any2)" in lines
    assert not [line for line in lines if " → " in line and re.search(r"\b[A-Z]\b", line)]
