import json
from pathlib import Path

import numpy as np
import pytest
from benchmarks.culling.sequences import simulate
from PIL import Image
from typer.testing import CliRunner

from nextview_models.culling import CullOptions, Matrix, cull
from nextview_models.errors import InvalidInput
from nextview_server.cli import build_app

KEYFRAMES = Path(__file__).parents[4] / "shared/data/keyframes"
SEQUENCE = simulate(80, dimensions=80)


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(*arguments):
    return CliRunner().invoke(build_app(), ["cull", *map(str, arguments)], catch_exceptions=False).stdout


def test_it_writes_the_ids_to_keep_and_a_picture():
    np.save("k.npy", SEQUENCE.kernel)
    kept = cull(Matrix(SEQUENCE.kernel), CullOptions(0.15)).kept
    assert f"Kept {len(kept)} " in run("k.npy", "--tau", 0.15)
    assert np.loadtxt("nextview-keep.txt").tolist() == kept.tolist()
    assert np.asarray(Image.open("nextview-cull.png").convert("L")).std() > 10


@pytest.mark.parametrize(
    ("array", "flags"),
    [
        (1 - SEQUENCE.kernel, ["--metric", "cosine"]),
        (SEQUENCE.descriptors, ["--descriptors"]),
        (np.tile(SEQUENCE.descriptors, 2).astype(">f8"), []),
    ],
)
def test_distances_and_descriptors_keep_what_their_kernel_does(array, flags):
    np.save("a.npy", array)
    printed = run("a.npy", *flags, "--keep", 12, "--output", "-", "--no-draw")
    assert printed.split() == list(map(str, cull(Matrix(SEQUENCE.kernel), CullOptions(keep=12)).kept))


def test_tracks_are_culled_under_their_own_names():
    Path("t.csv").write_text("image,landmark\n" + "".join(f"f{i}.png,1\n" for i in range(8)))
    for name, ids in {"protected": [2], "history": [1], "window": [2, 3, 5]}.items():
        Path(name).write_text("".join(f"f{i}.png\n" for i in ids))
    lists = ["--protected", "protected", "--history", "history", "--window", "window"]
    report = json.loads(run("t.csv", "--min-keyframes", 1, "--json", "--no-draw", *lists))
    assert [each["id"] for each in report["culled"]] == ["f3.png", "f5.png"]
    assert (report["kept"], report["stop"]) == ([f"f{i}.png" for i in (0, 2, 4, 6, 7)], "no_candidates")


def test_it_says_when_the_graph_stopped_it():
    Path("t.csv").write_text("".join(f"{view},{10 * view + i}\n" for view in range(6) for i in range(30)))
    arguments = ["t.csv", "--keep", 4, "--objective", "landmarks"]
    assert "Kept 6 and culled 0: any further cull would split the graph" in run(*arguments)
    assert "Kept 4 " in run(*arguments, "--min-shared", 10, "--no-draw")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["absent.npy"], "no such file"),
        (["."], "no COLMAP model"),
        (["d.npy"], "name its metric"),
        (["pickled.npy"], "not a whole .npy file of numbers"),
        (["d.npy", "--output", "d.npy"], "would be overwritten"),
        (["d.npy", "--picture", "absent/a.png"], "folder that exists"),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(arguments, cause):
    np.save("d.npy", 1 - np.eye(3))
    np.save("pickled.npy", np.array([{}]))
    with pytest.raises(InvalidInput, match=cause):
        run(*arguments)
    assert sorted(path.name for path in Path().iterdir()) == ["d.npy", "pickled.npy"]


@pytest.mark.skipif(not KEYFRAMES.exists(), reason="../shared/data is absent")
@pytest.mark.parametrize(
    ("path", "kept"),
    [("orbslam_tum/fr3_teddy.csv", 108), ("orbslam_tum/fr1_desk.csv", 57), ("colmap_plush_tracks", 95)],
)
def test_real_tracks_are_culled(path, kept):
    assert len(run(KEYFRAMES / path, "--tau", 0.5, "--output", "-", "--no-draw").split()) == kept
