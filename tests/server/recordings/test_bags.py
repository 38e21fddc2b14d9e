import io
import struct

import numpy as np
import pytest
from PIL import Image
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from scipy.spatial.transform import Rotation
from tests.server.recordings import scan

from nextview_client.conventions import from_rotation, to_ros_body
from nextview_models.errors import InvalidInput
from nextview_server.recordings.formats import read_recording
from nextview_server.recordings.recording import ReadOptions

ROS1, ROS2 = get_typestore(Stores.ROS1_NOETIC), get_typestore(Stores.ROS2_HUMBLE)
ROS1.register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", "tf2_msgs/msg/TFMessage"))
BASE_FROM_CAMERA = np.array([[0, 0, 1, 0.02], [-1, 0, 0, 0.01], [0, -1, 0, 0.03], [0, 0, 0, 1]])
MAP_FROM_ODOM = np.eye(4)
MAP_FROM_ODOM[:3] = np.c_[Rotation.from_euler("z", 1).as_matrix(), (3, 4, 0)]


class Bag:
    """Collects the scan's messages, and writes them."""

    def __init__(self, kind="sqlite"):
        self.kind, self.store, self.rows = kind, ROS1 if kind == "ros1" else ROS2, []

    def new(self, name, *args, **fields):
        return self.store.types[name.replace("/", "/msg/")](*args, **fields)

    def header(self, time, frame):
        stamp = self.new("builtin_interfaces/Time", scan.START_S + int(time), round(time % 1 * 1e9))
        return self.new(
            "std_msgs/Header", *((0, stamp, "/" + frame) if self.kind == "ros1" else (stamp, frame))
        )

    def add(self, topic, time, name, *args, **fields):
        self.rows.append((topic, time, self.new(name, *args, **fields)))

    def rigid(self, name, vector, pose):
        numbers = scan.seven(pose)
        return self.new(
            name, self.new(vector, *numbers[:3]), self.new("geometry_msgs/Quaternion", *numbers[3:])
        )

    def link(self, topic, time, parent, child, pose):
        transform = self.rigid("geometry_msgs/Transform", "geometry_msgs/Vector3", pose)
        stamped = self.new("geometry_msgs/TransformStamped", self.header(time, parent), child, transform)
        self.add(topic, time, "tf2_msgs/TFMessage", [stamped])
        return self

    def mount(self):
        return self.link("/tf_static", 0, "base", "camera", BASE_FROM_CAMERA)

    def tf(self):
        self.mount().link("/tf", 0, "map", "odom", MAP_FROM_ODOM)
        for time in scan.POSE_TIMES:
            odom_from_base = (
                np.linalg.inv(MAP_FROM_ODOM) @ scan.pose_at(time) @ np.linalg.inv(BASE_FROM_CAMERA)
            )
            self.link("/tf", time, "odom", "base", odom_from_base)
        return self

    def poses(self, camera_from_child, child=None):
        for time in scan.POSE_TIMES:
            pose = self.rigid(
                "geometry_msgs/Pose", "geometry_msgs/Point", scan.pose_at(time) @ camera_from_child
            )
            if child is None:
                self.add("/pose", time, "geometry_msgs/PoseStamped", self.header(time, "map"), pose)
                continue
            still = self.new("geometry_msgs/Twist", *[self.new("geometry_msgs/Vector3", 0, 0, 0)] * 2)
            pose = self.new("geometry_msgs/PoseWithCovariance", pose, np.zeros(36))
            twist = self.new("geometry_msgs/TwistWithCovariance", still, np.zeros(36))
            self.add("/odom", time, "nav_msgs/Odometry", self.header(time, "map"), child, pose, twist)
        return self

    def depth(self, encoding="16UC1", namespace="/depth"):
        k = np.array([[scan.FOCAL, 0, scan.CX], [0, scan.FOCAL, scan.CY], [0, 0, 1]])
        roi = self.new("sensor_msgs/RegionOfInterest", 0, 0, 0, 0, False)
        lens = ("plumb_bob", np.zeros(5), 1.1 * k.ravel(), np.eye(3).ravel(), np.c_[k, np.zeros(3)].ravel())
        self.add(
            f"{namespace}/camera_info",
            0,
            "sensor_msgs/CameraInfo",
            self.header(0, "camera"),
            120,
            160,
            *lens,
            0,
            0,
            roi,
        )
        topic = f"{namespace}/image_rect_raw"
        for time, depth in zip(scan.TIMES, scan.DEPTHS, strict=True):
            header, millimetres = self.header(time, "camera"), np.rint(depth * 1000).astype("<u2")
            if "compressed" in encoding:
                inverse = np.rint(10100 / np.where(depth > 0, depth, 10) - 1009) * (depth > 0)
                png = io.BytesIO()
                Image.fromarray(millimetres if "16U" in encoding else inverse.astype("u2")).save(png, "png")
                data = np.frombuffer(struct.pack("<iff", 0, 10100, -1009) + png.getvalue(), "u1")
                self.add(
                    f"{topic}/compressedDepth", time, "sensor_msgs/CompressedImage", header, encoding, data
                )
            else:
                big = encoding == "32FC1"
                padded = np.pad(depth.astype(">f4") if big else millimetres, ((0, 0), (0, 3)))
                layout = (120, 160, encoding, int(big), padded.strides[0], padded.view("u1").ravel())
                self.add(topic, time, "sensor_msgs/Image", header, *layout)
        return self

    def rename(self, old, new):
        self.rows = [(new if topic == old else topic, *rest) for topic, *rest in self.rows]
        return self

    def clouds(self, frame="camera", frame_from_cameras=None):
        fields = [self.new("sensor_msgs/PointField", name, 4 * i, 7, 1) for i, name in enumerate("ixyz")]
        for number, time in enumerate(scan.TIMES):
            pose = np.eye(4) if frame_from_cameras is None else frame_from_cameras[number]
            points = scan.cloud(number) @ pose[:3, :3].T + pose[:3, 3]
            points = np.pad(np.vstack([points, [np.nan] * 3]), ((0, 0), (1, 0))).astype("<f4")
            layout = (1, len(points), fields, False, 16, points.nbytes, points.view("u1").ravel(), False)
            self.add("/points", time, "sensor_msgs/PointCloud2", self.header(time, frame), *layout)
        return self

    def write(self, folder, add_more=lambda writer: None):
        path = folder / ("scan.bag" if self.kind == "ros1" else "scan")
        plugin = rosbag2.StoragePlugin.MCAP if self.kind == "mcap" else rosbag2.StoragePlugin.SQLITE3
        writer = (
            rosbag1.Writer(path)
            if self.kind == "ros1"
            else rosbag2.Writer(path, version=8, storage_plugin=plugin)
        )
        serialize = self.store.serialize_ros1 if self.kind == "ros1" else self.store.serialize_cdr
        with writer:
            add_more(writer)
            types = {topic: message.__msgtype__ for topic, _, message in self.rows}
            connections = {
                t: writer.add_connection(t, name, typestore=self.store) for t, name in types.items()
            }
            for topic, time, message in sorted(self.rows, key=lambda row: row[1]):
                # Recorded well after its stamp, which alone must count.
                writer.write(
                    connections[topic], int((scan.START_S + 7 + time) * 1e9), serialize(message, types[topic])
                )
        return path


