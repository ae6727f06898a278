import anndata as ad
import numpy as np
import pandas as pd
import pytest

import scrobust as sr
from simulate import as_adata, same_partition, types


def labels(adata, **arguments):
    return sr.tl.relabel(adata, copy=True, **arguments).obs["robustness"]


@pytest.mark.parametrize("n_clusters", [1, 2, 3, 4, 9])
def test_by_count_and_everything_follows(scored, n_clusters):
    before = sr.get.robustness_df(scored).drop(columns="cluster")
    sr.tl.relabel(scored, n_clusters=n_clusters)
    table, found = sr.get.clusters_df(scored), scored.obs["robustness"]
    assert list(table["size"]) == list(found.value_counts()) == list(found.value_counts(sort=False))
    assert len(table) == len(scored.uns["robustness_colors"]) == n_clusters
    assert sorted(scored.uns["dendrogram_robustness"]["categories_ordered"]) == list(table.index)
    np.testing.assert_array_equal(scored.obs["robustness_sigma"], table["sigma_max"].loc[found])
    pd.testing.assert_frame_equal(sr.get.robustness_df(scored).drop(columns="cluster"), before)
    for name, row in table.iterrows():
        holds_whole_types = scored.obs["type"].isin(scored.obs["type"][found == name]).sum() == row["size"]
        assert row["supported"] == holds_whole_types


def test_no_argument_restores_the_supported_clusters(scored):
    expected = scored.obs.copy()
    sr.tl.relabel(scored, n_clusters=8)
    sr.tl.relabel(scored)
    pd.testing.assert_frame_equal(scored.obs, expected)


def test_no_argument_returns_to_the_alpha_of_the_run(adata):
    sr.tl.robustness(adata, alpha=0.01)
    strictest = max(sr.get.robustness_df(adata)["pval_split"].min() / 2, 1e-320)
    sr.tl.relabel(adata, alpha=strictest)
    assert (adata.obs["robustness"].nunique(), adata.uns["robustness"]["params"]["alpha"]) == (1, strictest)
    assert sr.get.clusters_df(sr.tl.relabel(adata, n_clusters=3, copy=True))["supported"].all()
    sr.tl.relabel(adata)
    assert (adata.obs["robustness"].nunique(), adata.uns["robustness"]["params"]["alpha"]) == (3, 0.01)


def test_alpha_gives_what_a_new_run_would(scored):
    pvals = np.sort(sr.get.robustness_df(scored)["pval_split"].dropna())
    assert labels(scored, alpha=max(pvals[0] / 2, 1e-320)).nunique() == 1
    for alpha in 1e-3, 0.9:
        expected = sr.tl.robustness(scored, alpha=alpha, copy=True).obs["robustness"]
        pd.testing.assert_series_equal(labels(scored, alpha=alpha), expected)


def test_min_sigma_is_met_by_every_cluster(scored):
    counts = []
    for min_sigma in 0, 0.5, 1, 3, 100:
        table = sr.get.clusters_df(sr.tl.relabel(scored, min_sigma=min_sigma, copy=True))
        assert len(table) == 1 or (table["sigma_max"] >= min_sigma).all()
        counts.append(len(table))
    assert counts == sorted(counts, reverse=True)
    assert counts[0] > 3
    assert counts[-2:] == [3, 1]


def test_chosen_nodes_split_or_join_and_leave_the_rest(scored):
    nodes, clusters = sr.get.robustness_df(scored), sr.get.clusters_df(scored)
    children = list(nodes.index[nodes["parent"] == clusters.loc["0", "node"]])
    finer = labels(scored, nodes=children)
    assert finer.nunique() == 4
    for child in children:
        cells = sr.get.node_cells(scored, child)
        assert list(finer.index[finer == finer[cells[0]]]) == list(cells)
    assert labels(scored, nodes=[nodes.loc[clusters["node"], "parent"].min()]).nunique() == 2
    with pytest.raises(ValueError, match="share cells"):
        sr.tl.relabel(scored, nodes=["0", children[0]])


def test_strays_take_the_nearest_cluster():
    points, truth = types((60, 60))
    outliers = np.zeros((2, 12))
    outliers[[0, 1], [0, 1]], outliers[[0, 1], [7, 8]] = 9, 400
    adata = as_adata(np.vstack([points, outliers]))
    sr.tl.robustness(adata, linkage="ward")
    for _ in range(2):
        assert list(np.flatnonzero(adata.obs["robustness_stray"])) == [120, 121]
        assert same_partition(adata.obs["robustness"], np.r_[truth, 0, 1])
        assert list(sr.get.clusters_df(adata)["stray_share"]) == [1 / 61, 1 / 61]
        sr.tl.relabel(adata, n_clusters=2)


