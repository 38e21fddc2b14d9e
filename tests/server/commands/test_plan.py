import json
import re
import shlex
from pathlib import Path

import numpy as np
import pytest
import trimesh
from PIL import Image
from tests.server.recordings import layouts, scan
from typer.testing import CliRunner

from nextview_client import Client, Intrinsics, conventions
from nextview_models.errors import InvalidInput
from nextview_server.cli import build_app
from nextview_server.recordings.formats import read_recording
from nextview_server.recordings.recording import ReadOptions

RGBD = Path(__file__).parents[4] / "shared/data/rgbd"
BOX = ["--box", *scan.LOW, *scan.HIGH]


@pytest.fixture
def run(address, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*words, server=("--address", address)):
        words = ["plan", "--candidates", 128, *server, *words]
        result = CliRunner().invoke(build_app(), list(map(str, words)), catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return json.loads(result.stdout) if "--json" in words else result.stdout

    return run


@pytest.fixture
def tum(tmp_path):
    return scan.write_tum(tmp_path / "scan")


def positions(plan):
    return np.array([view["position_m"] for view in plan["views"]])


def test_a_recording_alone_gives_views_a_picture_and_a_box_to_reuse(run, tum):
    text = run(tum, server=())
    assert [line[0] for line in text.splitlines() if "%" in line and line[0].isdigit()] == list("12345")
    assert re.search(r"Status: SCANNING.*\nCoverage: \d+\.\d%", text)
    colours = np.asarray(Image.open("nextview-plan.png").convert("RGB")).reshape(-1, 3)
    assert (colours == (0xE8, 0x34, 0x0C)).all(1).sum() > 100  # missing surface
    flags = shlex.split(text.partition("Suggested target:")[2].splitlines()[0])
    np.testing.assert_allclose(run(tum, "--json", *flags)["target"]["center"], scan.CENTER, atol=0.04)


def test_the_best_view_is_of_the_unseen_side(run, tum):
    plan = run(tum, "--json", *BOX)
    seen_from = scan.POSES[:, :3, 3].mean(0) - scan.CENTER
    assert (positions(plan)[0] - scan.CENTER)[:2] @ seen_from[:2] < 0
    assert len(np.unique(positions(plan), axis=0)) == 5


def test_coverage_and_status_follow_the_tolerance_and_the_goal(run, tum):
    tight = run(tum, "--json", *BOX, "--rank-by", "coverage")
    assert tight["status"] == "SCANNING" and 0.3 < tight["coverage"] < 0.9
    assert tight["views"][0]["coverage_gain"] == max(view["coverage_gain"] for view in tight["views"]) > 0.1
    loose = run(tum, "--json", *BOX, "--tolerance", 0.08, "--coverage-goal", 0.3)
    assert loose["coverage"] > tight["coverage"] and loose["status"] in ("COMPLETE", "EXHAUSTED")


def test_avoiding_unseen_space_leaves_only_clear_places(run, tum):
    words = [tum, "--json", *BOX, "--clearance", 0.05, "--top-k", 20]
    assert "unseen" in {view["place"] for view in run(*words)["views"]}
    assert {view["place"] for view in run(*words, "--avoid-unseen")["views"]} == {"clear"}


def test_a_label_picks_the_target_from_the_masks(run, tmp_path):
    plan = run(layouts.write_bop(tmp_path), "--json", "--label", 7)
    assert plan["target"]["label"] == 7 and plan["coverage"] > 0.3
    np.testing.assert_allclose(plan["target"]["center"], scan.CENTER, atol=0.04)
    np.testing.assert_allclose(plan["target"]["extents"], scan.HIGH - scan.LOW, atol=0.12)
    assert "Other labels in the masks: 3, 7" in refusal(run, tmp_path, "--label", 2)


def test_a_saved_scene_is_planned_on_with_its_labels_and_up(run, address, tmp_path):
    poses, camera = scan.Y_UP_FROM_Z_UP @ scan.POSES, Intrinsics(160, 120, *layouts.PINHOLE)
    with Client(address) as client, client.open_scene(up=(0, 1, 0)) as scene:
        scene.observe_points(scan.cloud(0), poses[0])
        for depth, pose, mask in zip(scan.DEPTHS, poses, scan.CRATE_MASKS, strict=True):
            scene.observe((1000 * depth).astype(np.uint16), pose, camera, depth_unit_m=0.001, labels=mask)
        scene.save(tmp_path / "crate.scene")
    plan = run("crate.scene", "--json", "--label", 1)
    assert (plan["frames"], plan["up"]) == (6, [0, 1, 0]) and plan["coverage"] > 0.3
    np.testing.assert_allclose(plan["target"]["center"], scan.Y_UP_FROM_Z_UP[:3, :3] @ scan.CENTER, atol=0.04)
    assert "as it is" in refusal(run, "crate.scene", "--frames", ":2")
    assert "keeps its own" in refusal(run, "crate.scene", "--label", 1, "--up", "z")


def test_views_keep_their_clearance_and_their_step(run, tum):
    plan = run(tum, "--json", *BOX, "--clearance", 0.5, "--max-step", 1.5, "--horizon", 2, "--check-paths")
    assert (positions(plan)[:, 2] > 0.48).all()
    assert (np.linalg.norm(positions(plan) - scan.POSES[-1, :3, 3], axis=1) <= 1.501).all()
    assert "blocked" not in {view["straight_move"] for view in plan["views"]}


@pytest.mark.parametrize("write", [scan.write_arkit, scan.write_colmap])
def test_worlds_whose_up_is_y_need_no_flags(run, tmp_path, write):
    plan = run(write(tmp_path), "--json")
    assert plan["up"][1] > 0.99
    assert (positions(plan)[:, 1] > 0.2).all()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--box", *scan.HIGH, *scan.LOW], "low corner"),
        (["--frames", "3"], "START:STOP"),
        (["--frames", "9:"], "no usable frame"),
        ([*BOX, "--axes", "ros"], "do not show one scene"),
        ([*BOX, "--depth-unit", 0.001], "--depth-unit"),
        (["--box", 1, 2, 5, 2, 3, 6], "holds no reading"),
        (["--min-depth", 2, "--max-depth", 1], "--min-depth"),
        (["--label", 1], "needs masks"),
        (["--rank-by", "coverage", "--horizon", 2], "--horizon"),
        (["--near", 1, 2, 5], "--near: nothing was seen"),
        (["--near", 1, 2, 0.5, *BOX], "neither --box"),
        (["--mesh", "crate.obj"], "--mesh"),
        (["--budget", 3], "needs --route"),
        (["--up", "sky"], "--up"),
        (["--picture", "missing/plan.png"], "--picture"),
        ([*BOX, "--clearance", 9], "128 within clearance"),
    ],
)
def test_bad_flags_are_named(run, tum, words, message):
    with pytest.raises(InvalidInput, match=message):
        run(tum, *words)


