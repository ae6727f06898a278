import tracemalloc
from importlib.metadata import version

import anndata as ad
import numpy as np
import pandas as pd
import pytest
import scanpy as sc
from scipy import sparse, stats

import scrobust as sr
from scrobust._core.genes.wilcoxon import compare_genes
from scrobust._input.expression import sparse_rows
from scrobust.get import _comparison
from simulate import as_adata, types

pytestmark = pytest.mark.filterwarnings("ignore:.*zarr v[23]")


@pytest.fixture(scope="module")
def labelled():
    """Three types in four donors. Gene `i` marks type `i`, and type 2 lies nearer to type 1 than to type 0."""
    points, truth = types((120, 80, 60))
    points[truth == 0, 0] += 15
    rng = np.random.default_rng(0)
    counts = rng.poisson(0.6 + 6 * np.eye(40)[truth]).astype(np.float32)
    adata = ad.AnnData(sparse.csr_matrix(counts), obs=as_adata(points, truth).obs, obsm={"X_pca": points})
    adata.var_names = [f"gene{index}" for index in range(40)]
    adata.obs["donor"] = pd.Categorical(np.array(list("abcd"))[np.arange(len(truth)) % 4])
    adata.layers["counts"] = adata.X.copy()
    sc.pp.normalize_total(adata, target_sum=1e4)
    sc.pp.log1p(adata)
    sr.tl.robustness(adata, sample_key="donor")
    return adata


@pytest.fixture
def cells(labelled):
    return labelled.copy()


def by_gene(table):
    return table.set_index("names").sort_index()


