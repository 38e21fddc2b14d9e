"""Times culls, with their memory, beside a dense culler in the same run.

python -m benchmarks.culling.speed [VIEWS ...]
"""

import statistics
import sys
import time
import tracemalloc
from collections.abc import Callable, Iterator

import numpy as np
from benchmarks.culling.peers import dense_downdates
from benchmarks.culling.sequences import Sequence, simulate
from benchmarks.culling.tables import print_table

from nextview_client import Client
from nextview_models.culling import KERNEL_OBJECTIVES, MAX_TOTAL_LOSS_VIEWS
from nextview_server.embedded import local_server

_LARGE = 2000  # beyond this, time one run and leave the dense culler out: it would take ten minutes


def median_ms(call: Callable[[], object], runs: int) -> float:
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        call()
        times.append(1e3 * (time.perf_counter() - start))
    return statistics.median(times)


def whole_culls(client: Client, sequence: Sequence) -> Iterator[list[object]]:
    kernel = sequence.kernel.astype(np.float32)
    n, peer_ms = len(kernel), None
    if n <= _LARGE:
        order: list[int] = []
        peer_ms = median_ms(lambda: order.extend(dense_downdates(kernel.astype(np.float64), 0.3)), 1)
        assert order == client.cull_history(kernel=kernel).culled.tolist(), "the orders differ"
        yield [n, "dense culler, unique", n - len(order), f"{peer_ms:,.1f}", "1", "-"]
    for objective in KERNEL_OBJECTIVES[: 3 if n <= MAX_TOTAL_LOSS_VIEWS else 2]:
        yield whole_cull(client, kernel, objective, peer_ms)


def whole_cull(client: Client, kernel: np.ndarray, objective: str, peer_ms: float | None) -> list[object]:
    reports = []

    def call() -> None:
        reports.append(client.cull_history(kernel=kernel, objective=objective))

    large = len(kernel) > _LARGE
    took = None if large else median_ms(call, 7)
    tracemalloc.start()  # sees the server's arrays too, as it runs in this process
    traced, peak = median_ms(call, 1), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    took = took or traced
    ratio = f"{peer_ms / took:.1f}" if peer_ms else "-"
    return [len(kernel), objective, len(reports[0].kept), f"{took:,.1f}", ratio, f"{peak / 1e6:,.1f}"]


def main(sizes: list[int]) -> None:
    sequences = [simulate(views, "laps") for views in sizes]
    with local_server() as address, Client(address) as client:
        client.cull_history(kernel=np.eye(3))
        print_table(
            "One cull of a float32 kernel through gRPC",
            ["Views", "Objective", "Kept", "ms", "Times the dense culler", "Peak MB"],
            (row for sequence in sequences for row in whole_culls(client, sequence)),
        )


if __name__ == "__main__":
    main([int(views) for views in sys.argv[1:]] or [100, 1180, 10_000])
