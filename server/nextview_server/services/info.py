"""What the server runs and holds, for GetServerInfo and for the gauges."""

import importlib.metadata
from collections.abc import Sized

from nextview_client.intrinsics import MAX_PIXELS
from nextview_client.v1 import nextview_pb2 as pb
from nextview_models.culling import MAX_FEATURE_VALUES, MAX_TOTAL_LOSS_VIEWS, MAX_VIEWS
from nextview_models.planning.query import MAX_POLICY_ROWS, MAX_REACHABLE, MAX_TOP_K
from nextview_models.scanning.proposals import MAX_PROPOSALS
from nextview_models.scanning.routes import MAX_ROUTE_POSES, MAX_ROUTE_TARGETS, MAX_ROUTE_VIEWS
from nextview_server.serving.metrics import Metrics
from nextview_server.serving.scorer import Scorer
from nextview_server.settings import MIB, Settings
from nextview_server.state.quota import Quota


class InfoService:
    def __init__(
        self, settings: Settings, metrics: Metrics, scorer: Scorer, scenes: Sized, sets: Sized, stored: Quota
    ) -> None:
        self._metrics, self._scorer = metrics, scorer
        self._fixed = pb.ServerInfo(version=importlib.metadata.version("nextview"), limits=_limits(settings))
        self._gauges = {
            "scenes": ("Open scenes.", lambda: len(scenes)),
            "keyframe_sets": ("Open keyframe sets.", lambda: len(sets)),
            "stored_bytes": ("Host memory held by scenes and keyframe sets.", lambda: stored.used),
            "cache_bytes": ("Memory held by the maps of targets.", lambda: scorer.planner.cached_bytes),
            "device_bytes": ("Memory allocated on the GPU.", lambda: scorer.planner.device_bytes),
        }
        for name, (meaning, read) in self._gauges.items():
            metrics.watch(f"nextview_{name}", meaning, read)

    async def get_server_info(self, request: pb.Empty, caller: str) -> pb.ServerInfo:
        planner = self._scorer.planner.info
        reply = pb.ServerInfo(
            checkpoint=planner.name,
            checkpoint_sha256=planner.sha256,
            device=planner.device,
            max_horizon=planner.max_horizon,
            resident_bytes=self._metrics.resident_bytes(),
        )
        for name, (_, read) in self._gauges.items():
            setattr(reply, name, read())
        reply.MergeFrom(self._fixed)
        return reply


def _limits(settings: Settings) -> dict[str, int]:
    return {
        "max_candidates": settings.max_candidates,
        "max_observations": settings.max_observations,
        "max_scenes": settings.max_scenes,
        "max_message_bytes": settings.max_message_mb * MIB,
        "scene_budget_bytes": int(settings.scene_budget_mb * MIB),
        "max_batch": settings.max_batch,
        "max_pixels": MAX_PIXELS,
        "max_reachable": MAX_REACHABLE,
        "max_top_k": MAX_TOP_K,
        "max_policy_rows": MAX_POLICY_ROWS,
        "max_proposals": MAX_PROPOSALS,
        "max_route_targets": MAX_ROUTE_TARGETS,
        "max_route_poses": MAX_ROUTE_POSES,
        "max_route_views": MAX_ROUTE_VIEWS,
        "max_cull_views": MAX_VIEWS,
        "max_total_loss_views": MAX_TOTAL_LOSS_VIEWS,
        "max_feature_values": MAX_FEATURE_VALUES,
    }
