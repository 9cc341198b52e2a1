"""The proxies that the environment names."""

from typing import NamedTuple
from urllib.parse import unquote_to_bytes

import urllib3

from slsrt.core.endpoints import Endpoint
from slsrt.core.errors import ConfigError


class Proxy(NamedTuple):
    endpoint: Endpoint
    login: dict[str, str]
    """These headers go with each request to it."""


def parse_proxy(text: str) -> Proxy:
    """Read `[SCHEME://][USER:PASSWORD@]HOST[:PORT]`. An error never quotes the password."""
    try:
        url = urllib3.util.parse_url(text if "://" in text else f"http://{text}")
        auth = url.auth and unquote_to_bytes(url.auth).decode("latin-1")  # It is sent as Latin-1.
    except ValueError:
        raise ConfigError("a proxy in the environment is no URL") from None
    login = urllib3.make_headers(proxy_basic_auth=auth)
    port = url.port or (443 if url.scheme == "https" else 80)
    return Proxy(Endpoint((url.host or "").strip("[]"), port, url.scheme or ""), login)
