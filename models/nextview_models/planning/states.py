"""From a query to its encoded state and plans, doing only the work that the cache has not kept."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
import torch

from nextview_models.mapping.features import Features, extract_features
from nextview_models.mapping.lattice import place_lattice
from nextview_models.mapping.target_map import TargetMap
from nextview_models.network.lookahead import Plans, plan_over
from nextview_models.network.model import Network
from nextview_models.network.state import State
from nextview_models.network.table import unpack
from nextview_models.planning.cache import SceneCache
from nextview_models.planning.query import Query
from nextview_models.planning.shell import SHELL_POSES, shell_poses
from nextview_models.planning.transfer import upload


@dataclass(eq=False)
class Entry:
    map: TargetMap
    serials: tuple[int, ...]  # of the records in the map, in order
    state: State
    plans: tuple[Hashable, Plans] | None = None  # the latest, with what they were made for

    @property
    def nbytes(self) -> int:
        return self.map.nbytes + self.state.nbytes + (self.plans[1].removed.nbytes if self.plans else 0)


def _target_key(query: Query) -> Hashable:
    box = query.target
    return b"".join(array.tobytes() for array in (box.center, box.extents, box.world_from_box, query.up))


class States:
    """Each state is encoded and planned alone, so that its anchors never depend on what else is queued."""

    def __init__(self, network: Network, device: torch.device, cache_bytes: int) -> None:
        self._network, self._device, self.cache = network, device, SceneCache(cache_bytes)

    def entry(self, query: Query) -> Entry:
        key, serials = _target_key(query), tuple([record.serial for record in query.records])
        entry = self.cache.get(query.scene, key)
        if entry and entry.serials == serials:
            return entry
        self.cache.take(query.scene, key)
        if entry and entry.serials == serials[: len(entry.serials)]:
            target_map, held = entry.map, len(entry.serials)
        else:
            first = query.records[0].world_from_sensor if serials else query.world_from_current
            target_map, held = TargetMap(place_lattice(query.target, query.up, first)), 0
        for record in query.records[held:]:
            target_map.add(record)
        features = Features(*(upload(array[None], self._device) for array in extract_features(target_map)))
        return self._kept(query, Entry(target_map, serials, self._network.backbone(features)))

    def plans(self, query: Query, entry: Entry, settings: np.ndarray) -> Plans:
        reachable = query.world_from_reachable
        key = (
            query.camera,
            query.horizon,
            query.max_step_m,
            query.discount,
            reachable is None or reachable.tobytes(),
        )
        if not entry.plans or entry.plans[0] != key:
            if reachable is None:
                poses, usable = shell_poses(entry.map, query.camera)
            else:
                # Sorted, so that ties between plans do not depend on the caller's order.
                poses = np.unique(entry.map.lattice.poses(reachable), axis=0)
                usable = np.ones(len(poses), bool)
            rows = -(-max(len(poses), 1) // SHELL_POSES) * SHELL_POSES
            packed = np.zeros(len(settings) + 13 * rows, np.float32)
            packed[: len(settings) + poses.size] = np.concatenate([settings, poses.ravel()])
            packed[-rows:][: len(usable)] = usable
            table, mask = upload(packed[None], self._device).split([len(packed) - rows, rows], 1)
            entry.plans = key, plan_over(entry.state.anchors, unpack(table), mask > 0, query.horizon - 1)[-1]
            self._kept(query, entry)
        return entry.plans[1]

    def _kept(self, query: Query, entry: Entry) -> Entry:
        # With no record, the lattice is placed by the current pose, which the key leaves out.
        if query.records:
            self.cache.put(query.scene, _target_key(query), entry)
        return entry
