"""The three levels, and the agreement of labels and tables, in every kind of run."""

import numpy as np
import pandas as pd
import pytest
import scanpy as sc

import scrobust as sr
from consistency import COLUMNS, check
from scrobust._core.labels.search import Search
from simulate import as_adata, chain, same_partition, types

POINTS = types()[0]
LEVELS = list(COLUMNS)


def with_columns(points):
    adata, row = as_adata(points), np.arange(len(points))
    adata.obs["donor"], adata.obs["pairs"] = pd.Categorical(row % 3), (row // 2).astype(str)
    adata.obs["blocks"] = np.where(row >= len(row) - 2, "tiny", (row * 7 // len(row)).astype(str))
    return adata


@pytest.fixture(scope="module")
def _nested():
    points, truth = types((120, 80, 60, 40), distance=40)
    points[truth == 1] += points[truth == 0].mean(axis=0) - points[truth == 1].mean(axis=0) + 12 * np.eye(12)[9]
    return sr.tl.robustness(as_adata(points, truth), copy=True)


@pytest.fixture
def nested(_nested):
    """Four types, of which the two largest are one lineage."""
    return _nested.copy()


def counts(adata):
    return [adata.obs[column.format("robustness")].nunique() for column in COLUMNS.values()]


def test_names_show_the_nesting(nested):
    check(nested)
    assert list(nested.obs["robustness_coarse"].cat.categories) == ["0+1", "2", "3"]
    assert list(nested.obs["robustness_fine"].cat.categories) == ["0.a", "1.a", "2.a", "3.a"]
    assert all(sr.get.clusters_df(nested, level=level)["supported"].all() for level in LEVELS)


@pytest.mark.parametrize(
    "arguments",
    [
        {"metric": "correlation", "alpha": 1e-30},
        {"linkage": "average", "alpha": 0.9},
        {"linkage": chain(190), "min_size": 1},
        {"min_size": 70},
        {"restrict_to": ("blocks", ["0", "6"]), "sample_key": "donor"},
        {"groupby": "blocks", "sample_key": "donor"},
        {"groupby": "blocks", "linkage": "average", "alpha": 0.9},
        {"groupby": "blocks", "groups": ["0", "5", "tiny"]},
        {"groupby": "blocks", "restrict_to": ("donor", ["0"])},
    ],
)
def test_options(arguments):
    check(sr.tl.robustness(with_columns(POINTS), **arguments, key_added="robustness", copy=True))


@pytest.mark.parametrize("groupby", [None, "blocks"])
@pytest.mark.parametrize(
    "points",
    [np.vstack([POINTS, 300 * np.eye(12)[:2]]), np.vstack([POINTS, POINTS[:70]]), np.full((50, 4), 0.1), POINTS[:3]],
    ids=["outliers", "copies", "identical", "three cells"],
)
def test_odd_cells(points, groupby):
    check(sr.tl.robustness(with_columns(points), groupby, sample_key="donor", key_added="robustness", copy=True))


@pytest.mark.parametrize(("groupby", "status"), [("pairs", "unresolved"), ("donor", "mixed")])
def test_an_audit_with_nothing_to_test(groupby, status):
    adata = sr.tl.robustness(with_columns(POINTS), groupby, sample_key="donor", key_added="robustness", copy=True)
    check(adata)
    assert same_partition(adata.obs["robustness"], adata.obs[groupby])
    assert set(sr.get.clusters_df(adata)["status"]) == {status}
    for level in LEVELS:
        assert not sr.get.clusters_df(adata, level=level)[["supported", "n_held", "stability"]].any(axis=None)


def test_cells_outside_a_restricted_run_keep_one_label_at_every_level(nested):
    sr.tl.robustness(nested, restrict_to=("robustness", ["2", "3"]), key_added="sub")
    outside = nested.obs.iloc[:200].astype(str)
    for column in "sub_coarse", "sub", "sub_fine":
        assert list(outside[column]) == list(outside["robustness"])
    before = nested.obs["robustness_second"].iloc[:200]
    assert list(nested.obs["sub_second"].iloc[:200].dropna()) == list(before[before.isin(["0", "1"])])
    assert set(nested.obs["sub_fine"].iloc[200:]) == {"2-3,0.a", "2-3,1.a"}


@pytest.mark.parametrize(
    ("level", "n_clusters", "expected"),
    [("coarse", 2, [2, 4, 4]), ("coarse", 6, [6, 6, 6]), ("default", 2, [2, 2, 4]), ("fine", 7, [3, 4, 7])],
)
def test_other_levels_give_way_and_come_back(nested, level, n_clusters, expected):
    before = nested.obs.copy()
    sr.tl.relabel(nested, n_clusters=n_clusters, level=level)
    check(nested)
    assert counts(nested) == expected
    sr.tl.relabel(nested)
    pd.testing.assert_frame_equal(nested.obs, before)


def test_a_level_that_was_cut_stays_and_one_that_gave_way_returns(nested):
    sr.tl.relabel(nested, n_clusters=7, level="fine")
    sr.tl.relabel(nested, n_clusters=1)
    assert counts(nested) == [1, 1, 7]
    sr.tl.relabel(nested, n_clusters=5)
    assert counts(nested) == [3, 5, 7]


def test_unchanged_clusters_are_not_searched_again(nested, monkeypatch):
    monkeypatch.delattr(Search, "of")
    before, table = nested.obs.copy(), sr.get.clusters_df(nested)
    sr.tl.relabel(nested)
    pd.testing.assert_frame_equal(nested.obs, before)
    sr.tl.relabel(nested, n_clusters=4, level="coarse")
    assert list(sr.get.clusters_df(nested, level="coarse")["stability"]) == list(table["stability"])


def test_without_the_matrix_only_new_clusters_lack_evidence(nested, caplog):
    before, table = nested.obs["robustness_confidence"].copy(), sr.get.boundaries_df(nested)
    del nested.obsm["X_pca"]
    sr.tl.relabel(nested, n_clusters=5, level="fine")
    assert "is gone" in caplog.text
    pd.testing.assert_series_equal(nested.obs["robustness_confidence"], before)
    pd.testing.assert_frame_equal(sr.get.boundaries_df(nested), table)
    fine = sr.get.clusters_df(nested, level="fine")
    assert fine["stability"].isna().all()
    assert set(fine["verdict"]) == {"unresolved"}
    with pytest.raises(ValueError, match="matrix was gone"):
        sr.get.boundaries_df(nested, level="fine")


def test_an_audit_of_some_groups_is_cut_again_among_all():
    adata = with_columns(POINTS)
    sr.tl.robustness(adata, "blocks", groups=["0", "5", "tiny"], key_added="robustness")
    before = adata.obs.copy()
    sr.tl.relabel(adata, n_clusters=1)
    check(adata)
    with pytest.raises(ValueError, match="parts of split groups"):
        sr.tl.relabel(adata, n_clusters=2, level="fine")
    sr.tl.relabel(adata)
    pd.testing.assert_frame_equal(adata.obs, before)


@pytest.mark.parametrize("level", LEVELS)
def test_renaming_one_level(nested, level):
    column = COLUMNS[level].format("robustness")
    old = list(nested.obs[column].cat.categories)
    new = [f"cell/{name}" for name in reversed(old)]
    nested.obs[column] = nested.obs[column].cat.rename_categories(new)
    assert list(sr.get.clusters_df(nested, level=level).index) == new
    assert set(sr.get.boundaries_df(nested, level=level)[["first", "second"]].stack()) == set(new)
    assert len(sr.get.node_cells(nested, new[-1])) == 40
    if level != "fine":
        assert set(sr.get.clusters_df(nested, level=LEVELS[LEVELS.index(level) + 1])["within"]) == set(new)
    with pytest.raises(ValueError, match=rf"obs\['{column}'\].*renamed"):
        sr.tl.relabel(nested)
    sr.tl.dendrogram(nested)
    assert sorted(nested.uns[f"dendrogram_{column}"]["categories_ordered"]) == sorted(new)
    assert sc.pl.dendrogram(nested, column, show=False)
    assert sc.pl.correlation_matrix(nested, column, show=False)


def test_swapped_names_do_not_reach_a_new_cut(nested):
    expected = nested.obs["robustness_second"].copy()
    for column in "robustness", "robustness_second":
        nested.obs[column] = nested.obs[column].cat.rename_categories(["1", "0", "3", "2"])
    sr.tl.relabel(nested, key_added="again")
    assert list(nested.obs["again_second"]) == list(expected)


def test_a_level_is_no_key(nested):
    for tool in sr.tl.robustness, sr.tl.relabel:
        with pytest.raises(ValueError, match=r"is the fine level of 'robustness'.*level='fine'"):
            tool(nested, key_added="robustness_fine")
    with pytest.raises(KeyError, match="level='coarse'"):
        sr.get.clusters_df(nested, key="robustness_coarse")


def test_deleted_levels_are_not_needed(nested):
    del nested.obs["robustness_coarse"], nested.obs["robustness_second"]
    assert "within" not in sr.get.clusters_df(nested)
    sr.tl.dendrogram(nested)
    sr.tl.relabel(nested)
    check(nested)
