import json
import re

import pytest
import trimesh
from typer.testing import CliRunner

from nextview_models.errors import InvalidInput
from nextview_models.evaluation.run import PARTS
from nextview_server.cli import build_app
from nextview_server.commands.evaluate import Part


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*words):
        result = CliRunner().invoke(build_app(), ["evaluate", *map(str, words)], catch_exceptions=False)
        assert result.exit_code == 0, result.output
        out = tmp_path / "nextview-evaluation"
        return json.loads((out / "report.json").read_text()), (out / "report.html").read_text("utf-8")

    return run


def test_the_default_report_has_every_part_but_stress_and_needs_no_other_file(run):
    report, page = run("--scenes", 1)
    figures = report["figures"]
    assert {"ranking", "rri_calibration", "generators", "invariance", "lookahead"} <= figures.keys()
    assert figures["scans"]["open"]["oracle"]["value"] < figures["scans"]["open"]["random"]["value"]
    assert figures["stopping"]["all"]["final coverage"]["value"] > 0.8
    assert not any(key.startswith("stress") for key in figures)
    assert figures["generators"]["held-out raster"]["Spearman"]["value"] > 0
    assert all(
        cells[name]["value"] < 1e-4 for cells in figures["invariance"].values() for name in ("rri", "q")
    )
    links = re.findall(r'(?:src|href)="([^"]*)"', page)
    assert all(link.startswith(("#", "data:image/png;base64,iVBOR")) for link in links)
    assert sum(link.startswith("data:") for link in links) > 8 and "The worst tables" in page


def test_mesh_names_stay_text_and_unusable_meshes_are_named(run, tmp_path):
    trimesh.creation.box([1, 2, 3]).export(tmp_path / "<img src=x onerror=alert(1)> $x^{{7*7}}.PLY", "ply")
    (tmp_path / "<b>cut.ply").write_text("ply\n")
    report, page = run("--meshes", tmp_path, "--scenes", 1, "--part", "scorer")
    assert "&lt;img src=x onerror=alert(1)&gt; $x^{{7*7}}.PLY" in page and "&lt;b&gt;cut.ply" in page
    assert "<img src=x" not in page and "<b>" not in page
    assert len(report["skipped"]) == 1 and "rri_calibration" not in report["figures"]


def test_figures_depend_neither_on_the_workers_nor_on_the_other_parts(run):
    alone = run("--scenes", 3, "--part", "calibration", "--workers", 2)[0]["figures"]
    among = run("--scenes", 3, "--part", "calibration", "--part", "invariance")[0]["figures"]
    for key in alone:
        for column in ("predicted", "true"):
            figure = alone[key]["all"][column]
            assert figure == pytest.approx(among[key]["all"][column], rel=1e-3)
            assert figure["low"] < figure["value"] < figure["high"]


def test_a_folder_without_meshes_and_a_corrupt_checkpoint_are_refused(run, tmp_path):
    with pytest.raises(InvalidInput, match="no readable mesh"):
        run("--meshes", tmp_path)
    (tmp_path / "cut.safetensors").write_bytes(b"cut")
    with pytest.raises(InvalidInput, match=r"cut\.safetensors"):
        run("--checkpoint", tmp_path / "cut.safetensors")


def test_every_part_can_be_asked_for():
    assert list(Part) == list(PARTS)
