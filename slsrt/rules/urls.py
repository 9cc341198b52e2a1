"""Taking URLs apart as `urllib.parse` does, with a quicker way for the usual ones."""

import binascii
import re
from urllib.parse import unquote, urlsplit, uses_params

# This is what comes before the path. It declines whatever `urlsplit` would change or check.
_usual_start = re.compile(r"([a-z]++)://([-.:@\w]*+)(?![^/?#])|(?=/(?!/))", re.ASCII).match
find_bad_escape = re.compile(r"%(?![0-9A-Fa-f]{2})").search


def url_parts(url: str, scheme: str = "", allow_fragments: bool = True) -> dict[str, str]:
    """What `urlparse` gives, by name."""
    is_plain = "\t" not in url and "\n" not in url and "\r" not in url
    if is_plain and allow_fragments and not scheme and (start := _usual_start(url)):
        scheme, netloc = start.groups("")
        rest, _, fragment = url[start.end() :].partition("#")
        path, _, query = rest.partition("?")
    else:
        scheme, netloc, path, query, fragment = urlsplit(url, scheme, bool(allow_fragments))
    params = ""
    if ";" in path and scheme in uses_params and (at := path.find(";", path.rfind("/") + 1)) >= 0:
        path, params = path[:at], path[at + 1 :]
    return {
        "scheme": scheme,
        "netloc": netloc,
        "path": path,
        "params": params,
        "query": query,
        "fragment": fragment,
    }


def percent_decoded(text: str) -> str:
    """What `unquote` gives."""
    if "%" not in text:
        return text
    return unquote(text) if find_bad_escape(text) else without_escapes(text)


def without_escapes(text: str) -> str:
    """Once each % is known to be sound, this is quoted-printable, which is decoded in C."""
    if "%" not in text:
        return text
    quoted = text.replace("=", "%3D").replace("%", "=")
    try:
        return binascii.a2b_qp(quoted.encode()).decode("utf-8", "replace")
    except UnicodeEncodeError:  # The text holds half a surrogate pair.
        return unquote(text)
