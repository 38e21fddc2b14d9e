"""The flags of `nextview plan` that are more than a number."""

import numpy as np

from nextview_client import Target
from nextview_client.conventions import from_quaternion
from nextview_models.errors import InvalidInput


def parse_frames(text: str) -> slice:
    try:
        bounds = [int(part) if part.strip() else None for part in text.split(":")]
        if len(bounds) in (2, 3) and bounds[2:] != [0]:
            return slice(*bounds)
    except ValueError:
        pass
    raise InvalidInput(
        f"--frames: expected START:STOP or START:STOP:STEP, such as :20 or 5:50:5, not {text!r}"
    )


def parse_up(text: str) -> np.ndarray:
    """A unit vector, from `z`, `-y` or `0,-1,0`."""
    axis = text.strip().lower()
    if axis.lstrip("+-") in ("x", "y", "z"):
        return np.eye(3)["xyz".index(axis[-1])] * (-1 if axis[0] == "-" else 1) + 0.0
    try:
        up = np.array(axis.replace(",", " ").split(), np.float64)
        if up.shape == (3,) and 0 < np.linalg.norm(up) < np.inf:
            return up / np.linalg.norm(up)
    except ValueError:
        pass
    raise InvalidInput(
        f"--up: expected an axis such as z or -y, a vector such as 0,0,1, or auto, not {text!r}"
    )


def parse_box(corners: tuple[float, ...], xyzw: tuple[float, ...] | None) -> Target:
    low, high = np.reshape(corners, (2, 3))
    if not (np.isfinite(corners).all() and (low < high).all()):
        raise InvalidInput(
            "--box: expected the low corner, then the high one (X0 Y0 Z0 X1 Y1 Z1), each X1 above its X0; "
            f"not {low.tolist()} and {high.tolist()}"
        )
    rotation = None if xyzw is None else from_quaternion(xyzw, low, order="xyzw")[:3, :3]
    return Target((low + high) / 2, high - low, rotation)
