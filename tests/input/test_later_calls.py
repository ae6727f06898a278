"""Objects as other tools leave them, and calls on a result after the user has gone on working."""

import anndata as ad
import h5py
import numpy as np
import pandas as pd
import pytest
import scanpy as sc

import scrobust as sr
from scrobust._cli import anndata_files
from simulate import as_adata, same_partition, types


@pytest.mark.parametrize(
    "arguments", [{"restrict_to": ("robustness", ["0"])}, {"groupby": "robustness_fine"}, {"groupby": "robustness"}]
)
def test_a_call_on_a_results_labels_takes_its_matrix(adata, arguments):
    adata.obsm["corrected"] = adata.obsm["X_pca"].copy()
    adata.obsm["X_pca"][::2, -1] += 20
    sr.tl.robustness(adata, use_rep="corrected", n_pcs=10)
    sr.tl.robustness(adata, **arguments, key_added="later")
    assert same_partition(adata.obs["later_fine"], adata.obs["type"])
    assert adata.uns["later"]["params"]["n_pcs"] == 10
    del adata.obsm["corrected"]
    with pytest.raises(KeyError, match=r"were made on `obsm\['corrected'\]`"):
        sr.tl.robustness(adata, **arguments, key_added="later")


@pytest.mark.filterwarnings("ignore:.*have been dropped")
@pytest.mark.parametrize("groupby", [None, "type"])
@pytest.mark.parametrize("rows", [slice(None), slice(None, None, -2)])
def test_a_replaced_matrix_is_noticed_and_a_flipped_one_is_fine(adata, groupby, rows):
    sr.tl.robustness(adata, groupby)
    adata = adata[rows].copy()
    adata.obsm["X_pca"] = -adata.obsm["X_pca"]
    sr.tl.relabel(adata, n_clusters=2, copy=True)
    adata.obsm["X_pca"] = np.random.default_rng(1).standard_normal((adata.n_obs, 12))
    with pytest.raises(ValueError, match="has changed since"):
        sr.tl.relabel(adata, n_clusters=2)


def test_moved_cells_stop_the_tables(scored):
    scored.obs.loc[scored.obs_names[:3], "robustness"] = "1"
    for call in sr.get.clusters_df, sr.get.boundaries_df, sr.get.markers_df, sr.pl.robustness:
        with pytest.raises(ValueError, match=r"no longer holds the clusters.*tl.robustness\(adata, 'robustness'\)"):
            call(scored)


@pytest.mark.parametrize("is_concatenated", [False, True])
def test_a_rerun_does_not_wipe_typed_names(scored, is_concatenated):
    scored.rename_categories("robustness", ["T", "B", "NK"])
    adata = ad.concat([scored]) if is_concatenated else scored
    with pytest.raises(ValueError, match="renamed or edited"):
        sr.tl.robustness(adata)
    del adata.obs["robustness"]
    sr.tl.robustness(adata)


def test_a_new_cut_keeps_the_users_colours_and_columns(scored):
    scored.uns["robustness_colors"], scored.obs["robustness_part"] = ["red", "green", "blue"], "mine"
    sr.tl.relabel(scored, n_clusters=5, level="fine")
    sr.tl.robustness(scored)
    assert list(scored.uns["robustness_colors"]) == ["red", "green", "blue"]
    assert set(scored.obs["robustness_part"]) == {"mine"}


def with_graph(adata, **params):
    adata.obsm["X_scVI"] = adata.obsm["X_pca"][:, :5]
    adata.uns["neighbors"] = {"params": {"method": "umap", "metric": "euclidean"} | params}
    return adata


@pytest.mark.parametrize(
    ("use_rep", "expected"),
    [(['["obsm", "X_scVI"]'], "X_scVI"), (np.array(['["obsm", "X_scVI"]']), "X_scVI"), (['["layers", null]'], "X")],
)
def test_a_graphs_matrix_as_a_json_path(adata, use_rep, expected):
    sr.tl.robustness(with_graph(adata, use_rep=use_rep))
    assert adata.uns["robustness"]["params"]["use_rep"] == expected


def test_graphs_without_one_matrix_are_refused(adata):
    with pytest.raises(ValueError, match=r"several modalities.*`use_rep`"):
        sr.tl.robustness(with_graph(adata, use_rep={"rna": -1, "prot": -1}))
    with pytest.raises(ValueError, match=r"given distances.*`use_rep`"):
        sr.tl.robustness(with_graph(adata, metric=None))


def test_a_pca_under_seurats_name(adata):
    adata.obsm["PCA"] = adata.obsm.pop("X_pca")
    sr.tl.robustness(adata)
    assert adata.uns["robustness"]["params"]["use_rep"] == "PCA"


def test_low_counts_are_not_taken_for_logs():
    adata = ad.AnnData(np.random.default_rng(0).poisson(1, (100, 80)).astype("f4"))
    with pytest.raises(ValueError, match="raw counts"):
        sr.tl.robustness(adata)
    sr.tl.robustness(sc.pp.log1p(adata, copy=True))


@pytest.mark.parametrize(("group", "message"), [("mod/rna", "MuData"), ("matrix/barcodes", "Cell Ranger")])
def test_other_hdf5_files_are_named(tmp_path, group, message):
    with h5py.File(path := tmp_path / "cells.h5", "w") as file:
        file.create_group(group)
    with pytest.raises(ValueError, match=message):
        anndata_files.read(path)


def test_names_that_seuratdisk_left_in_a_column_become_the_index(tmp_path, monkeypatch):
    adata = as_adata(*types())
    adata.raw = ad.AnnData(adata.X, var=pd.DataFrame({"_index": adata.var_names}).rename(index=str))
    monkeypatch.setattr(ad, "read_h5ad", lambda _: adata)
    (path := tmp_path / "in.h5ad").touch()
    assert list(anndata_files.read(path).raw.var_names) == list(adata.var_names)
    adata.write_h5ad(path)
