"""Observations from the wire, thinned and reduced to records."""

import functools
import zlib
from collections.abc import Sequence

import numpy as np

from nextview_client.codec import F32, U16, unpack
from nextview_client.errors import InvalidRequest
from nextview_client.intrinsics import FARTHEST_READING_M, Intrinsics
from nextview_client.thinning import thin_camera, thin_cloud, thin_depth
from nextview_client.v1 import planning_pb2 as pb
from nextview_models.mapping.camera import Camera
from nextview_models.mapping.records import Record, cloud_record, depth_record
from nextview_server.state.scene import Held
from nextview_server.wire.poses import read_pose

_NEAREST_READING_M = 1e-6


def read_observations(messages: Sequence[pb.Observation], checked: bool) -> list[tuple[int, Held]]:
    """With their ids. `checked` refuses readings that look like millimetres."""
    observations = []
    for row, message in enumerate(messages):
        try:
            record = _read_record(message, checked)
        except InvalidRequest as error:
            raise InvalidRequest(
                f"observations[{row}].{error}" if len(messages) > 1 else str(error)
            ) from None
        observations.append((message.id, Held(record, _checksum(record))))
    return observations


def read_camera(message: pb.Intrinsics) -> Camera:
    """Thinned as its images would be."""
    return _camera(thin_camera(Intrinsics.read(message)))


def _read_record(message: pb.Observation, checked: bool) -> Record:
    match message.WhichOneof("reading"):
        case "depth":
            return _read_depth(
                message.depth, read_pose("world_from_camera", message.world_from_sensor), checked
            )
        case "cloud":
            return _read_cloud(
                message.cloud, read_pose("world_from_sensor", message.world_from_sensor), checked
            )
    raise InvalidRequest("reading: an observation needs a depth image or a point cloud")


def _read_depth(image: pb.DepthImage, world_from_camera: np.ndarray, checked: bool) -> Record:
    camera, scaled = Intrinsics.read(image.camera), image.HasField("unit_m")
    if image.HasField("uint16") and not scaled:
        raise InvalidRequest("depth: uint16 depth has no scale. Set unit_m (0.001 for millimetres)")
    if scaled and not 1e-9 <= image.unit_m <= 1:
        raise InvalidRequest(
            f"depth_unit_m: {image.unit_m:g} is not the metres in one unit, "
            "such as 0.001 for millimetres or 0.0002 for TUM"
        )
    data, dtype = (image.uint16, U16) if image.HasField("uint16") else (image.float32, F32)
    pixels, camera = thin_depth(unpack("depth", data, dtype, (camera.height, camera.width)), camera)
    with np.errstate(all="ignore"):
        depth_m = pixels * np.float32(image.unit_m) if scaled else pixels
        if (
            not (depth_m > 0).any()
            and np.count_nonzero(np.isfinite(depth_m) & (depth_m < 0)) > depth_m.size / 4
        ):
            _refuse_negative(depth_m)
        if checked and not scaled:
            _check_unit("depth", depth_m, "Pass depth_unit_m: 0.001 if so, and 1 if they are metres")
        depth_m = np.where(depth_m > FARTHEST_READING_M, np.float32(np.inf), depth_m)
    return depth_record(depth_m, world_from_camera, _camera(camera))


def _read_cloud(cloud: pb.PointCloud, world_from_sensor: np.ndarray, checked: bool) -> Record:
    with np.errstate(all="ignore"):
        points_m = thin_cloud(unpack("points_m", cloud.points_m, F32, (None, 3)))
        ranges_m = np.sqrt(np.einsum("na,na->n", points_m, points_m))
        if checked:
            advice = (
                "Or are they in the world's frame, not the sensor's? If neither, pass check_conventions=False"
            )
            _check_unit("points_m", ranges_m, advice)
        points_m = points_m[(ranges_m > _NEAREST_READING_M) & (ranges_m < FARTHEST_READING_M)]
    return cloud_record(points_m, world_from_sensor)


def _refuse_negative(depth_m: np.ndarray) -> None:
    """One negative value all over is a driver's mark for no reading."""
    if np.ptp(depth_m[np.isfinite(depth_m) & (depth_m < 0)]) > 0:
        raise InvalidRequest(
            "depth: the readings are negative, as z is with OpenGL axes. Depth is positive ahead"
        )


def _check_unit(name: str, readings: np.ndarray, advice: str) -> None:
    """In millimetres even a close-up reads 30 or more all over. In metres, something is nearer than that."""
    if ((readings > 0) & (readings < 30)).any():
        return
    far = readings[(readings > 0) & (readings < FARTHEST_READING_M)]
    if len(far) and (np.median(far) >= 150 or (np.ptp(far) > 0 and (far == np.rint(far)).all())):
        raise InvalidRequest(
            f"{name}: the readings run from {far.min():.0f} to {far.max():.0f} m. "
            f"Are they millimetres? {advice}"
        )


@functools.lru_cache(maxsize=64)
def _camera(intrinsics: Intrinsics) -> Camera:
    return Camera(**vars(intrinsics))


def _checksum(record: Record) -> int:
    checksum = zlib.crc32(record.world_from_sensor.data)
    for view in record.views:
        checksum = zlib.crc32(np.ascontiguousarray(view.depth_m).data, checksum)
    return checksum
