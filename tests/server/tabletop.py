"""A box on a floor, rendered in closed form."""

import numpy as np

from nextview_client import DepthFrame, Intrinsics, Target, propose_candidates
from nextview_models.mapping.camera import Camera, facing

CAMERA = Intrinsics(width=160, height=120, fx=130.0, fy=130.0, cx=79.5, cy=59.5)
CENTER, SIDES = np.array([0.6, -0.4, 0.2]), np.array([0.5, 0.3, 0.4])
TARGET = Target(CENTER, SIDES * 1.1)
TABLE = propose_candidates(TARGET, 48)


def view(azimuth, elevation=0.5, distance=1.1, aim=CENTER):
    """An upright camera on a sphere around the box."""
    direction = np.array(
        [np.cos(azimuth) * np.cos(elevation), np.sin(azimuth) * np.cos(elevation), np.sin(elevation)]
    )
    return facing((CENTER + distance * direction)[None], np.asarray(aim, float))[0]


def render(pose, camera=CAMERA):
    """Depth in metres, with 0 for the sky."""
    rays, eye = Camera(**vars(camera)).rays() @ pose[:3, :3].T, pose[:3, 3]
    with np.errstate(divide="ignore", invalid="ignore"):
        low, high = (CENTER - SIDES / 2 - eye) / rays, (CENTER + SIDES / 2 - eye) / rays
        enter, leave, floor = (
            np.minimum(low, high).max(-1),
            np.maximum(low, high).min(-1),
            -eye[2] / rays[..., 2],
        )
    depth = np.where((enter < leave) & (enter > 0), enter, np.where((floor > 0) & (floor < 12), floor, 0))
    return depth.astype(np.float32)


def scan(scene, poses):
    return [scene.observe(render(pose), pose, CAMERA) for pose in poses]


def frames(poses):
    return [DepthFrame(render(pose), pose, CAMERA) for pose in poses]


def fresh_scores(client, poses):
    """Of a scene that holds these views and has no past."""
    return client.score_candidates(TARGET, TABLE, observations=frames(poses)).rri
