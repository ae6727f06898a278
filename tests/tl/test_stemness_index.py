"""`tl.stemness_index` on every layout of `rank_genes_groups`, and what it stores."""

import anndata as ad
import numpy as np
import pandas as pd
import pytest
import scanpy as sc
from pandas.testing import assert_frame_equal
from scipy.sparse import csc_matrix, csr_array, csr_matrix

import scrobust as sr

GETTERS = (sr.get.stemness_df, sr.get.stemness_genes_df, sr.get.stemness_modules_df)


@pytest.mark.parametrize("method", ["t-test", "wilcoxon", "logreg"])
def test_stem_group_leads(cells, index, method):
    sc.tl.rank_genes_groups(cells, "type", method=method)
    table = index(cells, n_genes=50)
    assert table["si"].sort_values().index.tolist() == ["mature", "other", "stem"]
    assert table.loc["stem", "pval_adj"] < 0.05 < table.loc["other", "pval_adj"]
    assert table.loc["stem", ["versus", "n_up", "n_down", "n_tested"]].tolist() == ["rest", 50, 50, 600]
    assert cells.obs["stemness_group"].tolist() == table["si"][cells.obs["type"]].tolist()


def test_lists_are_the_strongest_significant_genes(tested, index):
    index(tested, n_genes=30, pval_cutoff=0.01, log2fc_min=1)
    table = sc.get.rank_genes_groups_df(tested, "stem").query("pvals_adj < 0.01 and abs(logfoldchanges) >= 1")
    listed = sr.get.stemness_genes_df(tested, "stem").groupby("query", observed=True)["names"].agg(set)
    assert listed.to_dict() == {"up": set(table["names"][:30]), "down": set(table["names"][-30:])}


def test_getters_agree(indexed):
    modules = sr.get.stemness_modules_df(indexed)
    total = modules.groupby("group", observed=True)["contribution"].sum()
    assert total.to_dict() == pytest.approx(sr.get.stemness_df(indexed)["si"].to_dict())
    row = sr.get.stemness_modules_df(indexed, "stem").set_index("module").loc["family0"]
    assert (row["n_up"], sorted(row["genes_up"].split(", ")), row["genes_down"]) == (2, ["G0", "G1"], "")
    gene = sr.get.stemness_genes_df(indexed, ["stem"]).set_index("names").loc["G1"]
    assert gene[["query", "stemness", "modules", "pattern"]].tolist() == ["up", "on", "family0", "AFA"]
    sets = sr.get.stemness_gene_sets(indexed)
    assert {f"G{index}" for index in range(20)} <= set(sets["on"])
    assert {f"G{index}" for index in range(20, 40)} <= set(sets["off"])
    with pytest.raises(KeyError, match="the groups are 'stem'"):
        sr.get.stemness_genes_df(indexed, "typo")


def test_named_reference_group(cells, index):
    sc.tl.rank_genes_groups(cells, "type", reference="mature")
    assert index(cells)["versus"].to_dict() == {"stem": "mature", "other": "mature"}
    assert cells.obs.loc[cells.obs["type"] == "mature", "stemness_group"].isna().all()


@pytest.mark.parametrize("order", [["stem", "mature"], ["mature", "stem"]])
@pytest.mark.parametrize("versus", ["rest", "mature"])
def test_two_group_regression_has_the_right_sign(cells, index, order, versus):
    pair = cells[cells.obs["type"] != "other"].copy()
    pair.obs["type"] = pair.obs["type"].cat.reorder_categories(order)
    sc.tl.rank_genes_groups(
        pair, "type", method="logreg", **({} if versus == "rest" else {"groups": ["stem"], "reference": versus})
    )
    ((group, si),) = index(pair, n_genes=50)["si"].items()
    assert (si > 0) == (group == "stem")


