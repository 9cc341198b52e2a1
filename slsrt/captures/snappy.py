"""Snappy. The service compresses a whole file as one block, which has no magic number.

Other programs write a run of blocks, framed in one of three ways.
"""

import io
import re
from collections.abc import Iterator
from typing import Final

from slsrt.core.units import GB, KB, MB

FRAMED: Final = b"\xff\x06\0\0sNaPpY"
JAVA: Final = b"\x82SNAPPY\0"
_JAVA_HEADER_BYTES: Final = 16
# A block is unpacked in memory. The service ships up to 256 MB of logs in one.
_MAX_BLOCK_BYTES: Final = GB
_MOST_EXPANSION: Final = 22  # Three bytes can stand for 64.
_BLOCK_START: Final = re.compile(
    rb"(?s)(?!\xef\xbb\xbf|\xff\xfe|\xfe\xff)[\x80-\xff]{1,4}[\x01-\x7f]"  # The length is no BOM.
    rb"(\xf0.|\xf4..|[%b])[\t -~\x80-\xff]{4}" % re.escape(bytes(range(12, 240, 4)))
)
# A block this short may be valid UTF-8. In a shorter one, text could be a block by chance.
_SHORT_BLOCK_BYTES: Final = range(16, 256)
_REFERENCE: Final = re.compile(rb"[\x01-\x06]")
_CONTROL: Final = re.compile(rb"[\0-\x08\x0e-\x1f]")
_SEPARATORS: Final = b"\x01\x02\x03"  # Hive writes these between cells, items and keys.


def unpack(file: io.BufferedReader) -> Iterator[bytes]:
    start = file.peek()
    if start.startswith(FRAMED):
        return _framed(file)
    if start.startswith(JAVA):
        return _java(file)
    # A block begins with a zero only if it is empty.
    return _hadoop(file) if start[0] == 0 and start[1:] else _one_block(file)


def is_one_block(start: bytes, is_whole: bool, encoding: str) -> bool:
    """Tell a file that the service shipped under a suffix of the user's own choosing.

    A block of logs is its length, some of their text as it is, and then references to that text.
    """
    sample = start[: 64 * KB]
    is_utf8 = _decodes(sample)
    if is_utf8 and not _REFERENCE.search(sample) and len(sample) not in _SHORT_BLOCK_BYTES:
        return False
    if is_whole and (text := _text_of_block(start)):
        # Tabs and line ends are valid references, so plain text counts only as one whole literal.
        # Text in GBK can be a block by chance too, but hardly one that unpacks to UTF-8.
        is_unpacked = not is_utf8 and _decodes(bytes(text))
        return is_unpacked or bool(_CONTROL.search(sample)) or start.endswith(text)
    if is_utf8 or not (_REFERENCE.search(sample) and _begins_as_block(sample)):
        return False
    has_controls = bool(_CONTROL.search(sample.translate(None, _SEPARATORS)))
    return has_controls or not _decodes(sample, encoding)


def _decodes(sample: bytes, encoding: str = "utf-8") -> bool:
    """Its last character may be cut short."""
    return "\ufffd" not in sample.decode(encoding, errors="replace")[:-1]


def _begins_as_block(sample: bytes) -> bool:
    """Whether the first reference points into the text before it, as text in GBK hardly does."""
    if not (start := _BLOCK_START.match(sample)):
        return False
    tag = start[1]
    size = 1 + (int.from_bytes(tag[1:], "little") if tag[1:] else tag[0] >> 2)
    reference = sample[start.end(1) + size :][:3]
    if len(reference) < 3:
        return True
    offsets = {1: reference[0] >> 5 << 8 | reference[1], 2: int.from_bytes(reference[1:], "little")}
    return 0 < offsets.get(reference[0] & 3, 0) <= size


def _text_of_block(data: bytes) -> memoryview | None:
    try:
        return _expand(data)
    except ValueError:
        return None


def _one_block(file: io.BufferedReader) -> Iterator[bytes]:
    size = _stated_size(file.peek())
    block, longest = bytearray(), 32 + size + size // 6  # The format allows a writer no more.
    while len(block) <= longest and (part := file.read(MB)):
        block += part
    text = _expand(block)
    del block
    for start in range(0, len(text), MB):
        yield bytes(text[start : start + MB])


def _framed(file: io.BufferedReader) -> Iterator[bytes]:
    import cramjam

    while file.peek():
        header = _take(file, 4)
        frame = header + _take(file, int.from_bytes(header[1:], "little"))
        yield bytes(cramjam.snappy.decompress(FRAMED + frame))


def _java(file: io.BufferedReader) -> Iterator[bytes]:
    while file.peek():
        length = _take(file, 4)
        if JAVA.startswith(length):
            _take(file, _JAVA_HEADER_BYTES - len(length))
        else:
            yield bytes(_expand(_take(file, int.from_bytes(length))))


def _hadoop(file: io.BufferedReader) -> Iterator[bytes]:
    while file.peek():
        missing = int.from_bytes(_take(file, 4))
        while missing > 0:
            text = _expand(_take(file, int.from_bytes(_take(file, 4))))
            missing -= len(text)
            yield bytes(text)


def _stated_size(start: bytes | bytearray) -> int:
    import cramjam

    try:
        size = cramjam.snappy.decompress_raw_len(start)
    except cramjam.DecompressionError as error:
        raise ValueError(error) from None
    if size > _MAX_BLOCK_BYTES:
        raise ValueError(
            f"a Snappy block states a length of {size // MB} MB, over the limit of "
            f"{_MAX_BLOCK_BYTES // MB} MB; if that is right, unpack it first"
        )
    return size


def _expand(block: bytes | bytearray) -> memoryview:
    import cramjam

    if (size := _stated_size(block)) > _MOST_EXPANSION * len(block):
        raise ValueError("a Snappy block is too short for the length that it states")
    text = bytearray(size)  # If cramjam itself ran out of memory, it would abort the process.
    try:
        cramjam.snappy.decompress_raw_into(block, text)
    except cramjam.DecompressionError as error:
        raise ValueError(error) from None
    return memoryview(text)


def _take(file: io.BufferedReader, size_bytes: int) -> bytes:
    # A damaged length may be gigabytes, which one read would set aside at once.
    data = bytearray()
    while len(data) < size_bytes:
        if not (part := file.read(min(MB, size_bytes - len(data)))):
            raise ValueError("it ends inside a Snappy block")
        data += part
    return bytes(data)
