"""The paper's experiment over a range of noise levels, for drawing."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..parallel import Purpose, run_tasks, stream
from ..points import coordinates
from ..settings import Settings
from ..trees.tree import Tree
from .nodes import closed_form
from .permutation import silhouettes_under_noise

_LEVELS = 13
_SHUFFLES_PER_TAIL = 5
_CANDIDATES_PER_DRAW = 41
_DISTANCES_IN_ALL_DRAWS = 4_000_000


class Curve(NamedTuple):
    """Medians over noise draws at each `sigma`: of the true silhouette, and of the two tails of shuffled ones."""

    sigma: np.ndarray
    silhouette: np.ndarray
    low: np.ndarray
    high: np.ndarray
    n_cells: int
    #: Where these cells are expected to fail.
    score: float


def noise_curve_of(values: np.ndarray, size: int, scale: float, score: float | None, settings: Settings) -> Curve:
    """The first `size` rows of `values * scale` against the rest, from no noise to well past their `score`.

    Without a `score`, as for a sample of a node, the closed form gives one.
    """
    if score is None:
        pair = Tree.from_linkage(np.array([[0.0, 1, 0, 2]]), (np.arange(len(values)) >= size).astype(int))
        score = scale * closed_form(values, coordinates(values, settings.metric), pair, settings).sigma_max[0]
    p_threshold = settings.p_threshold
    spread = scale * float(np.sqrt(values.var(axis=0).mean())) or 1.0
    expected = score if 0 < score < np.inf else spread
    sigma = np.linspace(0, 1.6 * expected, _LEVELS)
    settings = replace(settings, n_shuffles=min(1000, round(_SHUFFLES_PER_TAIL / p_threshold)))
    n_draws = int(np.clip(_DISTANCES_IN_ALL_DRAWS // len(values) ** 2, 5, 25))
    noises = _representative_noise(values, size, expected / scale, n_draws, settings)
    tasks = (
        (values, noise, size, sigma / scale, settings, stream(settings.seed, Purpose.CURVE, draw))
        for draw, noise in enumerate(noises)
    )
    results = run_tasks(
        silhouettes_under_noise, tasks, total=n_draws, n_jobs=settings.n_jobs, label="Drawing noise", local=True
    )
    draws = np.array(list(results))
    low, high = np.median(np.quantile(draws[..., 1:], [p_threshold, 1 - p_threshold], axis=-1), axis=1)
    return Curve(sigma, np.median(draws[..., 0], axis=0), low, high, len(values), score)


def _representative_noise(
    values: np.ndarray, size: int, sigma: float, n_draws: int, settings: Settings
) -> Iterator[np.ndarray]:
    """Draws of standard noise that range evenly from narrowing the gap between the two sides to widening it.

    That gap decides where a draw fails, and the median of a few plain draws can miss the score twofold.
    """
    rng = stream(settings.seed, Purpose.CURVE)
    contrast = np.where(np.arange(len(values)) < size, 1 / size, -1 / (len(values) - size))
    contrast /= np.linalg.norm(contrast)
    candidates = rng.standard_normal((n_draws * _CANDIDATES_PER_DRAW, values.shape[1]))
    gaps = contrast @ values + sigma * candidates
    widths = gaps.var(axis=1) if settings.correlation else np.linalg.norm(gaps, axis=1)
    for along_contrast in candidates[widths.argsort()[_CANDIDATES_PER_DRAW // 2 :: _CANDIDATES_PER_DRAW]]:
        noise = rng.standard_normal(values.shape)
        yield noise + np.outer(contrast, along_contrast - contrast @ noise)
