"""Prometheus metrics. With several workers, each answer holds the sums over all."""

import os
from functools import cache
from time import perf_counter
from typing import Any

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, generate_latest
from prometheus_client.multiprocess import MultiProcessCollector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_REGISTRY = CollectorRegistry()
_SECONDS = Histogram(
    "stchgat_request_seconds",
    "The time taken to answer.",
    ["route", "status"],
    buckets=[0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.25, 1, 5],
    registry=_REGISTRY,
)
EVENTS = Counter("stchgat_events", "Acknowledged events, with retries.", registry=_REGISTRY)
BATCH_SIZE = Histogram(
    "stchgat_batch_size",
    "The requests that were ranked at once.",
    buckets=[1, 2, 4, 8, 16, 32],
    registry=_REGISTRY,
)
_STATE = Gauge(
    "stchgat_state",
    "The items, followed sessions and faults of the worker that answered.",
    ["of"],
    multiprocess_mode="mostrecent",
    registry=_REGISTRY,
)


def exposition(**state: float) -> bytes:
    for name, value in state.items():
        _STATE.labels(name).set(value)
    if "PROMETHEUS_MULTIPROC_DIR" not in os.environ:
        return generate_latest(_REGISTRY)
    MultiProcessCollector(registry := CollectorRegistry())
    return generate_latest(registry)


class Timing:
    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started, status = perf_counter(), 500

        async def noting_status(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await self.app(scope, receive, noting_status)
        finally:
            if scope["type"] == "http":  # any other path would be a new series
                route = scope["route"].path if "route" in scope else "other"
                _series(route, status).observe(perf_counter() - started)


@cache
def _series(route: str, status: int) -> Any:
    return _SECONDS.labels(route, status)
