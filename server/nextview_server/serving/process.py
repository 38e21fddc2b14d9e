"""A server as a whole process: SIGTERM and SIGINT drain it, and SIGHUP reloads its checkpoint."""

import asyncio
import gc
import signal

import uvloop

from nextview_server.serving.scorer import PlannerLike
from nextview_server.serving.server import Server
from nextview_server.settings import Settings


def serve(settings: Settings, planner: PlannerLike | None = None) -> None:
    """Returns once the server has drained. Call it from the main thread."""
    uvloop.run(_run(settings, planner))


async def _run(settings: Settings, planner: PlannerLike | None) -> None:
    loop = asyncio.get_running_loop()
    signals: asyncio.Queue[int] = asyncio.Queue()
    loop.add_signal_handler(signal.SIGHUP, signals.put_nowait, signal.SIGHUP)
    async with Server(settings, planner) as server:
        for number in (signal.SIGTERM, signal.SIGINT):
            loop.add_signal_handler(number, signals.put_nowait, number)
        # torch leaves so many objects that each full collection would stall a call for tens of milliseconds.
        gc.freeze()
        while await signals.get() == signal.SIGHUP:
            await server.reload()
