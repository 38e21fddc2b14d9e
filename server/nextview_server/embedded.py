"""A real server inside this process, for commands, tests and notebooks."""

import asyncio
import threading
from collections.abc import Iterator
from concurrent.futures import wait
from contextlib import contextmanager, nullcontext
from typing import Any

import uvloop

from nextview_models.shared_context import SharedContext
from nextview_server.serving.scorer import PlannerLike
from nextview_server.serving.server import Server
from nextview_server.settings import LogLevel, Settings


@contextmanager
def local_server(planner: PlannerLike | None = None, **settings: Any) -> Iterator[str]:
    """Serves on a free loopback port, and yields the address. `settings` are the fields of Settings."""
    with running_server(planner, **settings) as server:
        yield server.address


@contextmanager
def running_server(planner: PlannerLike | None = None, **settings: Any) -> Iterator[Server]:
    """As local_server, but yields the Server, whose coroutines run on `server.loop`."""
    defaults: dict[str, Any] = {"listen": "127.0.0.1:0", "log_level": LogLevel.WARNING, "drain_s": 1.0}
    server = Server(Settings(**defaults | settings), planner)
    with nullcontext() if planner else _hosts_torch_settings.hold(), _loop_in_a_thread() as loop:
        starting = asyncio.run_coroutine_threadsafe(server.start(), loop)
        try:
            starting.result()
            yield server
        finally:
            wait([starting])  # after Ctrl-C it may still be under way, and stop() must not overtake it
            asyncio.run_coroutine_threadsafe(server.stop(), loop).result()


@contextmanager
def _loop_in_a_thread() -> Iterator[asyncio.AbstractEventLoop]:
    loop = uvloop.new_event_loop()
    thread = threading.Thread(target=loop.run_forever, name="nextview-server", daemon=True)
    thread.start()
    try:
        yield loop
    finally:
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


@contextmanager
def _restoring_torch_settings() -> Iterator[None]:
    """Puts back what loading a planner sets for the whole process: its threads, and cuDNN's precision."""
    import torch

    cudnn: Any = torch.backends.cudnn
    threads, precisions = torch.get_num_threads(), (cudnn.conv.fp32_precision, cudnn.rnn.fp32_precision)
    try:
        allow_tf32 = cudnn.allow_tf32
    except RuntimeError:  # torch refuses to read the older flag once the newer ones disagree with it
        allow_tf32 = True
    try:
        yield
    finally:
        torch.set_num_threads(threads)
        cudnn.allow_tf32 = allow_tf32
        cudnn.conv.fp32_precision, cudnn.rnn.fp32_precision = precisions


_hosts_torch_settings = SharedContext(_restoring_torch_settings)
