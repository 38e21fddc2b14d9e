"""The scan of `scan`, written in each layout's own conventions."""

import json

import numpy as np
from PIL import Image
from tests.server.recordings import scan
from tests.server.recordings.scan import CX, CY, DEPTHS, FOCAL, POSES, START_S, TIMES, seven

PINHOLE = (FOCAL, FOCAL, CX, CY)
K = np.array([[FOCAL, 0, CX], [0, FOCAL, CY], [0, 0, 1]])
COLOUR_K = np.array([[12 * FOCAL, 0, 959.5], [0, 12 * FOCAL, 719.5], [0, 0, 1]])  # of 1920x1440
BODY_FROM_CAMERA = np.array([[0, 0, 1, 0.1], [-1, 0, 0, 0.02], [0, -1, 0, 0.3], [0, 0, 0, 1]])
BODY_POSES = POSES @ np.linalg.inv(BODY_FROM_CAMERA)
NUMBERS = [2, 8, 9, 10, 30]  # with gaps, and in another order as text


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, str | dict):
        path.write_text(content if isinstance(content, str) else json.dumps(content))
    elif path.suffix == ".png":
        Image.fromarray(content).save(path)
    else:
        np.savetxt(path, content, "%.8f")


def write_depth(folder, pattern, names=range(5), per_metre=1000):
    for name, depth in zip(names, DEPTHS, strict=True):
        write(folder / pattern.format(name), np.rint(depth * per_metre).astype(np.uint16))


def lines(rows, separator=" "):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


def write_7_scenes(folder):
    write_depth(folder, "frame-{:06}.depth.png", NUMBERS)
    for number, pose in zip(NUMBERS, POSES, strict=True):
        write(folder / f"frame-{number:06}.pose.txt", lines(pose, "\t ").replace("\n", "\t\r\n"))
        write(folder / f"frame-{number:06}.color.png", np.zeros((120, 160, 3), np.uint8))
    write(folder / "camera-intrinsics.txt", K)
    return folder


def write_pose_files(folder):
    write_depth(folder, "depth/{}.png", NUMBERS)
    for number, pose in zip(NUMBERS, POSES, strict=True):
        write(folder / f"pose/{number}.txt", pose)
    return folder


def write_scannet(folder):
    write(folder / "intrinsic/intrinsic_color.txt", np.pad(COLOUR_K, (0, 1)) + np.diag([0, 0, 0, 1]))
    write(folder / "intrinsic/intrinsic_depth.txt", np.pad(K, (0, 1)) + np.diag([0, 0, 0, 1]))
    return write_pose_files(folder)


def write_replica(folder):
    write_depth(folder, "results/depth{:06}.png", per_metre=6553.5)
    write(folder / "traj.txt", POSES[[0, 1, 2, 3, 4, 0, 0]].reshape(-1, 16))
    camera = {"w": 160, "h": 120, "fx": FOCAL, "fy": FOCAL, "cx": CX, "cy": CY, "scale": 6553.5}
    write(folder.parent / "cam_params.json", {"camera": camera})
    return folder


def write_open3d(folder):
    write_depth(folder, "depth/{:05}.png", range(1, 6))
    write(folder / "trajectory.log", "".join(lines([[i, i, i + 1], *pose]) for i, pose in enumerate(POSES)))
    write(
        folder / "camera_intrinsic.json",
        {"width": 160, "height": 120, "intrinsic_matrix": K.T.ravel().tolist()},
    )
    return folder


def write_kitti(folder):
    write_depth(folder, "depth/{:06}.png", per_metre=256)
    write(folder / "poses.txt", POSES[:, :3].reshape(-1, 12))
    write(folder / "calib.txt", lines([["P0:", *np.c_[K, np.zeros(3)].ravel()]]))
    return folder