def test_the_matrix_is_not_needed_without_strays(scored):
    del scored.obsm["X_pca"]
    assert labels(scored, n_clusters=2).nunique() == 2


def test_strays_without_the_matrix_are_explained(scored):
    del scored.obsm["X_pca"]
    with pytest.raises(KeyError, match="branches under `min_size`"):
        sr.tl.relabel(scored, nodes=[0])


@pytest.mark.filterwarnings("ignore:.*have been dropped")
def test_a_whole_cluster_is_dropped(scored):
    rest = scored[90:].copy()
    sr.tl.relabel(rest, n_clusters=5, level="fine")
    sr.tl.dendrogram(rest)
    assert list(sr.get.clusters_df(rest).index) == ["1", "2"]
    assert set(rest.uns["dendrogram_robustness"]["categories_ordered"]) == set(rest.obs["robustness"].cat.categories)


def test_dropped_cells_are_relabelled_as_they_would_have_been(scored):
    expected = labels(scored, n_clusters=4)
    with pytest.warns(UserWarning, match="dropped"):
        found = labels(scored[::-3].copy(), n_clusters=4)
    assert list(found) == list(expected[::-3])


def test_renamed_labels_are_never_overwritten(scored):
    scored.rename_categories("robustness", ["T", "B", "NK"])
    for key_added in None, "type":
        with pytest.raises(ValueError, match="new `key_added`"):
            sr.tl.relabel(scored, n_clusters=2, key_added=key_added)
    sr.tl.relabel(scored, n_clusters=2, key_added="coarse")
    assert list(sr.get.clusters_df(scored).index) == ["T", "B", "NK"]
    assert list(sr.get.clusters_df(scored, key="coarse").index) == ["0", "1"]


def test_a_single_edited_cell_counts_as_renamed(scored):
    scored.obs.loc["cell0", "robustness"] = "1"
    with pytest.raises(ValueError, match="renamed"):
        sr.tl.relabel(scored, n_clusters=2)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"alpha": 0.1, "n_clusters": 2}, "one way"),
        ({"n_clusters": 100}, "at most"),
        ({"n_clusters": 0}, "whole number"),
        ({"min_sigma": -1}, "0 or more"),
        ({"nodes": []}, "empty"),
    ],
)
def test_bad_requests(scored, arguments, message):
    with pytest.raises(ValueError, match=message):
        sr.tl.relabel(scored, **arguments)


def test_sub_clustering_names_colours_and_scores(scored):
    sr.tl.relabel(scored, n_clusters=2)
    coarse = scored.obs.copy()
    mixed = coarse.loc["cell189", "robustness"]
    other = str(1 - int(mixed))
    sr.tl.robustness(scored, restrict_to=("robustness", [mixed]))
    pd.testing.assert_frame_equal(scored.obs[coarse.columns], coarse)
    for n_clusters in 2, 3:
        found = scored.obs["robustness_R"]
        categories = sorted([other, *(f"{mixed},{index}" for index in range(n_clusters))])
        assert list(found.cat.categories) == categories
        assert sorted(scored.uns["dendrogram_robustness_R"]["categories_ordered"]) == categories
        colors = scored.uns["robustness_R_colors"]
        assert colors[categories.index(other)] == scored.uns["robustness_colors"][int(other)]
        assert len(set(colors)) == len(categories)
        outside = found == other
        assert list(scored.obs["robustness_R_sigma"][outside]) == list(coarse["robustness_sigma"][outside])
        assert same_partition(found, scored.obs["type"]) == (n_clusters == 2)
        sr.tl.relabel(scored, n_clusters=3, key="robustness_R")


def test_a_saved_result_is_cut_without_a_new_search(scored, tmp_path, monkeypatch):
    scored.write_h5ad(tmp_path / "saved.h5ad")
    saved = ad.read_h5ad(tmp_path / "saved.h5ad")
    del scored.uns["robustness"]["search"]
    sr.tl.relabel(scored, n_clusters=5)
    monkeypatch.delattr("scrobust._core.labels.search.find_islands")
    sr.tl.relabel(saved, n_clusters=5)
    pd.testing.assert_frame_equal(sr.get.boundaries_df(saved), sr.get.boundaries_df(scored))
