"""Input as users bring it."""

from functools import partial

import anndata as ad
import dask.array as da
import h5py
import numpy as np
import pandas as pd
import pytest
import scanpy as sc
from scipy import sparse

import scrobust as sr
from scrobust._core import limits
from scrobust._input.clusters import chunks, matrix
from simulate import as_adata, chain, same_partition, types, uneven

COUNTS = np.round(types((40, 30, 20))[0] * 2).clip(0)


def read_only(values):
    values = values.copy()
    values.flags.writeable = False
    return values


CONTAINERS = {
    "csr": sparse.csr_matrix,
    "csc": sparse.csc_matrix,
    "csr_array": sparse.csr_array,
    "float32": lambda values: values.astype(np.float32),
    "int64": lambda values: values.astype(np.int64),
    "uint8": lambda values: values.astype(np.uint8),
    "fortran": np.asfortranarray,
    "strided": lambda values: values.repeat(2, axis=1)[:, ::2],
    "read_only": read_only,
    "dask": lambda values: da.from_array(values, chunks=(32, 5)),
    "dask_csr": lambda values: da.from_array(values, chunks=(32, -1)).map_blocks(sparse.csr_matrix),
}


def table(adata, **arguments):
    sr.tl.robustness(adata, n_null=1, **arguments)
    return sr.get.robustness_df(adata)


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr(chunks, "_CHUNK_VALUES", 200)


@pytest.mark.parametrize("container", CONTAINERS)
def test_containers_give_the_same_result(small_chunks, container):
    mask, held = np.arange(12) != 5, [ad.AnnData(CONTAINERS[container](COUNTS)), ad.AnnData(COUNTS)]
    chosen = [matrix.choose_matrix(adata, None, None, None, mask, None) for adata in held]
    for metric in "euclidean", "correlation":
        np.testing.assert_equal(*(tuple(one.read(np.arange(90), metric)) for one in chosen))
    pd.testing.assert_frame_equal(*(table(adata, mask_var=mask) for adata in held), check_exact=True)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_matrix, sparse.csc_matrix])
def test_backed_gives_the_same_result_and_leaves_the_file(small_chunks, tmp_path, container):
    path = tmp_path / "cells.h5ad"
    ad.AnnData(container(COUNTS)).write_h5ad(path)
    before, backed = path.read_bytes(), ad.read_h5ad(path, backed="r")
    pd.testing.assert_frame_equal(table(backed, use_rep="X"), table(ad.AnnData(COUNTS), use_rep="X"), check_exact=True)
    with pytest.raises(ValueError, match="copy=True"):
        sr.tl.robustness(backed[:70])
    assert sr.tl.robustness(backed[:70], use_rep="X", copy=True).obs["robustness"].nunique() == 2
    backed.file.close()
    assert path.read_bytes() == before


def test_sparse_is_made_dense_in_chunks_only(small_chunks):
    sizes = [chunk.size for _, chunk in chunks.dense_chunks(sparse.csc_matrix(COUNTS), np.arange(90), np.arange(12))]
    assert max(sizes) <= 200
    assert sum(sizes) == COUNTS.size


@pytest.mark.parametrize("metric", ["euclidean", "correlation"])
def test_large_input_in_float32_gives_close_scores(monkeypatch, adata, metric):
    expected = table(adata, metric=metric, linkage="ward")
    monkeypatch.setattr(matrix, "_FLOAT64_VALUES", 0)
    found = table(adata, metric=metric, linkage="ward")
    np.testing.assert_allclose(found["sigma_max"], expected["sigma_max"], rtol=1e-3, atol=1e-3)


def test_a_view_never_changes_its_parent(scored):
    before = scored.copy()
    view = scored[:150]
    with pytest.warns(ad.ImplicitModificationWarning):
        sr.tl.robustness(view)
    assert view.obs["robustness"].nunique() == 2
    pd.testing.assert_frame_equal(scored.obs, before.obs)
    pd.testing.assert_frame_equal(sr.get.robustness_df(scored), sr.get.robustness_df(before))


def used(adata, **arguments):
    sr.tl.robustness(adata, n_null=1, **arguments)
    params = adata.uns["robustness"]["params"]
    return params["matrix"], params["n_features"]


