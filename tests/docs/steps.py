"""Reads a guide as the steps that it asks of its reader. docs/contributing.md has the notation."""

import re
from dataclasses import dataclass, replace

from tests.manual import parse

SHELLS = {"sh", "bash", "shell"}
EDIT = re.compile(r"(Save this as|Add this to|Change line (\d+) of) `(\S+)`:$", re.IGNORECASE)
NOTE = re.compile(r"<!-- (?:`(.+?)` )?(exits \d+|keeps running|retry|ctrl-c|not run: .+) -->")


@dataclass(frozen=True)
class Command:
    text: str
    shown: str
    status: int = 0
    keeps_running: bool = False
    retry: bool = False
    not_run: bool = False


@dataclass(frozen=True)
class Edit:
    path: str
    text: str
    line: int | None
    append: bool


@dataclass(frozen=True)
class Interrupt:
    prefix: str


def read_steps(markdown):
    steps, notes, sentence = [], [], ""
    for token in parse(markdown):
        if token.type == "inline":
            assert "<!--" not in token.content, f"a note needs a line of its own: {token.content}"
            sentence = token.content.replace("\n", " ")
        elif token.type == "html_block" and token.content.startswith("<!--"):
            note = NOTE.fullmatch(" ".join(token.content.split()))
            assert note, f"this note means nothing: {token.content}"
            if note[2] == "ctrl-c":
                steps.append(Interrupt(note[1] or ""))
            else:
                notes.append((note[1] or "", note[2]))
        elif token.type in {"fence", "code_block"}:
            steps += _annotate(_read_block(token.info, token.content, sentence), notes)
            notes, sentence = [], ""
    assert not notes, f"no block follows {notes}"
    return [step for step in steps if not (isinstance(step, Command) and step.not_run)]


def _read_block(language, text, sentence):
    if edit := EDIT.search(sentence):
        line = int(edit[2]) if edit[2] else None
        return [Edit(edit[3], text, line, append=edit[1].lower() == "add this to")]
    if language in SHELLS:
        return [Command(line, "...") for line in re.split(r"(?<!\\)\n", text) if line]
    if language != "console":
        assert language, f"this block names no language: {text}"
        assert not text.startswith("$ "), f"commands belong in a console block: {text}"
        return []
    assert text.startswith("$ "), f"this block starts with no command: {text}"
    sessions = re.split(r"^\$ ", text, flags=re.MULTILINE)[1:]
    return [Command(*re.split(r"(?<!\\)\n", session, maxsplit=1)) for session in sessions]


def _annotate(steps, notes):
    for prefix, note in notes:
        if note.startswith("exits"):
            change = {"status": int(note.split()[1])}
        else:
            change = {note.partition(":")[0].replace(" ", "_"): True}
        meant = [step for step in steps if step.text.startswith(prefix)]
        assert meant, f"the note '{note}' applies to no command"
        steps = [replace(step, **change) if step in meant else step for step in steps]
    return steps
