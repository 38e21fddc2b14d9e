"""The backbone's labels, from each view's true distance to each surface sample.

Shapes: B states, N candidates, S surface samples, K of which are drawn as anchors.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from nextview_models.mapping.features import Features
from nextview_models.network.anchors import cells_of
from nextview_models.network.table import pack_settings
from nextview_models.simulation.oracle import SAMPLES, true_rri
from nextview_models.training.episodes import Snapshot

TRUE_ANCHORS, ROWS = 40, 80
_LEAST_ERROR = 1e-5  # in squared diagonals: that of an empty box


class Labels(NamedTuple):
    table: Tensor  # (B, width) packed
    tolerance: Tensor  # (B,) in the box's diagonals
    cells: Tensor  # (B, S) of the surface samples
    area: Tensor  # (B, S) each one's share of the surface; 0 for padding, and in an empty box
    # The error:
    rri: Tensor  # (B, N)
    share: Tensor  # (B, S) of the error
    log_error: Tensor  # (B,)
    error_cells: Tensor  # (B, K) of samples drawn by their share
    gain: Tensor  # (B, K, N) at those samples
    unblocked: Tensor  # (B, K, N) 1 where nothing but the target stands between sample and camera
    # Coverage:
    missing: Tensor  # (B, S) 1 beyond the tolerance of every reading
    unreadable: Tensor  # (B, S) 1 if missing, although it was looked at
    chance: Tensor  # (B, N) the share of the open samples, missing and not unreadable, that a view covers
    open_cells: Tensor  # (B, K) of open samples
    covers: Tensor  # (B, K, N) 1 where a view covers one
    offered: Tensor  # (B, N) 1 for the rows of a smaller table
    in_reach: Tensor  # (B, K) 1 if one of those rows could see the sample
    reachable: Tensor  # (B,) the share of the surface that is open and in their reach


class Example(NamedTuple):
    features: Features[np.ndarray]
    labels: dict[str, np.ndarray]


def label(rng: np.random.Generator, snapshot: Snapshot) -> Example:
    scene, lattice = snapshot.scene, snapshot.lattice
    rows, cells = rng.permutation(len(scene.poses))[:ROWS], cells_of(lattice, scene.samples)
    settings = pack_settings(lattice, scene.camera, scene.poses[snapshot.current])
    labels = {
        "table": np.r_[settings, snapshot.rows[rows].ravel()],
        "cells": _padded(cells),
        "area": _padded(np.full(len(cells), (not snapshot.empty) / len(cells))),
        **_error_labels(rng, snapshot, rows, cells),
        **_coverage_labels(rng, snapshot, rows, cells),
    }
    typed = {
        name: np.asarray(a, np.int64 if name.endswith("cells") else np.float32) for name, a in labels.items()
    }
    return Example(snapshot.features, typed)


def _error_labels(rng: np.random.Generator, snapshot: Snapshot, rows: np.ndarray, cells: np.ndarray) -> dict:
    scene, now, present = snapshot.scene, snapshot.now, not snapshot.empty
    squared, share = scene.squared[rows], now / now.sum()
    drawn = _draw(rng, share)
    error = now.mean() * (scene.size_m / snapshot.lattice.unit_m) ** 2
    return {
        "rri": true_rri(now, squared) * present,
        "share": _padded(share * present),
        "log_error": np.log(error if present else _LEAST_ERROR),
        "error_cells": cells[drawn],
        "gain": np.maximum(1 - squared[:, drawn] / now[drawn], 0).T,
        "unblocked": scene.unblocked(scene.samples[drawn], scene.poses[rows, :3, 3]),
    }


def _coverage_labels(
    rng: np.random.Generator, snapshot: Snapshot, rows: np.ndarray, cells: np.ndarray
) -> dict:
    scene = snapshot.scene
    usual, any_other = rng.normal(np.log(0.0115), 0.2), rng.uniform(np.log(0.003), np.log(0.06))
    tolerance = np.exp(usual if rng.random() < 0.7 else any_other)
    missing = snapshot.now >= tolerance**2
    unreadable = missing & (snapshot.looked < 0.99 * tolerance)
    is_open, covers = missing & ~unreadable, scene.squared[rows] < tolerance**2
    offered = _smaller_table(rng, scene.poses[rows, :3, 3], scene.poses[snapshot.current, :3, 3])
    in_reach = (scene.in_sight[rows[offered]] < tolerance).any(0)
    drawn = _draw(rng, is_open / max(is_open.sum(), 1))
    return {
        "tolerance": tolerance * scene.size_m / snapshot.lattice.unit_m,
        "missing": _padded(missing),
        "unreadable": _padded(unreadable),
        "chance": (covers & is_open).sum(1) / max(is_open.sum(), 1),
        "open_cells": cells[drawn],
        "covers": covers[:, drawn].T,
        "offered": offered,
        "in_reach": in_reach[drawn],
        "reachable": (in_reach & is_open).mean(),
    }


def _smaller_table(rng: np.random.Generator, positions: np.ndarray, current: np.ndarray) -> np.ndarray:
    """(N,) bool: mostly every row; else those near the current pose, or the highest ones."""
    if rng.random() < 0.75:
        return np.ones(len(positions), bool)
    rank = np.linalg.norm(positions - current, axis=1) if rng.random() < 0.5 else -positions[:, 2]
    return rank <= np.quantile(rank, rng.uniform(0.05, 0.8))


def _draw(rng: np.random.Generator, share: np.ndarray) -> np.ndarray:
    """TRUE_ANCHORS samples, at even steps of their accumulated share."""
    steps = (np.arange(TRUE_ANCHORS) + rng.random()) / TRUE_ANCHORS
    return np.searchsorted(np.cumsum(share), steps).clip(max=len(share) - 1)


def _padded(values: np.ndarray) -> np.ndarray:
    return np.pad(values, (0, SAMPLES - len(values)))


def stack(columns: Sequence[Sequence[np.ndarray]]) -> list[Tensor]:
    return [torch.from_numpy(np.stack(column)) for column in zip(*columns, strict=True)]


def collate(examples: Sequence[Example]) -> tuple[Features[Tensor], Labels]:
    labels = [[example.labels[name] for name in Labels._fields] for example in examples]
    return Features(*stack([example.features for example in examples])), Labels(*stack(labels))
