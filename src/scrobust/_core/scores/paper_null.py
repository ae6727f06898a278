"""The null of `sides="own"`: what nodes of each size score in homogenized data, in the units of the data."""

from dataclasses import replace

import numpy as np

from ..parallel import Purpose, run_tasks, stream
from ..settings import Settings
from .null import Null, homogenize, knot_sizes, score_copy, thinned

_POOLED_CELLS = 2000
_WHOLE_CELLS = 4000
_SAMPLE_SHARE = 8
_CELLS_WORTH_ALL_CORES = 20_000

_QUANTILE = 0.99
_GROWTH = 0.25  # at a fixed signal, the closed form grows with this power of the size


def _default_copies(n_cells: int) -> tuple[int, int]:
    """How many homogenized copies to make, and of how many cells.

    A small tree has too few nodes for an envelope, and is cheap to repeat. A large one would double the run time.
    """
    return min(10, -(-_POOLED_CELLS // n_cells)), max(min(n_cells, _WHOLE_CELLS), n_cells // _SAMPLE_SHARE)


def paper_null(values: np.ndarray, linkage_name: str, settings: Settings, *, rotate: bool) -> Null:
    n_null, n_cells = _default_copies(len(values)) if settings.n_null is None else (settings.n_null, len(values))
    # Large copies run in turn, each on all cores, so that only one copy of the data exists at a time.
    in_turn = len(values) > _CELLS_WORTH_ALL_CORES or n_null == 1
    inner = settings if in_turn else replace(settings, n_jobs=1)
    tasks = ((values, linkage_name, inner, rotate, n_cells, index) for index in range(n_null))
    n_jobs = 1 if in_turn else settings.n_jobs
    copies = run_tasks(_copy, tasks, total=n_null, n_jobs=n_jobs, label="Homogenizing")
    size, sigma = map(np.concatenate, zip(*copies, strict=True))
    return _summarise(size, sigma, n_cells, len(values))


def _copy(
    values: np.ndarray, linkage_name: str, settings: Settings, rotate: bool, n_cells: int, index: int
) -> tuple[np.ndarray, np.ndarray]:
    rng = stream(settings.seed, Purpose.NULL, index)
    if n_cells < len(values):
        values = values[rng.choice(len(values), n_cells, replace=False)]
    _, tree, scores = score_copy(homogenize(values, rng, rotate=rotate), linkage_name, settings, rng)
    merges = slice(tree.n_leaves, tree.root)
    return tree.size[merges], scores.sigma_max[merges]


def _summarise(size: np.ndarray, sigma: np.ndarray, n_sampled: int, n_cells: int) -> Null:
    """Take a high quantile within each doubling of size, and draw a smooth, rising curve through those to `n_cells`."""
    bins = np.log2(size).astype(int)
    log_sizes, quantiles = [], []
    for index in np.flatnonzero(np.bincount(bins)):
        members = np.flatnonzero(bins == index)
        log_sizes.append(np.log(size[members]).mean())
        quantiles.append(np.quantile(sigma[members], _QUANTILE, method="higher"))
    # The largest sizes have few nodes, whose maximum falls short: the best of the smaller ones is a floor for them.
    curve = np.polyfit(log_sizes, np.maximum.accumulate(quantiles), min(2, len(quantiles) - 1))
    knots = knot_sizes(n_cells)
    fitted = np.maximum.accumulate(np.polyval(curve, np.log(np.minimum(knots, size.max()))).clip(0))
    shown = thinned(size)
    return Null(size[shown], sigma[shown], knots, fitted * np.maximum(knots / n_sampled, 1) ** _GROWTH)
