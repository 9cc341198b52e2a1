"""Telling a compressed file by its start or its name, and unpacking it."""

import importlib
import io
from collections.abc import Callable, Iterator
from functools import partial
from typing import Final, NamedTuple, TypeAlias

from slsrt.captures import snappy
from slsrt.core.units import MB

Unpack: TypeAlias = Callable[[io.BufferedReader], Iterator[bytes]]
"""It yields what a file holds, in blocks of any size."""


class _Codec(NamedTuple):
    unpack: Unpack
    suffixes: tuple[str, ...]
    magic: bytes | tuple[bytes, ...]


def _unpack_with(module: str, file: io.BufferedReader) -> Iterator[bytes]:
    with importlib.import_module(module).open(file, "rb") as archive:
        yield from iter(partial(archive.read, MB), b"")


_CODECS: Final = (
    _Codec(partial(_unpack_with, "gzip"), (".gz", ".gzip"), b"\x1f\x8b"),
    _Codec(partial(_unpack_with, "slsrt.core.zstd"), (".zst", ".zstd"), b"\x28\xb5\x2f\xfd"),
    _Codec(partial(_unpack_with, "lz4.frame"), (".lz4",), b"\x04\x22\x4d\x18"),
    _Codec(partial(_unpack_with, "bz2"), (".bz2",), b"BZh91AY&SY"),
    _Codec(partial(_unpack_with, "lzma"), (".xz",), b"\xfd7zXZ\x00"),
    _Codec(snappy.unpack, (".snappy", ".sz"), (snappy.FRAMED, snappy.JAVA)),
)


def find_codec(name: str, start: bytes, is_whole: bool, encoding: str) -> Unpack | None:
    """`is_whole` says that `start` is all of the file."""
    by_magic = (codec.unpack for codec in _CODECS if start.startswith(codec.magic))
    by_suffix = (codec.unpack for codec in _CODECS if name.lower().endswith(codec.suffixes))
    unmarked = snappy.unpack if snappy.is_one_block(start, is_whole, encoding) else None
    return next(by_magic, None) or next(by_suffix, None) or unmarked
