"""How to read a capture."""

import codecs
import re
from enum import StrEnum
from typing import Annotated

from msgspec import Meta, Struct, structs

from slsrt.core.errors import ConfigError
from slsrt.core.units import MB


class Format(StrEnum):
    TEXT = "text"
    JSONL = "jsonl"
    JSON = "json"
    """An array of objects, or objects one after another, however they are laid out."""
    CSV = "csv"
    TSV = "tsv"
    FAILED = "failed"
    """The events that a result's `failed.jsonl` holds."""


class ReadSettings(Struct, frozen=True, kw_only=True):
    """What a user may say of a capture. What is left as `None` is told from each file."""

    format: Format | None = None
    encoding: str = "utf-8"
    record_start: str | None = None
    """A regex that matches at the start of each record's first line. It implies text."""
    delimiter: str | None = None
    quote: str | None = None
    """The empty string turns quoting off."""
    columns: str | None = None
    """Comma-separated names, for a table with no header row."""
    skip_lines: Annotated[int, Meta(ge=0)] = 0

    def options(self) -> "ReadOptions":
        return ReadOptions(**{n: getattr(self, n) for n in ReadSettings.__struct_fields__})


class ReadOptions(ReadSettings, frozen=True, kw_only=True):
    """The settings, checked, with those that only slsrt chooses."""

    for_typing: bool = False
    """Mark as `UntypedText` the values that may be numbers or NULL."""
    expected_columns: frozenset[str] | None = None
    """Set for a table's stand-in, which takes no options. These columns tell which line is the
    header, in any letter case, and no other column needs a name of its own."""
    record_bytes: int = 16 * MB
    """The longest record. The service takes no more than 10 MB in a whole request."""

    def __post_init__(self) -> None:
        try:
            "".encode(self.encoding)
        except (LookupError, ValueError):
            raise ConfigError(
                f"--encoding: unknown encoding {self.encoding!r}; try gb18030, utf-16 or latin-1"
            ) from None
        if self.delimiter in (r"\t", "tab"):
            structs.force_setattr(self, "delimiter", "\t")
        for flag, mark in ("--delimiter", self.delimiter), ("--quote", self.quote or None):
            if mark is not None and not (len(mark) == 1 and mark.isascii() and mark not in "\r\n"):
                raise ConfigError(f"{flag} takes one ASCII character, not {mark!r}")
        if (self.delimiter or ",") == ('"' if self.quote is None else self.quote):
            raise ConfigError("--delimiter and --quote must differ")
        if self.record_start is not None:
            self._check_record_start(self.record_start)

    def _check_record_start(self, pattern: str) -> None:
        if self.format not in (None, Format.TEXT):
            raise ConfigError(f"--record-start is for text, and not for --format {self.format}")
        try:
            re.compile(pattern)
        except re.error as error:
            raise ConfigError(f"--record-start is not a valid regex: {error}") from None

    def advise(self, options: str, for_table: str = "save it as CSV or JSON, in UTF-8") -> str:
        """Say how to mend a file: by these options, where the user can give any."""
        return for_table if self.is_table else options

    @property
    def is_table(self) -> bool:
        return self.expected_columns is not None

    @property
    def is_utf8(self) -> bool:
        return codecs.lookup(self.encoding).name in ("utf-8", "utf-8-sig")
