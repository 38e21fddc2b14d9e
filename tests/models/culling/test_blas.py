import numpy as np
import pytest

from nextview_models.culling import blas, threads


@pytest.mark.parametrize("cores", [1, 2, 16])
@pytest.mark.parametrize(("m", "n"), [(1, 1), (1, 9), (5, 5), (37, 90), (90, 90)])
def test_an_update_is_the_same_however_it_is_shared_out(cores, m, n, monkeypatch):
    monkeypatch.setattr(threads, "CORES", cores)
    monkeypatch.setattr(blas, "_LEAST_SHARE", 1)
    monkeypatch.setattr(blas, "_MOST_SHARE", 500)
    rng = np.random.default_rng(0)
    rows, factor = rng.normal(size=(m, n)), rng.normal(size=(7, n))
    expected = rows - np.triu((factor.T @ factor)[:m])
    blas.add_gram(rows, -1.0, factor)
    np.testing.assert_allclose(rows, expected, atol=1e-12)