def write_poses(folder, poses):
    rows = [[scan.START_S + time, *scan.seven(pose)] for time, pose in zip(scan.TIMES, poses, strict=True)]
    np.savetxt(folder / "groundtruth.txt", rows, "%.6f")


def refusal(run, *words):
    with pytest.raises(InvalidInput) as error:
        run(*words)
    assert "check" not in str(error.value).replace("Check", "") and "conventions." not in str(error.value)
    return str(error.value)


@pytest.mark.parametrize(
    ("spoil", "per_metre", "words", "advice"),
    [
        (conventions.to_opengl, 5000, [], "--axes opengl"),
        (conventions.to_ros_body, 5000, ["--axes", "opengl"], "--axes ros"),
        (conventions.to_opengl, 5000, ["--frames", ":1", *BOX], "--axes opengl"),
        (np.linalg.inv, 5000, [], "--axes opencv --invert-poses"),
        (lambda poses: poses * ([[1, 1, 1, 1000]] * 3 + [[1] * 4]), 5000, [], "--scale 0.001"),
        (np.array, 1000, [], "--depth-unit 0.001"),
        (np.array, 256, [], "--depth-unit 0.00390625"),
    ],
)
def test_the_flags_that_a_refusal_advises_mend_the_recording(run, tum, spoil, per_metre, words, advice):
    write_poses(tum, spoil(scan.POSES))
    for path, depth in zip(sorted(tum.glob("depth/*")), scan.DEPTHS, strict=True):
        scan.save_depth(path, depth * per_metre)
    assert refusal(run, tum, *words).endswith(f"give {advice}")
    flags = re.match(r"--(\S+) (\S+)( --invert-poses)?", advice)
    name = {"axes": "axes", "scale": "scale", "depth-unit": "depth_unit_m"}[flags[1]]
    options = {name: flags[2] if name == "axes" else float(flags[2]), "invert_poses": bool(flags[3])}
    scan.assert_is_the_scan(read_recording(tum, ReadOptions(**options)))


