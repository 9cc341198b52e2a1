"""Which logs a search matches. Each condition is tried once on each distinct value of a field."""

import operator
import re
from collections.abc import Callable, Collection, Iterable
from functools import partial
from typing import Final, TypeAlias

from slsrt.core.events import SOURCE
from slsrt.query.fields import Field, FieldReader, IndexFields, numbers_among
from slsrt.query.grammar import And, Comparison, Not, Or, Search, Text, map_terms
from slsrt.query.hits import BadQueryError
from slsrt.query.words import Pattern, Tokenizer, raw_needle

MAX_WILDCARD_WORD: Final = 64
# A shorter one is in so many fields that counting it only adds to the work.
_SHORTEST_NEEDLE: Final = 3

Mask: TypeAlias = int
"""It has a byte for each log, which is 1 for a hit. So `&` and `|` handle all the logs at once."""
Matcher: TypeAlias = Callable[[FieldReader], Mask]

_COMPARISONS: Final = {
    "<": operator.lt,
    "<=": operator.le,
    "=": operator.eq,
    ">=": operator.ge,
    ">": operator.gt,
}


def mask_of(hits: Iterable[bool]) -> Mask:
    return int.from_bytes(bytes(hits))


def every_log(reader: FieldReader) -> Mask:
    return int.from_bytes(b"\1" * reader.logs.rows)


def resolve(search: Search, fields: IndexFields) -> Search:
    """Check a search against the present index, and spell each name as that does."""
    return map_terms(search, partial(_resolved, fields))


def _resolved(fields: IndexFields, search: Text | Comparison) -> Search:
    match search:
        case Comparison(name, bounds):
            if (field := fields.find(name)) and field.is_number:
                return Comparison(field.name, bounds)
            # The service takes any other comparison for words, as if it had no operator.
            return Text(None, " ".join([name, *(value for _, value in bounds)]), "quoted")
        case Text(None):
            _check_wildcards(search, fields.full_text_tokenizer)
            return search
    assert search.name is not None
    if not (field := fields.find(SOURCE if search.name == "source" else search.name)):
        # Programs look for the first sentence, which is the service's.
        raise BadQueryError(
            f"key ({search.name[:128]}) is not config as key value config. Add the field to the "
            "index, as `slsrt index` does; or if the ':' is part of a word, use double quotes"
        )
    if not field.is_number:
        _check_wildcards(search, field.tokenizer)
    return Text(field.name, search.text, search.form)


def matcher(search: Search, fields: IndexFields) -> Matcher:
    """Match the logs that were written under an index, which may be an earlier one."""
    match search:
        case Not(operand):
            inner = matcher(operand, fields)
            return lambda reader: every_log(reader) ^ inner(reader)
        case And(operands):
            return partial(_all, [matcher(operand, fields) for operand in operands])
        case Or(operands):
            return partial(_any, [matcher(operand, fields) for operand in operands])
    if search.name is None:
        assert isinstance(search, Text)
        return _full_text(search, fields)
    if not (field := fields.find(search.name)):
        return lambda _: 0
    match search:
        case Text(_, "*", "bare"):
            return lambda reader: _having(reader, field, reader.distinct(field))
        case Text(_, ""):
            return lambda reader: _having(reader, field, {""})
        case Text(_, text) if field.is_number:
            return _compared(field, [("=", text)])
        case Text():
            return partial(_in_field, field, _patterns(search, field.tokenizer))
        case Comparison(_, bounds) if field.is_number:
            return _compared(field, bounds)
        case Comparison(_, [("=", text)]):  # The field was text when these logs were written.
            return matcher(Text(field.name, text, "quoted"), fields)
    return lambda _: 0


def _check_wildcards(term: Text, tokenizer: Tokenizer) -> None:
    if term.form != "bare" or term.text == "*":
        return
    words = tokenizer.words(term.text, wildcards=True) or re.findall(r"\*+", term.text)
    for word in filter(re.compile(r"[*?]").search, words):
        if word[0] in "*?":
            raise BadQueryError(f"a word cannot start with a wildcard, as `{word[:70]}` does")
        if len(word) > MAX_WILDCARD_WORD:
            raise BadQueryError(
                f"a word with a wildcard has at most {MAX_WILDCARD_WORD} characters"
            )


def _all(matchers: list[Matcher], reader: FieldReader) -> Mask:
    mask = every_log(reader)
    for each in matchers:
        mask = mask and mask & each(reader)
    return mask


def _any(matchers: Iterable[Matcher], reader: FieldReader) -> Mask:
    mask, every = 0, every_log(reader)
    for each in matchers:
        if (mask := mask | each(reader)) == every:
            break
    return mask


def _having(reader: FieldReader, field: Field, values: Collection[str]) -> Mask:
    return mask_of(map(values.__contains__, reader.values(field))) if values else 0


def _compared(field: Field, bounds: Collection[tuple[str, str]]) -> Matcher:
    texts = [text for _, text in bounds]
    operands = numbers_among(texts, "double") | numbers_among(texts, "long")
    limits = [(_COMPARISONS[sign], operands.get(text)) for sign, text in bounds]

    def match(reader: FieldReader) -> Mask:
        numbers = reader.numbers(field)
        for holds, limit in limits:
            numbers = {t: n for t, n in numbers.items() if limit is not None and holds(n, limit)}
        return _having(reader, field, numbers)

    return match


def _patterns(term: Text, tokenizer: Tokenizer) -> list[Pattern]:
    wildcards = term.form == "bare"
    words = tokenizer.words(term.text, wildcards=wildcards)
    runs = [words] if term.form == "phrase" and words else [[word] for word in words]
    return [tokenizer.pattern(run, wildcards=wildcards) for run in runs]


def _matching(patterns: list[Pattern], values: set[str]) -> set[str]:
    for pattern in patterns:
        values = pattern.among(values)
    return values if patterns else set()


def _in_field(field: Field, patterns: list[Pattern], reader: FieldReader) -> Mask:
    return _having(reader, field, _matching(patterns, reader.distinct(field)))


def _full_text(term: Text, fields: IndexFields) -> Matcher:
    """Its words may lie in several fields. Or a field that splits in its own way holds them all."""
    usual = fields.full_text_tokenizer
    every = {usual, *(each.tokenizer for each in fields.declared.values())}
    words = usual.words(term.text, wildcards=term.form == "bare")
    if term.form == "phrase" or words in ([term.text], []):
        return _in_any_field(term, fields, every)
    each_word = [_in_any_field(Text(None, word, term.form), fields, every) for word in words]
    others = {each for each in every if set(each.delimiters) != set(usual.delimiters)}
    return partial(_any, [partial(_all, each_word), _in_any_field(term, fields, others)])


def _in_any_field(term: Text, fields: IndexFields, tokenizers: set[Tokenizer]) -> Matcher:
    patterns = {each: _patterns(term, each) for each in tokenizers}
    needle = raw_needle(term.text, "".join(each.delimiters for each in tokenizers))
    likely: list[str] = []

    def in_name_or_value(field: Field, reader: FieldReader) -> Mask:
        own = patterns.get(field.tokenizer)
        if own and fields.line and not field.name.startswith("__") and _matching(own, {field.name}):
            return _having(reader, field, reader.distinct(field))
        return _in_field(field, own, reader) if own else 0

    def match(reader: FieldReader) -> Mask:
        logs = reader.logs
        names = logs.holders(needle, likely) if len(needle) >= _SHORTEST_NEEDLE else logs.names
        covered = filter(None, map(fields.in_full_text, names))
        return _any((partial(in_name_or_value, field) for field in covered), reader)

    return match
