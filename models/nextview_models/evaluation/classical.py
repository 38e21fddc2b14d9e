"""The planners that nextview is compared with. They get the same observations and the same box."""

import numpy as np

from nextview_models.evaluation.trial import Policy, Trial, Views
from nextview_models.evaluation.voxel_map import Gains, VoxelMap


class Classical:
    def __init__(self, trial: Trial) -> None:
        self._trial = trial
        self._maps: dict[Views, VoxelMap] = {(): VoxelMap(trial.box)}
        self._gains: dict[tuple[Views, bytes], Gains] = {}

    @property
    def policies(self) -> dict[str, Policy]:
        return {
            "unknown count": lambda views, rows: self._cast(views, rows).unknown,
            "occlusion-aware": self.ray_casting,
            "rear-side": lambda views, rows: self._cast(views, rows).rear_side,
            "farthest bearing": self._farthest_bearing,
            "random": lambda views, rows: self._trial.rng("random", *views).random(len(rows)),
        }

    def ray_casting(self, views: Views, rows: np.ndarray) -> np.ndarray:
        """The occlusion-aware gain, which stands for ray casting wherever one rival is enough."""
        return self._cast(views, rows).occlusion_aware

    def voxel_map(self, views: Views) -> VoxelMap:
        if views not in self._maps:
            self._maps[views] = self.voxel_map(views[:-1]).with_record(self._trial.record(views[-1]))
        return self._maps[views]

    def _cast(self, views: Views, rows: np.ndarray) -> Gains:
        key, scene = (views, rows.tobytes()), self._trial.scene
        if key not in self._gains:
            gains = self.voxel_map(views).gains(scene.camera, scene.poses[rows])
            # Voxels that a view failed to resolve would draw the planner back to it for ever.
            self._gains[key] = Gains(*(gain * ~np.isin(rows, views) for gain in gains))
        return self._gains[key]

    def _farthest_bearing(self, views: Views, rows: np.ndarray) -> np.ndarray:
        """The angle at the target to the nearest earlier view; 0 if the target's centre is out of frame."""
        poses, camera = self._trial.scene.poses, self._trial.scene.camera
        bearings = self._trial.box.center - poses[:, :3, 3]
        bearings /= np.linalg.norm(bearings, axis=1, keepdims=True)
        x, y, z = np.einsum("nij,ni->jn", poses[rows, :3, :3], bearings[rows])
        framed = (np.abs(x) * camera.fx < z * camera.width / 2) & (
            np.abs(y) * camera.fy < z * camera.height / 2
        )
        return framed * np.arccos((bearings[rows] @ bearings[list(views)].T).max(1).clip(-1, 1))
