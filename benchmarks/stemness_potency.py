"""Measure the stemness score on cells of known potency, with settings chosen on other data sets.

Usage: python benchmarks/stemness_potency.py POTENCY.tsv FILE.h5ad...

Each file holds counts or FPKM of a whole transcriptome, `obs["label"]` and, if it has a lineage, `obs["order"]`
(0 = most stem, -1 = off the lineage). POTENCY.tsv gives the `potency` of each `set` (a file's stem) and `label`, which
is "differentiated" for mature cells.
"""

import sys
import warnings
from dataclasses import replace
from itertools import product
from pathlib import Path
from unittest.mock import patch

import anndata as ad
import numpy as np
import pandas as pd
import scanpy as sc
from scipy.stats import spearmanr
from sklearn.metrics import roc_auc_score

import scrobust as sr
from scrobust.smap import _cells

PACKAGED = sr.smap.Reference.packaged()
SHIPPED = (True, False, PACKAGED.weights.caution, _cells.MOLECULES)
# Whether marker lists are used, whether cell-cycle genes count, the added lists, and the molecules drawn.
SETTINGS = [*product([True], [False, True], [1, 3, 10], [10, 30, 100]), (False, False, 3, 30), (False, True, 3, 30)]


def scores(adata: ad.AnnData, setting: tuple = SHIPPED) -> np.ndarray:
    with_markers, with_cycling, caution, molecules = setting
    reference = replace(PACKAGED, markers=PACKAGED.markers if with_markers else {"stem": {}, "differentiated": {}})
    with patch.object(reference.genes, "cycling", reference.genes.cycling & (not with_cycling)):
        vars(reference)["weights"] = replace(reference.weights, caution=caution)
    with patch.object(_cells, "MOLECULES", molecules):
        sr.tl.stemness_score(adata, smap=reference)
    return adata.obs["stemness_score"].to_numpy()


def cell_order(adata: ad.AnnData, score: np.ndarray) -> float:
    order = np.asarray(adata.obs.get("order", np.full(adata.n_obs, -1)))
    known = (order >= 0) & ~np.isnan(score)
    return spearmanr(score[known], -order[known])[0] if known.any() else np.nan


def describe(adata: ad.AnnData) -> dict[str, float]:
    """The shipped score on one data set: as it is, on perturbed copies, and beside simple baselines."""
    score, rngs = scores(adata), [np.random.default_rng(seed) for seed in range(5)]
    row = {"order": cell_order(adata, score), "division R2": adata.uns["stemness_score"]["proliferation_r2"]}
    parts = [adata[rng.random(adata.n_obs) < 0.8].copy() for rng in rngs]
    orders = [cell_order(part, scores(part)) for part in parts]
    ideal = rngs[0].random(adata.n_obs) / 2 - np.asarray(adata.obs.get("order", 0))
    row |= {"80% of cells": np.mean(orders), "SD": np.std(orders, ddof=1), "ceiling": cell_order(adata, ideal)}
    row["genes detected"] = cell_order(adata, adata.X.getnnz(axis=1).astype(float))
    thinned = []
    for rng in rngs[:3]:
        shallow = adata.copy()
        shallow.X.data = rng.binomial(adata.X.data.round().astype(int), 0.2).astype(np.float32)
        pair = pd.DataFrame({"full": score, "fifth": scores(shallow)})
        thinned.append([pair["full"].corr(pair["fifth"]), (pair["fifth"] - pair["full"]).mean()])
    return row | dict(zip(["r at a fifth", "shift"], np.mean(thinned, axis=0), strict=True))


def division_effect(adata: ad.AnnData, score: np.ndarray) -> float:
    """The gain in score from the least to the most dividing quarter of a group's cells, in groups that divide."""
    genes = adata.var_names.str.upper().isin(_cells._DIVISION.split())
    cells = pd.DataFrame({"score": score, "division": np.ravel(adata.X[:, genes].sum(axis=1) / adata.X.sum(axis=1))})
    gains = []
    for _, group in cells.groupby(adata.obs["label"].to_numpy()):
        low, high = group["division"].quantile([0.25, 0.75])
        if len(group) >= 40 and high > 5e-4:
            gains.append(
                group["score"][group["division"] >= high].mean() - group["score"][group["division"] <= low].mean()
            )
    return np.mean(gains) if gains else np.nan


