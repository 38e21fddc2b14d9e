"""Keyframes as callers have them (a matrix, descriptors or landmark ids), and as they travel."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from nextview_client.codec import F32, F64, I64, as_array, as_integers, expect
from nextview_client.errors import InvalidRequest
from nextview_client.v1 import culling_pb2 as pb

PIECE_BYTES = 1 << 20


@dataclass(frozen=True, eq=False)
class Views:
    header: pb.Views  # all but the data
    data: np.ndarray  # contiguous, and of the wire's type

    def message(self) -> pb.Views:
        message = pb.Views(data=self.data.tobytes())
        message.MergeFrom(self.header)
        return message

    def pieces(self) -> Iterator[bytes]:
        raw = self.data.reshape(-1).view(np.uint8)
        return (raw[start : start + PIECE_BYTES].tobytes() for start in range(0, len(raw), PIECE_BYTES))

    def rows(self) -> list[np.ndarray]:
        """A copy of each view's features."""
        if self.header.kind == pb.Views.KIND_DESCRIPTORS:
            return [row.copy() for row in self.data]
        return [row.copy() for row in split_landmarks(self.header, self.data)]


def kernel_views(kernel: ArrayLike, metric: str) -> Views:
    matrix = _floats(as_array("kernel", kernel, (None, None)))
    if len(matrix) != matrix.shape[1]:
        raise InvalidRequest(f"kernel: shape {matrix.shape} is not square. Are these descriptors?")
    header = pb.Views(kind=pb.Views.KIND_KERNEL, count=len(matrix), float64=matrix.dtype == F64)
    header.metric = expect("metric", metric, str)
    return Views(header, matrix)


def feature_views(descriptors: ArrayLike | None, landmarks: Iterable[Any] | None) -> Views:
    if landmarks is None and descriptors is not None:
        table = _floats(as_array("descriptors", descriptors, (None, None)))
        count, columns = table.shape
        return Views(
            pb.Views(
                kind=pb.Views.KIND_DESCRIPTORS, count=count, columns=columns, float64=table.dtype == F64
            ),
            table,
        )
    if descriptors is not None or not isinstance(landmarks, Iterable):
        raise InvalidRequest("give either descriptors, or landmarks as a list of ids for each keyframe")
    rows = [as_integers(f"landmarks[{row}]", seen) for row, seen in enumerate(landmarks)]
    header = pb.Views(kind=pb.Views.KIND_LANDMARKS, count=len(rows), landmark_counts=map(len, rows))
    return Views(header, np.concatenate([np.zeros(0, I64), *rows]))


def split_landmarks(header: pb.Views, ids: np.ndarray) -> list[np.ndarray]:
    return np.split(ids, np.cumsum(header.landmark_counts[:], dtype=np.int64))[:-1]


def _floats(array: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(array, F64 if array.dtype.itemsize >= 8 else F32)
