"""A target's fused mesh."""

import os
from dataclasses import dataclass

import numpy as np

from nextview_client.codec import F32, F64, I32, U8, as_path, unpack
from nextview_client.errors import InvalidRequest
from nextview_client.files import write_whole
from nextview_client.v1 import scanning_pb2 as pb

# Positions are doubles, as a float loses millimetres far from a map's origin.
_PLY_HEADER = """ply
format binary_little_endian 1.0
element vertex {vertices}
property double x
property double y
property double z
property float nx
property float ny
property float nz
element face {faces}
property list uchar int vertex_indices
end_header
"""
_PLY_VERTEX = np.dtype([("position", F64, 3), ("normal", F32, 3)])
_PLY_FACE = np.dtype([("count", U8), ("vertices", I32, 3)])


@dataclass(frozen=True, eq=False)
class Surface:
    """Open where nothing was seen. The vertices with their normals are also an oriented point cloud."""

    vertices: np.ndarray  # (V, 3) float64 metres, in the world's frame
    faces: np.ndarray  # (F, 3) int32 rows of `vertices`, anticlockwise from outside
    normals: np.ndarray  # (V, 3) float32, of unit length and outward
    voxel_m: float  # the side of the grid that it was fused on

    def save(self, path: str | os.PathLike) -> None:
        """Writes a binary PLY file. If that fails, the file that was at `path` is as it was."""
        file = as_path(path)
        if file.suffix.lower() != ".ply":
            raise InvalidRequest(f"path: a surface is saved as PLY, so {str(file)!r} should end in .ply")
        vertices, faces = np.empty(len(self.vertices), _PLY_VERTEX), np.empty(len(self.faces), _PLY_FACE)
        vertices["position"], vertices["normal"] = self.vertices, self.normals
        faces["count"], faces["vertices"] = 3, self.faces
        header = _PLY_HEADER.format(vertices=len(vertices), faces=len(faces))
        write_whole(file, [header.encode(), vertices.tobytes(), faces.tobytes()])


def read_surface(reply: pb.Surface) -> Surface:
    return Surface(
        vertices=unpack("vertices", reply.vertices_m, F64, (None, 3)).copy(),
        faces=unpack("faces", reply.faces, I32, (None, 3)).copy(),
        normals=unpack("normals", reply.normals, F32, (None, 3)).copy(),
        voxel_m=reply.voxel_m,
    )
