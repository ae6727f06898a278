"""What is written, and reading it back after users have worked on the object."""

import inspect
from itertools import product

import anndata as ad
import numpy as np
import pandas as pd
import pytest
import scanpy as sc
from scipy.cluster.hierarchy import dendrogram

import literal
import scrobust as sr
from scrobust._core import analysis
from scrobust._input.clusters.matrix import choose_matrix
from scrobust._input.clusters.means import label_means
from simulate import as_adata, chain, types


def test_slots(scored):
    obs, entry = scored.obs, scored.uns["robustness"]
    assert list(obs["robustness"].cat.categories) == ["0", "1", "2"]
    assert list(obs["robustness"]) == [name[-1] for name in obs["type"]]
    clusters, nodes = sr.get.clusters_df(scored), sr.get.robustness_df(scored)
    np.testing.assert_array_equal(obs["robustness_sigma"], clusters["sigma_max"].repeat([90, 60, 40]))
    assert not obs["robustness_stray"].any()
    assert (entry["params"]["method"], entry["params"]["use_rep"]) == ("analytic", "X_pca")
    assert list(nodes.index) == list(range(190, 379))
    assert nodes.loc[378, ["silhouette", "sigma_max"]].isna().all()
    assert nodes["cluster"].dropna().to_dict() == {node: name for name, node in clusters["node"].items()}
    assert (clusters["sigma_ratio"] > 1).all()
    assert clusters["supported"].all()
    assert sorted(map(len, clusters["against"].str.split(", "))) == [1, 1, 2]


def test_node_cells_follow_the_linkage(scored):
    members = literal.members(scored.uns["robustness"]["linkage"])
    for node in (0, 17, 200, 370, 378):
        assert list(sr.get.node_cells(scored, node)) == list(scored.obs_names[sorted(members[node])])
    assert list(sr.get.node_cells(scored, "2")) == list(scored.obs_names[150:])
    for missing in (379, -1, "3", 1.5):
        with pytest.raises(KeyError, match="is not a"):
            sr.get.node_cells(scored, missing)


RUNS = {
    "genes": {"mask_var": np.arange(12) < 9, "method": "permutation", "n_draws": 2, "rng": np.random.default_rng(1)},
    "split": {"groupby": "is_first", "covariates": ["type"]},
    "pair": {"groupby": "type", "groups": ["a/b", "$x$"], "sample_key": "donor"},
    "one cluster": {"restrict_to": ("type", ["a/b"]), "sample_key": "donor"},
}


@pytest.mark.filterwarnings("ignore:.*zarr v[23]")
@pytest.mark.parametrize(("run", "suffix"), [*((run, "h5ad") for run in RUNS), ("pair", "zarr")])
def test_round_trip(adata, tmp_path, run, suffix):
    adata.obs["type"] = adata.obs["type"].cat.rename_categories(["a/b", "$x$", "plain"])
    adata.obs["donor"], adata.obs["is_first"] = np.arange(190) % 3, np.arange(190) < 90
    sr.tl.robustness(adata, **RUNS[run], key_added="run")
    path = tmp_path / f"cells.{suffix}"
    getattr(adata, f"write_{suffix}")(path)
    loaded = getattr(ad, f"read_{suffix}")(path)
    pd.testing.assert_frame_equal(sr.get.robustness_df(loaded), sr.get.robustness_df(adata))
    for getter, level in product((sr.get.clusters_df, sr.get.boundaries_df), ("coarse", "default", "fine")):
        pd.testing.assert_frame_equal(getter(loaded, level=level), getter(adata, level=level))
    for each in adata, loaded:
        sr.tl.relabel(each, n_clusters=2)
    assert list(loaded.obs["run"]) == list(adata.obs["run"])
    assert sr.pl.noise_curve(loaded, sr.get.clusters_df(loaded).index[0], show=False).lines
    loaded.write_h5ad(tmp_path / "again.h5ad")


def test_newer_format_is_refused(scored):
    scored.uns["robustness"]["format_version"] += 1
    with pytest.raises(ValueError, match="Upgrade scrobust"):
        sr.get.clusters_df(scored)


def test_copy_leaves_the_original(adata):
    assert "robustness" in sr.tl.robustness(adata, copy=True).obs
    assert list(adata.obs) == ["type"]
    assert not adata.uns


