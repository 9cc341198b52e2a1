"""Bits, bytes and hashes."""

import base64
import binascii
import hashlib
import hmac
import zlib

from slsrt.core.examples import Example
from slsrt.rules.limits import VALUE_BYTES, check_size
from slsrt.rules.spl.errors import EvaluationError
from slsrt.rules.spl.registry import function
from slsrt.rules.spl.terms import Inline

_BITWISE = "(bigint, bigint) -> bigint"
_SHIFT_WITHIN = "(bigint, bigint, bigint) -> bigint"
_GZIP = 16 + zlib.MAX_WBITS


@function(_BITWISE, Example("bit_count(-1, 16)", "16"))
def bit_count(x: int, bits: int) -> int:
    """Count the ones in `x`, as a two's complement integer of so many bits."""
    if not 2 <= bits <= 64 or not -(1 << bits - 1) <= x < 1 << bits - 1:
        raise EvaluationError("bit_count needs a number that fits in 2 to 64 bits")
    return (x % (1 << bits)).bit_count()


@function(_BITWISE, Example("bitwise_and(12, 10)", "8"))
def bitwise_and(a: int, b: int) -> int:
    """Keep the bits that are set in both."""
    return a & b


@function(_BITWISE, Example("bitwise_or(12, 10)", "14"))
def bitwise_or(a: int, b: int) -> int:
    """Keep the bits that are set in either."""
    return a | b


@function(_BITWISE, Example("bitwise_xor(12, 10)", "6"))
def bitwise_xor(a: int, b: int) -> int:
    """Keep the bits that differ."""
    return a ^ b


@function("(bigint) -> bigint", Example("bitwise_not(12)", "-13"))
def bitwise_not(x: int) -> int:
    """Flip every bit."""
    return ~x


def _shift(count: int) -> int:
    if count < 0:
        raise EvaluationError("a shift cannot be negative")
    return min(count, 64)


def _signed(x: int) -> int:
    return (x + 2**63) % 2**64 - 2**63


def _low_bits(x: int, bits: int) -> int:
    if not 2 <= bits <= 64:
        raise EvaluationError("the width must be from 2 to 64 bits")
    return x % (1 << bits)


@function(_BITWISE, Example("bitwise_left_shift(3, 62)", "-4611686018427387904"))
def bitwise_left_shift(x: int, count: int) -> int:
    """Shift left, within 64 bits."""
    return _signed(x << _shift(count))


@function(_BITWISE, Example("bitwise_right_shift(-1, 60)", "15"))
def bitwise_right_shift(x: int, count: int) -> int:
    """Shift right, and fill with zeros."""
    return bitwise_logical_shift_right(x, count, 64)


@function(
    _BITWISE,
    Example("bitwise_right_shift_arithmetic(-16, 2)", "-4"),
    names=("bitwise_right_shift_arithmetic", "bitwise_arithmetic_shift_right"),
)
def bitwise_right_shift_arithmetic(x: int, count: int) -> int:
    """Shift right, and keep the sign."""
    return x >> _shift(count)


@function(_SHIFT_WITHIN, Example("bitwise_shift_left(7, 2, 4)", "12"))
def bitwise_shift_left(x: int, count: int, bits: int) -> int:
    """Shift left, within so many bits."""
    return _signed(_low_bits(x << _shift(count), bits))


@function(_SHIFT_WITHIN, Example("bitwise_logical_shift_right(-1, 2, 8)", "63"))
def bitwise_logical_shift_right(x: int, count: int, bits: int) -> int:
    """Shift right within so many bits, and fill with zeros."""
    return _signed(_low_bits(x, bits) >> _shift(count))


@function(
    "(varbinary) -> varchar",
    Example("to_hex(to_utf8('ok'))", "6F6B"),
    inline=Inline("{0}.hex().upper()", f"len({{0}}) <= {VALUE_BYTES // 2}"),
)
def to_hex(data: bytes) -> str:
    """Write bytes as upper-case hex digits."""
    check_size(2 * len(data), "the hex text")
    return data.hex().upper()


@function("(varchar) -> varbinary", Example("from_utf8(from_hex('6f6b'))", "ok"))
def from_hex(text: str) -> bytes:
    """Read hex digits."""
    try:
        return binascii.unhexlify(text)
    except ValueError:
        raise EvaluationError("the text is not pairs of hex digits") from None


@function("(varbinary) -> varchar", Example("to_base64(to_utf8('ok'))", "b2s="))
def to_base64(data: bytes) -> str:
    """Write bytes in Base64."""
    check_size(len(data) * 4 // 3, "the Base64 text")
    return binascii.b2a_base64(data, newline=False).decode()


@function("(varchar) -> varbinary", Example("from_utf8(from_base64('b2s'))", "ok"))
def from_base64(text: str) -> bytes:
    """Read Base64, with or without its padding."""
    try:
        return base64.b64decode(text + "=" * (-len(text) % 4), validate=True)
    except ValueError:
        raise EvaluationError("the text is not Base64") from None


def _declare_digests(algorithm: str, title: str, digest_start: str, hmac_start: str) -> None:
    construct = getattr(hashlib, algorithm)

    def digest(data: bytes) -> bytes:
        result: bytes = construct(data).digest()
        return result

    def keyed_digest(data: bytes, key: bytes) -> bytes:
        return hmac.digest(key, data, algorithm)

    digest.__doc__ = f"Give the {title} digest."
    keyed_digest.__doc__ = f"Give the HMAC with {title}."
    function(
        "(varbinary) -> varbinary",
        Example(f"substr(to_hex({algorithm}(to_utf8('ok'))), 1, 8)", digest_start),
        names=(algorithm,),
    )(digest)
    function(
        "(varbinary, varbinary) -> varbinary",
        Example(f"substr(to_hex(hmac_{algorithm}(to_utf8('ok'), to_utf8('k'))), 1, 8)", hmac_start),
        names=(f"hmac_{algorithm}",),
    )(keyed_digest)


_declare_digests("md5", "MD5", "444BCB3A", "0B143BCE")
_declare_digests("sha1", "SHA-1", "7A85F476", "4BF5DDF7")
_declare_digests("sha256", "SHA-256", "2689367B", "45F267F0")
_declare_digests("sha512", "SHA-512", "9FBBBB5A", "2A595B7F")


@function("(varbinary) -> varbinary", Example("to_hex(xxhash64(to_utf8('')))", "EF46DB3751D8E999"))
def xxhash64(data: bytes) -> bytes:
    """Give the 64-bit xxHash, high byte first."""
    import xxhash

    return xxhash.xxh64_digest(data)


@function("(varbinary) -> bigint", Example("crc32(to_utf8('123456789'))", "3421780262"))
def crc32(data: bytes) -> int:
    """Give the CRC-32."""
    return zlib.crc32(data)


@function("(varchar) -> varbinary", Example("substr(to_hex(gzip_compress('ok')), 1, 4)", "1F8B"))
def gzip_compress(text: str) -> bytes:
    """Compress text."""
    return zlib.compress(text.encode(), wbits=_GZIP)


@function("(varbinary) -> varchar", Example("gzip_decompress(gzip_compress('ok'))", "ok"))
def gzip_decompress(data: bytes) -> str:
    """Decompress text."""
    stream = zlib.decompressobj(_GZIP)
    try:
        plain = stream.decompress(data, VALUE_BYTES + 1)
    except zlib.error:
        raise EvaluationError("the bytes are not gzip") from None
    check_size(len(plain), "the decompressed text")
    if not stream.eof:
        raise EvaluationError("the gzip data is cut short")
    return plain.decode(errors="replace")
