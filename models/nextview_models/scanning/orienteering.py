"""An open path that covers the most within a budget: orienteering, with a prize that counts overlap once.

Routing libraries give each stop a fixed prize, which cannot say that. This is large neighbourhood search:
insert stops greedily by gain for their cost, then again and again take some out and fill the path up.
Stop 0 is the start. Shapes: S stops, T targets, W words of 64 bits.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nextview_models.culling.cancellation import IsCancelled, never, poll
from nextview_models.mapping.kernels import kernel
from nextview_models.planning.status import WORTHWHILE_GAIN

# An insertion is worth gain / (detour + a little) ** power. No one power suits all budgets.
_POWERS = 1.0, 0.5, 0.01
_LITTLE = 0.05  # of the usual move
_MOST_ROUNDS, _FEWEST_ROUNDS = 60, 4
_WORK = 1e8  # rounds are fewer where they would read more words than about this
_MOST_REMOVED = 0.4  # of a path, in one round
_NOTICEABLE = 1e-9  # of a path's cost


@dataclass(frozen=True, eq=False)
class Problem:
    sets: np.ndarray  # (S, T, W) uint64: what each stop covers
    bit_coverage: np.ndarray  # (T,) what one bit adds to its target's coverage
    weights: np.ndarray  # (T,)
    cost: np.ndarray  # (S, S) of each move, with the view at its end; +inf for none
    budget: float
    most_stops: int  # after the start

    def gains(self, path: np.ndarray) -> np.ndarray:
        """(T,) the coverage that the path adds to each target."""
        return np.unpackbits(self._covered(path).view(np.uint8), 1).sum(1) * self.bit_coverage

    def cost_of(self, path: np.ndarray) -> float:
        return float(self.cost[path[:-1], path[1:]].sum())

    def has_worthwhile_stop(self, path: np.ndarray) -> bool:
        covered = self._covered(path)
        return any(_added(sets, covered, *self._bit_values)[1] >= WORTHWHILE_GAIN for sets in self.sets)

    def extended(self, path: np.ndarray, budget: float, power: float = 1.0) -> np.ndarray | None:
        """With the one more stop that is best, or None if no worthwhile one fits."""
        detours, places = _cheapest_insertions(self.cost, path)
        fits = np.isfinite(detours) & (detours <= budget - self.cost_of(path))
        prices = np.where(fits, (np.maximum(detours, 0) + self._little) ** power, np.inf)
        stop = _best_buy(self.sets, self._covered(path), *self._bit_values, self._alone, prices)
        return np.concatenate([path[: places[stop]], [stop], path[places[stop] :]]) if stop else None

    def _covered(self, path: np.ndarray) -> np.ndarray:
        return np.bitwise_or.reduce(self.sets[path])

    @cached_property
    def _bit_values(self) -> tuple[np.ndarray, np.ndarray]:
        """With the weights, and without: a light target is still worth a view when there is time for it."""
        return self.bit_coverage * self.weights, self.bit_coverage * (self.weights > 0)

    @cached_property
    def _alone(self) -> np.ndarray:
        nothing = np.zeros_like(self.sets[0])
        return np.array([_added(sets, nothing, *self._bit_values)[0] for sets in self.sets])

    @cached_property
    def _little(self) -> float:
        moves = self.cost[0][np.isfinite(self.cost[0]) & (self.cost[0] > 0)]
        return _LITTLE * float(np.median(moves)) if len(moves) else 1.0


def solve(problem: Problem, cancelled: IsCancelled = never) -> np.ndarray:
    """The stops in order, from 0. The same problem gives the same path."""

    def merit(path: np.ndarray) -> tuple[float, float]:
        return float(problem.gains(path) @ problem.weights), -problem.cost_of(path)

    # With no budget, a detour only settles ties.
    powers = _POWERS if math.isfinite(problem.budget) else _POWERS[-1:]
    best = max((_filled(problem, np.zeros(1, np.int64), power, cancelled) for power in powers), key=merit)
    if len(best) == 1 or (len(best) <= problem.most_stops and not problem.has_worthwhile_stop(best)):
        return best
    rng, best_merit = np.random.default_rng(0), merit(best)
    rounds = np.clip(_WORK / (problem.sets.size * len(best) * _MOST_REMOVED), _FEWEST_ROUNDS, _MOST_ROUNDS)
    for turn in range(int(rounds)):
        path = _without_some(best, rng)
        # Where moves break the triangle inequality, leaving a stop out can cost more.
        if (cost := problem.cost_of(path)) <= problem.budget and math.isfinite(cost):
            path = _filled(problem, path, powers[turn % len(powers)], cancelled)
            if (found := merit(path)) > best_merit:
                best, best_merit = path, found
    return best


def warm_up() -> None:
    """Loads the kernels, so that the first route does not wait for them."""
    sets = np.arange(3, dtype=np.uint64).reshape(3, 1, 1)
    solve(Problem(sets, np.ones(1), np.ones(1), np.ones((3, 3)), budget=1.0, most_stops=2))


def _filled(problem: Problem, path: np.ndarray, power: float, cancelled: IsCancelled) -> np.ndarray:
    while True:
        poll(cancelled)
        longer = problem.extended(path, problem.budget, power) if len(path) <= problem.most_stops else None
        if longer is not None:
            path = longer
        elif not _shorten(problem.cost, path, _NOTICEABLE * problem.cost_of(path)):
            return path


def _without_some(path: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Less a run of stops, which can free a long detour, or as many scattered ones."""
    stops = len(path) - 1
    count = rng.integers(1, min(max(2, math.ceil(_MOST_REMOVED * stops)), stops) + 1)
    run = rng.integers(stops - count + 1) + np.arange(count)
    return np.delete(path, 1 + (run if rng.random() < 0.5 else rng.permutation(stops)[:count]))


