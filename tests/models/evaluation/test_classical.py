from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from nextview_models.evaluation.classical import Classical
from nextview_models.evaluation.measures import spearman
from nextview_models.evaluation.trial import Case
from nextview_models.evaluation.voxel_map import VoxelMap
from nextview_models.mapping.box import Box
from nextview_models.mapping.camera import Camera, facing
from nextview_models.mapping.records import depth_record
from nextview_models.simulation.shapes.solids import block
from nextview_models.simulation.tracing import Tracer
from nextview_models.simulation.viewpoints import Family

CAMERA = Camera(160, 120, 130.0, 130.0, 79.5, 59.5)
BOX = Box(np.zeros(3), np.full(3, 0.6), np.eye(3))
POSES = facing(np.array([[1.4, 0.1, 0.2], [-1.4, 0.1, 0.2], [0.1, 1.4, 0.2]]), np.zeros(3))
FRONT, BACK, SIDE = range(3)


def record(pose, others=()):
    return depth_record(Tracer(block(0.5), np.reshape(others, (-1, 3, 3))).depth(CAMERA, pose), pose, CAMERA)


def test_every_gain_prefers_the_unseen_back_to_the_seen_front():
    for gain in VoxelMap(BOX).with_record(record(POSES[FRONT])).gains(CAMERA, POSES):
        assert gain[BACK] > 100 and gain[FRONT] < 0.1 * gain[BACK]


def test_a_close_view_of_an_empty_map_counts_each_voxel_of_the_box_once():
    empty, fine = VoxelMap(BOX), Camera(640, 480, 520.0, 520.0, 319.5, 239.5)
    gains = empty.gains(fine, POSES[[0, 0]])
    assert (gains.unknown == np.prod(empty.inner[1] - empty.inner[0])).all()
    assert (gains.occlusion_aware < gains.unknown / 2).all() and not gains.rear_side.any()


def test_a_seen_wall_blocks_the_view_from_behind_it():
    wall, witness = block([2, 0.05, 2], [0, 1.0, 0]), facing(np.array([[0.1, -1.0, 1.5]]), np.eye(3)[1])[0]
    unblocked, blocked = (
        VoxelMap(BOX).with_record(record(witness, others)).gains(CAMERA, POSES).unknown
        for others in ((), wall)
    )
    assert blocked[SIDE] < 0.5 * unblocked[SIDE]


def test_views_that_face_away_or_are_out_of_range_gain_nothing():
    away = facing(POSES[:, :3, 3], 2 * POSES[:, :3, 3])
    assert not VoxelMap(BOX).gains(CAMERA, away).unknown.any()
    assert not VoxelMap(BOX).gains(replace(CAMERA, max_depth_m=0.8), POSES).unknown.any()
    assert not VoxelMap(BOX).gains(replace(CAMERA, min_depth_m=2.0), POSES).unknown.any()


def test_gains_do_not_change_when_the_world_is_turned_and_moved():
    moved = np.eye(4)
    moved[:3, :3], moved[:3, 3] = Rotation.from_rotvec([0.3, -0.5, 1]).as_matrix(), [5e5, 4e6, 30]
    seen = record(POSES[FRONT])
    there = VoxelMap(Box(moved[:3, 3], BOX.extents, moved[:3, :3])).with_record(
        seen.moved(moved @ POSES[FRONT])
    )
    here = VoxelMap(BOX).with_record(seen)
    assert np.array(there.gains(CAMERA, moved @ POSES)) == pytest.approx(
        np.array(here.gains(CAMERA, POSES)), abs=2
    )


def test_ray_casting_is_a_worthy_rival_and_never_returns_to_a_view():
    agreement = []
    for number in range(4):
        trial, rows = Case(0, number).trial({Family.SHELL: 32}), np.arange(32)
        views = trial.first_view(rows)
        gain = Classical(trial).ray_casting(views, rows)
        agreement.append(spearman(gain, trial.rri(views, rows)))
        assert gain[views[0]] == 0
    assert np.mean(agreement) > 0.55