def test_order_in_which_a_matrix_is_chosen(adata):
    adata.obsm["X_harmony"], adata.layers["scaled"] = adata.X[:, :9].copy(), adata.X.copy()
    adata.var["highly_variable"] = np.arange(12) < 7
    adata.uns["neighbors"] = {"params": {"use_rep": "X_harmony", "n_pcs": 8}}
    assert used(adata, use_rep="X_pca") == ("obsm['X_pca']", 12)
    assert used(adata, use_rep="X") == ("X", 12)
    assert used(adata, layer="scaled") == ("layers['scaled']", 7)
    assert used(adata, mask_var=np.arange(12) < 4) == ("X", 4)
    assert used(adata, n_pcs=5) == ("obsm['X_harmony']", 5)
    assert used(adata) == ("obsm['X_harmony']", 8)
    assert used(adata, n_pcs=0) == ("X", 12)
    assert used(adata, use_rep="X", layer="scaled") == ("layers['scaled']", 12)
    del adata.uns["neighbors"]
    adata.obsm["pca"] = adata.obsm.pop("X_pca")
    assert used(adata) == ("obsm['pca']", 12)
    del adata.obsm["pca"]
    assert used(adata) == ("X", 7)


def with_features(n_features):
    adata = as_adata(types((30, 30), d=n_features)[0])
    adata.var["highly_variable"] = np.arange(n_features) < 7
    adata.obsm["X_pca"], adata.obsm["X_scVI"] = adata.X[:, :9].copy(), adata.X[:, :4].copy()
    return adata


def add_graph(adata, **arguments):
    sc.pp.neighbors(adata, method="gauss", transformer="sklearn", **arguments)


@pytest.mark.parametrize("key_added", [None, "other"])
@pytest.mark.parametrize("n_features", [50, 51])
@pytest.mark.parametrize(
    "arguments", [{}, {"n_pcs": 0}, {"n_pcs": 5}, {"use_rep": "X", "n_pcs": 5}, {"use_rep": "X_scVI", "n_pcs": 3}]
)
def test_the_matrix_gives_scanpys_own_distances(n_features, arguments, key_added):
    adata = with_features(n_features)
    add_graph(adata, **arguments, key_added=key_added)
    chosen = matrix.choose_matrix(adata, None, None, None, None, None)
    points, graph = (
        chosen.source[:, chosen.columns],
        adata.obsp["other_distances" if key_added else "distances"].tocoo(),
    )
    np.testing.assert_allclose(np.linalg.norm(points[graph.row] - points[graph.col], axis=1), graph.data, atol=1e-4)


def test_changes_made_after_the_graph():
    adata = with_features(60)
    add_graph(adata, n_pcs=8)
    assert used(adata[:, :5].copy()) == ("obsm['X_pca']", 8)
    adata.obsm["X_pca"] = adata.obsm["X_pca"][:, :6]
    assert used(adata) == ("obsm['X_pca']", 6)
    adata.obsm["pca"] = adata.X[:, :3]
    with pytest.raises(ValueError, match="on 'X_pca' or on 'pca'"):
        used(adata)
    del adata.obsm["pca"], adata.obsm["X_pca"]
    with pytest.raises(KeyError, match="which is gone"):
        used(adata)


def test_several_graphs_must_agree_or_be_chosen():
    adata = with_features(60)
    add_graph(adata)
    add_graph(adata, use_rep="X_pca", n_neighbors=5, key_added="close")
    adata.uns["spatial_neighbors"] = {"connectivities_key": "spatial_connectivities", "params": {"coord_type": "grid"}}
    assert used(adata) == ("obsm['X_pca']", 9)
    add_graph(adata, use_rep="X_scVI", key_added="scvi")
    with pytest.raises(ValueError, match=r"neighbors_key='neighbors'.*X_pca.*neighbors_key='scvi'.*X_scVI"):
        used(adata)
    assert used(adata, neighbors_key="scvi") == ("obsm['X_scVI']", 4)
    assert used(adata, use_rep="X_pca") == ("obsm['X_pca']", 9)
    with pytest.raises(ValueError, match="the other arguments name"):
        used(adata, use_rep="X_pca", neighbors_key="scvi")
    with pytest.raises(KeyError, match="'neighbors', 'close', 'scvi'"):
        used(adata, neighbors_key="robustness")


def test_a_graph_corrected_by_bbknn_names_no_matrix(adata):
    adata.uns["neighbors"] = {"params": {"use_rep": "X_pca", "n_pcs": 50, "bbknn": {"batch_key": "batch"}}}
    for neighbors_key in None, "neighbors":
        with pytest.raises(ValueError, match=r"BBKNN.*Pass `use_rep`"):
            used(adata, neighbors_key=neighbors_key)
    assert used(adata, use_rep="X_pca") == ("obsm['X_pca']", 12)


