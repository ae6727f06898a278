"""Known types and noise against the null, and the time that scoring takes.

Usage: python benchmarks/score.py [--cells N ...] [EMBEDDING.h5ad ...]
Files hold `obsm["X_pca"]`, published types in `obs["label"]`, and clusterings in columns named `leiden_*`.
"""

import argparse
from collections.abc import Iterator
from functools import partial

import anndata as ad
import numpy as np
import pandas as pd
from atlas import atlas, seconds

from scrobust._core.parallel import serial_blas
from scrobust._core.points import coordinates, group_means
from scrobust._core.scores.whole_tree import Scores, score_tree
from scrobust._core.settings import Settings
from scrobust._core.trees import linkage
from scrobust._core.trees.tree import Tree

SEEDS = range(3)
TRUE_TYPE_F1 = 0.9


def cell_tree(points: np.ndarray) -> Tree:
    return Tree.from_linkage(linkage.build(points, "ward_approx", Settings(n_jobs=-1)))


def scores_of(values: np.ndarray, tree: Tree, settings: Settings) -> Scores:
    points = coordinates(values, settings.metric)
    return score_tree(values, points, 1.0, tree, False, settings, null_linkage="ward_approx", is_embedding=True)


def cluster_scores(adata: ad.AnnData) -> Iterator[pd.DataFrame]:
    """Each clustering's clusters in Ward's tree over them, with their best F1 against a published type."""
    points = adata.obsm["X_pca"]
    for column in adata.obs.filter(regex="^label$|^leiden_"):
        cluster = pd.factorize(adata.obs[column])[0]
        sizes, shared = np.bincount(cluster), pd.crosstab(cluster, adata.obs["label"].to_numpy()).to_numpy()
        if len(sizes) < 2 or shared.shape[1] < 2:
            continue
        f1 = (2 * shared / np.add.outer(sizes, shared.sum(axis=0))).max(axis=1)
        means = group_means(points, cluster, len(sizes))
        tree = Tree.from_linkage(linkage.build(means, "ward", Settings(), sizes), cluster)
        for sides in "both", "own":
            for seed in SEEDS:
                scores = scores_of(points, tree, Settings(sides=sides, seed=seed, n_jobs=-1))
                score, null = scores.sigma_max[: len(sizes)], scores.sigma_null[: len(sizes)]
                kind = np.select([f1 >= TRUE_TYPE_F1, f1 < 0.5], ["Leiden, whole type", "Leiden, fragment"], "other")
                kind = "published type" if column == "label" else kind
                yield pd.DataFrame({"kind": kind, "sides": sides, "seed": seed, "zero": score == 0, "up": score > null})


def known_types(files: list[str]) -> None:
    clusters = pd.concat(table for name in files for table in cluster_scores(ad.read_h5ad(name)))
    by_seed = clusters.query("kind != 'other'").groupby(["kind", "sides", "seed"])
    shares = by_seed.agg(clusters=("up", "size"), at_zero=("zero", "mean"), above_null=("up", "mean"))
    print(shares.groupby(["kind", "sides"]).agg(["mean", "std"]).round(3).to_string())


def noise(n_cells: int, n_features: int) -> str:
    """The share of a round cloud's nodes of 10 cells or more that lie above the null."""
    shares = []
    for seed in SEEDS:
        points = np.random.default_rng(seed).standard_normal((n_cells, n_features), np.float32)
        tree = cell_tree(points)
        scores = scores_of(points, tree, Settings(seed=seed, n_jobs=-1))
        shares.append((scores.sigma_max > scores.sigma_null)[:-1][tree.size[:-1] >= 10].mean())
    return f"{np.mean(shares):.1%} ± {np.std(shares):.1%}"


def speed(n_cells: int) -> None:
    points = atlas(n_cells).obsm["X_pca"]
    tree = cell_tree(points)
    both, own = (
        seconds(partial(scores_of, points, tree, Settings(sides=sides, n_jobs=-1)), 7 if n_cells < 10**5 else 1)
        for sides in ("both", "own")
    )
    print(f"{n_cells:,} x 50: {both:.3f} s, or {own:.3f} s with sides='own'")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*")
    parser.add_argument("--cells", nargs="*", type=int, default=[2000, 4000, 12_000, 70_000, 1_000_000])
    arguments = parser.parse_args()
    with serial_blas():
        if arguments.files:
            known_types(arguments.files)
        for n_cells in 300, 3000, 30_000:
            print(f"{n_cells:,} Gaussian cells:", "; ".join(f"d={d} {noise(n_cells, d)}" for d in (2, 10, 30, 50)))
        for n_cells in arguments.cells:
            speed(n_cells)
