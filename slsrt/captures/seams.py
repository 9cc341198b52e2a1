"""Removing what is left where logs were joined: byte order marks, and runs of NULs.

`cat` leaves the first. The second comes of truncating a file that a program still writes, or of a
power cut, and may be gigabytes long.
"""

import re
from collections import deque
from typing import Final

_HOLE: Final = bytes(16)
"""Inside a line, fewer NULs than these are taken for data."""
_FILLER: Final = re.compile(rb"(?:\0++|\xef\xbb\xbf)*+")
_BOM_LINE: Final = re.compile(rb"\n\xef\xbb\xbf")
_FIRST_HOPS: Final = 32
_BYTES_WORTH_A_HOP: Final = 1024
_SEAM: Final = re.compile(rb"\n(?:\0|\xef\xbb\xbf)|\0{%d}" % len(_HOLE))
_UNDECIDED: Final = re.compile(rb"(?:\0{1,%d}|\xef\xbb?)\Z" % (len(_HOLE) - 1))


class SeamRemover:
    """What it gives does not depend on how the text is divided into blocks."""

    def __init__(self) -> None:
        self.has_changed_text = False
        self.added_line_ends: deque[int] = deque()
        """The offsets, in what was given, of line ends that stand for a hole inside a line."""
        self._held = b""
        self._is_at_line_start = True
        self._is_in_hole = False
        self._given_bytes = 0

    def clean(self, block: bytes, is_last: bool) -> bytes:
        block, self._held = self._held + block, b""
        parts: list[bytes] = []
        may_have_seams = b"\0" in block or has_bom_line(block)
        position = 0
        while True:
            if self._is_at_line_start or self._is_in_hole:
                filler = _FILLER.match(block, position)
                if filler and filler.end() > position:
                    position, self.has_changed_text = filler.end(), True
            if not (seam := may_have_seams and _SEAM.search(block, position)):
                break
            is_hole = not seam[0].startswith(b"\n")
            self._give(block[position : seam.start() + (not is_hole)], parts)
            position, self._is_in_hole = seam.start() + (not is_hole), is_hole
        end = len(block)
        if not is_last and (tail := _UNDECIDED.search(block, max(position, end - len(_HOLE)))):
            end, self._held = tail.start(), tail[0]
        self._give(block[position:end], parts)
        return b"".join(parts)

    def _give(self, text: bytes, parts: list[bytes]) -> None:
        if not text:
            return
        if self._is_in_hole and not text.startswith((b"\n", b"\r")):
            # The line before the hole was cut off, and what follows is another.
            self.added_line_ends.append(self._given_bytes)
            text = b"\n" + text
        parts.append(text)
        self._given_bytes += len(text)
        self._is_at_line_start, self._is_in_hole = text.endswith(b"\n"), False


def has_bom_line(block: bytes) -> bool:
    """Say whether a byte order mark follows a line end.

    Hopping from one of its first bytes to the next is far quicker than the regex, unless they are
    close together. Full-width punctuation begins with that byte too.
    """
    position, hops = 1, 0
    while (position := block.find(b"\xef", position)) > 0:
        if hops > _FIRST_HOPS + position // _BYTES_WORTH_A_HOP:
            return bool(_BOM_LINE.search(block, position - 1))
        if _BOM_LINE.match(block, position - 1):
            return True
        position, hops = position + 1, hops + 1
    return False