def test_interruption_leaves_the_earlier_result(monkeypatch, scored):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    obs, entry = scored.obs.copy(), scored.uns["robustness"]
    monkeypatch.setattr(analysis, "score_tree", interrupt)
    with pytest.raises(KeyboardInterrupt):
        sr.tl.robustness(scored, n_pcs=2)
    pd.testing.assert_frame_equal(scored.obs, obs)
    assert scored.uns["robustness"] is entry


def test_a_stored_seed_repeats_the_run(adata):
    first = sr.tl.robustness(adata, rng=None, copy=True)
    again = sr.tl.robustness(adata, rng=first.uns["robustness"]["params"]["rng"], copy=True)
    pd.testing.assert_frame_equal(sr.get.robustness_df(again), sr.get.robustness_df(first))


@pytest.mark.parametrize(
    "arguments",
    [
        {"neighbors_key": "graph", "alpha": 0.01, "min_size": 7, "covariates": ["type"]},
        {"layer": "doubled", "metric": "correlation", "rng": None},
        {"n_pcs": 0, "linkage": chain(190), "sides": "own"},
        {"groupby": "type", "groups": ["type0", "type2"], "method": "permutation", "nodes": [0], "n_draws": 2},
    ],
)
def test_stored_params_repeat_the_run(adata, tmp_path, arguments):
    adata.layers["doubled"], adata.var["highly_variable"] = 2 * adata.X, np.arange(12) != 5
    adata.uns["graph"] = {"connectivities_key": "graph_connectivities", "params": {"use_rep": "X_pca", "n_pcs": 8}}
    sr.tl.robustness(adata, **arguments, key_added="run", copy=True).write_h5ad(tmp_path / "first.h5ad")
    first, accepted = ad.read_h5ad(tmp_path / "first.h5ad"), inspect.signature(sr.tl.robustness).parameters
    sr.tl.robustness(adata, **{name: value for name, value in first.uns["run"]["params"].items() if name in accepted})
    pd.testing.assert_frame_equal(sr.get.robustness_df(adata), sr.get.robustness_df(first))


def test_second_run_leaves_nothing_stale(adata):
    fresh = sr.tl.robustness(adata, n_pcs=1, copy=True)
    sr.tl.robustness(adata, "type", method="permutation", n_draws=1, covariates=["type"], key_added="robustness")
    sr.tl.robustness(adata, n_pcs=1)
    pd.testing.assert_frame_equal(adata.obs, fresh.obs)
    pd.testing.assert_frame_equal(sr.get.clusters_df(adata), sr.get.clusters_df(fresh))
    for key in "robustness_colors", "dendrogram_robustness":
        np.testing.assert_equal(adata.uns[key], fresh.uns[key])
    assert set(adata.uns["robustness"]) == set(fresh.uns["robustness"])


def test_keys_coexist(adata):
    with pytest.raises(KeyError, match=r"Run `scrobust\.tl.robustness"):
        sr.get.clusters_df(adata)
    sr.tl.robustness(adata, n_pcs=1, key_added="coarse")
    assert len(sr.get.clusters_df(adata)) == 2
    sr.tl.robustness(adata, key_added="fine")
    assert [len(sr.get.clusters_df(adata, key=key)) for key in ("coarse", "fine")] == [2, 3]
    with pytest.raises(KeyError, match="'coarse', 'fine'"):
        sr.get.clusters_df(adata)


def test_tables_follow_new_names(scored):
    before = sr.get.clusters_df(scored)
    names = {"0": "T/NK", "1": "B", "2": "0"}
    scored.obs["robustness"] = scored.obs["robustness"].astype(str).map(names)
    after = sr.get.clusters_df(scored)
    assert list(after.index) == list(names.values())
    assert list(after["against"]) == [", ".join(map(names.get, row.split(", "))) for row in before["against"]]
    assert sr.get.robustness_df(scored).loc[before.loc["1", "node"], "cluster"] == "B"
    assert list(sr.get.node_cells(scored, "0")) == list(scored.obs_names[150:])


def test_clusters_given_one_name_keep_their_rows(scored):
    scored.obs["robustness"] = scored.obs["robustness"].astype(str).replace({"1": "myeloid", "2": "myeloid"})
    assert list(sr.get.clusters_df(scored).index) == ["0", "myeloid", "myeloid"]
    assert len(sr.get.node_cells(scored, "myeloid")) == 100
    with pytest.raises(ValueError, match="names several nodes"):
        sr.pl.noise_curve(scored, "myeloid")


