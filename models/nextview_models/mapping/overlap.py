"""How much of the same surface a scene's records saw, from how alike a direction and distance.

A reading is a point in seven dimensions: its log range, its position in units of that range, and its ray.
A record's feature vector counts its readings in the cells of a few shifted grids, so the cosines of records
are positive semi-definite, and fall smoothly as any of the seven moves by a cell. The frame and the unit of
length come from the records themselves, so the world's origin, axes and scale do not matter.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nextview_models.culling import CullOptions, Matrix, cull
from nextview_models.culling.threads import serial_blas
from nextview_models.mapping.records import DepthView, Record

_READINGS = 300  # about this many a view
_CELL_PER_RANGE = 0.2
_RAY_CELL = 1.2  # between unit vectors: views 70 degrees apart share next to nothing
_GRIDS = 4
_BUCKET_BITS = 12  # cells are hashed, with signs, into this many bits: cosines are good to about 0.02

_RANDOM = np.random.default_rng(0)
_SHIFTS = (_RANDOM.permuted(np.tile(np.arange(_GRIDS), (7, 1)), axis=1).T[..., None] + 0.37) / _GRIDS
_MULTIPLIERS = _RANDOM.integers(1 << 63, size=(_GRIDS, 7, 1)) * 2 + 1


@dataclass(frozen=True, eq=False)
class Sample:
    """All that a record's overlap with others depends on."""

    world_from_sensor: np.ndarray  # (4, 4)
    points_m: np.ndarray  # (n, 3) float32: some of what it saw, in the sensor's frame


def sample_of(record: Record) -> Sample:
    points = [(view.sensor_from_camera @ _sample(view)).T for view in record.views]
    return Sample(record.world_from_sensor, np.vstack([np.zeros((0, 3)), *points]).astype(np.float32))


@serial_blas()
def overlap_kernel(samples: Sequence[Sample]) -> np.ndarray:
    """(n, n) float64 with a unit diagonal. Records that saw no surface are alike, and unlike all others."""
    features = np.zeros((len(samples), 1 + (1 << _BUCKET_BITS)), np.float32)
    counts = [len(sample.points_m) for sample in samples]
    if any(counts):
        first = samples[0].world_from_sensor
        positions = np.array([sample.world_from_sensor[:3, 3] for sample in samples])
        origins = ((positions - first[:3, 3]) @ first[:3, :3]).T.repeat(counts, 1)
        rays = np.hstack([_rays(sample, first) for sample in samples])
        features[:, 1:] = _histograms(origins, rays, np.arange(len(samples)).repeat(counts), len(samples))
    features[:, 0] = ~features.any(1)
    # The features are small whole numbers, so their products are exact in float32.
    products = (features @ features.T).astype(np.float64)
    lengths = np.sqrt(products.diagonal())
    return products / np.outer(lengths, lengths)


def redundant_samples(samples: Sequence[Sample], keep: int) -> list[int]:
    """The indices to drop so that `keep` are left, most redundant first. The first and the newest stay."""
    if len(samples) <= keep:
        return []
    return cull(Matrix(overlap_kernel(samples)), CullOptions(keep=max(keep, 1))).culled.tolist()


def _rays(sample: Sample, world_from_first: np.ndarray) -> np.ndarray:
    """(3, readings): from the sensor to its points, along the first sensor's axes."""
    return world_from_first[:3, :3].T @ sample.world_from_sensor[:3, :3] @ sample.points_m.T


def _sample(view: DepthView) -> np.ndarray:
    read, camera = (view.depth_m > 0) & (view.depth_m < np.inf), view.camera
    step = max(1, round(math.sqrt(np.count_nonzero(read) / _READINGS)))
    v, u = (step * index + step // 2 for index in read[step // 2 :: step, step // 2 :: step].nonzero())
    z = view.depth_m[v, u]
    return np.array([(u - camera.cx) / camera.fx * z, (v - camera.cy) / camera.fy * z, z])


def _histograms(origins: np.ndarray, rays: np.ndarray, owners: np.ndarray, records: int) -> np.ndarray:
    ranges = np.sqrt(np.einsum("ar,ar->r", rays, rays))
    unit = ranges[: 4 * _READINGS].mean()
    octaves, points = np.log2(ranges / unit), (origins + rays) / (unit * _CELL_PER_RANGE)
    directions = rays / (ranges * _RAY_CELL)
    histograms = np.zeros(records << _BUCKET_BITS)
    for shift, multipliers in zip(_SHIFTS, _MULTIPLIERS, strict=True):
        octave = np.floor(octaves + shift[0])
        place = np.vstack([octave, points * np.exp2(shift[0] - 0.5 - octave), directions])
        place += shift
        hashed = (np.floor(place.clip(-1e15, 1e15, out=place), out=place).astype(np.int64) * multipliers).sum(
            0
        )
        # Mixed once more, or two patches of a plane that collide in one cell would collide in all.
        hashed = (hashed ^ (hashed >> 32)) * multipliers[0]
        bucket = (hashed >> 40) & ((1 << _BUCKET_BITS) - 1)
        np.add.at(histograms, (owners << _BUCKET_BITS) + bucket, np.sign(hashed).astype(np.float64))
    return histograms.reshape(records, -1)
