"""`tl.stemness_score` and what reads it."""

import anndata as ad
import dask.array as da
import numpy as np
import pandas as pd
import pytest
import scanpy as sc
from scipy.sparse import csc_matrix, csr_array, csr_matrix
from scipy.stats import binom

import scrobust as sr
from scrobust._input.expression import sparse_rows
from scrobust.smap import _cells, _smoothing
from scrobust.smap._molecules import detection

LAZY = ("ignore:Writing zarr v2", "ignore:.*autoshard", "ignore:Consolidated metadata", "ignore:Did not read zarr")


def scores(adata, **options):
    return sr.tl.stemness_score(adata, copy=True, **options).obs["stemness_score"].to_numpy()


@pytest.fixture
def unsmoothed(monkeypatch):
    monkeypatch.setattr(_cells, "_MIN_CELLS_TO_SMOOTH", np.inf)


@pytest.fixture(scope="module")
def expected(_tissue):
    return scores(_tissue)


def test_detection_against_its_definition():
    rng = np.random.default_rng(0)
    counts, counted = rng.poisson(rng.lognormal(0, 2, 3000), (5, 3000)).astype(float), rng.random(3000) < 0.8
    counts[4], counts[4, :20] = 0, 1
    chance, depth = detection(csr_array(counts * 0.37), counted, 0.0, 30)
    total = counts[:4, counted].sum(axis=1)
    assert chance.toarray()[:4] == pytest.approx(binom.sf(0, counts[:4], 30 / total[:, None]), rel=1e-4)
    assert depth[:4] == pytest.approx(total, rel=1e-5)
    assert np.isnan(depth[4])


def test_score_follows_its_formula(tissue, unsmoothed):
    few, weights = tissue[::5].copy(), sr.smap.Reference.packaged().weights
    at = sr.smap.Genes.packaged().symbols.get_indexer(few.var_names)
    counts = few.X.toarray() * weights.counted[at]
    chance = 1 - (1 - 30 / counts.sum(axis=1, keepdims=True, dtype=float)) ** counts
    share = weights.n_stem / (weights.n_stem + weights.n_differentiated + 3)
    low, high = weights.anchors()
    assert scores(few) == pytest.approx((chance @ share[at] / 30 - low) / (high - low), abs=1e-4)


def test_calls_stem_cells_and_only_them(tissue):
    sr.tl.stemness_score(tissue)
    assert tissue.obs["stem_like"].tolist() == (tissue.obs["type"] == "stem").tolist()
    table = sr.get.stemness_score_df(tissue, "type")
    assert table["verdict"].to_dict() == {"stem": "stem-like", "myeloid": "not stem-like", "T": "not stem-like"}
    assert table["size"].tolist() == [40, 60, 60]
    assert sr.get.stemness_score_df(tissue)["verdict"].item() == "partly stem-like"
    mature = tissue[tissue.obs["type"] != "stem"].copy()
    assert scores(mature) == pytest.approx(mature.obs["stemness_score"].to_numpy(), abs=0.08)


@pytest.mark.parametrize("target_sum", [None, 1e4, 1e6])
@pytest.mark.parametrize("log", [None, np.log1p, lambda x: np.log2(1 + x)], ids=["linear", "ln", "log2"])
def test_every_unit_gives_one_result(tissue, expected, target_sum, log):
    sc.pp.normalize_total(tissue, target_sum=target_sum)
    tissue.X.data = tissue.X.data if log is None else log(tissue.X.data)
    assert scores(tissue) == pytest.approx(expected, abs=1e-3)


def test_units_of_values_that_are_not_counts(tissue):
    tissue.X.data *= np.random.default_rng(0).lognormal(-3, 3, tissue.X.nnz).astype(np.float32)
    sc.pp.normalize_total(tissue, target_sum=1e6)
    linear = scores(tissue)
    tissue.X.data = np.log2(1 + tissue.X.data)
    assert scores(tissue) == pytest.approx(linear, abs=1e-3)