def test_hidden_values_are_not_data(adata):
    adata.obsm["X_pca"] = np.ma.masked_array(adata.X.copy(), mask=False)
    adata.obsm["X_pca"][7, 11] = np.ma.masked
    with pytest.raises(ValueError, match=r"masked.*'cell7', column 11"):
        used(adata)
    assert used(adata, n_pcs=11) == ("obsm['X_pca']", 11)


@pytest.mark.filterwarnings("ignore:.*zarr v[23]")
def test_a_lazy_zarr_store_is_labelled(adata, tmp_path):
    adata.write_zarr(tmp_path / "cells.zarr")
    lazy = ad.experimental.read_lazy(tmp_path / "cells.zarr")
    for each in lazy, adata:
        sr.tl.robustness(each, "type")
    pd.testing.assert_frame_equal(sr.get.clusters_df(lazy), sr.get.clusters_df(adata))


def test_a_lazily_read_result(adata, tmp_path):
    adata.obs["depth"] = adata.X[:, 0]
    adata.obsm["frame"] = pd.DataFrame(adata.X, adata.obs_names, adata.var_names)
    adata.uns["neighbors"] = {"params": {"use_rep": "frame", "n_pcs": np.array([8])}}
    sr.tl.robustness(adata, covariates=["type", "depth"])
    adata.write_h5ad(tmp_path / "cells.h5ad")
    with h5py.File(tmp_path / "cells.h5ad") as source:
        lazy = ad.experimental.read_lazy(source)
        pd.testing.assert_frame_equal(sr.get.clusters_df(lazy), sr.get.clusters_df(adata), check_dtype=False)
        for plot in (
            sr.pl.robustness,
            partial(sr.pl.dendrogram, var_names="gene1"),
            partial(sr.pl.noise_curve, nodes="2"),
        ):
            assert plot(lazy, show=False) is not None
        for each in lazy, adata:
            sr.tl.dendrogram(each)
            sr.tl.relabel(each, n_clusters=5)
            sr.tl.robustness(each, "type")
            sr.tl.robustness(each, restrict_to=("robustness", ["0", "1"]), use_rep="X", key_added="sub")
        assert sr.pl.audit(lazy, show=False) is not None
        for key in "robustness", "type_robustness", "sub":
            found, expected = (sr.get.clusters_df(each, key=key) for each in (lazy, adata))
            pd.testing.assert_frame_equal(found, expected, check_dtype=False)


def test_only_a_corrected_embedding_as_a_dataframe(adata):
    frame = pd.DataFrame(adata.X, index=adata.obs_names).rename(columns=str)
    bare = ad.AnnData(obs=adata.obs.copy(), obsm={"X_pca_harmony": frame})
    with pytest.raises(ValueError, match=r"use_rep.*X_pca_harmony"):
        sr.tl.robustness(bare)
    pd.testing.assert_frame_equal(table(bare, use_rep="X_pca_harmony"), table(adata))
    bare.obsm["X_pca_harmony"]["batch"] = "a"
    with pytest.raises(ValueError, match="not numbers: 'batch'"):
        sr.tl.robustness(bare, use_rep="X_pca_harmony")


def test_two_gene_masks_give_two_trees():
    first, second = np.repeat([0, 1], 40), np.tile([0, 1], 40)
    points = np.random.default_rng(0).standard_normal((80, 8)) + 8 * np.c_[first, second].repeat(4, axis=1)
    adata = as_adata(points)
    for mask, truth in (np.arange(8) < 4, first), (np.arange(8) >= 4, second):
        sr.tl.robustness(adata, mask_var=mask)
        assert same_partition(adata.obs["robustness"], truth)


@pytest.mark.filterwarnings("ignore:.*names are not unique")
def test_duplicate_names_a_constant_gene_and_an_empty_cell(adata):
    adata.X[:, -1], adata.X[0] = 3, 0
    adata.obs_names, adata.var_names = ["same"] * adata.n_obs, ["same"] * adata.n_vars
    sr.tl.robustness(adata, use_rep="X")
    assert same_partition(adata.obs["robustness"].iloc[1:], adata.obs["type"].iloc[1:])


