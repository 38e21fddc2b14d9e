import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from nextview_models.mapping.camera import Camera
from nextview_models.mapping.overlap import overlap_kernel, redundant_samples, sample_of
from nextview_models.mapping.records import cloud_record, depth_record

CAMERA = Camera(160, 120, 130.0, 130.0, 79.5, 59.5)


def floor_view(tilt_deg=0.0, distance=1.0, spot=0.0):
    """A camera that looks at the point (spot, 0, 0) of the floor z = 0."""
    pose = np.eye(4)
    pose[:3, :3] = Rotation.from_euler("xy", [180, tilt_deg], degrees=True).as_matrix()
    pose[:3, 3] = (spot, 0, 0) - distance * pose[:3, 2]
    down = -(CAMERA.rays() @ pose[2, :3])
    return depth_record(np.where(down > 0.05, pose[2, 3] / down, np.inf), pose, CAMERA)


def kernel_of(records):
    return overlap_kernel([sample_of(record) for record in records])


def redundant_records(records, keep):
    return redundant_samples([sample_of(record) for record in records], keep)


def overlap(a, b):
    return kernel_of([a, b])[0, 1]


def test_overlap_falls_as_a_view_slides_off_the_surface():
    overlaps = [overlap(floor_view(), floor_view(spot=x)) for x in (0, 0.03, 0.3, 0.6, 2)]
    assert overlaps[0] == pytest.approx(1)
    assert overlaps[1] > 0.85
    assert (np.diff(overlaps) < 0).all()
    assert abs(overlaps[-1]) < 0.05


def test_one_surface_from_another_direction_or_distance_is_another_view():
    assert overlap(floor_view(-40), floor_view(-35)) > 0.7
    assert overlap(floor_view(-40), floor_view(40)) < 0.1
    assert overlap(floor_view(), floor_view(distance=1.05)) > 0.7
    assert overlap(floor_view(), floor_view(distance=3)) < 0.1


@pytest.mark.parametrize("scale", [0.03, 40.0])
def test_the_worlds_scale_axes_and_origin_do_not_matter(scale):
    places = [(0, 1, 0), (10, 1.2, 0.1), (25, 0.8, 0.3)]
    utm = np.eye(4)
    utm[:3, :3], utm[:3, 3] = Rotation.random(random_state=1).as_matrix(), (5e5, 5.4e6, 300)
    scaled = [floor_view(tilt, scale * distance, scale * spot) for tilt, distance, spot in places]
    moved = [record.moved(utm @ record.world_from_sensor) for record in scaled]
    expected = kernel_of([floor_view(*place) for place in places])
    np.testing.assert_allclose(kernel_of(moved), expected, atol=0.01)


def test_a_sparse_cloud_overlaps_the_depth_image_it_came_from():
    dense = floor_view(20)
    points = (CAMERA.rays() * dense.views[0].depth_m[..., None]).reshape(-1, 3)
    cloud = cloud_record(np.random.default_rng(0).choice(points, 600), dense.world_from_sensor)
    assert overlap(dense, cloud) > 0.7


def test_repeats_and_blank_frames_go_before_a_lone_view():
    blank = depth_record(np.zeros((120, 160)), np.eye(4), CAMERA)
    nothing = cloud_record(np.zeros((0, 3)), np.eye(4))
    parked = [floor_view(spot=0.002 * i) for i in range(20)]
    records = [blank, *parked[:10], floor_view(60), blank, nothing, *parked[10:]]
    kept = set(range(len(records))) - set(redundant_records(records, 3))
    assert kept == {0, 11, len(records) - 1}


def test_nothing_goes_within_the_budget_and_the_ends_always_stay():
    records = [floor_view()] * 4
    assert redundant_records(records, 4) == redundant_records([], 1) == []
    assert sorted(redundant_records(records, 1)) == [1, 2]
