"""A file from `scene.save`. The server loads it whole: its frames serve only for the box and the picture."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from nextview_client.codec import F32, F64, unpack
from nextview_client.inputs import DepthFrame, PointCloud
from nextview_client.scene_file import read_scene
from nextview_client.v1 import planning_pb2 as pb
from nextview_models.errors import InvalidInput
from nextview_server.recordings.files import reading
from nextview_server.recordings.recording import Frame, ReadOptions, Recording
from nextview_server.wire.observations import read_image, read_labels
from nextview_server.wire.poses import read_up


def read_saved_scene(path: Path, options: ReadOptions) -> Recording:
    if replace(options, label=None, intrinsics=None) != ReadOptions():
        raise InvalidInput(f"{path}: a saved scene is planned on as it is, so flags for reading do not apply")
    saved = read_scene(path)
    observations = {one.digest: one.observation for one in saved.readings}
    held = [entry for entry in saved.ledger.entries if entry.state == pb.LedgerEntry.STATE_HELD]
    if not held:
        raise InvalidInput(f"{path}: the scene holds no observation")
    with reading(path):
        frames = [_frame(pb.Observation.FromString(observations[entry.digest]), entry) for entry in held]
        x, y, z = read_up(saved.world).tolist()
    notes: list[str] = []
    cameras = [frame.camera for frame in frames if isinstance(frame, DepthFrame)]
    camera = cameras[-1] if cameras and not options.intrinsics else options.camera_for_clouds(notes)
    return Recording("saved scene", lambda: frames, len(frames), camera, (x, y, z), notes, saved_scene=path)


def _frame(observation: pb.Observation, entry: pb.LedgerEntry) -> Frame:
    pose = unpack("world_from_sensor", entry.world_from_sensor, F64, (4, 4))
    if observation.HasField("cloud"):
        points_m = unpack("points_m", observation.cloud.points_m, F32, (None, 3))
        labels, read = read_labels(observation.cloud.labels, (len(points_m),)), np.isfinite(points_m).all(1)
        return PointCloud(points_m[read], pose, None if labels is None else labels[read])
    depth, camera, labels = read_image(observation.depth)
    depth_m = depth.astype(np.float32) * np.float32(observation.depth.unit_m or 1)
    depth_m[(depth_m < camera.min_depth_m) | (depth_m > camera.max_depth_m)] = 0
    return DepthFrame(depth_m, pose, camera, labels=labels)
