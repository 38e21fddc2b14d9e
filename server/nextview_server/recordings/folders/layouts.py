"""What each layout calls its files, and what it fixes. Paths are globs within the recording's folder."""

from dataclasses import dataclass
from pathlib import Path

from nextview_server.recordings.files import find, find_all
from nextview_server.recordings.folders.depth_lists import find_images
from nextview_server.recordings.frame_files import Pinhole
from nextview_server.recordings.recording import MILLIMETRE_M, Y_UP, Z_UP

DEPTH_LIST = "depth.txt"
MOTION_CAPTURE = "groundtruth.txt"
TUM_UNIT_M = 1 / 5000
LABELS = ("labels/*", "label/*", "masks/*", "mask/*", "instance-filt/*", "instance/*")
_DEPTH = ("depth/*",)


@dataclass(frozen=True)
class Layout:
    """None stands for what the layout leaves open."""

    name: str
    recognised_by: str
    markers: tuple[str, ...] = ()  # one of these tells it from other folders with such depth images
    depth: tuple[str, ...] = _DEPTH
    pose_files: tuple[str, ...] = ()  # a 4x4 matrix for each depth image, with the same number in its name
    trajectories: tuple[str, ...] = ()
    camera_yamls: tuple[str, ...] = ()  # one for all depth images, or one for each
    confidence: tuple[str, ...] = ()
    depth_unit_m: float | None = None
    pinhole: Pinhole | None = None  # the dataset's published one, for when no file gives any
    up: tuple[float, float, float] | None = None


RTAB_MAP = Layout(
    "RTAB-Map export",
    "NAME_depth/ and NAME_calib/, or depth/ and calib/",
    markers=("*calib/*.yaml",),
    depth=("*_depth/*", "depth/*"),
    trajectories=("*camera_poses.txt", "*_poses.txt", "poses.txt"),
    camera_yamls=("*calib/*.yaml",),
    confidence=("*confidence/*",),
    depth_unit_m=MILLIMETRE_M,
    up=Z_UP,
)
_TUM_TRAJECTORIES = (MOTION_CAPTURE, "trajectory.txt", "CameraTrajectory.txt", "KeyFrameTrajectory.txt")
TUM = Layout(
    "TUM layout",
    f"{DEPTH_LIST}, or depth/ with {', '.join(_TUM_TRAJECTORIES)}",
    markers=_TUM_TRAJECTORIES,
    trajectories=_TUM_TRAJECTORIES,
    depth_unit_m=TUM_UNIT_M,
)
LAYOUTS = (
    Layout(
        "7-Scenes",
        "frame-N.depth.png and frame-N.pose.txt",
        depth=("frame-*.depth.*",),
        pose_files=("frame-*.pose.txt",),
        depth_unit_m=MILLIMETRE_M,
        pinhole=Pinhole(585, 585, 320, 240, 640, 480),
    ),
    Layout(
        "ScanNet",
        "depth/, pose/ and intrinsic/intrinsic_depth.txt",
        markers=("intrinsic*/intrinsic*_depth.txt", "intrinsic*_depth.txt"),
        pose_files=("pose/*.txt", "poses/*.txt"),
        depth_unit_m=MILLIMETRE_M,
        up=Z_UP,
    ),
    Layout(
        "Replica",
        "results/depthN.png and traj.txt",
        depth=("results/depth*",),
        trajectories=("traj.txt",),
        depth_unit_m=1 / 6553.5,
        pinhole=Pinhole(600, 600, 599.5, 339.5, 1200, 680),
        up=Z_UP,
    ),
    Layout(
        "Stray Scanner",
        "depth/ and odometry.csv",
        markers=("odometry.csv",),
        trajectories=("odometry.csv",),
        confidence=("confidence/*",),
        depth_unit_m=MILLIMETRE_M,
        up=Y_UP,
    ),
    Layout(
        "EuRoC",
        "depth0/data/ and state_groundtruth_estimate0/data.csv, here or in mav0/",
        depth=("depth*/data/*", "mav0/depth*/data/*"),
        trajectories=("state_groundtruth*/data.csv", "mav0/state_groundtruth*/data.csv"),
        camera_yamls=(
            "depth*/sensor.yaml",
            "mav0/depth*/sensor.yaml",
            "cam0/sensor.yaml",
            "mav0/cam0/sensor.yaml",
        ),
        up=Z_UP,
    ),
    RTAB_MAP,
    TUM,
)
OTHER_FOLDER = Layout(
    "depth folder",
    "depth/ with pose/N.txt, an Open3D .log, KITTI's poses.txt, traj.txt or --trajectory",
    depth=("depth/*", "depths/*"),
    pose_files=("pose/*.txt", "poses/*.txt"),
    trajectories=(
        "trajectory.log",
        "scene/trajectory.log",
        "*.log",
        "poses.txt",
        "pose.txt",
        "traj*.txt",
        "poses.csv",
    ),
)


def find_layout(folder: Path, trajectory: Path | None) -> Layout | None:
    if find(folder, DEPTH_LIST):
        return TUM
    for layout in LAYOUTS:
        if (not layout.markers or find(folder, *layout.markers)) and find_images(folder, *layout.depth):
            return layout
    has_poses = trajectory or find_all(folder, *OTHER_FOLDER.pose_files, *OTHER_FOLDER.trajectories)
    return OTHER_FOLDER if has_poses and find_images(folder, *OTHER_FOLDER.depth) else None