def read(path, **options):
    return read_recording(path, ReadOptions(**options))


@pytest.mark.parametrize("kind", ["ros1", "sqlite", "mcap"])
def test_depth_is_placed_by_the_tf_tree(tmp_path, kind):
    path = Bag(kind).tf().depth().clouds().write(tmp_path)
    scan.assert_is_the_scan(read(path))
    scan.assert_is_the_scan(read(path, world_frame="odom"), np.linalg.inv(MAP_FROM_ODOM))
    if kind != "ros1":
        scan.assert_is_the_scan(read(next(path.glob("scan*"))))


@pytest.mark.parametrize("encoding", ["32FC1", "16UC1; compressedDepth png", "32FC1; compressedDepth"])
def test_every_encoding_gives_metres(tmp_path, encoding):
    scan.assert_is_the_scan(read(Bag().tf().depth(encoding).write(tmp_path)))


@pytest.mark.parametrize("child", [None, "base"])
def test_a_topic_of_poses_moves_the_sensors_mount(tmp_path, child):
    scan.assert_is_the_scan(
        read(Bag().mount().poses(np.linalg.inv(BASE_FROM_CAMERA), child).depth().write(tmp_path))
    )


def test_poses_of_the_camera_itself_take_the_stated_axes(tmp_path):
    camera_from_body = np.eye(4)
    camera_from_body[:3, :3] = BASE_FROM_CAMERA[:3, :3].T
    scan.assert_is_the_scan(read(Bag().poses(camera_from_body).depth().write(tmp_path), axes="ros"))


