"""What must hold of every robustness result, however it was made."""

import numpy as np
import pandas as pd

import scrobust as sr

COLUMNS = {"coarse": "{}_coarse", "default": "{}", "fine": "{}_fine"}


def check(adata, key="robustness"):
    params, inside = adata.uns[key]["params"], adata.obs[f"{key}_leaf"].to_numpy() >= 0
    labels = {level: adata.obs[column.format(key)] for level, column in COLUMNS.items()}
    for finer, coarser in ("fine", "default"), ("default", "coarse"):
        assert (pd.crosstab(labels[finer], labels[coarser]).gt(0).sum(axis=1) == 1).all()
    named = pd.DataFrame(labels)[inside].drop_duplicates().astype(str)
    assert all(row.fine.startswith(f"{row.default}.") for row in named.itertuples())
    assert not (adata.obs[f"{key}_second"] == labels["default"]).any()

    for level, column in labels.items():
        table, boundaries = (
            getter(adata, key=key, level=level) for getter in (sr.get.clusters_df, sr.get.boundaries_df)
        )
        lists_groups = "status" in table
        listed = adata.obs[params["groupby"]] if lists_groups else column
        assert table["size"].to_dict() == listed[inside].astype(str).value_counts().to_dict()
        assert table["stability"].between(0, 1).all()
        assert len(table) == 1 or (table["supported"] == (table["pval"] <= table["alpha"])).all()
        is_gap = boundaries["verdict"] == "gap"
        assert (is_gap == (boundaries["pval"] <= boundaries["alpha"])).all()
        shut = boundaries[boundaries["verdict"].isin(["none", "continuum"])]
        assert not table.loc[np.r_[shut["first"], shut["second"]], "supported"].any(), (level, shut, table)
        assert (table["supported"] == (table["verdict"] == "discrete")).all()
        assert table["reason"].str.endswith(".").all()
        pieces = boundaries[boundaries["verdict"] == "none"]
        assert (table.loc[np.r_[pieces["first"], pieces["second"]], "verdict"] == "piece").all()
        if lists_groups and params["cut"] == "run":
            ends = [table.loc[boundaries[end], "cluster"].to_numpy() for end in ("first", "second")]
            assert not (is_gap & (ends[0] == ends[1])).any()
            assert set(table.query("status == 'merged'")["verdict"]) <= {"piece"}
        if "within" in table:
            coarser = labels["coarse" if level == "default" else "default"]
            assert list(table.loc[column[inside], "within"]) == list(coarser[inside])
        stored = adata.uns[f"dendrogram_{column.name}"]
        assert sorted(stored["categories_ordered"]) == sorted(column.cat.categories)
        assert len(adata.uns[f"{column.name}_colors"]) == len(column.cat.categories)
