"""What the Host header says: which project is meant, and whether a web page may be asking."""

import re
from collections.abc import Mapping
from http import HTTPStatus
from typing import Final

from slsrt.logstores.http.errors import ApiError

# What is left of a Host that names no project: an address, a bare name, a cloud endpoint, or the
# endpoint that the banner gives to Terraform.
_SERVER: Final = (
    r"\d+\.\d+\.\d+\.\d+|\[[0-9a-f:.]+\]|[^.]*|[^.]+\.(?:log|sls)\.aliyuncs\.com|http\.test"
)

# Names that nobody can register, and so that no web site can point at this machine.
_PRIVATE = re.compile(r"[^.]*|.*[.@](?:\d+|\[.*\]|localhost|internal|test)")


def project_of(host: str) -> str:
    name = _without_port(host).removeprefix("@")  # An SDK with no proxy sends the @.
    return "" if re.fullmatch(_SERVER, name) else name.partition(".")[0]


def refuse_browsers(headers: Mapping[str, str], *, proxied: bool) -> None:
    """Guard a server that has no keys from the pages that its owner visits.

    A page on another site gives itself away by its Origin. One that has pointed its own name at
    this machine does so by its Host, and cannot send a proxy-style request line.
    """
    if "origin" in headers:
        reason = "requests from web pages are refused"
    elif not proxied and not _PRIVATE.fullmatch(_without_port(headers.get("host", ""))):
        reason = "a server with no keys answers only to local names, or as a proxy"
    else:
        return
    raise ApiError("Forbidden", reason, HTTPStatus.FORBIDDEN)


def _without_port(host: str) -> str:
    return re.sub(r":\d*$", "", host.lower())