@pytest.mark.parametrize(
    ("linkage", "method"),
    [("auto", "permutation"), *((linkage, "analytic") for linkage in ("auto", "ward", "average", "complete"))],
)
def test_proportional_rows_under_correlation(linkage, method):
    x = np.random.default_rng(0).random(50, np.float32)
    rows = np.array([x, x, 2 * x] * 4)
    found = table(ad.AnnData(rows), metric="correlation", linkage=linkage, method=method, n_draws=3).iloc[:-1]
    assert found["height"].between(0, 1e-6).all()
    assert found["silhouette"].between(-1, 1).all()
    assert (found["sigma_max"] == 0).all()


def test_rare_genes_under_correlation_keep_a_finite_null():
    points = np.eye(6)[np.arange(60) % 6]
    assert np.isfinite(table(ad.AnnData(points), metric="correlation")["sigma_null"]).all()


@pytest.mark.parametrize("method", ["analytic", "permutation"])
def test_identical_cells_are_one_cluster_with_no_score(method):
    adata = as_adata(np.full((50, 4), 0.1))
    found = table(adata, method=method, n_draws=3).iloc[:-1]
    assert (found[["height", "silhouette", "sigma_max"]] == 0).all(axis=None)
    assert set(adata.obs["robustness"]) == {"0"}


@pytest.mark.parametrize("value", [1e4, 1e9])
def test_one_wild_cell_hides_no_cluster(value):
    points, truth = types()
    adata = as_adata(np.vstack([points, np.full(12, value)]))
    sr.tl.robustness(adata)
    assert same_partition(adata.obs["robustness"].iloc[:-1], truth)


def test_duplicate_cells_share_a_label():
    points, truth = types()
    adata = as_adata(np.vstack([points, points]))
    assert np.isfinite(table(adata)["sigma_max"].iloc[:-1]).all()
    assert same_partition(adata.obs["robustness"], np.r_[truth, truth])


@pytest.mark.parametrize("shape", [(3, 1), (3, 5), (4, 2), (30, 300)])
def test_smallest_and_wide_inputs(shape):
    adata = as_adata(uneven(*shape, seed=0))
    assert len(table(adata)) == shape[0] - 1
    assert sr.get.clusters_df(adata)["size"].sum() == shape[0]


def spoil(slot, row, column, value):
    def change(adata):
        (adata.X if slot == "X" else adata.obsm[slot])[row, column] = value

    return change


def as_counts(adata):
    adata.X = np.abs(adata.X) * 100.5
    del adata.obsm["X_pca"]


def lose_harmony(adata):
    adata.uns["neighbors"] = {"params": {"use_rep": "X_harmony"}}


