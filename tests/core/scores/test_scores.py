from functools import partial
from math import comb

import numpy as np
import pytest
from scipy.cluster.hierarchy import linkage
from scipy.stats import spearmanr

import literal
import scrobust as sr
from scrobust._core.scores import correlation, curve, permutation
from scrobust._core.scores import nodes as scores
from scrobust._core.settings import Settings
from simulate import as_adata, chain, types, uneven

METRICS = ["euclidean", "correlation"]
SIDES = ["both", "own"]
MARGINS = {"euclidean": literal.euclidean_margin, "correlation": literal.correlation_margin}


def run(points, **arguments):
    adata = as_adata(points)
    sr.tl.robustness(adata, **{"n_null": 1, "linkage": "ward"} | arguments)
    return sr.get.robustness_df(adata), literal.members(adata.uns["robustness"]["linkage"])


def assert_closed_form(own, other, sigma, metric, sides, tolerance=1e-3):
    margin = partial(MARGINS[metric], sides=sides)
    shuffles = comb(len(own) + len(other), len(own)) // (2 if sides == "both" and len(own) == len(other) else 1)
    if len(own) < 2 or shuffles <= 20 or margin(own, other, 0) <= 0:
        assert sigma == 0
    else:
        assert margin(own, other, sigma * (1 - tolerance)) > 0 > margin(own, other, sigma * (1 + tolerance))


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("tree", ["ward", "average", chain(110)], ids=["ward", "average", "chain"])
@pytest.mark.parametrize("sides", SIDES)
def test_analytic_scores_and_silhouettes_match_the_formulas(metric, tree, sides):
    points = uneven(110, 8, seed=3) * 5
    table, cells = run(points, metric=metric, linkage=tree, sides=sides)
    assert (table["sigma_max"] > 0).sum() >= 5
    for node, row in table.iloc[:-1].iterrows():
        own, other = points[cells[node]], points[cells[row["sibling"]]]
        inside = np.arange(len(own) + len(other)) < len(own)
        assert row["silhouette"] == pytest.approx(literal.silhouette(np.vstack([own, other]), inside, metric))
        assert_closed_form(own, other, row["sigma_max"], metric, sides)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("limit", [16, 2048], ids=["merged moments", "pairs"])
@pytest.mark.parametrize("sides", SIDES)
def test_groups_are_scored_by_the_same_formulas(monkeypatch, metric, limit, sides):
    monkeypatch.setattr(scores, "exact_limit", lambda *_: limit)
    points = uneven(200, 4, seed=4)
    adata = as_adata(points, np.digitize(points[:, 0], np.quantile(points[:, 0], [0.004, 0.05, 0.3, 0.7])))
    sr.tl.robustness(adata, "type", metric=metric, sides=sides)
    for node, row in sr.get.robustness_df(adata).iloc[:-1].iterrows():
        own, other = (adata[sr.get.node_cells(adata, side)].X.toarray() for side in (node, row["sibling"]))
        assert_closed_form(own, other, row["sigma_max"], metric, sides)
        if len(own) > 1 and (sides == "own" or len(own) + len(other) <= limit):
            inside = np.arange(len(own) + len(other)) < len(own)
            assert row["silhouette"] == pytest.approx(literal.silhouette(np.vstack([own, other]), inside, metric))


@pytest.mark.parametrize("tree", ["ward", chain(900)], ids=["ward", "chain"])
@pytest.mark.parametrize("sides", SIDES)
def test_large_nodes_keep_exact_scores_and_close_silhouettes(monkeypatch, tree, sides):
    points = uneven(900, 6, seed=5) + 1000
    exact, _ = run(points, linkage=tree, sides=sides)
    monkeypatch.setattr(scores, "exact_limit", lambda *_: 256)
    merged, _ = run(points, linkage=tree, sides=sides)
    np.testing.assert_allclose(merged[["sigma_max", "sigma_null"]], exact[["sigma_max", "sigma_null"]], rtol=1e-6)
    error = (merged["silhouette"] - exact["silhouette"]).abs()
    assert 0 < error.max() < (0.05 if isinstance(tree, str) else 0.08)  # a chain's order says nothing of its cells


