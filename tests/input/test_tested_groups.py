"""A test, and a stored index, are matched to the cells that they describe or refused."""

from pathlib import Path

import anndata as ad
import numpy as np
import pandas as pd
import pytest
import scanpy as sc
from pandas.testing import assert_frame_equal
from scipy.stats import rankdata

import scrobust as sr

STORED = Path(__file__).parents[1] / "stored"
STALE = "no longer the cells"
METHODS = [
    {"method": "t-test"},
    {"method": "t-test_overestim_var", "reference": "mature"},
    {"method": "wilcoxon"},
    {"method": "wilcoxon", "tie_correct": True, "reference": "mature"},
]


def relabel(adata, cells, label):
    labels = adata.obs["type"].astype(object).to_numpy(copy=True)
    labels[cells] = label
    adata.obs["type"] = pd.Categorical(labels)


@pytest.mark.parametrize("options", METHODS, ids=str)
@pytest.mark.parametrize(
    ("moved", "label"),
    [(slice(1), "mature"), (slice(15), "new"), (slice(30, 60), "stem"), (slice(60), ["mature"] * 30 + ["stem"] * 30)],
    ids=["one cell", "split", "merged", "swapped"],
)
def test_test_from_before_the_labels_changed_is_refused(cells, index, options, moved, label):
    sc.tl.rank_genes_groups(cells, "type", **options)
    relabel(cells, moved, label)
    with pytest.raises(ValueError, match=STALE):
        index(cells)


@pytest.mark.filterwarnings("ignore:invalid value encountered in log2")
@pytest.mark.parametrize("options", METHODS, ids=str)
@pytest.mark.parametrize("scaled_first", [True, False])
def test_scaling_and_reordering_are_no_change(cells, index, options, scaled_first):
    if scaled_first:
        sc.pp.scale(cells)
    sc.tl.rank_genes_groups(cells, "type", **options)
    expected, later = index(cells)["si"], cells[::-1].copy()
    sc.pp.scale(later)
    assert index(later)["si"].equals(expected)


def test_subset_is_told_from_new_labels_by_absent_genes(tissue, index):
    sc.pp.log1p(tissue)
    sc.tl.rank_genes_groups(tissue, "type")
    expected, subset = index(tissue, smap=None)["si"], tissue[:100:2].copy()
    assert index(subset, smap=None)["si"].equals(expected)
    relabel(subset, slice(2), "myeloid")
    with pytest.raises(ValueError, match=STALE):
        index(subset, smap=None)


@pytest.mark.parametrize("rename_test_too", [True, False])
@pytest.mark.parametrize("when", ["before", "after"])
def test_renamed_groups_and_what_they_are_against(cells, index, rename_test_too, when):
    sc.tl.rank_genes_groups(cells, "type", reference="mature")
    expected = index(cells if when == "after" else cells.copy())["si"].tolist()
    if rename_test_too:
        cells.rename_categories("type", ["HSC", "neutrophil", "stroma"])
    else:
        cells.obs["type"] = cells.obs["type"].cat.rename_categories(["HSC", "neutrophil", "stroma"])
    table = index(cells) if when == "before" else sr.get.stemness_df(cells)
    assert table["versus"].to_dict() == {"HSC": "neutrophil", "stroma": "neutrophil"}
    assert table["si"].tolist() == expected == cells.obs["stemness_group"].dropna().unique().tolist()


def test_group_without_an_index_is_renamed_too(tested, index):
    index(tested, pval_cutoff=1e-300)
    tested.obs["type"] = tested.obs["type"].cat.rename_categories(["a", "b", "c"])
    assert sr.get.stemness_df(tested).index.tolist() == ["a", "b", "c"]


@pytest.mark.parametrize("n_swapped", [5, 30])
def test_stale_regression_is_refused(cells, index, n_swapped):
    sc.tl.rank_genes_groups(cells, "type", method="logreg")
    relabel(cells, slice(30 - n_swapped, 30 + n_swapped), ["mature"] * n_swapped + ["stem"] * n_swapped)
    with pytest.raises(ValueError, match=STALE):
        index(cells)


@pytest.mark.parametrize("groups", [["stem", "other"], ["other", "stem"], ["mature", "other"]])
def test_regression_of_two_chosen_groups_names_the_second(cells, index, groups):
    sc.tl.rank_genes_groups(cells, "type", method="logreg", groups=groups)
    row = index(cells, n_genes=50).iloc[0]
    assert ([row.name, row["versus"]], row["si"] > 0) == (groups, groups[0] == "stem")
    relabel(cells, slice(None), np.tile(["stem", "mature", "other"], 30))
    with pytest.raises(ValueError, match=STALE):
        index(cells)


def test_rapids_conventions(cells, index):
    cells.raw = cells.copy()
    sc.tl.rank_genes_groups(cells, "type", method="wilcoxon")
    expected, test = index(cells), cells.uns["rank_genes_groups"]
    ranks = (
        pd.DataFrame(rankdata(cells.X, axis=0), columns=cells.var_names)
        .groupby(cells.obs["type"].astype(str).to_numpy())
        .sum()
    )
    for group in ranks.index:
        test["scores"][group] = ranks.loc[group, test["names"][group]] - 30 * 31 / 2
    test["params"]["use_raw"] = None
    few = cells[:, 300:].copy()
    assert_frame_equal(index(few), expected)
    assert index(sc.get.rank_genes_groups_df(few, None))["si"].equals(expected["si"])


