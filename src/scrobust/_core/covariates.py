"""How far each cluster coincides with a batch, a phase or a depth."""

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from . import constants

_QUANTILE_BINS = 200
_CHANCE = 1e-3


def is_numeric(values: pd.Series) -> bool:
    return pd.api.types.is_numeric_dtype(values) and not pd.api.types.is_bool_dtype(values)


def cross_counts(cluster: np.ndarray, n_clusters: int, category: np.ndarray, n_categories: int) -> np.ndarray:
    """Clusters by categories: how many cells have both. -1 in either means unknown."""
    known = (cluster >= 0) & (category >= 0)
    cells = cluster[known].astype(np.int64) * n_categories + category[known]
    return np.bincount(cells, minlength=n_clusters * n_categories).reshape(n_clusters, n_categories)


def sole_categories(cluster: np.ndarray, n_clusters: int, values: pd.Series) -> dict[int, tuple[str, float]]:
    """The clusters that lie in one category far beyond chance, each with that category and its share of the cluster."""
    category, categories = pd.factorize(values)
    counts = cross_counts(cluster, n_clusters, category, len(categories))
    if is_numeric(values) or not counts.any():
        return {}
    best, sizes = counts.argmax(axis=1), counts.sum(axis=1)
    share, overall = counts.max(axis=1) / sizes.clip(1), counts.sum(axis=0)[best] / sizes.sum()
    is_sole = (share >= constants.ONE_CATEGORY) & (overall <= constants.COMMON_CATEGORY)
    is_sole &= bdtrc(counts.max(axis=1) - 1, sizes, overall) * len(categories) < _CHANCE
    return {int(one): (str(categories[best[one]]), float(share[one])) for one in np.flatnonzero(is_sole)}


def coincidence(cluster: np.ndarray, n_clusters: int, values: pd.Series) -> pd.DataFrame:
    """Compare each cluster's values with those of all other clusters.

    `association` runs from 0, the same mix, to 1, no overlap: the total variation distance for categories, and the
    Kolmogorov-Smirnov distance for numbers. Categories also get the commonest one and its share, numbers a median.
    """
    if numeric := is_numeric(values):
        numbers = values.to_numpy(float, na_value=np.nan)
        known = ~np.isnan(numbers) & (cluster >= 0)
        edges = np.quantile(numbers[known], np.linspace(0, 1, _QUANTILE_BINS), method="lower") if known.any() else [0]
        counts = cross_counts(cluster, n_clusters, np.where(known, np.searchsorted(edges, numbers), -1), len(edges))
    else:
        category, categories = pd.factorize(values)
        counts = cross_counts(cluster, n_clusters, category, max(len(categories), 1))

    others = counts.sum(axis=0) - counts
    with np.errstate(invalid="ignore"):  # no known value, or no other cluster: NaN
        shares = counts / counts.sum(axis=1, keepdims=True)
        excess = shares - others / others.sum(axis=1, keepdims=True)
    if numeric:
        median = pd.Series(numbers).groupby(cluster).median().reindex(range(n_clusters))
        return pd.DataFrame({"association": np.abs(excess.cumsum(axis=1)).max(axis=1), "median": median.to_numpy()})
    top = [categories[row.argmax()] if row.any() else None for row in counts]
    return pd.DataFrame({"association": np.abs(excess).sum(axis=1) / 2, "top": top, "share": shares.max(axis=1)})
