"""Choosing a file's layout from the options, its name and its first lines."""

import re
from itertools import islice
from pathlib import PurePath
from typing import Final

from slsrt.captures.formats.json import JsonArray, JsonLines, JsonSeries
from slsrt.captures.formats.layout import BadFile, Layout
from slsrt.captures.formats.text import MultilineText, TextLines
from slsrt.captures.options import Format, ReadOptions
from slsrt.captures.results import FAILED

_BY_SUFFIX: Final = {
    ".log": Format.TEXT,
    ".txt": Format.TEXT,
    ".json": Format.JSON,
    ".jsonl": Format.JSON,
    ".ndjson": Format.JSON,
    ".csv": Format.CSV,
    ".tsv": Format.TSV,
    ".tab": Format.TSV,
}
_JSON: Final = re.compile(rb'\s*(?:\[\s*)?\{\s*"(?:[^"\\\n]|\\.)*+"\s*:|\s*\[\s*\]\s*\Z')
_SERVICE_JSON: Final = re.compile(rb'\s*\{[^\n]*?"__time__"\s*:')
_SERVICE_CSV: Final = re.compile(
    rb"""(?:[^\n{=]*[,;|\t])?(["']?)__time__\1[,;|\t\r\n]|__time__ [^\n=:]"""
)
_FAILURE: Final = re.compile(rb'\{"reason":"(?:[^"\\\n]|\\.)*+","(?:file|target)":"')
_ARRAY: Final = re.compile(rb"\s*\[\s*(?:[{\]]|\Z)")
_SHOWN_BYTES: Final = 30
_TELLING_LINE: Final = re.compile(rb'(?im)^(?!sep=|```)[ \t\r\[{,;|"]*+[^\n]++\n')


def is_enough(name: str, head: bytes, options: ReadOptions) -> bool:
    """Whether more of the file could not change its layout, so a pipe need not be waited for."""
    if options.record_start is not None:
        whole_lines = head[: head.rfind(b"\n") + 1]
        return MultilineText(re.compile(options.record_start)).has_start(whole_lines)
    format_ = options.format or _guess_format(name, head, options)
    has_header = format_ in (Format.CSV, Format.TSV) and options.columns is None
    return len(list(islice(_TELLING_LINE.finditer(head), 2))) > has_header


def choose_layout(name: str, head: bytes, options: ReadOptions) -> tuple[Layout, int]:
    """Return the layout, and the offset in `head` at which the records begin."""
    if options.record_start is not None:
        return _multiline(head, options.record_start), 0
    format_ = options.format or _guess_format(name, head, options)
    if format_ == Format.TEXT:
        return TextLines(), 0
    if format_ in (Format.CSV, Format.TSV):
        from slsrt.captures.formats.header import read_header

        return read_header(head, "," if format_ == Format.CSV else "\t", options)
    if format_ == Format.FAILED:
        from slsrt.captures.formats.failed import FailedEvents

        return FailedEvents(options.for_typing), 0
    if format_ == Format.JSONL:
        return JsonLines(options.for_typing), 0
    return (JsonArray if _ARRAY.match(head) else JsonSeries)(options.for_typing), 0


def _multiline(head: bytes, record_start: str) -> MultilineText:
    layout = MultilineText(re.compile(record_start))
    text = head.lstrip(b"\r\n")
    if text.strip() and not layout.has_start(head):
        first_line = text[:_SHOWN_BYTES].decode(errors="replace").splitlines()[0]
        raise BadFile(
            f"--record-start matches the start of no line, so all would be one event. "
            f"This line begins {first_line!r}",
            len(head) - len(text),
        )
    return layout


def _guess_format(name: str, head: bytes, options: ReadOptions) -> Format:
    if PurePath(name).name == FAILED and _FAILURE.match(head):
        # A query of the file is about the reasons.
        return Format.JSON if options.for_typing or options.is_table else Format.FAILED
    suffixes = reversed(PurePath(name.lower()).suffixes)
    named = next(filter(None, map(_BY_SUFFIX.get, suffixes)), None)
    if named and named != Format.TEXT:
        return named
    if options.is_table:
        return Format.JSON if _JSON.match(head) else Format.CSV
    if options.delimiter or options.columns or _SERVICE_CSV.match(head):
        return Format.CSV
    # A .log of JSON lines is what a rule parses with e_json, unless the service exported it.
    return Format.JSON if (_SERVICE_JSON if named else _JSON).match(head) else Format.TEXT
