import numpy as np
import pytest
import torch
from scipy.spatial.transform import Rotation

from nextview_models.errors import InvalidInput
from nextview_models.geometry.frame import build_target_current_frame
from nextview_models.geometry.target_current import (
    TARGET_CURRENT_GEOMETRY_FEATURES,
    TARGET_CURRENT_GEOMETRY_UNITS,
    TargetCurrentGeometryEncoder,
    TargetCurrentGeometryEncoderConfig,
    descriptor_columns,
)

encode = TargetCurrentGeometryEncoder()


def pose(position, euler=(0, 0, 0)):
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = Rotation.from_euler("xyz", euler, degrees=True).as_matrix(), position
    return torch.from_numpy(matrix)


@pytest.fixture
def batch():
    rng = np.random.default_rng(0)

    def poses(*shape):
        rows = [pose(rng.normal(size=3), rng.uniform(0, 360, 3)) for _ in range(np.prod(shape))]
        return torch.stack(rows).reshape(*shape, 4, 4)

    return {
        "world_from_root": poses(2),
        "root_from_target": poses(2),
        "root_from_current": poses(2, 3),
        "root_from_candidates": poses(2, 3, 5),
        "target_extents": torch.tensor([[0.3, 0.1, 0.2], [1.0, 3.0, 2.0]]),
        "candidate_mask": torch.ones(2, 3, 5, dtype=torch.bool),
    }


def test_a_worked_example_has_the_documented_columns():
    # The current camera is along world +Y, so the frame's x is world +Y and its y is world -X.
    out = encode(
        pose((0, 0, 0))[None],
        pose((1, 1, 1))[None],
        pose((1, 3, 2))[None, None],
        pose((-2, 1, 5), (0, 90, 0))[None, None, None],
        torch.tensor([[3.0, 1, 2]]),
        torch.ones(1, 1, 1, dtype=torch.bool),
    )
    np.testing.assert_allclose(out.values[0, 0, 0], [0, 0.6, 0.8, 0, -1, 0, 5, 4, 0.6, 1, 2, 3], atol=1e-6)
    np.testing.assert_allclose(out.frame.world_from_frame[0, 0], pose((1, 1, 1), (0, 0, 90)), atol=1e-12)
    assert (out.frame.horizontal_distance_m.item(), out.frame.height_m.item()) == (2, 1)
    assert out.values.dtype == torch.float32
    assert out.available.all()
    assert (
        len(TARGET_CURRENT_GEOMETRY_FEATURES) == len(TARGET_CURRENT_GEOMETRY_UNITS) == encode.output_dim == 12
    )


def test_values_ignore_yaw_utm_offsets_roll_and_the_boxs_axes(batch):
    changed = batch | {
        "world_from_root": pose((5e5, 5e6, 300), (0, 0, 77)) @ batch["world_from_root"],
        "root_from_target": batch["root_from_target"] @ pose((0, 0, 0), (10, 20, 30)),
        "root_from_candidates": batch["root_from_candidates"] @ pose((0, 0, 0), (0, 0, 50)),
        "target_extents": batch["target_extents"].flip(-1),
    }
    torch.testing.assert_close(encode(**changed).values, encode(**batch).values)


def test_values_follow_gravity(batch):
    tilted = batch | {"world_from_root": pose((0, 0, 0), (40, 0, 0)) @ batch["world_from_root"]}
    assert (encode(**tilted).values - encode(**batch).values).abs().max() > 0.3


def test_row_order_only_orders_the_rows(batch):
    flipped = batch | {"root_from_candidates": batch["root_from_candidates"].flip(2)}
    torch.testing.assert_close(encode(**flipped).values, encode(**batch).values.flip(2))


def test_a_candidate_at_the_centre_lacks_only_direction_and_alignment(batch):
    batch["root_from_candidates"][0, 0, 0] = batch["root_from_target"][0]
    batch["root_from_candidates"].requires_grad_()
    out = encode(**batch)
    assert (~out.available[0, 0, 0]).nonzero().flatten().tolist() == [0, 1, 2, 8]
    assert not out.values[~out.available].any()
    out.values.sum().backward()
    assert batch["root_from_candidates"].grad.isfinite().all()


def test_nan_padding_reaches_neither_values_nor_gradients(batch):
    clean = encode(**batch).values
    mask = batch.pop("candidate_mask")
    mask[1] = mask[0, 2] = mask[0, 0, 4] = False
    for tensor in batch.values():
        tensor[1] = torch.nan
    batch["root_from_current"][0, 2] = batch["root_from_candidates"][~mask] = torch.nan
    out = encode(**{name: tensor.requires_grad_() for name, tensor in batch.items()}, candidate_mask=mask)

    torch.testing.assert_close(out.values, clean * mask[..., None])
    assert torch.equal(out.available, mask[..., None].expand_as(clean))
    assert out.frame.active.tolist() == [[True, True, False], [False] * 3]
    assert (out.frame.world_from_frame[~out.frame.active] == torch.eye(4)).all()
    assert not out.frame.horizontal_distance_m[1].any() and not out.frame.height_m[1].any()
    out.values.sum().backward()
    for tensor in batch.values():
        assert tensor.grad.isfinite().all() and tensor.grad[0].any() and not tensor.grad[1].any()


def test_a_state_with_no_candidates_keeps_its_frame_when_named(batch):
    full = encode(**batch).frame
    batch["candidate_mask"][:] = False
    out = encode(**batch, state_mask=torch.ones(2, 3, dtype=torch.bool))
    assert torch.equal(out.frame.world_from_frame, full.world_from_frame)
    assert not out.available.any()


@pytest.mark.parametrize(
    ("name", "spoil", "message"),
    [
        ("candidate_mask", lambda x: x.int(), "must be bool"),
        ("candidate_mask", lambda x: x[..., :4], "of shape"),
        ("state_mask", lambda _: torch.zeros(2, 3, dtype=torch.bool), "leaves out"),
        ("root_from_candidates", lambda x: x[0], "root_from_candidates is not"),
        ("root_from_candidates", lambda x: x * torch.nan, "not finite"),
        ("root_from_candidates", lambda x: x * torch.tensor([-1, 1, 1, 1]), "not a rigid"),
        ("root_from_current", lambda x: x.mT, "not a rigid"),
        ("root_from_current", lambda x: x.float(), "dtype"),
        ("world_from_root", lambda x: x[:1], "world_from_root has shape"),
        ("target_extents", lambda x: x * 0, "positive"),
        ("target_extents", lambda x: x[:, :2], "target_extents must be"),
    ],
)
def test_bad_input_is_named(batch, name, spoil, message):
    with pytest.raises(InvalidInput, match=message):
        encode(**batch | {name: spoil(batch.get(name))})


@pytest.mark.parametrize("height", [0, 2])
def test_a_camera_on_the_vertical_defines_no_frame(height):
    with pytest.raises(ValueError, match="vertical"):
        build_target_current_frame(pose((0, 0, 0)), pose((1, 1, 0)), pose((1, 1, height)), torch.tensor(True))


def test_thresholds_must_be_positive():
    with pytest.raises(InvalidInput, match="direction_epsilon_m"):
        TargetCurrentGeometryEncoderConfig(direction_epsilon_m=0)


def test_the_unchecked_columns_read_no_value_on_the_host():
    rows = torch.empty(2, 7, 3, device="meta")
    values, available = descriptor_columns(rows, rows, rows[:, 0], 1e-6)
    assert values.shape == available.shape == (2, 7, 12)
