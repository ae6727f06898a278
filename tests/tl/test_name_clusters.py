import numpy as np
import pandas as pd
import pytest
import scanpy as sc

import scrobust as sr
from consistency import check


def test_every_level_second_choice_colour_reason_and_tree_follows(scored):
    sr.tl.relabel(scored, n_clusters=2, level="coarse")
    colors, second = ["#111111", "#222222", "#333333"], scored.obs["robustness_second"].cat.codes.copy()
    scored.uns["robustness_colors"] = colors
    sr.tl.name_clusters(scored, {"0": "T", "1": "B", 2: "NK"})
    check(scored)
    assert list(scored.obs["robustness_coarse"].cat.categories) == ["B+NK", "T"]
    assert list(scored.obs["robustness_fine"].cat.categories) == ["T.a", "B.a", "NK.a"]
    assert list(scored.obs["robustness_second"]) == list(np.array(["T", "B", "NK"])[second])
    assert list(scored.uns["robustness_colors"]) == colors
    table = sr.get.clusters_df(scored)
    assert all(f"from {row.neighbour}" in row.reason for row in table.itertuples())
    assert sc.pl.dendrogram(scored, "robustness", show=False)


def test_types_with_one_annotation_stay_apart(scored):
    scored.obs["predicted"] = ["T"] * 140 + ["B"] * 10 + [None] * 40
    sr.tl.name_clusters(scored, "predicted")
    assert list(sr.get.clusters_df(scored).index) == ["T (1)", "T (2)", "2"]
    sr.tl.name_clusters(scored, {"T (1)": "T (2)", "T (2)": "CD8"})
    assert list(scored.obs["robustness_fine"].cat.categories) == ["T (2).a", "CD8.a", "2.a"]
    check(scored)


def test_names_typed_by_hand_are_kept_and_followed(scored):
    scored.obs["robustness"] = scored.obs["robustness"].cat.rename_categories({"0": "T"})
    scored.obs["robustness_fine"] = scored.obs["robustness_fine"].cat.rename_categories({"1.a": "naive B"})
    sr.tl.name_clusters(scored, {"1": "B"})
    assert list(scored.obs["robustness_fine"].cat.categories) == ["T.a", "naive B", "2.a"]
    assert set(scored.obs["robustness_second"]) <= {"T", "B", "2"}
    assert scored.obs["robustness_second"].notna().all()


def test_cells_outside_the_run_and_an_audits_own_column_keep_their_labels(scored):
    sr.tl.robustness(scored, "type", groups=["type0", "type1"], key_added="pair")
    before = scored.obs["type"].copy()
    sr.tl.name_clusters(scored, {"type0": "type2"}, key="pair")
    assert list(scored.obs["pair"].cat.categories) == ["type2 (1)", "type1", "type2"]
    pd.testing.assert_series_equal(scored.obs["type"], before)


@pytest.mark.parametrize(
    ("names", "error"), [({"7": "T"}, KeyError), ({"0": " "}, ValueError), (["T"], TypeError), ("absent", KeyError)]
)
def test_bad_names_change_nothing(scored, names, error):
    before = scored.obs.copy()
    with pytest.raises(error, match="`names`"):
        sr.tl.name_clusters(scored, names)
    pd.testing.assert_frame_equal(scored.obs, before)
