"""The continuous 6D form of a rotation (Zhou et al., 2019), laid out as in PyTorch3D."""

import torch
from torch import Tensor
from torch.nn.functional import normalize


def rotation_to_6d(rotation: Tensor) -> Tensor:
    """(..., 3, 3) -> (..., 6): the first two rows."""
    return rotation[..., :2, :].flatten(-2)


def rotation_from_6d(rows: Tensor) -> Tensor:
    """(..., 6) -> (..., 3, 3). The two rows need only be independent: the first keeps its direction."""
    x = normalize(rows[..., :3], dim=-1)
    z = normalize(torch.linalg.cross(x, rows[..., 3:]), dim=-1)
    return torch.stack([x, torch.linalg.cross(z, x), z], -2)
