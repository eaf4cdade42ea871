import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from listenstick.errors import InputError
from listenstick_lab.optimisers import METHODS, Range, fittest_neighbours, minimise

SQUARE = [Range(-100, 100)] * 2
every_method = pytest.mark.parametrize("method", METHODS)


def shifted(point):
    """Away from the origin, which several of the searches favour."""
    return math.dist(point, (60, -35)) ** 2


def median_value(method, fitness=shifted):
    return np.median([minimise(fitness, SQUARE, method=method, seed=s).value for s in range(7)])


@pytest.mark.parametrize(
    ("method", "most"),
    {"rwoa": 0.05, "woa": 0.05, "pso": 0.01, "ga": 0.05, "cuckoo": 1, "aquila": 5}.items(),
)
def test_a_shifted_sphere_is_solved_better_than_by_chance(method, most):
    assert median_value(method) < most


def test_random_search_does_as_chance_predicts():
    # The nearest of n uniform points has a median squared distance of area·ln 2 / (π·n).
    assert 1 / 3 < median_value("random") / (200**2 * math.log(2) / (math.pi * 1020)) < 3


@pytest.mark.parametrize("method", ["aquila", "seagull"])
def test_these_favour_the_origin(method):
    assert median_value(method, lambda p: math.hypot(*p) ** 2) < median_value(method) / 100


@every_method
def test_points_are_in_range_on_their_grid_and_tried_once(method):
    tried = []

    def fitness(point):
        tried.append(point)
        return abs(point[0] - 5) + abs(point[1] - 900) / 1000

    ranges = [Range(3, 8, step=1), Range(500, 2000), Range(7, 7)]
    found = minimise(fitness, ranges, method=method, seed=1, population=8, iterations=10)
    assert len(set(tried)) == len(tried) == found.evaluations
    assert all(k in range(3, 9) and 500 <= alpha <= 2000 and c == 7 for k, alpha, c in tried)
    assert found.point[0] == 5
    assert found.value == found.history[-1] == min(map(fitness, tried[:])) == fitness(found.point)
    assert len(found.history) == 11
    assert list(found.history) == sorted(found.history, reverse=True)


@every_method
def test_the_seed_alone_decides(method):
    def search(seed, **more):
        return minimise(shifted, SQUARE, method=method, seed=seed, iterations=5, **more)

    with ThreadPoolExecutor(3) as pool:
        assert search(1, mapper=pool.map) == search(1) != search(2)


@every_method
def test_nan_counts_as_worst(method):
    found = minimise(lambda p: p[0] if p[0] > 0 else math.nan, SQUARE, method=method, seed=0)
    assert 0 < found.value < 5


def test_a_search_ends_once_it_has_enough():
    whole = minimise(shifted, SQUARE, method="pso", seed=0).history
    short = minimise(shifted, SQUARE, method="pso", seed=0, enough=1).history
    assert short == whole[: len(short)]
    assert short[-2] > 1 >= short[-1]


def test_a_whale_follows_the_fittest_within_its_radius():
    # For the first: 1 is nearest and 50 farthest, so the radius is the mean of 2, 3 and 10.
    points = np.array([[0.0], [1], [2], [3], [10], [50]])
    assert fittest_neighbours(points, np.array([0.0, 0, 5, 4, 1, 0]))[0] == 3


def test_senseless_searches_are_refused():
    with pytest.raises(InputError, match="choose from rwoa"):
        minimise(shifted, SQUARE, method="wolf", seed=0)
    with pytest.raises(InputError, match="at least 4"):
        minimise(shifted, SQUARE, method="rwoa", seed=0, population=3)
    with pytest.raises(InputError, match="the lower first"):
        Range(2, 1)
