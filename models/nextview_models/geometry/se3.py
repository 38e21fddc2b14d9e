"""Rigid transforms as (..., 4, 4) tensors that act on column vectors. Nothing here waits for the device."""

import torch
from torch import Tensor

# Squared sine of half the angle. Below it, series replace quotients that lose their digits or gradients.
_SMALL = 1e-3


def se3_log(a_from_b: Tensor) -> Tensor:
    """The (..., 6) twist (v, w), in PyTorch3D's order, with exp([[hat(w), v], [0, 0]]) = a_from_b.

    With angle = |w| in [0, pi]: v = t - w x t / 2 + c w x (w x t), c = (1 - angle/2 cot(angle/2)) / angle^2.
    """
    quaternion = _wxyz(a_from_b[..., :3, :3])
    cosine, axis = quaternion[..., :1], quaternion[..., 1:]
    sine2 = axis.square().sum(-1, keepdim=True)
    small = sine2 < _SMALL
    sine = torch.where(small, 1.0, sine2).sqrt()
    half = torch.atan2(sine, cosine)
    half_over_sine = 1 + sine2 * (1 / 6 + sine2 * (3 / 40 + sine2 * 5 / 112))
    w = 2 * axis * torch.where(small, half_over_sine, half / sine)
    c = torch.where(small, 1 / 12 + sine2 / 180, (1 - half * cosine / sine) / (4 * half.square()))
    t = a_from_b[..., :3, 3]
    turned = torch.linalg.cross(w, t)
    return torch.cat([t - turned / 2 + c * torch.linalg.cross(w, turned), w], -1)


def _wxyz(rotation: Tensor) -> Tensor:
    """The unit quaternion q with w >= 0: the longest row of 4 q q^T, which is well scaled at every angle."""
    trace = rotation.diagonal(dim1=-2, dim2=-1).sum(-1, keepdim=True)
    skew = rotation - rotation.mT
    axis = torch.stack([skew[..., 2, 1], skew[..., 0, 2], skew[..., 1, 0]], -1)
    block = rotation + rotation.mT + torch.diag_embed((1 - trace).expand_as(axis))
    first = torch.cat([1 + trace, axis], -1)
    outer = torch.cat([first[..., None, :], torch.cat([axis[..., None], block], -1)], -2)
    longest = outer.diagonal(dim1=-2, dim2=-1).argmax(-1)
    row = outer.take_along_dim(longest[..., None, None], -2)[..., 0, :]
    return torch.nn.functional.normalize(torch.where(row[..., :1] < 0, -row, row), dim=-1)
