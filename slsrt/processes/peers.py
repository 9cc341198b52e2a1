"""Which user of this machine is at the other end of a connection. Loopback is open to them all."""

import os
import socket
import struct
from ipaddress import ip_address
from typing import Any, Final, NamedTuple

# These are from Linux's sock_diag(7). Its table in /proc would take a scan for each connection.
_NETLINK_SOCK_DIAG: Final = 4
_SOCK_DIAG_BY_FAMILY: Final = 20
_NLM_F_REQUEST: Final = 1
_HEADER: Final = struct.Struct("=IHH8x")
_QUERY: Final = struct.Struct("!BB2x4sHH16s16s4s8s")
_ANY_STATE: Final = b"\xff" * 4
_LOOPBACK: Final = struct.pack("=I", 1)  # With no interface, a socket bound to it is not found.
_NO_COOKIE: Final = b"\xff" * 8
_USER_AND_INODE: Final = struct.Struct("=64xII")


class _Owner(NamedTuple):
    user: int
    inode: int
    """It is 0 once the socket is closed, and `user` then means nothing."""


def may_be_another_user(connection: socket.socket) -> bool:
    """Root does not count, as it can read this process's memory, nor does whoever ran `sudo`.

    A client that has hung up counts, since it cannot be known and its request may still be read.
    """
    try:
        owner = _owner_of(connection.getpeername(), connection.getsockname())
        connection.getpeername()  # This fails if the client was not found because it had reset.
    except OSError:
        return True
    if owner is None:
        return False
    is_trusted = owner.user in (0, os.geteuid()) or str(owner.user) == os.environ.get("SUDO_UID")
    return not (owner.inode and is_trusted)


def _owner_of(client: tuple[Any, ...], server: tuple[Any, ...]) -> _Owner | None:
    """Return None if the client is elsewhere, or if the system will not say."""
    own, other = ip_address(client[0]), ip_address(server[0])
    family = socket.AF_INET if own.version == 4 else socket.AF_INET6
    ends = client[1], server[1], own.packed, other.packed
    query = _QUERY.pack(family, socket.IPPROTO_TCP, _ANY_STATE, *ends, _LOOPBACK, _NO_COOKIE)
    header = _HEADER.pack(_HEADER.size + len(query), _SOCK_DIAG_BY_FAMILY, _NLM_F_REQUEST)
    try:
        with socket.socket(socket.AF_NETLINK, socket.SOCK_DGRAM, _NETLINK_SOCK_DIAG) as kernel:
            kernel.send(header + query)
            reply = kernel.recv(4096)
    except (OSError, AttributeError):  # Only Linux has AF_NETLINK.
        return None
    if _HEADER.unpack_from(reply)[1] != _SOCK_DIAG_BY_FAMILY:
        return None
    return _Owner(*_USER_AND_INODE.unpack_from(reply, _HEADER.size))
