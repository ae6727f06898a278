"""Our own kernels and thread pool beside the libraries that they replace, and the closed form beside the experiment.

Usage: python benchmarks/kernels.py [EXPRESSION.h5ad ...]
Files hold logged expression, which gets the paper's preprocessing. Without any, scanpy's bundled PBMC data are used.
"""

import sys
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import anndata as ad
import fastcluster
import numpy as np
import scanpy as sc
from atlas import atlas, seconds
from interfaces import expression
from joblib import Parallel, delayed
from scipy.cluster.hierarchy import linkage
from scipy.stats import spearmanr

import scrobust as sr
from scrobust._core import parallel
from scrobust._core.parallel import serial_blas
from scrobust._core.scores.nodes import simulated
from scrobust._core.settings import Settings
from scrobust._core.trees.dense_ward import MAX_POINTS, dense_ward
from scrobust._core.trees.tree import Tree
from scrobust._core.trees.ward import ward


def numpy_draw(values: np.ndarray, tree: Tree, levels: np.ndarray, n_shuffles: int = 100) -> np.ndarray:
    """One draw as one would write it in numpy: at every level, all shuffles of a merge in one product."""
    rng = np.random.default_rng(0)
    holds = np.zeros((tree.n_nodes, len(levels)), bool)
    for merge in range(tree.n_leaves, tree.n_nodes):
        if tree.size[merge] < 7:  # too few distinct shuffles to hold
            continue
        cells, children = values[tree.cells(merge)], tree.children_of(merge)
        noise = rng.standard_normal(cells.shape)
        truth = np.arange(len(cells)) < tree.size[children[0]]
        first = np.column_stack([truth, rng.permuted(np.tile(truth, (n_shuffles, 1)), axis=1).T]).astype(float)
        for index, sigma in enumerate(levels):
            noisy = cells + sigma * noise
            gram = noisy @ noisy.T
            distances = np.sqrt(np.maximum(gram.diagonal()[:, None] + gram.diagonal() - 2 * gram, 0))
            to_first = distances @ first
            to_second = distances.sum(axis=1, keepdims=True) - to_first
            sides = (first, to_first, to_second), (1 - first, to_second, to_first)
            for child, (members, own, other) in zip(children, sides, strict=True):
                if (size := tree.size[child]) > 1:
                    a, b = own / (size - 1), other / (len(cells) - size)
                    silhouettes = (members * (b - a) / np.maximum(a, b)).sum(axis=0) / size
                    holds[child, index] = (silhouettes[0] > silhouettes[1:]).mean() > 0.95
    return levels[holds.argmin(axis=1)]


def ward_speed() -> None:
    points = atlas(20_000).obsm["X_pca"]
    ward(points[:100])
    ours, theirs = (
        seconds(lambda: ward(points, n_jobs=-1), 2),
        seconds(lambda: fastcluster.linkage_vector(points, "ward")),
    )
    print(f"exact Ward, 20,000 x 50: {ours:.2f} s, fastcluster {theirs:.2f} s, {theirs / ours:.1f} times faster")


def small_ward_speed() -> None:
    points = atlas(MAX_POINTS).obsm["X_pca"]
    calls = partial(dense_ward, points, np.ones(len(points))), partial(ward, points), partial(linkage, points, "ward")
    with serial_blas():
        ours, exact, theirs = (seconds(call, 20) for call in calls)
    print(f"dense Ward, {len(points)} cells: {exact / ours:.1f} times as fast as `ward`, {theirs / ours:.1f} as scipy")


def pool_speed() -> None:
    def on_joblib(batch: Any, function: Callable, tasks: Iterable, n_threads: int) -> Iterable:
        pool = Parallel(n_threads, backend="threading", return_as="generator")
        return pool(delayed(batch.call)(function, task) for task in tasks)

    for n_cells in 3000, 30_000:
        ours = seconds(call := partial(sr.tl.robustness, atlas(n_cells)), 6)
        with patch.object(parallel, "_on_threads", on_joblib):
            print(f"a run on {n_cells:,} cells: {seconds(call, 6) / ours:.2f} times as long on joblib's pool")


def wilcoxon_speed() -> None:
    adata = atlas(20_000, n_types=2)
    adata = ad.AnnData(
        expression(adata.obsm["X_pca"], 2000), obs=adata.obs[["type"]].astype(str), obsm=dict(adata.obsm)
    )
    sr.tl.robustness(adata, "type")
    ours = seconds(lambda: sr.get.markers_df(adata, "0", "1"), 3)
    options = {"groups": ["0"], "reference": "1", "method": "wilcoxon", "tie_correct": True}
    theirs = seconds(lambda: sc.tl.rank_genes_groups(adata, "type", **options), 2)
    print(f"Wilcoxon's test, 20,000 x 2,000: {theirs / ours:.1f} times faster than scanpy's")


def draw_speed(adata: ad.AnnData) -> None:
    sr.tl.robustness(adata, use_rep="X", linkage="ward")
    tree = Tree.from_linkage(adata.uns["robustness"]["linkage"])
    levels = np.linspace(0, 1.5 * sr.get.robustness_df(adata)["sigma_max"].max(), 40)
    values = adata.X.astype(float)
    ours = seconds(lambda: simulated(values, tree, np.arange(tree.root), Settings(sides="own", n_draws=1)), 3)
    theirs = seconds(lambda: numpy_draw(values, tree, levels), 3)
    print(f"  one draw: {ours:.3f} s, numpy {theirs:.2f} s, {theirs / ours:.1f} times faster")


def agreement(adata: ad.AnnData, metric: str, how: str, sides: str) -> None:
    def scores(**arguments: object) -> np.ndarray:
        sr.tl.robustness(adata, use_rep="X", metric=metric, linkage=how, sides=sides, **arguments)
        table = sr.get.robustness_df(adata)
        large = (table["size"] >= 10) & (table["size"].reindex(table["sibling"]).to_numpy() >= 10)
        return table["sigma_max"][large].to_numpy()

    analytic, drawn = scores(), scores(method="permutation", n_draws=101)
    error = np.median(np.abs(analytic[drawn > 0] / drawn[drawn > 0] - 1))
    stability = min(spearmanr(analytic, scores(p_threshold=level)).statistic for level in (0.005, 0.01, 0.1))
    print(
        f"  {metric}, {how}, {sides}: Spearman {spearmanr(analytic, drawn).statistic:.3f}, "
        f"median error {error:.1%}, lowest Spearman across p_threshold {stability:.3f} ({len(analytic)} branches)"
    )


if __name__ == "__main__":
    for measure in ward_speed, small_ward_speed, pool_speed, wilcoxon_speed:
        measure()
    sets = {Path(name).stem: ad.read_h5ad(name) for name in sys.argv[1:]}
    for name, adata in (sets or {"pbmc68k_reduced": sc.datasets.pbmc68k_reduced()}).items():
        adata.X = np.clip(sc.pp.scale(adata.to_df().to_numpy(copy=True)), -1, 1)
        print(f"{name}, {adata.n_obs} x {adata.n_vars}")
        draw_speed(adata)
        for pair in ("euclidean", "ward"), ("correlation", "ward"), ("correlation", "average"):
            for sides in "both", "own":
                agreement(adata, *pair, sides)
