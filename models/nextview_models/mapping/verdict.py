"""What a map says about a scan by geometry alone. It bounds what the network may claim."""

from dataclasses import dataclass

import numpy as np

from nextview_models.mapping.frames import FIRM_MARGIN
from nextview_models.mapping.inner_map import AHEAD, COUNT, DENSITY, UNREAD_VIEWS, InnerMap
from nextview_models.mapping.supports import FLOOR, Support
from nextview_models.mapping.target_map import TargetMap

_INTERLEAVED_VIEWS = (
    2  # only the finest view of a cell is kept, and the pixels of others fall between its own
)
_EMPTY_SHARE, _STRAY_CELLS = 0.99, 2
# An end of the box is bare if no surface was seen in this share of its side, and this many diagonals.
_BARE_SHARE, _BARE_LENGTH = 0.24, 0.06
_SILHOUETTE_SHARE = 0.01  # of a bare end's cells


@dataclass(frozen=True)
class Verdict:
    resolved: float  # the most of the surface that can be covered; 0 while the target is unseen
    empty: bool
    in_doubt: bool  # frames dispute what is in the box, or a part of the target may return no depth
    floor: Support | None  # the plane that the target was seen to stand on


def verdict_of(target_map: TargetMap, tolerance: float) -> Verdict:
    inner, disputed = target_map.inner, target_map.is_disputed
    surface, floor = inner.cells[COUNT].ravel() > 0, inner.supports.get(FLOOR)
    # Readings at a density d cover at most d pi tolerance^2 of a surface.
    resolved = np.minimum(
        _INTERLEAVED_VIEWS * np.pi * tolerance**2 * inner.cells[DENSITY].ravel()[surface], 1
    )
    if len(resolved) > _STRAY_CELLS:
        return Verdict(float(resolved.mean()), False, disputed or _has_dark_end(inner, surface), floor)
    return Verdict(0.0, not disputed and _is_seen_free(inner), disputed, floor)


def _in_box(inner: InnerMap, cells: np.ndarray) -> np.ndarray:
    """(3, n): the centres of the flat `cells`, along the box's axes. The box spans -1 to 1."""
    index = np.unravel_index(cells, inner.cells[COUNT].shape)
    centers = np.stack([axis[i] for axis, i in zip(inner.lattice.axes, index, strict=True)])
    return inner.lattice.box_from_lattice @ centers


def _is_seen_free(inner: InnerMap) -> bool:
    """Whether at least two frames have seen through the box, clear of its supports."""
    if inner.witnesses < 2:
        return False
    centers = inner.lattice.cell_centers(1)
    judged = (np.abs(_in_box(inner, np.arange(len(centers)))) < 1).all(0)
    for support in inner.supports.values():
        judged &= support.heights(centers) > support.thickness + FIRM_MARGIN / 2
    return bool(np.count_nonzero(inner.cells[AHEAD].ravel()[judged] > 0) > _EMPTY_SHARE * judged.sum())


def _has_dark_end(inner: InnerMap, surface: np.ndarray) -> bool:
    """Whether an end of the box is bare, and holds a silhouette: cells that keep returning no depth.

    Before a background that returns none either, a dark lid looks just like no lid.
    """
    seen = _in_box(inner, np.flatnonzero(surface))
    sides = 2 / np.linalg.norm(inner.lattice.box_from_lattice, axis=1)
    for sign in (-1, 1):
        edges = (sign * seen).max(1)
        for axis in np.flatnonzero((1 - edges) / 2 > np.maximum(_BARE_SHARE, _BARE_LENGTH / sides)):
            dark = _in_box(inner, np.flatnonzero((inner.cells[UNREAD_VIEWS] > 1) & (inner.cells[AHEAD] < 0)))
            beyond = (sign * dark[axis] > edges[axis] + 2 * FIRM_MARGIN / sides[axis]) & (
                np.abs(dark) < 1
            ).all(0)
            if np.count_nonzero(beyond) > _SILHOUETTE_SHARE * surface.size * (1 - edges[axis]) / 2:
                return True
    return False
