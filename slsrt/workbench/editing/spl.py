"""Completion, signatures and hover for SPL."""

import functools
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence

from slsrt.core.reference import Entry, describe
from slsrt.rules.reference.spl import CAST, function_entry, instruction_entry
from slsrt.rules.spl.grammar import TYPE_WORDS
from slsrt.rules.spl.instructions.registry import instructions
from slsrt.rules.spl.registry import functions
from slsrt.rules.spl.tokens import KEYWORDS, Token, TokenKind
from slsrt.workbench.editing.fields import NAMED_GROUP, known_fields
from slsrt.workbench.editing.results import (
    Completion,
    CompletionKind,
    Completions,
    Hover,
    SignatureHelp,
    Usage,
)
from slsrt.workbench.editing.spl_stages import (
    LooseStage,
    ends_in_comment,
    open_brackets,
    outside_brackets,
    scan,
)

_NAMES = TokenKind.WORD, TokenKind.QUOTED
_OPERAND_WORDS = ("case", "when", "not", "null", "true", "false")
_OPERATOR_WORDS = sorted(KEYWORDS - {"case", "null", "true", "false"})
_OPTION = re.compile(r"(-[\w-]+)(?:=[^\s\]]+)?")


class Document:
    def __init__(self, text: str) -> None:
        self._text = text

    def complete(self, offset: int, sample: Iterable[str]) -> Completions:
        text = self._text[:offset]
        stages, unclosed = scan(text)
        stage, start, quote = stages[-1], offset, ""
        if unclosed is not None:
            start, quote = unclosed + 1, text[unclosed]
        elif ends_in_comment(text, stages):
            return Completions(offset, offset)
        elif stage.tokens and (last := stage.tokens[-1]).extent.end == offset:
            if last.kind is TokenKind.WORD or last.key == ".":
                start = (stage.operands or stage.head).pop().extent.start
            elif _ends_operand(last):
                return Completions(offset, offset)
        fields = known_fields(text, _fields_set(stages[:-1]), sample)
        if not stage.is_piped:
            items = _statement_start(stages) if not quote else ()
        elif option := stage.open_option:
            items = _choices(stage, option, "" if quote else "'")
        elif quote:
            items = _fields(fields, is_in_quotes=True) if quote == '"' else ()
        else:
            items = _in_stage(stage, fields)
        return Completions(start, offset, tuple(items))

    def signature_help(self, offset: int) -> SignatureHelp | None:
        stage = scan(self._text[:offset])[0][-1]
        for name, index in reversed(open_brackets(stage.tokens)):
            if labels := _calls(name):
                usages = [Usage.of_call(each, index, repeats="..." in each) for each in labels]
                best = next((at for at, each in enumerate(usages) if each.active is not None), 0)
                return SignatureHelp(tuple(usages), best, _entries()[name].description)
        if not (declared := stage.instruction):
            return None
        usages = [_instruction_usage(label, stage) for label in declared.usages]
        fits = [sum(option.key in label for option in stage.options) for label in declared.usages]
        description = instruction_entry(declared).description
        return SignatureHelp(tuple(usages), fits.index(max(fits)), description)

    def hover(self, offset: int) -> Hover | None:
        for stage in scan(self._text)[0]:
            for token, after in itertools.zip_longest(stage.tokens, stage.tokens[1:]):
                if not token.extent.start <= offset < token.extent.end:
                    continue
                entry = None
                if stage.instruction and token in (stage.head[0], *stage.options):
                    entry = instruction_entry(stage.instruction)
                elif token.kind is TokenKind.WORD and (
                    token.key in KEYWORDS or (after and after.key == "(")
                ):
                    entry = _entries().get(token.key)
                start, end = token.extent
                return Hover(start, end, describe(entry, "sql")) if entry else None
        return None


def _statement_start(stages: Sequence[LooseStage]) -> Iterator[Completion]:
    keys = [token.key for token in stages[-1].tokens]
    if not keys:
        yield Completion(".let", CompletionKind.KEYWORD, ".let", ".let name = * | ...;")
    if not keys or keys[-1] in ("=", "$"):
        sign = "" if keys[-1:] == ["$"] else "$"
        for stage in stages[:-1]:
            match stage.tokens:
                case [let, name, *_] if let.key == ".let":
                    yield Completion(name.text, CompletionKind.DATASET, sign + name.text)


def _choices(stage: LooseStage, option: str, quote: str) -> Iterator[Completion]:
    """A usage spells them as in `-mode='overwrite'|'preserve'`."""
    usages = " ".join(stage.instruction.usages if stage.instruction else ())
    found = re.search(rf"{option}=('\w+'(?:\|'\w+')+)", usages)
    for choice in re.findall(r"\w+", found[1] if found else ""):
        yield Completion(choice, CompletionKind.CONSTANT, f"{quote}{choice}{quote}")


