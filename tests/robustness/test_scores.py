from math import comb

import numpy as np
import pytest
from scipy.cluster.hierarchy import linkage
from scipy.stats import spearmanr

import literal
import scrobust as sr
from scrobust._core.scores import correlation, null, permutation
from scrobust._core.scores import nodes as scores
from simulate import as_adata, chain, types, uneven

METRICS = ["euclidean", "correlation"]
MARGINS = {"euclidean": literal.euclidean_margin, "correlation": literal.correlation_margin}


def run(points, **arguments):
    adata = as_adata(points)
    sr.tl.robustness(adata, **{"n_null": 1, "linkage": "ward"} | arguments)
    return sr.get.robustness_df(adata), literal.members(adata.uns["robustness"]["linkage"])


def assert_closed_form(own, other, sigma, metric, tolerance=1e-3):
    margin = MARGINS[metric]
    if len(own) < 2 or comb(len(own) + len(other), len(own)) <= 20 or margin(own, other, 0) <= 0:
        assert sigma == 0
    else:
        assert margin(own, other, sigma * (1 - tolerance)) > 0 > margin(own, other, sigma * (1 + tolerance))


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("tree", ["ward", "average", chain(110)], ids=["ward", "average", "chain"])
def test_analytic_scores_and_silhouettes_match_the_formulas(metric, tree):
    points = uneven(110, 8, seed=3) * 5
    table, cells = run(points, metric=metric, linkage=tree)
    assert (table["sigma_max"] > 0).sum() >= 5
    for node, row in table.iloc[:-1].iterrows():
        own, other = points[cells[node]], points[cells[row["sibling"]]]
        inside = np.arange(len(own) + len(other)) < len(own)
        assert row["silhouette"] == pytest.approx(literal.silhouette(np.vstack([own, other]), inside, metric))
        assert_closed_form(own, other, row["sigma_max"], metric)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("limit", [16, 2048], ids=["merged moments", "pairs"])
def test_groups_are_scored_by_the_same_formulas(monkeypatch, metric, limit):
    monkeypatch.setattr(scores, "EXACT_CELLS", limit)
    points = uneven(200, 4, seed=4)
    adata = as_adata(points, np.digitize(points[:, 0], np.quantile(points[:, 0], [0.004, 0.05, 0.3, 0.7])))
    sr.tl.robustness(adata, "type", metric=metric)
    for node, row in sr.get.robustness_df(adata).iloc[:-1].iterrows():
        own, other = (adata[sr.get.node_cells(adata, side)].X.toarray() for side in (node, row["sibling"]))
        assert_closed_form(own, other, row["sigma_max"], metric)
        if len(own) > 1:
            inside = np.arange(len(own) + len(other)) < len(own)
            assert row["silhouette"] == pytest.approx(literal.silhouette(np.vstack([own, other]), inside, metric))


@pytest.mark.parametrize("tree", ["ward", chain(900)], ids=["ward", "chain"])
def test_large_nodes_keep_exact_scores_and_close_silhouettes(monkeypatch, tree):
    points = uneven(900, 6, seed=5) + 1000
    exact, _ = run(points, linkage=tree)
    monkeypatch.setattr(scores, "EXACT_CELLS", 20)
    merged, _ = run(points, linkage=tree)
    np.testing.assert_allclose(merged["sigma_max"], exact["sigma_max"], rtol=1e-6)
    assert 0 < (merged["silhouette"] - exact["silhouette"]).abs().max() < 0.05


def test_sampled_spread_barely_moves_correlation_scores():
    points = uneven(1500, 10, seed=6)
    table, cells = run(points, metric="correlation")
    large = table[(table["size"] > correlation.SPREAD_CELLS) & (table["parent"] >= 0)]
    assert len(large) >= 4
    for node, row in large.iterrows():
        assert_closed_form(points[cells[node]], points[cells[row["sibling"]]], row["sigma_max"], "correlation", 0.02)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("seed", range(3))
def test_one_draw_matches_the_literal_experiment(metric, seed):
    points, _ = types((14, 10), d=6, distance=4, seed=seed)
    rng = np.random.default_rng(seed)
    noise, labels = rng.standard_normal(points.shape), permutation._labels(24, 14, 40, rng).astype(bool).T
    arguments = metric == "correlation", 40, np.random.default_rng(seed)
    (curve,) = permutation.silhouettes_under_noise(points, 14, np.array([0.7]), *arguments)
    np.testing.assert_allclose(curve, [literal.silhouette(points + 0.7 * noise, row, metric) for row in labels])

    splits, wanted = np.array([[0, 14, 24]]), np.ones((1, 2), bool)
    (found,) = permutation._draw(points, splits, wanted, arguments[0], 0.05, 40, np.random.default_rng(seed))
    for sigma, sides in zip(found, (labels, ~labels), strict=True):
        levels = sigma * np.array([0, 0.25, 0.5, 0.98, 1.02])
        assert literal.first_failure(points, sides[0], noise, sides[1:], metric, levels) == levels[-1]


