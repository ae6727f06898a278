"""Gene sums, markers and technical causes, from simulated counts under real gene names."""

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from anndata import AnnData
from scipy.sparse import csr_array, csr_matrix

import scrobust as sr
from scrobust._core.genes.programmes import PROGRAMMES, programme_of
from scrobust._core.genes.sums import GeneSums, sum_chunk

pytestmark = pytest.mark.filterwarnings("ignore:These clusters are technical")

GENES = {
    "damaged cells": ["MT-CO1", "MT-CO2", "MT-ND1", "MT-ND4", "MT-CYB"],
    "cell cycle": ["MKI67", "TOP2A", "BIRC5", "CDK1", "UBE2C"],
    "receptor genes": ["IGKC", "IGKV1-5", "TRBV20-1"],
    "stress genes": ["FOS", "JUN", "EGR1", "HSPA1A", "ATF3"],
    "sex genes": ["DDX3Y", "RPS4Y1", "EIF1AY"],
}
NAMES = [*(f"{kind}{number}" for kind in "ABCH" for number in range(40)), *(g for one in GENES.values() for g in one)]


def counts(rng, n, *raised):
    """All cells have the H genes. `raised` are gene names, or the first letter of a type's own."""
    rate = [4 if name in raised or (name[0] in ("H", *raised) and name[1:].isdigit()) else 0.05 for name in NAMES]
    return rng.poisson(rate, (n, len(NAMES)))


def analysed(*blocks, names=NAMES, **arguments):
    values = np.vstack(blocks)
    logged = np.log1p(200 * values / values.sum(axis=1, keepdims=True)).astype(np.float32)
    adata = AnnData(csr_matrix(logged), obsm={"X_pca": logged}, var=pd.DataFrame(index=names))
    adata.obs["block"] = pd.Categorical(np.repeat(np.arange(len(blocks)), list(map(len, blocks))).astype(str))
    sr.tl.robustness(adata, "block", **arguments)
    return adata


def test_sums_are_those_of_dense_groups():
    rng = np.random.default_rng(0)
    values, group = rng.poisson(0.5, (60, 9)) * rng.normal(1, 1, (60, 9)), rng.integers(4, size=60)
    parts = [sum_chunk(csr_array(values[rows], dtype="f4"), group[rows]) for rows in (slice(7), slice(7, 60))]
    sums = GeneSums.gathered(parts, np.bincount(group), np.arange(9) != 2).pooled(np.array([0, 1, 1, 0]), 2)
    for found, term in zip(sums[1:], (values, values**2, values > 0), strict=True):
        expected = [term[np.isin(group, inside)].sum(axis=0) for inside in ([0, 3], [1, 2])]
        np.testing.assert_allclose(found, np.delete(expected, 2, axis=1), atol=1e-5)


def test_programmes_know_mouse_and_r_names_and_no_lookalikes():
    found = programme_of(["mt-Nd1", "MT.CO1", "Mki67", "Igkv4-55", "Xist", "MTOR", "IGHM", "TRDV2", "FOSL2", "TRAF1"])
    assert [PROGRAMMES[number][:4] for number in found[:5]] == ["dama", "dama", "cell", "rece", "sex "]
    assert (found[5:] == -1).all()


@pytest.mark.parametrize("cause", GENES)
def test_a_programme_alone_makes_a_cluster_technical_and_own_genes_do_not(cause):
    rng = np.random.default_rng(0)
    blocks = counts(rng, 90, "A"), counts(rng, 80, "B"), counts(rng, 50, "A", *GENES[cause])
    with pytest.warns(UserWarning, match=rf"technical.*'2' \({cause}\)"):
        table = sr.get.clusters_df(analysed(*blocks, counts(rng, 50, "C", *GENES[cause])))
    assert list(table["explained_by"]) == ["", "", cause, ""]
    assert list(table["verdict"]) == ["discrete", "discrete", "technical", "discrete"]
    assert table["reason"]["2"].endswith("apart from cluster 0.")


def test_doublets_are_technical_and_cells_in_transition_are_not():
    rng = np.random.default_rng(0)
    a, b = counts(rng, 150, "A"), counts(rng, 150, "B")
    doublets = sr.get.clusters_df(analysed(a[:110], b[:110], a[110:] + b[110:]))
    assert list(doublets["explained_by"]) == ["", "", "doublets"]
    fading = rng.binomial(a[110:] + b[110:], np.where([name[0] == "H" for name in NAMES], 0.5, 0.15))
    assert set(sr.get.clusters_df(analysed(a[:110], b[:110], fading))["explained_by"]) == {""}


def test_what_could_not_be_checked_does_not_read_as_clean():
    rng = np.random.default_rng(0)
    adata = analysed(counts(rng, 60, "A"), counts(rng, 50, "B"), names=[f"feature{n}" for n in range(len(NAMES))])
    table = sr.get.clusters_df(adata)
    assert table["explained_by"].isna().all()
    assert table["reason"].str.endswith("technical causes were not checked.").all()


def test_a_cluster_in_one_condition_says_so_and_is_not_technical():
    rng = np.random.default_rng(0)
    adata = analysed(counts(rng, 120, "A"), counts(rng, 50, "B"))
    adata.obs["condition"] = np.r_[["rest", "stim"] * 60, ["stim"] * 50]
    table = sr.get.clusters_df(adata, covariates=["condition"])
    assert table[["verdict", "explained_by"]].to_numpy().tolist() == [["discrete", ""], ["discrete", "condition"]]
    assert table["reason"]["1"].endswith("100% of its cells come from one condition, stim.")


def test_markers_are_a_clusters_own_genes_and_a_states_are_within_its_type():
    rng = np.random.default_rng(0)
    adata = analysed(counts(rng, 200, "A"), counts(rng, 60, "A", "C"), counts(rng, 50, "B"))
    sr.tl.robustness(adata)
    sr.tl.relabel(adata, n_clusters=2)
    top = {level: sr.get.markers_df(adata, level=level).groupby("group").head(3) for level in ("default", "fine")}
    assert list(top["default"]["names"].str[0]) == list("AAABBB")
    assert list(top["fine"].query("group == '0.b'")["names"].str[0]) == list("CCC")
    assert top["fine"].groupby("group")["versus"].first()[["0.b", "1.a"]].tolist() == ["rest of 0", "rest"]
    for level, table in top.items():
        listed = sr.get.clusters_df(adata, level=level)["markers"]
        assert table.groupby("group")["names"].agg(", ".join).to_dict() == listed[listed != ""].to_dict()


def test_dask_gives_the_same_markers_and_causes():
    rng = np.random.default_rng(0)
    adata = analysed(counts(rng, 90, "A"), counts(rng, 50, "A", *GENES["cell cycle"]))
    table, markers = sr.get.clusters_df(adata), sr.get.markers_df(adata)
    adata.X = da.from_array(adata.X.toarray(), chunks=(33, -1)).map_blocks(csr_matrix)
    sr.tl.robustness(adata, "block")
    pd.testing.assert_frame_equal(sr.get.clusters_df(adata), table)
    pd.testing.assert_frame_equal(sr.get.markers_df(adata), markers)
