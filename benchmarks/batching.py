"""Batching against batches of one, for 16 robots and for a lone robot, with small tables."""

from statistics import median

from nextview_server.bench.load import measure
from nextview_server.bench.process import server_process
from nextview_server.bench.robots import Endpoint, Work

ROWS, ROUNDS, ROUND_S = 16, 3, 0.8


def main() -> None:
    with server_process() as batching, server_process("--max-batch=1") as single:
        endpoints = Endpoint(batching.address), Endpoint(single.address)
        for robots in (16, 1):
            rounds = [[measure(e, robots, Work(ROWS), ROUND_S) for e in endpoints] for _ in range(ROUNDS)]
            for name, runs in zip(("batching", "batches of one"), zip(*rounds, strict=True), strict=True):
                run = sorted(runs, key=lambda run: run.calls_per_s)[ROUNDS // 2]
                figures = f"p50 {run.p50_ms:.2f} ms  p99 {run.p99_ms:.2f} ms  batch {run.batch_size:.1f}"
                print(f"{robots:2} robots  {name:15} {run.calls_per_s:6,.0f} calls/s  {figures}")
            ratio = median(on.calls_per_s / off.calls_per_s for on, off in rounds)
            print(f"{robots:2} robots  throughput ratio {ratio:.2f}", flush=True)


if __name__ == "__main__":
    main()
