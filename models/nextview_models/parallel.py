"""Work on several cores, in processes that end with their parent and cannot leave it waiting."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from multiprocessing.connection import Connection, wait
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def map_in_processes(
    function: Callable[[Item], Result], items: Sequence[Item], workers: int
) -> Iterator[Result]:
    """Yields the results in order. Raises ChildProcessError if a worker dies."""
    context = multiprocessing.get_context("spawn")
    lifeline, parents_end = context.Pipe(duplex=False)
    pool = ProcessPoolExecutor(min(workers, len(items)), context, _exit_when_closed, (lifeline,))
    try:
        with _ctrl_c_held_back():
            futures = [pool.submit(function, item) for item in items]
        for future in futures:
            yield future.result()
        pool.shutdown()
    except BrokenProcessPool:
        raise ChildProcessError(
            "a worker process was killed, most likely for lack of memory: run again with fewer --workers"
        ) from None
    finally:
        parents_end.close()  # ends the workers in mid-task, which shutdown() would wait for
        pool.shutdown()
        lifeline.close()


@contextmanager
def _ctrl_c_held_back() -> Iterator[None]:
    """A terminal sends Ctrl-C to workers too. Those started here inherit the block, and so stay quiet."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _exit_when_closed(lifeline: Connection) -> None:
    def watch() -> None:
        wait([lifeline])
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
