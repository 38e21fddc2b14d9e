"""Times a live step against the number of alive views, and follows the memory of a long run.

python -m benchmarks.culling.live steps [ALIVE ...]
python -m benchmarks.culling.live long [VIEWS]
"""

import statistics
import sys
import time
from collections.abc import Iterator

import numpy as np
from benchmarks.culling.tables import print_table

from nextview_client import Client
from nextview_server.embedded import local_server

_SEEN = 100  # landmarks in sight of a view
_STEPS = 20
_LAP = 1500  # landmarks
_BATCH = 100  # views between two culls of the long run


def view_at(place: float, rng: np.random.Generator) -> np.ndarray:
    """Landmarks lie along a line, one apart, and a view detects 95% of those in sight."""
    return int(place) + np.flatnonzero(rng.random(_SEEN) < 0.95)


def step_times(client: Client, alive: int) -> list[object]:
    """A step tests a frame, adds it and culls. Each frame revisits a place, so most steps cull a view."""
    rng, spacing, times = np.random.default_rng(0), 0.4 * _SEEN, []
    with client.open_keyframes() as keyframes:
        keyframes.add(range(alive), landmarks=[view_at(spacing * view, rng) for view in range(alive)])
        for view in range(alive, alive + _STEPS):
            seen, start = view_at(spacing * rng.integers(alive), rng), time.process_time()
            keyframes.unexplained(landmarks=seen)
            keyframes.add(view, landmarks=seen)
            kept = keyframes.cull().kept
            times.append(time.process_time() - start)
        held_mb = client.server_info().stored_bytes / 1e6
    return [len(kept), f"{1e3 * statistics.median(times):.0f}", f"{1e3 * max(times):.0f}", f"{held_mb:.0f}"]


def long_run(client: Client, views: int) -> Iterator[list[object]]:
    """Laps of a loop. The memory is that of this process, which is both the client and the server."""
    rng = np.random.default_rng(0)
    with client.open_keyframes() as keyframes:
        for end in range(_BATCH, views + 1, _BATCH):
            ids = range(end - _BATCH, end)
            keyframes.add(ids, landmarks=[view_at(3.7 * view, rng) % _LAP for view in ids])
            report = keyframes.cull()
            if end % (views // 5) == 0:
                forgotten, resident_mb = report.forgotten, client.server_info().resident_bytes / 1e6
                worst = f"{report.worst_unexplained:.3f} / {forgotten.worst_unexplained:.3f}"
                yield [end, len(report.kept), forgotten.culled, worst, f"{resident_mb:.0f}"]


def main(what: str, sizes: list[int]) -> None:
    with local_server() as address, Client(address) as client:
        if what == "steps":
            headings = ["Alive", "Median CPU ms", "Slowest", "MB held"]
            rows = (step_times(client, alive) for alive in sizes or (300, 1000, 3000))
        else:
            headings = ["Views", "Kept", "Forgotten", "Worst held / forgotten", "Resident MB"]
            rows = long_run(client, sizes[0] if sizes else 100_000)
        print_table("A live set of landmarks through gRPC, at tau 0.3", headings, rows)


if __name__ == "__main__":
    main(sys.argv[1], [int(size) for size in sys.argv[2:]])
