"""Whether a recording's frames and its box lie in one world. With a wrong unit or convention, they do not."""

import numpy as np

from nextview_client.inputs import DepthFrame, Target
from nextview_models.errors import InvalidInput
from nextview_server.recordings.recording import Recording

_POINTS = 30_000
_TOLERANCE = 0.05  # of the depth
_LEAST_AGREEMENT = 0.75  # sound Kinect and iPhone scans reach about 0.9
_FEWEST_VOTES = 50


def check_agreement(recording: Recording) -> None:
    agreeing, contradicted = _votes(recording)
    votes = agreeing + contradicted
    if votes >= _FEWEST_VOTES and agreeing < _LEAST_AGREEMENT * votes:
        raise InvalidInput(
            f"the frames do not show one scene: where they overlap, {contradicted / votes:.0%} of the "
            "readings float in space that another frame saw empty. Check --depth-unit, --scale, --axes "
            "and --intrinsics, and that poses are world-from-camera with xyzw quaternions. "
            "If the scene itself moved, pass --no-check-conventions"
        )


def check_target_seen(recording: Recording, target: Target) -> None:
    points = np.concatenate(recording.world_points(1_000_000))
    offsets = (points - target.center) @ (np.eye(3) if target.rotation is None else target.rotation)
    if not (np.abs(offsets) <= np.asarray(target.extents) / 2).all(1).any():
        middle = f"lie around {np.median(points, axis=0).round(2).tolist()}" if len(points) else "are empty"
        raise InvalidInput(
            f"--box holds no reading; the frames {middle}. Check its corners and --depth-unit, "
            "or pass --no-check-conventions for a target that is still unseen"
        )


def _votes(recording: Recording) -> tuple[int, int]:
    """Readings that a frame some way off also sees, and that it sees through. Hidden ones say nothing."""
    clouds, poses = recording.world_points(_POINTS), recording.world_from_sensors
    apart = max(len(poses) // 5, 1)
    agreeing = contradicted = 0
    for number, frame in enumerate(recording.frames):
        others = [clouds[i] for i in (number - apart, number + apart) if 0 <= i < len(clouds)]
        if not others or not isinstance(frame, DepthFrame):
            continue
        points, camera = (np.concatenate(others) - poses[number, :3, 3]) @ poses[number, :3, :3], frame.camera
        x, y, z = points[points[:, 2] > 0].T
        u, v = np.rint(camera.fx * x / z + camera.cx), np.rint(camera.fy * y / z + camera.cy)
        inside = (u >= 0) & (u < camera.width) & (v >= 0) & (v < camera.height)
        ratio = np.asarray(frame.depth)[v[inside].astype(int), u[inside].astype(int)] / z[inside]
        agreeing += int((np.abs(ratio - 1) <= _TOLERANCE).sum())
        contradicted += int((ratio > 1 + _TOLERANCE).sum())
    return agreeing, contradicted