def test_genes_of_raw_from_seurat(tested, index):
    expected, raw = index(tested), tested.copy()
    raw.var["_index"], raw.var_names = raw.var_names, list(map(str, range(600)))
    tested.raw = raw
    sc.tl.rank_genes_groups(tested, "type")
    assert_frame_equal(index(tested), expected)


@pytest.mark.filterwarnings("ignore:The tables of")
@pytest.mark.parametrize("blank", ["nan", ""])
def test_filtered_markers_saved_as_text(tested, index, blank):
    key = "rank_genes_groups_filtered"
    sc.tl.filter_rank_genes_groups(tested, max_out_group_fraction=1.01)
    expected = index(tested, key=key)
    tested.uns[key]["names"] = pd.DataFrame(tested.uns[key]["names"]).fillna(blank).to_records(index=False)
    assert_frame_equal(index(tested, key=key), expected)
    with pytest.raises(ValueError, match="looks filtered"):
        index(sc.get.rank_genes_groups_df(tested, "stem", key=key))


@pytest.mark.parametrize("column", ["stemness_group", "stemness_code", "stemness_run"])
def test_users_columns_are_not_overwritten(tested, index, column):
    tested.obs[column] = 1
    with pytest.raises(ValueError, match=f"overwrite `obs\\['{column}'\\]`"):
        index(tested)


def test_another_samples_result_is_refused(indexed, index):
    second = indexed[::2].copy()
    sc.tl.rank_genes_groups(second, "type")
    index(second)
    both = ad.concat({"a": indexed, "b": second}, label="sample", index_unique="-", uns_merge="first")
    assert_frame_equal(sr.get.stemness_df(both[both.obs["sample"] == "a"]), sr.get.stemness_df(indexed))
    with pytest.raises(ValueError, match="another run"):
        sr.get.stemness_df(both[both.obs["sample"] == "b"])


def test_stored_index_is_refused_once_its_names_mean_other_cells(indexed):
    relabel(indexed, slice(10), "other")
    with pytest.raises(ValueError, match="'other', 'stem' as they were"):
        sr.get.stemness_df(indexed)


@pytest.mark.filterwarnings(
    "ignore:Writing zarr v2", "ignore:.*autoshard", "ignore:Consolidated", "ignore:Did not read"
)
def test_lazily_read_file(indexed, index, tmp_path):
    pytest.importorskip("xarray")
    indexed.write_zarr(tmp_path / "cells.zarr")
    lazy, expected = ad.experimental.read_lazy(tmp_path / "cells.zarr"), sr.get.stemness_df(indexed)
    assert_frame_equal(sr.get.stemness_df(lazy), expected, check_dtype=False, check_index_type=False)
    assert_frame_equal(index(lazy, n_random=200), expected)
    assert len(sr.pl.stemness(lazy, show=False)) == 2


def test_version_1_is_migrated(cells, index):
    adata = ad.read_h5ad(STORED / "results_v1.h5ad")
    adata.obs["type"] = adata.obs["type"].cat.rename_categories({"stem": "HSC"})
    table = sr.get.stemness_df(adata[::2])
    assert table.loc["HSC", "si"] == pytest.approx(3.180589)
    assert table["verdict"].str.startswith("unknown").all()
    assert "modules" in sr.pl.stemness(adata, show=False)[1].get_legend().get_texts()[0].get_text()
    with pytest.raises(ValueError, match="without genes' contributions"):
        sr.get.stemness_drivers_df(adata)
    again = ad.AnnData(cells.X, obs=adata.obs.copy(), var=cells.var, uns={"stemness": adata.uns["stemness"]})
    sc.tl.rank_genes_groups(again, "type")
    assert index(again)["si"].tolist() == pytest.approx(table["si"].tolist())
    adata.obs["stemness_group"] += 1
    with pytest.raises(ValueError, match="another run"):
        sr.get.stemness_df(adata)


def test_reference_of_version_1_scores_cells(cells):
    sr.tl.stemness_score(cells, smap=sr.smap.Reference.load(STORED / "reference_v1.zip"), threshold=0.35)
    assert sr.get.stemness_score_df(cells, "type")["score"].idxmax() == "stem"


def test_files_of_version_2():
    adata = ad.read_h5ad(STORED / "stemness_v2.h5ad")
    adata.obs["type"] = adata.obs["type"].cat.rename_categories({"mature": "neutrophil"})
    table = sr.get.stemness_df(adata[::-1])
    assert table[["verdict", "versus"]].to_numpy().tolist() == [
        ["stem-like", "neutrophil"],
        ["not stem-like", "neutrophil"],
    ]
    assert table["si"].tolist() == pytest.approx([3.5396781, 1.865524])
    assert sr.get.stemness_drivers_df(adata, "stem")["contribution"].sum() == pytest.approx(table.at["stem", "si"])
    assert sr.get.stemness_score_df(adata, "type")["score"].tolist() == pytest.approx([0.4766635, 0.114573, 0.182886])
    assert sr.get.stemness_score_drivers_df(adata)["contribution"].sum() == pytest.approx(
        adata.obs["stemness_score"].mean(), abs=1e-5
    )
    reference = sr.smap.Reference.load(STORED / "reference_v2.zip")
    assert (reference.threshold, reference.markers["stem"]) == (0.35, {"early": ["G0", "G1", "G2"]})