def test_point_clouds_serve_where_there_is_no_depth(tmp_path):
    recording = read(Bag().tf().clouds().write(tmp_path), frames=slice(2, 4))
    np.testing.assert_allclose(recording.frames[0].points_m, scan.cloud(2), atol=1e-6)
    np.testing.assert_allclose(recording.world_from_sensors, scan.POSES[2:4], atol=2e-4)


def test_a_static_transform_keeps_its_last_value_and_parent_for_all_time(tmp_path):
    bag = (
        Bag()
        .link("/tf_static", 0, "mast", "camera", MAP_FROM_ODOM)
        .link("/tf_static", 0, "base", "camera", MAP_FROM_ODOM)
    )
    bag.tf().link("/tf_static", 1, "base", "camera", np.eye(4)).link(
        "/tf_static", 3, "base", "camera", BASE_FROM_CAMERA
    )
    scan.assert_is_the_scan(read(bag.depth().write(tmp_path)))


def test_tf_poses_take_the_stated_axes(tmp_path):
    bag = Bag()
    for time in scan.POSE_TIMES:
        bag.link("/tf", time, "map", "camera", to_ros_body(scan.pose_at(time)))
    scan.assert_is_the_scan(read(bag.depth().write(tmp_path), axes="ros"))


@pytest.mark.parametrize(
    "topic", ["/Device/Depth_0/image", "/stereo/depth", "/aligned/IMAGE_RAW", "/range/image"]
)
def test_mono16_under_any_name_is_depth_and_uses_the_rectified_intrinsics(tmp_path, topic):
    bag = Bag().tf().depth("MONO16").depth("16UC1", "/depth_camera/IR").rename("/depth/image_rect_raw", topic)
    path = bag.rename("/depth/camera_info", topic.rpartition("/")[0] + "/Camera_Info").write(tmp_path)
    scan.assert_is_the_scan(read(path))
    scan.assert_is_the_scan(read(path, depth_topic=topic.swapcase()))


def test_raw_depth_with_distortion_uses_the_raw_intrinsics(tmp_path):
    bag = Bag().tf().depth().rename("/depth/image_rect_raw", "/depth/image_raw")
    next(message for topic, _, message in bag.rows if "info" in topic).d[0] = 0.1
    recording = read(bag.write(tmp_path))
    assert recording.camera.fx == pytest.approx(1.1 * scan.FOCAL) and "distortion" in recording.notes[-1]


def test_a_bad_transform_refuses_the_bag_only_if_it_is_used(tmp_path):
    bag = Bag().depth().tf().link("/tf", 0, "earth", "map", np.eye(4))
    bag.rows[-1][2].transforms[0].transform.rotation.w = 0.5
    path = bag.write(tmp_path)
    scan.assert_is_the_scan(read(path, world_frame="map"))
    with pytest.raises(InvalidInput, match=r"from map to earth.*length 0\.5"):
        read(path)


def test_bad_types_and_messages_on_other_topics_do_no_harm(tmp_path):
    def add_junk(writer):
        custom = writer.add_connection(
            "/custom", "acme/msg/Junk", msgdef="not a [definition", rihs01="RIHS01_0"
        )
        image = writer.add_connection("/colour", "sensor_msgs/msg/Image", typestore=ROS2)
        for connection in (custom, image):
            writer.write(connection, 0, b"\0\1\0\0junk")

    scan.assert_is_the_scan(read(Bag().tf().depth().write(tmp_path, add_junk)))


