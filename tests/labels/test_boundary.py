"""The parts of the boundary test, against slow and obvious versions."""

import numpy as np
import pytest
from scipy.stats import norm, poisson

from scrobust._core.labels import boundary, discriminant, valley
from scrobust._core.labels.boundary import BoundaryTest
from scrobust._core.labels.components import N_COMPONENTS, leading_components
from scrobust._core.labels.screen import quick_z
from simulate import types, uneven

WINDOWS = [(low, high) for low in range(2, 13) for high in range(low + valley.NARROWEST, 14)]


def slow_valley_z(position, weight, max_depth, max_dip):
    edges = (np.arange(valley.N_BINS + 1) - 1.5) / valley.STEPS
    count, mass = np.histogram(position, edges)[0], np.histogram(position, edges, weights=weight / weight.max())[0]
    best = 0.0
    for low, high in WINDOWS:
        n_left, n_right = count[:low].sum(), count[high:].sum()
        if not (n_left and n_right):
            continue
        middles = low / 2, (high + valley.N_BINS) / 2
        log_density = np.interp((low + high) / 2, middles, np.log([mass[:low].mean(), mass[high:].mean()]))
        expected, seen = np.exp(log_density) * (high - low), mass[low:high].sum()
        dips = mass[low:high].mean() < max_dip * min(mass[:low].mean(), mass[high:].mean())
        if dips and seen < max_depth * expected and seen + 0.5 < expected:
            pull = np.interp((low + high) / 2, middles, [1, 0])
            reference = 1 / (pull**2 / n_left + (1 - pull) ** 2 / n_right)
            observed, exposure = np.array([seen + 0.5, reference]), np.array([expected, reference])
            best = max(best, observed @ np.log(observed / (exposure * observed.sum() / exposure.sum())))
    return np.sqrt(2 * best)


def make_test(points):
    return BoundaryTest(np.ascontiguousarray(points - points.mean(axis=0), np.float32), 5, 0)


def pvalue(points, second):
    return make_test(points).pvalue(np.flatnonzero(second == 0), np.flatnonzero(second))


def test_the_adjustment_counts_every_window():
    assert len(WINDOWS) == valley.N_WINDOWS


@pytest.mark.parametrize("limits", [(0.3, np.inf), (1.0, np.inf), (1.0, 0.61)])
@pytest.mark.parametrize("weight_ratio", [0.2, 1.0, 3.0])
def test_valley_matches_the_slow_version(rng, weight_ratio, limits):
    found, expected = [], []
    for _ in range(15):
        sizes = rng.integers(5, 200, 2)
        position = rng.normal(np.repeat([0, 1], sizes), np.repeat(rng.uniform(0.05, 0.4, 2), sizes))
        found.append(valley.valley_z(position, sizes[0], weight_ratio, *limits))
        expected.append(slow_valley_z(position, np.repeat([weight_ratio, 1], sizes), *limits))
    assert max(expected) > 5
    np.testing.assert_allclose(found, expected, atol=1e-6)


@pytest.mark.parametrize("slope", [0, 3])
@pytest.mark.parametrize("n", [30, 300])
def test_adjusted_z_is_conservative_for_the_hardest_log_concave_densities(rng, n, slope):
    def draw():
        return (rng.exponential(1 / slope, n) if slope else rng.uniform(0, 1.5, n)) - 0.25

    z = np.array([valley.valley_z(draw(), 1, 1.0, boundary.SHALLOWEST, boundary.DIP) for _ in range(2000)])
    assert z.any()
    assert np.mean(norm.sf(z) * valley.N_WINDOWS <= 0.05) <= 0.05


def test_positions_are_those_of_a_ridge_regression_without_the_cell():
    cells, n_first = uneven(40, 6, seed=0), 15
    cells[:n_first] += 2
    side = np.arange(40) >= n_first
    within = np.vstack([cells[side] - cells[side].mean(axis=0), cells[~side] - cells[~side].mean(axis=0)])
    penalty = np.diag([0] + [discriminant.RIDGE * (within**2).sum() / 40] * 6)
    design = np.column_stack([np.ones(40), cells])

    def predict(fitted):
        return design @ np.linalg.solve(design[fitted].T @ design[fitted] + penalty, design[fitted].T @ side[fitted])

    left_out = np.array([predict(np.arange(40) != cell)[cell] for cell in range(40)])
    low, high = np.median(left_out[~side]), np.median(left_out[side])
    line = discriminant.fit_discriminant(cells, n_first)
    np.testing.assert_allclose(line.position, (left_out - low) / (high - low), atol=1e-9)
    np.testing.assert_allclose(cells @ line.direction + line.offset, (predict(slice(None)) - low) / (high - low))


