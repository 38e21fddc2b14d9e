"""A checkpoint on a device, answering queries."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch

from nextview_models.checkpoint import PACKAGED, load_checkpoint
from nextview_models.errors import InvalidInput
from nextview_models.mapping.box import Box
from nextview_models.mapping.camera import Camera, facing
from nextview_models.mapping.lattice import Lattice
from nextview_models.mapping.records import depth_record
from nextview_models.network.set_context import relate
from nextview_models.network.table import pack_settings, unpack
from nextview_models.planning import passes
from nextview_models.planning.passes import Job
from nextview_models.planning.query import MAX_POLICY_ROWS, MAX_REACHABLE, MAX_TOP_K, Answer, Channels, Query
from nextview_models.planning.rows import mask_rows
from nextview_models.planning.selection import good_together, unit_rows
from nextview_models.planning.states import States
from nextview_models.planning.transfer import choose_device, upload


@dataclass(frozen=True)
class PlannerInfo:
    name: str
    sha256: str
    max_horizon: int
    device: str


@dataclass(frozen=True, eq=False)
class _Prepared:
    query: Query
    lattice: Lattice
    reason: np.ndarray
    unchecked: np.ndarray | None
    rows: np.ndarray  # the valid ones
    job: Job


class Planner:
    """`answer` and `warm_up` are for one thread at a time. The other members are for any."""

    def __init__(
        self, checkpoint: Path | None = None, device: str = "auto", cache_bytes: int = 256 << 20
    ) -> None:
        path, self._device = checkpoint or PACKAGED, choose_device(device)
        loaded = load_checkpoint(path)
        # cuDNN's default rounds convolutions to 10 bits, which would make a GPU's ranks differ from a CPU's.
        torch.backends.cudnn.allow_tf32 = False
        self._network = loaded.network.to(self._device).eval().requires_grad_(False)
        self._states = States(self._network, self._device, cache_bytes)
        self.info = PlannerInfo(
            path.name, loaded.sha256, loaded.network.config.max_horizon, str(self._device)
        )

    @property
    def cached_bytes(self) -> int:
        return self._states.cache.nbytes

    @property
    def device_bytes(self) -> int:
        return torch.cuda.memory_allocated(self._device) if self._device.type == "cuda" else 0

    def forget(self, scene: Hashable) -> None:
        self._states.cache.forget(scene)

    def check(self, query: Query) -> None:
        """Raises InvalidInput for what this checkpoint cannot answer."""
        if not 1 <= query.horizon <= self.info.max_horizon:
            raise InvalidInput(
                f"horizon: {query.horizon} is outside 1 to {self.info.max_horizon}, which this checkpoint is trained for"
            )
        if not 0 <= query.top_k <= MAX_TOP_K:
            raise InvalidInput(f"top_k: {query.top_k} is outside 0 to {MAX_TOP_K}")
        if query.world_from_reachable is not None and len(query.world_from_reachable) > MAX_REACHABLE:
            raise InvalidInput(
                f"reachable: {len(query.world_from_reachable)} poses, and the limit is {MAX_REACHABLE}"
            )
        if query.policy and len(query.world_from_candidates) > MAX_POLICY_ROWS:
            raise InvalidInput(
                f"policy: {len(query.world_from_candidates)} rows, and its limit is {MAX_POLICY_ROWS}"
            )

    def warm_up(self) -> None:
        """Loads the kernels and exercises the device. Raises if it does not work."""
        camera, poses = Camera(32, 24, 26, 26, 15.5, 11.5), facing(np.eye(3) + 1, np.zeros(3))
        record = depth_record(np.full((24, 32), 2.3, np.float32), poses[0], camera)
        target = Box(np.zeros(3), np.ones(3), np.eye(3))
        query = Query(None, (record,), np.array([0.0, 0, 1]), target, camera, poses[0], poses)
        thorough = replace(query, horizon=self.info.max_horizon, clearance_m=0.1, check_paths=True)
        for answer in self.answer([query, thorough]):
            if isinstance(answer, Exception):
                raise answer

    @torch.inference_mode()
    def answer(self, queries: Sequence[Query]) -> list[Answer | Exception]:
        """A query that fails on its own has its exception in its place, and the others are answered."""
        slots: list[_Prepared | Exception] = []
        for query in queries:
            try:
                slots.append(self._prepare(query))
            except Exception as error:
                slots.append(error)
        jobs = [slot.job for slot in slots if isinstance(slot, _Prepared)]
        results = iter(passes.run_jobs(self._network, self._device, jobs))
        return [self._finish(slot, next(results)) if isinstance(slot, _Prepared) else slot for slot in slots]

    def _prepare(self, query: Query) -> _Prepared:
        self.check(query)
        reason, unchecked = mask_rows(query, self._states.cache)
        entry, rows = self._states.entry(query), np.flatnonzero(reason == 0)
        lattice = entry.map.lattice
        budget = query.horizon, query.max_step_m, query.discount, query.world_from_reachable is None
        settings = pack_settings(lattice, query.camera, query.world_from_current, *budget)
        plans = self._states.plans(query, entry, settings) if query.horizon > 1 else None
        poses = lattice.poses(query.world_from_candidates[rows])
        job = Job(entry.state, settings, poses, plans, with_gain=query.explain or query.top_k > 1)
        return _Prepared(query, lattice, reason, unchecked, rows, job)

    def _finish(self, prepared: _Prepared, result: np.ndarray) -> Answer:
        query, rows, lattice = prepared.query, prepared.rows, prepared.lattice
        error_m = lattice.unit_m * math.exp(min(result[0, passes.LOG_ERROR], 0) / 2)
        result = result[: len(rows)]
        table = np.full((passes.COLUMNS + 2, len(prepared.reason)), np.nan, np.float32)
        table[: passes.COLUMNS, rows] = result[:, : passes.COLUMNS].T
        overlap, policy_logit = table[passes.COLUMNS :]
        best, together = None, []
        if len(rows):
            q, gain = result[:, passes.Q], result[:, passes.COLUMNS :]
            chosen = int((q if query.cost is None else q - query.cost[rows]).argmax())
            best, first = int(rows[chosen]), int(q.argmax())
            together = good_together(gain, first, query.top_k) if query.top_k else []
            if query.explain:
                overlap[rows] = (unit_rows(gain) @ unit_rows(gain[[first]])[0]).clip(0, 1)
            if query.policy:
                policy_logit[rows] = self._policy(prepared)
        channels = missing = None
        if query.explain:
            channels = Channels(
                table[passes.FRAMED], table[passes.SUPPORT], overlap, table[passes.NOVELTY].clip(0, 1)
            )
            missing = lattice.world_points(prepared.job.state.anchors.position[0].cpu().numpy())
        return Answer(
            *table[: passes.Q + 1],
            reason=prepared.reason,
            best=best,
            top_k=rows[together].astype(np.int32),
            error_m=error_m,
            unchecked=prepared.unchecked,
            channels=channels,
            missing=missing,
            policy_logit=policy_logit if query.policy else None,
        )

    def _policy(self, prepared: _Prepared) -> np.ndarray:
        """Rows attend to each other here, so the table goes through whole, in a pass of its own."""
        job, family = prepared.job, prepared.query.family
        labels = (
            np.zeros(len(prepared.rows), np.int64)
            if family is None
            else family[prepared.rows].astype(np.int64)
        )
        table = unpack(upload(np.concatenate([job.settings, job.poses.ravel()])[None], self._device))
        scores = self._network(job.state, table, None)
        relations = relate(
            table.poses, scores.sight.gain, scores.sight.framed, upload(labels[None], self._device)
        )
        valid = torch.ones_like(scores.q, dtype=torch.bool)
        return (
            self._network.heads.policy(scores.tokens, scores.estimate.rri, valid, relations)[0].cpu().numpy()
        )
