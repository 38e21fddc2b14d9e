"""How a caller stops a long cull."""

from collections.abc import Callable, Iterator

IsCancelled = Callable[[], bool]


class Cancelled(Exception):
    """The caller's hook asked for a stop. Nothing was changed."""


def never() -> bool:
    return False


def poll(cancelled: IsCancelled) -> None:
    if cancelled():
        raise Cancelled


def blocks(count: int, size: int, cancelled: IsCancelled = never) -> Iterator[slice]:
    """Covers range(count) with slices, and polls before each."""
    for start in range(0, count, size):
        poll(cancelled)
        yield slice(start, min(start + size, count))
