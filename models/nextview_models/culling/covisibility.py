"""What landmark ids add to a cull: a graph that must not split, and the landmarks that a cull would lose.

Two alive views are linked when they share at least `min_shared` landmarks. Views are numbered as the
columns of the swept kernel were at the start of the cull.
"""

from typing import NamedTuple

import numpy as np

from nextview_models.culling.features import Landmarks
from nextview_models.culling.state import compiled

_WORD = 64  # views in each word of a bit set


class Covisibility(NamedTuple):
    """Each of the two parts is empty where a cull does not need it."""

    links: np.ndarray  # (A, words) uint64: the bit set of each view's alive neighbours
    is_cut: np.ndarray  # (A,) bool: known to be a cut vertex, whose removal would split the graph

    seen: np.ndarray  # the landmarks of one view after another, numbered from 0
    starts: np.ndarray  # (A + 1,) where each view's begin in `seen`
    observers: np.ndarray  # by landmark: how many alive views see it
    observer_sum: np.ndarray  # by landmark: the sum of those views' numbers, which names the last one left
    sole: np.ndarray  # (A,) how many landmarks no other alive view sees

    @classmethod
    def none(cls) -> "Covisibility":
        return cls(np.zeros((0, 0), np.uint64), np.zeros(0, bool), *np.zeros((5, 0), np.int64))

    def with_links(
        self, alive: Landmarks, cosines: np.ndarray, rows: np.ndarray, min_shared: int
    ) -> "Covisibility":
        """`cosines` are uncentred, and read above the diagonal. View i is their row and column `rows[i]`."""
        links = np.zeros((len(alive), -(-len(alive) // _WORD)), np.uint64)
        _link(cosines, np.argsort(rows), np.sqrt(alive.sizes()), float(min_shared), links)
        return self._replace(links=links, is_cut=np.zeros(len(alive), bool))

    def with_observers(self, alive: Landmarks) -> "Covisibility":
        _, seen, observers = np.unique(alive.observed(), return_inverse=True, return_counts=True)
        sizes = alive.sizes()
        observer = np.repeat(np.arange(len(alive)), sizes)
        return self._replace(
            seen=seen,
            starts=np.r_[0, sizes.cumsum()],
            observers=observers,
            observer_sum=np.bincount(seen, observer).astype(np.int64),
            sole=np.bincount(observer[observers[seen] == 1], minlength=len(alive)),
        )

    def without_links(self) -> "Covisibility":
        none = self.none()
        return self._replace(links=none.links, is_cut=none.is_cut)

    def fork(self) -> "Covisibility":
        return Covisibility(*(array.copy() for array in self))


@compiled
def would_split(graph: Covisibility, view: int) -> bool:
    """Searches from one of the view's neighbours, around the view, until it has met all the others."""
    links = graph.links
    if not len(links):
        return False
    reached, queue = np.zeros(links.shape[1], np.uint64), np.empty(len(links), np.int64)
    if _list_views(links[view], queue, 0) < 2:
        return False
    _set_bit(reached, view)
    _set_bit(reached, queue[0])
    done, queued, fresh = 0, 1, np.empty_like(reached)
    while done < queued:
        all_met = True
        for word in range(len(reached)):
            fresh[word] = links[queue[done], word] & ~reached[word]
            reached[word] |= fresh[word]
            all_met &= not links[view, word] & ~reached[word]
        if all_met:
            return False
        done, queued = done + 1, _list_views(fresh, queue, queued)
    graph.is_cut[view] = True
    return True


@compiled
def drop_view(graph: Covisibility, view: int) -> None:
    if len(graph.links):
        neighbours = np.empty(len(graph.links), np.int64)
        for other in neighbours[: _list_views(graph.links[view], neighbours, 0)]:
            graph.links[other, view // _WORD] &= ~_bit(view)
            # A cut vertex stays one until all of one side has gone, and the last of those is its neighbour.
            graph.is_cut[other] = False
    if len(graph.sole):
        for landmark in graph.seen[graph.starts[view] : graph.starts[view + 1]]:
            graph.observers[landmark] -= 1
            graph.observer_sum[landmark] -= view
            if graph.observers[landmark] == 1:
                graph.sole[graph.observer_sum[landmark]] += 1


@compiled
def _link(
    cosines: np.ndarray, views: np.ndarray, lengths: np.ndarray, min_shared: float, links: np.ndarray
) -> None:
    """A cosine times the two lengths is the number of shared landmarks, up to rounding."""
    for row, a in enumerate(views):
        for column in range(row + 1, len(views)):
            b = views[column]
            if cosines[row, column] * lengths[a] * lengths[b] > min_shared - 0.5:
                _set_bit(links[a], b)
                _set_bit(links[b], a)


@compiled
def _list_views(bits: np.ndarray, out: np.ndarray, count: int) -> int:
    """Appends the members of a bit set to the first `count` entries of `out`, and returns the new count."""
    for word in range(len(bits)):
        if bits[word]:
            for view in range(word * _WORD, (word + 1) * _WORD):
                if bits[word] & _bit(view):
                    out[count] = view
                    count += 1
    return count


@compiled
def _set_bit(bits: np.ndarray, view: int) -> None:
    bits[view // _WORD] |= _bit(view)


@compiled
def _bit(view: int) -> np.uint64:
    return np.uint64(1) << np.uint64(view % _WORD)
