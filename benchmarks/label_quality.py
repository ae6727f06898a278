"""Measure the default labels: the figures of docs/labels.md.

    python benchmarks/label_quality.py accuracy FOLDER   ARI against published labels, beside Leiden
    python benchmarks/label_quality.py held-out FOLDER   the same, choosing the depth limits without each study
    python benchmarks/label_quality.py errors            how often simulated single populations are split
    python benchmarks/label_quality.py recovery          how often simulated types are found, by cell count

FOLDER holds files named `<study>_<data set>.<embedding>.h5ad`, with `obsm["X_pca"]` and `obs["label"]`. A file with
one label is a control. Leiden is read from `obs["leiden_<resolution>"]`, or run where that is missing.
"""

import argparse
import itertools
import re
from collections.abc import Callable
from pathlib import Path
from unittest.mock import patch

import anndata as ad
import numpy as np
import pandas as pd
import scanpy as sc
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

import scrobust as sr
from scrobust._core.labels import boundary

RESOLUTIONS = (0.1, 0.2, 0.3, 0.5, 0.8, 1.0, 1.5, 2.0)
LEIDEN = [f"leiden_{resolution}" for resolution in RESOLUTIONS]
DEPTH_LIMITS = {"CLEAN": (0.05, 0.1, 0.2), "MAJOR_SHARE": (0.2, 0.3, 0.5), "SHALLOWEST": (0.5, 0.6, 0.7)}
NULL_SIZES, NULL_REPEATS = (30, 60, 120, 250, 500, 1000, 2000, 4000), 25
N_FEATURES = 30


def run(points: np.ndarray, groups: np.ndarray | None = None, **options: object) -> ad.AnnData:
    obs = pd.DataFrame(index=pd.RangeIndex(len(points)).astype(str))
    if groups is not None:
        obs["group"] = pd.Categorical(groups)
    adata = ad.AnnData(obs=obs, obsm={"X_pca": points.astype(np.float32)})
    sr.tl.robustness(adata, None if groups is None else "group", key_added="found", n_jobs=1, **options)
    return adata


def labels(points: np.ndarray, groups: np.ndarray | None = None) -> np.ndarray:
    return run(points, groups).obs["found"].cat.codes.to_numpy()


def read(folder: Path) -> dict[str, ad.AnnData]:
    return {path.stem: ad.read_h5ad(path) for path in sorted(folder.glob("*.h5ad"))}


def by_data_set(table: pd.DataFrame) -> pd.DataFrame:
    """Average the embeddings of each data set, so that it counts once."""
    return table.groupby(lambda name: name.partition(".")[0]).mean()


def accuracy(folder: Path) -> None:
    rows = {}
    for name, adata in read(folder).items():
        if not set(LEIDEN) <= set(adata.obs):
            sc.pp.neighbors(adata, use_rep="X_pca", transformer="sklearn")
            for key, resolution in zip(LEIDEN, RESOLUTIONS, strict=True):
                sc.tl.leiden(adata, resolution=resolution, flavor="igraph", n_iterations=2, key_added=key)
        points, truth = adata.obsm["X_pca"], adata.obs["label"]
        found = labels(points)
        audited = labels(points, adata.obs["leiden_1.0"].to_numpy())
        leiden = {key: adjusted_rand_score(truth, adata.obs[key]) for key in LEIDEN}
        rows[name] = {
            "cells": adata.n_obs,
            "types": truth.nunique(),
            "found": found.max() + 1,
            "scrobust": adjusted_rand_score(truth, found),
            "audited_leiden": adjusted_rand_score(truth, audited),
            "own_audit": adjusted_rand_score(found, labels(points, found)),
            "leiden_best": max(leiden.values()),
            **leiden,
        }
    table = pd.DataFrame.from_dict(rows, orient="index")
    mixed, controls = by_data_set(table[table["types"] > 1]), table[table["types"] == 1]
    print(mixed.drop(columns=[key for key in LEIDEN if key not in ("leiden_0.5", "leiden_1.0")]).round(2).to_string())
    print(f"\nMean of {len(mixed)} data sets\n{mixed.iloc[:, 3:].mean().round(3).to_string()}")
    print(f"\nUnchanged by an audit: {(table['own_audit'] == 1).sum()} of {len(table)} files")
    print(f"Of {len(controls)} controls, left whole\n{(controls.iloc[:, 3:] == 1).sum().to_string()}")


def held_out(folder: Path) -> None:
    files = {name: adata for name, adata in read(folder).items() if adata.obs["label"].nunique() > 1}
    scores = {}
    for values in itertools.product(*DEPTH_LIMITS.values()):
        with patch.multiple(boundary, **dict(zip(DEPTH_LIMITS, values, strict=True))):
            scores[str(values)] = {
                name: adjusted_rand_score(adata.obs["label"], labels(adata.obsm["X_pca"]))
                for name, adata in files.items()
            }
    table = by_data_set(pd.DataFrame(scores))
    study = np.array([re.sub(r"^zheng.*", "zheng", name.partition("_")[0]) for name in table.index])  # and its mixes
    unseen = [
        table.loc[name, table[study != own].mean().idxmax()] for name, own in zip(table.index, study, strict=True)
    ]
    print(f"{table.shape[1]} settings give {table.mean().min():.3f} to {table.mean().max():.3f}")
    print(f"Chosen without each of {len(set(study))} studies in turn: {np.mean(unseen):.3f}")


