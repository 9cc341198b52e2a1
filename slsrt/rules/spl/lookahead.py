"""What the stages ahead do with fields, so that no work is spent on text that nothing reads."""

import contextlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from slsrt.rules.spl.errors import ScriptError
from slsrt.rules.spl.expressions import TIME_FIELDS
from slsrt.rules.spl.instructions.registry import instructions
from slsrt.rules.spl.script import Stage
from slsrt.rules.spl.tokens import Cursor, Token, TokenKind

_NAMES = (TokenKind.WORD, TokenKind.QUOTED)


@dataclass(slots=True)
class Uses:
    as_json: set[str] = field(default_factory=set)
    """The fields that are opened as JSON, or from which a scalar is taken."""
    as_text: set[str] = field(default_factory=set)
    """The fields that are named in any other way."""
    removed: set[str] = field(default_factory=set)
    ends_in_project: bool = False
    """Whether every field that is not named is removed too."""
    expanded: set[str] = field(default_factory=set)
    """The fields that a split may set or remove."""
    prefixes: tuple[str, ...] = ()
    """A field whose name has one of these may be set."""

    def is_only_passing(self, name: str) -> bool:
        """Whether the field is certain to be removed, unchanged and read at most as JSON."""
        may_change = name in self.expanded or name.startswith(self.prefixes)
        return not may_change and self._goes_without_text(name)

    def is_unread(self, name: str) -> bool:
        """Whether the field is certain to be removed before anything reads it."""
        return name not in self.as_json and self._goes_without_text(name)

    def _goes_without_text(self, name: str) -> bool:
        needs_text = name in self.as_text or name in TIME_FIELDS
        return not needs_text and (self.ends_in_project or name in self.removed)

    @property
    def never_text(self) -> set[str]:
        """The fields that are read as JSON alone, and then removed."""
        return (self.as_json & self.removed) - self.as_text


def uses_in(stages: Iterable[Stage]) -> Uses:
    """Look as far as the first stage that needs the text of every field."""
    uses = Uses()
    with contextlib.suppress(ScriptError):  # It is reported when its stage is compiled.
        for stage in stages:
            if not _note_stage(uses, stage):
                break
    return uses


def _note_stage(uses: Uses, stage: Stage) -> bool:
    """Return whether the fields that the stage does not name go on, unread."""
    name, cursor = stage.instruction.key, Cursor(stage.arguments, stage.extent)
    if name not in instructions():
        return False
    options = instructions()[name].read_options(cursor)
    match name:
        case "parse-json":
            uses.as_json.add(cursor.field().text)
            prefix = options.get("prefix")
            uses.prefixes += (prefix.text if isinstance(prefix, Token) else "",)
        case "expand-values":
            source = cursor.field().text
            uses.as_json.add(source)
            uses.expanded.add(cursor.field().text if cursor.accept("as") else source)
            if "keep" not in options:
                uses.removed.add(source)
                uses.expanded.add(source)
        case "project-away" if not options:
            uses.removed.update(token.text for token in cursor.separated(cursor.field))
        case "project" if not options:
            _note_names(uses, stage.arguments)
            uses.removed |= uses.as_json
            uses.ends_in_project = True
            return False
        case "where" | "extend" | "project-rename":
            _note_names(uses, stage.arguments)
        case _:
            return False
    return True


def _note_names(uses: Uses, tokens: Sequence[Token]) -> None:
    for at, token in enumerate(tokens):
        if token.kind in _NAMES:
            before = [each.key for each in tokens[max(at - 2, 0) : at]]
            is_document = before == ["json_extract_scalar", "("]
            (uses.as_json if is_document else uses.as_text).add(token.text)