def test_inverted_poses_are_planned_on_with_their_flag(run, tum):
    expected = positions(run(tum, "--json", *BOX))[0]
    write_poses(tum, np.linalg.inv(scan.POSES))
    np.testing.assert_allclose(positions(run(tum, "--json", *BOX, "--invert-poses"))[0], expected, atol=0.3)


def test_quaternions_in_another_order_are_named(run, tum):
    np.savetxt(
        tum / "groundtruth.txt", np.loadtxt(tum / "groundtruth.txt")[:, [0, 1, 2, 3, 7, 4, 5, 6]], "%.5f"
    )
    assert "x y z qw qx qy qz" in refusal(run, tum)


def test_two_mistakes_at_once_and_poses_that_never_move_are_refused(run, tum):
    assert "No single change" in refusal(run, tum, "--axes", "ros", "--depth-unit", 0.001)
    write_poses(tum, scan.POSES[[0] * 5])
    assert "poses never do" in refusal(run, tum)


def test_a_pose_convention_that_nothing_states_or_shows_is_asked_for(run, tmp_path):
    folder = layouts.write_pose_files(tmp_path)
    words = [folder, "--json", *BOX, "--up", "z", "--intrinsics", *layouts.PINHOLE, "--depth-unit", 0.001]
    assert run(*words)["frames"] == 5
    assert "Give --axes" in refusal(run, *words, "--frames", ":1")
    assert run(*words, "--frames", ":1", "--axes", "opencv")["frames"] == 1


def test_an_unseen_target_is_planned_for_on_request(run, tum):
    assert len(run(tum, "--json", "--box", 1, 2, 5, 2, 3, 6, "--no-check-conventions")["views"]) == 5


@pytest.mark.skipif(not RGBD.is_dir(), reason="the public recordings are not in ../shared/data")
def test_the_chairs_unseen_back_wins(run):
    poses = [
        json.loads(p.read_text())["cameraPoseARFrame"] for p in (RGBD / "arkit_chair").glob("frame_*.json")
    ]
    plan = run(RGBD / "arkit_chair", "--json", "--max-frames", 20)
    seen_from = np.reshape(poses, (-1, 4, 4))[:, :3, 3].mean(0) - plan["target"]["center"]
    assert (positions(plan)[0] - plan["target"]["center"])[::2] @ seen_from[::2] < 0


def test_a_point_gives_the_target_a_route_and_a_mesh(run, tum):
    top = [*scan.CENTER[:2], scan.HIGH[2]]
    plan = run(tum, "--json", "--near", *top, "--route", "route.json", "--budget", 4, "--mesh", "crate.ply")
    np.testing.assert_allclose(plan["target"]["center"], scan.CENTER, atol=0.05)
    route = json.loads(Path("route.json").read_text())
    moves = np.diff([scan.POSES[-1, :3, 3], *positions(route)], axis=0)
    assert np.linalg.norm(moves, axis=1).sum() == pytest.approx(route["length_m"], abs=0.01)
    assert 0 < route["length_m"] <= 4 and route["coverage"] > plan["coverage"]
    np.testing.assert_allclose(trimesh.load("crate.ply").bounds, [scan.LOW, scan.HIGH], atol=0.06)
