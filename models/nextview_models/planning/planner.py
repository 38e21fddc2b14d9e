"""A checkpoint on a device, answering queries."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch

from nextview_models.checkpoint import PACKAGED, load_checkpoint
from nextview_models.errors import InvalidInput
from nextview_models.mapping.box import Box
from nextview_models.mapping.camera import Camera, facing
from nextview_models.mapping.records import depth_record
from nextview_models.network.table import pack_rows, pack_settings
from nextview_models.planning import passes
from nextview_models.planning.answers import Prepared, build_answer
from nextview_models.planning.passes import Job
from nextview_models.planning.query import MAX_POLICY_ROWS, MAX_REACHABLE, MAX_TOP_K, Answer, Query
from nextview_models.planning.rows import mask_rows
from nextview_models.planning.states import States
from nextview_models.planning.transfer import choose_device


@dataclass(frozen=True)
class PlannerInfo:
    name: str
    sha256: str
    max_horizon: int
    device: str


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
                f"horizon: {query.horizon} is outside 1 to {self.info.max_horizon}, this checkpoint's range"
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
        slots: list[Prepared | Exception] = []
        for query in queries:
            try:
                slots.append(self._prepare(query))
            except Exception as error:
                slots.append(error)
        jobs = [job for slot in slots if isinstance(slot, Prepared) for job in slot.jobs]
        results = passes.run_jobs(self._network, self._device, jobs)
        return [self._finish(slot, results) if isinstance(slot, Prepared) else slot for slot in slots]

    def _prepare(self, query: Query) -> Prepared:
        self.check(query)
        self._states.cache.make_room(query.scene, query.targets_in_use)
        reason, unchecked = mask_rows(query, self._states.cache)
        entry, rows = self._states.entry(query), np.flatnonzero(reason == 0)
        lattice = entry.map.lattice
        budget = query.horizon, query.max_step_m, query.discount, query.world_from_reachable is None
        settings = pack_settings(lattice, query.camera, query.world_from_current, *budget)
        plans = self._states.plans(query, entry, settings) if query.horizon > 1 else None
        packed = pack_rows(entry.map, query.camera, lattice.poses(query.world_from_candidates[rows]))
        with_gain = query.explain or query.top_k > 1 or query.forecast
        job, reachable_job = Job(entry.state, settings, packed, plans, with_gain), None
        if query.world_from_reachable is not None:
            packed = pack_rows(entry.map, query.camera, lattice.poses(query.world_from_reachable))
            reachable_job = Job(entry.state, settings, packed, None, with_gain=False)
        return Prepared(query, lattice, entry.verdict, reason, unchecked, rows, job, reachable_job)

    def _finish(self, prepared: Prepared, results: dict[Job, passes.Result]) -> Answer:
        query, rows, policy = prepared.query, prepared.rows, None
        if query.policy:
            family = np.zeros(len(rows)) if query.family is None else query.family[rows]
            policy = passes.run_policy(self._network, self._device, prepared.job, family.astype(np.int64))
        return build_answer(prepared, [results[job] for job in prepared.jobs], policy)
