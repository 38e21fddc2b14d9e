"""The poses that views were taken from, whatever they showed. Taking one again gains nothing."""

import numpy as np

from nextview_models.mapping.camera import Camera
from nextview_models.mapping.kernels import kernel

# Poses are compared by their parallax: a move over the distance from the target, with a share of any turn.
# A robot does not stop exactly where it was sent, so up to _SAME a pose is the same. What a move reveals then
# grows with the parallax, up to _NEW, which is about the finest angle that the network tells apart.
_SAME, _NEW = 0.015, 0.17
_AIM_SHARE, _ROLL_SHARE = 0.5, 0.05
_NEAREST = 0.3  # diagonals: the least distance that a move is measured against
_BETTER = 1.2  # a camera must be this much sharper, wider or longer in range to see more from the same pose
# The weight of the views between two earlier changes of the scene. So a pose is worth taking twice at most,
# and a scene that keeps changing cannot make a robot loop.
_STALE = 0.5


class TakenViews:
    def __init__(self) -> None:
        self._poses = np.zeros((0, 3, 4), np.float32)
        self._powers = np.zeros((0, 3))
        self._changes = [0]  # the first view after each change of the scene
        # The (n, 3, 4) poses of views that the scene has since culled or dropped. They count as the oldest.
        self.let_go = np.zeros((0, 3, 4), np.float32)

    @property
    def eyes(self) -> np.ndarray:
        return self._poses[..., 3]

    def add(self, lattice_from_camera: np.ndarray, camera: Camera | None) -> None:
        self._poses = np.concatenate([self._poses, lattice_from_camera[None]])
        self._powers = np.vstack([self._powers, _powers_of(camera) if camera else np.full(3, np.inf)])

    def outdate(self, newest: int) -> None:
        """The scene changed before the `newest` views."""
        self._changes.append(len(self._poses) - newest)

    def freshness(self, lattice_from_camera: np.ndarray, camera: Camera) -> np.ndarray:
        """(N,) float32, for (N, 3, 4) poses: 0 for a view that was taken, rising to 1 a little way off."""
        as_good = np.asarray((_powers_of(camera) <= _BETTER * self._powers).all(1))
        poses = np.ascontiguousarray(lattice_from_camera)
        spans = zip(self._changes, [*self._changes[1:], None], strict=True)
        eras = [self._poses[start:stop][as_good[start:stop]] for start, stop in spans]
        eras[0] = np.concatenate([self.let_go, eras[0]])
        stale = sum(_STALE * _sameness(poses, era) for era in eras[:-1])
        return (1 - np.maximum(_sameness(poses, eras[-1]), stale)).clip(min=0)


def _powers_of(camera: Camera) -> np.ndarray:
    return np.array([camera.fx * camera.stride, camera.width / camera.fx, camera.max_depth_m])


@kernel
def _sameness(poses: np.ndarray, taken: np.ndarray) -> np.ndarray:
    """(N,): 1 for a pose that is one of `taken`, and 0 for a new one."""
    least = np.full(len(poses), _NEW**2)
    for t in range(len(taken)):
        squared_distance = max(taken[t, 0, 3] ** 2 + taken[t, 1, 3] ** 2 + taken[t, 2, 3] ** 2, _NEAREST**2)
        for n in range(len(poses)):
            squared = 0.0
            for axis in range(3):
                squared += (poses[n, axis, 3] - taken[t, axis, 3]) ** 2
            if squared < least[n] * squared_distance:
                squared /= squared_distance
                for axis in range(3):
                    squared += (_AIM_SHARE * (poses[n, axis, 2] - taken[t, axis, 2])) ** 2
                    squared += (_ROLL_SHARE * (poses[n, axis, 0] - taken[t, axis, 0])) ** 2
                least[n] = min(least[n], squared)
    return np.minimum((_NEW - np.sqrt(least)) / (_NEW - _SAME), 1).astype(np.float32)
