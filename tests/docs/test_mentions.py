"""Commands that a page only mentions, as the README's table does, must at least exist."""

import re
import shlex

import pytest
from typer.main import get_command

from slsrt.cli.app import build_app
from tests.manual import PAGES, name_of, parse

SLSRT = get_command(build_app())


def mentions_in(page):
    for token in parse(page.read_text("utf-8")):
        code = [part.content for part in token.children or [] if part.type == "code_inline"]
        if token.info in {"sh", "console"}:
            prompt = r"\$ " if token.info == "console" else ""
            code = re.findall(f"(?m)^{prompt}(.*)", token.content.replace("\\\n", ""))
        for line in code:
            yield from re.findall(r"""(?:^|\| )slsrt ((?:'[^']*'|"[^"]*"|[^|;&#'"])+)""", line)


def unknown_words(mention):
    command, words = SLSRT, shlex.split(mention)
    while words and hasattr(command, "commands") and re.fullmatch("[a-z]+", words[0]):
        if (name := words.pop(0)) not in command.commands:
            return [name]
        command = command.commands[name]
    known = {"--help"}.union(*(option.opts + option.secondary_opts for option in command.params))
    options = [found[1] for word in words if (found := re.match(r"\[?(--[\w-]+)", word))]
    return [option for option in options if option not in known]


def test_every_command_and_option_that_is_mentioned_exists():
    pages = [page for page in PAGES if page.name != "CHANGELOG.md"]  # It names removed ones too.
    mentions = [(name_of(page), mention) for page in pages for mention in mentions_in(page)]
    assert len(mentions) > 100
    assert not [(page, mention) for page, mention in mentions if unknown_words(mention)]


@pytest.mark.parametrize(
    ("mention", "word"), [("replay a b --into c", "--into"), ("jobs pause a/b", "pause")]
)
def test_an_unknown_one_is_noticed(mention, word):
    assert unknown_words(mention) == [word]
