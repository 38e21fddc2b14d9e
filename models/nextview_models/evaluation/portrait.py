"""A shaded picture of the target, red where a scan has missed it."""

import numpy as np
from matplotlib.colors import LinearSegmentedColormap, to_rgb
from scipy.spatial import cKDTree

from nextview_models.evaluation.trial import Views
from nextview_models.mapping.camera import Camera
from nextview_models.simulation.scene import Scene
from nextview_models.simulation.tracing import Tracer

SEEN_TO_MISSED = LinearSegmentedColormap.from_list("missed", ["#9cc7e8", "#f7d774", "#e8340c"])
MISSED_BEYOND = 0.06  # diagonals from the nearest seen point, where the colours end
_SURROUNDINGS = to_rgb("#ebe8e2")
_TOWARD_LIGHT = np.array([-0.35, -0.6, -0.72])  # in the camera's frame


def portrait(
    scene: Scene, views: Views, camera: Camera, world_from_camera: np.ndarray, alone: bool = False
) -> np.ndarray:
    """(height, width, 3) RGB in [0, 1]. `alone` leaves the surroundings out."""
    tracer = Tracer(scene.target, scene.surroundings[:0]) if alone else scene.tracer
    points, depth, on_target = _hits(tracer, camera, world_from_camera)
    seen = [np.empty((0, 3))]
    for row in views:
        hits, reach, kept = _hits(scene.tracer, scene.camera, scene.poses[row])
        seen.append(hits[kept & (reach >= scene.camera.min_depth_m) & (reach <= scene.camera.max_depth_m)])
    farthest_m = MISSED_BEYOND * scene.size_m
    distance_m = cKDTree(np.concatenate(seen)).query(points[on_target], distance_upper_bound=farthest_m)[0]
    image = np.tile(_SURROUNDINGS, (*depth.shape, 1))
    image[on_target] = SEEN_TO_MISSED(np.minimum(distance_m / farthest_m, 1))[:, :3]
    normals = np.cross(*np.gradient(points, axis=(0, 1))) @ world_from_camera[:3, :3]
    normals /= np.linalg.norm(normals, axis=-1, keepdims=True) + 1e-30
    image *= 0.55 + 0.45 * (normals @ _TOWARD_LIGHT).clip(0, 1)[..., None]
    image[np.isinf(depth)] = 1
    return image


def enlarged(camera: Camera, factor: int) -> Camera:
    """The same field of view, with more pixels."""
    cx, cy = ((centre + 0.5) * factor - 0.5 for centre in (camera.cx, camera.cy))
    return Camera(
        camera.width * factor, camera.height * factor, camera.fx * factor, camera.fy * factor, cx, cy
    )


def _hits(
    tracer: Tracer, camera: Camera, world_from_camera: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each pixel: the world point, its depth, and whether it is on the target."""
    eye, directions = world_from_camera[:3, 3], camera.rays() @ world_from_camera[:3, :3].T
    depth, on_target = (
        part.reshape(directions.shape[:2]) for part in tracer.cast(eye, directions.reshape(-1, 3))
    )
    return eye + directions * np.nan_to_num(depth, posinf=0)[..., None], depth, on_target