def assert_same(table, expected):
    pd.testing.assert_frame_equal(by_gene(table), by_gene(expected), rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("seed", range(5))
def test_ranks_of_stored_values_equal_those_of_all_values(seed):
    rng = np.random.default_rng(seed)
    values = rng.integers(-3, 4, (50, 9)) * rng.choice([0, 0.5, 1], (50, 9), p=[0.5, 0.25, 0.25])
    values[:, 0], side = 0, rng.integers(2, size=50)
    stored = sparse.csr_array(values + 100)
    stored.data -= 100  # zeros may be stored too
    table = compare_genes([stored[:20], sparse.csr_array(values[20:])], side, np.full(50, -1), 9)
    first, second = values[side == 0], values[side == 1]
    assert table["auc"].tolist() == pytest.approx(((np.sign(first[:, None] - second) + 1) / 2).mean(axis=(0, 1)))
    assert table["scores"].tolist() == pytest.approx(stats.ranksums(first, second).statistic)


@pytest.mark.parametrize("versus", ["1", "rest"])
def test_statistics_are_scanpys_and_its_table_is_left_alone(cells, versus):
    sc.tl.rank_genes_groups(cells, "robustness", groups=["0"], reference=versus, method="wilcoxon")
    expected, slots = sc.get.rank_genes_groups_df(cells, "0"), dict(cells.uns)
    table = sr.get.markers_df(cells, 0, versus)
    columns = ["scores", "logfoldchanges", "pvals", "pvals_adj"]
    np.testing.assert_allclose(by_gene(table)[columns], by_gene(expected)[columns], rtol=1e-4, atol=1e-5)
    assert table["names"].iloc[0] == "gene0"
    shares = (cells.X[:120].toarray() > 0).mean(axis=0)
    assert table.set_index("names")["pct_nz_group"][cells.var_names].tolist() == pytest.approx(shares)
    assert slots.keys() == cells.uns.keys()
    pd.testing.assert_frame_equal(sc.get.rank_genes_groups_df(cells, "0"), expected)


def test_the_default_side_is_the_nearest_neighbour_under_its_present_name(cells):
    cells.rename_categories("robustness", ["T", "B/plasma", "NK"])
    table = sr.get.markers_df(cells[::-1].copy(), "NK")
    assert set(table["versus"]) == {"B/plasma"}
    assert table["names"].iloc[[0, -1]].tolist() == ["gene2", "gene1"]
    assert set(sr.get.markers_df(cells, ["NK", "B/plasma"], "T")["names"][:2]) == {"gene1", "gene2"}


def test_every_level_and_the_groups_of_an_audit_can_be_named(cells):
    cells.obs["mine"] = pd.Categorical(np.repeat(["2", "1", "0"], [120, 80, 60]))  # the reverse of our numbers
    sr.tl.robustness(cells, "mine")
    assert sr.get.markers_df(cells, "2", key="mine_robustness")["names"].iloc[0] == "gene0"
    sr.tl.relabel(cells, n_clusters=5, level="fine")
    state = next(name for name in cells.obs["robustness_fine"].cat.categories if "." in name)
    assert sr.get.markers_df(cells, state)["versus"].iloc[0].startswith(state[:2])
    with pytest.raises(ValueError, match="share cells"):
        sr.get.markers_df(cells, state, state[0])


@pytest.mark.parametrize("kind", ["dense", "csr", "csc"])
@pytest.mark.parametrize("opened", ["memory", "backed", "lazy"])
def test_every_container_gives_one_table_in_any_number_of_passes(cells, tmp_path, monkeypatch, kind, opened):
    expected = sr.get.markers_df(cells, "1")
    cells.X = cells.X.toarray() if kind == "dense" else cells.X.asformat(kind)
    if opened != "memory":
        cells.write_h5ad(path := tmp_path / "cells.h5ad")
        if opened == "lazy":
            pytest.importorskip("xarray"), pytest.importorskip("dask")
            if version("anndata") == "0.12.0":
                pytest.skip("this anndata cannot read an empty array lazily")
        cells = ad.read_h5ad(path, backed="r") if opened == "backed" else ad.experimental.read_lazy(path)
    monkeypatch.setattr(_comparison, "_VALUES_PER_PASS", 1500)
    monkeypatch.setattr(sparse_rows, "CHUNK_VALUES", 1000)
    assert_same(sr.get.markers_df(cells, "1"), expected)


def test_a_sparse_matrix_stays_sparse(cells):
    wide = sparse.hstack([cells.X, sparse.csr_matrix((cells.n_obs, 50_000))], format="csr")
    cells.raw = ad.AnnData(wide)
    sr.get.markers_df(cells, "0")
    tracemalloc.start()
    sr.get.markers_df(cells, "0", "rest")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * np.prod(wide.shape) * 0.6


def test_counts_and_scaled_values_are_named_and_passed_over(cells):
    expected = sr.get.markers_df(cells, "1")
    with pytest.warns(UserWarning, match=r"`layers\['counts'\]` holds counts"):
        table = sr.get.markers_df(cells, "1", layer="counts")
    assert by_gene(table)["logfoldchanges"].tolist() == pytest.approx(by_gene(expected)["logfoldchanges"], abs=1e-4)
    logged, cells.raw = cells.copy(), ad.AnnData(cells.layers["counts"], var=cells.var)
    assert_same(sr.get.markers_df(cells, "1"), expected)
    cells.raw, cells.X = logged, sc.pp.scale(cells.X.toarray())
    assert_same(sr.get.markers_df(cells, "1"), expected)
    with pytest.warns(UserWarning, match="`X` is scaled"):
        table = sr.get.markers_df(cells, "1", use_raw=False)
    assert table[["logfoldchanges", "pct_nz_group"]].isna().all(axis=None)
    assert table["names"].iloc[0] == "gene1"


def test_samples_agree_only_where_the_difference_is_in_them(cells):
    cells.X = cells.X.toarray()
    in_first = (cells.obs["robustness"] == "0").to_numpy()
    cells.X[:, 39] = np.where(in_first & (cells.obs["donor"] == "a"), 6.5, 0)
    cells.obs.loc[in_first & (cells.obs["donor"] == "d"), "donor"] = np.nan
    table = by_gene(sr.get.markers_df(cells, "0", "1"))
    assert set(table["n_tested"]) == {3}
    assert table["n_agree"][["gene0", "gene1", "gene39"]].tolist() == [3, 3, 1]


def test_symbols_replace_names_where_there_are_any(cells):
    cells.var["symbol"] = ["CD3D", *[None] * 39]
    assert sr.get.markers_df(cells, "0", "1", gene_symbols="symbol")["names"].iloc[[0, -1]].tolist() == [
        "CD3D",
        "gene1",
    ]


def test_errors_name_the_cause(cells):
    with pytest.raises(KeyError, match="Choose from '0', '1', '2'"):
        sr.get.markers_df(cells, "7")
    with pytest.raises(KeyError, match="not among the layers"):
        sr.get.markers_df(cells, "0", layer="logs")
    cells.X.data[0] = np.nan
    with pytest.raises(ValueError, match="NaN"):
        sr.get.markers_df(cells, "0")
    cells.X = None
    with pytest.warns(UserWarning, match=r"layers\['counts'\]` holds counts"):
        sr.get.markers_df(cells, "0")
    del cells.layers["counts"]
    with pytest.raises(ValueError, match="need expression"):
        sr.get.markers_df(cells, "0")
    alone = sr.tl.robustness(as_adata(*types((60,))), copy=True)
    with pytest.raises(ValueError, match="no cluster to compare"):
        sr.get.markers_df(alone, "0")