@kernel
def _count_bits(word: np.uint64) -> np.uint64:
    """The usual parallel sum, which the compiler turns into the processor's own instruction."""
    word -= (word >> np.uint64(1)) & np.uint64(0x5555555555555555)
    word = (word & np.uint64(0x3333333333333333)) + ((word >> np.uint64(2)) & np.uint64(0x3333333333333333))
    word = (word + (word >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return (word * np.uint64(0x0101010101010101)) >> np.uint64(56)


@kernel
def _added(
    sets: np.ndarray, covered: np.ndarray, weighted: np.ndarray, plain: np.ndarray
) -> tuple[float, float]:
    """What one stop's (T, W) sets add to those covered, by each of two values of a bit."""
    weighted_sum = plain_sum = 0.0
    for target in range(len(sets)):
        bits = np.uint64(0)
        for word in range(sets.shape[1]):
            bits += _count_bits(sets[target, word] & ~covered[target, word])
        weighted_sum += bits * weighted[target]
        plain_sum += bits * plain[target]
    return weighted_sum, plain_sum


@kernel
def _best_buy(
    sets: np.ndarray,
    covered: np.ndarray,
    weighted: np.ndarray,
    plain: np.ndarray,
    alone: np.ndarray,
    prices: np.ndarray,
) -> int:
    """The worthwhile stop with most gain for its price, or 0."""
    best, best_ratio = 0, 0.0
    for stop in range(len(sets)):
        # A stop never adds more than it would alone, which rules most out unread.
        if alone[stop] / prices[stop] > best_ratio:
            gain, plain_gain = _added(sets[stop], covered, weighted, plain)
            if plain_gain >= WORTHWHILE_GAIN and gain / prices[stop] > best_ratio:
                best, best_ratio = stop, gain / prices[stop]
    return best


@kernel
def _cheapest_insertions(cost: np.ndarray, path: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each stop: the least that it adds to the path's cost, and at which place."""
    detours, places = np.empty(len(cost)), np.empty(len(cost), np.int64)
    for stop in range(len(cost)):
        detours[stop], places[stop] = cost[path[-1], stop], len(path)
        for place in range(1, len(path)):
            before, after = path[place - 1], path[place]
            detour = cost[before, stop] + cost[stop, after] - cost[before, after]
            if detour < detours[stop]:
                detours[stop], places[stop] = detour, place
    return detours, places


@kernel
def _shorten(cost: np.ndarray, path: np.ndarray, least_saving: float) -> bool:
    """2-opt, in place: reverses each stretch that is cheaper backwards. Says whether there was any."""
    shortened = False
    for first in range(1, len(path) - 1):
        forwards = backwards = 0.0  # along the stretch, as a move may cost more one way
        for last in range(first + 1, len(path)):
            forwards += cost[path[last - 1], path[last]]
            backwards += cost[path[last], path[last - 1]]
            now, turned = cost[path[first - 1], path[first]], cost[path[first - 1], path[last]]
            if last + 1 < len(path):
                now += cost[path[last], path[last + 1]]
                turned += cost[path[first], path[last + 1]]
            if turned + backwards < now + forwards - least_saving:
                for step in range((last - first + 1) // 2):
                    path[first + step], path[last - step] = path[last - step], path[first + step]
                shortened = True
                break
    return shortened
