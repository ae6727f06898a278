"""The one function that judges two groups of cells."""

import numpy as np
import pytest
from scipy.ndimage import label
from scipy.stats import norm

from scrobust._core.evidence import density_map
from scrobust._core.evidence.judge import Judge
from scrobust._core.labels.cluster import sides_of
from scrobust._core.labels.search import Search
from scrobust._core.settings import Settings


def noisy(rng, *axes):
    points = rng.standard_normal((len(axes[0]), 15))
    points[:, : len(axes)] += np.transpose(axes)
    return points


def verdict_on(points, side, alpha=0.05):
    search = Search.of(points.astype(np.float32), Settings())
    side = search.data.from_rows(side.astype(int))
    return Judge(search, alpha).between(*sides_of(search.data, np.flatnonzero(side == 0), np.flatnonzero(side == 1)))


def arc(rng, turns):
    angle = rng.uniform(-np.pi * turns, np.pi * turns, 600)
    return noisy(rng, 7 * np.sin(angle), 7 * np.cos(angle))


@pytest.mark.parametrize("turns", [0.3, 0.6, 1])
def test_a_cut_through_a_curve_is_a_continuum(turns):
    curves = [arc(np.random.default_rng(seed), turns) for seed in range(5)]
    assert [verdict_on(points, points[:, 0] > 0).verdict for points in curves] == ["continuum"] * 5


def test_the_same_curve_with_a_stretch_missing_has_a_gap():
    points = arc(np.random.default_rng(0), 0.6)
    points = points[np.abs(points[:, 0]) > 2.5]
    assert verdict_on(points, points[:, 0] > 0).verdict == "gap"


@pytest.mark.parametrize(
    ("sizes", "distance", "expected"),
    [((300, 300), 6, "gap"), ((600, 15), 12, "gap"), ((300, 3), 12, "unresolved"), ((300, 300), 0, "none")],
)
def test_two_gaussians(sizes, distance, expected):
    side = np.repeat([0, 1], sizes)
    assert verdict_on(noisy(np.random.default_rng(0), distance * side), side).verdict == expected


def test_a_few_scattered_cells_are_no_evidence_for_a_continuum():
    rng, side = np.random.default_rng(0), np.repeat([0, 1], [400, 12])
    found = verdict_on(noisy(rng, side * rng.uniform(7, 30, 412), side * rng.normal(0, 12, 412)), side)
    assert (found.verdict, found.depth < 0.75) == ("unresolved", True)


def test_halves_of_one_cloud_have_no_boundary():
    points = noisy(np.random.default_rng(0), np.zeros(800))
    found = verdict_on(points, points[:, 0] > 0)
    assert (found.verdict, found.depth) == ("none", 0)
    assert 2 < found.separation < 2.85


def test_alpha_and_the_order_of_the_sides_change_no_number():
    side = np.repeat([0, 1], [200, 100])
    points = noisy(np.random.default_rng(0), 7 * side)
    found = verdict_on(points, side)
    assert verdict_on(points, 1 - side) == pytest.approx(found)
    assert verdict_on(points, side, alpha=found.pval / 2) == found._replace(verdict="unresolved")


def test_identical_cells_and_a_single_feature():
    side = np.repeat([0, 1], 60)
    assert verdict_on(np.eye(3)[side], side).verdict == "gap"
    assert verdict_on(noisy(np.random.default_rng(0), 9 * side)[:, :1], side).verdict == "gap"


@pytest.mark.parametrize("seed", range(5))
def test_the_saddle_is_the_highest_level_at_which_the_cores_are_connected(seed):
    density = np.random.default_rng(seed).random((12, 12))
    start, end = np.zeros((2, 12, 12), bool)
    start[:2, :3], end[-3:, 4] = True, True

    def are_connected(level):
        parts = label(density >= level, np.ones((3, 3)))[0]
        return len(set(parts[start]) & set(parts[end]) - {0}) > 0

    assert density_map._saddle(density, start, end) == max(filter(are_connected, density.ravel()))


def test_the_histogram_keeps_the_cells_number_and_centre():
    x, y = norm.ppf((np.arange(100) + 0.5) / 100, 0.4, 0.2), np.linspace(-1, 0.5, 100)
    grid = np.linspace(-2, 2, 9)
    counts = density_map._histogram(np.r_[x, 5], np.r_[y, 0], grid, grid)
    assert (counts.sum(), counts.sum(axis=1) @ grid, counts.sum(axis=0) @ grid) == pytest.approx(
        (100, x.sum(), y.sum())
    )
