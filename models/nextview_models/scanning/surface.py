"""A target's readings, fused into one mesh. Lengths are in the lattice's unit, the box's diagonal."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nextview_models.culling.cancellation import IsCancelled, never, poll
from nextview_models.mapping import inner_map
from nextview_models.mapping import readings as column
from nextview_models.mapping.box import Box
from nextview_models.mapping.evidence import Evidence, gather_evidence
from nextview_models.mapping.lattice import place_lattice
from nextview_models.mapping.records import Record
from nextview_models.mapping.target_map import TargetMap
from nextview_models.scanning.clusters import clusters_of, one_a_cube
from nextview_models.scanning.meshing import mesh_through, no_mesh
from nextview_models.scanning.samples import COLUMNS, NORMAL, PITCH, POSITION, pooled, samples_of, unit

FINEST_VOXEL, COARSEST_VOXEL = 1 / 128, 1 / 24
_VOXEL_PITCHES = 1.1  # a finer grid than the readings would have holes between them
_MOST_UNPOOLED = 300_000  # readings
_GAP_VOXELS = 2  # things come apart at a gap of one to two of these
_AROUND = 0.15  # how far outside the box a neighbour is followed
_NEIGHBOUR_SHARE = 0.3  # a piece with this much of it outside the box only reaches into it
_SPECK_POINTS, _SPECK_SHARE = 6, 0.02


@dataclass(frozen=True, eq=False)
class Mesh:
    vertices: np.ndarray  # (V, 3) in the world
    faces: np.ndarray  # (F, 3), anticlockwise from outside
    normals: np.ndarray  # (V, 3) unit, outward
    voxel_m: float


def fuse_surface(records: Sequence[Record], up: np.ndarray, box: Box, cancelled: IsCancelled = never) -> Mesh:
    """Empty if nothing of the target has been seen."""
    if not records:
        return Mesh(*no_mesh(), FINEST_VOXEL * box.diagonal_m)
    lattice = place_lattice(box, up, records[0].world_from_sensor)
    target_map = TargetMap(lattice, box.label)
    for record in records:
        poll(cancelled)
        target_map.add(record)

    # Only the finished map knows which readings were outvoted, so the records are read a second time.
    own, around = [np.zeros((0, COLUMNS))], [np.zeros((0, 3))]
    for record in records:
        poll(cancelled)
        evidence = gather_evidence(record, lattice, box.label) if record.views else None
        if evidence and target_map.inner.conflict_with(evidence) <= 1:
            own.append(_own_samples(evidence, target_map))
            around.append(_points_around(evidence, target_map))
            if sum(map(len, own)) > _MOST_UNPOOLED:
                own = [pooled(np.concatenate(own), FINEST_VOXEL)]
    samples = pooled(np.concatenate(own), FINEST_VOXEL)
    if not len(samples):
        return Mesh(*no_mesh(), FINEST_VOXEL * box.diagonal_m)

    voxel = float(np.clip(_VOXEL_PITCHES * np.median(samples[:, PITCH]), FINEST_VOXEL, COARSEST_VOXEL))
    samples = _without_others(pooled(samples, voxel), np.concatenate(around), voxel)
    vertices, faces, normals = mesh_through(samples[:, POSITION] / voxel, unit(samples[:, NORMAL]))
    world_normals = normals @ lattice.world_from_lattice.T
    return Mesh(lattice.world_points(vertices * voxel), faces, world_normals, voxel * lattice.unit_m)


def _own_samples(evidence: Evidence, target_map: TargetMap) -> np.ndarray:
    readings, holds_target = evidence.inner, target_map.inner.cells[inner_map.COUNT].ravel() > 0
    own = evidence.boxed & holds_target[evidence.cells] & (readings[:, column.OWN] > 0)
    return samples_of(readings[own & _off_supports(readings, target_map)], evidence.eye)


def _points_around(evidence: Evidence, target_map: TargetMap) -> np.ndarray:
    """(n, 3): what stands just outside the box."""
    lattice, readings = target_map.lattice, np.concatenate([evidence.inner, evidence.outer])
    points = readings[(np.abs(readings[:, POSITION]) < lattice.half + _AROUND).all(1), POSITION]
    points = points[
        (np.abs(points @ lattice.box_from_lattice.T) > 1).any(1) & _off_supports(points, target_map)
    ]
    return points[one_a_cube(points, FINEST_VOXEL)]


def _off_supports(readings: np.ndarray, target_map: TargetMap) -> np.ndarray:
    off = np.ones(len(readings), bool)
    for support in target_map.inner.supports.values():
        off &= support.heights(readings[:, POSITION]) > support.thickness
    return off


def _without_others(samples: np.ndarray, around: np.ndarray, voxel: float) -> np.ndarray:
    """Drops specks, and the parts of neighbours that reach into the box. The largest piece always stays."""
    around = around[one_a_cube(around, voxel)]
    piece = clusters_of(np.concatenate([samples[:, POSITION], around]), _GAP_VOXELS * voxel)
    inside, whole = np.bincount(piece[: len(samples)], minlength=piece.max() + 1), np.bincount(piece)
    kept = (inside >= min(_SPECK_POINTS, _SPECK_SHARE * inside.max())) & (
        inside > (1 - _NEIGHBOUR_SHARE) * whole
    )
    kept[inside.argmax()] = True
    return samples[kept[piece[: len(samples)]]]
