import numpy as np
import pandas as pd
import pytest

import literal
import scrobust as sr
from scrobust._core.points import coordinates
from scrobust._core.scores import null
from scrobust._core.scores.relative_null import relative_null
from scrobust._core.scores.whole_tree import score_tree
from scrobust._core.settings import Settings
from scrobust._core.trees.tree import Tree
from scrobust._core.trees.ward import ward
from simulate import as_adata, types, uneven


def table_of(points, **arguments):
    adata = as_adata(points)
    sr.tl.robustness(adata, **arguments)
    return sr.get.robustness_df(adata)


def scores_of(values, settings):
    points = coordinates(values, settings.metric)
    tree = Tree.from_linkage(ward(points))
    return tree, score_tree(values, points, 1.0, tree, False, settings, null_linkage="ward", is_embedding=True)


@pytest.mark.parametrize("metric", ["euclidean", "correlation"])
def test_a_node_meets_the_null_of_its_own_sizes_and_spread(metric):
    values = uneven(150, 8, seed=1)
    tree, scores = scores_of(values, Settings(metric=metric))
    for node in range(tree.root):
        own, other = values[tree.cells(node)], values[tree.cells(tree.sibling[node])]
        expected = literal.spread(own, other, metric) * scores.null.envelope(2 / (1 / len(own) + 1 / len(other)))
        assert scores.sigma_null[node] == pytest.approx(expected)


def test_tight_subtypes_clear_the_null_beside_a_wide_type():
    subtypes, truth = types((100, 100), d=20, distance=6)
    wide = 30 * np.random.default_rng(1).standard_normal((300, 20)) + 100
    ratios = {}
    for sides in "both", "own":
        adata = as_adata(np.vstack([subtypes, wide]), np.r_[truth, [2] * 300])
        sr.tl.robustness(adata, "type", sides=sides)
        ratios[sides] = sr.get.robustness_df(adata).eval("sigma_max / sigma_null").loc[[0, 1]]
    assert ratios["own"].max() < 1 < 1.5 < ratios["both"].min()


@pytest.mark.parametrize("metric", ["euclidean", "correlation"])
@pytest.mark.parametrize(("n", "d"), [(300, 50), (3000, 10), (6000, 30)])
def test_gaussian_nodes_lie_just_under_the_null(metric, n, d):
    tree, scores = scores_of(np.random.default_rng(n).standard_normal((n, d)), Settings(metric=metric))
    ratio = (scores.sigma_max / scores.sigma_null)[:-1][tree.size[:-1] >= 10]
    assert (ratio > 1).mean() < 0.05
    assert np.quantile(ratio, 0.9) > 0.8
    drawn = (scores.null.sigma / scores.null.envelope(scores.null.size))[scores.null.size >= 10]
    assert np.median(drawn) == pytest.approx(np.median(ratio), rel=0.15)


def test_few_cells_with_many_features_lie_under_the_null():
    clouds = np.random.default_rng(0).standard_normal((8, 30, 2000))
    found = [scores_of(cloud, Settings()) for cloud in clouds]
    above = [(scores.sigma_max > scores.sigma_null)[:-1][tree.size[:-1] >= 10] for tree, scores in found]
    assert np.concatenate(above).mean() < 0.08


@pytest.mark.parametrize("sides", ["both", "own"])
@pytest.mark.parametrize("n", [300, 5000])
def test_null_bounds_the_scores_of_independent_genes(n, sides):
    rng = np.random.default_rng(1)
    genes = np.log1p(rng.poisson(rng.lognormal(0, 1, 40), (n, 40)))
    table = table_of(genes, use_rep="X", linkage="ward", sides=sides).query("size >= 10 and parent >= 0")
    assert (table["sigma_max"] > table["sigma_null"]).mean() < (0.05 if sides == "both" else 0.15)
    assert (table["sigma_max"] > table["sigma_null"] / 2).mean() > 0.3


@pytest.mark.parametrize("n_cells", [60, 9000, 100_000])
def test_more_copies_estimate_the_same_null(n_cells):
    values = np.random.default_rng(0).standard_normal((n_cells, 15), np.float32)
    default, one, four = (relative_null(values, Settings(n_null=n), is_embedding=False) for n in (None, 1, 4))
    np.testing.assert_array_equal(default.knot_sigma, one.knot_sigma)
    assert 0 < np.abs(four.knot_sigma / one.knot_sigma - 1).max() < 0.06


@pytest.mark.parametrize("sides", ["both", "own"])
def test_stored_settings_replay_the_run(sides):
    adata = as_adata(uneven(4500, 5, seed=2))
    sr.tl.robustness(adata, sides=sides, linkage="ward")
    params = adata.uns["robustness"]["params"]
    again = table_of(adata.X, **{name: params.get(name) for name in ("sides", "linkage", "n_null", "rng")})
    pd.testing.assert_frame_equal(again, sr.get.robustness_df(adata))


def test_identical_cells_have_a_finite_ratio():
    table = table_of(np.repeat(np.eye(2, 6), 30, axis=0), linkage="ward").query("size == 30")
    assert table.eval("sigma_max / sigma_null").between(2, 100).all()


def test_homogenizing_keeps_each_gene_and_drops_correlation():
    points, _ = types((500, 500))
    shuffled = null.homogenize(points, np.random.default_rng(0), rotate=False)
    np.testing.assert_array_equal(np.sort(shuffled, axis=0), np.sort(points, axis=0))
    assert abs(np.corrcoef(shuffled.T)[0, 1]) < 0.1 < abs(np.corrcoef(points.T)[0, 1])


@pytest.mark.parametrize("sides", ["both", "own"])
def test_null_of_an_embedding_forgets_clusters_that_lie_along_one_axis(sides):
    points = np.random.default_rng(0).standard_normal((400, 30))
    points[:200, 0] += 12
    table = table_of(points, linkage="ward", sides=sides).query("size == 200")
    assert len(table) == 2
    assert (table["sigma_max"] > 1.5 * table["sigma_null"]).all()
