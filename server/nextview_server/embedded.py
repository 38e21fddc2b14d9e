"""A real server inside this process, for commands, tests and notebooks."""

import asyncio
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import uvloop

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
    loop = uvloop.new_event_loop()
    thread = threading.Thread(target=loop.run_forever, name="nextview-server", daemon=True)
    thread.start()
    try:
        asyncio.run_coroutine_threadsafe(server.start(), loop).result()
        yield server
    finally:
        asyncio.run_coroutine_threadsafe(server.stop(), loop).result()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()
