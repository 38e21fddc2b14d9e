"""The target/current frame: origin at the target's centre, +Z up, +X toward the current camera."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from nextview_models.errors import InvalidInput

_RIGID_TOLERANCE = 1e-3


@dataclass(frozen=True, eq=False)
class TargetCurrentFrame:
    """Inactive rows hold the identity and zeros; `active` tells them from measured ones."""

    world_from_frame: Tensor  # (..., 4, 4) in the poses' dtype, since float32 cannot hold a UTM position
    horizontal_distance_m: Tensor  # (..., 1) float32, from the target to the current camera
    height_m: Tensor  # (..., 1) float32, of the current camera above the target
    active: Tensor  # (...) bool


def build_target_current_frame(
    world_from_root: Tensor,
    root_from_target: Tensor,
    root_from_current: Tensor,
    active_mask: Tensor,
    *,
    horizontal_epsilon_m: float = 1e-6,
) -> TargetCurrentFrame:
    """One frame for each row of `active_mask` (...), from poses (..., 4, 4) in a world whose up is +Z.

    With d the world offset from target to camera, x = (d_x, d_y, 0) normalised, z = +Z and y = z x x.
    The batch shapes of the root and the target may be prefixes of the mask's. The target's rotation is
    not used. An active camera on the target's vertical has no such x, and is refused: the service, which
    must answer there, takes its x from `horizontal_bearing`.
    """
    require_positive("horizontal_epsilon_m", horizontal_epsilon_m)
    require_mask("active_mask", active_mask, root_from_current.shape[:-2])
    if not world_from_root.dtype == root_from_target.dtype == root_from_current.dtype:
        raise InvalidInput("world_from_root, root_from_target and root_from_current must share one dtype")
    root = active_poses("world_from_root", world_from_root, active_mask)
    center = active_poses("root_from_target", root_from_target, active_mask)[..., :3, 3:]
    current = active_poses("root_from_current", root_from_current, active_mask)[..., :3, 3:]

    # The root's own position stays out of the difference, so a far origin costs no digits.
    offset = (root[..., :3, :3] @ (current - center))[..., 0]
    active = active_mask[..., None]
    level = torch.where(active, offset[..., :2], torch.eye(2, device=offset.device)[0])
    distance = torch.linalg.vector_norm(level, dim=-1, keepdim=True)
    refuse_rows(
        active_mask & (distance[..., 0] <= horizontal_epsilon_m),
        "root_from_current",
        "is on the vertical through the target's centre, where the frame has no bearing",
    )
    cos, sin = (level / distance).unbind(-1)
    x, y, z = (root[..., :3, :3] @ center + root[..., :3, 3:])[..., 0].unbind(-1)
    zero, one = torch.zeros_like(x), torch.ones_like(x)
    entries = [cos, -sin, zero, x, sin, cos, zero, y, zero, zero, one, z, zero, zero, zero, one]
    return TargetCurrentFrame(
        world_from_frame=torch.stack(entries, -1).unflatten(-1, (4, 4)),
        horizontal_distance_m=(distance * active).float(),
        height_m=offset[..., 2:].float(),
        active=active_mask,
    )


def active_poses(name: str, a_from_b: Tensor, active: Tensor) -> Tensor:
    """The checked poses, broadcast to `active`, with the identity in padded rows.

    Padding is replaced before any arithmetic, so that a NaN in it reaches neither values nor gradients.
    """
    batch = a_from_b.shape[:-2]
    if a_from_b.shape[-2:] != (4, 4) or batch != active.shape[: len(batch)]:
        raise InvalidInput(
            f"{name} has shape {tuple(a_from_b.shape)}: no 4x4 poses for {tuple(active.shape)}"
        )
    if not a_from_b.is_floating_point() or a_from_b.device != active.device:
        raise InvalidInput(f"{name} must be floating point and on {active.device}, as its mask is")
    identity = torch.eye(4, dtype=a_from_b.dtype, device=a_from_b.device)
    spread = a_from_b.reshape(*batch, *[1] * (active.ndim - len(batch)), 4, 4)
    poses = torch.where(active[..., None, None], spread, identity)
    refuse_rows(~poses.isfinite().flatten(-2).all(-1), name, "is not finite")
    rotation = poses.detach()[..., :3, :3]
    skew = (rotation.mT @ rotation - identity[:3, :3]).abs().sum((-2, -1))
    skew += (poses.detach()[..., 3, :] - identity[3]).abs().sum(-1)
    refuse_rows((skew > _RIGID_TOLERANCE) | (rotation.det() < 0), name, "is not a rigid transform")
    return poses


def require_mask(name: str, mask: Tensor, shape: tuple[int, ...]) -> None:
    if mask.dtype != torch.bool or mask.shape != shape:
        raise InvalidInput(
            f"{name} must be bool of shape {tuple(shape)}, not {mask.dtype} {tuple(mask.shape)}"
        )


def require_positive(name: str, value: float) -> None:
    if not 0 < value < math.inf:
        raise InvalidInput(f"{name} must be positive and finite, not {value}")


def refuse_rows(bad: Tensor, name: str, cause: str) -> None:
    if bad.any():
        raise InvalidInput(f"{name} {cause} (row {bad.nonzero()[0].tolist()})")
