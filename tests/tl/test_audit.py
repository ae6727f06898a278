import numpy as np
import pandas as pd
import pytest
from scipy.stats import ks_2samp
from sklearn.cluster import KMeans

import scrobust as sr
from scrobust._core.covariates import coincidence
from simulate import as_adata, same_partition, types


@pytest.fixture
def halves(adata):
    """The largest type cut in two along a noise axis, beside the other two types."""
    left = np.where(adata.X[:, 5] < 0, "left/a", "right")
    adata.obs["mine"] = pd.Categorical(np.where(adata.obs["type"] == "type0", left, adata.obs["type"].astype(str)))
    return adata


def test_groups_without_a_boundary_are_merged(halves):
    before = halves.obs["mine"].copy()
    sr.tl.robustness(halves, "mine")
    pd.testing.assert_series_equal(halves.obs["mine"], before)
    assert same_partition(halves.obs["mine_robustness"], halves.obs["type"])
    table = sr.get.clusters_df(halves)
    assert table["status"].to_dict() == {"left/a": "merged", "right": "merged", "type1": "kept", "type2": "kept"}
    assert list(table["cluster"]) == ["left/a+right", "left/a+right", "type1", "type2"]
    assert list(table["type"]) == ["type 0", "type 0", "type 1", "type 2"]
    assert list(table["verdict"]) == ["piece", "piece", "discrete", "discrete"]
    assert table.loc["right", "reason"] == "No boundary parts it from left/a; technical causes were not checked."
    assert table.loc["right", ["nearest", "against"]].tolist() == ["left/a", "left/a"]
    assert table.loc["right", "pval"] > 0.05
    assert table.loc["right", "sigma_max"] < table.loc["type1", "sigma_max"]
    nodes = sr.get.robustness_df(halves)
    assert list(nodes["group"].dropna()) == list(table.index)
    assert len(nodes) == 7
    assert list(sr.get.node_cells(halves, "right")) == list(halves.obs_names[before == "right"])


@pytest.mark.parametrize("pieces", [8, 32])
def test_kmeans_pieces_return_to_their_types(pieces):
    points, truth = types((300, 250, 200, 150), d=20)
    adata = as_adata(points)
    adata.obs["piece"] = KMeans(pieces, n_init=1, random_state=0).fit_predict(points)
    sr.tl.robustness(adata, "piece")
    assert same_partition(adata.obs["piece_robustness"], truth)


def test_auditing_our_own_labels_changes_nothing(scored):
    sr.tl.robustness(scored, "robustness")
    assert list(scored.obs["robustness_robustness"]) == list(scored.obs["robustness"])


@pytest.mark.parametrize(
    ("groups", "labels"),
    [
        (["left/a", "right"], {"left/a+right", "type1", "type2"}),
        (["type1", "right"], {"left/a", "right", "type1", "type2"}),
    ],
)
def test_two_groups_alone(halves, groups, labels):
    whole = sr.get.clusters_df(sr.tl.robustness(halves, "mine", copy=True))
    sr.tl.robustness(halves, "mine", groups=groups)
    table, verdict = sr.get.clusters_df(halves), ["status", "pval", "supported", "stability"]
    pd.testing.assert_frame_equal(table[verdict], whole.loc[table.index, verdict])
    assert list(sr.get.boundaries_df(halves)["verdict"]) == ["none" if "left/a" in groups else "gap"]
    assert set(halves.obs["mine_robustness"]) == labels
    assert set(halves.uns["dendrogram_mine_robustness"]["categories_ordered"]) == labels
    assert set(sr.get.clusters_df(halves).index) == set(groups)
    assert list(halves.obs["mine_robustness_sigma"].loc[halves.obs["mine"] == "type2"].isna()) == [True] * 40


@pytest.mark.parametrize(
    ("linkage", "metric"),
    [("auto", "euclidean"), ("auto", "correlation"), ("ward", "euclidean"), ("average", "correlation")],
)
def test_missing_labels_unused_categories_and_one_cell_groups(adata, linkage, metric):
    labels = adata.obs["type"].cat.add_categories(["unused", "alone"])
    labels.iloc[:5], labels.iloc[100] = np.nan, "alone"
    adata.obs["mine"] = labels
    adata.obsm["X_pca"][0] = np.nan
    sr.tl.robustness(adata, "mine", linkage=linkage, metric=metric)
    found = adata.obs["mine_robustness"]
    assert found.iloc[:5].isna().all()
    assert same_partition(found.iloc[5:], labels.iloc[5:])
    table = sr.get.clusters_df(adata)
    assert list(table.index) == ["type0", "type1", "type2", "alone"]
    assert table.loc["alone", ["sigma_max", "nearest", "status"]].tolist() == [0, "type1", "unresolved"]
    assert list(table["supported"]) == [True, True, True, False]
    assert table["stability"].iloc[:3].min() > 0.9
    boundaries = sr.get.boundaries_df(adata).query("second == 'alone'")
    assert boundaries[["first", "verdict"]].to_numpy().tolist() == [["type1", "unresolved"]]


