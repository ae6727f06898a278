"""What the default labels find, and what they leave alone."""

import numpy as np
import pytest
from scipy.cluster.hierarchy import linkage
from sklearn.metrics import adjusted_rand_score

from scrobust._core.labels import borders, splits
from scrobust._core.labels.boundary import BoundaryTest
from scrobust._core.points import unit_rows
from simulate import same_partition, types


def ring(rng, n):
    angle = rng.uniform(0, 2 * np.pi, n)
    return 3 * np.column_stack([np.cos(angle), np.sin(angle)])


POPULATIONS = {
    "gaussian": lambda rng, n: rng.standard_normal((n, 20)) * (1 + 4 / np.arange(1, 21)),
    "heavy tails": lambda rng, n: rng.standard_t(5, (n, 1)) * np.eye(20)[0] * 3 + rng.standard_t(5, (n, 20)),
    "gradient": lambda rng, n: rng.standard_normal((n, 20)) + rng.uniform(0, 15, (n, 1)) * np.eye(20)[0],
    "square": lambda rng, n: rng.random((n, 2)),
}
CYCLES = {
    "ring": ring,
    "skewed": lambda rng, n: np.column_stack([3 * rng.lognormal(0, 0.7, n), np.zeros(n)]),
}


@pytest.mark.parametrize("make", POPULATIONS.values(), ids=POPULATIONS)
def test_one_population_is_rarely_split(rule, rng, make):
    split = [rule.labels(make(rng, n)).any() for n in (40, 100, 250, 700) * 20]
    assert np.mean(split) <= 0.05


@pytest.mark.parametrize("method", ["ward", "average", "complete"])
def test_other_trees_are_calibrated_and_find_clear_types(rule, rng, method):
    clouds = [make(rng, n) for make in POPULATIONS.values() for n in (50, 200) * 12]
    assert np.mean([rule.labels(cloud, linkage(cloud, method)).any() for cloud in clouds]) <= 0.05
    points, truth = types()
    assert same_partition(rule.labels(points, linkage(points, method)), truth)


def test_blocks_of_one_cloud_that_touch_at_a_corner_are_not_split(monkeypatch, rule, rng):
    cubes = [rng.random((600, 3)) for _ in range(40)]

    def share_split():
        return np.mean([rule.labels(cube, linkage(cube, "complete")).any() for cube in cubes])

    assert share_split() <= 0.05
    monkeypatch.setattr(splits, "_bridged", lambda *_: [])
    assert share_split() > 0.05


@pytest.mark.parametrize("cycle", [None, *CYCLES])
@pytest.mark.parametrize("n", [300, 3000, 30_000])
def test_three_types_give_three_clusters_at_any_cell_count(rule, rng, n, cycle):
    points, truth = types((n // 2, 3 * n // 10, n // 5))
    if cycle:
        points[:, 3] += rng.uniform(0, 9, n)
        points[:, 4:6] += CYCLES[cycle](rng, n)
    assert same_partition(rule.labels(points), truth)


@pytest.mark.parametrize("size", [25, 80])
def test_fifty_types_give_fifty(rule, size):
    points, truth = types([size] * 50, d=50)
    assert same_partition(rule.labels(points), truth)


def test_thirty_cells_among_thirty_thousand_are_found(rule):
    points, truth = types((15_000, 10_000, 4970, 30), d=20)
    assert same_partition(rule.labels(points), truth)


def test_rare_types_do_not_break_up_a_large_one(rule):
    points, truth = types((6000, 15, 15, 15))
    points[:, -1] *= 4
    assert same_partition(rule.labels(points), truth)


def test_long_types_side_by_side_stay_whole(rule, rng):
    points, truth = types((600, 600, 600), distance=10)
    points[:, -1] += rng.uniform(0, 60, 1800)
    assert adjusted_rand_score(rule.labels(points), truth) > 0.99


def test_close_subtypes_are_found_beside_a_distant_type(rule):
    points, truth = types((300, 300, 300), distance=6)
    points[truth == 2, -1] += 200
    assert adjusted_rand_score(rule.labels(points), truth) > 0.98


def test_borders_are_better_placed_than_wards(rule):
    points, truth = types((400, 400, 400), d=30, distance=4.5)
    assert adjusted_rand_score(rule.labels(points), truth) > 0.9
    assert adjusted_rand_score(rule.labels(points, rule.build(points)), truth) < 0.87


def test_the_second_search_finds_a_boundary_from_mixed_pieces(rule, rng):
    points, truth = types((300, 300), distance=8)
    piece = np.where(rng.random(600) < 0.7, truth, 1 - truth)
    clusters = borders.search_again(BoundaryTest(rule.centred(points), 5, 0), [np.arange(600)], piece)
    assert sorted(cells.tolist() for cells in clusters) == [list(range(300)), list(range(300, 600))]


def test_far_outliers_are_strays(rule, rng):
    points, truth = types((100, 100))
    partition = rule.partition(np.vstack([points, 60 * rng.standard_normal((4, 12))]))
    assert same_partition(partition.of_leaf[:200], truth)
    assert np.flatnonzero(partition.stray).tolist() == [200, 201, 202, 203]


@pytest.mark.parametrize(("min_size", "n_clusters"), [(1, 3), (15, 3), (30, 2)])
def test_min_size_decides_whether_a_small_type_is_a_cluster(rule, min_size, n_clusters):
    assert rule.labels(types((100, 100, 20))[0], min_size=min_size).max() + 1 == n_clusters


@pytest.mark.parametrize("d", [1, 2])
def test_few_features(rule, rng, d):
    truth = np.arange(450) % 3
    assert same_partition(rule.labels(rng.standard_normal((450, d)) + 12 * truth[:, None]), truth)


@pytest.mark.parametrize("n", [60, 900])
def test_gene_space(rule, rng, n):
    truth = np.arange(n) % 3
    noise = rng.standard_normal((n, 2000))
    assert same_partition(rule.labels(noise + 0.4 * rng.standard_normal((3, 2000))[truth]), truth)
    assert not rule.labels(noise).any()


def test_unit_vectors(rule, rng):
    points, truth = types(d=40)
    assert same_partition(rule.labels(unit_rows(points * rng.lognormal(0, 1, (len(points), 1)))), truth)


@pytest.mark.parametrize("copies", [2, 5, 20])
def test_copies_of_cells_make_no_clusters(rule, copies):
    points, truth = types()
    assert same_partition(rule.labels(points.repeat(copies, axis=0)), truth.repeat(copies))


def test_piles_of_identical_cells_are_clusters(rule, rng):
    truth = np.arange(60) % 3
    assert same_partition(rule.labels(rng.random((3, 4))[truth]), truth)


@pytest.mark.parametrize("d", [3, 300])
def test_identical_cells_are_one_cluster(rule, d):
    assert not rule.labels(np.ones((80, d))).any()


def test_float32_rounding_is_no_boundary(rule):
    points, truth = types((100, 100))
    points[100:] = points[100].astype(np.float32)
    points[150:] *= 1 + 2e-7
    assert same_partition(rule.labels(points), truth)


@pytest.mark.parametrize("factor", [1e-4, 0.3, 1e4])
def test_rescaling_changes_nothing(rule, factor):
    points, _ = types(distance=5.5)
    tree = rule.linkage(points)
    assert rule.labels(points).max() == 2
    np.testing.assert_array_equal(rule.labels(points * factor), rule.labels(points))
    np.testing.assert_allclose(rule.pvalues(points * factor, tree), rule.pvalues(points, tree), rtol=1e-3)