def best_threshold(groups: pd.DataFrame) -> tuple[float, int]:
    """The middle of the widest gap between groups' medians among those that miscall fewest; and those miscalls.

    Calling a mature group counts twice.
    """
    medians = np.sort(groups["median"])
    middles, mature = (medians[1:] + medians[:-1]) / 2, groups["mature"].to_numpy()
    called = groups["median"].to_numpy() >= middles[:, None]
    errors = 2 * (called & mature).sum(axis=1) + (~called & ~mature).sum(axis=1)
    best = np.lexsort((-np.diff(medians), errors))[0]
    return middles[best], errors[best]


def hold_out(name: str, orders: pd.DataFrame, groups: dict[tuple, pd.DataFrame]) -> dict[str, object]:
    """Choose on the other data sets, by fewest miscalls and then by cell order, and measure on this one."""
    thresholds = {setting: best_threshold(table.drop(name, errors="ignore")) for setting, table in groups.items()}
    setting = min(groups, key=lambda each: (thresholds[each][1], -orders.loc[each].drop(name).mean()))
    held, threshold = groups[setting].loc[name], thresholds[setting][0]
    called = held["median"] >= threshold
    return {
        "setting": setting,
        "threshold": threshold,
        "order": orders.loc[setting, name],
        "stem groups called": f"{called[~held['mature']].sum()}/{(~held['mature']).sum()}",
        "mature groups called": f"{called[held['mature']].sum()}/{held['mature'].sum()}",
        "stem cells called": np.mean(np.concatenate([[], *held["scores"][~held["mature"]]]) >= threshold),
    }


def pseudotime(adata: ad.AnnData) -> str:
    adata = adata.copy()
    sc.pp.normalize_total(adata, target_sum=1e4)
    sc.pp.log1p(adata)
    sc.pp.highly_variable_genes(adata, n_top_genes=2000)
    sc.pp.pca(adata, n_comps=30)
    sc.pp.neighbors(adata, method="gauss", transformer="sklearn")
    sr.tl.stemness_score(adata)
    sc.tl.diffmap(adata)
    top = np.flatnonzero(adata.obs["stemness_score"] >= adata.obs["stemness_score"].quantile(0.95))
    places = adata.obsm["X_diffmap"][top]
    adata.uns["iroot"] = top[np.linalg.norm(places - np.median(places, axis=0), axis=1).argmin()]
    sc.tl.dpt(adata)
    order = cell_order(adata, -adata.obs["dpt_pseudotime"].to_numpy())
    return f"root in {adata.obs['label'].iloc[adata.uns['iroot']]}, pseudotime {order:.2f}"


def main(categories: Path, paths: list[Path]) -> None:
    mature = pd.read_csv(categories, sep="\t", dtype=str).set_index(["set", "label"])["potency"] == "differentiated"
    data = {path.stem: ad.read_h5ad(path) for path in paths}
    table = pd.DataFrame({name: describe(adata) for name, adata in data.items()})
    print(table.assign(mean=table.mean(axis=1)).T.round(3).to_string())
    print(*(f"{name}: {pseudotime(adata)}" for name, adata in data.items() if "order" in adata.obs), sep="\n")

    orders, effects, groups = {}, {}, {}
    for setting in SETTINGS:
        scored = {name: scores(adata, setting) for name, adata in data.items()}
        orders[setting] = {name: cell_order(data[name], score) for name, score in scored.items()}
        cells = pd.concat(
            {name: pd.Series(score, data[name].obs["label"].astype(str)) for name, score in scored.items()}
        )
        by_group = cells.rename_axis(["set", "label"]).groupby(["set", "label"]).agg(median="median", scores=list)
        groups[setting] = by_group.join(mature.rename("mature"), how="inner")
        stem, others = (groups[setting].query(which)["median"].mean() for which in ("not mature", "mature"))
        effects[setting] = np.nanmean([division_effect(data[name], score) for name, score in scored.items()]) / (
            stem - others
        )
    orders = pd.DataFrame(orders).T
    summary = {
        "order": orders.mean(axis=1),
        "AUROC": {each: roc_auc_score(~table["mature"], table["median"]) for each, table in groups.items()},
        "miscalls": {each: best_threshold(table)[1] for each, table in groups.items()},
        "division / (stem - mature)": effects,
    }
    print(pd.DataFrame(summary).rename_axis(["markers", "cycling", "caution", "molecules"]).round(3).to_string())
    shipped = groups[SHIPPED]
    called = [np.mean(np.array(each) >= PACKAGED.threshold) for each in shipped["scores"]]
    print(shipped.drop(columns="scores").assign(stem_like=called).round(2).to_string())
    held_out = pd.DataFrame({name: hold_out(name, orders, groups) for name in data}).T
    print(held_out.to_string(), f"held-out cell order {held_out['order'].mean():.3f}", sep="\n")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main(Path(sys.argv[1]), [Path(name) for name in sys.argv[2:]])
