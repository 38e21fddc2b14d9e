"""Prometheus metrics. Those of calls are named as in go-grpc-middleware. No label holds a caller's text."""

from collections.abc import Callable
from typing import Any

from grpc import StatusCode
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

_SECONDS = (
    *(0.00025, 0.0005, 0.001, 0.0015, 0.002, 0.003, 0.005, 0.0075, 0.01, 0.015, 0.025, 0.05),
    *(0.1, 0.25, 0.5, 1, 2.5, 5, 15, 60, 300),
)
_CALL_LABELS = ("grpc_type", "grpc_service", "grpc_method")
_QUEUES = ("scoring", "scanning", "culling")
_CODES = (
    *("OK", "Canceled", "InvalidArgument", "DeadlineExceeded", "NotFound"),
    *("ResourceExhausted", "Unauthenticated", "Unavailable", "Internal"),
)


class Metrics:
    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        self._process = ProcessCollector(registry=self.registry)
        add = self._add
        self._handled = add(Counter, "grpc_server_handled_total", "Calls ended.", *_CALL_LABELS, "grpc_code")
        self._handling = add(
            Histogram, "grpc_server_handling_seconds", "Time in a handler.", *_CALL_LABELS, buckets=_SECONDS
        )
        queued = add(
            Histogram, "nextview_queue_seconds", "A call's wait for its worker.", "queue", buckets=_SECONDS
        )
        computed = add(
            Histogram, "nextview_compute_seconds", "The time of a call's batch.", "queue", buckets=_SECONDS
        )
        self._work = {queue: (queued.labels(queue), computed.labels(queue)) for queue in _QUEUES}
        sizes = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 64)
        self.batch_size = add(Histogram, "nextview_batch_size", "Calls in a forward pass.", buckets=sizes)
        self.candidates = add(Counter, "nextview_candidates_total", "Rows scored.")
        self.observations = add(Counter, "nextview_observations_total", "Observations received by scenes.")
        self.dropped = add(
            Counter, "nextview_dropped_observations_total", "Observations thinned from scenes."
        )
        self.culled = add(Counter, "nextview_culled_views_total", "Views culled on request.")
        self.expired = add(Counter, "nextview_expired_total", "Scenes and keyframe sets freed when idle.")
        reloads = add(Counter, "nextview_checkpoint_reloads_total", "Reloads of the checkpoint.", "result")
        self.reloaded, self.reload_refused = reloads.labels("ok"), reloads.labels("refused")
        self.waiting = add(Gauge, "nextview_queue_length", "Calls waiting for a worker.", "queue")
        self._checkpoint = add(
            Gauge, "nextview_checkpoint_info", "The checkpoint in use.", "name", "sha256", "device"
        )

    def call_counter(self, kind: str, service: str, method: str) -> Callable[[StatusCode, float], None]:
        """Every series starts at zero, or rate() would miss the first error of each kind."""
        seconds = self._handling.labels(kind, service, method)
        by_name = {name.upper(): self._handled.labels(kind, service, method, name) for name in _CODES}
        by_name["CANCELLED"] = by_name["CANCELED"]
        by_code = {code: by_name.get(code.name.replace("_", ""), by_name["INTERNAL"]) for code in StatusCode}

        def count(code: StatusCode, took_s: float) -> None:
            by_code[code].inc()
            seconds.observe(took_s)

        return count

    def count_work(self, queue: str, queue_s: float, compute_s: float) -> None:
        queued, computed = self._work[queue]
        queued.observe(queue_s)
        computed.observe(compute_s)

    def watch(self, name: str, meaning: str, read: Callable[[], float]) -> None:
        """A gauge that is read at each scrape, on the scraper's thread."""
        self._add(Gauge, name, meaning).set_function(read)

    def resident_bytes(self) -> int:
        resident = (
            metric for metric in self._process.collect() if metric.name == "process_resident_memory_bytes"
        )
        return sum(int(metric.samples[0].value) for metric in resident)

    def name_checkpoint(self, name: str, sha256: str, device: str) -> None:
        self._checkpoint.clear()
        self._checkpoint.labels(name, sha256, device).set(1)

    def _add(self, kind: type, name: str, meaning: str, *labels: str, **options: Any) -> Any:
        return kind(name, meaning, labels, registry=self.registry, **options)
