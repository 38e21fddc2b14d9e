"""One reader for every layout of `layouts`."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from nextview_models.errors import InvalidInput
from nextview_server.recordings.files import find, find_all, listed_file
from nextview_server.recordings.folders import layouts
from nextview_server.recordings.folders.calibration import Calibration, read_calibration, read_camera_yaml
from nextview_server.recordings.folders.depth_lists import by_stamp, find_images, read_depth_list, stamp_of
from nextview_server.recordings.folders.layouts import Layout
from nextview_server.recordings.folders.matching import match_poses
from nextview_server.recordings.folders.pose_tables import PoseFormat, as_matrices, read_pose_table
from nextview_server.recordings.folders.tables import read_matrix
from nextview_server.recordings.frame_files import FrameFiles, read_labels, recording_of_files
from nextview_server.recordings.pose_convention import PoseConvention
from nextview_server.recordings.recording import MILLIMETRE_M, Z_UP, ReadOptions, Recording
from nextview_server.recordings.tracking import tracked_poses


@dataclass(frozen=True, eq=False)
class _Poses:
    matrices: np.ndarray  # (N, 4, 4), one for each depth image
    notes: list[str]
    path: Path | None = None  # of the trajectory; None for a file each
    format: PoseFormat | None = None
    timed: bool = False  # the images' names are times on the trajectory's clock


def read_depth_folder(folder: Path, layout: Layout, options: ReadOptions) -> Recording:
    images = _depth_images(folder, layout)
    stamps = sorted(images)
    poses = _poses(folder, layout, stamps, options)
    notes = poses.notes

    yamls = find_all(folder, *layout.camera_yamls)
    mounted = read_camera_yaml(yamls[0]) if yamls else Calibration()
    calibration = read_calibration(folder, options)
    pinhole = calibration.pinhole or mounted.pinhole or layout.pinhole
    if pinhole is None:
        raise InvalidInput(
            f"{folder}: no intrinsics. Give --intrinsics FX FY CX CY, in the depth images' pixels"
        )
    if pinhole is layout.pinhole:
        notes.append(
            f"no file gives intrinsics, so those published for {layout.name} are used (--intrinsics)"
        )
    unit_m = calibration.depth_unit_m or _depth_unit_m(folder, layout, poses)
    notes.append(f"depth is read as {1 / unit_m:g} units a metre (--depth-unit)")
    own_yamls = {} if calibration.pinhole else by_stamp(yamls)
    confidences = find_images(folder, *layout.confidence)
    masks = find_images(folder, *layouts.LABELS)
    if masks and not options.label:
        notes.append("its label images are read with --label")

    def files_of(row: int) -> FrameFiles:
        stamp = stamps[row]
        own = read_camera_yaml(own_yamls[stamp]).pinhole if stamp in own_yamls else None
        depth = listed_file(folder, images[stamp])
        mask = masks.get(stamp if (named := stamp_of(depth)) is None else named)
        labels = partial(read_labels, mask, options.label) if mask else None
        return FrameFiles(depth, unit_m, own or pinhole, confidences.get(stamp), labels)

    convention = _convention(layout, poses, mounted, options)
    return recording_of_files(
        layout.name, files_of, poses.matrices, convention, options, _up(folder, layout, poses), notes
    )


def _depth_images(folder: Path, layout: Layout) -> dict[float, str]:
    """Each image's name within the folder, by its stamp."""
    if listing := find(folder, layouts.DEPTH_LIST):
        if names := read_depth_list(listing):
            return names
        raise InvalidInput(f"{listing}: no row of the form 'timestamp filename'")
    return {
        stamp: str(path.relative_to(folder)) for stamp, path in find_images(folder, *layout.depth).items()
    }


def _poses(folder: Path, layout: Layout, stamps: list[float], options: ReadOptions) -> _Poses:
    files = {} if options.trajectory else by_stamp(find_all(folder, *layout.pose_files))
    if files.keys() & set(stamps):
        each = [_pose_file(files[stamp]) if stamp in files else np.full((4, 4), np.nan) for stamp in stamps]
        return _Poses(*tracked_poses(np.array(each)))
    path = options.trajectory or _trajectory(folder, layout)
    table = read_pose_table(path)
    matrices, notes = match_poses(np.array(stamps), table, path, options.max_gap_s)
    timed = table.stamps is not None and bool(
        np.nanmin(table.stamps) <= stamps[-1] and stamps[0] <= np.nanmax(table.stamps)
    )
    return _Poses(matrices, notes, path, table.format, timed)


def _pose_file(path: Path) -> np.ndarray:
    return as_matrices(read_matrix(path, 4).reshape(1, -1))[0]


def _trajectory(folder: Path, layout: Layout) -> Path:
    paths = find_all(folder, *layout.trajectories)
    if len(paths) > 1:
        raise InvalidInput(
            f"{folder}: several trajectories: {', '.join(p.name for p in paths)}. Give --trajectory"
        )
    if not paths:
        names = ", ".join(layout.pose_files + layout.trajectories)
        raise InvalidInput(
            f"{folder}: no poses for its depth images: found none of {names}. Give --trajectory"
        )
    return paths[0]


def _depth_unit_m(folder: Path, layout: Layout, poses: _Poses) -> float:
    """Where the folder's names do not fix the unit, the kind of trajectory may."""
    if layout.depth_unit_m:
        return layout.depth_unit_m
    if poses.format is PoseFormat.LOG:
        return MILLIMETRE_M
    if poses.format is PoseFormat.TUM and poses.timed and layout is layouts.OTHER_FOLDER:
        return layouts.TUM_UNIT_M
    raise InvalidInput(
        f"{folder}: this layout leaves the unit of depth open. Give --depth-unit, the metres in one: "
        "0.001 for millimetres, 0.0002 for TUM, 0.00390625 for KITTI, or 1 for metres"
    )


def _convention(layout: Layout, poses: _Poses, mounted: Calibration, options: ReadOptions) -> PoseConvention:
    name = poses.path.name.lower() if poses.path else ""
    # RTAB-Map exports the robot's poses unless asked for the camera's, and only the name says which.
    of_robot = layout is layouts.RTAB_MAP and "camera" not in name
    if of_robot or poses.format is PoseFormat.EUROC:
        if mounted.body_from_camera is None:
            return options.convention(assumed=True)
        return options.convention(
            mounted.body_from_camera, assumed=of_robot and not name.endswith("_poses.txt")
        )
    unnamed_files = poses.path is None and layout is layouts.OTHER_FOLDER
    return options.convention(assumed=unnamed_files or poses.format is PoseFormat.OPEN)


def _up(folder: Path, layout: Layout, poses: _Poses) -> tuple[float, float, float] | None:
    """Motion capture has +Z up. The world of another trajectory is wherever its first camera pointed."""
    if poses.path and (poses.path.name.lower() == layouts.MOTION_CAPTURE or poses.format is PoseFormat.EUROC):
        return Z_UP
    own = poses.path is None or any(
        poses.path.samefile(p) for n in layout.trajectories for p in find_all(folder, n)
    )
    return layout.up if own else None
