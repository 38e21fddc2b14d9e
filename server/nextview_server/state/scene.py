"""A scene: its observations by id. An edit is planned, then committed, so a refusal changes nothing."""

import asyncio
import math
from collections.abc import Collection, Hashable, Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from nextview_client.errors import InvalidRequest
from nextview_models.mapping.overlap import redundant_records
from nextview_models.mapping.records import Record
from nextview_server.state.writers import Writers

_KEPT_SHARE = 0.75
_REMEMBERED_DROPS = 1024


@dataclass(frozen=True, eq=False)
class Held:
    record: Record
    checksum: int  # as first sent: tells a retry from another observation with the same id
    writer: int = 0


Contents = dict[int, Held]  # by id, oldest first


@dataclass(frozen=True)
class Budget:
    nbytes: float
    observations: int

    def surplus(self, contents: Contents) -> list[int]:
        """The ids to drop. A quarter goes at once, as each thinning makes the planner rebuild its maps."""
        kept = dict(contents)
        while len(kept) > 2 and not self.holds(len(kept), nbytes := size_of(kept.values())):
            fitting = min(len(kept), self.observations, len(kept) * self.nbytes / max(nbytes, 1))
            ids = list(kept)
            for row in redundant_records(
                [held.record for held in kept.values()], max(2, math.floor(_KEPT_SHARE * fitting))
            ):
                del kept[ids[row]]
            if len(kept) == len(ids):
                break
        return [id for id in contents if id not in kept]

    def holds(self, observations: int, nbytes: int) -> bool:
        return observations <= self.observations and nbytes <= self.nbytes


class Scene:
    """For the event loop only. Whoever edits it holds `lock`; readers take `records`, which never changes."""

    def __init__(self, up: np.ndarray, checked: bool, cache_key: Hashable | None) -> None:
        self.up, self.checked, self.cache_key = up, checked, cache_key
        self.contents: Contents = {}
        self.records: tuple[Record, ...] = ()
        self.nbytes = 0
        self.revision = 0
        self.rewritten_at = 0  # the last revision that did more than append
        self.cleared_records = 0  # how many there were when their conventions were last found sound
        self.dropped_span: list[int] = []  # the lowest and highest id ever dropped
        self.writers, self.lock = Writers(), asyncio.Lock()
        self._dropped: dict[int, int] = {}  # the checksums of thinned observations, should one be retried

    def unseen(self, observations: Iterable[tuple[int, Held]], writer: int) -> Contents:
        """Those that are not retries."""
        new: Contents = {}
        for id, held in observations:
            if known := new.get(id) or self.contents.get(id):
                if known.checksum != held.checksum:
                    raise InvalidRequest(f"id: the scene already holds another observation with id {id}")
            elif writer or self._dropped.get(id) != held.checksum:
                new[id] = Held(held.record, held.checksum, writer)
        return new

    def revised(self, world_from_sensors: Mapping[int, np.ndarray], removed: Iterable[int]) -> Contents:
        """An id that the scene itself has thinned out is no mistake of the caller's, and is passed over."""
        low, high = self.dropped_span or (1, 0)
        for name, ids in (("ids", world_from_sensors), ("remove", removed)):
            for id in ids:
                if id not in self.contents and not low <= id <= high:
                    raise InvalidRequest(f"{name}: the scene holds no observation with id {id}")
        contents = without(self.contents, removed)
        for id, pose in world_from_sensors.items():
            if id in contents:
                contents[id] = replace(contents[id], record=contents[id].record.moved(pose))
        return contents

    def append(self, new: Contents) -> None:
        self.contents.update(new)
        self.records += tuple(held.record for held in new.values())
        self.nbytes += size_of(new.values())

    def note_dropped(self, ids: Iterable[int]) -> None:
        if ids := [*self.dropped_span, *ids]:
            self.dropped_span = [min(ids), max(ids)]

    def rewrite(self, contents: Contents, dropped: Collection[int] = ()) -> None:
        """Replaces the contents, less the ids that were `dropped` as redundant."""
        self.note_dropped(dropped)
        self._dropped.update((id, contents[id].checksum) for id in dropped)
        self._dropped = dict(list(self._dropped.items())[-_REMEMBERED_DROPS:])
        self.contents, self.records, self.nbytes, self.cleared_records = {}, (), 0, 0
        self.append(without(contents, dropped))
        self.revision = self.rewritten_at = self.revision + 1


def without(contents: Contents, ids: Iterable[int]) -> Contents:
    gone = set(ids)
    return {id: held for id, held in contents.items() if id not in gone}


def size_of(observations: Iterable[Held]) -> int:
    return sum(held.record.nbytes for held in observations)
