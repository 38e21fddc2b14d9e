"""What one record says about a target and its surroundings, before it is weighed against the others."""

from dataclasses import dataclass, replace

import numpy as np

from nextview_models.mapping import readings as column
from nextview_models.mapping.frames import ENDLESS, OUT_OF_VIEW, UNREAD, Frame
from nextview_models.mapping.kernels import kernel
from nextview_models.mapping.lattice import CELLS, Lattice
from nextview_models.mapping.readings import lift
from nextview_models.mapping.records import Record
from nextview_models.mapping.supports import FLOOR, Support, find_supports

_SHARP_ENOUGH = 0.012  # at this pitch, in diagonals, a finer image adds nothing to cells of about 0.02
# With no floor seen around the box, what lies flat in about its lowest tenth is taken for one.
_FLAT_COSINE, _LOW_SHARE, _LOW_MARGIN = 0.85, 0.78, 0.0237
_SUPPORT_GRID = np.mgrid[-0.8:0.8:9j, -0.8:0.8:9j].reshape(2, -1).T.astype(np.float32)
_BLIND_SHARE = 0.25  # of the cells
_FEWEST_HOLES = 4  # of those points


@dataclass(frozen=True, eq=False)
class Evidence:
    eye: np.ndarray  # (3,) the sensor's centre
    frames: list[Frame]  # the record's own views
    sharpest: list[Frame]  # those that the inner lattice is read from, finest first
    ahead: np.ndarray  # (CELLS cubed) how far each inner cell lay before the surface, as Frame gives it
    firmly_ahead: np.ndarray  # the same, before all the surface around its ray
    inner: np.ndarray  # the readings on the inner lattice
    cells: np.ndarray  # (n,) the flat index of each one's cell
    boxed: np.ndarray  # (n,) bool: it is in the box and on no support, so it may be the target's
    on_support: np.ndarray  # (n,) bool
    outer: np.ndarray  # the readings off the inner lattice
    supports: dict[int, Support]
    trusts_infinity: bool  # False once the sensor has been seen to send +inf for surface that it cannot read

    @property
    def is_blind(self) -> bool:
        """Whether much of the box was in view, and hidden by something outside it."""
        hidden = (self.ahead > UNREAD) & (self.ahead < 0)
        return not len(self.inner) and bool(hidden.mean() > _BLIND_SHARE)

    @property
    def pitch(self) -> float:
        return self.sharpest[0].pitch


def low_level(lattice: Lattice) -> float:
    """The height, in the lattice's frame, under which a reading is probably of the floor."""
    return _LOW_MARGIN - _LOW_SHARE * float(lattice.half[2])


def gather_evidence(record: Record, lattice: Lattice, label: int, trusts_infinity: bool = True) -> Evidence:
    """For a record with at least one view. `label` is the target's, or 0."""
    sensor = lattice.poses(record.world_from_sensor)
    frames = sharpest = [Frame.of(view, sensor, lattice) for view in record.views]
    if record.detail and frames[0].pitch > _SHARP_ENOUGH:
        detail = Frame.of(record.detail, sensor, lattice)
        parts = [lift(detail, label), lift(frames[0], label, _window_of(detail, frames[0]))]
        sharpest = [detail, *frames]
    else:
        parts = [lift(frame, label) for frame in frames]
    readings = parts[0] if len(parts) == 1 else np.concatenate(parts)

    half, box_from_lattice = lattice.half.astype(np.float32), lattice.box_from_lattice.astype(np.float32)
    inner, cells, boxed, outer = _split(readings, half, box_from_lattice)
    supports = find_supports(outer, inner, boxed, half)
    on_support = _lies_on(list(supports.values()), inner)
    if FLOOR not in supports:
        flat = (inner[:, column.NZ] > _FLAT_COSINE) | ~inner[:, column.NX : column.NZ + 1].any(1)
        boxed &= ~(flat & (inner[:, column.Z] < low_level(lattice)) & (inner[:, column.OWN] < 1))

    if not (trusts_infinity := trusts_infinity and not _sees_through_supports(frames, supports, half)):
        frames, sharpest = ([replace(f, trusts_infinity=False) for f in some] for some in (frames, sharpest))
    ahead, firmly_ahead = np.full((2, CELLS, CELLS, CELLS), OUT_OF_VIEW)
    for frame in sharpest:
        frame.read_cells(ahead, lattice.axes, frame.clear_m)
        frame.read_cells(firmly_ahead, lattice.axes, frame.firmly_clear_m)
    return Evidence(
        eye=sensor[:, 3],
        frames=frames,
        sharpest=sharpest,
        ahead=ahead,
        firmly_ahead=firmly_ahead,
        inner=inner,
        cells=cells,
        boxed=boxed & ~on_support,
        on_support=on_support,
        outer=outer,
        supports=supports,
        trusts_infinity=trusts_infinity,
    )


def _sees_through_supports(frames: list[Frame], supports: dict[int, Support], half: np.ndarray) -> bool:
    """Whether rays that must end on a support, at the box itself, read +inf."""
    for side, support in supports.items():
        points = np.insert(_SUPPORT_GRID, side // 2, 0, axis=1) * half
        points -= support.heights(points)[:, None] * support.plane[:3]
        if (
            sum(np.count_nonzero(f.read_points(points, f.clear_m) == ENDLESS) for f in frames)
            >= _FEWEST_HOLES
        ):
            return True
    return False


def _lies_on(supports: list[Support], readings: np.ndarray) -> np.ndarray:
    """(n,) bool. A depth image rounds the corner where two supports meet, so more counts there."""
    gaps = np.reshape(
        [np.abs(s.heights(readings[:, :3])) - s.thickness for s in supports], (len(supports), len(readings))
    )
    return (gaps < 0).any(0) | ((gaps < readings[:, column.PITCH]).sum(0) > 1)


def _window_of(detail: Frame, whole: Frame) -> tuple[int, int, int, int]:
    """The top, bottom, left and right of the whole image's pixels that the detail shows again."""
    fine, coarse = detail.view.camera, whole.view.camera
    rows = (np.array([0, fine.height - 1]) - fine.cy) / fine.fy * coarse.fy + coarse.cy
    columns = (np.array([0, fine.width - 1]) - fine.cx) / fine.fx * coarse.fx + coarse.cx
    top, bottom, left, right = np.ceil([*rows, *columns]).clip(-1, 1 << 30).astype(int).tolist()
    return top, bottom, left, right


@kernel
def _split(
    readings: np.ndarray, half: np.ndarray, box_from_lattice: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The readings on the inner lattice, their cells, whether each is in the box; and the other readings."""
    parted, first, last = np.empty_like(readings), 0, len(readings)
    cells, boxed = np.empty(len(readings), np.int64), np.empty(len(readings), np.bool_)
    for n in range(len(readings)):
        x, y, z = readings[n, column.X], readings[n, column.Y], readings[n, column.Z]
        if abs(x) < half[0] and abs(y) < half[1] and abs(z) < half[2]:
            cell, reach = 0, np.float32(0)
            for axis in range(3):
                cell = cell * CELLS + min(int((readings[n, axis] / half[axis] + 1) * (CELLS / 2)), CELLS - 1)
                along = box_from_lattice[axis, 0] * x + box_from_lattice[axis, 1] * y
                reach = max(reach, abs(along + box_from_lattice[axis, 2] * z))
            row, cells[first], boxed[first] = first, cell, reach < 1
            first += 1
        else:
            row = last = last - 1
        for field in range(column.COLUMNS):
            parted[row, field] = readings[n, field]
    return parted[:first], cells[:first], boxed[:first], parted[first:]
