"""Which pose of a trajectory belongs to which depth image: by id, by time, or by order."""

from pathlib import Path

import numpy as np

from nextview_models.errors import InvalidInput
from nextview_server.recordings.folders.pose_tables import PoseFormat, PoseTable
from nextview_server.recordings.tracking import tracked_poses
from nextview_server.recordings.trajectory import Trajectory, poses_at

_NANOSECOND_S = 1e-9
# Seconds since 1970 stay below 1e10 for centuries, so larger stamps count in a finer unit.
_UNITS_S = ((1e17, _NANOSECOND_S), (1e14, 1e-6), (1e11, 1e-3))


def match_poses(
    stamps: np.ndarray, table: PoseTable, path: Path, max_gap_s: float
) -> tuple[np.ndarray, list[str]]:
    """(N, 4, 4) for depth images with these rising stamps, NaN where there is none; and notes."""
    numbered = not (stamps % 1).any()
    if table.ids is not None and numbered and _named_by_ids(stamps, table.ids, table.stamps):
        rows = {number: row for row, number in enumerate(table.ids.tolist())}
        return _rows(table, [rows.get(stamp, -1) for stamp in stamps.tolist()])
    if table.stamps is not None:
        # RTAB-Map lists its landmarks after the cameras, with negative ids.
        cameras = slice(None) if table.ids is None else ~(table.ids < 0)
        unit_s = _NANOSECOND_S if table.format is PoseFormat.EUROC and not (table.stamps % 1).any() else 1.0
        trajectory = Trajectory.of(_seconds(table.stamps, unit_s)[cameras], table.matrices[cameras]).tracked()
        if not (numbered and len(stamps) == len(table.matrices) and _counts_frames(stamps, table.stamps)):
            return poses_at([trajectory], _seconds(stamps, unit_s if numbered else 1.0), max_gap_s)
    if len(stamps) == len(table.matrices):
        return _rows(table, list(range(len(stamps))))
    # Names that count from 1 might start at either of the first two rows.
    if numbered and stamps[0] != 1 and stamps[-1] < len(table.matrices):
        return _rows(table, stamps.astype(int).tolist())
    raise InvalidInput(
        f"{path}: {len(table.matrices)} poses without times, for {len(stamps)} depth images. "
        "It needs a pose for each image, or images that are numbered by its rows, from 0"
    )


def _named_by_ids(stamps: np.ndarray, ids: np.ndarray, times: np.ndarray | None) -> bool:
    by_time = 0 if times is None else np.isin(stamps, times).sum()
    return bool(np.isin(stamps, ids).sum() > by_time)


def _counts_frames(stamps: np.ndarray, times: np.ndarray) -> bool:
    """Whether images 0, 1, 2 and so on go with a trajectory whose clock is something else."""
    return bool(stamps[0] <= 1 and (np.diff(stamps) == 1).all() and not np.isin(stamps, times).mean() > 0.5)


def _rows(table: PoseTable, rows: list[int]) -> tuple[np.ndarray, list[str]]:
    """Row -1 stands for none."""
    return tracked_poses(np.r_[table.matrices, np.full((1, 4, 4), np.nan)][rows])


def _seconds(stamps: np.ndarray, unit_s: float) -> np.ndarray:
    return stamps * next((unit for least, unit in _UNITS_S if np.nanmax(stamps) > least), unit_s)