def test_depth_does_not_move_the_score(tissue, expected):
    counts, rng, shallow = tissue.X.data.astype(int), np.random.default_rng(0), []
    for _ in range(4):
        tissue.X.data = rng.binomial(counts, 0.1).astype(np.float32)
        shallow.append(scores(tissue))
    assert np.corrcoef(shallow[0], expected)[0, 1] > 0.97
    assert abs(np.mean(shallow - expected)) < 0.01


def test_cell_cycle_genes_do_not_move_the_score(tissue, expected):
    genes = sr.smap.Genes.packaged()
    cycling = tissue.var_names.isin(genes.symbols[genes.cycling])
    tissue.X = csr_matrix(tissue.X.toarray() * np.where(np.outer(tissue.obs["type"] == "T", cycling), 8, 1))
    sr.tl.stemness_score(tissue)
    assert tissue.obs["stemness_score"].to_numpy() == pytest.approx(expected, abs=1e-5)


def test_share_that_division_explains(tissue, unsmoothed):
    few, shares = tissue[::3].copy(), []
    counts = few.X.toarray()
    for dividing in (few.obs["type"] == "stem", np.arange(few.n_obs) % 2):
        counts[:, few.var_names.get_loc("MKI67")] = 200 * dividing
        few.X = csr_matrix(counts)
        sr.tl.stemness_score(few)
        shares.append(few.uns["stemness_score"]["proliferation_r2"])
    assert shares[0] > 0.7 > 0.2 > shares[1]


@pytest.mark.parametrize("n_rare", [1, 4])
@pytest.mark.parametrize("graph", [None, "informed", "blind"])
def test_rare_stem_cells_keep_their_score_to_themselves(tissue, expected, n_rare, graph):
    rare = tissue[40 - n_rare :].copy()
    if graph is not None:
        points = np.random.default_rng(0).normal(size=(rare.n_obs, 5))
        rare.obsm["X_pca"] = points + (graph == "informed") * 9 * np.eye(5)[rare.obs["type"].cat.codes]
        sc.pp.neighbors(rare, use_rep="X_pca", method="gauss", transformer="sklearn")
    sr.tl.stemness_score(rare)
    assert rare.obs["stem_like"].tolist() == [True] * n_rare + [False] * 120
    assert rare.obs["stemness_score"][:n_rare].mean() == pytest.approx(expected[:40].mean(), abs=0.06)


def test_named_graph_is_used(tissue, unsmoothed):
    n_cells = tissue.n_obs
    tissue.obsp["loops_distances"] = csr_matrix(sum(np.eye(n_cells, k=k) for k in range(1, 8)))  # no link is mutual
    tissue.uns["loops"] = {"distances_key": "loops_distances"}
    assert scores(tissue, neighbors_key="loops")[::5] == pytest.approx(scores(tissue[::5]))


def test_blocks_find_nearly_all_neighbours(monkeypatch):
    rng = np.random.default_rng(0)
    points = rng.normal(size=(900, 4)) + 8 * rng.normal(size=(9, 4)).repeat(100, axis=0)
    distances = np.linalg.norm(points[:, None] - points, axis=2)
    exact = distances <= np.sort(distances)[:, [30]]
    assert (_smoothing.nearest_neighbours(points).toarray() == exact).all()
    monkeypatch.setattr(_smoothing, "_BLOCK", 300)
    assert _smoothing.nearest_neighbours(points).toarray()[exact].mean() > 0.9