@pytest.mark.parametrize(("frame", "world"), [("map", None), ("odom", None), ("map", "odom")])
def test_clouds_in_a_fixed_frame_are_seen_from_their_sensor(tmp_path, frame, world):
    frame_from_map = {"map": np.eye(4), "odom": np.linalg.inv(MAP_FROM_ODOM)}
    path = Bag().tf().clouds(frame, frame_from_map[frame] @ scan.POSES).write(tmp_path)
    recording = read(path, world_frame=world)
    np.testing.assert_allclose(
        recording.world_from_sensors, frame_from_map[world or "map"] @ scan.POSES, atol=2e-4
    )
    np.testing.assert_allclose(recording.frames[3].points_m, scan.cloud(3), atol=1e-3)


def test_clouds_in_a_fixed_frame_need_a_choice_of_two_sensors(tmp_path):
    path = (
        Bag()
        .tf()
        .link("/tf_static", 0, "base", "lidar", MAP_FROM_ODOM)
        .clouds("map", scan.POSES)
        .write(tmp_path)
    )
    with pytest.raises(InvalidInput, match="--sensor-frame, such as camera, lidar"):
        read(path, world_frame="map")
    np.testing.assert_allclose(read(path, sensor_frame="camera").world_from_sensors, scan.POSES, atol=2e-4)


def test_frames_are_left_out_while_odometry_is_the_identity(tmp_path):
    bag = Bag().depth()
    for time in scan.POSE_TIMES:
        bag.link("/tf", time, "odom", "camera", np.eye(4) if 0.9 < time < 1.1 else scan.pose_at(time))
        # This link starts at the identity and jumps a little, as it does in every SLAM.
        bag.link("/tf", time, "map", "odom", from_rotation(np.eye(3), (0, 0, 1e-4 * (time > 3))))
    recording = read(bag.write(tmp_path))
    np.testing.assert_allclose(recording.world_from_sensors, scan.POSES[[0, 2, 3, 4]], atol=4e-4)
    assert recording.notes[1].startswith("1 frames are left out")


def test_clouds_keep_only_the_given_range(tmp_path):
    points = read(Bag().tf().clouds().write(tmp_path), min_depth_m=1.5, max_depth_m=2).frames[0].points_m
    ranges = np.linalg.norm(scan.cloud(0), axis=1)
    np.testing.assert_allclose(points, scan.cloud(0)[(ranges > 1.5) & (ranges < 2)], atol=1e-6)


def test_two_cameras_need_a_choice(tmp_path):
    path = Bag().tf().depth().depth(namespace="/rear").write(tmp_path)
    with pytest.raises(InvalidInput, match=r"--depth-topic.*/rear/image_rect_raw"):
        read(path)
    scan.assert_is_the_scan(read(path, depth_topic="rear/image_rect_raw"))


@pytest.mark.parametrize(
    ("make", "options", "message"),
    [
        (lambda: Bag().tf(), {}, "no depth images"),
        (lambda: Bag().clouds("map", scan.POSES), {"world_frame": "map"}, "fixed frame map"),
        (lambda: Bag().mount().depth(), {}, "no poses"),
        (lambda: Bag().poses(np.eye(4), "base").depth(), {}, "tf_static"),
        (lambda: Bag().tf().depth(), {"world_frame": "earth"}, "earth"),
        (lambda: Bag().tf().depth(), {"depth_topic": "/nothing"}, "It has: /depth"),
        (lambda: Bag().mount().link("/tf", 0, "camera", "base", np.eye(4)).depth(), {}, "loop"),
    ],
)
def test_what_a_bag_lacks_is_named(tmp_path, make, options, message):
    with pytest.raises(InvalidInput, match=message):
        read(make().write(tmp_path), **options)


@pytest.mark.parametrize(
    ("kind", "pattern"), [("ros1", "*.bag"), ("sqlite", "*/*.db3"), ("mcap", "*/*.mcap")]
)
def test_a_truncated_bag_is_refused(tmp_path, kind, pattern):
    path = Bag(kind).tf().depth().write(tmp_path)
    file = next(tmp_path.glob(pattern))
    file.write_bytes(file.read_bytes()[:50_000])
    with pytest.raises(InvalidInput, match="damaged"):
        read(path)
