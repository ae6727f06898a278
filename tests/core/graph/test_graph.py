from itertools import combinations

import numpy as np
import pytest
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import cdist, pdist

from scrobust._core import constants
from scrobust._core.graph import communities, graph, neighbours
from scrobust._core.graph.links import Links
from scrobust._core.trees.blocks import compact_blocks
from simulate import same_partition, types, uneven


def search(points, k=8, n_jobs=1):
    blocks = compact_blocks(points := points.astype(np.float32), constants.BLOCK_SIZE, seed=0)
    points = points[np.concatenate(blocks)]
    return points, *neighbours.nearest_neighbours(points, np.array([len(block) for block in blocks]), k, n_jobs)


def dense(links):
    matrix = np.zeros((len(links.volume),) * 2)
    np.add.at(matrix, (np.repeat(np.arange(len(matrix)), np.diff(links.start)), links.other), links.weight)
    return matrix


def modularity(links, community, resolution):
    expected = resolution * np.outer(links.volume, links.volume) / links.volume.sum()
    return ((dense(links) - expected) * (community[:, None] == community)).sum()


@pytest.fixture(scope="module")
def links():
    return Links.of(search(uneven(120, 4, 0))[1]).graph()


@pytest.mark.parametrize(("n", "offset"), [(20, 0), (900, 0), (900, 1e4)])
def test_few_blocks_give_the_exact_neighbours(n, offset):
    points, index, squared = search(uneven(n, 7, n) + offset)
    distances = cdist(points, points, "sqeuclidean") + np.diag(np.full(n, np.inf))
    np.testing.assert_allclose(np.take_along_axis(distances, index, 1), np.sort(distances)[:, :8], rtol=1e-3)
    np.testing.assert_allclose(squared, np.sort(distances)[:, :8], rtol=1e-3)


def test_many_blocks_find_most_neighbours_on_any_number_of_threads():
    points, index, _ = search(uneven(9000, 10, 0))
    exact = np.argsort(cdist(points[::30], points))[:, 1:9]
    assert np.mean([np.isin(found, true).mean() for found, true in zip(index[::30], exact, strict=True)]) > 0.95
    np.testing.assert_array_equal(search(uneven(9000, 10, 0), n_jobs=2)[1], index)


def test_a_search_among_the_nearest_regions_finds_most_neighbours(monkeypatch):
    """Only data of about a million cells have more regions than are searched."""
    for name, value in ("BLOCK_SIZE", 32), ("BLOCKS_PER_REGION", 8), ("NEAR_REGIONS", 12):
        monkeypatch.setattr(constants, name, value)
    monkeypatch.setattr(neighbours, "_CELLS_PER_TASK", 128)
    points, index, _ = search(uneven(6000, 4, 0))
    exact = np.argsort(cdist(points[::30], points))[:, 1:9]
    assert np.mean([np.isin(found, true).mean() for found, true in zip(index[::30], exact, strict=True)]) > 0.9


def test_graph_operations_match_dense_matrices():
    points, index, _ = search(uneven(60, 3, 1))
    literal = np.zeros((60, 60))
    np.add.at(literal, (np.arange(60)[:, None], index), 1 / np.arange(2, 10))
    literal += literal.T
    links = Links.of(index)
    np.testing.assert_allclose(dense(links.graph()), literal, rtol=1e-6)
    np.testing.assert_allclose(links.volume, literal.sum(axis=1), rtol=1e-6)

    group = np.random.default_rng(0).integers(-1, 4, 60)
    member = np.eye(5)[group + 1]
    summed = member.T @ literal @ member * (1 - np.eye(5))
    np.testing.assert_allclose(dense(graph.of_groups(links.graph(), group + 1)), summed, rtol=1e-5)
    own, other, weight = links.between_groups(group)
    one_way = np.zeros((4, 4))
    one_way[own, other] = weight
    np.testing.assert_allclose(one_way + one_way.T, summed[1:, 1:], rtol=1e-5)
    assert links.between(np.flatnonzero(group == 0), np.flatnonzero(group == 1)) == pytest.approx(summed[1, 2])
    inside = (literal * (group[:, None] == group)).sum(axis=1) / literal.sum(axis=1)
    np.testing.assert_allclose(links.share_inside(group), inside, atol=1e-6)
    expected = 0.7 * points + 0.3 * literal @ points / literal.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(links.smoothed(points, 0.3), expected, atol=1e-5)


@pytest.mark.parametrize("resolution", [0.3, 2])
def test_louvain_ends_where_no_merge_gains_and_beats_no_partition(links, resolution):
    community = communities.louvain(links, resolution, np.random.default_rng(0))
    reached = modularity(links, community, resolution)
    assert reached > modularity(links, np.zeros(120, int), resolution)
    for first, second in combinations(range(community.max() + 1), 2):
        assert modularity(links, np.where(community == first, second, community), resolution) <= reached + 1e-3


def test_no_single_move_gains_once_the_nodes_are_settled(links):
    community = np.arange(120)
    for _ in range(5):  # a node is looked at again only when a neighbour moves
        community = communities.settle(links, community, 1)
    reached = modularity(links, community, 1)
    for node in range(0, 120, 7):
        for other in np.unique(community):
            assert modularity(links, np.where(np.arange(120) == node, other, community), 1) <= reached + 1e-3


@pytest.mark.parametrize("seed", range(5))
def test_consensus_is_average_linkage_of_disagreement(seed):
    rng = np.random.default_rng(seed)
    # With this many runs no two distances tie, so the tree is unique.
    runs = np.where(
        rng.random((25, 4001)) < rng.uniform(0, 0.6, (25, 1)),
        rng.integers(4, size=(25, 4001)),
        np.arange(25)[:, None] % 4,
    )
    expected = fcluster(linkage(pdist(runs, "hamming"), "average"), 0.5, "distance")
    assert same_partition(communities._average_linkage(runs, np.ones(25), 0.5), expected)


def test_agreed_communities_are_the_types():
    points, truth = types((80, 70, 60))
    (found,) = communities.agreed_communities(Links.of(search(points)[1]).graph(), [0.3], np.random.default_rng(0))
    assert same_partition(found, truth)
