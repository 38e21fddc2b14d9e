"""From a query to its encoded state and plans, doing only the work that the cache has not kept."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
import torch

from nextview_models.mapping.features import Features, extract_features
from nextview_models.mapping.lattice import place_lattice
from nextview_models.mapping.target_map import TargetMap
from nextview_models.mapping.verdict import Verdict, verdict_of
from nextview_models.network.coverage import DEFAULT_TOLERANCE
from nextview_models.network.lookahead import Plans, plan_over
from nextview_models.network.model import Network
from nextview_models.network.state import State
from nextview_models.network.table import pack_rows, unpack
from nextview_models.planning.cache import SceneCache
from nextview_models.planning.query import Query
from nextview_models.planning.shell import SHELL_POSES, shell_poses
from nextview_models.planning.transfer import upload

_TOLERANCES = 1e-4, 1.0  # diagonals. Beyond these, nothing changes


@dataclass(eq=False)
class Entry:
    map: TargetMap
    serials: tuple[int, ...]  # of the records in the map, in order
    tolerance: float  # that the state was encoded for, in diagonals
    state: State
    verdict: Verdict
    let_go: np.ndarray | None = None  # the query's, as the map now holds them
    plans: tuple[Hashable, Plans] | None = None  # the latest, with what they were made for

    @property
    def nbytes(self) -> int:
        return self.map.nbytes + self.state.nbytes + (self.plans[1].removed.nbytes if self.plans else 0)


def _target_key(query: Query) -> Hashable:
    box = query.target
    arrays = box.center, box.extents, box.world_from_box, query.up
    return box.label, b"".join(array.tobytes() for array in arrays)


def _tolerance(query: Query) -> float:
    if query.tolerance_m is None:
        return DEFAULT_TOLERANCE
    return min(max(query.tolerance_m / query.target.diagonal_m, _TOLERANCES[0]), _TOLERANCES[1])


class States:
    """Each state is encoded and planned alone, so that its anchors never depend on what else is queued."""

    def __init__(self, network: Network, device: torch.device, cache_bytes: int) -> None:
        self._network, self._device, self.cache = network, device, SceneCache(cache_bytes)

    def entry(self, query: Query) -> Entry:
        entry = self._encoded(query)
        if entry.let_go is not query.world_from_let_go:
            entry.let_go, entry.plans = query.world_from_let_go, None
            entry.map.taken.let_go = entry.map.lattice.poses(query.world_from_let_go)
        return entry

    def _encoded(self, query: Query) -> Entry:
        key, serials = _target_key(query), tuple([record.serial for record in query.records])
        entry, tolerance = self.cache.get(query.scene, key), _tolerance(query)
        if entry and entry.serials == serials and entry.tolerance == tolerance:
            return entry
        self.cache.take(query.scene, key)
        if entry and entry.serials == serials[: len(entry.serials)]:
            target_map, held = entry.map, len(entry.serials)
        else:
            first = query.records[0].world_from_sensor if serials else query.world_from_current
            lattice, completed = (
                place_lattice(query.target, query.up, first),
                self._network.config.completed_walls,
            )
            target_map, held = TargetMap(lattice, query.target.label, completed), 0
        for record in query.records[held:]:
            target_map.add(record)
        features = Features(*(upload(array[None], self._device) for array in extract_features(target_map)))
        state = self._network.backbone(features, upload(np.array([tolerance], np.float32), self._device))
        return self._kept(
            query, Entry(target_map, serials, tolerance, state, verdict_of(target_map, tolerance))
        )

    def plans(self, query: Query, entry: Entry, settings: np.ndarray) -> Plans:
        lattice, reachable = entry.map.lattice, query.world_from_reachable
        where = (query.world_from_current if reachable is None else reachable).tobytes()
        key = query.camera, query.horizon, query.max_step_m, query.discount, reachable is None, where
        if not entry.plans or entry.plans[0] != key:
            if reachable is None:
                current = lattice.poses(query.world_from_current)[:, 3]
                poses, usable = shell_poses(entry.map, current, query.max_step_m / lattice.unit_m)
            else:
                # Sorted, so that ties between plans do not depend on the caller's order.
                poses = np.unique(lattice.poses(reachable), axis=0)
                usable = np.ones(len(poses), bool)
            padding = -len(poses) % SHELL_POSES if len(poses) else SHELL_POSES
            rows = np.pad(pack_rows(entry.map, query.camera, poses), ((0, padding), (0, 0)))
            packed = np.concatenate([settings, rows.ravel(), usable, np.zeros(padding)], dtype=np.float32)
            table, mask = upload(packed[None], self._device).split([len(packed) - len(rows), len(rows)], 1)
            entry.plans = key, plan_over(entry.state, unpack(table), mask > 0, query.horizon - 1)[-1]
            self._kept(query, entry)
        return entry.plans[1]

    def _kept(self, query: Query, entry: Entry) -> Entry:
        # With no record, the lattice is placed by the current pose, which the key leaves out.
        if query.records:
            self.cache.put(query.scene, _target_key(query), entry)
        return entry
