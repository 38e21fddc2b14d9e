"""Closed-loop load: each caller starts its next turn as soon as its last one is answered."""

import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import ExitStack
from dataclasses import dataclass

import numpy as np

from nextview_client import Overloaded
from nextview_client.v1.planning_pb2 import Scores
from nextview_server.bench.robots import Endpoint, Work, enlist

_WARM_UP_SHARE = 0.2
_BACK_OFF_S = 0.005


@dataclass(frozen=True)
class Timings:
    latencies_s: list[float]  # of the turns that were answered
    elapsed_s: float
    refused: int  # turns that the server had no room for


@dataclass(frozen=True)
class Result:
    robots: int
    candidates: int  # in a call
    calls: int
    refused: int
    p50_ms: float
    p99_ms: float
    calls_per_s: float
    candidates_per_s: float
    batch_size: float  # of the average call
    resident_mb: float  # the server's, in MiB
    device_mb: float


def drive(turns: Sequence[Callable[[], object]], seconds: float) -> Timings:
    """Repeats each turn on a thread of its own, at least once and until the time is up."""
    latencies_s: list[float] = []
    refusals: list[None] = []
    abandoned, started = threading.Event(), time.perf_counter()

    def repeat(turn: Callable[[], object]) -> None:
        while not abandoned.is_set():
            sent = time.perf_counter()
            try:
                turn()
                latencies_s.append(time.perf_counter() - sent)
            except Overloaded:
                if not latencies_s and sent > started + seconds:
                    raise
                refusals.append(None)
                time.sleep(_BACK_OFF_S)
            if latencies_s and time.perf_counter() > started + seconds:
                return

    with ThreadPoolExecutor(len(turns)) as pool:
        try:
            ended, _ = wait([pool.submit(repeat, turn) for turn in turns], return_when=FIRST_EXCEPTION)
        finally:
            abandoned.set()
    for future in ended:
        future.result()
    return Timings(latencies_s, time.perf_counter() - started, len(refusals))


def measure(endpoint: Endpoint, robots: int, work: Work, seconds: float) -> Result:
    batch_sizes: list[int] = []

    def noting_batches(turn: Callable[[], bytes]) -> Callable[[], None]:
        return lambda: batch_sizes.append(Scores.FromString(turn()).batch_size)

    with ExitStack() as stack:
        turns = [enlist(stack, endpoint, work, seed) for seed in range(robots)]
        drive(turns, _WARM_UP_SHARE * seconds)
        timings = drive([noting_batches(turn) for turn in turns], seconds)
        info = stack.enter_context(endpoint.client()).server_info()
    calls = len(timings.latencies_s)
    p50_ms, p99_ms = (1e3 * np.percentile(timings.latencies_s, [50, 99])).tolist()
    return Result(
        robots=robots,
        candidates=work.candidates,
        calls=calls,
        refused=timings.refused,
        p50_ms=p50_ms,
        p99_ms=p99_ms,
        calls_per_s=calls / timings.elapsed_s,
        candidates_per_s=calls * work.candidates / timings.elapsed_s,
        batch_size=sum(batch_sizes) / calls,
        resident_mb=info.resident_bytes / 2**20,
        device_mb=info.device_bytes / 2**20,
    )
