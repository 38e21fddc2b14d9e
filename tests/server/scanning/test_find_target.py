import numpy as np
import pytest
from scipy import ndimage
from tests.server.scanning.blocks import CAMERA, CRATE, World, corners_of, looking, orbit

from nextview_client import AsyncClient, Intrinsics, InvalidRequest

TOP = (0.05, 0, 0.3)
TOUCHING = ((0.2, -0.1, 0), (0.5, 0.1, 0.2))


def same(a, b):
    return all(np.array_equal(x, y) for x, y in zip(vars(a).values(), vars(b).values(), strict=True))


@pytest.mark.parametrize("click", [TOP, (0.2, 0, 0.03), (0, 0, 0.15)], ids=["top", "foot", "inside"])
def test_a_click_gives_the_object_without_its_floor_or_neighbour(client, click):
    scene = World(CRATE, ((-0.2, 0.3, 0), (0.2, 0.5, 0.2))).show(client.open_scene(), orbit(4))
    target = scene.find_target(near_m=click)
    np.testing.assert_allclose(corners_of(target), CRATE, atol=0.04)
    assert target.label is None


def test_a_click_into_a_thin_tray_gives_the_tray(client):
    rim = [((x, -0.2, 0), (x + 0.02, 0.2, 0.06)) for x in (-0.2, 0.18)]
    rim += [((-0.2, y, 0), (0.2, y + 0.02, 0.06)) for y in (-0.2, 0.18)]
    target = World(*rim).show(client.open_scene(), orbit(2)).find_target(near_m=(0, 0, 0.001))
    np.testing.assert_allclose(corners_of(target), [(-0.2, -0.2, 0), (0.2, 0.2, 0.06)], atol=0.04)


def test_a_coarse_camera_finds_the_whole_object(client):
    world = World(CRATE, camera=Intrinsics(40, 30, 32.0, 32.0, 19.5, 14.5))
    target = world.show(client.open_scene(), orbit(3)).find_target(near_m=TOP)
    np.testing.assert_allclose(corners_of(target), CRATE, atol=0.08)


def test_the_box_allows_for_the_side_that_was_not_seen(client):
    scene = World(CRATE).show(client.open_scene(), [looking((0, -1.2, 0.25))])  # shows one face alone
    low, high = corners_of(scene.find_target(near_m=(0, -0.15, 0.2)))
    assert (low <= CRATE[0]).all() and high[1] > 0.1 and (high < np.add(CRATE[1], 0.1)).all()


def test_the_box_grows_with_what_is_seen_and_otherwise_holds_still(client):
    long = ((-0.1, -0.15, 0), (0.1, 0.45, 0.3))
    world, click = World(long), (0, -0.15, 0.2)
    scene = world.show(client.open_scene(), [looking((0, -1.2, 0.25))])
    first = scene.find_target(near_m=click)
    grown = world.show(scene, orbit(3, radius=1.2)).find_target(near_m=click)
    assert corners_of(first)[1, 1] < 0.2 and corners_of(grown)[1, 1] >= 0.45
    assert (corners_of(grown)[0] <= corners_of(first)[0] + 1e-9).all()
    for pose in orbit(4, height=1.1):
        assert same(world.show(scene, [pose]).find_target(near_m=click), grown)


def test_labels_part_objects_that_touch_even_if_masks_spill_over(client):
    world, scene = World(CRATE, TOUCHING), client.open_scene()
    for pose in orbit(4):
        depth, labels = world.image(pose)
        scene.observe(depth, pose, CAMERA, labels=np.where(ndimage.maximum_filter(labels == 1, 3), 1, labels))
    target = scene.find_target(label=1)
    np.testing.assert_allclose(corners_of(target), CRATE, atol=0.05)
    assert target.label == 1 and same(scene.find_target(near_m=TOP), target)
    np.testing.assert_allclose(corners_of(scene.find_target(label=2)), TOUCHING, atol=0.05)


def test_the_box_follows_an_object_that_was_moved(client):
    scene = World(CRATE).show(client.open_scene(), orbit(3, 1.2, 1.5), labelled=True)
    scene.find_target(label=1)
    moved = np.add(CRATE, (0, 0.6, 0))
    World(moved).show(scene, orbit(5, 1.2, 1.5), labelled=True)
    np.testing.assert_allclose(corners_of(scene.find_target(label=1)), moved, atol=0.06)


def test_a_thing_on_a_small_table_comes_without_it_and_a_chair_keeps_its_seat(client):
    leg, board = ((-0.05, -0.05, 0), (0.05, 0.05, 0.3)), ((-0.25, -0.25, 0.3), (0.25, 0.25, 0.33))
    mug, back = ((0, 0, 0.33), (0.1, 0.1, 0.45)), ((-0.25, 0.21, 0.33), (0.25, 0.25, 0.7))
    poses = orbit(4, 1.1, 1.3)
    found = World(leg, board, mug).show(client.open_scene(), poses).find_target(near_m=(0.05, 0.05, 0.45))
    np.testing.assert_allclose(corners_of(found), mug, atol=0.03)
    found = World(leg, board, back).show(client.open_scene(), poses).find_target(near_m=(0, 0.21, 0.6))
    np.testing.assert_allclose(corners_of(found), [(-0.25, -0.25, 0), (0.25, 0.25, 0.7)], atol=0.07)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"near_m": (0, 0, 2)}, "nothing was seen at"),
        ({"near_m": (0.4, -0.3, 0)}, "no object stands out"),
        ({"near_m": (0, 0, np.nan)}, "NaN"),
        ({"near_m": (0, 0)}, "near_m: expected shape"),
        ({"label": 5}, "has the label 5. Other labels: 1"),
        ({"label": 0}, "no object's label"),
        ({"label": 1, "near_m": TOP}, "either"),
        ({}, "either"),
    ],
)
def test_bad_input_is_named(client, arguments, cause):
    scene = World(CRATE).show(client.open_scene(), orbit(2), labelled=True)
    with pytest.raises(InvalidRequest, match=cause):
        scene.find_target(**arguments)


async def test_the_asyncio_client_has_the_whole_loop(address):
    async with AsyncClient(address) as client, client.open_scene() as scene:
        with pytest.raises(InvalidRequest, match="no reading yet"):
            await scene.find_target(near_m=TOP)
        (pose,) = orbit(1)
        await scene.observe(World(CRATE).image(pose)[0], pose, CAMERA)
        target = await scene.find_target(near_m=TOP)
        route = await scene.plan_route(target, await scene.propose(target, 16), max_views=2)
        assert len(route.rows) == 2 and len((await scene.surface(target)).faces) > 1000
