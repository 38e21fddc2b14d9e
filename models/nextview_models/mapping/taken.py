"""The poses that views were taken from, whatever they showed. Taking one again gains nothing."""

import numpy as np

from nextview_models.mapping.camera import Camera
from nextview_models.mapping.kernels import kernel

# Within one unit a pose is the same, as a robot does not stop exactly where it was sent. From _NEW it is new.
_POSITION_UNIT = 0.012  # of the distance from the target's centre
_AIM_UNIT, _ROLL_UNIT = 0.025, 0.25  # radians
_NEW = 2.5
_NEAREST = 0.3  # diagonals: the least distance that the position's unit is taken of
_BETTER = 1.2  # a camera must be this much sharper, wider or longer in range to see more from the same pose
_STALE = 0.5  # the weight of a view from before the scene changed. So a pose is worth taking twice at most


class TakenViews:
    def __init__(self) -> None:
        self._poses = np.zeros((0, 3, 4), np.float32)
        self._powers = np.zeros((0, 3))
        self._weights = np.zeros(0, np.float32)
        # The (n, 3, 4) poses of views that the scene has since culled or dropped. They were still taken.
        self.let_go = np.zeros((0, 3, 4), np.float32)

    @property
    def eyes(self) -> np.ndarray:
        return self._poses[..., 3]

    def add(self, lattice_from_camera: np.ndarray, camera: Camera | None) -> None:
        self._poses = np.concatenate([self._poses, lattice_from_camera[None]])
        self._powers = np.vstack([self._powers, _powers_of(camera) if camera else np.full(3, np.inf)])
        self._weights = np.append(self._weights, np.float32(1))

    def outdate(self, newest: int) -> None:
        """The scene changed before the `newest` views."""
        self._weights[:-newest] = _STALE

    def freshness(self, lattice_from_camera: np.ndarray, camera: Camera) -> np.ndarray:
        """(N,) float32, for (N, 3, 4) poses: 0 for a view that was taken, rising to 1 a little way off."""
        as_good = (_powers_of(camera) <= _BETTER * self._powers).all(1)
        taken = np.concatenate([self._poses[as_good], self.let_go])
        weights = np.append(self._weights[as_good], np.full(len(self.let_go), self._weights.min(initial=1)))
        return _freshness(np.ascontiguousarray(lattice_from_camera), taken, weights)


def _powers_of(camera: Camera) -> np.ndarray:
    return np.array([camera.fx * camera.stride, camera.width / camera.fx, camera.max_depth_m])


@kernel
def _freshness(poses: np.ndarray, taken: np.ndarray, weights: np.ndarray) -> np.ndarray:
    fresh = np.ones(len(poses), np.float32)
    for t in range(len(taken)):
        distance = np.sqrt(taken[t, 0, 3] ** 2 + taken[t, 1, 3] ** 2 + taken[t, 2, 3] ** 2)
        per_unit = 1 / (_POSITION_UNIT * max(distance, _NEAREST)) ** 2
        for n in range(len(poses)):
            squared = 0.0
            for axis in range(3):
                squared += (poses[n, axis, 3] - taken[t, axis, 3]) ** 2 * per_unit
            if squared < _NEW**2:
                for axis in range(3):
                    squared += ((poses[n, axis, 2] - taken[t, axis, 2]) / _AIM_UNIT) ** 2
                    squared += ((poses[n, axis, 0] - taken[t, axis, 0]) / _ROLL_UNIT) ** 2
                sameness = min(max((_NEW - np.sqrt(squared)) / (_NEW - 1), 0), 1)
                # Stale views add up, so that a scene which keeps changing cannot make a robot loop.
                left = fresh[n] - weights[t] * sameness if weights[t] < 1 else min(fresh[n], 1 - sameness)
                fresh[n] = max(left, 0)
    return fresh
