"""Files written by each released format version, from simulated data. They are never written again."""

from pathlib import Path

import anndata as ad
import pytest

import scrobust as sr
from simulate import as_adata, types

STORED = Path(__file__).parent / "stored"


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


def test_reference_of_version_1():
    reference = sr.smap.Reference.load(STORED / "reference_v1.zip")
    assert (reference.name, len(reference.stemness_modules())) == ("toy", 28)
