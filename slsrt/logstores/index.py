"""A logstore's index: which fields can be searched and analysed, and how text splits into words."""

from collections.abc import Mapping
from typing import Annotated, Any, Final, Literal, TypeAlias, get_args

import msgspec
from msgspec import Meta, Struct, field

from slsrt.core.errors import ConfigError

FieldType: TypeAlias = Literal["text", "long", "double", "json"]
IndexJson: TypeAlias = dict[str, Any]
"""An index as the API carries it. It is stored whole, so that all of it can be read back."""

USUAL_DELIMITERS: Final = ", '\";=()[]{}?@&<>/:\n\t\r"
REINDEXING_JOB: Final = "RebuildIndex"

# Some of the vendor's examples spell a control character with a backslash.
_SPELT_OUT: Final = {r"\n": "\n", r"\t": "\t", r"\r": "\r"}
_USUAL_SPLITTING: Final = {"token": list(USUAL_DELIMITERS), "caseSensitive": False, "chn": True}


class Splitting(Struct, frozen=True, kw_only=True):
    token: tuple[str, ...] | None = None
    case_sensitive: bool | None = field(default=None, name="caseSensitive")
    chn: bool | None = None

    @property
    def delimiters(self) -> str:
        return "".join(_SPELT_OUT.get(each, each) for each in self.token or ())

    def __post_init__(self) -> None:
        for each in self.token or ():
            if len(_SPELT_OUT.get(each, each)) > 1:
                raise ValueError(f"a token is one character, and {each[:40]!r} is not")


class FullText(Splitting, frozen=True, kw_only=True):
    token: tuple[str, ...]
    include_keys: frozenset[str] | None = None
    exclude_keys: frozenset[str] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.include_keys and self.exclude_keys:
            raise ValueError("give one of include_keys and exclude_keys")

    def covers(self, name: str) -> bool:
        return name in (self.include_keys or (name,)) and name not in (self.exclude_keys or ())


class JsonKey(Struct, frozen=True, kw_only=True):
    type: Literal["text", "long", "double"]
    doc_value: bool | None = None
    alias: str | None = None


class IndexKey(Splitting, frozen=True, kw_only=True):
    type: FieldType
    doc_value: bool | None = None
    alias: str | None = None
    index_all: bool | None = None
    max_depth: int | None = None
    json_keys: dict[str, JsonKey] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.type in ("text", "json") and self.token is None:
            raise ValueError(f"a {self.type} key needs a token list, even an empty one")


class LogstoreIndex(Struct, frozen=True, kw_only=True):
    line: FullText | None = None
    keys: dict[str, IndexKey] | None = None
    max_text_len: Annotated[int, Meta(ge=0, le=16_384)] | None = None

    def __post_init__(self) -> None:
        if not (self.line or self.keys):
            raise ValueError("an index needs line or keys")

    @classmethod
    def of(cls, config: IndexJson) -> "LogstoreIndex":
        """Raise msgspec.ValidationError if the config is no index."""
        return msgspec.convert(config, cls, strict=False)


class Reindexing(Struct, frozen=True, rename="camel"):
    """It puts the logs that were received in a range of time under the present index."""

    logstore: str
    from_time: int
    to_time: int


def index_with(fields: Mapping[str, str], base: IndexJson | None = None) -> IndexJson:
    """Add fields, given as name and type, to `base` or else to the usual full-text index.

    A name such as `a.b` is a leaf of `a` if that is a JSON field.
    """
    index = base or {"line": _USUAL_SPLITTING}
    keys = dict(index.get("keys") or {})
    for name, kind in sorted(fields.items()):
        if kind not in get_args(FieldType):
            raise ConfigError(f"the type of {name} is text, long, double or json, not {kind!r}")
        key: dict[str, Any] = {"type": kind, "doc_value": True}
        parent, _, leaf = name.partition(".")
        if leaf and kind != "json" and keys.get(parent, {}).get("type") == "json":
            leaves = keys[parent].get("json_keys") or {}
            keys[parent] = keys[parent] | {"json_keys": leaves | {leaf: leaves.get(leaf, {}) | key}}
        elif keys.get(name, {}).get("type") == kind:
            keys[name] = keys[name] | key
        elif kind == "json":
            keys[name] = key | _USUAL_SPLITTING | {"index_all": True, "max_depth": -1}
        else:
            keys[name] = key | _USUAL_SPLITTING if kind == "text" else key
    return index | {"keys": keys} if keys else index
