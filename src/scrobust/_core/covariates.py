"""How far each cluster coincides with a batch, a phase or a depth."""

import numpy as np
import pandas as pd

_QUANTILE_BINS = 200


def is_numeric(values: pd.Series) -> bool:
    return pd.api.types.is_numeric_dtype(values) and not pd.api.types.is_bool_dtype(values)


def cross_counts(cluster: np.ndarray, n_clusters: int, category: np.ndarray, n_categories: int) -> np.ndarray:
    """Clusters by categories: how many cells have both. -1 in either means unknown."""
    known = (cluster >= 0) & (category >= 0)
    cells = cluster[known].astype(np.int64) * n_categories + category[known]
    return np.bincount(cells, minlength=n_clusters * n_categories).reshape(n_clusters, n_categories)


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
