"""A box around a recording's target: by its label, by a point, or as what the cameras kept in the middle."""

import numpy as np

from nextview_client.inputs import Target
from nextview_models.errors import InvalidInput
from nextview_models.scanning.finding import NoObject, find_by_label, find_by_point
from nextview_server.recordings.recording import Recording

_POINTS = 100_000
_CENTRAL_SHARE, _CENTRAL_COSINE = 0.08, 0.9


def suggest_target(
    recording: Recording, up: np.ndarray, near_m: np.ndarray | None = None, label: int | None = None
) -> Target:
    try:
        if label:
            box = find_by_label(recording.records, up, label)
        else:
            box = find_by_point(recording.records, up, _faced_point(recording) if near_m is None else near_m)
    except NoObject as error:
        if label or near_m is not None:
            raise InvalidInput("--" + str(error).replace("near_m:", "near:")) from None
        raise InvalidInput(
            "no object stands out in the middle of the images. Check --up and --axes, or give --near or --box"
        ) from None
    return Target(box.center, box.extents, box.world_from_box, box.label or None)


def _faced_point(recording: Recording) -> np.ndarray:
    """The middlemost of the readings near the images' centres."""
    faced = [np.zeros((0, 3))]
    for cloud, pose in zip(recording.sensor_points(_POINTS), recording.world_from_sensors, strict=True):
        if len(cloud):
            cosine = cloud[:, 2] / np.linalg.norm(cloud, axis=1)
            central = cosine >= max(np.quantile(cosine, 1 - _CENTRAL_SHARE), _CENTRAL_COSINE)
            faced.append(cloud[central] @ pose[:3, :3].T + pose[:3, 3])
    if not len(points := np.concatenate(faced)):
        raise InvalidInput(
            "the frames have no readings near their optical axes to suggest a target. Give --near or --box"
        )
    return points[np.linalg.norm(points - np.median(points, axis=0), axis=1).argmin()]
