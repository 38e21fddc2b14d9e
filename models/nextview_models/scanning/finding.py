"""A target's box, from its label or from a point on it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from nextview_models.errors import InvalidInput
from nextview_models.mapping import readings as column
from nextview_models.mapping.box import Box
from nextview_models.mapping.frames import Frame
from nextview_models.mapping.lattice import place_lattice
from nextview_models.mapping.readings import lift
from nextview_models.mapping.records import Record
from nextview_models.scanning.boxes import box_around
from nextview_models.scanning.segmentation import object_at_origin, object_with_label
from nextview_models.scanning.survey import MOST_RECORDS, Survey, spread_over

# In viewing distances: how far a click may be from a reading, and how far behind one, inside the object.
_CLICK_BESIDE, _CLICK_BEHIND = 0.08, 0.3
_SAME_DEPTH = 0.03
_NEAREST_M = 1e-4
_LABELS_LISTED = 20
_IN_METRES = replace(
    place_lattice(Box(np.zeros(3), np.ones(3), np.eye(3)), np.eye(3)[2], np.eye(4)),
    world_from_lattice=np.eye(3),
    unit_m=1.0,
)


class NoObject(InvalidInput):
    """The scene holds no object with that label, or at that point."""


@dataclass(frozen=True)
class _Pixel:
    """Where a frame has the origin."""

    depth_m: float  # of the origin itself
    reading_m: float
    label: int | None


def find_by_label(records: Sequence[Record], up: np.ndarray, label: int, earlier: Box | None = None) -> Box:
    """`earlier` is the box that the caller has of the object so far."""
    chosen = _chosen(records, [_shows_label(record, label) for record in records])
    middles, distances_m = [], []
    for record in chosen:
        eye = record.world_from_sensor[:3, 3]
        for frame in _frames([record], eye):
            readings = lift(frame, label)
            if len(own := readings[readings[:, column.OWN] == 1, :3]):
                middles.append(eye + np.median(own, axis=0))
                distances_m.append(np.linalg.norm(middles[-1] - eye))
    if middles:
        survey = Survey(chosen, up, np.median(middles, axis=0), _usual(distances_m))
        if segment := object_with_label(survey, label):
            return box_around(segment, survey, label, earlier)
    raise NoObject(f"label: no reading in the scene has the label {label}. {_other_labels(records, label)}")


def find_by_point(
    records: Sequence[Record], up: np.ndarray, near_m: np.ndarray, earlier: Box | None = None
) -> Box:
    """If the frames give the surface there a label, the target is the object with that label."""
    framed = [any(map(_pixel_of_origin, _frames([record], near_m))) for record in records]
    chosen = _chosen(records, framed)
    point, distance_m = _surface_near(chosen, near_m)
    if label := _label_at(chosen, point):
        return find_by_label(records, up, label, earlier)
    survey = Survey(chosen, up, point, distance_m)
    if segment := object_at_origin(survey):
        return box_around(segment, survey, 0, earlier)
    raise NoObject(
        f"near_m: no object stands out at {_shown(near_m)}. The surface there is a floor, is joined to "
        "something much larger, or has gone since. Check the scene's up, or give labels or a box"
    )


def _chosen(records: Sequence[Record], wanted: list[bool]) -> list[Record]:
    """In their order. The others fill up the count, as they may show more of the object, or its absence."""
    first = spread_over([row for row, is_wanted in enumerate(wanted) if is_wanted])
    others = [row for row, is_wanted in enumerate(wanted) if not is_wanted and records[row].views]
    return [records[row] for row in sorted(first + spread_over(others, MOST_RECORDS - len(first)))]


def _frames(records: Sequence[Record], origin: np.ndarray) -> list[Frame]:
    """In metres from `origin`, along the world's axes."""
    lattice = replace(_IN_METRES, center=origin)
    return [
        Frame.of(view, lattice.poses(record.world_from_sensor), lattice)
        for record in records
        for view in record.views
    ]


def _surface_near(records: Sequence[Record], near_m: np.ndarray) -> tuple[np.ndarray, float]:
    """The point of seen surface that a click means, and the usual distance that it was seen from."""
    frames, nearest, distances_m = _frames(records, near_m), [], []
    for frame in frames:
        if len(points := lift(frame, 0)[:, :3]):
            nearest.append(points[np.einsum("ij,ij->i", points, points).argmin()])
            distances_m.append(np.linalg.norm(nearest[-1] - frame.pose[:, 3]))
    if not nearest:
        raise NoObject("near_m: the scene holds no reading yet, so there is nothing to point at")
    gaps_m = np.linalg.norm(nearest, axis=1)
    if (beside := gaps_m < _CLICK_BESIDE * np.array(distances_m)).any():
        return near_m + nearest[gaps_m.argmin()], _usual(np.array(distances_m)[beside])

    pixels = [(frame, pixel) for frame in frames if (pixel := _pixel_of_origin(frame))]
    shares = [pixel.reading_m / pixel.depth_m for _, pixel in pixels]
    if shares and 1 - _CLICK_BEHIND < max(shares) < 1:
        eye = pixels[int(np.argmax(shares))][0].pose[:, 3]
        return near_m + (1 - max(shares)) * eye, _usual([max(shares) * np.linalg.norm(eye)])
    raise NoObject(
        f"near_m: nothing was seen at {_shown(near_m)}, and the nearest reading is {gaps_m.min():.3g} m "
        "away. The point is in metres, in the world's frame"
    )


def _label_at(records: Sequence[Record], point: np.ndarray) -> int:
    """The commonest in the labelled frames that see the point, or 0."""
    pixels = filter(None, map(_pixel_of_origin, _frames(records, point)))
    votes = Counter(
        pixel.label
        for pixel in pixels
        if pixel.label is not None and abs(pixel.reading_m / pixel.depth_m - 1) < _SAME_DEPTH
    )
    return max(votes.most_common(1)[0][0], 0) if votes else 0


def _pixel_of_origin(frame: Frame) -> _Pixel | None:
    view, (x, y, z) = frame.view, (-frame.pose[:, 3] @ frame.pose[:, :3]).tolist()
    if z < _NEAREST_M:
        return None
    u, v = round(x / z * view.camera.fx + view.camera.cx), round(y / z * view.camera.fy + view.camera.cy)
    if not (0 <= u < view.camera.width and 0 <= v < view.camera.height):
        return None
    return _Pixel(z, float(view.clear_m[v, u]), None if view.labels is None else int(view.labels[v, u]))


def _shows_label(record: Record, label: int) -> bool:
    return any(view.labels is not None and (view.labels == label).any() for view in record.views)


def _other_labels(records: Sequence[Record], label: int) -> str:
    images = [
        view.labels for record in spread_over(records) for view in record.views if view.labels is not None
    ]
    if not images:
        return "Pass `labels` when observing"
    others = [other for other in np.unique(np.concatenate(images, None)).tolist() if 0 < other != label]
    return f"Other labels: {', '.join(map(str, others[:_LABELS_LISTED])) or 'none'}"


def _usual(distances_m: Sequence[np.floating] | np.ndarray) -> float:
    return max(float(np.median(distances_m)), _NEAREST_M)


def _shown(point: np.ndarray) -> str:
    return "({:.4g}, {:.4g}, {:.4g})".format(*point)
