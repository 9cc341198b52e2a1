"""Encoding and hash functions."""

import hashlib
import zlib
from base64 import b64encode, urlsafe_b64encode
from typing import Annotated, Any, TypeAlias
from urllib.parse import quote_from_bytes

from slsrt.core.examples import Example, ExpectedFate
from slsrt.rules.dsl.declarations.parameters import (
    Binary,
    BinaryFormat,
    CodecName,
    Errors,
    PresentText,
    decode_base64,
    decode_text,
    one_of,
    read_bytes,
    require_bytes,
)
from slsrt.rules.dsl.declarations.registry import function
from slsrt.rules.dsl.declarations.values import Text
from slsrt.rules.limits import check_size
from slsrt.rules.urls import percent_decoded

Base64Format: TypeAlias = Annotated[str, one_of("RFC3548", "RFC4648")]

_DIGESTS = {
    "SHA1": hashlib.sha1,
    "SHA224": hashlib.sha224,
    "SHA256": hashlib.sha256,
    "SHA384": hashlib.sha384,
    "SHA512": hashlib.sha512,
}


@function(
    Example('bin2hex(str_encode("中", "gbk"))', "d6d0"),
    Example('str_encode("5 €", "ascii", errors="replace")', "5 ?"),
    Example('op_len(str_encode("5 €"))', "5"),
    spl="strings.encode",
)
def str_encode(value: Text, encoding: CodecName = "utf8", errors: Errors = "ignore") -> bytes:
    """Text as bytes. `errors` is ignore, strict, replace or xmlcharrefreplace."""
    return value.encode(encoding, errors)


@function(
    Example(r'str_decode(b"\xd6\xd0", "gbk")', "中"),
    Example('str_decode(base64_decoding(v("name")))', "mei", {"name": "bWVp"}),
    Example('str_decode(v("name"))', ExpectedFate.FAILS, {"name": "text"}),
    spl="strings.decode",
)
def str_decode(value: Any, encoding: CodecName = "utf8", errors: Errors = "ignore") -> str:
    """Bytes as text. `errors` is ignore, strict or replace."""
    return decode_text(require_bytes(value), encoding, errors)


@function(
    Example('url_encoding("a b/é")', "a%20b%2F%C3%A9"),
    spl="strings.url_encode",
    inferred="A space becomes `%20`.",
)
def url_encoding(value: Binary) -> str:
    """Percent-encode all but letters, digits and `_.-~`."""
    quoted = quote_from_bytes(value, safe="")
    check_size(len(quoted), "the encoded text")
    return quoted


@function(
    Example('url_decoding("c++%20%C3%A9")', "c++ é"),
    spl="strings.url_decode",
    inferred="A plus sign is kept.",
)
def url_decoding(value: PresentText) -> str:
    """Decode percent escapes as UTF-8."""
    return percent_decoded(value)


@function(
    Example('base64_encoding("ok?>")', "b2s/Pg=="),
    Example('base64_encoding("ok?>", format="RFC4648")', "b2s_Pg=="),
    spl="strings.to_base64",
    inferred="RFC4648 uses the URL-safe alphabet.",
)
def base64_encoding(value: Binary, format: Base64Format = "RFC3548") -> str:
    """Text or bytes in Base64. The format is RFC3548 or RFC4648."""
    check_size(len(value) * 4 // 3, "the encoded text")
    return (urlsafe_b64encode if format == "RFC4648" else b64encode)(value).decode()


@function(
    Example('base64_decoding("b2s/Pg==")', "ok?>"),
    Example('base64_decoding("b2s_Pg", format="RFC4648")', "ok?>"),
    spl="strings.from_base64",
    inferred="RFC4648 also reads the URL-safe alphabet.",
)
def base64_decoding(value: Binary, format: Base64Format = "RFC3548") -> bytes:
    """The bytes that Base64 text spells. With RFC4648, the padding may be missing."""
    if format == "RFC4648":
        value = value.replace(b"-", b"+").replace(b"_", b"/") + b"=="
    return decode_base64(value)


@function(Example('html_encoding("a<b & c")', "a&lt;b &amp; c"))
def html_encoding(value: PresentText) -> str:
    """Escape `&`, `<`, `>` and quotes."""
    import html

    escaped = html.escape(value)
    check_size(len(escaped), "the escaped text")
    return escaped


@function(Example('html_decoding("&copy; &#20013;")', "© 中"))
def html_decoding(value: PresentText) -> str:
    """Decode HTML character references."""
    import html

    return html.unescape(value)


@function(Example('md5_encoding("abc")', "900150983cd24fb0d6963f7d28e17f72"), spl="strings.md5")
def md5_encoding(
    value: Binary, format: Annotated[str, one_of("hex", "binary")] = "hex"
) -> str | bytes:
    """The MD5 digest, in hex or as binary."""
    digest = hashlib.md5(value, usedforsecurity=False)
    return digest.hexdigest() if format == "hex" else digest.digest()


@function(
    Example('sha1_encoding("abc")', "a9993e364706816aba3e25717850c26c9cd0d89d"),
    Example('op_slice(sha1_encoding("abc", format="SHA256"), 16)', "ba7816bf8f01cfea"),
    spl="strings.digest",
)
def sha1_encoding(
    value: Binary,
    format: Annotated[str, one_of(*_DIGESTS)] = "SHA1",
) -> str:
    """The digest in hex, by SHA1, SHA224, SHA256, SHA384 or SHA512."""
    return _DIGESTS[format](value, usedforsecurity=False).hexdigest()


@function(
    Example('crc32_encoding("123456789")', "3421780262"),
    Example('crc32_encoding("00", input_format="hex")', "3523407757"),
    spl_instead="use md5_encoding, if any hash will do",
    inferred="The parameters are those of another vendor's manual for the same language.",
    disputed="One example there is not the CRC-32 of its input. The others are followed.",
)
def crc32_encoding(
    data: Any, input_format: BinaryFormat = "raw", input_encoding: CodecName = "utf-8"
) -> int:
    """The CRC-32 of data that is raw, or spelt in hex or base64."""
    return zlib.crc32(read_bytes(data, input_format, input_encoding))
