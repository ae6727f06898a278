"""What the stemness score must not depend on: the kit, the unit, the graph, the number of cells, other columns."""

import anndata as ad
import numpy as np
import pandas as pd
import pytest
import scanpy as sc
from scipy.sparse import csr_matrix, hstack

import scrobust as sr
from scrobust._cli.expression import Expression
from scrobust._cli.stemness import StemnessStep
from scrobust.smap._coverage import HOUSEKEEPING


def scores(adata, **options):
    return sr.tl.stemness_score(adata, copy=True, **options).obs["stemness_score"].to_numpy()


@pytest.fixture(scope="module")
def expected(_tissue):
    return scores(_tissue)


def test_logs_of_unknown_base_need_log_base(tissue):
    tissue.X.data *= np.random.default_rng(0).lognormal(0, 0.5, tissue.X.nnz).astype(np.float32)
    linear = scores(tissue)
    tissue.X.data = np.log10(1 + tissue.X.data)
    with pytest.raises(ValueError, match="pass their base as `log_base`"):
        sr.tl.stemness_score(tissue)
    sr.tl.stemness_score(tissue, log_base=10)
    assert tissue.obs["stemness_score"].to_numpy() == pytest.approx(linear, abs=1e-3)
    assert sr.get.stemness_score_drivers_df(tissue)["contribution"].sum() == pytest.approx(linear.mean(), abs=0.01)


@pytest.mark.parametrize("transform", ["roots", "twice"])
def test_other_transforms_are_refused_or_passed_over(tissue, expected, transform):
    counts = tissue.copy()
    for _ in range(2):
        sc.pp.normalize_total(tissue, target_sum=1e4)
        tissue.X.data = (np.sqrt if transform == "roots" else np.log1p)(tissue.X.data)
    for options in ({}, {"log_base": np.e}):
        with pytest.raises(ValueError, match="`X` is not known"):
            scores(tissue, **options)
    counts.raw = tissue
    assert scores(counts) == pytest.approx(expected)


def test_a_log_base_that_the_values_contradict_is_refused(tissue):
    tissue.X.data = np.log2(1 + tissue.X.data)
    with pytest.raises(ValueError, match="are logs to base 2"):
        scores(tissue, log_base=10)


@pytest.mark.parametrize("centred", [False, True])
def test_antibodies_play_no_part(tissue, expected, centred):
    names = ["CD34", "CD44", "CD47", "KIT"]
    tags = np.random.default_rng(0).poisson(500, (tissue.n_obs, 4)) - 500.5 * centred
    var = pd.DataFrame({"feature_types": ["Gene Expression"] * tissue.n_vars + ["Antibody Capture"] * 4})
    var["symbol"] = [*tissue.var_names, *names]
    both = ad.AnnData(hstack([tissue.X, csr_matrix(tags)], format="csr"), obs=tissue.obs, var=var.rename(index=str))
    sr.tl.stemness_score(both, gene_symbols="symbol")
    assert both.obs["stemness_score"].to_numpy() == pytest.approx(expected, abs=1e-5)
    assert not sr.get.stemness_score_drivers_df(both)["names"].isin(both.var_names[-4:]).any()


@pytest.mark.parametrize("how", ["dropped", "filtered", "joined"])
def test_the_score_allows_for_housekeeping_genes_that_a_kit_lacks(tissue, how):
    lacking = tissue.var_names.str.fullmatch("BTF3|EIF3K|HMGB1|HNRNPA1|HNRNPK|NACA|PABPC1|PPIA|PTMA|SERBP1")
    counts, housekeeping = tissue.X.toarray(), tissue.var_names.isin(HOUSEKEEPING.split())
    counts[:, housekeeping] = np.random.default_rng(0).poisson(15, (tissue.n_obs, housekeeping.sum()))
    tissue.X = csr_matrix(counts)
    kit = tissue[:, ~lacking].copy()
    if how == "filtered":
        kit = ad.AnnData(csr_matrix(counts * ~lacking), var=tissue.var.assign(feature_is_filtered=lacking))
    elif how == "joined":
        kit = ad.concat([tissue, kit], join="outer", index_unique="-")
    assert scores(kit)[-tissue.n_obs :].mean() == pytest.approx(scores(tissue).mean(), abs=0.01)


