"""A ROS 2 node that publishes the best next view of a target, as the pose of the camera's optical frame.

python3 ros2_node.py --ros-args -r depth:=/camera/depth/image_rect_raw \
    -r camera_info:=/camera/depth/camera_info -p center:=[1.0,0.0,0.4] -p extents:=[0.5,0.5,0.8]
"""

import os
from collections import deque

import numpy as np
import rclpy
from geometry_msgs.msg import PoseStamped
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from rclpy.time import Time
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import CameraInfo, Image
from tf2_ros import Buffer, TransformException, TransformListener

from nextview_client import Client, Intrinsics, NextviewError, Status, Target, conventions, propose_candidates

ENCODINGS = {"16UC1": ("u2", 0.001), "32FC1": ("f4", None)}  # REP 118: millimetres, or metres


class NextView(Node):
    def __init__(self) -> None:
        super().__init__("nextview")
        self.world = self.parameter("world_frame", "map")
        self.target = Target(self.parameter("center", [0.0, 0.0, 0.5]), self.parameter("extents", [1.0] * 3))
        self.clearance_m = self.parameter("clearance_m", 0.2)
        self.avoid_unseen = self.parameter("avoid_unseen", False)
        address, token = self.parameter("address", "127.0.0.1:50051"), os.environ.get("NEXTVIEW_TOKEN")
        self.nextview = Client(address, token=token, timeout_s=2.0)
        self.scene = self.nextview.open_scene(timeout_s=30.0)

        self.info: CameraInfo | None = None
        self.images: deque[Image] = deque(maxlen=30)
        self.transforms = Buffer()
        self.listener = TransformListener(self.transforms, self)
        self.publisher = self.create_publisher(PoseStamped, "next_view", 1)
        self.create_subscription(CameraInfo, "camera_info", self.on_info, qos_profile_sensor_data)
        self.create_subscription(Image, "depth", self.on_image, qos_profile_sensor_data)
        self.create_timer(self.parameter("period_s", 0.5), self.on_timer)

    def parameter(self, name: str, default: object):
        return self.declare_parameter(name, default).value

    def on_info(self, info: CameraInfo) -> None:
        self.info = info

    def on_image(self, image: Image) -> None:
        self.images.append(image)

    def on_timer(self) -> None:
        """A SLAM's poses lag its images, so this takes the newest image whose own pose has arrived."""
        problem = "no depth image with camera_info yet"
        for image in reversed(self.images) if self.info else ():
            try:
                stamp = Time.from_msg(image.header.stamp)
                found = self.transforms.lookup_transform(self.world, image.header.frame_id, stamp)
                self.plan(image, found.transform)
                self.images.clear()
                return
            except TransformException as error:
                problem = str(error)
            except (NextviewError, ValueError) as error:
                problem = str(error)
                break
        self.get_logger().warning(problem, throttle_duration_sec=5.0)

    def plan(self, image: Image, transform) -> None:
        if image.encoding not in ENCODINGS:
            raise ValueError(f"depth is {image.encoding}, not one of {', '.join(ENCODINGS)}")
        code, unit_m = ENCODINGS[image.encoding]
        rows = np.frombuffer(image.data, (">" if image.is_bigendian else "<") + code)
        depth = rows.reshape(image.height, -1)[:, : image.width]
        p, q, t = self.info.p, transform.rotation, transform.translation  # P is the rectified image's
        camera = Intrinsics(self.info.width, self.info.height, fx=p[0], fy=p[5], cx=p[2], cy=p[6])
        world_from_camera = conventions.from_quaternion((q.x, q.y, q.z, q.w), (t.x, t.y, t.z), order="xyzw")
        self.scene.observe(depth, world_from_camera, camera, depth_unit_m=unit_m)

        poses = propose_candidates(self.target, camera=camera)
        checks = {"clearance_m": self.clearance_m, "avoid_unseen": self.avoid_unseen}
        scores = self.scene.score_candidates(self.target, poses, rank_by="coverage", **checks)
        if (best := scores.best) is None:
            raise ValueError("every candidate is too near an obstacle, or in unseen space")
        if scores.status is not Status.SCANNING:
            news = f"{scores.status.name}, with {scores.coverage:.0%} of the target covered"
            self.get_logger().info(news, throttle_duration_sec=5.0)
            return
        message = PoseStamped()
        message.header.stamp, message.header.frame_id = image.header.stamp, self.world
        at, turn = message.pose.position, message.pose.orientation
        at.x, at.y, at.z = poses[best, :3, 3].tolist()
        turn.x, turn.y, turn.z, turn.w = Rotation.from_matrix(poses[best, :3, :3]).as_quat().tolist()
        self.publisher.publish(message)


def main() -> None:
    rclpy.init()
    node = NextView()
    with node.nextview, node.scene:
        rclpy.spin(node)


if __name__ == "__main__":
    main()
