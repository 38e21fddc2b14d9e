"""Every kind of input, tidy, untidy and bad."""

import numpy as np
import pytest
from benchmarks.culling.peers import variances
from benchmarks.culling.sequences import simulate

from nextview_models.culling import (
    KERNEL_OBJECTIVES,
    MAX_TOTAL_LOSS_VIEWS,
    MAX_VIEWS,
    CullOptions,
    Descriptors,
    Landmarks,
    Matrix,
    Stop,
    cull,
    repair,
)
from nextview_models.errors import InvalidInput

SEQUENCE = simulate(300)
KERNEL = SEQUENCE.kernel
L2 = np.sqrt(np.maximum(2 - 2 * KERNEL, 0))
LENGTHS = np.linspace(1, 50, 300)


def order(views, centered=False):
    return cull(views, CullOptions(), centered=centered).culled.tolist()


@pytest.mark.parametrize("centered", [False, True])
@pytest.mark.parametrize(
    "views",
    [
        Descriptors.of(SEQUENCE.descriptors * LENGTHS[:, None]),
        Matrix(KERNEL * np.outer(LENGTHS, LENGTHS)),
        Matrix(np.asfortranarray(1 - KERNEL), "cosine"),
        Matrix(L2, "l2"),
        Matrix(L2**2, "squared_l2"),
    ],
)
def test_every_form_of_one_kernel_gives_one_order(views, centered):
    assert order(views, centered) == order(Matrix(KERNEL), centered)


@pytest.mark.parametrize("centered", [False, True])
def test_landmarks_are_alike_by_shared_ids_over_the_root_of_the_counts(centered):
    sets = [set(seen) for seen in SEQUENCE.landmarks[:100]]
    kernel = [[len(a & b) / (len(a) * len(b)) ** 0.5 for b in sets] for a in sets]
    untidy = [np.r_[seen[::-1] << 40, seen[:9] << 40, -1] for seen in SEQUENCE.landmarks[:100]]
    assert order(Landmarks.of(untidy), centered) == order(Matrix(kernel), centered)


def test_centring_subtracts_most_of_the_mean_descriptor():
    centred = SEQUENCE.descriptors - (1 - 300**-0.5) * SEQUENCE.descriptors.mean(0)
    assert order(Matrix(KERNEL), centered=True) == order(Descriptors.of(centred))


@pytest.mark.parametrize("objective", KERNEL_OBJECTIVES)
def test_a_lone_view_among_300_redundant_ones_survives_centring(objective):
    lone = np.random.default_rng(0).normal(size=1024) + 0.65
    views = Descriptors.of(np.insert(SEQUENCE.descriptors, 150, lone, axis=0))
    kept = cull(views, CullOptions(objective=objective), centered=True).kept
    assert 150 in kept
    assert len(kept) < 100


@pytest.mark.parametrize("noise", [0.003, 0.01, 0.03])
@pytest.mark.parametrize("exact", [True, False])
def test_a_noisy_asymmetric_kernel_keeps_about_as_many_views(noise, exact, monkeypatch):
    if not exact:
        monkeypatch.setattr(repair, "EXACT_UP_TO", 100)
        monkeypatch.setattr(repair, "_LEADING", 150)
    clean = cull(Matrix(KERNEL), CullOptions())
    noisy = cull(Matrix(KERNEL + np.random.default_rng(1).normal(0, noise, KERNEL.shape)), CullOptions())
    assert len(noisy.kept) == pytest.approx(len(clean.kept), rel=0.15)
    assert variances(KERNEL, noisy.kept).max() < 0.35
    assert [words.split()[0] for words in noisy.repairs] == ["symmetrised", "rescaled", "made"]
    assert clean.repairs == ()


@pytest.mark.parametrize("objective", KERNEL_OBJECTIVES)
@pytest.mark.parametrize("as_matrix", [False, True])
def test_duplicates_and_few_dimensions_in_float32_stay_within_tau(objective, as_matrix):
    exact = simulate(200, dimensions=24).descriptors.repeat(2, axis=0)
    x = exact.astype(np.float32)
    report = cull(Matrix(x @ x.T) if as_matrix else Descriptors.of(x), CullOptions(0.1, objective))
    assert len(report.kept) <= 24
    assert variances(exact @ exact.T, report.kept).max() <= 0.1 + 1e-5


