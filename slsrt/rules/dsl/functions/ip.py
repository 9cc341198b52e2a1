"""IP address functions. Each gives `default` for an address that it cannot read."""

import functools
from ipaddress import IPv4Address
from socket import AF_INET, inet_pton
from typing import Annotated, Any, NamedTuple

from slsrt.core.examples import Example
from slsrt.rules.dsl.declarations.parameters import Integer, one_or_list, to_integer
from slsrt.rules.dsl.declarations.registry import Convert, function
from slsrt.rules.dsl.declarations.values import Text

# A range of two IPv6 addresses, each written in full, is shorter.
_LONGEST_BLOCK = 100


class _AddressRange(NamedTuple):
    version: int
    first: int
    last: int


def _parse(text: str) -> Any:
    """Read an address, a range or a CIDR block, whose host bits may be set."""
    from IPy import IP

    text = text.strip()
    # IPy would build a mask of any number of bits.
    prefix = text.partition("/")[2]
    if len(text) > _LONGEST_BLOCK or (len(prefix) > 3 and "." not in prefix):
        raise ValueError("not an IP address")
    return IP(text, make_net=True)


def _plain_ipv4(text: str) -> int | None:
    """Read the usual four numbers, in a twentieth of the time that IPy takes."""
    try:
        return int.from_bytes(inet_pton(AF_INET, text))
    except (OSError, ValueError):
        return None


def _span(text: str) -> _AddressRange | None:
    return _remembered_span(text) if len(text) <= _LONGEST_BLOCK else None


@functools.lru_cache(maxsize=4096)
def _remembered_span(text: str) -> _AddressRange | None:
    try:
        block = _parse(text)
    except ValueError:
        return None
    return _AddressRange(block.version(), block.int(), block.int() + block.len() - 1)


def _to_spans(value: object) -> list[_AddressRange] | None:
    """Read a block or a list of them. Give None unless all can be read."""
    try:
        blocks = one_or_list(value)
    except ValueError:
        return None
    spans = [span for block in blocks if (span := _span(str(block)))]
    return spans if len(spans) == len(blocks) else None


@function(
    Example('ip_cidrmatch("10.0.0.0/8", v("ip"))', "true", {"ip": "10.20.30.40"}),
    Example('ip_cidrmatch(["10.0.0.0/8", "fc00::/7"], v("ip"))', "false", {"ip": "2001:db8::1"}),
    Example('ip_cidrmatch("10.0.0.0/8", v("ip"), default="n/a")', "n/a", {"ip": "-"}),
    spl="addresses.is_within",
    inferred="A list of blocks is accepted too.",
    disputed="The parameter table gives `default` for an address outside the block, but the "
    "example gives false. The example is followed.",
)
def ip_cidrmatch(
    cidr_subnet: Annotated[list[_AddressRange] | None, Convert(_to_spans)],
    ip: Text,
    default: Any = "",
) -> Any:
    """Whether an address is in a CIDR block."""
    number = _plain_ipv4(ip)
    address = _span(ip) if number is None else (4, number, number)
    if cidr_subnet is None or address is None:
        return default
    version, first, last = address
    for block_version, start, end in cidr_subnet:
        if start <= first and last <= end and block_version == version:
            return True
    return False


@function(
    Example('ip_version("2001:db8::7")', "IPv6"),
    Example('ip_version("localhost")', ""),
    inferred="Addresses are read as the IPy library reads them, here and in the other ip_ "
    "functions: `10.1` is 10.1.0.0.",
)
def ip_version(ip: Text, default: Any = "") -> Any:
    """`IPv4` or `IPv6`."""
    if _plain_ipv4(ip) is not None:
        return "IPv4"
    address = _span(ip)
    return f"IPv{address.version}" if address else default


@function(
    Example('ip_type("172.20.0.5")', "private"),
    inferred="The labels are those of the IPy library, which fit the examples.",
)
def ip_type(ip: Text, default: Any = "") -> Any:
    """The kind of address, such as private, public, loopback or reserved."""
    if (number := _plain_ipv4(ip)) is not None:
        for shift, prefix, label in _ipv4_types():
            if number >> shift == prefix:
                return label
    try:
        return _parse(ip).iptype().lower()
    except ValueError:
        return default


@functools.cache
def _ipv4_types() -> list[tuple[int, int, str]]:
    """Return IPy's table, from the longest prefix down, each with the bits that follow it."""
    from IPy import IPv4ranges

    return sorted((32 - len(bits), int(bits, 2), kind.lower()) for bits, kind in IPv4ranges.items())


@function(
    Example('ip_makenet("10.1.2.3", "255.255.0.0")', "10.1.0.0/16"),
    Example('ip_makenet("10.0.0.0-10.0.0.127")', "10.0.0.0/25"),
)
def ip_makenet(ip: Text, subnet_mask: Any = None, default: Any = "") -> Any:
    """The CIDR block of an address and a mask, or of a range."""
    try:
        return str(_parse(ip if subnet_mask in (None, "") else f"{ip}/{subnet_mask}"))
    except ValueError:
        return default


@function(
    Example('ip_to_format("10.8.0.0/30", 2)', "10.8.0.0/255.255.255.252"),
    Example('ip_to_format("10.8.0.0/30", 3)', "10.8.0.0-10.8.0.3"),
)
def ip_to_format(cidr_subnet: Text, want_prefix_len: Integer = 0, default: Any = "") -> Any:
    """A block as it is (0), with a prefix length (1), with a netmask (2) or as a range (3)."""
    if want_prefix_len not in range(4):
        return default
    try:
        block = _parse(cidr_subnet)
    except ValueError:
        return default
    return block.strNormal(want_prefix_len) if want_prefix_len else cidr_subnet


@function(
    Example('ip_overlaps("10.0.0.0/8", "10.9.0.0/16")', "1"),
    Example('ip_overlaps("10.9.0.0/16", "10.0.0.0/8")', "-1"),
    Example('ip_overlaps("10.0.0.0/8", "11.0.0.0/8")', "0"),
)
def ip_overlaps(cidr_subnet: Text, cidr_subnet2: Text, default: Any = "") -> Any:
    """1 if the second block starts inside the first, -1 if the reverse holds, or else 0."""
    one, two = _span(cidr_subnet), _span(cidr_subnet2)
    if one is None or two is None:
        return default
    if one.version != two.version or one.last < two.first or two.last < one.first:
        return 0
    return 1 if one.first <= two.first else -1


@function(
    Example('ip2long("192.0.2.1")', "3221225985"),
    Example('ip2long("::1", default="none")', "none"),
    spl="addresses.to_number",
    disputed='The example passes the default "ignore" and gets 0. The description is followed.',
)
def ip2long(value: Text, default: Any = 0) -> Any:
    """An IPv4 address as an integer."""
    number = _plain_ipv4(value)
    return default if number is None else number


@function(Example('long2ip("3221225985")', "192.0.2.1"))
def long2ip(value: Any, default: Any = "") -> Any:
    """An integer as an IPv4 address."""
    try:
        return str(IPv4Address(to_integer(value)))
    except (TypeError, ValueError):
        return default