@pytest.mark.parametrize(
    ("change", "arguments", "error", "message"),
    [
        (spoil("X_pca", 7, 2, np.nan), {}, ValueError, "nan for cell 'cell7', column 2"),
        (spoil("X", 150, 3, -np.inf), {"use_rep": "X"}, ValueError, "-inf for cell 'cell150', gene 'gene3'"),
        (spoil("X_pca", 99, slice(None), 2), {"metric": "correlation"}, ValueError, "'cell99' is constant.*euclidean"),
        (as_counts, {}, ValueError, "raw counts.*normalize_total"),
        (lose_harmony, {}, KeyError, "X_harmony.*Pass `use_rep`"),
        (None, {"use_rep": "X_umap"}, KeyError, "'X_umap' is not in `obsm`, which has 'X_pca'"),
        (None, {"layer": "logged"}, KeyError, "'logged' is not in `layers`"),
        (None, {"mask_var": "chosen"}, KeyError, "'chosen' is not a column"),
        (None, {"mask_var": np.zeros(12, bool)}, ValueError, "selects no gene"),
        (None, {"mask_var": [0, 1]}, ValueError, "True or False for each of 12"),
        (None, {"use_rep": "X_pca", "mask_var": np.ones(12, bool)}, ValueError, "name different matrices"),
        (None, {"n_pcs": 50}, ValueError, "has 12 columns"),
        (None, {"groupby": "leiden"}, KeyError, "'leiden' is not in `obs`"),
        (None, {"groupby": "type", "groups": ["type0", "T"]}, KeyError, "no cell is labelled 'T'"),
        (None, {"groupby": "type", "groups": ["type0"]}, ValueError, "two or more"),
        (None, {"groupby": "type", "key_added": "type"}, ValueError, "would overwrite"),
        (None, {"groups": ["type0", "type1"]}, ValueError, "Pass `groupby`"),
        (None, {"restrict_to": "type"}, ValueError, "obs_key"),
        (None, {"covariates": ["donor"]}, KeyError, "'donor' is not in `obs`"),
        (None, {"sample_key": "donor"}, KeyError, "'donor' is not in `obs`"),
        (None, {"linkage": "single"}, ValueError, "must be one of"),
        (None, {"linkage": chain(20)}, ValueError, "190 cells need"),
        (None, {"metric": "cosine"}, ValueError, "must be one of"),
        (None, {"alpha": 5}, ValueError, "`alpha` must be"),
        (None, {"p_threshold": 0.5}, ValueError, "`p_threshold` must be"),
        (None, {"n_draws": 0}, ValueError, "`n_draws` must be"),
        (None, {"n_jobs": 0}, ValueError, "`n_jobs` must be"),
        (None, {"rng": "seed"}, ValueError, "`rng` must be"),
        (None, {"key_added": "a/b"}, ValueError, "without '/'"),
        (None, {"nodes": [200]}, ValueError, "method='permutation'"),
        (None, {"nodes": [378], "method": "permutation"}, ValueError, "from 0 to 377"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(small_chunks, adata, change, arguments, error, message):
    if change is not None:
        change(adata)
    obs, keys = adata.obs.copy(), set(adata.uns)
    with pytest.raises(error, match=message):
        sr.tl.robustness(adata, **arguments)
    pd.testing.assert_frame_equal(adata.obs, obs)
    assert set(adata.uns) == keys


def test_two_cells_are_too_few():
    with pytest.raises(ValueError, match="2 cell"):
        sr.tl.robustness(as_adata(np.eye(2)))


def test_counts_are_taken_when_asked_for(adata):
    as_counts(adata)
    assert used(adata, use_rep="X") == ("X", 12)


@pytest.fixture(scope="module")
def million():
    obs = pd.DataFrame(index=np.arange(1_000_000).astype(str))
    return ad.AnnData(obs=obs, obsm={"X_pca": np.broadcast_to(np.float32(np.nan), (len(obs), 5))})


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"linkage": "average"}, r"8,000.0 GB; the limit is 50,000 cells.*'auto'"),
        ({"linkage": "average", "metric": "correlation"}, r"3e\+12 distances.*'auto'"),
        ({"linkage": "ward"}, "the limit is 300,000 cells"),
        ({"method": "permutation"}, r"GB; the limit is 10,000 cells.*nodes="),
    ],
)
def test_what_cannot_fit_is_refused_before_the_matrix_is_read(million, arguments, message):
    with pytest.raises(ValueError, match=message):
        sr.tl.robustness(million, **arguments)


def test_a_sparse_matrix_too_large_to_hold_is_refused():
    adata = ad.AnnData(sparse.csr_matrix((400_000, 400_000), dtype=np.float32))
    with pytest.raises(ValueError, match=r"GB is available.*sc.pp.pca"):
        sr.tl.robustness(adata)


def test_chosen_nodes_are_limited_by_their_own_size(monkeypatch, scored):
    monkeypatch.setattr(limits, "MAX_PERMUTATION_CELLS", 100)
    nodes = sr.get.robustness_df(scored)
    sr.tl.robustness(scored, method="permutation", nodes=nodes.index[:3], n_draws=1)
    with pytest.raises(ValueError, match="merge of 190 cells"):
        sr.tl.robustness(scored, method="permutation", nodes=nodes.index[nodes["parent"] == nodes.index[-1]])


@pytest.mark.parametrize("offset", [0, 1e4])
def test_a_large_embedding_is_left_as_it_is_and_reads_alike_in_any_container(monkeypatch, offset):
    monkeypatch.setattr("scrobust._input.clusters.matrix._FLOAT64_VALUES", 10)
    points = (types()[0] + offset).astype(np.float32)
    adata = as_adata(points)
    adata.obsm["columns"] = np.asfortranarray(points)
    for name in "X_pca", "columns":
        sr.tl.robustness(adata, use_rep=name, key_added=name)
    sr.tl.robustness(adata, use_rep="X", sides="own", linkage="ward", method="permutation", n_draws=1, n_null=1)
    sr.tl.relabel(adata, n_clusters=4)
    sr.pl.noise_curve(adata, "0", show=False)
    sr.pl.boundary(adata, "0", show=False)
    np.testing.assert_array_equal([adata.obsm["X_pca"], adata.X], [points, points])
    pd.testing.assert_frame_equal(*(sr.get.robustness_df(adata, key=name) for name in ("X_pca", "columns")))
    assert adata.obs["X_pca"].nunique() == 3