def noise(rng: np.random.Generator, n: int, *extra: np.ndarray) -> np.ndarray:
    """Unit Gaussian noise, with `extra` added to the first features."""
    points = rng.standard_normal((n, N_FEATURES))
    for feature, values in enumerate(extra):
        points[:, feature] += values
    return points


def ring(rng: np.random.Generator, n: int, radius: float) -> tuple[np.ndarray, np.ndarray]:
    angle = rng.uniform(0, 2 * np.pi, n)
    return radius * np.cos(angle), radius * np.sin(angle)


def log_counts(rng: np.random.Generator, n: int) -> np.ndarray:
    """Principal components of normalised negative binomial counts, with uneven depth."""
    mean = np.outer(rng.lognormal(0, 0.6, n), rng.lognormal(0, 1.3, 400))
    counts = rng.negative_binomial(4, 4 / (4 + mean))
    logged = np.log1p(1e4 * counts / counts.sum(axis=1, keepdims=True))
    logged -= logged.mean(axis=0)
    return logged @ np.linalg.eigh(logged.T @ logged)[1][:, -N_FEATURES:]


AXES = 1 + 4 / np.arange(1, N_FEATURES + 1)
POPULATIONS: dict[str, Callable[[np.random.Generator, int], np.ndarray]] = {
    "Gaussian": lambda rng, n: noise(rng, n) * AXES,
    "Student's t, 5 degrees of freedom": lambda rng, n: noise(rng, n) * AXES / np.sqrt(rng.gamma(2.5, 0.4, (n, 1))),
    "Counts with uneven depth": log_counts,
    "Even gradient, 15 SD long": lambda rng, n: noise(rng, n, rng.uniform(0, 15, n)),
    "Log-normal axis": lambda rng, n: noise(rng, n, 3 * rng.lognormal(0, 0.7, n)),
    "Uniform rectangle, 2 features": lambda rng, n: rng.random((n, 2)) * [1, 3],
    "Flat tail, a quarter of the cells over 8 SD": lambda rng, n: noise(rng, n, rng.uniform(-24, 8, n).clip(0)),
    "Ring of radius 3 SD": lambda rng, n: noise(rng, n, *ring(rng, n, 3)),
}


def errors() -> None:
    rng = np.random.default_rng(0)
    rows = {}
    for name, make in POPULATIONS.items():
        smallest = []
        for n in NULL_SIZES * NULL_REPEATS:
            points = make(rng, n)
            pieces = KMeans(min(8, n // 10), n_init=1, random_state=0).fit_predict(points)
            runs = run(points), run(points, linkage="ward"), run(points, pieces)
            smallest.append([sr.get.robustness_df(one, key="found")["pval_split"].min() for one in runs])
        table = pd.DataFrame(smallest, columns=["auto", "ward", "audit"])
        rows[name] = pd.concat({alpha: (table <= alpha).mean() for alpha in (0.05, 0.01)})
    print(f"Percent of {len(NULL_SIZES) * NULL_REPEATS} runs with any split, by alpha and tree")
    print((100 * pd.DataFrame(rows).T).round(1).to_string())


def found_exactly(rng: np.random.Generator, sizes: list[int], distance: float, radius: float = 0) -> bool:
    """Whether equidistant types come back, and nothing else. `radius` adds a ring, and a gradient thrice as long."""
    truth = np.repeat(np.arange(len(sizes)), sizes)
    n = len(truth)
    points = np.pad(noise(rng, n, *ring(rng, n, radius), rng.uniform(0, 3 * radius, n)), ((0, 0), (0, len(sizes))))
    points[:, N_FEATURES:] = rng.standard_normal((n, len(sizes))) + np.eye(len(sizes))[truth] * distance / np.sqrt(2)
    shared = pd.crosstab(truth, labels(points)).to_numpy()
    overlap = 2 * shared / (shared.sum(axis=0) + shared.sum(axis=1, keepdims=True))
    return shared.shape[1] == len(sizes) and overlap.max(axis=1).min() >= 0.9


def recovery(repeats: int = 10) -> None:
    rng = np.random.default_rng(0)
    cases = [([n] * 3, 10, radius) for radius in (0, 3) for n in (100, 1000, 10_000)]
    cases += [([n] * 2, distance, 0) for n in (10, 30, 100, 1000) for distance in (4, 6, 10)]
    cases += [([n] * 50, 12, 0) for n in (10, 20, 100)]
    cases += [([9990] * 3 + [30], 10, 0)]
    for sizes, distance, radius in cases:
        hits = sum(found_exactly(rng, sizes, distance, radius) for _ in range(repeats))
        kinds = f"{len(sizes)} types of {min(sizes)} to {max(sizes)} cells"
        print(f"{hits:2} of {repeats}: {kinds}, {distance} SD apart, ring of radius {radius}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(required=True)
    for command in accuracy, held_out, errors, recovery:
        subparser = commands.add_parser(command.__name__.replace("_", "-"))
        subparser.set_defaults(command=command)
        if command in (accuracy, held_out):
            subparser.add_argument("folder", type=Path)
    arguments = vars(parser.parse_args())
    arguments.pop("command")(**arguments)