@pytest.mark.parametrize("n_genes", [60, 560])
@pytest.mark.parametrize("options", [{}, {"groups": ["stem"], "reference": "mature"}], ids=["rest", "one group"])
def test_truncated_table_is_neither_the_tested_genes_nor_a_down_list(cells, index, n_genes, options):
    sc.tl.rank_genes_groups(cells, "type", **options)
    whole = index(cells, n_genes=40)
    sc.tl.rank_genes_groups(cells, "type", n_genes=n_genes, **options)
    with pytest.warns(UserWarning, match="cut to one direction"):
        cut = index(cells, n_genes=40)
    assert cut.at["stem", "si"] == whole.at["stem", "se_up"]
    assert (cut["n_down"] == 0).all()
    assert (cut["n_tested"] == 600).all()


def test_truncation_by_absolute_score_keeps_both_directions(cells, index):
    pair = cells[cells.obs["type"] != "other"].copy()
    sc.tl.rank_genes_groups(pair, "type")
    whole = index(pair)
    sc.tl.rank_genes_groups(pair, "type", n_genes=200, rankby_abs=True)
    assert_frame_equal(index(pair), whole)


@pytest.mark.parametrize("options", [{}, {"groups": ["stem"], "reference": "mature"}], ids=["rest", "one group"])
def test_masked_genes_were_not_tested(cells, index, options):
    mask = np.arange(600) < 300
    subset = cells[:, mask].copy()
    sc.tl.rank_genes_groups(subset, "type", **options)
    sc.tl.rank_genes_groups(cells, "type", mask_var=mask, **options)
    assert_frame_equal(index(cells).drop(columns="score"), index(subset).drop(columns="score"))
    assert (index(cells, background=cells.var_names)["n_down"] > 0).all()


@pytest.mark.parametrize("n_tested", [600, 300])
def test_filtered_table(cells, index, n_tested):
    sc.tl.rank_genes_groups(cells, "type", mask_var=np.arange(600) < n_tested)
    sc.tl.filter_rank_genes_groups(cells, max_out_group_fraction=1.01)
    with pytest.warns(UserWarning, match="cut to one direction"):
        table = index(cells, key="rank_genes_groups_filtered")
    assert table.loc["stem", ["n_up", "n_down", "n_tested"]].tolist() == [50, 0, n_tested]


def test_raw_layer_and_later_subsetting(tested, index):
    expected = index(tested)
    assert_frame_equal(index(tested[:, :200].copy()).filter(regex="si|tmo|n_"), expected.filter(regex="si|tmo|n_"))
    tested.layers["log"], tested.raw = tested.X.copy(), tested.copy()
    tested.X = -tested.X
    sc.tl.rank_genes_groups(tested, "type", layer="log", use_raw=False)
    assert_frame_equal(index(tested), expected)
    few = tested[:, :50].copy()
    sc.tl.rank_genes_groups(few, "type")
    assert_frame_equal(index(few), expected)


def test_truncated_table_of_genes_that_are_gone(cells, index):
    sc.tl.rank_genes_groups(cells, "type", n_genes=100)
    with pytest.raises(ValueError, match="tested genes are unknown"):
        index(cells[:, :150].copy())


@pytest.mark.filterwarnings("ignore:invalid value encountered in log2")
def test_scaled_data_takes_direction_from_scores(tested, index):
    expected = index(tested)
    sc.pp.scale(tested)
    sc.tl.rank_genes_groups(tested, "type")
    assert index(tested)["si"].tolist() == pytest.approx(expected["si"].tolist())
    with pytest.raises(ValueError, match="needs fold changes"):
        index(tested, log2fc_min=1)


@pytest.mark.parametrize("convert", [csr_matrix, csc_matrix, csr_array, np.asfortranarray, np.float64])
def test_matrix_types(tested, index, convert):
    expected = index(tested)
    tested.X = convert(tested.X)
    assert_frame_equal(index(tested), expected)


