"""Files written by each released format version, from simulated data. They are never written again."""

from pathlib import Path

import anndata as ad
import pandas as pd
import pytest

import scrobust as sr
from consistency import check
from simulate import as_adata, same_partition, types

STORED = Path(__file__).parents[1] / "stored"


def test_results_of_version_1():
    adata = ad.read_h5ad(STORED / "results_v1.h5ad")
    clusters = sr.get.clusters_df(adata)
    assert list(clusters["sigma_max"]) == pytest.approx([23.417014, 16.764015, 12.236710])
    assert list(clusters["sigma_null"]) == pytest.approx([7.864137] * 3)
    assert list(clusters["type_top"]) == ["stem", "mature", "other"]
    assert sr.get.robustness_df(adata)["sigma_q25"].notna().sum() == 88
    assert sr.get.clusters_df(adata, key="type_robustness")["nearest"].to_dict() == {"stem": "other", "other": "stem"}
    assert list(sr.get.stemness_df(adata)["si"]) == pytest.approx([3.180589, -3.177907, -0.0649356])
    assert len(sr.get.stemness_genes_df(adata)) == 1800
    sr.tl.relabel(adata, n_clusters=2)
    assert list(sr.get.clusters_df(adata)["size"]) == [60, 30]


def test_version_1_refuses_the_cells_of_another_run():
    stored, other = ad.read_h5ad(STORED / "results_v1.h5ad"), as_adata(*types((40, 20), d=5))
    sr.tl.robustness(other)
    del other.X
    both = ad.concat([stored, other], join="outer", index_unique="-", uns_merge="first")
    assert len(sr.get.clusters_df(both[:90])) == 3
    with pytest.raises(ValueError, match="another run"):
        sr.get.clusters_df(both[90:])


def test_version_1_holds_only_the_slots_that_it_had():
    adata = ad.read_h5ad(STORED / "results_v1.h5ad")
    adata.obs["robustness_run"] = "flow cell 1"
    assert len(sr.get.clusters_df(adata)) == 3
    with pytest.raises(ValueError, match="robustness_run"):
        sr.tl.robustness(adata)


@pytest.fixture(scope="module")
def _cuts():
    return ad.read_h5ad(STORED / "cuts_v1.h5ad")


@pytest.fixture
def cuts(_cuts):
    """A run, a finer cut of it, an audit and a restricted run, with the tables that version 1 gave."""
    return _cuts.copy()


def assert_stored_table(found, expected):
    assert list(found.index) == list(expected.index)
    for name, column in expected.items():
        is_known = column.notna().to_numpy()
        assert list(found[name].notna()) == list(is_known)
        values = list(column[is_known])
        assert list(found[name][is_known]) == (
            pytest.approx(values, abs=0, rel=1e-9) if column.dtype == float else values
        )


@pytest.mark.parametrize("key", ["robustness_fine", "mine_robustness", "sub"])
def test_version_1_keeps_its_tables_also_when_cut_again(cuts, key):
    expected, labels = cuts.uns["tables"][key], list(cuts.obs[key])
    assert_stored_table(sr.get.clusters_df(cuts, key=key), expected)
    with pytest.raises(ValueError, match="before there were three levels"):
        sr.get.clusters_df(cuts, key=key, level="fine")
    sr.tl.dendrogram(cuts, key=key)
    sr.tl.relabel(cuts, n_clusters=1, key=key)
    sr.tl.relabel(cuts, key=key, **({"n_clusters": 5} if key == "robustness_fine" else {}))
    assert same_partition(cuts.obs[key], labels)
    assert_stored_table(
        sr.get.clusters_df(cuts, key=key), expected.drop(columns=["pval", "supported", "cluster"], errors="ignore")
    )


@pytest.mark.parametrize("is_result", [True, False])
def test_a_fine_column_from_before_the_levels_is_never_lost(cuts, is_result):
    if not is_result:
        del cuts.uns["robustness_fine"], cuts.obs["robustness_fine_leaf"]
    before = cuts.obs["robustness_fine"].copy()
    for n_clusters in 2, 3:  # the first writes the present version
        sr.tl.relabel(cuts, n_clusters=n_clusters)
        with pytest.raises(ValueError, match=r"'robustness_fine'.*new `key_added`"):
            sr.tl.robustness(cuts)
    pd.testing.assert_series_equal(cuts.obs["robustness_fine"], before)


def test_results_of_version_2():
    adata = ad.read_h5ad(STORED / "results_v2.h5ad")
    for name, expected in adata.uns["tables"].items():
        getter, key, level = name.split()
        assert_stored_table(
            getattr(sr.get, getter)(adata, key=key, level=level), expected.drop(columns="reason", errors="ignore")
        )
    assert sr.get.clusters_df(adata)["replicated"].all()
    assert set(sr.get.clusters_df(adata, key="mine_robustness")["status"]) == {"merged", "split", "unresolved"}
    for key in "robustness", "mine_robustness":
        sr.tl.relabel(adata, n_clusters=1, key=key)
        check(adata, key)


def test_results_of_version_3():
    adata = ad.read_h5ad(STORED / "results_v3.h5ad")
    for name, expected in adata.uns["tables"].items():
        getter, key, level = name.split()
        assert_stored_table(getattr(sr.get, getter)(adata, key=key, level=level), expected)
    assert sr.get.clusters_df(adata)["explained_by"].to_dict() == {"T (1)": "", "B": "", "T (2)": "cell cycle"}
    sr.tl.relabel(adata, n_clusters=2, key="robustness", key_added="two")
    assert list(sr.get.clusters_df(adata, key="two")["verdict"]) == ["discrete"] * 2


def test_stemness_score_of_version_2():
    table = sr.get.stemness_score_df(ad.read_h5ad(STORED / "stemness_score_v2.h5ad"), "type")
    assert list(table["verdict"]) == ["stem-like", "not stem-like"]
    assert list(table["score"]) == pytest.approx([0.5208844, 0.1277783])


def test_reference_of_version_1():
    reference = sr.smap.Reference.load(STORED / "reference_v1.zip")
    assert (reference.name, len(reference.stemness_modules())) == ("toy", 28)
