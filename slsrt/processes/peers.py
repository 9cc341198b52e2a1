"""Which user of this machine is at the other end of a connection. Loopback is open to them all."""

import os
import socket
import struct
from ipaddress import ip_address
from typing import Any, Final, TypeAlias

Address: TypeAlias = tuple[Any, ...]
"""It starts with a host and a port, as a socket gives it."""

# These are from Linux's sock_diag(7). Its table in /proc would take a scan for each connection.
_NETLINK_SOCK_DIAG: Final = 4
_SOCK_DIAG_BY_FAMILY: Final = 20
_NLM_F_REQUEST: Final = 1
_HEADER: Final = struct.Struct("=IHH8x")
_QUERY: Final = struct.Struct("!BB2x4sHH16s16s4x8s")
_ANY_STATE: Final = b"\xff" * 4
_NO_COOKIE: Final = b"\xff" * 8
_USER_AND_INODE: Final = struct.Struct("=64xII")


def is_another_user(client: Address, server: Address) -> bool:
    """Root does not count, as it can read this process's memory, nor does whoever ran `sudo`."""
    user = _user_of(client, server)
    return user not in (None, 0, os.geteuid()) and str(user) != os.environ.get("SUDO_UID")


def _user_of(client: Address, server: Address) -> int | None:
    """Return None if the client is elsewhere or has gone, or if the system will not say."""
    try:
        own, other = ip_address(client[0]), ip_address(server[0])
        family = socket.AF_INET if own.version == 4 else socket.AF_INET6
        ends = client[1], server[1], own.packed, other.packed
        query = _QUERY.pack(family, socket.IPPROTO_TCP, _ANY_STATE, *ends, _NO_COOKIE)
        header = _HEADER.pack(_HEADER.size + len(query), _SOCK_DIAG_BY_FAMILY, _NLM_F_REQUEST)
        with socket.socket(socket.AF_NETLINK, socket.SOCK_DGRAM, _NETLINK_SOCK_DIAG) as kernel:
            kernel.send(header + query)
            reply = kernel.recv(4096)
    except (OSError, AttributeError):  # Only Linux has AF_NETLINK.
        return None
    if _HEADER.unpack_from(reply)[1] != _SOCK_DIAG_BY_FAMILY:
        return None
    user, inode = _USER_AND_INODE.unpack_from(reply, _HEADER.size)
    return user if inode else None
