"""Taking URLs apart as `urllib.parse` does, with a quicker way for the usual ones."""

import binascii
import re
from urllib.parse import unquote, urlparse

# It declines whatever `urlparse` would change or check, and a path with parameters.
_usual_url = re.compile(
    r"(?:([a-z]++)://([-.:@\w]*+)|(?=/(?!/)))"
    r"(/[^?#;]*+|)(?:\?([^#]*+)|)(?:#(.*+)|)",
    re.ASCII,
).fullmatch
find_bad_escape = re.compile(r"%(?![0-9A-Fa-f]{2})").search


def url_parts(url: str, scheme: str = "", allow_fragments: bool = True) -> dict[str, str]:
    """What `urlparse` gives, by name."""
    is_plain = "\t" not in url and "\n" not in url and "\r" not in url
    if is_plain and allow_fragments and (found := _usual_url(url)):
        own_scheme, netloc, path, query, fragment = found.groups("")
        if own_scheme or not scheme:
            return {
                "scheme": own_scheme,
                "netloc": netloc,
                "path": path,
                "params": "",
                "query": query,
                "fragment": fragment,
            }
    return urlparse(url, scheme, bool(allow_fragments))._asdict()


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
