"""How a table lies in its LMDB file.

- `rows`: row number to the row's cells. In a table with a TTL, a last cell holds the log's time.
- `primary`: primary key to row number. Only the writer reads it.
- `exact-N`: key of index N to the cells wanted, or to the row number where those are long.
- `folded-N`: lower case of a key that has capitals, to that key.
- `header`: one `Header`.
"""

import struct
from hashlib import blake2b
from pathlib import Path
from typing import Any, Final

import lmdb
from msgspec import Struct, msgpack

from slsrt.core.tables import Index, Key, Stars
from slsrt.tables.report import TableStatus

KEY_BYTES: Final = 200
INLINE_BYTES: Final = 120
_HEADER: Final = b"header"
_MOST_DATABASES: Final = 1024
_NOT_MSGPACK: Final = b"\xc1"

pack: Final = msgpack.Encoder().encode
unpack: Final = msgpack.Decoder().decode
row_key: Final = struct.Struct(">Q").pack


class IndexState(Struct):
    index: Index
    stars: set[Stars] = set()
    has_clashes: bool = False
    """Whether a row hides another, which must show if the first is removed."""


class Header(Struct, kw_only=True):
    columns: tuple[str, ...]
    ignore_case: bool
    indexes: list[IndexState]
    status: TableStatus
    next_number: int = 0
    rows_offered: int = 0
    oldest_time: int | None = None


def pack_key(key: Key) -> bytes:
    """Return a key as LMDB can hold it: never empty, and hashed if it is long."""
    try:
        packed = pack(key)
    except UnicodeEncodeError:  # An event may hold half a surrogate pair, but no table does.
        return _NOT_MSGPACK
    return packed if len(packed) <= KEY_BYTES else _NOT_MSGPACK + blake2b(packed).digest()


def open_file(path: Path, **options: Any) -> lmdb.Environment:
    """No lock is needed: a file has one writer until it is published, and none after."""
    return lmdb.open(str(path), subdir=False, lock=False, max_dbs=_MOST_DATABASES, **options)


def read_header(transaction: lmdb.Transaction) -> Header:
    return msgpack.decode(transaction.get(_HEADER, b""), type=Header)


def write_header(transaction: lmdb.Transaction, header: Header) -> None:
    transaction.put(_HEADER, pack(header))
