import numpy as np
import pytest
from scipy.cluster.hierarchy import is_valid_linkage, linkage

from scrobust._core.trees import blocks, cut
from scrobust._core.trees.dense_ward import dense_ward
from scrobust._core.trees.nested import nested_linkage
from scrobust._core.trees.tree import Tree
from scrobust._core.trees.ward import ward
from simulate import uneven


@pytest.mark.parametrize("n", [2, 3, 17, 200])
def test_dense_ward_is_scipys(n):
    points = uneven(n, 5, n)
    found, expected = dense_ward(points, np.ones(n)), linkage(points, "ward")
    np.testing.assert_array_equal(np.sort(found[:, :2]), expected[:, :2])
    np.testing.assert_allclose(found[:, 2], expected[:, 2])


def test_dense_ward_with_sizes_and_ties():
    points, sizes = uneven(40, 3, 0), np.random.default_rng(0).integers(1, 50, 40)
    np.testing.assert_allclose(dense_ward(points, sizes)[:, 2], ward(points, sizes)[:, 2])
    tied = dense_ward(points[:4].repeat(10, axis=0), np.ones(40))
    assert sorted(tied[:, :2].ravel()) == list(range(78))
    np.testing.assert_allclose(tied[:, 2], linkage(points[:4].repeat(10, axis=0), "ward")[:, 2], atol=1e-6)


def test_a_lloyd_step_takes_the_means_of_the_nearest_points():
    points = uneven(100, 4, 0)
    centres = np.vstack([points[:3], np.full(4, 1e3)])
    nearest = np.square(points[:, None] - centres).sum(axis=2).argmin(axis=1)
    expected = [points[nearest == index].mean(axis=0) for index in range(3)]
    np.testing.assert_allclose(blocks._means_by_nearest(points, centres), expected)


@pytest.mark.parametrize("n", [30, 3000])
def test_every_group_is_a_node_and_the_rest_join_last(n):
    fine = np.random.default_rng(n).permutation(np.r_[-1, -1, np.arange(n - 2) % 6])
    levels = [fine, np.where(fine < 0, -1, fine // 2)]
    matrix = nested_linkage(uneven(n, 4, 0), np.ones(n), levels, order=np.arange(n), n_jobs=2)
    assert is_valid_linkage(matrix)
    tree = Tree.from_linkage(matrix)
    for level in levels:
        tips = tree.below(cut.across(tree, level))
        assert sorted(tuple(set(level[tree.cells(tip)])) for tip in tips) == [(-1,), *zip(range(-1, level.max() + 1))]
    assert list(tree.size[-3:]) == [n - 2, n - 1, n]
