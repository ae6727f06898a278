"""The shape of the default tree and of its p-values."""

import numpy as np
import pytest
from scipy.cluster.hierarchy import cophenet, is_monotonic, is_valid_linkage
from scipy.spatial.distance import squareform

from scrobust._core.labels import default_tree, regrow, splits
from scrobust._core.labels.boundary import BoundaryTest
from scrobust._core.labels.joining import join
from scrobust._core.labels.pieces import cut_inside
from scrobust._core.trees.tree import Tree, sorted_linkage
from scrobust._core.trees.ward import ward
from simulate import chain, same_partition, types, uneven


def heights_between(linkage):
    return squareform(cophenet(linkage))


@pytest.mark.parametrize("seed", range(25))
def test_any_input_gives_a_valid_tree_and_pvalues(rule, seed):
    rng = np.random.default_rng(seed)
    n, min_size = int(3 * 1.26**seed), int(rng.choice([1, 2, 5, 12]))
    points = uneven(n, int(rng.choice([1, 2, 8, 120])), seed)
    points[rng.random(n) < 0.03] *= 30
    points = points[rng.integers(n, size=n)].round(seed % 3)

    linkage = rule.linkage(points, min_size=min_size)
    assert is_valid_linkage(linkage)
    assert is_monotonic(linkage)
    tree = Tree.from_linkage(linkage)
    np.testing.assert_array_equal(linkage[:, 3], tree.size[n:])

    pvalues = rule.pvalues(points, linkage, min_size=min_size)
    tested = np.r_[np.zeros(n, bool), tree.size[tree.children].min(axis=1) >= min_size]
    np.testing.assert_array_equal(~np.isnan(pvalues), tested)
    assert ((pvalues[tested] >= 0) & (pvalues[tested] <= 1)).all()


def test_ward_is_built_once_and_the_points_are_left_alone(rule):
    points, calls = rule.centred(types()[0]), []
    before = points.copy()
    default_tree(points, lambda part: calls.append(len(part)) or ward(part), min_size=5, seed=0, n_jobs=1)
    assert calls == [len(points)]
    np.testing.assert_array_equal(points, before)


def test_clear_types_keep_wards_tree(rule):
    points = rule.centred(types()[0])
    np.testing.assert_allclose(heights_between(rule.linkage(points)), heights_between(ward(points)), rtol=1e-4)


@pytest.mark.parametrize("fresh", [1, 1000])
def test_regrown_groups_hold_the_old_merges_or_wards(monkeypatch, rule, rng, fresh):
    monkeypatch.setattr(regrow, "FRESH_MERGES", fresh)
    points, group = rule.centred(uneven(120, 4, seed=0)), rng.integers(3, size=120)
    old = Tree.from_linkage(ward(points))
    new = regrow.regrow(points, old, old.root, group, join(BoundaryTest(points, 5, 0), group), 1)
    heights = heights_between(sorted_linkage(new.children, new.linkage[:, 2]))
    for cells in (np.flatnonzero(group == index) for index in range(3)):
        assert any(np.array_equal(np.sort(new.cells(node)), cells) for node in range(new.n_nodes))
        block = np.ix_(cells, cells)
        expected = heights_between(old.linkage)[block] if fresh == 1 else heights_between(ward(points[cells]))
        kept = expected < expected.max()
        np.testing.assert_allclose(heights[block][kept], expected[kept], rtol=1e-4)


def test_a_boundary_inside_a_group_is_cut_out(rule):
    points, truth = types()
    points = rule.centred(points)
    test, tree = BoundaryTest(points, 5, 0), Tree.from_linkage(ward(points))
    assert same_partition(cut_inside(test, tree, tree.root, np.zeros_like(truth), 1), truth)
    assert cut_inside(test, tree, tree.root, truth, 1) is None


def test_threads_change_nothing(monkeypatch, rule):
    monkeypatch.setattr(splits, "_MERGES_PER_TASK", 50)
    monkeypatch.setattr(regrow, "_THREADED_CELLS", 0)
    points, _ = types((3000, 1500, 200), distance=5)
    linkage = rule.linkage(points)
    np.testing.assert_array_equal(rule.linkage(points, n_jobs=3), linkage)
    np.testing.assert_array_equal(rule.pvalues(points, linkage, n_jobs=3), rule.pvalues(points, linkage))


def test_a_chain_of_cells_has_nothing_to_test(rule, rng):
    assert np.isnan(rule.pvalues(rng.standard_normal((5000, 5)), chain(5000))).all()


def test_a_chain_of_groups_is_tested_at_every_merge(rule):
    points, _ = types((2995, 5), d=4, distance=40)
    pvalues = rule.pvalues(points, chain(600), np.arange(3000) // 5)[600:]
    assert not np.isnan(pvalues).any()
    assert np.flatnonzero(pvalues <= 0.05).tolist() == [598]