def write_euroc(folder):
    write_depth(folder, "mav0/depth0/data/{}.png", [START_S * 10**9 + round(time * 1e9) for time in TIMES])
    header = ["#timestamp", *(f"p_RS_R_{a} [m]" for a in "xyz"), *(f"q_RS_{a} []" for a in "wxyz")]
    header += [f"{name}_{a} [m s^-1]" for name in ("v_RS_R", "b_w_RS_S", "b_a_RS_S") for a in "xyz"]
    rows = []
    for time in scan.POSE_TIMES:
        x, y, z, qx, qy, qz, qw = seven(scan.pose_at(time) @ np.linalg.inv(BODY_FROM_CAMERA))
        rows.append([START_S * 10**9 + round(time * 1e9), x, y, z, qw, qx, qy, qz, *[0.1] * 9])
    write(folder / "mav0/state_groundtruth_estimate0/data.csv", lines([header], ", ") + lines(rows, ","))
    write(
        folder / "mav0/cam0/sensor.yaml",
        f"T_BS:\n  cols: 4\n  rows: 4\n  data: {BODY_FROM_CAMERA.ravel().tolist()}\n\n"
        f"resolution: [160, 120]\nintrinsics: {list(PINHOLE)} #fu, fv, cu, cv\n",
    )
    return folder


def write_rtab_map(folder, by_id=False, poses="camera_poses"):
    names = NUMBERS if by_id else [f"{START_S + time:f}" for time in TIMES]
    write_depth(folder, "map_depth/{}.png", names)
    for name in names:
        write(
            folder / f"map_calib/{name}.yaml",
            "%YAML:1.0\n---\nimage_width: 1920\nimage_height: 1440\n"
            f"camera_matrix:\n   rows: 3\n   cols: 3\n   data: {COLOUR_K.ravel().tolist()}\n"
            f"local_transform:\n   rows: 3\n   cols: 4\n   data: {BODY_FROM_CAMERA[:3].ravel().tolist()}\n",
        )
    matrices = POSES if "camera" in poses else BODY_POSES
    rows = [
        [START_S + time, *seven(pose), id] for time, pose, id in zip(TIMES, matrices, NUMBERS, strict=True)
    ]
    write(folder / f"map_{poses}.txt", "#timestamp x y z qx qy qz qw id\n" + lines(rows))
    return folder


def write_stray(folder):
    """In a world whose up is +Y."""
    write_depth(folder, "depth/{:06}.png")
    for number in range(5):
        write(folder / f"confidence/{number:06}.png", np.full((120, 160), 2, np.uint8))
    rows = [[900.5 + i / 60, f"{i:06}", *seven(pose)] for i, pose in enumerate(scan.Y_UP_FROM_Z_UP @ POSES)]
    write(folder / "odometry.csv", "timestamp, frame, x, y, z, qx, qy, qz, qw\n" + lines(rows, ", "))
    write(folder / "camera_matrix.csv", lines(COLOUR_K, ", "))
    return folder


def write_bop(folder, placed=True):
    """Object 7 is the crate, whose own frame is the world. Object 3 is the floor."""
    write_depth(folder, "depth/{:06}.png", NUMBERS, per_metre=10_000)
    cameras, annotations = {}, {}
    for number, pose in zip(NUMBERS, np.linalg.inv(POSES), strict=True):
        rotation, millimetres = pose[:3, :3].ravel().tolist(), (1000 * pose[:3, 3]).tolist()
        cameras[number] = {"cam_K": K.ravel().tolist(), "depth_scale": 0.1}
        cameras[number] |= {"cam_R_w2c": rotation, "cam_t_w2c": millimetres} if placed else {}
        annotations[number] = [
            {"obj_id": id, "cam_R_m2c": rotation, "cam_t_m2c": millimetres} for id in (3, 7)
        ]
    for number, crate in zip(NUMBERS, scan.CRATE_MASKS, strict=True):
        for index, mask in enumerate((~crate, crate)):
            write(folder / f"mask_visib/{number:06}_{index:06}.png", np.uint8(255) * mask)
    write(folder / "scene_camera.json", cameras)
    write(folder / "scene_gt.json", annotations)
    return folder


def write_nerfstudio(folder, **fields):
    write_depth(folder, "depths/frame_{}.png", NUMBERS)
    frames = [
        {
            "depth_file_path": f"./depths/frame_{number}.png",
            "transform_matrix": (pose * [1, -1, -1, 1]).tolist(),
            "cx": 960,
        }
        for number, pose in zip(NUMBERS, POSES, strict=True)
    ]
    camera = {"fl_x": 12 * FOCAL, "fl_y": 12 * FOCAL, "cx": 1, "cy": 720, "w": 1920, "h": 1440}
    write(folder / "transforms.json", {**camera, "frames": frames[::-1], **fields})
    return folder
