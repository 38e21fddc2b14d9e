"""What the planner is asked, and what it answers."""

import enum
import math
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from nextview_models.mapping.box import Box
from nextview_models.mapping.camera import Camera
from nextview_models.mapping.records import Record
from nextview_models.planning.clearance.remnants import Remnant
from nextview_models.planning.forecast import Forecast
from nextview_models.planning.status import Progress

MAX_POLICY_ROWS = 512
MAX_REACHABLE = 2048
MAX_TOP_K = 64
DEFAULT_COVERAGE_GOAL = 0.95
_NO_POSES = np.zeros((0, 4, 4))


class Reason(enum.IntEnum):
    """Why a row is masked. The first that applies is given."""

    VALID = 0
    MASKED = 1
    NOT_FINITE = 2
    NOT_RIGID = 3
    BEYOND_STEP = 4
    WITHIN_CLEARANCE = 5
    PATH_BLOCKED = 6
    UNSEEN = 7


@dataclass(frozen=True, eq=False)
class Query:
    """Poses are float64 world-from-camera with OpenCV axes. Only candidate rows may be unsound."""

    scene: Hashable | None  # names the cache of maps; None caches nothing
    records: tuple[Record, ...]  # oldest first
    up: np.ndarray  # (3,) unit
    target: Box
    camera: Camera  # the candidates' camera, thinned as depth is
    world_from_current: np.ndarray  # (4, 4)
    world_from_candidates: np.ndarray  # (N, 4, 4)
    mask: np.ndarray | None = None  # (N,) bool, True = usable
    remnants: tuple[Remnant, ...] = ()  # the obstacles of records that the scene has let go
    horizon: int = 1
    max_step_m: float = math.inf
    discount: float = 1.0
    world_from_reachable: np.ndarray | None = None  # (R, 4, 4)
    family: np.ndarray | None = None  # (N,) integer labels; only `policy_logit` reads them
    top_k: int = 0
    clearance_m: float | None = None
    check_paths: bool = False
    cost: np.ndarray | None = None  # (N,) subtracted from q when `best` is chosen
    explain: bool = False
    policy: bool = False
    avoid_unseen: bool = False
    tolerance_m: float | None = None  # None for 1% of the box's diagonal
    coverage_goal: float = DEFAULT_COVERAGE_GOAL
    rank_by: Literal["error", "coverage"] = "error"
    # (n, 4, 4): where the views that the scene has culled or dropped were taken from
    world_from_let_go: np.ndarray = field(default_factory=lambda: _NO_POSES)
    forecast: bool = False
    targets_in_use: int = 1  # by the same call. The cache makes room for all their maps


@dataclass(frozen=True, eq=False)
class Channels:
    """What lies behind each score: (N,) float32 in [0, 1], NaN in masked rows."""

    pose: np.ndarray  # the share of the remaining error that is inside the view's frustum and range
    support: np.ndarray  # the share that the view is expected to remove, after occlusion and resolution
    overlap: np.ndarray  # the cosine between this view's support and that of the best row
    novelty: np.ndarray  # how unlike the earlier viewing directions this one is


@dataclass(frozen=True, eq=False)
class Answer:
    """Row arrays are (N,). Values are float32, and NaN in masked rows."""

    rri: np.ndarray
    rri_low: np.ndarray  # with rri_high, an 80% interval
    rri_high: np.ndarray
    q: np.ndarray  # equal to rri at horizon 1
    coverage_gain: np.ndarray
    reason: np.ndarray  # uint8 Reason
    best: int | None
    top_k: np.ndarray  # int32 rows that are good together, best first
    error_m: float
    progress: Progress
    unchecked: np.ndarray | None  # bool, with clearance_m or check_paths: the row touches unknown space
    channels: Channels | None  # with explain
    missing: np.ndarray | None  # with explain: (K, 3) float64 world points, each an equal share of the error
    hindrance: np.ndarray | None  # with explain: uint8 Hindrance
    policy_logit: np.ndarray | None  # with policy
    forecast: Forecast | None = None  # with forecast

    def expect_forecast(self) -> Forecast:
        assert self.forecast, "the query did not ask for one"
        return self.forecast


Ask = Callable[[Query], Answer]  # how work that needs several answers reaches the planner
