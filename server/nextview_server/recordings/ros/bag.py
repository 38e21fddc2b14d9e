"""Depth images or point clouds from a bag, each at the pose of its own time stamp."""

import posixpath
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from nextview_client.conventions import from_camera_from_world
from nextview_client.intrinsics import Intrinsics
from nextview_models.errors import InvalidInput
from nextview_server.recordings.recording import MILLIMETRE_M, Z_UP, Frame, ReadOptions, Recording
from nextview_server.recordings.ros import messages
from nextview_server.recordings.ros.tf_tree import TfTree
from nextview_server.recordings.ros.topics import Topics, open_bag, pick
from nextview_server.recordings.ros.transforms import sensor_of_clouds, sensor_poses
from nextview_server.recordings.trajectory import poses_at


def read_bag(path: Path, options: ReadOptions) -> Recording:
    with open_bag(path) as topics:
        topic, tree = _sensor_topic(topics, options.depth_topic), TfTree(topics)
        first, is_cloud = topics.first(topic), topics.types[topic] == messages.CLOUD
        frame = messages.frame_name(first.header.frame_id)
        sensor = messages.frame_name(
            options.sensor_frame or (sensor_of_clouds(tree, frame) if is_cloud else frame)
        )
        times_s = np.array([messages.time_s(message) for message in topics.read(topic)])
        matrices, world, notes = sensor_poses(topics, tree, sensor, times_s, options)
        convention = options.convention()
        poses = convention.world_from_cameras(matrices)

        sensor_from_clouds = np.tile(np.eye(4), (len(poses), 1, 1))
        if is_cloud and sensor != frame:
            world_from_clouds = _placed(tree, frame, world, times_s, options)
            sensor_from_clouds = from_camera_from_world(poses) @ world_from_clouds
            notes.append(
                f"the clouds are in {frame}, and are taken to be seen from {sensor} (--sensor-frame)"
            )
        rows = options.choose(np.isfinite(poses + sensor_from_clouds).all((1, 2)))

        if is_cloud:
            camera, unit_m = options.camera_for_clouds(notes), 1.0
        else:
            camera = _camera(topics, topic, frame, options, notes)
            unit_m = 1.0 if messages.depth_image(first).dtype.kind == "f" else MILLIMETRE_M  # REP 118
        unit_m = options.depth_unit_m or unit_m

    def read(message: Any, row: int) -> Frame:
        if not is_cloud:
            return options.depth_frame(messages.depth_image(message), unit_m, poses[row], camera)
        rotation, offset = sensor_from_clouds[row, :3, :3], sensor_from_clouds[row, :3, 3]
        return options.cloud(unit_m * messages.cloud_points(message) @ rotation.T + offset, poses[row])

    def load() -> Iterator[Frame]:
        with open_bag(path) as topics:
            yield from map(read, topics.read(topic, set(rows)), rows)

    return Recording(
        f"ROS bag, {topic}", load, len(times_s), options.in_range(camera), Z_UP, notes, unit_m, convention
    )


def _placed(tree: TfTree, frame: str, world: str, times_s: np.ndarray, options: ReadOptions) -> np.ndarray:
    """(N, 4, 4) world-from-frame, where either may be the other's ancestor."""
    upward, downward = tree.chain(frame, world), tree.chain(world, frame)
    if upward[-1] == world:
        return poses_at(tree.transforms(upward), times_s, options.max_gap_s)[0]
    if downward[-1] == frame:
        return from_camera_from_world(poses_at(tree.transforms(downward), times_s, options.max_gap_s)[0])
    raise InvalidInput(f"the clouds are in {frame}, but tf does not link that to {world}")


def _sensor_topic(topics: Topics, given: str | None) -> str:
    """Raw depth comes before compressed depth, and that before point clouds, which often repeat it."""
    raw, compressed = (
        {topic: first for topic, first in topics.firsts(kind).items() if messages.may_be_depth(first, topic)}
        for kind in (messages.IMAGE, messages.COMPRESSED)
    )
    # Grey pictures are mono16 too, so one that is not called depth is the last choice.
    clearly = [topic for topic in raw if "depth" in topic.lower() or raw[topic].encoding.lower() != "mono16"]
    likely = clearly or list(compressed) or topics.of_type(messages.CLOUD) or list(raw)
    if not likely and given is None:
        raise InvalidInput(f"no depth images or point clouds among its topics: {', '.join(topics.types)}")
    allowed = topics.of_type(messages.IMAGE, messages.COMPRESSED, messages.CLOUD)
    return pick("--depth-topic", given, allowed, likely, "depth")


def _camera(topics: Topics, topic: str, frame: str, options: ReadOptions, notes: list[str]) -> Intrinsics:
    if options.intrinsics:
        height, width = messages.depth_image(topics.first(topic)).shape
        return Intrinsics(width, height, *options.intrinsics)
    infos, name = topics.firsts(messages.CAMERA_INFO), topic.lower().removesuffix("/compresseddepth")
    sibling = posixpath.join(posixpath.dirname(name), "camera_info")
    found = [info for other, info in infos.items() if other.lower() == sibling] or [
        info for info in infos.values() if messages.frame_name(info.header.frame_id) == frame
    ]
    if len(found) != 1:
        raise InvalidInput(f"no {sibling} to describe {topic}. Give --intrinsics FX FY CX CY")
    # Depth from stereo, or registered to colour, is rectified whatever its topic is called.
    as_sensed = "raw" in name and not any(word in name for word in ("rect", "registered", "aligned"))
    distorted = as_sensed and messages.camera_field(found[0], "d").any()
    if distorted:
        notes.append(f"{topic} is read as rectified, although its camera_info has distortion")
    return messages.camera_of(found[0], rectified=not distorted)
