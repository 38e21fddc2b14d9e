"""Puts the parts together, and runs them from start to drain."""

import asyncio
from contextlib import AsyncExitStack

import grpc
import prometheus_client
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from nextview_models import culling
from nextview_models.errors import InvalidInput
from nextview_models.scanning import orienteering
from nextview_server.services.culling import CullingService
from nextview_server.services.info import InfoService
from nextview_server.services.keyframes import KeyframeService, KeyframeSet
from nextview_server.services.replays import ReplayService
from nextview_server.services.scanning import ScanningService
from nextview_server.services.scenes import SceneService
from nextview_server.services.scoring import ScoringService
from nextview_server.serving.edge import SERVICE, Edge
from nextview_server.serving.listener import listen, make_grpc_server
from nextview_server.serving.logs import make_logger
from nextview_server.serving.metrics import Metrics
from nextview_server.serving.scorer import PlannerLike, Scorer, load_planner
from nextview_server.serving.task_queue import TaskQueue
from nextview_server.settings import MIB, Settings, split_address
from nextview_server.state.quota import Quota
from nextview_server.state.scene import Scene
from nextview_server.state.store import Store


class Server:
    """Serves the checkpoint that `settings` names, or else the given `planner`."""

    def __init__(self, settings: Settings, planner: PlannerLike | None = None) -> None:
        self.settings, self.metrics = settings, Metrics()
        self.address = ""  # with the port that it got, once started
        self.metrics_address: str | None = None
        self._given_planner, self._log, self._stack = planner, make_logger(settings), AsyncExitStack()

    async def __aenter__(self) -> "Server":
        try:
            await self.start()
        except BaseException:
            await self.stop()
            raise
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.stop()

    async def start(self) -> None:
        """The ports come first, so that one in use is reported before the checkpoint has loaded."""
        self.loop, self._health = asyncio.get_running_loop(), health.aio.HealthServicer()
        token, server = self.settings.read_token(), make_grpc_server(self.settings)
        self.address = listen(server, self.settings)
        workers = await self._stack.enter_async_context(AsyncExitStack())
        self._stack.push_async_callback(self._drain, server)
        try:
            self._serve_metrics()
            await self._start_workers(workers)
            self._add_services(server, token)
        finally:
            # gRPC frees the port only of a server that has been started.
            await server.start()
        await self._set_health(health_pb2.HealthCheckResponse.SERVING)
        self._stack.callback(self._log.info, "draining")
        self._announce(
            "serving", address=self.address, metrics=self.metrics_address, tls=bool(self.settings.tls_key)
        )
        if token and not (self.settings.tls_key or self.settings.on_loopback):
            self._log.warning("the token crosses the network in the clear, unless a proxy adds TLS")

    async def stop(self) -> None:
        """Turns health red, takes no new call, and lets those in progress finish."""
        await self._stack.aclose()

    async def reload(self) -> bool:
        """Reads the checkpoint's file again. If it is refused, the one in use keeps serving."""
        try:
            await self._scorer.use(self._given_planner or await load_planner(self.settings))
        except Exception as error:
            self.metrics.reload_refused.inc()
            self._log.error("checkpoint refused, so the old one keeps serving", cause=str(error))
            return False
        self.metrics.reloaded.inc()
        self._announce("checkpoint reloaded")
        return True

    async def _start_workers(self, workers: AsyncExitStack) -> None:
        planner = self._given_planner or await load_planner(self.settings)
        self._scorer = Scorer(planner, self.settings, self.metrics, self._worker_died)
        self._culls = TaskQueue("culling", self.metrics, self._worker_died)
        self._scans = TaskQueue("scanning", self.metrics, self._worker_died)
        # Closed in reverse, so that a scanning task is never left waiting for a score.
        workers.push_async_callback(self._scorer.queue.close)
        for lane in (*self._culls.lanes, *self._scans.lanes):
            workers.push_async_callback(lane.close)
        self.metrics.waiting.labels("scoring").set_function(lambda: self._scorer.queue.waiting)
        await self._culls.lanes[0].between_batches(culling.warm_up)
        await self._scans.lanes[0].between_batches(orienteering.warm_up)
        await self._scorer.use(planner)

    def _add_services(self, server: grpc.aio.Server, token: str | None) -> None:
        settings, metrics = self.settings, self.metrics
        slots = Quota(settings.max_scenes, "open scenes and keyframe sets")
        stored = Quota(settings.memory_mb * MIB, "bytes for scenes and keyframe sets")
        in_progress = Quota(settings.memory_mb * MIB, "bytes for calls in progress")
        scenes: Store[Scene] = Store(
            "scene", slots, stored, lambda scene: self._scorer.forget(scene.cache_key)
        )
        self.scenes = scenes
        sets: Store[KeyframeSet] = Store("keyframe set", slots, stored, lambda keyframes: None)
        self._stack.callback(asyncio.create_task(self._expire(scenes, sets)).cancel)

        scene_service, keyframe_service = (
            SceneService(scenes, settings, metrics),
            KeyframeService(sets, self._culls),
        )
        handlers = Edge(token, in_progress, metrics, self._log).handlers(
            scene_service,
            ReplayService(scenes, scene_service),
            keyframe_service,
            ScoringService(scene_service, self._scorer, settings.max_candidates),
            ScanningService(scene_service, self._scorer, self._scans),
            CullingService(scene_service, keyframe_service, self._culls, in_progress, metrics),
            InfoService(settings, metrics, self._scorer, scenes, sets, stored),
        )
        server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(SERVICE.full_name, handlers)])
        health_pb2_grpc.add_HealthServicer_to_server(self._health, server)
        reflection.enable_server_reflection(
            (SERVICE.full_name, health.SERVICE_NAME, reflection.SERVICE_NAME), server
        )

    def _serve_metrics(self) -> None:
        if not self.settings.metrics:
            return
        host, port = split_address("metrics", self.settings.metrics)
        try:
            http, _ = prometheus_client.start_http_server(port, host, self.metrics.registry)
        except OSError as error:
            raise InvalidInput(
                f"--metrics: cannot listen on {self.settings.metrics}: {error.strerror}"
            ) from None
        self.metrics_address = f"{self.settings.metrics.rpartition(':')[0]}:{http.server_port}"
        self._stack.callback(http.server_close)
        self._stack.push_async_callback(asyncio.to_thread, http.shutdown)

    async def _expire(self, *stores: Store) -> None:
        while True:
            await asyncio.sleep(min(self.settings.idle_expiry_s / 4, 10))
            self.metrics.expired.inc(sum(store.expire(self.settings.idle_expiry_s) for store in stores))

    async def _drain(self, server: grpc.aio.Server) -> None:
        await self._health.enter_graceful_shutdown()
        await server.stop(self.settings.drain_s)

    async def _set_health(self, status: int) -> None:
        for service in (health.OVERALL_HEALTH, SERVICE.full_name):
            await self._health.set(service, status)

    def _worker_died(self, error: BaseException) -> None:
        self._log.error("a worker has died, and the server needs a restart", exc_info=error)
        self._turning_red = asyncio.create_task(self._set_health(health_pb2.HealthCheckResponse.NOT_SERVING))

    def _announce(self, event: str, **details: object) -> None:
        info = self._scorer.planner.info
        self.metrics.name_checkpoint(info.name, info.sha256, info.device)
        self._log.info(event, checkpoint=info.name, sha256=info.sha256[:12], device=info.device, **details)
