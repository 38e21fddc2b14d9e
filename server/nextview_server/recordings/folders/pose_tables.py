"""Trajectory files. Their columns are known by a header, or else by where the rotations are."""

import enum
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from nextview_client.errors import InvalidRequest
from nextview_models.errors import InvalidInput
from nextview_server.recordings.folders.tables import Table, column_names, read_table
from nextview_server.recordings.frame_files import is_rigid
from nextview_server.recordings.trajectory import poses_of_rows

_TUM_ROW = "'timestamp tx ty tz qx qy qz qw'"
_POSE_NAMES = [
    *(rf"(t|p|p_rs_r|(.*\W)?(pos|position|translation))?[_.]?{axis}" for axis in "xyz"),
    *(rf"(q|q_rs|(.*\W)?(quat|quaternion|orientation|rotation))[_.]?{part}" for part in "xyzw"),
]
_TIME_NAME = r"\W*(t|ts|time.*|stamp.*|secs?|seconds)"
_ID_NAME = r"id|frame.*|node.*"
_EUROC_COLUMNS = 17
_LOG_LINES = 5
_UNIT_TOLERANCE = 0.02


class PoseFormat(enum.Enum):
    TUM = enum.auto()  # time, position and quaternion; also RTAB-Map's and Stray Scanner's, with an id
    EUROC = enum.auto()  # the same in nanoseconds and wxyz, of the body that carries the camera
    KITTI = enum.auto()  # a 3x4 or 4x4 matrix a line
    LOG = enum.auto()  # Open3D's: a line of numbers, then a 4x4 matrix
    OPEN = enum.auto()  # poses with no standard, which would say what they mean


@dataclass(frozen=True, eq=False)
class PoseTable:
    format: PoseFormat
    matrices: np.ndarray  # (T, 4, 4), NaN where there is none
    stamps: np.ndarray | None = None  # (T,) in the file's own unit
    ids: np.ndarray | None = None  # (T,) frame numbers


def read_pose_table(path: Path) -> PoseTable:
    table = read_table(path, fewest_numbers=3)
    if not table.rows:
        raise InvalidInput(f"{path}: no row of the form {_TUM_ROW}, and no matrix")
    width = int(np.median([np.isfinite(row.numbers).sum() for row in table.rows[:200]]))
    if named := _by_header(table):
        return named
    return _stacked(table) if 0 < width < 7 else _matrix_rows(table) or _by_position(table)


def _by_header(table: Table) -> PoseTable | None:
    for heading in reversed(table.headings):
        names = column_names(heading)
        columns = [_column(names, pattern) for pattern in _POSE_NAMES]
        if None in columns:
            continue
        # Words before the names, as in "# columns are time x y z ...", make the header longer than a row.
        words = max(0, max(column or 0 for column in columns) + 1 - len(table.rows[0].cells))
        names = names[words:]
        pose = [column - words for column in columns if column is not None]
        time = _column(names, _TIME_NAME)
        euroc = any("q_rs" in name for name in names)
        return _quaternion_rows(
            table,
            PoseFormat.EUROC if euroc else PoseFormat.TUM,
            pose,
            0 if time is None and 0 not in pose else time,
            _column(names, _ID_NAME),
        )
    return None


def _column(names: list[str], pattern: str) -> int | None:
    return next((column for column, name in enumerate(names) if re.fullmatch(pattern, name)), None)


def _leading_numbers(table: Table) -> np.ndarray:
    """(rows, columns) of the first rows, to tell the format by."""
    rows = [row.numbers for row in table.rows[:200]]
    width = int(np.median([len(row) for row in rows]))
    return np.array([(row + [np.nan] * width)[:width] for row in rows])


