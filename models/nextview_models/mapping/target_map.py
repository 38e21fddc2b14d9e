"""All that the records say about one target, weighed frame by frame.

A frame that contradicts the map is not fused into it, but into a rival map. If three frames in a row side
with the rival, or as many as the map itself rests on, the scene has changed and the two trade places. So a
bad pose or a frame of sky is outvoted whole, and an object that was moved leaves nothing stale behind.
"""

import itertools
from functools import cached_property

import numpy as np

from nextview_models.mapping.completion import Completion
from nextview_models.mapping.discs import clear_lines
from nextview_models.mapping.evidence import Evidence, gather_evidence
from nextview_models.mapping.inner_map import InnerMap
from nextview_models.mapping.lattice import Lattice
from nextview_models.mapping.occluders import Occluders
from nextview_models.mapping.outer_map import OuterMap
from nextview_models.mapping.records import Record
from nextview_models.mapping.taken import TakenViews
from nextview_models.mapping.votes import MOST_VOTES

# Lines of sight are checked from a 3x3x3 grid of probes in the box, at these shares of its half sides.
PROBE_REACH = 0.8
PROBES = np.array(list(itertools.product((-PROBE_REACH, 0, PROBE_REACH), repeat=3)))
_ABOVE_SUPPORT = 0.03
_MILD_CONFLICT = 0.35


class TargetMap:
    """The same records in the same order give the same map, bit for bit."""

    def __init__(self, lattice: Lattice, label: int = 0, complete_walls: bool = True) -> None:
        self.lattice, self._label, self._complete_walls = lattice, label, complete_walls
        self.inner = InnerMap(lattice, labelled=bool(label))
        self.outer, self.occluders, self.taken = OuterMap(lattice), Occluders(), TakenViews()
        self._completion = Completion(lattice.half)
        self._rival: InnerMap | None = None
        self._dissent = 0  # frames in a row that sided with the rival
        self._trusts_infinity = True

    @property
    def nbytes(self) -> int:
        maps = self.inner.nbytes * (2 if self._rival else 1)
        return maps + self.outer.cells.nbytes + 2 * self.occluders.nbytes  # with their discs

    @property
    def is_disputed(self) -> bool:
        """Whether the latest word on the target contradicts the map. More views will settle it."""
        return self._dissent > 0

    def add(self, record: Record) -> None:
        self.taken.add(self.lattice.poses(record.world_from_sensor), record.camera)
        if not record.views:
            return
        evidence = gather_evidence(record, self.lattice, self._label, self._trusts_infinity)
        self._trusts_infinity = evidence.trusts_infinity
        if self._dissents(evidence):
            self._dispute(evidence)
            return
        witnesses = self.inner.witnesses
        self.inner.add(evidence)
        self._add_surroundings(evidence)
        if self.inner.witnesses > witnesses:
            self._dissent = 0

    def clear_lines(self, eyes: np.ndarray) -> np.ndarray:
        """(N, len(PROBES)): the chance that each line from (N, 3) eyes to a probe is clear."""
        probes = PROBES * self.lattice.half
        # In a loose box, some probes would lie under the floor.
        for support in self.inner.supports.values():
            probes += np.maximum(_ABOVE_SUPPORT - support.heights(probes), 0)[:, None] * support.plane[:3]
        return clear_lines(self._discs, probes, eyes)

    @cached_property
    def _discs(self) -> np.ndarray:
        seen = self.occluders.discs()
        return np.concatenate([seen, self._completion.discs(seen)]) if self._complete_walls else seen

    def _dissents(self, evidence: Evidence) -> bool:
        """A milder conflict is enough if the frame fits a rival that is gaining, or that has seen more."""
        conflict, rival = self.inner.conflict_with(evidence), self._rival
        if conflict > 1:
            return True
        if (
            conflict < _MILD_CONFLICT
            or not rival
            or not (self._dissent or rival.witnesses > self.inner.witnesses)
        ):
            return False
        return rival.conflict_with(evidence) < _MILD_CONFLICT * conflict

    def _dispute(self, evidence: Evidence) -> None:
        if self._rival is None or self._rival.conflict_with(evidence) > 1:
            self._rival, self._dissent = InnerMap(self.lattice, labelled=bool(self._label)), 0
        self._rival.add(evidence)
        self._dissent += 1
        if self._dissent >= min(self.inner.witnesses, MOST_VOTES):
            self.taken.outdate(self._dissent)
            self.inner, self._rival, self._dissent = self._rival, self.inner, 0
            self._add_surroundings(evidence)

    def _add_surroundings(self, evidence: Evidence) -> None:
        outvoted = self.outer.add(evidence)
        # What is on the inner lattice is left to the network, which knows where the target's surface is.
        blocking = np.concatenate(
            [evidence.outer.compress(~outvoted, 0), evidence.inner.compress(evidence.on_support, 0)]
        )
        self.occluders.add(blocking, evidence.frames, evidence.eye, evidence.is_blind)
        self._completion.add(evidence.frames)
        vars(self).pop("_discs", None)