@pytest.mark.filterwarnings("ignore:.*names are not unique")
def test_reordered_cells_are_recognised_even_by_duplicate_names(scored):
    node = sr.get.clusters_df(scored).loc["1", "node"]
    shuffled = scored[np.random.default_rng(0).permutation(190)].copy()
    shuffled.obs_names = shuffled.obs["type"].astype(str).to_numpy()
    assert list(sr.get.node_cells(shuffled, node)) == ["type1"] * 60


def test_dropped_cells_warn_and_never_show(scored):
    before = sr.get.clusters_df(scored)
    rest = scored[120:].copy()
    with pytest.warns(UserWarning, match="120 of the 190 cells"):
        after = sr.get.clusters_df(rest)
    pd.testing.assert_frame_equal(after.drop(columns="against"), before.drop(index="0", columns="against"))
    with pytest.warns(UserWarning, match="original cells"):
        assert list(sr.get.node_cells(rest, before.loc["1", "node"])) == list(scored.obs_names[120:150])


def test_foreign_cells_are_refused(scored):
    doubled = ad.concat([scored, scored], index_unique="-", uns_merge="first")
    with pytest.raises(ValueError, match="does not describe these cells"):
        sr.get.clusters_df(doubled)
    del scored.obs["robustness_leaf"]
    with pytest.raises(KeyError, match="robustness_leaf"):
        sr.get.clusters_df(scored)


@pytest.mark.parametrize("groupby", [None, "type"])
def test_one_sample_is_not_described_by_anothers_run(groupby):
    first, second = as_adata(*types()), as_adata(*types((50, 30), seed=1))
    for each in first, second:
        sr.tl.robustness(each, groupby, key_added="run")
    both = ad.concat([first, second], index_unique="-", uns_merge="first")
    pd.testing.assert_frame_equal(sr.get.clusters_df(both[:190]), sr.get.clusters_df(first))
    for cells in slice(190, None), slice(100, 220):
        with pytest.raises(ValueError, match="another run"):
            sr.get.clusters_df(both[cells])


def test_cells_added_later_are_outside_the_run(scored):
    both = ad.concat([scored, as_adata(*types((20,)))], join="outer", index_unique="-", uns_merge="first")
    pd.testing.assert_frame_equal(sr.get.clusters_df(both), sr.get.clusters_df(scored))


def test_every_written_slot_is_guarded(scored):
    written = sr.tl.robustness(scored, key_added="new", copy=True)
    slots = [("obs", name) for name in written.obs if name not in scored.obs]
    slots += [("uns", name) for name in written.uns if name not in scored.uns]
    assert len(slots) >= 8
    for attribute, name in slots:
        taken = scored.copy()
        getattr(taken, attribute)[name] = 1
        for tool in sr.tl.robustness, sr.tl.relabel:
            with pytest.raises(ValueError, match=rf"{attribute}\['{name}'\].*new `key_added`"):
                tool(taken, key_added="new")


def test_another_result_in_the_place_of_the_label_tree_is_kept(scored):
    scored.uns["dendrogram_robustness"] = {"params": {}}
    for tool in sr.tl.robustness, sr.tl.relabel, sr.tl.dendrogram:
        with pytest.raises(ValueError, match="would overwrite"):
            tool(scored)


def test_a_new_run_replaces_the_columns_that_concatenation_left(scored):
    both = ad.concat([scored, scored[:90]], index_unique="-")
    sr.tl.robustness(both)
    assert sr.get.clusters_df(both)["size"].sum() == 280


def test_runs_on_some_cells_replace_only_themselves(scored, caplog):
    scored.rename_categories("robustness", ["B", "T", "NK"])
    for column, category in ("type", "type0"), ("robustness", "T"), ("robustness_R2", "T,0"), ("type", "type0"):
        sr.tl.robustness(scored, restrict_to=(column, [category]))
    scored.rename_categories("robustness_R", ["named", "type1", "type2"])
    sr.tl.robustness(scored, restrict_to=("type", ["type0"]))
    sr.tl.robustness(scored, "type")
    sr.tl.robustness(scored, "type", groups=["type0", "type1"])
    assert {key: list(scored.obs[key].cat.categories) for key in scored.obs if key in scored.uns} == {
        "robustness": ["B", "T", "NK"],
        "robustness_R": ["named", "type1", "type2"],
        "robustness_R2": ["B", "T,0", "NK"],
        "robustness_R3": ["B", "T,0,0", "NK"],
        "robustness_R4": ["type0,0", "type1", "type2"],
        "type_robustness": ["type0", "type1", "type2"],
        "type_robustness_R": ["type0", "type1", "type2"],
    }
    assert "'robustness_R4'" in caplog.text