@pytest.mark.parametrize("convert", [np.asarray, csr_matrix, csc_matrix])
def test_backed(tested, index, tmp_path, convert):
    tested.X = convert(tested.X)
    tested.raw = tested.copy()
    tested.uns["rank_genes_groups"]["params"]["use_raw"] = convert is csr_matrix
    tested.write_h5ad(tmp_path / "cells.h5ad")
    backed = ad.read_h5ad(tmp_path / "cells.h5ad", backed="r")
    with pytest.raises(ValueError, match="copy=True"):
        index(backed[:80])
    assert_frame_equal(index(backed), index(tested))
    backed.file.close()


def test_view_and_copy_leave_the_original(tested, index):
    with pytest.warns(ad.ImplicitModificationWarning):
        from_view = index(tested[:])
    assert_frame_equal(index(tested, copy=True), from_view)
    assert (list(tested.uns), list(tested.obs)) == (["rank_genes_groups"], ["type"])


def test_duplicate_gene_names_count_once(tested, index):
    expected = index(tested, pval_cutoff=None, n_genes=30)
    with pytest.warns(UserWarning, match="not unique"):
        doubled = ad.concat([tested, tested[:, :30]], axis=1, merge="first")
    sc.tl.rank_genes_groups(doubled, "type")
    assert_frame_equal(
        index(doubled, pval_cutoff=None, n_genes=30).drop(columns="score"), expected.drop(columns="score")
    )


def test_gene_symbols_column(tested, index):
    expected = index(tested)
    tested.var["symbol"] = tested.var_names.str.lower()
    tested.var_names = [f"probe{position}" for position in range(600)]
    sc.tl.rank_genes_groups(tested, "type")
    with pytest.raises(ValueError, match=r"Only 0 of 600.*'probe.*gene_symbols"):
        index(tested)
    assert_frame_equal(index(tested, gene_symbols="symbol"), expected)
    assert "probe0" in sr.get.stemness_gene_sets(tested)["on"]


def test_no_significant_genes_gives_nan_and_a_reason(tested, index, tmp_path):
    table = index(tested, pval_cutoff=1e-300)
    assert table[["si", "tmo", "z", "pval", "pval_adj", "si_noncycling"]].isna().all(axis=None)
    assert set(table["note"]) == {"no significant genes"}
    tested.write_h5ad(tmp_path / "cells.h5ad")
    assert sr.get.stemness_modules_df(ad.read_h5ad(tmp_path / "cells.h5ad")).empty


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"key": "missing"}, KeyError, "Pass one of 'rank_genes_groups'"),
        ({"gene_symbols": "missing"}, KeyError, "not among the columns"),
        ({"key_added": "rank_genes_groups"}, ValueError, "overwrite"),
        ({"key_added": "a/b"}, ValueError, "without '/'"),
        ({"organism": "rat"}, ValueError, "`organism` is 'rat'"),
        ({"background": ["x", "y"]}, ValueError, "none of the table's genes"),
        ({"background": "G1"}, TypeError, "list of gene names"),
        ({"smap": "reference.zip"}, TypeError, "Reference.load"),
        ({"smap": None}, ValueError, "Only .* of 600"),
        ({"pval_cutoff": 5}, ValueError, "pval_cutoff"),
        ({"log2fc_min": -1}, ValueError, "log2fc_min"),
        ({"n_genes": 0}, ValueError, "n_genes"),
        ({"n_random": 1}, ValueError, "n_random"),
    ],
)
def test_bad_input_leaves_adata_untouched(tested, index, options, error, message):
    with pytest.raises(error, match=message):
        index(tested, **options)
    assert (list(tested.uns), list(tested.obs)) == (["rank_genes_groups"], ["type"])


def test_missing_steps_are_named(cells):
    with pytest.raises(KeyError, match=r"Run `sc\.tl\.rank_genes_groups` first"):
        sr.tl.stemness_index(cells)
    with pytest.raises(KeyError, match=r"Run `sr\.tl\.stemness_index` first"):
        sr.get.stemness_df(cells)


