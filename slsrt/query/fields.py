"""What an index makes of a log: which fields it has, and their values as text or numbers."""

import math
import re
from collections.abc import Collection
from contextlib import suppress
from itertools import filterfalse
from typing import Any, Final, NamedTuple

import msgspec

from slsrt.core.events import SOURCE, TAG_PREFIX, TOPIC
from slsrt.logstores.columns import GroupColumns, Values
from slsrt.logstores.index import USUAL_DELIMITERS, FieldType, LogstoreIndex
from slsrt.query.words import Tokenizer

_USUAL_TEXT_BYTES: Final = 2048
_LONGS: Final = range(-(2**63), 2**63)

_is_whole = re.compile(r"[-+]?[0-9]{1,19}").fullmatch
_is_decimal = re.compile(r"[-+]?(?:\d++\.?\d*+|\.\d+)(?:[eE][-+]?\d+)?", re.ASCII).fullmatch
_json_tokens = re.compile(r'"(?:[^"\\]|\\.)*+"?|[{}\[\],]', re.DOTALL).finditer
_decode_json = msgspec.json.Decoder(float_hook=str).decode


class Field(NamedTuple):
    name: str
    type: FieldType = "text"
    tokenizer: Tokenizer = Tokenizer()
    parent: str = ""
    """A leaf of JSON lies in this field, and its name starts with that one's."""
    is_column: bool = False
    alias: str = ""

    @property
    def is_number(self) -> bool:
        return self.type in ("long", "double")


class IndexFields:
    def __init__(self, index: LogstoreIndex) -> None:
        self.line = index.line
        self.full_text_tokenizer = (
            Tokenizer.of(index.line) if index.line else Tokenizer(USUAL_DELIMITERS)
        )
        self.text_bytes = index.max_text_len or _USUAL_TEXT_BYTES
        self._keys = index.keys or {}
        self.declared = {name: Field(name, is_column=True) for name in (TOPIC, SOURCE)}
        for name, key in self._keys.items():
            tokenizer = Tokenizer.of(key)
            own = Field(name, key.type, tokenizer, "", bool(key.doc_value), key.alias or "")
            self.declared[name] = own
            for path, leaf in (key.json_keys or {}).items() if key.type == "json" else ():
                shown = bool(leaf.doc_value), leaf.alias or ""
                field = Field(f"{name}.{path}", leaf.type, tokenizer, name, *shown)
                self.declared.setdefault(field.name, field)
        self._by_folded_name = {name.casefold(): field for name, field in self.declared.items()}

    def find(self, name: str) -> Field | None:
        """Return the field that a search means. Its case matters only between two fields."""
        if field := self.declared.get(name) or self._by_folded_name.get(name.casefold()):
            return field
        for parent, key in self._keys.items():
            if key.type == "json" and key.index_all and name.startswith(f"{parent}."):
                depth = name[len(parent) :].count(".")
                if not 0 < (key.max_depth or 0) < depth:
                    return Field(name, "text", Tokenizer.of(key), parent)
        return Field(name) if name.startswith(TAG_PREFIX) else None

    def in_full_text(self, name: str) -> Field | None:
        """Return the field, if a word with no field's name is looked for in it."""
        if self.line and not self.line.covers(name):
            return None
        if own := self.declared.get(name):
            return None if own.is_number else own
        is_covered = self.line and not name.startswith(TAG_PREFIX)
        return Field(name, "text", self.full_text_tokenizer) if is_covered else None


class FieldReader:
    """Reads the fields of some logs, each at most once."""

    def __init__(self, logs: GroupColumns) -> None:
        self.logs = logs
        self._leaves: dict[str, Values] = {}
        self._distinct: dict[tuple[str, str], set[Any]] = {}
        self._documents: dict[str, dict[str, object]] = {}

    def values(self, field: Field) -> Values:
        if not field.parent:
            return self.logs.values(field.name)
        if field.name not in self._leaves:
            self._leaves[field.name] = self._read_leaves(field)
        return self._leaves[field.name]

    def distinct(self, field: Field) -> set[str]:
        if (key := (field.name, field.parent)) not in self._distinct:
            self._distinct[key] = set(self.values(field))
            self._distinct[key].discard(None)
        return self._distinct[key]

    def numbers(self, field: Field) -> dict[str, float]:
        return numbers_among(self.distinct(field), field.type)

    def _read_leaves(self, field: Field) -> Values:
        """A field whose own name is the leaf's path stands in for a leaf that is absent."""
        parent, path = Field(field.parent), field.name[len(field.parent) + 1 :]
        if parent.name not in self._documents:
            self._documents[parent.name] = {text: _document(text) for text in self.distinct(parent)}
        leaves: dict[str | None, str | None]
        leaves = {text: _leaf(each, path) for text, each in self._documents[parent.name].items()}
        values = list(map(leaves.get, self.values(parent)))
        if None not in values:
            return values
        flat = self.logs.values(field.name)
        return [own if leaf is None else leaf for leaf, own in zip(values, flat, strict=True)]


def numbers_among(texts: Collection[str], kind: FieldType) -> dict[str, float]:
    """Return the number of each text that spells one of this type."""
    if kind == "double":
        return {text: n for text in filter(_is_decimal, texts) if math.isfinite(n := float(text))}
    # Most are a few plain digits, and those are found and read with no loop in Python.
    plain = list(filter(str.isdigit, texts))
    if not "".join(plain).isascii() or max(map(len, plain), default=0) > 18:
        plain = []
    numbers: dict[str, float] = dict(zip(plain, map(int, plain), strict=True))
    others = filter(_is_whole, filterfalse(numbers.__contains__, texts))
    numbers.update({text: n for text in others if (n := int(text)) in _LONGS})
    return numbers


def _document(text: str) -> object:
    for mended in (str, _closed):
        with suppress(msgspec.DecodeError, RecursionError):
            return _decode_json(mended(text))
    return None


def _closed(text: str) -> str:
    """Cut JSON that ends too soon after its last whole value, and close what is open there."""
    closers: list[str] = []
    end = 0
    for token in _json_tokens(text):
        if token[0] in ("{", "["):
            closers.append("}" if token[0] == "{" else "]")
            end = token.end()
        elif token[0] in ("}", "]"):
            del closers[-1:]
            end = token.end()
        elif token[0] == ",":
            end = token.start()
    return text[:end] + "".join(reversed(closers))


def _leaf(document: Any, path: str) -> str | None:
    """Nothing inside an array is a leaf. A key may itself hold dots."""
    if not isinstance(document, dict):
        return None
    match value := document.get(path):
        case str():
            return value
        case int():
            return str(value).lower()
    for dot in re.finditer(r"\.", path):
        if (leaf := _leaf(document.get(path[: dot.start()]), path[dot.end() :])) is not None:
            return leaf
    return None
