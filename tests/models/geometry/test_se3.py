import numpy as np
import pytest
import torch
from scipy.linalg import expm
from tests.golden import pytorch3d

from nextview_models.geometry.rotation_6d import rotation_from_6d, rotation_to_6d
from nextview_models.geometry.se3 import se3_log

ANGLES = [0, 1e-12, 1e-6, 1e-3, 0.063, 0.064, 1, 3, np.pi - 1e-4, np.pi - 1e-9]


def twists(angle):
    rng = np.random.default_rng(0)
    axes = np.vstack([np.eye(3), -np.eye(3), [[1, -1, 0]], rng.normal(size=(9, 3))])
    return np.hstack([rng.normal(size=(16, 3)), angle * axes / np.linalg.norm(axes, axis=1, keepdims=True)])


def exp(rows):
    generators = np.zeros((len(rows), 4, 4))
    generators[:, :3, :3], generators[:, :3, 3] = np.cross(np.eye(3), rows[:, None, 3:]), rows[:, :3]
    return torch.from_numpy(expm(generators))


def test_log_equals_pytorch3d():
    golden = pytorch3d("logs")
    np.testing.assert_allclose(se3_log(torch.from_numpy(golden["a_from_b"])), golden["log"], atol=1e-9)


def test_6d_equals_pytorch3d():
    golden = pytorch3d("rotations")
    rotation = rotation_from_6d(torch.from_numpy(golden["rows"]))
    np.testing.assert_allclose(rotation, golden["rotation"], atol=1e-12)
    np.testing.assert_allclose(rotation_to_6d(rotation), golden["six"], atol=1e-12)


@pytest.mark.parametrize("angle", ANGLES)
def test_log_undoes_the_matrix_exponential(angle):
    np.testing.assert_allclose(se3_log(exp(twists(angle))), twists(angle), atol=1e-10)


@pytest.mark.parametrize("angle", [*ANGLES, np.pi])
def test_float32_log_is_accurate_with_finite_gradients(angle):
    a_from_b = exp(twists(angle)).float().requires_grad_()
    log = se3_log(a_from_b)
    np.testing.assert_allclose(exp(log.detach().double().numpy()), a_from_b.detach(), atol=3e-6)
    log.sum().backward()
    assert a_from_b.grad.isfinite().all()


@pytest.mark.parametrize("angle", [0, 1, 3.1])
def test_log_gradient_equals_finite_differences(angle):
    assert torch.autograd.gradcheck(se3_log, exp(twists(angle)[-2:]).requires_grad_())


def test_inverse_negates_the_log():
    np.testing.assert_allclose(se3_log(exp(twists(2)).inverse()), -twists(2), atol=1e-12)


@pytest.mark.parametrize("batch", [(), (0,), (2, 3)])
def test_log_reads_no_value_on_the_host(batch):
    assert se3_log(torch.empty(*batch, 4, 4, device="meta")).shape == (*batch, 6)