@pytest.mark.parametrize("shuffled", [False, True])
def test_cells_whose_genes_a_join_filled_with_zeros_have_no_score(tissue, expected, shuffled):
    part = tissue[:, ~tissue.var_names.isin(HOUSEKEEPING.split()) & (np.arange(tissue.n_vars) % 2 == 0)]
    both = ad.concat([tissue, part], join="outer", label="study" if shuffled else None, index_unique="-")
    both = both[np.random.default_rng(0).permutation(both.n_obs)].copy() if shuffled else both
    with pytest.warns(UserWarning, match="160 cells have no score"):
        sr.tl.stemness_score(both)
    assert both.obs["stemness_score"][tissue.obs_names + "-0"].to_numpy() == pytest.approx(expected, abs=0.06)
    with pytest.warns(UserWarning, match="a panel or a subset"):
        assert not np.isnan(scores(both[part.obs_names + "-1"].copy())).any()


@pytest.mark.parametrize(
    ("params", "is_used"),
    [
        ({"metric": "euclidean"}, True),
        ({"use_rep": "X_pca_harmony"}, True),
        ({"use_rep": np.array(['["obsm", "X_scVI"]'])}, True),
        ({"use_rep": "spatial"}, False),
        ({"use_rep": "X_umap"}, False),
        ({"use_rep": {"rna": -1, "prot": -1}}, False),
        ({"metric": None}, False),
    ],
)
def test_the_default_graph_serves_only_if_expression_made_it(tissue, expected, params, is_used):
    tissue.obsp["distances"] = csr_matrix(sum(np.eye(tissue.n_obs, k=k) for k in range(-4, 5)))
    tissue.uns["neighbors"] = {"params": params}
    assert scores(tissue) == pytest.approx(scores(tissue, neighbors_key="neighbors") if is_used else expected)


def test_no_number_of_cells_is_a_cliff(tissue):
    tissue.X.data = np.random.default_rng(0).binomial(tissue.X.data.astype(int), 0.1).astype(np.float32)
    fewer, more = (scores(tissue[60 : 60 + n_cells]) for n_cells in (99, 100))
    assert np.abs(fewer - more[:99]).mean() < 0.01
    assert [len(scores(tissue[:n_cells])) for n_cells in (1, 2, 3, 4)] == [1, 2, 3, 4]


@pytest.mark.parametrize("column", ["stemness_score", "stem_like"])
@pytest.mark.parametrize("history", ["none", "scored", "concatenated"])
def test_the_users_columns_are_never_replaced(tissue, history, column):
    if history == "none":
        tissue.obs["stemness_score"], tissue.obs["stem_like"] = 7.0, True
    else:
        sr.tl.stemness_score(tissue)
    tissue = ad.concat([tissue[:50], tissue[50:]]) if history == "concatenated" else tissue
    tissue.obs[column] = "mine"
    before = tissue.obs.copy()
    with pytest.raises(ValueError, match=rf"overwrite .*obs\['{column}'\]"):
        sr.tl.stemness_score(tissue)
    with pytest.raises((ValueError, KeyError), match=r"has changed|holds no"):
        sr.get.stemness_score_df(tissue)
    pd.testing.assert_frame_equal(tissue.obs, before)


def test_a_score_of_version_1_is_read_and_replaced(tissue):
    sr.tl.stemness_score(tissue)
    table = sr.get.stemness_score_drivers_df(tissue, "type")
    del tissue.obs["stemness_score_check"], tissue.uns["stemness_score"]["params"]["log_base"]
    tissue.uns["stemness_score"]["format_version"] = 1
    pd.testing.assert_frame_equal(sr.get.stemness_score_drivers_df(tissue, "type"), table)
    sr.tl.stemness_score(tissue)
    assert tissue.uns["stemness_score"]["format_version"] == 2


def test_the_command_line_tests_the_logged_matrix_by_the_audited_groups(tissue):
    tissue.raw = tissue.copy()
    sc.pp.normalize_total(tissue)
    sc.pp.log1p(tissue)
    tissue.obs["mine"] = 5 + tissue.obs["type"].cat.codes
    tissue.uns["audit"] = {"params": {"groupby": "mine", "rng": 0}}
    step = StemnessStep(Expression(), None)
    step.check(tissue)
    assert step.compare(tissue, "audit")
    assert sr.get.stemness_df(tissue)["verdict"].eq("stem-like").to_dict() == {"5": True, "6": False, "7": False}
    assert tissue.obs["mine"].dtype.kind == "i"
