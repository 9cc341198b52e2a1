"""URLs."""

import functools
import re
from urllib.parse import quote_plus

from slsrt.core.examples import Example
from slsrt.rules.limits import check_size
from slsrt.rules.spl.errors import EvaluationError
from slsrt.rules.spl.registry import function
from slsrt.rules.urls import find_bad_escape, without_escapes

_PART = "(varchar) -> varchar"
_GIVEN = {"url": "https://shop.example:8443/my%20cart?item=tea+pot&n=2#total"}
_URL = re.compile(
    r"(?:(?P<protocol>[A-Za-z][A-Za-z0-9+.-]*+):)?"
    r"(?://(?:[^/?#@]*+@)?(?P<host>\[[^\]]*+\]|[^/?#:]*+)(?::(?P<port>[0-9]{0,18}))?(?![^/?#]))?"
    r"(?P<path>[^?#]*+)(?:\?(?P<query>[^#]*+))?(?:#(?P<fragment>.*+))?"
)
_SPACE_OR_CONTROL = re.compile(r"[\x00-\x20]")


@function(_PART, Example("url_encode('tea pot/2')", "tea+pot%2F2"))
def url_encode(text: str) -> str:
    """Escape text for a query string. A space becomes `+`."""
    encoded = quote_plus(text, safe="*").replace("~", "%7E")
    check_size(len(encoded), "the encoded text")
    return encoded


@function(_PART, Example("url_decode('tea+pot%2F2')", "tea pot/2"))
def url_decode(text: str) -> str:
    """Undo `url_encode`."""
    if find_bad_escape(text):
        raise EvaluationError("a % in the text is not followed by two hex digits")
    return without_escapes(text.replace("+", " "))


# A script tends to take several parts from one URL.
@functools.lru_cache(maxsize=4)
def _parse(url: str) -> re.Match[str] | None:
    if (" " in url or not url.isprintable()) and _SPACE_OR_CONTROL.search(url):
        return None
    return None if "%" in url and find_bad_escape(url) else _URL.fullmatch(url)


def _part(url: str, name: str) -> str | None:
    found = _parse(url)
    return None if found is None else found[name] or ""


def _decoded_part(url: str, name: str) -> str | None:
    part = _part(url, name)
    return part and without_escapes(part)


@function(
    _PART,
    Example("url_extract_protocol(url)", "https", _GIVEN),
    inferred="In this family a missing part is empty, and a URL with a space or a bad % is null.",
)
def url_extract_protocol(url: str) -> str | None:
    """Give the scheme."""
    return _part(url, "protocol")


@function(_PART, Example("url_extract_host(url)", "shop.example", _GIVEN))
def url_extract_host(url: str) -> str | None:
    """Give the host."""
    return _part(url, "host")


@function("(varchar) -> bigint", Example("url_extract_port(url)", "8443", _GIVEN))
def url_extract_port(url: str) -> int | None:
    """Give the port, or null if none is written."""
    port = _part(url, "port")
    return int(port) if port else None


@function(_PART, Example("url_extract_path(url)", "/my cart", _GIVEN))
def url_extract_path(url: str) -> str | None:
    """Give the path, decoded."""
    return _decoded_part(url, "path")


@function(_PART, Example("url_extract_query(url)", "item=tea+pot&n=2", _GIVEN))
def url_extract_query(url: str) -> str | None:
    """Give what follows the `?`, decoded."""
    return _decoded_part(url, "query")


@function(_PART, Example("url_extract_fragment(url)", "total", _GIVEN))
def url_extract_fragment(url: str) -> str | None:
    """Give what follows the `#`, decoded."""
    return _decoded_part(url, "fragment")


@function(
    "(varchar, varchar) -> varchar",
    Example("url_extract_parameter(url, 'item')", "tea pot", _GIVEN),
)
def url_extract_parameter(url: str, name: str) -> str | None:
    """Give the first value of a query parameter, decoded, or null."""
    if name not in url:
        return None
    for pair in (_part(url, "query") or "").split("&"):
        key, _, value = pair.partition("=")
        if pair and key == name:
            return without_escapes(value.replace("+", " "))
    return None
