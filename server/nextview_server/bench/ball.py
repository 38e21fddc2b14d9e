"""A ball on a floor, rendered in closed form at any resolution, so that a benchmark needs no files."""

import numpy as np

from nextview_client import DepthFrame, Intrinsics, Target, propose_candidates

_CENTER, _RADIUS_M, _RANGE_M = np.array([0.0, 0.0, 0.3]), 0.3, 8.0
TARGET = Target(_CENTER, np.full(3, 2.2 * _RADIUS_M))


def table(rows: int, seed: int = 0) -> np.ndarray:
    return propose_candidates(TARGET, rows, seed=seed)


def frames(count: int, width: int = 160, height: int = 120, seed: int = 0) -> list[DepthFrame]:
    """Views from all around, with 0 for the sky."""
    camera = Intrinsics(width, height, 0.82 * width, 0.82 * width, (width - 1) / 2, (height - 1) / 2)
    v, u = np.indices((height, width))
    rays = np.stack([(u - camera.cx) / camera.fx, (v - camera.cy) / camera.fy, np.ones(u.shape)], -1)
    return [
        DepthFrame(_depth_m(pose[:3, 3], rays @ pose[:3, :3].T), pose, camera) for pose in table(count, seed)
    ]


def _depth_m(eye: np.ndarray, rays: np.ndarray) -> np.ndarray:
    """The least t with eye + t ray on the ball or the floor. Rays have unit depth, so t is the depth."""
    offset, squared = _CENTER - eye, (rays * rays).sum(-1)
    nearest = rays @ offset / squared
    with np.errstate(divide="ignore", invalid="ignore"):
        ball = nearest - np.sqrt(nearest**2 - (offset @ offset - _RADIUS_M**2) / squared)
        depth_m = np.where(np.isnan(ball), -eye[2] / rays[..., 2], ball)
    return np.where((depth_m > 0) & (depth_m < _RANGE_M), depth_m, 0).astype(np.float32)
