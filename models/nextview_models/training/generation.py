"""Makes a dataset, shard by shard, on this machine's cores or on a Ray cluster."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from nextview_models.errors import InvalidInput
from nextview_models.parallel import map_in_processes
from nextview_models.simulation.meshes import load_shape
from nextview_models.simulation.scene import Scene, training_scene
from nextview_models.storage import write_whole
from nextview_models.training.manifest import claim_folder, fingerprint
from nextview_models.training.shards import encode_shard, read_shard, shard_path

SHARD_SCENES = 20


@dataclass(frozen=True)
class Order:
    """One shard to make. Scene `number` depends only on the seed and its mesh, whoever makes it."""

    numbers: range
    seed: int
    meshes: tuple[Path, ...]  # one a scene, or none for procedural shapes
    y_up: bool


def pending_orders(folder: Path, scenes: int, seed: int, meshes: Sequence[Path], y_up: bool) -> list[Order]:
    """The shards that `folder` still lacks. It must be new, or hold a dataset of the same seed and meshes."""
    settings = {
        "seed": seed,
        "meshes": [path.name for path in meshes],
        "contents of the meshes": fingerprint(meshes),
        "y_up": y_up,
    }
    claim_folder(folder / "dataset.json", settings, work="shard-*")
    orders = []
    for first in range(0, scenes, SHARD_SCENES):
        numbers = range(first, min(first + SHARD_SCENES, scenes))
        path = shard_path(folder, first // SHARD_SCENES)
        if not path.exists() or len(read_shard(path)) < len(numbers):
            chosen = tuple(meshes[n % len(meshes)] for n in numbers) if meshes else ()
            orders.append(Order(numbers, seed, chosen, y_up))
    return orders


def fill_orders(
    folder: Path, orders: Sequence[Order], workers: int, ray_address: str | None = None
) -> Iterator[int]:
    """Writes each shard as it is finished, and yields its number of scenes."""
    paths = {order: shard_path(folder, order.numbers[0] // SHARD_SCENES) for order in orders}
    if ray_address:
        for order, content in _on_ray(orders, ray_address):
            write_whole(paths[order], content)
            yield len(order.numbers)
    elif min(workers, len(orders)) <= 1:
        yield from map(_write_shard, paths.items())
    else:
        # Workers write their own shards. One killed while it sent a shard back would leave the pool waiting.
        yield from map_in_processes(_write_shard, list(paths.items()), workers)


def _make_scene(order: Order, number: int) -> Scene:
    rng = np.random.default_rng([order.seed, number])
    if not order.meshes:
        return training_scene(rng)
    path = order.meshes[number - order.numbers[0]]
    shape = load_shape(path, order.y_up)
    try:
        return training_scene(rng, shape)
    except InvalidInput as error:
        raise InvalidInput(f"{path}: {error}") from None


def _make_shard(order: Order) -> tuple[Order, bytes]:
    with threadpool_limits(1):
        return order, encode_shard([_make_scene(order, n) for n in order.numbers], order.numbers[0])


def _write_shard(task: tuple[Order, Path]) -> int:
    order, path = task
    write_whole(path, _make_shard(order)[1])
    return len(order.numbers)


def _on_ray(orders: Sequence[Order], address: str) -> Iterator[tuple[Order, bytes]]:
    try:
        import ray
    except ImportError:
        raise InvalidInput('--ray needs the extra: pip install ".[ray]"') from None
    with ray.init(address):
        waiting = [ray.remote(_make_shard).remote(order) for order in orders]
        while waiting:
            done, waiting = ray.wait(waiting)
            yield ray.get(done[0])