@pytest.mark.filterwarnings(*LAZY)
@pytest.mark.parametrize("convert", [csr_matrix, csc_matrix, lambda x: x.toarray()], ids=["csr", "csc", "dense"])
@pytest.mark.parametrize("how", ["memory", "backed", "lazy"])
def test_every_container_is_read_in_chunks(tissue, expected, tmp_path, monkeypatch, convert, how):
    for name in ("CHUNK_VALUES", "_VALUES_BY_COLUMN"):
        monkeypatch.setattr(sparse_rows, name, 70 * tissue.n_vars)
    tissue.X = convert(tissue.X)
    if how == "backed":
        tissue.write_h5ad(tmp_path / "cells.h5ad")
        tissue = ad.read_h5ad(tmp_path / "cells.h5ad", backed="r")
    elif how == "lazy":
        pytest.importorskip("xarray")
        tissue.write_zarr(tmp_path / "cells.zarr")
        tissue = ad.experimental.read_lazy(tmp_path / "cells.zarr")
    sr.tl.stemness_score(tissue)
    assert np.asarray(tissue.obs["stemness_score"]) == pytest.approx(expected, abs=1e-5)
    assert sr.get.stemness_score_df(tissue, "type")["stem_like"].tolist() == [1, 0, 0]
    tissue.file.close()


def test_dask_chunks_and_axes_from_a_sample(tissue, expected, monkeypatch):
    monkeypatch.setattr(_cells, "_CELLS_FOR_AXES", 60)
    in_memory = scores(tissue)
    tissue.X = da.from_array(tissue.X, chunks=(37, -1))
    assert scores(tissue) == pytest.approx(in_memory, abs=1e-5)
    assert np.abs(in_memory - expected).mean() < 0.01


@pytest.mark.parametrize("zero_center", [True, False])
def test_scaled_values_are_passed_over_or_refused(tissue, expected, zero_center):
    tissue.layers["counts"] = tissue.X.copy()
    sc.pp.normalize_total(tissue)
    sc.pp.log1p(tissue)
    tissue.raw, tissue.X = tissue.copy(), tissue.X.toarray()
    sc.pp.scale(tissue, zero_center=zero_center, max_value=10)
    assert scores(tissue[:, :500]) == pytest.approx(expected, abs=1e-3)
    assert scores(tissue, layer="counts") == pytest.approx(expected)
    for scaled in (tissue, tissue[:, :500]):
        with pytest.raises(ValueError, match=r"`X` are scaled.*'counts'"):
            scores(scaled, use_raw=False)


@pytest.mark.parametrize("subset", ["panel", "variable", "log ratios"])
def test_no_cell_is_called_on_a_subset_of_genes(tissue, subset):
    sc.pp.normalize_total(tissue)
    sc.pp.log1p(tissue)
    variable = sc.pp.highly_variable_genes(tissue, n_top_genes=2000, inplace=False)["highly_variable"].to_numpy()
    few = tissue[:, variable if subset == "variable" else slice(None, None, 8)].copy()
    if subset == "log ratios":
        few.X = 8 * (few.X.toarray() - few.X.toarray().mean(axis=0))
    with pytest.warns(UserWarning, match="scale does not hold"):
        sr.tl.stemness_score(few)
    table = sr.get.stemness_score_df(few, "type")
    assert not few.obs["stem_like"].any()
    assert (table["score"].idxmax(), set(table["verdict"])) == ("stem", {"unknown: not a whole transcriptome"})


def test_empty_cells_have_no_score(tissue, expected):
    tissue.X = csr_matrix(tissue.X.toarray() * (np.arange(tissue.n_obs) > 1)[:, None])
    with pytest.warns(UserWarning, match="2 cells have 30 molecules or fewer"):
        sr.tl.stemness_score(tissue)
    assert tissue.obs["stemness_score"].isna().tolist()[:3] == [True, True, False]
    assert tissue.obs["stemness_score"][2:].to_numpy() == pytest.approx(expected[2:], abs=0.06)
    assert sr.get.stemness_score_df(tissue, "type").at["stem", "stem_like"] == 1