@pytest.mark.filterwarnings("ignore:Writing zarr v2", "ignore:.*autoshard", "ignore:Consolidated metadata")
@pytest.mark.parametrize("kind", ["h5ad", "zarr"])
def test_round_trip_with_awkward_names(cells, index, tmp_path, kind):
    cells.obs["type"] = cells.obs["type"].cat.rename_categories(["CD4+/CD25 $a$", "1", "NA"])
    sc.tl.rank_genes_groups(cells, "type")
    index(cells)
    getattr(cells, f"write_{kind}")(tmp_path / "cells")
    loaded = getattr(ad, f"read_{kind}")(tmp_path / "cells")
    for getter in GETTERS:
        assert_frame_equal(getter(loaded), getter(cells), check_dtype=False, check_categorical=False)
    assert sr.get.stemness_gene_sets(loaded) == sr.get.stemness_gene_sets(cells)
    assert_frame_equal(index(loaded), sr.get.stemness_df(cells))


def test_newer_format_is_refused(indexed):
    indexed.uns["stemness"]["format_version"] += 1
    with pytest.raises(ValueError, match="Upgrade scrobust"):
        sr.get.stemness_df(indexed)


def test_second_run_replaces_and_second_key_coexists(indexed, toy):
    first = sr.get.stemness_df(indexed)
    sr.tl.stemness_index(indexed, smap=toy, n_random=200, key_added="kept")
    sc.tl.rank_genes_groups(indexed, "type", groups=["stem"], reference="other")
    sr.tl.stemness_index(indexed, smap=toy, n_random=20)
    assert {group for getter in GETTERS for group in getter(indexed).reset_index()["group"]} == {"stem"}
    assert indexed.obs["stemness_group"].notna().sum() == 30
    assert_frame_equal(sr.get.stemness_df(indexed, key="kept"), first)
    del indexed.obs["type"]
    sr.tl.stemness_index(indexed, smap=toy, n_random=20)
    assert list(indexed.obs) == ["kept_group", "kept_code", "kept_run"]


def test_tables_follow_renamed_groups_but_not_a_new_clustering(indexed):
    si = sr.get.stemness_df(indexed)["si"]
    indexed.obs["type"] = indexed.obs["type"].cat.rename_categories({"stem": "mature", "mature": "HSC"})
    remaining = indexed[::-2]
    assert sr.get.stemness_df(remaining)["si"].to_dict() == dict(zip(["mature", "HSC", "other"], si, strict=True))
    assert set(sr.get.stemness_modules_df(remaining, "HSC")["group"]) == {"HSC"}
    indexed.obs["type"] = pd.Categorical(np.tile(list("xyz"), 30))
    assert sr.get.stemness_df(indexed)["si"].equals(si)


def test_seed_decides_only_the_significance(tested, index):
    first, other = index(tested, rng=np.random.default_rng(5)), index(tested.copy())
    assert_frame_equal(index(tested, rng=tested.uns["stemness"]["params"]["rng"]), first)
    assert first["si"].equals(other["si"])
    assert not first["z"].equals(other["z"])


def test_packaged_reference_ranks_cd34_cells_first():
    pbmc = sc.datasets.pbmc68k_reduced()
    with pytest.warns(UserWarning, match="cut to one direction"):
        sr.tl.stemness_index(pbmc, n_random=20)  # its stored table is the top of a logistic regression
    sc.tl.rank_genes_groups(pbmc, "bulk_labels", method="t-test")
    sr.tl.stemness_index(pbmc, n_random=200)
    table = sr.get.stemness_df(pbmc)
    assert table["si"].idxmax() == "CD34+"
    assert table.loc["CD34+", "pval"] < 0.05
    assert pbmc.uns["stemness"]["params"]["organism"] == "human"
