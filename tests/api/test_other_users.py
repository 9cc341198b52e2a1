"""What another user of the machine may read over loopback."""

import os
import socket
import struct
from contextlib import closing
from http.client import HTTPConnection

import pytest

from slsrt.core.endpoints import server_endpoint
from slsrt.engine.metrics.exposition import serving
from slsrt.processes.peers import may_be_another_user

OTHER = 54321

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a socket away")


def status(address, target, user):
    endpoint = server_endpoint(address, 0)
    with closing(HTTPConnection(endpoint.host, endpoint.port)) as connection:
        connection.sock = socket.socket()
        os.fchown(connection.sock.fileno(), user, -1)
        connection.sock.connect((endpoint.host, endpoint.port))
        connection.request("GET", target, headers={"Authorization": "LOG test:unchecked"})
        return connection.getresponse().status


def test_a_server_with_no_keys_gives_another_user_only_its_metrics(server):
    asked = ("/", 0), ("/", OTHER), ("/metrics", OTHER)
    assert [status(server.endpoint, *each) for each in asked] == [200, 403, 200]


def test_the_fixtures_relay_is_no_way_round(server):
    relay = server.environment["http_proxy"]
    assert [status(relay, f"{server.url}/", user) for user in (0, OTHER)] == [200, 403]


def test_a_server_with_keys_asks_any_user_for_one(keyed_server):
    assert status(keyed_server.endpoint, "/", OTHER) == 401


def test_a_run_gives_another_user_no_samples():
    with serving(0, shares_samples=True) as (url, _):
        asked = ("/samples", 0), ("/samples", OTHER), ("/metrics", OTHER)
        assert [status(url.removesuffix("/metrics"), *each) for each in asked] == [200, 403, 200]


@pytest.fixture
def ends():
    """The client is bound to an interface, as that of `curl --interface lo` is."""
    with socket.create_server(("127.0.0.1", 0)) as listener, socket.socket() as client:
        client.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b"lo")
        client.connect(listener.getsockname())
        with listener.accept()[0] as accepted:
            yield client, accepted


def test_whoever_ran_sudo_is_no_other_user(ends, monkeypatch):
    client, accepted = ends
    os.fchown(client.fileno(), OTHER, -1)
    assert may_be_another_user(accepted)
    monkeypatch.setenv("SUDO_UID", str(OTHER))
    assert not may_be_another_user(accepted)


@pytest.mark.parametrize("resets", [False, True])
def test_a_client_that_has_hung_up_is_not_trusted(ends, resets):
    client, accepted = ends
    assert not may_be_another_user(accepted)
    client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", resets, 0))
    client.close()
    assert may_be_another_user(accepted)