def test_other_names_for_the_genes(tissue, expected):
    tissue.var["symbol"], tissue.var_names = (
        tissue.var_names.str.replace("-", "."),
        list(map(str, range(tissue.n_vars))),
    )
    with pytest.raises(ValueError, match="row numbers"):
        scores(tissue, organism="human")
    assert scores(tissue, gene_symbols="symbol") == pytest.approx(expected)


def test_own_reference_calls_cells_only_with_a_threshold(cells, toy, toy_inputs):
    with pytest.warns(UserWarning, match="has no threshold"):
        sr.tl.stemness_score(cells, smap=toy)
    means = sr.get.stemness_score_df(cells, "type")["score"]
    assert (means.sort_values().index.tolist(), cells.obs["stem_like"].any()) == (["mature", "other", "stem"], False)
    threshold, markers = means[["stem", "other"]].mean(), {"stem": {"one": ["g1", "g2"]}}
    settings = sr.smap.Settings(n_permutations=5)
    own = sr.smap.Reference.build(
        toy.compendium, toy_inputs[3], markers=markers, threshold=threshold, settings=settings
    )
    assert (own.weights.n_stem - toy.weights.n_stem)[:4].tolist() == [0, 1, 1, 0]
    for options in ({"smap": toy, "threshold": threshold}, {"smap": own}):
        sr.tl.stemness_score(cells, **options)
        assert cells.obs["stem_like"].tolist() == (cells.obs["type"] == "stem").tolist()


def test_contributions_sum_to_the_score(tissue, unsmoothed):
    few = tissue[::2].copy()
    sr.tl.stemness_score(few)
    score, genes = few.obs["stemness_score"], sr.get.stemness_score_drivers_df(few, "type")
    sums = genes.groupby("group", observed=True)[["contribution", "versus_rest"]].sum()
    assert sums["contribution"].tolist() == pytest.approx(sr.get.stemness_score_df(few, "type")["score"], abs=1e-5)
    is_stem = few.obs["type"] == "stem"
    assert sums.at["stem", "versus_rest"] == pytest.approx(score[is_stem].mean() - score[~is_stem].mean(), abs=1e-5)
    one = sr.get.stemness_score_drivers_df(few, "stem_like", True)
    assert one["contribution"].abs().is_monotonic_decreasing
    assert one["versus_rest"].to_numpy() == pytest.approx(genes.query("group == 'stem'")["versus_rest"].to_numpy())


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"layer": "missing"}, KeyError, "not among the layers"),
        ({"use_raw": True}, ValueError, "`adata.raw` is not set"),
        ({"layer": "broken"}, ValueError, "NaN, infinite or negative"),
        ({"neighbors_key": "missing"}, KeyError, "names no graph"),
        ({"log_base": 1}, ValueError, "`log_base` must be"),
        ({"threshold": "high"}, ValueError, "`threshold` must be"),
        ({"organism": "rat"}, ValueError, "`organism` is 'rat'"),
        ({"key_added": "type"}, ValueError, r"overwrite `obs\['type'\]`"),
        ({"key_added": "neighbors"}, ValueError, r"overwrite `uns\['neighbors'\]`"),
    ],
)
def test_bad_input_leaves_adata_untouched(tissue, options, error, message):
    tissue.uns["neighbors"], tissue.layers["broken"] = {}, tissue.X.copy()
    tissue.layers["broken"].data[-1] = np.nan
    with pytest.raises(error, match=message):
        sr.tl.stemness_score(tissue, **options)
    assert (list(tissue.uns), list(tissue.obs)) == (["neighbors"], ["type"])


def test_only_an_earlier_score_is_replaced(tissue, expected):
    sr.tl.stemness_score(tissue, key_added="other")
    assert list(tissue.obs) == ["type", "other", "other_stem_like", "other_check"]
    sr.tl.stemness_score(tissue)
    assert scores(ad.concat([tissue[:50], tissue[50:]])) == pytest.approx(expected)
    del tissue.uns["stemness_score"], tissue.obs["stem_like"]  # as if the column came from `score_genes`
    with pytest.raises(ValueError, match="overwrite"):
        sr.tl.stemness_score(tissue)


