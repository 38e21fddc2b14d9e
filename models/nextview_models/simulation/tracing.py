"""Ray casting against a target and its surroundings, by Embree."""

from typing import NamedTuple

import numpy as np
from embreex import mesh_construction, rtcore_scene

from nextview_models.mapping.camera import Camera


class Hits(NamedTuple):
    reach: np.ndarray  # (n,) in lengths of each ray's direction; +inf for a miss
    on_target: np.ndarray  # (n,) bool
    normal: np.ndarray  # (n, 3) of any length and sign; meaningless for a miss


class Tracer:
    def __init__(self, target: np.ndarray, *surroundings: np.ndarray) -> None:
        self._scene = rtcore_scene.EmbreeScene()
        for triangles in (target, *surroundings):
            mesh_construction.TriangleMesh(self._scene, np.array(triangles, np.float32))

    def cast(self, origins: np.ndarray, directions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """How many direction lengths each ray runs (+inf for a miss), and whether it ends on the target."""
        return self.trace(origins, directions)[:2]

    def trace(self, origins: np.ndarray, directions: np.ndarray) -> Hits:
        directions = np.ascontiguousarray(directions, np.float32)
        origins = np.array(np.broadcast_to(origins, directions.shape), np.float32, order="C")
        hits = self._scene.run(origins, directions, output=1)
        reach = np.where(hits["geomID"] < 0, np.float32(np.inf), hits["tfar"])
        return Hits(reach, hits["geomID"] == 0, hits["Ng"])

    def depth(self, camera: Camera, world_from_camera: np.ndarray) -> np.ndarray:
        """Noise-free depth in metres, +inf where no surface is, whatever the camera's range."""
        directions = camera.rays().reshape(-1, 3) @ world_from_camera[:3, :3].T.astype(np.float32)
        return self.cast(world_from_camera[:3, 3], directions)[0].reshape(camera.height, camera.width)
