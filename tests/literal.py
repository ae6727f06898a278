"""Slow, obvious transcriptions of the method, to test the kernels against."""

import numpy as np
from scipy.spatial.distance import pdist, squareform
from scipy.stats import norm


def silhouette(cells, inside, metric):
    """Mean silhouette of the cells marked `inside`, against the others."""
    return _silhouette(squareform(pdist(cells, metric)), inside)


def _silhouette(distances, inside):
    a = distances[inside][:, inside].sum(axis=1) / (inside.sum() - 1)
    b = distances[inside][:, ~inside].mean(axis=1)
    return np.mean((b - a) / np.maximum(a, b))


def holds(cells, inside, shuffles, metric, p_threshold):
    distances = squareform(pdist(cells, metric))
    true = _silhouette(distances, inside)
    return np.mean([true > _silhouette(distances, shuffle) for shuffle in shuffles]) > 1 - p_threshold


def first_failure(cells, inside, noise, shuffles, metric, levels, p_threshold=0.05):
    """The paper's experiment: raise the noise until the labels stop beating their shuffles."""
    failing = (sigma for sigma in levels if not holds(cells + sigma * noise, inside, shuffles, metric, p_threshold))
    return next(failing, np.inf)


def euclidean_margin(own, other, sigma, p_threshold=0.05):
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
    wg, wh = n / (a * b), 8 * (b - 1) / (a * (a - 1) * b)
    variance = wg * (g.var() + 4 * sigma**2 * t1 + 2 * d * sigma**4) + wh * (t2 + 2 * sigma**2 * t1 + d * sigma**4)
    return signal - norm.ppf(1 - p_threshold) * np.sqrt(variance)


def correlation_margin(own, other, sigma, p_threshold=0.05):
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
    signal = np.nanmean(products[:a, :a]) - products[:a, a:].mean()
    wg, wh = n / (a * b), 8 * (b - 1) / (a * (a - 1) * b)
    variance = wg * (k.var() + (1 - r) * k.mean() / (d - 1) + e / (n - 1))
    variance += wh / 4 * (np.nanmean(doubly_centred**2) + e)
    return signal - norm.ppf(1 - p_threshold) * np.sqrt(variance)


def members(linkage):
    """The cells under every node."""
    cells = [[leaf] for leaf in range(len(linkage) + 1)]
    for first, second in linkage[:, :2].astype(int):
        cells.append(cells[first] + cells[second])
    return cells
