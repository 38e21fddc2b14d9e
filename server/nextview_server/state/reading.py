"""What a sensor read, both as the model uses it and as it was sent, which is what a scene saves."""

from dataclasses import dataclass

import numpy as np

from nextview_models.mapping.records import Record

OVERHEAD_BYTES = 1024  # of the Python objects around an observation, so that empty ones are not free


@dataclass(frozen=True, eq=False)
class Reading:
    digest: int
    parts: tuple[bytes | np.ndarray, ...]  # of the message. The arrays are the record's own
    record: Record

    @classmethod
    def of(cls, digest: int, message: bytes, record: Record) -> "Reading":
        """An image that the record holds just as it was sent is kept once."""
        parts: list[bytes | np.ndarray] = []
        views = [view for view in (*record.views, record.detail) if view]
        for image in (image for view in views for image in (view.depth_m, view.labels) if image is not None):
            before, found, after = message.partition(image.tobytes())
            if found:
                parts += [before, image]
                message = after
        return cls(digest, (*parts, message), record)

    @property
    def message(self) -> bytes:
        """An encoded Observation with no id and no pose."""
        return b"".join(part if isinstance(part, bytes) else part.tobytes() for part in self.parts)

    @property
    def nbytes(self) -> int:
        own = sum(len(part) for part in self.parts if isinstance(part, bytes))
        return self.record.nbytes + own + OVERHEAD_BYTES
