"""A server that can be restarted at any point: a real one, or its services without gRPC and threads."""

import asyncio
import re
import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from types import SimpleNamespace

from tests.server.doubles import EchoPlanner

from nextview_client.errors import from_status
from nextview_client.transport import Transport
from nextview_server.embedded import running_server
from nextview_server.services.culling import CullingService
from nextview_server.services.replays import ReplayService
from nextview_server.services.scenes import SceneService
from nextview_server.services.scoring import ScoringService
from nextview_server.serving.batcher import Done
from nextview_server.serving.metrics import Metrics
from nextview_server.serving.statuses import status_of
from nextview_server.settings import Settings
from nextview_server.state.quota import Quota
from nextview_server.state.store import Store

MOST_OBSERVATIONS = 4


class GrpcServer:
    def __init__(self):
        self._running, self._transport = ExitStack(), None

    async def restart(self):
        await self.stop()
        server = self._running.enter_context(
            running_server(EchoPlanner(), max_observations=MOST_OBSERVATIONS)
        )
        self.scenes, self._transport = server.scenes, Transport(server.address, None, None, None)

    async def call(self, method, request):
        return await self._transport.call(method, request, time.monotonic() + 30)

    async def stop(self):
        if self._transport:
            await self._transport.close()
        self._running.close()


class DirectServer:
    def __init__(self):
        self._settings, self._metrics = Settings(max_observations=MOST_OBSERVATIONS), Metrics()
        asyncio.get_running_loop().set_default_executor(_AtOnce())

    async def restart(self):
        self.scenes = Store("scene", Quota(9, "scenes"), Quota(1 << 30, "bytes"), lambda scene: None)
        scenes, workers = SceneService(self.scenes, self._settings, self._metrics), SimpleNamespace()
        workers.score, workers.run = _score, _cull
        self._services = (
            scenes,
            ReplayService(self.scenes, scenes),
            ScoringService(scenes, workers, 100),
            CullingService(scenes, None, workers, None, self._metrics),
        )

    async def call(self, method, request):
        name = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", method).lower()
        (handler,) = (getattr(service, name) for service in self._services if hasattr(service, name))
        try:
            return await handler(request, "caller")
        except Exception as error:
            if (status := status_of(error)).code.name == "INTERNAL":
                raise
            raise from_status(status.code.name, status.details) from None

    async def stop(self):
        pass


class _AtOnce(ThreadPoolExecutor):
    def submit(self, work):
        done = Future()
        try:
            done.set_result(work())
        except Exception as error:
            done.set_exception(error)
        return done


_PLANNER = EchoPlanner()


async def _score(query, caller):
    return Done(_PLANNER.answer_one(query), 0.0, 0.0, 1)


async def _cull(work, views, caller):
    return Done(work(lambda: False), 0.0, 0.0, 1)
