import numpy as np
import pytest
from scipy.cluster.hierarchy import fcluster, is_monotonic, is_valid_linkage, leaves_list, linkage

import literal
import scrobust as sr
from scrobust._core.points import unit_rows
from scrobust._core.trees import blocks, ward
from scrobust._core.trees.tree import Tree
from simulate import as_adata, chain, same_partition, types, uneven


def tree_of(points, **arguments):
    adata = as_adata(points)
    sr.tl.robustness(adata, n_null=1, **arguments)
    return adata.uns["robustness"]["linkage"]


@pytest.mark.parametrize("metric", ["euclidean", "correlation"])
@pytest.mark.parametrize("name", ["ward", "average", "complete"])
def test_exact_trees_match_scipy(name, metric):
    points = uneven(300, 9, seed=1) * 37
    on_sphere = (name, metric) == ("ward", "correlation")
    expected = linkage(unit_rows(points), "ward") if on_sphere else linkage(points, name, metric)
    np.testing.assert_allclose(tree_of(points, linkage=name, metric=metric), expected, rtol=1e-9)


@pytest.mark.parametrize("seed", range(12))
def test_ward_matches_scipy_for_any_shape(seed):
    rng = np.random.default_rng(seed)
    points = rng.standard_t(3, (rng.integers(2, 1400), rng.integers(1, 30)))
    np.testing.assert_allclose(ward.ward(points), linkage(points, "ward"), rtol=1e-9)


def test_ward_survives_float32_cancellation():
    points = np.random.default_rng(0).standard_normal((400, 8))
    points[:200] += 1e6
    np.testing.assert_allclose(tree_of(points + 1e7, linkage="ward"), linkage(points, "ward"), rtol=1e-6)


def test_ward_on_threads_is_the_same(monkeypatch):
    monkeypatch.setattr(ward, "_PRODUCTS_PER_TASK", 1)
    points = uneven(1500, 5, seed=2)
    np.testing.assert_array_equal(ward.ward(points, n_jobs=3), ward.ward(points))


def test_weighted_ward_equals_repeated_points():
    rng = np.random.default_rng(0)
    points, sizes = rng.standard_normal((40, 3)), rng.integers(1, 6, 40)
    expected = linkage(points.repeat(sizes, axis=0), "ward")[-39:, 2]
    np.testing.assert_allclose(ward.ward(points, sizes)[:, 2], expected)


def test_ties_give_a_true_ward_tree():
    points = np.random.default_rng(0).integers(3, size=(200, 3)).astype(float)
    matrix = ward.ward(points)
    assert is_valid_linkage(matrix)
    assert is_monotonic(matrix)
    cells = literal.members(matrix)
    for first, second, height, _ in matrix:
        a, b = points[cells[int(first)]], points[cells[int(second)]]
        expected = np.sqrt(2 * len(a) * len(b) / (len(a) + len(b))) * np.linalg.norm(a.mean(axis=0) - b.mean(axis=0))
        assert height == pytest.approx(expected, abs=1e-9)


def test_one_merge_a_round_needs_few_searches(monkeypatch):
    """Every cell's neighbour is one growing cluster, which would otherwise cost n^2 / 2 searches."""
    n = 400
    points = unit_rows(np.c_[np.diag(np.linspace(1, 2, n)), np.full(n, 10.0), np.full(n, -10.0)])
    searched, search = [], ward._search_rows
    monkeypatch.setattr(
        ward, "_search_rows", lambda *arguments: searched.append(len(arguments[1])) or search(*arguments)
    )
    np.testing.assert_allclose(ward.average_of_unit_vectors(points), linkage(points, "average", "cosine"), atol=1e-12)
    assert sum(searched) < n * n / 5


def test_layout_matches_scipy():
    matrix = linkage(uneven(80, 4, seed=0), "average")
    tree = Tree.from_linkage(matrix)
    np.testing.assert_array_equal(tree.order, leaves_list(matrix))
    assert [tree.cells(node).tolist() for node in range(tree.n_nodes)] == literal.members(matrix)


def test_given_linkage_is_used_and_not_changed():
    points = uneven(50, 4, seed=0)
    matrix = linkage(points, "centroid")
    assert not is_monotonic(matrix)
    stored = tree_of(points * 1000, linkage=matrix)
    np.testing.assert_array_equal(stored, linkage(points, "centroid"))
    assert not np.shares_memory(stored, matrix)


@pytest.mark.parametrize(
    ("row", "column", "value", "message"),
    [
        (3, 2, np.nan, "row 3 holds NaN"),
        (3, 2, -1, "row 3 holds a negative"),
        (3, 1, 2.5, "row 3 has a node id"),
        (3, 1, 15, "row 3 uses a node before"),
        (3, 1, 1, "node 1 is merged more than once"),
        (3, 3, 9, "count in row 3"),
    ],
)
def test_invalid_linkage_is_explained(row, column, value, message):
    matrix = chain(10)
    matrix[row, column] = value
    with pytest.raises(ValueError, match=message):
        tree_of(uneven(10, 3, seed=0), linkage=matrix)


@pytest.mark.parametrize("points", [uneven(3000, 6, seed=0), np.zeros((700, 3))], ids=["clumps", "identical"])
def test_blocks_are_a_partition(points):
    parts = blocks.compact_blocks(points, 100, seed=0)
    assert max(map(len, parts)) <= 100
    np.testing.assert_array_equal(np.sort(np.concatenate(parts)), np.arange(len(points)))


@pytest.mark.parametrize("seed", range(3))
def test_blockwise_tree_keeps_every_merge_and_a_rare_type(monkeypatch, seed):
    monkeypatch.setattr(blocks, "BLOCK_SIZE", 128)
    points, truth = types((4000, 1500, 500, 25), d=20, distance=14, seed=seed)
    matrix = blocks.blockwise(ward.ward, points, seed=seed, n_jobs=2)
    assert matrix.shape == (len(points) - 1, 4)
    assert is_valid_linkage(matrix)
    assert is_monotonic(matrix)
    assert same_partition(fcluster(matrix, 4, "maxclust"), truth)
    # Whatever the order of merges, Ward's squared heights add up to twice the total sum of squares.
    assert (matrix[:, 2] ** 2).sum() == pytest.approx(2 * len(points) * points.var(axis=0).sum(), rel=0.01)