@pytest.mark.filterwarnings(*LAZY)
@pytest.mark.parametrize("kind", ["h5ad", "zarr"])
def test_round_trip(tissue, tmp_path, kind):
    sr.tl.stemness_score(tissue)
    getattr(tissue, f"write_{kind}")(tmp_path / "cells")
    loaded = getattr(ad, f"read_{kind}")(tmp_path / "cells")
    for getter in (sr.get.stemness_score_df, sr.get.stemness_score_drivers_df):
        pd.testing.assert_frame_equal(getter(loaded, "type"), getter(tissue, "type"), check_index_type=False)


def test_index_calls_a_group_stem_like_only_if_its_cells_are(tissue, index):
    sc.pp.normalize_total(tissue)
    sc.pp.log1p(tissue)
    mature = tissue[tissue.obs["type"] != "stem"].copy()
    for adata in (tissue, mature):
        sc.tl.rank_genes_groups(adata, "type")
    table = index(mature, smap=None)
    assert table["si"].max() > 0
    assert set(table["verdict"]) == {"not stem-like"}
    assert sr.pl.stemness(mature, show=False)[0].get_title() == "No group is stem-like"

    table = index(tissue, smap=None)
    assert "stemness_score" not in tissue.obs
    sr.tl.stemness_score(tissue)
    pd.testing.assert_frame_equal(
        table.iloc[:, :3],
        sr.get.stemness_score_df(tissue, "type").iloc[:, :3],
        check_dtype=False,
        check_index_type=False,
    )
    groups, _ = sr.pl.stemness(tissue, show=False)
    assert groups.get_title() == "Stem-like: stem"
    assert np.asarray(groups.collections[-1].get_offsets()) == pytest.approx(table[["score", "si"]].to_numpy())
    sr.tl.stemness_score(tissue, threshold=5)
    assert set(index(tissue, smap=None)["verdict"]) == {"not stem-like"}


def test_plot_shows_every_cell_and_the_leading_genes(tissue):
    sr.tl.stemness_score(tissue)
    cells, genes = sr.pl.stemness_score(tissue, "type", n_genes=5, show=False)
    others, called = (np.asarray(each.get_offsets())[:, 0] for each in cells.collections[:2])
    assert (len(others), cells.get_title(), genes.get_title()) == (120, "Stem-like: stem", "stem versus rest")
    assert sorted(called) == pytest.approx(sorted(tissue.obs["stemness_score"][:40]))
    differences = sr.get.stemness_score_drivers_df(tissue, "type", "stem")["versus_rest"]
    assert sorted(abs(bar.get_width()) for bar in genes.patches) == pytest.approx(sorted(differences.abs())[-5:])


def test_genes_that_a_group_lacks_are_shown_as_such(tissue):
    sr.tl.stemness_score(tissue)
    genes = sr.get.stemness_score_drivers_df(tissue, "type", "stem").set_index("names")
    leading = genes.nlargest(16, "versus_rest", keep="all").index.union(genes.nsmallest(16, "weight").index)
    shares = sc.pp.normalize_total(tissue, copy=True)[:, leading].to_df().groupby(tissue.obs["type"] == "stem").mean()
    clear = leading[np.maximum(shares.loc[True], shares.loc[False]) > 3 * shares.min()]
    assert (genes["change"][clear] == "up").tolist() == (shares.loc[True] > shares.loc[False])[clear].tolist()
    ax = sr.pl.stemness_score(tissue, "type", n_genes=60, show=False)[1]
    shown = dict(label.get_text().split() for label in ax.get_yticklabels())
    assert shown == genes["change"][list(shown)].map({"up": "↑", "down": "↓"}).to_dict()
    assert len({bar.get_facecolor() for bar in ax.patches}) == len(set(shown.values())) == 2
