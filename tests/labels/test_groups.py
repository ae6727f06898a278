"""Auditing groups that were chosen from the same data."""

import networkx as nx
import numpy as np
import pytest
from sklearn.cluster import KMeans
from sklearn.neighbors import kneighbors_graph

from scrobust._core.labels import group_tree
from scrobust._core.points import group_means
from scrobust._core.trees.ward import ward
from simulate import same_partition, types, uneven


def test_graph_communities_of_one_population_merge(rule, rng):
    split = []
    for _ in range(20):
        points = rng.standard_normal((250, 15)) * (1 + 3 / np.arange(1, 16))
        graph = nx.from_scipy_sparse_array(kneighbors_graph(points, 10))
        groups = np.empty(250, int)
        for index, cells in enumerate(nx.community.louvain_communities(graph, seed=0)):
            groups[list(cells)] = index
        assert groups.max() >= 2
        split.append(rule.audit(points, groups).any())
    assert np.mean(split) <= 0.05


@pytest.mark.parametrize("size", [50, 500])
@pytest.mark.parametrize("n_pieces", [8, 16, 32])
def test_k_means_pieces_return_to_their_types(rule, n_pieces, size):
    points, truth = types([size] * 4, d=20)
    pieces = KMeans(n_pieces, n_init=1, random_state=0).fit_predict(points)
    assert same_partition(rule.audit(points, pieces), truth)


@pytest.mark.parametrize("seed", range(8))
def test_auditing_our_own_labels_changes_nothing(rule, seed):
    points = uneven(700, 10, seed)
    labels = rule.labels(points)
    assert labels.any()
    assert same_partition(rule.audit(points, labels), labels)


def test_two_groups_alone(rule):
    points, truth = types((80, 80))
    assert same_partition(rule.audit(points, truth), truth)
    assert not rule.audit(points[:80], points[:80, -1] > 0).any()


def test_one_cell_groups_join_their_type(rule):
    points, truth = types()
    some_alone = truth.copy()
    some_alone[[0, 100, 189]] = 3, 4, 5
    assert same_partition(rule.audit(points, some_alone), truth)
    assert same_partition(rule.audit(points, np.arange(len(points))), truth)


def test_halves_of_a_type_join_before_a_cheaper_merge_across_a_boundary(rule, rng):
    points, truth = types((300, 300), distance=10)
    points[:, -1] += rng.uniform(-25, 25, 600)
    groups = 2 * truth + (points[:, -1] > 0)
    points = rule.centred(points)

    def first_merges(linkage):
        return sorted(linkage[:2, :2].tolist())

    assert first_merges(ward(group_means(points, groups, 4), np.bincount(groups))) == [[0, 2], [1, 3]]
    assert first_merges(group_tree(points, groups)) == [[0, 1], [2, 3]]


def test_distinct_groups_get_wards_tree(rule):
    points, truth = types((50, 40, 30, 20, 60))
    points = rule.centred(points)
    expected = ward(group_means(points, truth, 5), np.bincount(truth))
    np.testing.assert_allclose(group_tree(points, truth), expected, rtol=1e-5)
