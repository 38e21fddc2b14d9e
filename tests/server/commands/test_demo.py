import re

import numpy as np
from PIL import Image
from typer.testing import CliRunner

from nextview_server.cli import build_app


def test_the_demo_prints_falling_errors_and_leaves_a_picture_in_the_working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = CliRunner().invoke(build_app(), ["demo", "--moves", "2"], catch_exceptions=False)
    assert result.exit_code == 0
    rows = [re.findall(r"\d+\.\d+", line) for line in result.output.splitlines()[2:]]
    errors = np.array([row for row in rows if len(row) == 3], float)
    assert errors.shape == (3, 3) and len(set(errors[0])) == 1
    assert (errors[-1] < 0.6 * errors[0]).all() and errors[1, 2] == errors[1].min()
    assert [path.name for path in tmp_path.iterdir()] == ["nextview-demo.png"]
    red, green, _ = np.asarray(Image.open("nextview-demo.png").convert("RGB"), int)[450:, :500].T
    assert (red - green > 100).sum() > 1000, "the first view leaves surface missing"


def test_a_picture_that_could_not_be_saved_is_refused_before_the_scan(tmp_path):
    for path in (tmp_path / "demo.txt", tmp_path / "absent/demo.png"):
        result = CliRunner().invoke(build_app(), ["demo", "--picture", str(path)])
        assert result.exit_code == 2 and "Starting" not in result.output