def test_quick_look_matches_the_slow_version(rng):
    points, _ = types((40, 600), distance=8)
    points = points.astype(np.float32)
    first, second = points[:40].astype(float), points[40::3].astype(float)

    def margins(own, other):
        rest = (own.sum(axis=0) - own) / (len(own) - 1)
        return ((own - other.mean(axis=0)) ** 2).sum(axis=1) - ((own - rest) ** 2).sum(axis=1)

    left, right = -margins(first, second), margins(second, first)
    position = (np.r_[left, right] - left.mean()) / (right.mean() - left.mean())
    shuffle = rng.permutation(640)
    z = quick_z(points[shuffle], np.argsort(shuffle), np.array([[0, 40]]), np.array([[40, 600]]))
    assert z[0] == pytest.approx(slow_valley_z(position, np.repeat([1, 3], [40, 200]), 1.0, np.inf))
    assert z[0] > 5


def test_random_halves_with_more_features_than_cells_show_no_boundary(rng):
    assert min(pvalue(rng.standard_normal((30, 90)), np.arange(30) % 2) for _ in range(50)) > 0.05


def test_pvalue_ignores_the_order_of_sides_and_cells(rng):
    points, truth = types((60, 45), distance=5)
    test, first, second = make_test(points), np.flatnonzero(truth == 0), np.flatnonzero(truth == 1)
    assert 0 < test.pvalue(first, second) < 0.05
    assert test.pvalue(rng.permutation(second), rng.permutation(first)) == pytest.approx(test.pvalue(first, second))


def test_a_faint_valley_stays_unsupported_however_many_cells():
    assert pvalue(*types((20_000, 20_000), d=3, distance=2.8)) == 1
    assert pvalue(*types((20_000, 20_000), d=3, distance=4)) < 1e-10


def test_a_flat_tail_is_no_boundary(monkeypatch, rng):
    points = rng.standard_normal((8000, 10))
    points[:2000, 0] += rng.uniform(0, 8, 2000)
    assert pvalue(points, points[:, 0] > 3) == 1
    monkeypatch.setattr(boundary, "DIP", np.inf)
    assert pvalue(points, points[:, 0] > 3) < 0.05


def test_a_small_part_of_the_data_needs_a_deeper_valley():
    for distance, is_supported in (4, False), (8, True):
        points, truth = types((500, 500, 30_000), d=3, distance=distance)
        assert pvalue(points[:1000], truth[:1000]) < 0.05
        assert (make_test(points).pvalue(np.arange(500), np.arange(500, 1000)) < 0.05) == is_supported


def test_thinning_one_side_opens_no_valley(rng):
    points = rng.standard_normal((30 * boundary.MAX_SAMPLE, 3))
    assert pvalue(points, points[:, 0] > 2) == 1


def test_a_valley_made_by_the_border_alone_fails_the_retest(monkeypatch, rule):
    def n_split():
        clouds = (np.random.default_rng(seed).standard_normal((150, 30)) for seed in range(150))
        return sum(np.nanmin(rule.pvalues(cloud, rule.build(cloud))) <= 0.05 for cloud in clouds)

    with_retests = n_split()
    monkeypatch.setattr(boundary, "RETESTS", 0)
    assert with_retests < n_split()
    assert with_retests <= poisson.ppf(0.95, 150 * 0.02)


def test_wide_data_keep_their_leading_components(rng):
    points = rng.standard_normal((150, 400)) + 3 * rng.standard_normal((150, 5)) @ rng.standard_normal((5, 400))
    scores = leading_components((points + 7).astype(np.float32), rng)
    assert scores.shape == (150, N_COMPONENTS)
    exact = np.linalg.svd(points - points.mean(axis=0), compute_uv=False)
    np.testing.assert_allclose(np.linalg.svd(scores, compute_uv=False)[:5], exact[:5], rtol=1e-3)
