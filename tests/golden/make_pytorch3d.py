"""Writes pytorch3d.json, the values that geometry, converters and distances are tested against.

PyTorch3D has no wheel for a current Python, so this runs in an environment of its own:

    micromamba create -n pytorch3d -c conda-forge python=3.9 "pytorch3d=0.7.4=cpu*"
    micromamba run -n pytorch3d python tests/golden/make_pytorch3d.py
"""

import json
from pathlib import Path

import pytorch3d
import torch
from pytorch3d import transforms
from pytorch3d.loss.point_mesh_distance import point_face_distance
from pytorch3d.renderer import PerspectiveCameras, look_at_view_transform
from pytorch3d.utils import ico_sphere, opencv_from_cameras_projection


def logs():
    # PyTorch3D approximates within about 0.02 rad of 0 and of pi, so those ends are tested against expm.
    axes = torch.nn.functional.normalize(torch.randn(12, 3).double(), dim=-1)
    twists = torch.cat([torch.randn(12, 3).double(), axes * torch.linspace(0.1, 3.0, 12)[:, None]], -1)
    row_major = transforms.se3_exp_map(twists)
    # PyTorch3D multiplies row vectors.
    return {"a_from_b": row_major.transpose(1, 2), "log": transforms.se3_log_map(row_major)}


def rotations():
    rows = torch.randn(8, 6).double()
    matrices = transforms.rotation_6d_to_matrix(rows)
    return {"rows": rows, "rotation": matrices, "six": transforms.matrix_to_rotation_6d(matrices)}


def cameras():
    eye, at = 3 * torch.randn(4, 3), 0.2 * torch.randn(4, 3)
    rotation, translation = look_at_view_transform(eye=eye, at=at, up=torch.randn(4, 3))
    size = torch.tensor([[480, 640]] * 4)
    camera = PerspectiveCameras(
        focal_length=((500.0, 520.0),),
        principal_point=((310.0, 250.0),),
        R=rotation,
        T=translation,
        in_ndc=False,
        image_size=size,
    )
    points = 0.3 * torch.randn(5, 3)
    opencv_rotation, opencv_translation, _ = opencv_from_cameras_projection(camera, size)
    return {
        "R": rotation,
        "T": translation,
        "focal": camera.focal_length[0],
        "principal": camera.principal_point[0],
        "points": points,
        "pixels": camera.transform_points_screen(points)[..., :2],
        "opencv_R": opencv_rotation,
        "opencv_t": opencv_translation,
    }


def distances():
    sphere = ico_sphere(0)
    vertices, faces = sphere.verts_packed() * (0.6 + torch.rand(12, 1)), sphere.faces_packed()
    points, first = torch.randn(32, 3), torch.zeros(1, dtype=torch.int64)
    squared = point_face_distance(points, first, vertices[faces], first, len(points), 0.0)
    return {"vertices": vertices, "faces": faces, "points": points, "squared_distance": squared}


if __name__ == "__main__":
    torch.manual_seed(0)
    golden = {
        make.__name__: {name: value.tolist() for name, value in make().items()}
        for make in (logs, rotations, cameras, distances)
    }
    golden["version"] = pytorch3d.__version__
    Path(__file__).with_name("pytorch3d.json").write_text(json.dumps(golden) + "\n")