def _in_stage(stage: LooseStage, fields: dict[str, str]) -> Iterator[Completion]:
    if not stage.tokens:
        for name, each in instructions().items():
            description = instruction_entry(each).description
            yield Completion(name, CompletionKind.KEYWORD, name, each.usages[0], description)
    if not (declared := stage.instruction):
        return
    if stage.takes_option:
        given = [option.key for option in stage.options]
        for name, parameter in declared.options.items():
            if f"-{name}" not in given:
                text = f"-{name}" if parameter.default is False else f"-{name}="
                yield Completion(text, CompletionKind.OPTION, text)
    last, opened = next(reversed(stage.operands), None), open_brackets(stage.tokens)
    marks = [token.key for token in outside_brackets(stage.operands) if token.key in (",", "=")]
    is_expression = declared.starts_with_expression or (declared.assigns and marks[-1:] == ["="])
    if last and _ends_operand(last):
        has_as = re.search(r"\bas\b", declared.usages[0])
        yield from _words(_OPERATOR_WORDS if is_expression else ["as"] if has_as else [])
    elif not last and "] as " in declared.usages[0]:
        yield from _words(["as"])
    elif is_expression and ((last and last.key == "as") or (opened and opened[-1][0] == "array")):
        yield from _words(sorted(TYPE_WORDS), CompletionKind.CONSTANT)
    else:
        yield from _fields(fields, is_in_quotes=False)
        if is_expression:
            yield from _functions()
            yield from _words(_OPERAND_WORDS)


def _ends_operand(token: Token) -> bool:
    if token.kind is TokenKind.SYMBOL or token.key in KEYWORDS:
        return token.key in (")", "]", "end", "null", "true", "false")
    return True


def _words(
    words: Iterable[str], kind: CompletionKind = CompletionKind.KEYWORD
) -> Iterator[Completion]:
    return (Completion(word, kind, word) for word in words)


def _fields(fields: dict[str, str], *, is_in_quotes: bool) -> Iterator[Completion]:
    for name, origin in fields.items():
        text = name.replace('"', '""')
        is_word = name.isascii() and name.isidentifier() and name.lower() not in KEYWORDS
        text = text if is_word or is_in_quotes else f'"{text}"'
        yield Completion(name, CompletionKind.FIELD, text, origin)


def _fields_set(stages: Iterable[LooseStage]) -> Iterator[tuple[str, int]]:
    """Yield each name with its offset: before `=`, after `as`, or of a regex's group."""
    for stage in stages:
        if not stage.instruction or stage.instruction.starts_with_expression:
            continue
        tokens = outside_brackets(stage.operands)
        keys, is_after_as = [",", *(token.key for token in tokens), ""], False
        for before, token, after in zip(keys, tokens, keys[2:], strict=False):
            if token.kind in _NAMES and (is_after_as or (before, after) == (",", "=")):
                yield token.text, token.extent.start
            elif token.kind is TokenKind.STRING and not stage.instruction.assigns:
                yield from ((name, token.extent.start) for name in NAMED_GROUP.findall(token.text))
            is_after_as |= token.key == "as"


def _instruction_usage(label: str, stage: LooseStage) -> Usage:
    """Its parameters are each option, and then all the rest."""
    options = list(_OPTION.finditer(label, label.find(" ")))
    rest = len(label) - len(label[options[-1].end() if options else label.find(" ") :].lstrip("] "))
    names = [found[1] for found in options]
    typed = stage.open_option or stage.tokens[-1].key
    active = names.index(typed) if typed in names else len(names)
    return Usage(label, (*(found.span() for found in options), (rest, len(label))), active)


@functools.cache
def _entries() -> dict[str, Entry]:
    """The reference for each function, and for each operator that is a word."""
    declared = {name: group for name, group in functions().items() if name.isidentifier()}
    entries = {name: function_entry(group) for name, group in declared.items()}
    return entries | dict.fromkeys(CAST.name.split(", "), CAST)


def _calls(name: str) -> list[str]:
    """The signatures in which the name is called."""
    signatures = _entries()[name].signatures if name in _entries() else ()
    return [each for each in signatures if each.startswith(f"{name}(")]


@functools.cache
def _functions() -> tuple[Completion, ...]:
    return tuple(
        Completion(name, CompletionKind.FUNCTION, name, calls[0], entry.description)
        for name, entry in sorted(_entries().items())
        if name not in KEYWORDS and (calls := _calls(name))
    )