def test_label_correlations_are_scanpys(adata):
    def check(key):
        expected = sc.tl.dendrogram(adata, key, use_rep="X_pca", inplace=False)["correlation_matrix"]
        np.testing.assert_allclose(adata.uns[f"dendrogram_{key}"]["correlation_matrix"], expected, atol=1e-12)
        assert sc.pl.correlation_matrix(adata, key, show=False)

    sr.tl.robustness(adata)
    check("robustness")
    sr.tl.robustness(adata, restrict_to=("type", ["type0", "type2"]), key_added="sub")
    check("sub")
    sr.tl.relabel(adata, n_clusters=5)
    check("robustness")
    adata.obs["robustness"] = adata.obs["robustness"].map(lambda name: "cbaad"[int(name)]).astype("category")
    sr.tl.dendrogram(adata)
    check("robustness")


def test_means_of_several_labellings_in_one_pass(adata):
    rng = np.random.default_rng(0)
    labelings = [pd.Categorical.from_codes(rng.integers(-1, n, 190), range(n + 1)) for n in (2, 5, 130)]
    found = label_means(choose_matrix(adata, "X", None, None, None, None), labelings)
    for labels, means in zip(labelings, found, strict=True):
        np.testing.assert_allclose(means, pd.DataFrame(adata.X).groupby(labels, observed=False).mean())


@pytest.mark.filterwarnings("ignore::RuntimeWarning:scanpy", "ignore::PendingDeprecationWarning")
def test_scanpy_takes_the_labels_as_they_are(scored):
    stored = scored.uns["dendrogram_robustness"]
    scored.obsm["X_umap"] = scored.X[:, :2].copy()
    colors = list(scored.uns["robustness_colors"])
    sc.pl.umap(scored, color=["robustness", "robustness_sigma"], show=False)
    assert list(scored.uns["robustness_colors"]) == colors
    scored.X = np.abs(scored.X)
    sc.tl.rank_genes_groups(scored, "robustness", method="wilcoxon")
    assert list(scored.uns["rank_genes_groups"]["names"][0]) == ["gene0", "gene1", "gene2"]

    def rows():
        axes = sc.pl.dotplot(scored, ["gene0", "gene1"], "robustness", dendrogram=True, show=False)
        return [label.get_text() for label in axes["mainplot_ax"].get_yticklabels()]

    assert rows() == stored["categories_ordered"]
    assert scored.uns["dendrogram_robustness"] is stored
    scored.obs["robustness"] = (
        scored.obs["robustness"].map(lambda name: "cba"[int(name)]).astype(str).astype("category")
    )
    sr.tl.dendrogram(scored)
    assert rows() == ["cba"[int(name)] for name in stored["categories_ordered"]]


def test_label_dendrogram_after_joining_and_editing(scored):
    scored.obs["robustness"] = scored.obs["robustness"].astype(str).replace("2", "1")
    sr.tl.dendrogram(scored)
    assert sorted(scored.uns["dendrogram_robustness"]["categories_ordered"]) == ["0", "1"]
    scored.obs.loc["cell0", "robustness"] = "doublet"
    with pytest.raises(ValueError, match="no longer holds the clusters"):
        sr.tl.dendrogram(scored)


def test_label_dendrogram_is_scipys(scored):
    sr.tl.relabel(scored, n_clusters=7)
    stored = scored.uns["dendrogram_robustness"]
    expected = dendrogram(stored["linkage"], no_plot=True)
    assert stored["categories_idx_ordered"] == expected["leaves"]
    for name in "icoord", "dcoord":
        np.testing.assert_allclose(sorted(stored["dendrogram_info"][name].tolist()), sorted(expected[name]))
    assert set(stored["linkage"][:, 2]) <= set(scored.uns["robustness"]["linkage"][:, 2])
