"""Slow, obvious transcriptions of the method, to test the kernels against."""

from functools import cache

import numpy as np
from scipy.optimize import brentq
from scipy.spatial.distance import cdist, pdist, squareform
from scipy.stats import chi2, ncx2, norm


def silhouette(cells, inside, metric, sides="own"):
    """Mean silhouette of the cells marked `inside`, against the others; for both sides, its mean with theirs."""
    return _silhouette(squareform(pdist(cells, metric)), inside, sides)


def _silhouette(distances, inside, sides):
    if sides == "both" and (~inside).sum() > 1:
        return (_silhouette(distances, inside, "own") + _silhouette(distances, ~inside, "own")) / 2
    a = distances[inside][:, inside].sum(axis=1) / (inside.sum() - 1)
    b = distances[inside][:, ~inside].mean(axis=1)
    return np.mean((b - a) / np.maximum(a, b))


def holds(cells, inside, shuffles, metric, sides, p_threshold):
    distances = squareform(pdist(cells, metric))
    true = _silhouette(distances, inside, sides)
    return np.mean([true > _silhouette(distances, shuffle, sides) for shuffle in shuffles]) > 1 - p_threshold


def first_failure(cells, inside, noise, shuffles, metric, sides, levels, p_threshold=0.05):
    """The paper's experiment: raise the noise until the labels stop beating their shuffles."""
    failing = (
        sigma for sigma in levels if not holds(cells + sigma * noise, inside, shuffles, metric, sides, p_threshold)
    )
    return next(failing, np.inf)


@cache
def two_sided_z(d, p_threshold):
    """The shift that takes the median of a chi-square to its critical value, in its standard deviations."""
    return brentq(lambda shift: ncx2.median(d, shift) - chi2.isf(p_threshold, d), 1e-6, 1e4) / chi2.std(d)


def two_sided_weight(a, b):
    return 2 / (a * (a - 1)) + 2 / (b * (b - 1)) + 4 / (a * b)


def euclidean_margin(own, other, sigma, sides, p_threshold=0.05):
    """`signal - z sqrt(variance)`, which is zero at sigma_max."""
    (a, d), b = own.shape, len(other)
    n = a + b
    y = np.vstack([own, other])
    y = y - y.mean(axis=0)
    g = (y**2).sum(axis=1)
    v_own, v_other = own.var(axis=0).sum(), other.var(axis=0).sum()
    signal = ((own.mean(axis=0) - other.mean(axis=0)) ** 2).sum() + v_own + v_other - 2 * v_own * a / (a - 1)
    t1 = g.sum() / (n - 1)
    t2 = ((y @ y.T)[~np.eye(n, dtype=bool)] ** 2).mean() - (t1 / n) ** 2
    if sides == "both" and b > 1:
        within = (pdist(own, "sqeuclidean").mean() + pdist(other, "sqeuclidean").mean()) / 2
        variance = two_sided_weight(a, b) * (t2 + 2 * sigma**2 * t1 + d * sigma**4)
        return cdist(own, other, "sqeuclidean").mean() - within - two_sided_z(d, p_threshold) * np.sqrt(variance)
    wg, wh = n / (a * b), 8 * (b - 1) / (a * (a - 1) * b)
    variance = wg * (g.var() + 4 * sigma**2 * t1 + 2 * d * sigma**4) + wh * (t2 + 2 * sigma**2 * t1 + d * sigma**4)
    return signal - norm.ppf(1 - p_threshold) * np.sqrt(variance)


def correlation_margin(own, other, sigma, sides, p_threshold=0.05):
    (a, d), b = own.shape, len(other)
    n = a + b
    x = np.vstack([own, other])
    x = x - x.mean(axis=1, keepdims=True)
    m = x / np.sqrt((x**2).sum(axis=1, keepdims=True) + (d - 1) * sigma**2)
    products = np.where(np.eye(n, dtype=bool), np.nan, m @ m.T)
    k = np.nanmean(products, axis=1)
    doubly_centred = products - k[:, None] - k + k.mean()
    r = (m**2).sum(axis=1).mean()
    e = (1 - r**2) / (d - 1)
    if sides == "both" and b > 1:
        signal = np.nanmean(products[:a, :a]) + np.nanmean(products[a:, a:]) - 2 * products[:a, a:].mean()
        variance = two_sided_weight(a, b) * (np.nanmean(doubly_centred**2) + e)
        return signal - two_sided_z(d - 1, p_threshold) * np.sqrt(variance)
    signal = np.nanmean(products[:a, :a]) - products[:a, a:].mean()
    wg, wh = n / (a * b), 8 * (b - 1) / (a * (a - 1) * b)
    variance = wg * (k.var() + (1 - r) * k.mean() / (d - 1) + e / (n - 1))
    variance += wh / 4 * (np.nanmean(doubly_centred**2) + e)
    return signal - norm.ppf(1 - p_threshold) * np.sqrt(variance)


def spread(own, other, metric):
    """The standard deviation of a feature within the two sides of a merge."""
    cells, d, squared_length = np.vstack([own, other]), own.shape[1], 1
    if metric == "correlation":
        cells = cells - cells.mean(axis=1, keepdims=True)
        lengths = np.linalg.norm(cells, axis=1, keepdims=True)
        cells, d, squared_length = cells / lengths, d - 1, np.mean(lengths**2)
    own, other = cells[: len(own)], cells[len(own) :]
    within = np.mean([side.var(axis=0, ddof=1).sum() for side in (own, other) if len(side) > 1] or [0])
    gap = ((own.mean(axis=0) - other.mean(axis=0)) ** 2).sum()
    return np.sqrt(squared_length * (within + gap / len(cells)) / d)


def members(linkage):
    """The cells under every node."""
    cells = [[leaf] for leaf in range(len(linkage) + 1)]
    for first, second in linkage[:, :2].astype(int):
        cells.append(cells[first] + cells[second])
    return cells
