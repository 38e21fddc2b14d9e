"""A scene that never fails. It is a list of edits, applied in the order in which servers made them.

Frames go by their numbers here, as two processes may give two frames one id on either side of a restart.
"""

from dataclasses import dataclass, field


@dataclass(eq=False)
class Edit:
    """What one server did in one call."""

    name: tuple[int, int]  # the scene's epoch, and the count of its changes then
    sender: tuple[int, int] | None = None  # the handle, and its number for the edit
    observed: dict = field(default_factory=dict)  # poses by frame
    corrected: dict = field(default_factory=dict)
    removed: set = field(default_factory=set)
    dropped: set = field(default_factory=set)
    culled: set = field(default_factory=set)
    lost: set = field(default_factory=set)
    found: set = field(default_factory=set)


class ModelScene:
    def __init__(self, edits):
        poses, self.removed, self.dropped, self.culled, self.lost = {}, set(), set(), set(), set()
        for edit in edits:
            for frame, pose in edit.observed.items():
                poses.setdefault(frame, pose)
            poses.update(edit.corrected)
            self.removed |= edit.removed
            self.dropped |= edit.dropped
            self.culled |= edit.culled
            self.lost = (self.lost | edit.lost) - edit.found
        gone = self.removed | self.dropped | self.culled
        self.frames, self.lost = set(poses), self.lost - gone
        self.held = {frame: pose for frame, pose in poses.items() if frame not in gone | self.lost}
