import time
from collections.abc import Callable
from statistics import median


def took_ms(call: Callable[[], object]) -> float:
    started = time.perf_counter()
    call()
    return 1e3 * (time.perf_counter() - started)


def median_ms(call: Callable[[], object], seconds: float = 0.25) -> float:
    """After one call to warm up, of at least three."""
    call()
    times_ms: list[float] = []
    while len(times_ms) < 3 or sum(times_ms) < 1e3 * seconds:
        times_ms.append(took_ms(call))
    return median(times_ms)


def show(name: str, value: float, unit: str = "ms") -> None:
    print(f"  {name:62} {value:10,.2f} {unit}", flush=True)
