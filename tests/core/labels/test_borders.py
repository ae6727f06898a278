import numpy as np
import pytest
from scipy.special import xlogy
from scipy.stats import norm

from scrobust._core import constants
from scrobust._core.labels import proposals, valley
from scrobust._core.labels.cells import Cells, leading_components
from scrobust._core.labels.cluster import Cluster
from scrobust._core.labels.discriminant import Positions, best_threshold, fit_line, place, project
from scrobust._core.labels.steps import Steps
from scrobust._core.settings import Settings
from simulate import types, uneven


def cells_of(points):
    return Cells.of(points.astype(np.float32), Settings())


def sides(values, border=0.5):
    values = values.astype(np.float32)
    return Positions(values[values <= border], values[values > border], 0.0)


def ridge_regression(points, target, ridge):
    design = np.column_stack([points, np.ones(len(points))])
    return np.linalg.solve(design.T @ design + np.diag(np.r_[np.full(points.shape[1], ridge), 0]), design.T @ target)


def test_sums_of_merged_clusters_are_those_of_their_cells():
    data = cells_of(uneven(90, 5, 0) + 100)
    merged = Cluster.of(data, np.arange(30)) + Cluster.of(data, np.arange(30, 90))
    np.testing.assert_allclose(merged.mean, data.points.mean(axis=0, dtype=float))
    np.testing.assert_allclose(merged.scatter, 89 * np.cov(data.points.T), atol=1e-3)
    assert merged == Cluster.of(data, np.arange(90)[::-1].copy()) != Cluster.of(data, np.arange(89))


def test_positions_are_close_to_refitting_without_each_cell():
    points, truth = types((50, 30), d=20, distance=4)
    data = cells_of(points)
    side = data.from_rows(truth) == 1
    first, second = (Cluster.of(data, np.flatnonzero(mask)) for mask in (~side, side))
    target, ridge = np.where(side, 1 / 30, -1 / 50), constants.RIDGE * (first.scatter + second.scatter).trace() / 80
    line = fit_line(data, first, second)
    np.testing.assert_allclose(line.direction, ridge_regression(data.points, target, ridge)[:-1], atol=1e-6)
    np.testing.assert_allclose(
        project(data.points, first.cells, line.origin, line.direction),
        (data.points[~side] - line.origin) @ line.direction,
        atol=1e-6,
    )

    others = ~np.eye(80, dtype=bool)
    literal = np.array(
        [
            np.r_[data.points[i], 1] @ ridge_regression(data.points[others[i]], target[others[i]], ridge)
            for i in range(80)
        ]
    )
    literal = (literal - np.median(literal[~side])) / (np.median(literal[side]) - np.median(literal[~side]))
    placed = place(data, line, first, second, 0, 0)
    assert np.abs(np.r_[placed.first - literal[~side], placed.second - literal[side]]).mean() < 0.03

    centred = data.points - data.points.mean(axis=0)
    whitened = (centred @ np.linalg.inv(np.linalg.cholesky(centred.T @ centred + ridge * np.eye(20))).T).astype("f4")
    exact = proposals._refit(whitened, np.square(whitened).sum(axis=1) + np.float32(1 / 80), side)[1]
    assert np.corrcoef(exact, literal)[0, 1] > 0.99999


def test_best_threshold_is_that_of_two_means():
    values = np.sort(np.random.default_rng(0).gamma(2, size=60))
    within = [values[:k].var() * k + values[k:].var() * (60 - k) for k in range(5, 56)]
    assert best_threshold(values - values.mean(), 5) + values.mean() == pytest.approx(values[4 + np.argmin(within)])


@pytest.mark.parametrize("sd", [0.15, 0.25])
def test_density_of_the_valley_between_two_gaussians(sd):
    bell = norm.ppf((np.arange(5000) + 0.5) / 5000, scale=sd)
    grid = np.linspace(0, 1, 101)
    curve = sum(norm.pdf(grid, centre, np.hypot(sd, valley.BANDWIDTH)) for centre in (0, 1))
    found = valley.find_valley(sides(np.r_[bell, bell + 1]))
    assert found.density == pytest.approx(curve[50] / curve.max(), abs=0.01)


