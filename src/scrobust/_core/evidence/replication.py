"""The columns that say whether gaps, and the clusters that they part, hold across samples."""

from typing import Any

import numpy as np

from ..labels.neighbourhood import Pair
from ..points import members
from .judge import Boundary
from .samples import Samples

Columns = dict[str, np.ndarray]


def is_replicated(n_tested: np.ndarray, n_held: np.ndarray) -> np.ndarray:
    """Whether a gap holds in two samples or more, and in most of those that can test it."""
    return (n_held >= 2) & (2 * n_held > n_tested)


def replication(
    samples: Samples, cluster: np.ndarray, judged: Columns, boundaries: dict[Pair, Boundary]
) -> tuple[Columns, Columns]:
    """For the `judged` clusters, and for their boundaries. `replicated` is NaN where there is no gap to look for."""
    n_clusters = len(judged["verdict"])
    cells = [*members(cluster), *[np.empty(0, int)] * n_clusters][:n_clusters]
    is_gap = np.array([boundary.verdict == "gap" for boundary in boundaries.values()], bool)
    counts = {
        (first, second): samples.count_replicates(cells[first], cells[second]) if gap else (0, 0)
        for (first, second), gap in zip(boundaries, is_gap, strict=True)
    }
    tested, held = np.array(list(counts.values()), int).reshape(-1, 2).T
    of_boundaries = _counted(tested, held, is_gap)

    # A discrete cluster reports its weakest gap with a cluster that is in several samples too.
    n_samples = np.array([samples.holding(one).sum() for one in cells], int)
    partner, (n_tested, n_held) = np.full(n_clusters, -1), np.zeros((2, n_clusters), int)
    gaps = [pair for pair, gap in zip(boundaries, is_gap, strict=True) if gap and n_samples[list(pair)].min() >= 2]
    for pair in sorted(gaps, key=lambda pair: boundaries[pair].strength):
        for own, other in pair, pair[::-1]:
            if judged["supported"][own] and partner[own] < 0:
                partner[own], (n_tested[own], n_held[own]) = other, counts[pair]
    applies = judged["supported"] & (judged["neighbour"] >= 0)
    of_clusters = {"n_samples": n_samples, "compared_with": partner} | _counted(n_tested, n_held, applies)
    in_words = replication_in_words(of_clusters, np.array([samples.is_one(one) for one in cells], bool))
    return of_clusters | {"replication": np.where(applies, in_words, "does not apply").astype(object)}, of_boundaries


def replication_in_words(counted: Any, is_one_sample: np.ndarray | bool) -> np.ndarray:
    """From a table of clusters with their counts."""
    cases = {
        "holds within samples": counted["replicated"] == 1,
        "too few cells in each sample": counted["n_samples"] == 0,
        "in one sample only": (counted["n_samples"] == 1) & is_one_sample,
        "too few cells in all samples but one": counted["n_samples"] == 1,
        "no other cluster in two samples": counted["compared_with"] < 0,
        "too few samples have both sides": counted["n_tested"] < 2,
    }
    return np.select(list(cases.values()), list(cases), "fails within samples")


def _counted(n_tested: np.ndarray, n_held: np.ndarray, applies: np.ndarray) -> Columns:
    replicated = np.where(applies, is_replicated(n_tested, n_held), np.nan)
    return {"n_tested": n_tested, "n_held": n_held, "replicated": replicated}
