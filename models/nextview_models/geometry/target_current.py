"""Twelve numbers for each candidate, which no joint translation or yaw of the world changes."""

from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor, nn

from nextview_models.errors import InvalidInput
from nextview_models.geometry.frame import (
    TargetCurrentFrame,
    active_poses,
    build_target_current_frame,
    refuse_rows,
    require_mask,
    require_positive,
)

TARGET_CURRENT_GEOMETRY_FEATURES = (
    *("direction_x", "direction_y", "direction_z"),
    *("forward_x", "forward_y", "forward_z"),
    *("radius", "height", "gaze_alignment"),
    *("extent_min", "extent_mid", "extent_max"),
)
TARGET_CURRENT_GEOMETRY_UNITS = ("1", "1", "1", "1", "1", "1", "m", "m", "1", "m", "m", "m")


def descriptor_columns(
    position: Tensor, forward: Tensor, sorted_extents: Tensor, direction_epsilon: float
) -> tuple[Tensor, Tensor]:
    """Values and availability, both (..., N, 12), with no check and no wait for the device.

    `position` p and the unit optical axis `forward` f are (..., N, 3) in the target/current frame, and
    `sorted_extents` e is (..., 3). With r = |p| and u = p / r, the columns are [u, f, r, p_z, -f.u, e].
    Where r <= `direction_epsilon`, u and -f.u are zero and unavailable. Any one unit of length will do.
    """
    radius = torch.linalg.vector_norm(position, dim=-1, keepdim=True)
    defined = radius > direction_epsilon
    direction = position / torch.where(defined, radius, torch.inf)
    alignment = -(forward * direction).sum(-1, keepdim=True)
    extents = sorted_extents.unsqueeze(-2).expand_as(position)
    values = torch.cat([direction, forward, radius, position[..., 2:], alignment, extents], -1)
    available = torch.ones_like(values, dtype=torch.bool)
    available[..., :3] = defined
    available[..., 8:9] = defined
    return values, available


@dataclass(frozen=True)
class TargetCurrentGeometryEncoderConfig:
    kind: ClassVar[str] = "target_current_z_up"
    output_dim: ClassVar[int] = len(TARGET_CURRENT_GEOMETRY_FEATURES)

    horizontal_epsilon_m: float = 1e-6  # a current camera this near the target's vertical is refused
    direction_epsilon_m: float = 1e-6  # a candidate this near the target's centre has no direction

    def __post_init__(self) -> None:
        require_positive("horizontal_epsilon_m", self.horizontal_epsilon_m)
        require_positive("direction_epsilon_m", self.direction_epsilon_m)

    @property
    def target_type(self) -> type["TargetCurrentGeometryEncoder"]:
        return TargetCurrentGeometryEncoder


@dataclass(frozen=True, eq=False)
class TargetCurrentGeometryOutput:
    frame: TargetCurrentFrame  # (B, S); candidates play no part in it
    values: Tensor  # (B, S, N, 12) float32, zero where unavailable
    available: Tensor  # (B, S, N, 12) bool, all False in padded rows


class TargetCurrentGeometryEncoder(nn.Module):
    """`descriptor_columns` for checked, padded batches of poses. It has no weights."""

    output_dim = TargetCurrentGeometryEncoderConfig.output_dim

    def __init__(self, config: TargetCurrentGeometryEncoderConfig | None = None) -> None:
        super().__init__()
        self.config = config or TargetCurrentGeometryEncoderConfig()

    def forward(
        self,
        world_from_root: Tensor,  # (B, 4, 4)
        root_from_target: Tensor,  # (B, 4, 4); only its position counts
        root_from_current: Tensor,  # (B, S, 4, 4)
        root_from_candidates: Tensor,  # (B, S, N, 4, 4); roll about the optical axis does not count
        target_extents: Tensor,  # (B, 3) full sides in metres, in any order
        candidate_mask: Tensor,  # (B, S, N) bool
        *,
        state_mask: Tensor | None = None,  # (B, S) bool; by default, the states that have a candidate
    ) -> TargetCurrentGeometryOutput:
        if root_from_candidates.ndim != 5:
            raise InvalidInput(
                f"root_from_candidates is not (B, S, N, 4, 4): {tuple(root_from_candidates.shape)}"
            )
        require_mask("candidate_mask", candidate_mask, root_from_candidates.shape[:3])
        states = _realised_states(candidate_mask, state_mask)
        for name, poses in (("world_from_root", world_from_root), ("root_from_target", root_from_target)):
            if poses.ndim != 3:
                raise InvalidInput(f"{name} is not (B, 4, 4): {tuple(poses.shape)}")
        extents = _sorted_extents(target_extents, states.any(-1))
        frame = build_target_current_frame(
            world_from_root,
            root_from_target,
            root_from_current,
            states,
            horizontal_epsilon_m=self.config.horizontal_epsilon_m,
        )
        candidates = active_poses("root_from_candidates", root_from_candidates, candidate_mask)
        candidates = candidates.to(world_from_root.dtype)
        root = active_poses("world_from_root", world_from_root, states)
        center = active_poses("root_from_target", root_from_target, states)[..., None, :3, 3]
        root_from_frame = root[..., :3, :3].mT @ frame.world_from_frame[..., :3, :3]
        values, available = descriptor_columns(
            ((candidates[..., :3, 3] - center) @ root_from_frame).float(),
            (candidates[..., :3, 2] @ root_from_frame).float(),
            extents[:, None].float(),
            self.config.direction_epsilon_m,
        )
        available = available & candidate_mask[..., None]
        return TargetCurrentGeometryOutput(frame, torch.where(available, values, 0), available)


def _realised_states(candidate_mask: Tensor, state_mask: Tensor | None) -> Tensor:
    occupied = candidate_mask.any(-1)
    if state_mask is None:
        return occupied
    require_mask("state_mask", state_mask, occupied.shape)
    if state_mask.device != occupied.device:
        raise InvalidInput(f"state_mask must be on {occupied.device}, as candidate_mask is")
    refuse_rows(
        occupied & ~state_mask, "candidate_mask", "has a candidate in a state that state_mask leaves out"
    )
    return state_mask


def _sorted_extents(extents: Tensor, active: Tensor) -> Tensor:
    if extents.shape != (len(active), 3) or extents.device != active.device:
        raise InvalidInput(f"target_extents must be ({len(active)}, 3) and on {active.device}")
    sound = (extents.isfinite() & (extents > 0)).all(-1)
    refuse_rows(active & ~sound, "target_extents", "must be positive and finite")
    return torch.where(active[:, None], extents, 0).sort(-1).values
