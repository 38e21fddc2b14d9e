"""One scene of a BOP dataset: depth/, scene_camera.json, and often scene_gt.json."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from nextview_client.conventions import from_camera_from_world, from_rotation
from nextview_models.errors import InvalidInput
from nextview_server.recordings.files import find, find_all, numbers, read_json, reading
from nextview_server.recordings.frame_files import FrameFiles, Pinhole, recording_of_files
from nextview_server.recordings.recording import MILLIMETRE_M, ReadOptions, Recording

CAMERAS = "scene_camera.json"
_UNKNOWN = np.full((4, 4), np.nan)


def read_bop(path: Path, options: ReadOptions) -> Recording:
    """`path` is the scene_camera.json. All of BOP's lengths are in millimetres."""
    cameras = _by_image(path)
    depths = {int(p.stem): p for p in find_all(path.parent, "depth/*") if p.stem.isdecimal()}
    images = sorted(cameras.keys() & depths.keys())
    if not images:
        raise InvalidInput(f"{path}: none of its images has a file in depth/")
    with reading(path):
        placed = any("cam_R_w2c" in cameras[image] for image in images)
        if placed:
            camera_from_worlds, notes = [_transform(cameras[image], "w2c") for image in images], []
    if not placed:
        camera_from_worlds, notes = _camera_from_object(path.parent, images)
    matrices = from_camera_from_world(camera_from_worlds)
    if missing := np.isnan(matrices).any((1, 2)).sum():
        notes.append(f"{missing} frames have no pose")

    def files_of(row: int) -> FrameFiles:
        camera = cameras[images[row]]
        with reading(f"{path}, image {images[row]}"):
            return FrameFiles(
                depths[images[row]],
                options.depth_unit_m or float(numbers(camera, "depth_scale")) * MILLIMETRE_M,
                Pinhole(*options.intrinsics)
                if options.intrinsics
                else Pinhole.of_matrix(numbers(camera, "cam_K", 3, 3)),
            )

    convention = replace(options.convention(), scale=options.scale or MILLIMETRE_M)
    return recording_of_files("BOP scene", files_of, matrices, convention, options, None, notes)


def _by_image(path: Path) -> dict:
    with reading(path):
        return {int(image): fields for image, fields in read_json(path).items()}


def _transform(fields: dict, name: str) -> np.ndarray:
    if f"cam_R_{name}" not in fields:
        return _UNKNOWN
    return from_rotation(numbers(fields, f"cam_R_{name}", 3, 3), numbers(fields, f"cam_t_{name}", 3))


def _camera_from_object(folder: Path, images: list[int]) -> tuple[list[np.ndarray], list[str]]:
    """Where the cameras have no poses of their own, the first annotated object serves as the world."""
    if not (path := find(folder, "scene_gt.json")):
        raise InvalidInput(f"{folder}: no poses: {CAMERAS} has no cam_R_w2c, and there is no scene_gt.json")
    annotations = _by_image(path)
    with reading(path):
        shown = [annotations.get(image, []) for image in images]
        anchor = next((objects[0]["obj_id"] for objects in shown if objects), None)
        found = [next((one for one in objects if one["obj_id"] == anchor), {}) for objects in shown]
        note = f"the cameras have no poses, so the world is the frame of object {anchor}"
        return [_transform(one, "m2c") for one in found], [note]
