"""One scene of a BOP dataset: depth/, scene_camera.json, and often scene_gt.json and mask_visib/."""

from collections import Counter
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from nextview_client.conventions import from_camera_from_world, from_rotation
from nextview_models.errors import InvalidInput
from nextview_server.recordings.files import find, find_all, numbers, read_json, reading
from nextview_server.recordings.frame_files import FrameFiles, Pinhole, read_aligned, recording_of_files
from nextview_server.recordings.recording import MILLIMETRE_M, ReadOptions, Recording

CAMERAS = "scene_camera.json"
_ANNOTATIONS = "scene_gt.json"
_NEXT_COPY = 1000  # a second instance of object 5 has the label 1005


def read_bop(path: Path, options: ReadOptions) -> Recording:
    """`path` is the scene_camera.json. All of BOP's lengths are in millimetres."""
    cameras, objects = _by_image(path), _objects(path.parent)
    depths = {int(p.stem): p for p in find_all(path.parent, "depth/*") if p.stem.isdecimal()}
    images = sorted(cameras.keys() & depths.keys())
    if not images:
        raise InvalidInput(f"{path}: none of its images has a file in depth/")
    labels = sorted({label for shown in objects.values() for label in shown})
    masks = {mask.stem: mask for mask in find_all(path.parent, "mask_visib/*")}
    notes = [f"it has masks of objects {', '.join(map(str, labels))} (--label)"] if masks and labels else []

    with reading(path):
        camera_from_worlds = [_transform(cameras[image], "w2c") for image in images]
    if np.isnan(camera_from_worlds).all():
        if not labels:
            raise InvalidInput(
                f"{path}: no poses: it has no cam_R_w2c, and no {_ANNOTATIONS} places an object"
            )
        anchor = options.label if options.label in labels else labels[0]
        notes.append(f"the cameras have no poses, so the world is the frame of object {anchor}")
        with reading(path.with_name(_ANNOTATIONS)):
            camera_from_worlds = [
                _transform(objects.get(image, {}).get(anchor, {}), "m2c") for image in images
            ]
    matrices = from_camera_from_world(camera_from_worlds)
    if missing := np.isnan(matrices).any((1, 2)).sum():
        notes.append(f"{missing} frames have no pose")

    def files_of(row: int) -> FrameFiles:
        image = images[row]
        names = {label: f"{image:06}_{index:06}" for index, label in enumerate(objects.get(image, ()))}
        own_masks = {label: masks[name] for label, name in names.items() if name in masks}
        with reading(f"{path}, image {image}"):
            pinhole = Pinhole.of_matrix(numbers(cameras[image], "cam_K", 3, 3))
            return FrameFiles(
                depths[image],
                options.depth_unit_m or float(numbers(cameras[image], "depth_scale")) * MILLIMETRE_M,
                Pinhole(*options.intrinsics) if options.intrinsics else pinhole,
                labels=partial(_labels, own_masks) if own_masks else None,
            )

    convention = replace(options.convention(), scale=options.scale or MILLIMETRE_M)
    return recording_of_files("BOP scene", files_of, matrices, convention, options, None, notes)


def _by_image(path: Path) -> dict:
    with reading(path):
        return {int(image): fields for image, fields in read_json(path).items()}


def _objects(folder: Path) -> dict[int, dict[int, dict]]:
    """Each image's annotations by label, in the order that numbers their masks."""
    if not (path := find(folder, _ANNOTATIONS)):
        return {}
    objects: dict[int, dict[int, dict]] = {}
    with reading(path):
        for image, annotations in _by_image(path).items():
            copies: Counter[int] = Counter()
            for annotation in annotations:
                id = int(annotation["obj_id"])
                objects.setdefault(image, {})[id + _NEXT_COPY * copies[id]] = annotation
                copies[id] += 1
    return objects


def _transform(fields: dict, name: str) -> np.ndarray:
    if f"cam_R_{name}" not in fields:
        return np.full((4, 4), np.nan)
    return from_rotation(numbers(fields, f"cam_R_{name}", 3, 3), numbers(fields, f"cam_t_{name}", 3))


def _labels(masks: dict[int, Path], shape: tuple[int, ...]) -> np.ndarray:
    labels = np.zeros(shape, np.int32)
    for label, path in masks.items():
        labels[read_aligned(path, shape) > 0] = label
    return labels
