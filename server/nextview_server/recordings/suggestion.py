"""A box around the thing that a recording kept in the middle of its images."""

import numpy as np
from scipy import ndimage
from scipy.spatial.transform import Rotation

from nextview_client.inputs import Target
from nextview_models.errors import InvalidInput
from nextview_server.recordings.recording import Recording
from nextview_server.recordings.upright import world_from_level

_POINTS = 400_000
_CENTRAL_SHARE = 0.08
_REACH = 0.8  # the half side of the region searched, over the viewing distance
_CELLS = 80
_FEWEST_POINTS = 30
_SETTLED = 0.7
_MARGIN = 0.03


def suggest_target(recording: Recording, up: np.ndarray) -> Target:
    """Cuts the scene level, ever higher, until what the cameras faced comes free of what it stands on."""
    level = world_from_level(up)
    points, faced, distance_m = _points(recording, level)
    focus = np.median(points[faced], axis=0)
    cell_m = 2 * _REACH * distance_m / _CELLS
    cells = np.floor((points - focus) / cell_m + _CELLS / 2).astype(int)
    inside = ((cells >= 0) & (cells < _CELLS)).all(1)
    points, faced, cells = points[inside], faced[inside], cells[inside]

    counts = np.zeros((_CELLS,) * 3, int)
    np.add.at(counts, tuple(cells.T), 1)
    # Stray readings would bridge the gaps between things.
    solid = counts > 0.1 * np.median(counts[tuple(cells.T)]) if len(cells) else counts > 0
    body, cut = _free_body(solid, cells[faced])
    own = points[body[tuple(cells.T)]]
    if len(own) < _FEWEST_POINTS:
        raise InvalidInput(
            "no object stands out in the middle of the images. Check --up and --axes, or give --box"
        )

    turn, low, high = _tightest(own - focus)
    if body[..., cut].any():
        low[2] -= 1.5 * cell_m  # down to its support, which the cut cleared by about that much
    extents = high - low + 2 * _MARGIN * np.linalg.norm(high - low) * np.array([1, 1, 0.5])
    # Of the 24 ways to name the box's axes, the one nearest the world's, so that its corners read naturally.
    namings = Rotation.create_group("O").as_matrix()
    naming = namings[np.trace(level @ turn @ namings, axis1=1, axis2=2).argmax()]
    return Target(level @ (focus + turn @ (low + high) / 2), extents @ np.abs(naming), level @ turn @ naming)


def _points(recording: Recording, level: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """Levelled points, which of them were nearest their image's centre, and how far away those were."""
    points, faced, distances = [], [], []
    for cloud, pose in zip(recording.sensor_points(_POINTS), recording.world_from_sensors, strict=True):
        if len(cloud):
            distance = np.linalg.norm(cloud, axis=1)
            cosine = cloud[:, 2] / distance
            central = cosine >= np.quantile(cosine, 1 - _CENTRAL_SHARE)
            points.append((cloud @ pose[:3, :3].T + pose[:3, 3]) @ level)
            faced.append(central & (cosine > 0.9))
            distances.append(distance[faced[-1]])
    if sum(map(len, distances)) == 0:
        raise InvalidInput(
            "the frames have no readings near their optical axes to suggest a target. Give --box"
        )
    return np.concatenate(points), np.concatenate(faced), float(np.median(np.concatenate(distances)))


def _free_body(solid: np.ndarray, faced: np.ndarray) -> tuple[np.ndarray, int]:
    """The faced cells' component above the lowest cut that frees it from the region's sides, and that cut."""
    heights = np.flatnonzero(solid.any((0, 1)))
    cuts = range(heights[0], _CELLS // 2 + 3) if len(heights) else ()
    previous, previous_area = None, 0
    for cut in cuts:
        above = solid & (np.arange(_CELLS) >= cut)
        labels, _ = ndimage.label(above, np.ones((3, 3, 3)))
        votes = np.bincount(labels[tuple(faced.T)], minlength=2)[1:]
        body = labels == votes.argmax() + 1
        shadow = body.any(2)
        free = votes.max() > 0.25 * len(faced) and shadow.sum() == shadow[1:-1, 1:-1].sum()
        # A patch of floor can be free too. It is gone once a higher cut no longer shrinks the body's shadow.
        if free and previous is not None and shadow.sum() > _SETTLED * previous_area:
            return body, cut
        previous, previous_area = (body, shadow.sum()) if free else (None, 0)
    return np.zeros_like(solid), 0


def _tightest(points: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The yaw whose box has the least area, and that box's corners in its own axes, strays aside."""
    turns = Rotation.from_euler("z", np.arange(-45, 45, 3)[:, None], degrees=True).as_matrix()
    low, high = np.quantile(points[:: len(points) // 5000 + 1] @ turns, [0.002, 0.998], axis=1)
    best = (high - low).prod(1).argmin()
    return turns[best], low[best], high[best]