def _by_position(table: Table) -> PoseTable:
    numbers = _leading_numbers(table)
    # Columns of text or empty ones are passed over.
    columns = np.flatnonzero(np.isfinite(numbers).any(0)).tolist()
    if len(columns) == _EUROC_COLUMNS:
        return _quaternion_rows(
            table, PoseFormat.EUROC, [columns[i] for i in (1, 2, 3, 5, 6, 7, 4)], columns[0]
        )
    if len(columns) == 7 and _is_unit(numbers[:, columns[3:]]):
        return _quaternion_rows(table, PoseFormat.OPEN, columns, None)
    if len(columns) <= 8:
        time, *pose = columns if len(columns) == 8 else range(8)
        return _quaternion_rows(table, PoseFormat.TUM, pose, time)
    whole = [column for column in columns if not (np.nan_to_num(numbers[:, column]) % 1).any()]
    if _is_unit(numbers[:, columns[4:8]]):
        last = columns[8] if columns[8] in whole else None
        return _quaternion_rows(table, PoseFormat.TUM, columns[1:8], columns[0], last)
    if _is_unit(numbers[:, columns[5:9]]) and (columns[0] in whole) != (columns[1] in whole):
        number, time = columns[:2] if columns[0] in whole else columns[1::-1]
        return _quaternion_rows(table, PoseFormat.TUM, columns[2:9], time, number)
    raise table.error(
        table.rows[0],
        f"cannot tell which of its {len(columns)} columns are the pose. Add a header such as {_TUM_ROW}",
    )


def _is_unit(quaternions: np.ndarray) -> bool:
    lengths = np.linalg.norm(quaternions, axis=1)
    lengths = lengths[lengths > 0]
    return bool(len(lengths)) and bool((np.abs(lengths - 1) < _UNIT_TOLERANCE).mean() > 0.9)


def _quaternion_rows(
    table: Table, form: PoseFormat, pose: list[int], time: int | None, number: int | None = None
) -> PoseTable:
    rows = table.columns(pose, _TUM_ROW)
    try:
        matrices = poses_of_rows(rows)
    except InvalidRequest as error:
        worst = np.nanargmax(np.abs(np.linalg.norm(rows[:, 3:], axis=1) - 1) * rows[:, 3:].any(1))
        raise table.error(table.rows[worst], str(error)) from None
    stamps = None if time is None else table.columns([time], _TUM_ROW)[:, 0]
    # An id that is not a number, such as a tf frame's name, is just another column.
    ids = None if number is None else np.array([[*row.numbers[number:], np.nan][0] for row in table.rows])
    return PoseTable(form, matrices, stamps, ids)


def _matrix_rows(table: Table) -> PoseTable | None:
    """A matrix a line, perhaps after its time or its frame's number."""
    numbers = _leading_numbers(table)
    for size in (16, 12):
        for start in range(numbers.shape[1] - size + 1):
            matrices = as_matrices(numbers[:, start : start + size])
            if (is_rigid(matrices) | is_rigid(matrices.swapaxes(1, 2))).mean() > 0.5:
                rows = table.columns(list(range(start, start + size)), f"a matrix of {size} numbers")
                timed = start and (np.nan_to_num(numbers[:, start - 1]) % 1).any()
                stamps = table.columns([start - 1], "a timestamp")[:, 0] if timed else None
                return PoseTable(PoseFormat.KITTI, as_matrices(rows), stamps)
    return None


def _stacked(table: Table) -> PoseTable:
    """4x4 matrices one below the other. In Open3D's .log, a shorter line comes before each."""
    counts = [len(row.cells) for row in table.rows]
    log = len(counts) > 1 and counts[0] < counts[1]
    lines = _LOG_LINES if log else 4
    if len(counts) % lines:
        raise table.error(
            table.rows[-1], f"expected {lines} lines for each 4x4 matrix, or rows of {_TUM_ROW}"
        )
    rows = [row for number, row in enumerate(table.rows) if not log or number % lines]
    matrices = table.columns([0, 1, 2, 3], "a row of a 4x4 matrix", rows).reshape(-1, 4, 4)
    return PoseTable(PoseFormat.LOG if log else PoseFormat.OPEN, matrices)


def as_matrices(rows: np.ndarray) -> np.ndarray:
    """(T, 4, 4) from (T, 12) or (T, 16) numbers, row by row."""
    matrices = np.tile(np.eye(4).ravel(), (len(rows), 1))
    matrices[:, : rows.shape[1]] = rows
    return matrices.reshape(-1, 4, 4)
