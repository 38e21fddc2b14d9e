import os
import shutil
import sys
from pathlib import Path

import pytest
from tests.programs import output

import nextview_models

KERNEL = "import numba\n\n@numba.njit(cache=True)\ndef double(x):\n    return 2 * x\n"
RUN = "import numba; from nextview_models.example import double as f; print(f(21), f.stats.cache_path)"


@pytest.mark.parametrize("open_to_others", [False, True])
def test_kernels_are_cached_in_a_private_folder_when_nothing_else_is_writable(tmp_path, open_to_others):
    package = tmp_path / "nextview_models"
    package.mkdir()
    for name in ("__init__.py", "kernel_cache.py"):
        shutil.copy(Path(nextview_models.__file__).with_name(name), package)
    (package / "example.py").write_text(KERNEL)
    # A file in a folder's place stops root too, which permissions would not.
    (blocked := package / "__pycache__").touch()
    usual = tmp_path / f"nextview-kernels-{os.getuid()}"
    if open_to_others:
        usual.mkdir()
        usual.chmod(0o777)
    places = {"HOME": blocked, "XDG_CACHE_HOME": blocked, "NUMBA_CACHE_DIR": blocked, "TMPDIR": tmp_path}
    result, cache = output(sys.executable, "-c", RUN, cwd=tmp_path, env=os.environ | places).split()
    assert result == "42" and any(Path(cache).iterdir())
    assert Path(cache).is_relative_to(tmp_path) and Path(cache).is_relative_to(usual) != open_to_others
