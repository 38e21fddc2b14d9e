"""Which parts a network has. The rungs of the ladder are configurations of the same parts."""

from dataclasses import dataclass, replace
from typing import Literal


@dataclass(frozen=True)
class Config:
    width: int = 32
    state_attention: bool = False  # the RRI head also attends to target, map and history
    set_context: Literal["none", "pooled", "attention"] = "none"  # reaches policy_logit only
    pose_bias: bool = False
    overlap_bias: bool = False
    max_horizon: int = 1
    # False for a network that was trained to guess all unseen walls itself. The map's would count twice.
    completed_walls: bool = True


_A3 = Config(set_context="attention")
_A5 = replace(_A3, pose_bias=True, overlap_bias=True)
RUNGS = {
    "A0": Config(),
    "A1": Config(state_attention=True),
    "A2": Config(set_context="pooled"),
    "A3": _A3,
    "A4": replace(_A3, pose_bias=True),
    "A5": _A5,
    "A6": replace(_A5, max_horizon=5),
}
