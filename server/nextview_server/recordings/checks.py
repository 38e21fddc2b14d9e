"""Whether a recording's frames and its box lie in one world. With a wrong unit or convention, they do not."""

import numpy as np

from nextview_client.inputs import DepthFrame, Target
from nextview_models.errors import InvalidInput
from nextview_models.mapping.records import Record
from nextview_server.mistakes.agreement import Agreement, measure_agreement
from nextview_server.recordings import advice
from nextview_server.recordings.recording import Recording

_PARTS = 3  # of the recording
_CHANGED_DEPTH = 0.05  # of the depth
_CHANGED_SHARE = 0.05  # of the readings
_LABELS_LISTED = 20


def check_frames(recording: Recording) -> Agreement:
    """The service's check, made before a target is suggested from the frames.

    It is stricter in one way: with a person there to look, frames that mostly contradict each other are
    refused even when no single mistake explains it.
    """
    if recording.saved_scene:  # the server checks it, or not, as its owner chose
        return Agreement(confirmed=True)
    _check_motion(recording)
    records = recording.records
    agreement = measure_agreement(records, advice.misreadings(recording))
    symptom = "the frames do not show one scene"
    if agreement.misreading:
        raise InvalidInput(f"{symptom}, but they do if the poses {agreement.misreading.cause}")
    if agreement.depth_factor:
        raise InvalidInput(
            f"{symptom}, but they do if {advice.unit_advice(recording, agreement.depth_factor)}"
        )
    if agreement.conflicting or _conflict_throughout(records):
        raise InvalidInput(
            f"{symptom}: where they overlap, their readings float in space that others saw empty. No single "
            "change of unit or axes mends that. Are the intrinsics right, and the poses those of this camera "
            "at these times? Does something move with the camera, such as a gripper?"
        )
    if recording.convention and recording.convention.assumed and not agreement.confirmed:
        raise InvalidInput(
            "this layout does not say what its poses mean, and the frames overlap too little to show it. "
            "Give --axes opencv, opengl or ros for the camera's axes, and --invert-poses if they are "
            "camera-from-world"
        )
    return agreement


def check_target_seen(recording: Recording, target: Target, agreement: Agreement) -> None:
    points = np.concatenate(recording.world_points(1_000_000))
    offsets = (points - target.center) @ (np.eye(3) if target.rotation is None else target.rotation)
    if not (np.abs(offsets) <= np.asarray(target.extents) / 2).all(1).any():
        middle = f"lie around {np.median(points, axis=0).round(2).tolist()}" if len(points) else "are empty"
        # Only frames that are known to be sound may be planned on unchecked.
        rest = ", or pass --no-check-conventions for a target that is still unseen"
        raise InvalidInput(
            f"--box holds no reading; the frames {middle}. Check its corners"
            + (rest if agreement.confirmed else " and --depth-unit")
        )


def _conflict_throughout(records: list[Record]) -> bool:
    """A gross mistake throws distant frames clear of each other, and shows only between near ones."""
    size = len(records) // _PARTS
    parts = [records[n * size : (n + 1) * size] for n in range(_PARTS)]
    return sum(measure_agreement(part, ()).conflicting for part in parts) > _PARTS / 2


def _check_motion(recording: Recording) -> None:
    """Frames that share one pose must look alike. One change is an object put down, but two are motion."""
    depths = [np.asarray(frame.depth) for frame in recording.frames if isinstance(frame, DepthFrame)]
    if len(depths) < 3 or np.ptp(recording.world_from_sensors, axis=0).any():
        return
    middle = depths[len(depths) // 2]
    if _differ(depths[0], middle) and _differ(middle, depths[-1]):
        raise InvalidInput("the images change, but their poses never do: the camera's motion is not recorded")


def _differ(first_m: np.ndarray, second_m: np.ndarray) -> bool:
    if first_m.shape != second_m.shape:
        return False
    with np.errstate(all="ignore"):
        changes = np.abs(np.log(first_m / second_m))
    changes = changes[np.isfinite(changes)]
    return bool(np.count_nonzero(changes > _CHANGED_DEPTH) > _CHANGED_SHARE * len(changes))


def check_label(recording: Recording, label: int) -> None:
    views = [view for record in recording.records for view in record.views]
    found = [np.unique(view.labels) for view in views if view.labels is not None]
    if not found:
        raise InvalidInput(
            "--label needs masks: BOP's mask_visib/, or labels/ beside depth/ with an image for a depth image"
        )
    labels = np.unique(np.concatenate(found))
    if label not in labels:
        others = ", ".join(map(str, labels[labels > 0][:_LABELS_LISTED])) or "none"
        raise InvalidInput(f"--label: no reading has the label {label}. Other labels in the masks: {others}")
