"""The readings that a recording's masks give to one object, and a box around them."""

import numpy as np
from scipy import ndimage

from nextview_client.inputs import DepthFrame, Target
from nextview_models.errors import InvalidInput
from nextview_models.mapping.camera import Camera
from nextview_server.recordings.recording import Frame, Recording
from nextview_server.recordings.upright import world_from_level

_STRAY_DISTANCES = 3  # from the middle, in median distances
_MARGIN = 0.05  # of the diagonal
_LABELS_LISTED = 20


def labelled_points(recording: Recording, label: int) -> np.ndarray:
    """(n, 3) in the world, with n > 0."""
    frames = [frame for frame in recording.frames if frame.labels is not None]
    if not frames:
        raise InvalidInput(
            "--label needs masks: BOP's mask_visib/, or labels/ beside depth/ with an image for a depth image"
        )
    points = np.concatenate([_world_points(frame, label) for frame in frames])
    if not len(points):
        found = np.unique(np.concatenate([np.unique(np.asarray(frame.labels)) for frame in frames]))
        others = ", ".join(map(str, found[(found > 0) & (found != label)][:_LABELS_LISTED])) or "none"
        raise InvalidInput(f"--label: no reading has the label {label}. Other labels in the masks: {others}")
    return points


def box_around(points: np.ndarray, up: np.ndarray) -> Target:
    """A level box. It leaves out the background that shows at the edges of masks."""
    level = world_from_level(up)
    distances = np.linalg.norm(points - np.median(points, axis=0), axis=1)
    own = points[distances <= _STRAY_DISTANCES * np.median(distances)] @ level
    low, high = np.quantile(own, [0.002, 0.998], axis=0)
    return Target(level @ (low + high) / 2, high - low + 2 * _MARGIN * np.linalg.norm(high - low), level)


def _world_points(frame: Frame, label: int) -> np.ndarray:
    mask = np.asarray(frame.labels) == label
    if isinstance(frame, DepthFrame):
        depth, pose = np.asarray(frame.depth), np.asarray(frame.world_from_camera)
        inner = ndimage.binary_erosion(mask)  # a mask is least sure at its edge
        own = (inner if inner.any() else mask) & (depth > 0) & (depth < np.inf)
        points = Camera(**vars(frame.camera)).rays()[own] * depth[own, None]
    else:
        points, pose = np.asarray(frame.points_m)[mask], np.asarray(frame.world_from_sensor)
    return points @ pose[:3, :3].T + pose[:3, 3]
