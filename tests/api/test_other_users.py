"""What another user of the machine may read over loopback."""

import os
import socket
from contextlib import closing
from http.client import HTTPConnection

import pytest

from slsrt.core.endpoints import server_endpoint
from slsrt.engine.metrics.exposition import serving
from slsrt.processes.peers import is_another_user

OTHER = 54321

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a socket away")


def status(address, target, user):
    endpoint = server_endpoint(address, 0)
    with closing(HTTPConnection(endpoint.host, endpoint.port)) as connection:
        connection.connect()
        os.fchown(connection.sock.fileno(), user, -1)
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


def test_whoever_ran_sudo_is_no_other_user(monkeypatch):
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        socket.create_connection(listener.getsockname()) as client,
    ):
        os.fchown(client.fileno(), OTHER, -1)
        assert is_another_user(client.getsockname(), client.getpeername())
        monkeypatch.setenv("SUDO_UID", str(OTHER))
        assert not is_another_user(client.getsockname(), client.getpeername())