@pytest.mark.parametrize("centered", [False, True])
def test_a_keyframe_with_no_features_is_kept(centered):
    seen = np.ones((30, 4))
    seen[7] = 0
    for views in (
        Landmarks.of([np.flatnonzero(row).tolist() for row in seen]),
        Descriptors.of(seen),
        Matrix(seen @ seen.T),
    ):
        assert cull(views, CullOptions(min_keyframes=0), centered=centered).kept.tolist() == [0, 7, 29]


@pytest.mark.parametrize("n", [0, 1])
@pytest.mark.parametrize("centered", [False, True])
def test_zero_views_or_one_are_left_alone(n, centered):
    for views in (Matrix(np.eye(n)), Descriptors.of(np.ones((n, 8))), Landmarks.of([[]] * n)):
        report = cull(views, CullOptions(min_keyframes=0), centered=centered)
        assert (len(report.kept), len(report.culled), report.worst_unexplained) == (n, 0, 0)


def test_a_history_with_no_alive_view_is_all_unexplained():
    report = cull(Matrix(np.ones((3, 3))), CullOptions(), history=[0, 1, 2])
    assert (report.worst_unexplained, report.stop) == (pytest.approx(1, abs=1e-5), Stop.MIN_KEYFRAMES)


def spoilt(value):
    kernel = KERNEL.copy()
    kernel[200, 3] = value
    return kernel


@pytest.mark.parametrize(
    ("values", "metric", "cause"),
    [
        (KERNEL[:5], "similarity", "square"),
        (KERNEL, "manhattan", "metric: unknown"),
        (spoilt(np.nan), "similarity", "row 200, column 3"),
        (spoilt(np.inf), "similarity", "row 200, column 3"),
        (spoilt(9), "similarity", "not a similarity"),
        (L2, "similarity", "distance matrix"),
        (L2 + 1e-7, "similarity", "distance matrix"),
        (1 - KERNEL + np.eye(300), "similarity", "far from positive semi-definite"),
        (np.triu(KERNEL), "similarity", "one triangle"),
        (KERNEL, "cosine", "is it a similarity"),
        (30 * L2, "l2", "unit descriptors"),
    ],
)
def test_a_matrix_that_is_no_similarity_is_refused_with_the_cause(values, metric, cause):
    with pytest.raises(InvalidInput, match=cause):
        order(Matrix(values, metric))


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: CullOptions(tau=-0.1), "tau"),
        (lambda: CullOptions(tau=np.nan), "tau"),
        (lambda: CullOptions(objective="best"), "unknown 'best'"),
        (lambda: CullOptions(keep=0), "keep"),
        (lambda: CullOptions(protect_last=-1), "protect_last"),
        (lambda: Descriptors.of([[1, 0], [0, np.nan]]), "row 1"),
        (lambda: Descriptors.of([1, 0]), "shape"),
        (lambda: Landmarks.of([[1], [0.5]]), r"landmarks\[1\]"),
        (lambda: cull(Matrix(np.eye(3)), CullOptions(), ids=[4, 5, 4]), "duplicate id 4"),
        (lambda: cull(Matrix(np.eye(3)), CullOptions(), ids=[4, 5]), "2 ids for 3"),
        (lambda: cull(Matrix(np.eye(3)), CullOptions(), history=[3]), "history: unknown id 3"),
        (lambda: cull(Matrix(np.eye(3)), CullOptions(window=[-1])), "window: unknown id -1"),
        (lambda: cull(Matrix(np.eye(3)), CullOptions(protected=[9])), "protected: unknown id 9"),
        (lambda: Matrix(np.broadcast_to(1.0, (MAX_VIEWS + 1,) * 2)), "limit of 10,000"),
        (lambda: Descriptors.of(np.broadcast_to(1.0, (5000, 10**6))), "limit"),
        (
            lambda: cull(
                Landmarks.of([[1]] * (MAX_TOTAL_LOSS_VIEWS + 1)), CullOptions(objective="total-loss")
            ),
            "limit",
        ),
    ],
)
def test_bad_input_names_its_field(call, cause):
    with pytest.raises(InvalidInput, match=cause):
        call()
