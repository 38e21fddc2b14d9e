"""A crate on a floor, seen from a quarter circle, and that scan in each format's own conventions."""

import json

import numpy as np
from PIL import Image
from scipy.spatial.transform import Rotation

WIDTH, HEIGHT, FOCAL, CX, CY = 160, 120, 130.0, 79.5, 59.5
LOW, HIGH = np.array([0.7, 1.8, 0.0]), np.array([1.3, 2.2, 0.5])
CENTER = (LOW + HIGH) / 2
RAYS = np.dstack(
    [
        *np.meshgrid((np.arange(WIDTH) - CX) / FOCAL, (np.arange(HEIGHT) - CY) / FOCAL),
        np.ones((HEIGHT, WIDTH)),
    ]
)
Y_UP_FROM_Z_UP = np.array([[1.0, 0, 0, 0], [0, 0, 1, 0], [0, -1, 0, 0], [0, 0, 0, 1]])
START_S = 1_700_000_000


def pose_at(seconds):
    """World-from-camera: the camera circles at 20 degrees a second, pitched down by 30."""
    pose = np.eye(4)
    pose[:3, :3] = Rotation.from_euler("xz", [-120, 90 + 20 * seconds], degrees=True).as_matrix()
    pose[:3, 3] = CENTER - 1.5 * pose[:3, 2]
    return pose


def render(pose):
    eye, rays = pose[:3, 3], RAYS @ pose[:3, :3].T
    a, b = (LOW - eye) / rays, (HIGH - eye) / rays
    enter, leave = np.minimum(a, b).max(-1), np.maximum(a, b).min(-1)
    depth = np.where(enter < leave, enter, -eye[2] / rays[..., 2])
    return np.where((depth > 0) & (depth < 6), depth, 0)


TIMES = np.arange(5) + 0.025
POSES = np.array([pose_at(time) for time in TIMES])
DEPTHS = np.array([render(pose) for pose in POSES])
CRATE_MASKS = np.array(
    [(RAYS @ pose[2, :3]) * depth + pose[2, 3] > 1e-6 for pose, depth in zip(POSES, DEPTHS, strict=True)]
) & (DEPTHS > 0)
POSE_TIMES = np.arange(0, 4.2, 0.05)  # none is a frame's time


def seven(pose):
    return [*pose[:3, 3].tolist(), *Rotation.from_matrix(pose[:3, :3]).as_quat().tolist()]


def save_depth(path, depth):
    Image.fromarray(np.rint(depth).astype(np.uint16)).save(path)


def write_tum(folder):
    (folder / "depth").mkdir(parents=True)
    stamps = [f"{START_S + time:.3f}" for time in TIMES]
    for stamp, depth in zip(stamps, DEPTHS, strict=True):
        save_depth(folder / f"depth/{stamp}.png", depth * 5000)
    (folder / "depth.txt").write_text("# depth maps\n" + "".join(f"{s} depth/{s}.png\n" for s in stamps))
    rows = [[START_S + time, *seven(pose_at(time))] for time in POSE_TIMES]
    np.savetxt(folder / "groundtruth.txt", rows, "%.5f", header="timestamp tx ty tz qx qy qz qw")
    settings = {"fx": FOCAL, "fy": FOCAL, "cx": CX, "cy": CY}
    (folder / "camera.yaml").write_text(
        "%YAML:1.0\n" + "".join(f"Camera.{k}: {v}\n" for k, v in settings.items())
    )
    return folder


def write_arkit(folder):
    for number, (pose, depth) in enumerate(zip(POSES, DEPTHS, strict=True)):
        fields = {
            "cameraPoseARFrame": (Y_UP_FROM_Z_UP @ pose * [1, -1, -1, 1]).ravel().tolist(),
            "intrinsics": [12 * FOCAL, 0, 959.5, 0, 12 * FOCAL, 719.5, 0, 0, 1],
            "projectionMatrix": [
                2 * FOCAL / WIDTH,
                0,
                0,
                0,
                0,
                2 * FOCAL / HEIGHT,
                0,
                0,
                0,
                0,
                -1,
                0,
                0,
                0,
                -1,
                0,
            ],
        }
        (folder / f"frame_{number:05}.json").write_text(json.dumps(fields))
        save_depth(folder / f"depth_{number:05}.png", depth * 1000)
    return folder


def cloud(number):
    """A frame's sparse points, in its camera's frame."""
    depth = DEPTHS[number, ::3, ::3]
    return (RAYS[::3, ::3] * depth[..., None])[depth > 0]


def write_colmap(folder):
    """In a world whose up is +Y."""
    (folder / "cameras.txt").write_text(f"1 SIMPLE_RADIAL {WIDTH} {HEIGHT} {FOCAL} {CX + 0.5} {CY + 0.5} 0\n")
    images, points = [], []
    for number, pose in enumerate(Y_UP_FROM_Z_UP @ POSES):
        x, y, z, qx, qy, qz, qw = seven(np.linalg.inv(pose))
        images.append(f"{9 - number} {qw} {qx} {qy} {qz} {x} {y} {z} 1 image{number}.jpg\n\n")
        for x, y, z in cloud(number) @ pose[:3, :3].T + pose[:3, 3]:
            points.append(f"{len(points) + 1} {x} {y} {z} 0 0 0 0.5 {9 - number} 0\n")
    (folder / "images.txt").write_text("".join(images))
    (folder / "points3D.txt").write_text("".join(points))
    return folder


def assert_is_the_scan(recording, world=None):
    np.testing.assert_allclose(
        recording.world_from_sensors, POSES if world is None else world @ POSES, atol=2e-4
    )
    np.testing.assert_allclose([frame.depth for frame in recording.frames], DEPTHS, atol=3e-3)
    camera = recording.camera
    np.testing.assert_allclose([camera.fx, camera.fy, camera.cx, camera.cy], [FOCAL, FOCAL, CX, CY])
