"""Measure the labels on published data sets. See `labelled.py` for FOLDER.

python benchmarks/label_quality.py accuracy FOLDER   ARI, types found and agreement between runs, beside Leiden
python benchmarks/label_quality.py ablation FOLDER   the types without each step of the search
python benchmarks/label_quality.py audit FOLDER      Leiden's clusters before and after following the verdicts
"""

import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from itertools import combinations
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from labelled import RESOLUTIONS, Labelled, blind, by_data_set, codes, read
from sklearn.metrics import adjusted_rand_score as ari

import scrobust as sr
from scrobust._core import constants
from scrobust._core.labels import search
from scrobust._core.labels.cells import leading_components
from scrobust._core.labels.neighbourhood import Neighbourhood
from scrobust._core.settings import Settings

SEEDS = (11, 12, 13)
LARGE = 5000
COLUMNS = {"coarse": "robustness_coarse", "types": "robustness", "fine": "robustness_fine"}
ABLATIONS: dict[str, Callable[[], AbstractContextManager]] = {
    "the whole rule": nullcontext,
    "no denoising": lambda: patch.object(constants, "NOISE_SHARE", 0),
    "one run of the graph's communities, not ten": lambda: patch.object(constants, "COMMUNITY_RUNS", 1),
    "no evidence from communities": lambda: patch.object(constants, "COMMUNITY_RESOLUTION", 1e-9),
    "no shoulders": lambda: patch.object(constants, "THIN_LINK", 0),
    "no smoothing": lambda: patch.object(constants, "MIXED_LINK", -1),
    "no splitting": lambda: patch.object(search, "proposed_cuts", lambda *_: []),
    "no reassigning": lambda: patch.object(Neighbourhood, "reassigned", Neighbourhood.of_cell),
    "no limit by weight": lambda: patch.object(constants, "DENSITY_PER_WEIGHT", 1e9),
}


def best_f1(truth: np.ndarray, partitions: list[np.ndarray]) -> np.ndarray:
    """For each published type of 10 cells or more, the F1 of the cluster that matches it best."""
    tables = [pd.crosstab(truth, partition).to_numpy() for partition in partitions]
    best = np.max([(2 * table / np.add.outer(table.sum(1), table.sum(0))).max(1) for table in tables], axis=0)
    return best[tables[0].sum(1) >= 10]


def types_found(truth: np.ndarray, partitions: list[np.ndarray]) -> float:
    return (best_f1(truth, partitions) >= 0.8).mean()


def agreement(runs: list[pd.Series]) -> float:
    return np.mean([ari(*first.align(second, join="inner")) for first, second in combinations(runs, 2)])


def accuracy(files: dict[str, Labelled]) -> None:
    rows = {}
    for name, data in files.items():
        runs = []
        for seed in SEEDS:
            sr.tl.robustness(adata := blind(data.points[kept := data.perturbed(seed)]), rng=seed)
            runs.append(pd.DataFrame({level: codes(adata.obs[column]) for level, column in COLUMNS.items()}, kept))
        row = {"cells": len(data.truth), "labels": data.truth.max() + 1}
        row |= {f"seed {seed}": ari(data.truth[run.index], run["types"]) for seed, run in zip(SEEDS, runs, strict=True)}
        row |= {level: np.mean([ari(data.truth[run.index], run[level]) for run in runs]) for level in COLUMNS}
        row["best level"] = max(row[level] for level in COLUMNS)
        row["found"] = np.mean([types_found(data.truth[run.index], list(run.to_numpy().T)) for run in runs])
        row["F1"] = np.mean([best_f1(data.truth[run.index], [run["types"].to_numpy()]).mean() for run in runs])
        row |= {f"Leiden F1 {resolution}": best_f1(data.truth, [one]).mean() for resolution, one in data.leiden.items()}
        row |= {f"agreement, {level}": agreement([run[level] for run in runs]) for level in ("types", "fine")}
        leiden = {resolution: ari(data.truth, labels) for resolution, labels in data.leiden.items()}
        row |= {f"Leiden {resolution}": value for resolution, value in leiden.items()}
        row["Leiden, best for the file"] = max(leiden.values())
        row["Leiden found"] = types_found(data.truth, [data.leiden[resolution] for resolution in (0.1, 0.5, 1.0)])
        rows[name] = row | {f"trio {trio}": max(map(leiden.get, trio)) for trio in combinations(RESOLUTIONS, 3)}
    table = by_data_set(pd.DataFrame(rows).T)
    sets, controls = table[table["labels"] > 1], table[table["labels"] == 1]
    shown = ["cells", "labels", *COLUMNS, "agreement, types", "Leiden 0.3", "Leiden 1.0", "Leiden, best for the file"]
    print(sets[shown].round(2).to_string())
    means = pd.DataFrame(
        {"all": sets.mean(), "large": sets[sets["cells"] >= LARGE].mean(), "controls": controls.mean()}
    )
    means.loc["Leiden, best three"] = means.filter(like="trio", axis=0).max()
    print(means[~means.index.str.startswith("trio")].round(3).to_string())


def score_types(files: dict[str, Labelled]) -> pd.DataFrame:
    """The search alone."""
    rows = {}
    for name, data in files.items():
        runs = []
        for seed in SEEDS if data.truth.max() > 0 else ():
            kept = data.perturbed(seed)
            found = search.Search.of(leading_components(data.points[kept], seed), Settings(seed=seed, n_jobs=-1))
            runs.append(pd.Series(found.data.to_rows(found.type), kept))
        if runs:
            mean = np.mean([ari(data.truth[run.index], run) for run in runs])
            rows[name] = {
                "ARI": mean,
                "large": mean if len(data.truth) >= LARGE else np.nan,
                "agreement": agreement(runs),
            }
    return by_data_set(pd.DataFrame(rows).T)


def ablation(files: dict[str, Labelled]) -> None:
    for name, changed in ABLATIONS.items():
        with changed():
            print(name, score_types(files).mean().round(3).to_dict(), flush=True)


def audit(files: dict[str, Labelled]) -> None:
    rows = {}
    for name, data in files.items():
        if data.truth.max() == 0:
            continue
        runs = []
        for seed in SEEDS[:2]:
            kept = data.perturbed(seed)
            truth, adata = data.truth[kept], blind(data.points[kept])
            sr.tl.robustness(adata, rng=seed)
            runs.append({"default labels": ari(truth, adata.obs["robustness"])})
            for resolution in 1.0, 2.0:
                adata = blind(data.points[kept], leiden=(before := data.leiden[resolution][kept]))
                sr.tl.robustness(adata, "leiden", rng=seed)
                after = adata.obs["leiden_robustness_fine"]  # merged, with split groups in parts
                runs[-1] |= {f"before {resolution}": ari(truth, before), f"after {resolution}": ari(truth, after)}
        rows[name] = pd.DataFrame(runs).mean()
    table = by_data_set(pd.DataFrame(rows).T)
    print(table.mean().round(3).to_string())
    for resolution in 1.0, 2.0:
        change = table[f"after {resolution}"] - table[f"before {resolution}"]
        print(f"largest losses at resolution {resolution}:", change.nsmallest(4).round(2).to_dict())


if __name__ == "__main__":
    commands = {"accuracy": accuracy, "ablation": ablation, "audit": audit}
    if len(sys.argv) != 3 or sys.argv[1] not in commands:
        sys.exit(__doc__)
    commands[sys.argv[1]](read(Path(sys.argv[2])))
