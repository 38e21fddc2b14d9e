"""Context from the other rows of the table. It gives `policy_logit`, and never reaches RRI or Q_H."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from nextview_models.geometry.se3 import se3_log
from nextview_models.network.config import Config
from nextview_models.network.layers import Attention, mlp, zeroed
from nextview_models.network.tokens import TOKEN_WIDTH

TEMPERATURE = 0.07
_HEADS = 2


class Relations(NamedTuple):
    """Between every two rows."""

    pose: Tensor  # (B, N, N, 8) log(q_i^-1 q_j), then the lengths of its translation and rotation
    overlap: Tensor  # (B, N, N, 4) of target support, of framed anchors, of direction; and the same family


def _cosines(vectors: Tensor) -> Tensor:
    unit = F.normalize(vectors, dim=1, eps=1e-6)
    return unit.transpose(1, 2) @ unit


def relate(poses: Tensor, gain: Tensor, framed: Tensor, family: Tensor) -> Relations:
    """From poses (B, N, 3, 4), `Visibility` fields (B, K, N) and labels (B, N)."""
    position = poses[..., 3]
    offsets = poses[:, None] - F.pad(position[..., None], (3, 0))[:, :, None]
    twist = se3_log(torch.einsum("bira,bijrc->bijac", poses[..., :3], offsets)).clamp(-8, 8)
    lengths = torch.linalg.vector_norm(twist.unflatten(-1, (2, 3)), dim=-1)
    same_family = (family[:, :, None] == family[:, None]).float()
    overlap = [_cosines(gain), _cosines(framed), _cosines(position.transpose(1, 2)), same_family]
    return Relations(torch.cat([twist, lengths], -1), torch.stack(overlap, -1))


class SetContext(nn.Module):
    """Gives the logits of a policy over the valid rows. With no context they are rri / TEMPERATURE."""

    def __init__(self, config: Config, width: int) -> None:
        super().__init__()
        self.kind = config.set_context
        if self.kind == "none":
            return
        self.embed, self.out = mlp(TOKEN_WIDTH + 1, width, width), zeroed(nn.Linear(width, 1))
        if self.kind == "pooled":
            self.pooled, self.joint = mlp(width, width, width), mlp(2 * width, width, width)
            return
        self.blocks = nn.ModuleList(Attention(width, _HEADS) for _ in range(2))
        self.pose_bias = mlp(8, 8, _HEADS) if config.pose_bias else None
        self.overlap_bias = mlp(4, 8, _HEADS) if config.overlap_bias else None

    def forward(self, tokens: Tensor, rri: Tensor, valid: Tensor, relations: Relations) -> Tensor:
        """(B, N). Rows outside `valid` affect nothing, whatever they hold."""
        if self.kind == "none":
            return rri / TEMPERATURE
        x = self.embed(torch.where(valid[..., None], torch.cat([tokens, rri[..., None]], -1), 0))
        if self.kind == "pooled":
            mean = (self.pooled(x) * valid[..., None]).sum(1) / valid.sum(1, keepdim=True).clamp(min=1)
            x = self.joint(torch.cat([x, mean[:, None].expand_as(x)], -1))
        else:
            pairs = (valid[:, :, None] & valid[:, None])[..., None]
            bias = torch.where(valid, 0.0, -1e30)[:, None, :, None]
            for net, relation in zip((self.pose_bias, self.overlap_bias), relations, strict=True):
                if net:
                    bias = bias + net(torch.where(pairs, relation, 0))
            for block in self.blocks:
                x = block(x, bias=bias.permute(0, 3, 1, 2))
        return rri / TEMPERATURE + self.out(x)[..., 0]