def test_a_stricter_alpha_merges_nothing(adata):
    sr.tl.robustness(adata, "type", alpha=1e-300)
    table = sr.get.clusters_df(adata)
    assert (set(table["status"]), set(table["supported"])) == ({"unresolved"}, {False})
    assert same_partition(adata.obs["type_robustness"], adata.obs["type"])


def test_a_mixed_group_spoils_no_other(adata):
    adata.obs["mine"] = np.where(np.arange(190) % 5 == 0, "unassigned", adata.obs["type"].astype(str))
    sr.tl.robustness(adata, "mine")
    table = sr.get.clusters_df(adata)
    assert list(table["status"]) == ["kept", "kept", "kept", "mixed"]
    assert list(table["supported"]) == [True, True, True, False]


def test_a_single_group(adata):
    adata.obs["all"] = "everything"
    sr.tl.robustness(adata, "all")
    assert set(adata.obs["all_robustness"]) == {"everything"}
    assert sr.get.clusters_df(adata).loc["everything", "status"] == "split"
    assert same_partition(adata.obs["all_robustness_fine"], adata.obs["type"])
    assert sr.get.clusters_df(adata, level="fine")["supported"].all()
    for plot in sr.pl.robustness, sr.pl.dendrogram, sr.pl.audit:
        assert plot(adata, show=False) is not None


def test_renamed_groups_are_followed_but_a_new_clustering_is_not(halves):
    sr.tl.robustness(halves, "mine")
    halves.obs["mine"] = halves.obs["mine"].cat.rename_categories(list("wxyz"))
    assert list(sr.get.clusters_df(halves).index) == list("wxyz")
    halves.obs["mine"] = pd.Categorical(np.arange(190) % 4)
    with pytest.raises(ValueError, match="no longer holds the groups"):
        sr.get.clusters_df(halves)
    del halves.obs["mine"]
    assert list(sr.get.clusters_df(halves).index) == ["left/a", "right", "type1", "type2"]


def test_a_small_group_between_two_distinct_ones_does_not_chain_them():
    points = np.random.default_rng(0).standard_normal((1500, 10))
    points[:, 0] += np.linspace(0, 16, 1500)
    adata = as_adata(points)
    adata.obs["mine"] = np.select([points[:, 0] < 7.7, points[:, 0] < 8.3], ["low", "middle"], "high")
    sr.tl.robustness(adata, "mine")
    cluster = sr.get.clusters_df(adata)["cluster"]
    assert cluster["low"] != cluster["high"]
    assert cluster.nunique() == 2


def test_a_merged_name_is_never_that_of_another_group(halves):
    halves.obs["mine"] = halves.obs["mine"].cat.rename_categories(["a", "b", "a+b", "c"])
    sr.tl.robustness(halves, "mine")
    assert list(halves.obs["mine_robustness"].cat.categories) == ["a+b'", "a+b", "c"]


def test_a_type_from_one_batch_stands_out(adata):
    rng = np.random.default_rng(0)
    rare = (adata.obs["type"] == "type2").to_numpy()
    adata.obs["batch"] = np.where(rare, "c", rng.choice(["a", "b"], 190))
    adata.obs["phase"] = rng.choice(["G1", "S"], 190)
    adata.obs["depth"] = rng.normal(1000, 100, 190) + 900 * rare
    sr.tl.robustness(adata, covariates=["batch", "phase", "depth"])
    table = sr.get.clusters_df(adata)
    assert table.loc["2", ["batch_association", "batch_top", "batch_share"]].tolist() == [pytest.approx(1), "c", 1]
    assert table.loc["2", "depth_association"] > 0.98
    assert table.loc["2", "depth_median"] == adata.obs["depth"][rare].median()
    assert (table["phase_association"] < 0.25).all()
    assert (table.loc[["0", "1"], "batch_association"] < 0.5).all()


def test_association_of_numbers_is_the_kolmogorov_smirnov_distance():
    rng = np.random.default_rng(0)
    cluster = rng.integers(-1, 3, 2000)
    values = pd.Series(rng.normal(cluster, 1 + cluster % 2)).mask(rng.random(2000) < 0.1)
    found = coincidence(cluster, 3, values)["association"]
    for index in range(3):
        own, others = values[cluster == index].dropna(), values[(cluster != index) & (cluster >= 0)].dropna()
        assert found[index] == pytest.approx(ks_2samp(own, others).statistic, abs=0.02)
