"""Hands readings to Prometheus, and a run's samples to the console."""

import contextlib
import json
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from wsgiref.simple_server import WSGIRequestHandler
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

import prometheus_client
from prometheus_client.registry import Collector, CollectorRegistry

from slsrt.core.endpoints import server_endpoint
from slsrt.core.errors import ConfigError
from slsrt.engine.metrics.model import (
    SAMPLES_PATH,
    Metric,
    ProblemSamples,
    Publish,
    Reading,
    Readings,
)
from slsrt.processes.peers import may_be_another_user

LOOPBACK = "127.0.0.1"


class _ReadingsCollector(Collector):
    def __init__(self, readings: Readings) -> None:
        self._readings = readings

    def collect(self) -> Iterable[prometheus_client.Metric]:
        families: dict[Metric, prometheus_client.Metric] = {}
        for metric, labels, value in self._readings():
            if metric not in families:
                name = metric.name.removesuffix("_total")
                families[metric] = prometheus_client.Metric(name, metric.help, metric.kind)
            families[metric].add_sample(metric.name, labels, float(value))
        return families.values()


class _Handler(WSGIRequestHandler):
    def get_environ(self) -> WSGIEnvironment:
        is_other = may_be_another_user(self.connection)
        return super().get_environ() | {"slsrt.is_another_user": is_other}

    def log_message(self, format: str, *args: object) -> None:
        """A scrape is not worth a line of output."""


def registry_of(readings: Readings) -> CollectorRegistry:
    registry = CollectorRegistry()
    registry.register(_ReadingsCollector(readings))
    return registry


@contextlib.contextmanager
def serving(port: int, *, shares_samples: bool = False) -> Iterator[tuple[str, Publish]]:
    """Listen on loopback. Yield the address, and a function that adds to what is served."""
    published: list[tuple[Readings, ProblemSamples]] = []

    def publish(readings: Readings, samples: ProblemSamples = list) -> None:
        published.append((readings, samples if shares_samples else list))

    def read_all() -> list[Reading]:
        return [reading for readings, _ in published for reading in readings()]

    def answer(request: WSGIEnvironment, start: StartResponse) -> Iterable[bytes]:
        if request["PATH_INFO"] != SAMPLES_PATH:
            metrics: WSGIApplication = prometheus_client.make_wsgi_app(registry)
            return metrics(request, start)
        if request["slsrt.is_another_user"] or not _names_loopback(request.get("HTTP_HOST", "")):
            start("403 Forbidden", [])
            return []
        start("200 OK", [("Content-Type", "application/json")])
        return [json.dumps([each for _, samples in published for each in samples()]).encode()]

    # The server has a thread for each request, and the store a connection for each thread.
    with ThreadPoolExecutor(max_workers=1) as reader:
        registry = registry_of(lambda: reader.submit(read_all).result())
        with ConfigError.on_os_error(f"cannot serve metrics on port {port}"):
            server, _ = prometheus_client.start_http_server(port, LOOPBACK, registry)
        server.RequestHandlerClass = _Handler
        server.set_app(answer)
        try:
            yield f"http://{LOOPBACK}:{server.server_port}/metrics", publish
        finally:
            server.shutdown()
            server.server_close()


def _names_loopback(host: str) -> bool:
    """A web page that has pointed its own name at this machine gives itself away by its Host."""
    try:
        return server_endpoint(host, 0).is_loopback
    except ValueError:
        return False
