"""RRI labels by PyTorch3D's rasteriser and nearest neighbours. `oracle.py` runs this in that environment."""

import json
import sys
import time

import numpy as np
import torch
from pytorch3d.ops import knn_points
from pytorch3d.renderer import MeshRasterizer, RasterizationSettings
from pytorch3d.structures import Meshes
from pytorch3d.utils import cameras_from_opencv_projection


def label(job: dict[str, torch.Tensor], mesh: Meshes, world_from_camera: torch.Tensor) -> float:
    width, height, fx, fy, cx, cy, near, far = job["camera"].tolist()
    size, inverse = (int(height), int(width)), world_from_camera.inverse()[None]
    # PyTorch3D's pixel centres are at halves.
    pinhole = torch.tensor([[[fx, 0, cx + 0.5], [0, fy, cy + 0.5], [0, 0, 1]]])
    camera = cameras_from_opencv_projection(
        inverse[:, :3, :3], inverse[:, :3, 3], pinhole, torch.tensor([size])
    )
    settings = RasterizationSettings(size, perspective_correct=True, z_clip_value=1e-3)
    fragments = MeshRasterizer(camera, settings)(mesh)
    face, depth = fragments.pix_to_face[0, ..., 0], fragments.zbuf[0, ..., 0]
    v, u = torch.where((face >= 0) & (face < len(job["target"])) & (depth >= near) & (depth <= far))
    if not len(u):
        return 0.0
    local = torch.stack([(u - cx) / fx, (v - cy) / fy, torch.ones(len(u))], -1) * depth[v, u, None]
    points = local @ world_from_camera[:3, :3].T + world_from_camera[:3, 3]
    squared = knn_points(job["samples"][None], points[None]).dists[0, :, 0]
    return float(1 - torch.minimum(job["now"], squared).mean() / job["now"].mean())


def main() -> None:
    torch.set_num_threads(1)
    job = {name: torch.tensor(array).float() for name, array in np.load(sys.argv[1]).items()}
    corners = torch.cat([job["target"], job["surroundings"]]).reshape(-1, 3)
    mesh = Meshes([corners], [torch.arange(len(corners)).reshape(-1, 3)])
    start = time.process_time()
    labels = [label(job, mesh, pose) for pose in job["poses"]]
    print(json.dumps({"rri": labels, "seconds": (time.process_time() - start) / len(labels)}))


if __name__ == "__main__":
    main()