@pytest.mark.parametrize("metric", METRICS)
def test_both_methods_agree(metric):
    points, _ = types((70, 50, 40, 25, 15), d=40, distance=6)
    analytic, _ = run(points, metric=metric)
    simulated, _ = run(points, metric=metric, method="permutation", n_draws=201)
    large = (analytic["size"] >= 10) & (analytic["size"].reindex(analytic["sibling"]).to_numpy() >= 10)
    analytic, simulated = analytic[large], simulated[large]
    assert spearmanr(analytic["sigma_max"], simulated["sigma_max"]).statistic > 0.9
    # The normal approximation runs high for branches that barely hold.
    error = (analytic["sigma_max"] / simulated["sigma_max"] - 1).abs()
    assert error.median() < 0.15
    assert error[analytic["sigma_max"] > analytic["sigma_null"]].median() < 0.1
    assert simulated["sigma_max"].between(simulated["sigma_q25"], simulated["sigma_q75"]).all()


def test_ranking_is_stable_across_thresholds():
    points = uneven(400, 30, seed=8)
    strict, lax = (run(points, p_threshold=level)[0].query("size >= 10 and parent >= 0") for level in (0.005, 0.1))
    assert (strict["sigma_max"] <= lax["sigma_max"]).all()
    assert spearmanr(strict["sigma_max"], lax["sigma_max"]).statistic > 0.9


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("method", ["analytic", "permutation"])
@pytest.mark.parametrize("factor", [1e-30, 3.7, 1e30])
def test_scores_scale_with_the_data(metric, method, factor):
    points = uneven(60, 6, seed=9)
    plain, scaled = (run(points * by, metric=metric, method=method, n_draws=3)[0] for by in (1, factor))
    np.testing.assert_allclose(scaled[["sigma_max", "sigma_null"]] / factor, plain[["sigma_max", "sigma_null"]], 1e-4)


@pytest.mark.parametrize("method", ["analytic", "permutation"])
def test_too_few_shuffles_cannot_hold(method):
    points = np.array([[0, 0.1, 0.2, 50, 50.1, 50.2], [0] * 6]).T
    assert (run(points, method=method)[0]["sigma_max"].dropna() == 0).all()
    assert run(points, method=method, p_threshold=0.3)[0]["sigma_max"].max() > 1


def test_experiment_on_chosen_nodes_leaves_the_others_analytic():
    points = uneven(150, 10, seed=10)
    analytic, _ = run(points)
    chosen = analytic.iloc[:-1].nlargest(3, "sigma_max").index
    mixed, _ = run(points, method="permutation", nodes=list(chosen))
    assert set(mixed.dropna(subset="sigma_q25").index) == set(chosen)
    assert mixed.drop(chosen)["sigma_max"].equals(analytic.drop(chosen)["sigma_max"])
    assert (mixed.loc[chosen, "sigma_max"] / analytic.loc[chosen, "sigma_max"]).sub(1).abs().between(1e-9, 0.3).all()


def test_homogenizing_keeps_each_gene_and_drops_correlation():
    points, _ = types((500, 500))
    shuffled = null.homogenize(points, np.random.default_rng(0), rotate=False)
    np.testing.assert_array_equal(np.sort(shuffled, axis=0), np.sort(points, axis=0))
    assert abs(np.corrcoef(shuffled.T)[0, 1]) < 0.1 < abs(np.corrcoef(points.T)[0, 1])


def test_null_of_an_embedding_forgets_clusters_that_lie_along_one_axis():
    points = np.random.default_rng(0).standard_normal((400, 30))
    points[:200, 0] += 12
    adata = as_adata(points)
    sr.tl.robustness(adata)
    assert (sr.get.clusters_df(adata)["sigma_ratio"] > 1.5).all()


@pytest.mark.parametrize("n", [300, 9000])
def test_null_bounds_the_scores_of_independent_genes(n):
    table, _ = run(np.random.default_rng(1).standard_normal((n, 20)), use_rep="X", n_null=None)
    assert table.sort_values("size")["sigma_null"].is_monotonic_increasing
    assert (table["sigma_max"] > table["sigma_null"]).mean() < 0.04
    assert (table["sigma_max"] > table["sigma_null"] / 2).mean() > 0.1


def test_deep_correlation_tree_is_refused(monkeypatch):
    monkeypatch.setattr(correlation, "MAX_SUMMED_VALUES", 10_000)
    points = uneven(100, 5, seed=0)
    run(points, metric="correlation", linkage=linkage(points, "ward"))
    with pytest.raises(ValueError, match="over the limit"):
        run(points, metric="correlation", linkage=chain(100))