@pytest.mark.parametrize("sides", SIDES)
def test_sampled_spread_barely_moves_correlation_scores(sides):
    points = uneven(1500, 10, seed=6)
    table, cells = run(points, metric="correlation", sides=sides)
    large = table[(table["size"] > correlation.SPREAD_CELLS) & (table["parent"] >= 0)]
    assert len(large) >= 4
    for node, row in large.iterrows():
        assert_closed_form(
            points[cells[node]], points[cells[row["sibling"]]], row["sigma_max"], "correlation", sides, 0.02
        )


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("sides", SIDES)
def test_one_draw_matches_the_literal_experiment(metric, seed, sides):
    points, _ = types((14, 10), d=6, distance=4, seed=seed)
    rng = np.random.default_rng(seed)
    noise, labels = rng.standard_normal(points.shape), permutation._labels(24, 14, 40, rng).astype(bool).T
    settings = Settings(metric=metric, sides=sides, n_shuffles=40)
    after_noise = np.random.default_rng(seed)
    after_noise.standard_normal(points.shape)
    (drawn,) = permutation.silhouettes_under_noise(points, noise, 14, np.array([0.7]), settings, after_noise)
    np.testing.assert_allclose(drawn, [literal.silhouette(points + 0.7 * noise, row, metric, sides) for row in labels])

    splits, wanted = np.array([[0, 14, 24]]), np.ones((1, 2), bool)
    (found,) = permutation._draw(points, splits, wanted, settings, np.random.default_rng(seed))
    for sigma, marked in zip(found, (labels, ~labels), strict=True):
        levels = sigma * np.array([0, 0.25, 0.5, 0.98, 1.02])
        assert literal.first_failure(points, marked[0], noise, marked[1:], metric, sides, levels) == levels[-1]


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("sides", SIDES)
def test_both_methods_agree(metric, sides):
    points, _ = types((70, 50, 40, 25, 15), d=40, distance=6)
    analytic, _ = run(points, metric=metric, sides=sides)
    simulated, _ = run(points, metric=metric, sides=sides, method="permutation", n_draws=201)
    large = (analytic["size"] >= 10) & (analytic["size"].reindex(analytic["sibling"]).to_numpy() >= 10)
    analytic, simulated = analytic[large], simulated[large]
    assert spearmanr(analytic["sigma_max"], simulated["sigma_max"]).statistic > 0.9
    # The normal approximation runs high for branches that barely hold.
    error = (analytic["sigma_max"] / simulated["sigma_max"] - 1).abs()
    assert error.median() < 0.15
    assert error[analytic["sigma_max"] > analytic["sigma_null"]].median() < 0.1
    assert simulated["sigma_max"].between(simulated["sigma_q25"], simulated["sigma_q75"]).all()


@pytest.mark.parametrize("method", ["analytic", "permutation"])
def test_a_tighter_sibling_zeroes_only_the_one_sided_score(method):
    points, truth = types((60, 60), d=50, distance=5)
    points[truth == 1] = points[truth == 1].mean(axis=0) + 0.2 * points[truth == 0][::-1]
    found = {}
    for sides in SIDES:
        adata = as_adata(points, truth)
        sr.tl.robustness(adata, "type", sides=sides, method=method)
        found[sides] = sr.get.robustness_df(adata).loc[[0, 1], ["sigma_max", "sigma_null"]].to_numpy()
    assert found["own"][0, 0] == 0 < found["own"][1, 0]
    assert found["both"][0, 0] == found["both"][1, 0] > 1.5 * found["both"][0, 1]


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("seed", range(3))
def test_a_curve_of_few_draws_meets_its_band_near_the_score(monkeypatch, metric, seed):
    monkeypatch.setattr(curve, "_DISTANCES_IN_ALL_DRAWS", 0)
    points, _ = types((120, 80), d=30, distance=8, seed=seed)
    found = curve.noise_curve_of(points, 120, 2.0, None, Settings(metric=metric, seed=seed))
    assert found.sigma[np.argmax(found.silhouette <= found.high)] == pytest.approx(found.score, rel=0.25)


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


def test_deep_correlation_tree_is_refused(monkeypatch):
    monkeypatch.setattr(correlation, "MAX_SUMMED_VALUES", 50_000)
    points = uneven(200, 5, seed=0)
    run(points, metric="correlation", linkage=linkage(points, "ward"))
    with pytest.raises(ValueError, match="over the limit"):
        run(points, metric="correlation", linkage=chain(200))
