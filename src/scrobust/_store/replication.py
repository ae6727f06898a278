"""The columns that say whether clusters and boundaries hold across samples."""

import numpy as np
import pandas as pd

from .._core.evidence.samples import is_replicated
from .matched import MatchedResult


def of_clusters(matched: MatchedResult) -> dict[str, object]:
    """For each listed cluster; nothing if the run had no samples."""
    stored = matched.listed().evidence.clusters
    if "n_samples" not in stored:
        return {}
    n_samples, partner, n_tested, n_held = (
        stored[name].to_numpy() for name in ("n_samples", "compared_with", "n_tested", "n_held")
    )
    replicated = is_replicated(n_tested, n_held)
    cases = {
        "holds within samples": replicated,
        "its cells belong to other groups": stored["status"].to_numpy() == "mixed" if "status" in stored else False,
        "too few cells in each sample": n_samples == 0,
        "in one sample only": n_samples == 1,
        "no other cluster in two samples": partner < 0,
        "too few samples have both sides": n_tested < 2,
    }
    return {
        "n_samples": n_samples,
        "compared_with": matched.names_of(partner),
        "n_tested": n_tested,
        "n_held": n_held,
        "replicated": replicated,
        "replication": np.select(list(cases.values()), list(cases), "fails within samples"),
    }


def of_boundaries(stored: pd.DataFrame) -> dict[str, np.ndarray]:
    """For each stored boundary; nothing if the run had no samples."""
    if "n_tested" not in stored:
        return {}
    n_tested, n_held = stored["n_tested"].to_numpy(), stored["n_held"].to_numpy()
    return {"n_tested": n_tested, "n_held": n_held, "replicated": is_replicated(n_tested, n_held)}