def test_dip_is_the_best_binomial_test_over_all_windows():
    # Cells at the middles of bins are not shared between them.
    bins = np.random.default_rng(0).choice(
        np.arange(-4, 20), 300, p=(w := np.abs(np.arange(-4, 20) - 8.0) + 2) / w.sum()
    )

    def z(window, flank):
        counts, widths = np.array([np.isin(bins, one).sum() for one in (window, flank)]), np.r_[len(window), len(flank)]
        expected = counts.sum() * widths / widths.sum()
        return np.sqrt(2 * xlogy(counts, counts / expected).sum()) if counts[0] < expected[0] else 0

    literal = max(
        min(
            max(z(range(low, high), range(-reach, min(reach, low))) for reach in range(1, 5)),
            max(z(range(low, high), range(max(16 - reach, high), 16 + reach)) for reach in range(1, 5)),
        )
        for low in range(1, 14)
        for high in range(low + 2, 16)
    )
    assert valley.find_valley(sides((bins + 0.5) / 16)).dip == pytest.approx(literal, abs=1e-3)


def test_a_bell_has_no_shoulder_and_a_flat_tail_has_no_dip():
    quantiles = (np.arange(4000) + 0.5) / 4000
    bell = valley.find_valley(sides(norm.ppf(quantiles, 0.5, 0.7)))
    assert (bell.density, bell.dip, bell.shoulder) == (1, 0, 0)
    tail = valley.find_valley(sides(np.r_[norm.ppf(quantiles, 0, 0.15), 2 * quantiles[::4]]))
    assert tail.dip < 1 < 10 < tail.shoulder


def test_a_gap_no_wider_than_the_blur_shows_nothing():
    lattice = sides(np.repeat([0.0, 1.0], 500))
    assert valley.find_valley(lattice).dip > 20
    assert valley.find_valley(lattice._replace(blur=0.5)).dip < 1


def test_steps_of_continuous_rounded_and_undetected_values():
    values = np.random.default_rng(0).standard_normal((500, 4))
    assert Steps.of(values) is None
    values[:, 1] = (2 * values[:, 1]).round() / 2
    values[:, 2] = np.where(np.arange(500) < 100, 0, 3 + 0.5 * values[:, 2])
    values[:, 3] = 40 - values[:, 2]  # as cycles, where the highest value means undetected
    steps = Steps.of(values)
    np.testing.assert_array_equal(steps.floor[[0, 2, 3]], [np.nan, 0, 40])
    sizes = steps.sizes(500, values.mean(axis=0), 500 * values.var(axis=0), np.array([0, 0, 100, 100]))
    detected = values[100:, 2]
    np.testing.assert_allclose(sizes, [0, 0.5, *[detected.mean() - detected.std()] * 2])


@pytest.mark.parametrize("copies", [3, 30])
def test_copies_count_once_and_outliers_not_at_all(copies):
    rng = np.random.default_rng(0)
    points = np.vstack([rng.standard_normal((100, 10)).repeat(copies, axis=0), np.full((1, 10), 500)])
    data = cells_of(points + 1e-5 * rng.standard_normal(points.shape))
    assert len(data) == 100
    assert data.of_row[-1] == -1
    np.testing.assert_allclose(data.points[data.of_row[:-1]], points[:-1], atol=1e-3)


def test_wide_data_keep_the_components_above_noise():
    rng = np.random.default_rng(0)
    signal = 5 * rng.standard_normal((400, 30)) @ np.linalg.qr(rng.standard_normal((300, 30)))[0].T
    reduced = leading_components(signal + rng.standard_normal((400, 300)), 0)
    assert 25 < reduced.shape[1] <= 30
    assert leading_components(rng.standard_normal((400, 300)), 0).shape[1] == constants.MIN_COMPONENTS
