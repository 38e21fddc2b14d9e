"""What all layouts with an image file a frame come down to."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from nextview_client.inputs import DepthFrame, check_labels
from nextview_client.intrinsics import Intrinsics
from nextview_models.errors import InvalidInput
from nextview_server.recordings.depth_images import read_depth, read_image
from nextview_server.recordings.files import reading
from nextview_server.recordings.pose_convention import PoseConvention
from nextview_server.recordings.recording import ReadOptions, Recording

_WHITE = 255
_SAME_ASPECT = 0.02
_RIGID_TOLERANCE = 0.02


@dataclass(frozen=True)
class Pinhole:
    """Pixel centres are at integer coordinates. With a `width`, it is scaled to depth of another size."""

    fx: float
    fy: float
    cx: float
    cy: float
    width: float | None = None
    height: float | None = None

    @classmethod
    def of_matrix(cls, k: np.ndarray, width: float | None = None, height: float | None = None) -> "Pinhole":
        return cls(k[0, 0], k[1, 1], k[0, 2], k[1, 2], width, height)

    def camera(self, width: int, height: int) -> Intrinsics:
        across = width / self.width if self.width else 1.0
        down = height / self.height if self.height else across
        cx, cy = (self.cx + 0.5) * across - 0.5, (self.cy + 0.5) * down - 0.5
        return Intrinsics(width, height, self.fx * across, self.fy * down, cx, cy)


@dataclass(frozen=True)
class FrameFiles:
    depth: Path
    unit_m: float
    pinhole: Pinhole
    valid: Path | None = None  # a confidence image or a mask: depth is dropped where it is 0
    labels: Callable[[tuple[int, ...]], np.ndarray] | None = None  # reads them at the given shape


def recording_of_files(
    kind: str,
    files_of: Callable[[int], FrameFiles],
    matrices: np.ndarray,
    convention: PoseConvention,
    options: ReadOptions,
    up: tuple[float, float, float] | None,
    notes: list[str],
) -> Recording:
    """`matrices` (N, 4, 4) are as in their file, with NaN for a frame that cannot be used."""
    usable = np.isfinite(matrices).all((1, 2))
    if not usable.any():
        raise InvalidInput(f"{kind}: no frame has both depth and a pose: {'; '.join(notes)}")
    rows = options.choose(usable)
    chosen = [files_of(row) for row in rows]
    for files, matrix in zip(chosen, matrices[rows], strict=True):
        if not is_rigid(matrix):
            raise InvalidInput(f"{files.depth}: its pose {_why_not_rigid(matrix)}")
    poses = convention.world_from_cameras(matrices[rows])

    def load() -> Iterator[DepthFrame]:
        return (_frame(files, pose, options) for files, pose in zip(chosen, poses, strict=True))

    camera = _frame(chosen[-1], poses[-1], options).camera
    return Recording(kind, load, len(matrices), camera, up, notes, chosen[-1].unit_m, convention)


def is_rigid(matrices: np.ndarray) -> np.ndarray:
    """(...,) bool for (..., 4, 4)."""
    rotations = matrices[..., :3, :3]
    with np.errstate(all="ignore"):
        skew = np.abs(rotations @ rotations.swapaxes(-1, -2) - np.eye(3)).max((-2, -1))
        last_row = np.abs(matrices[..., 3, :] - (0, 0, 0, 1)).max(-1)
        return (skew < _RIGID_TOLERANCE) & (last_row < 1e-4) & (np.linalg.det(rotations) > 0)


def read_aligned(path: Path, shape: tuple[int, ...]) -> np.ndarray:
    """A one-channel image that goes with depth, at the depth's size. Masks often have the colour image's."""
    image = read_image(path, str(path))
    if image.ndim == 3 and (image[..., :3] == image[..., :1]).all():
        image = image[..., 0]
    if image.ndim != 2:
        raise InvalidInput(f"{path}: expected one number a pixel, but this is a colour picture")
    if abs(image.shape[0] / shape[0] * shape[1] / image.shape[1] - 1) > _SAME_ASPECT:
        raise InvalidInput(f"{path}: shape {image.shape} does not fit its depth image's {shape}")
    rows, columns = (
        ((np.arange(n) + 0.5) * m / n).astype(int) for n, m in zip(shape, image.shape, strict=True)
    )
    return image[np.ix_(rows, columns)]


def read_labels(path: Path, label: int | None, shape: tuple[int, ...]) -> np.ndarray:
    """A black and white mask is that of object 1."""
    labels = read_aligned(path, shape)
    if labels.dtype.kind == "f":
        raise InvalidInput(f"{path}: labels are whole numbers, not {labels.dtype}")
    with reading(path):
        check_labels(labels)
    is_mask = label != _WHITE and np.isin(labels, (0, _WHITE)).all()
    return (labels == _WHITE if is_mask else labels).astype(np.int32)


def _why_not_rigid(matrix: np.ndarray) -> str:
    if is_rigid(matrix.T):
        return "is transposed (column-major): the position belongs in the last column"
    return f"is not a rotation and a position: {matrix.round(3).tolist()}"


def _frame(files: FrameFiles, world_from_camera: np.ndarray, options: ReadOptions) -> DepthFrame:
    depth = read_depth(files.depth, str(files.depth))
    if files.valid:
        depth = np.where(read_aligned(files.valid, depth.shape) > 0, depth, np.zeros_like(depth))
    with reading(files.depth):
        camera = files.pinhole.camera(depth.shape[1], len(depth))
    frame = options.depth_frame(depth, files.unit_m, world_from_camera, camera)
    return replace(frame, labels=files.labels(depth.shape)) if files.labels and options.label else frame
