"""Judging two sides again, from the matrix of the run."""

from collections.abc import Mapping

import numpy as np

from .._core.evidence.judge import Boundary
from .._core.evidence.profile import Profile, is_quick, maps_of_pairs, profile_alone, profile_in_run, thinned
from .._core.labels.cells import leading_components
from .._core.labels.neighbourhood import Pair
from .._core.parallel import serial_blas
from .._core.points import coordinates
from .._core.settings import Settings
from .._input.clusters.fingerprint import matrix_of_run
from .._input.clusters.matrix import Matrix
from .._input.clusters.sides import Samples, Sides
from .._store.matched import MatchedResult

#: Where many boundaries of a large run are drawn, each side is thinned to this many cells.
_SIDE_CELLS = 2000


def read_profile(sides: Sides, samples: Samples | None) -> Profile:
    matched, params = sides.matched, sides.matched.result.params
    try:
        matrix, searched = matrix_of_run(matched), matched.searched_rows()
    except (KeyError, ValueError) as error:
        raise ValueError(
            f"A boundary is drawn from the run's matrix, `{params['matrix']}`, which is gone or has changed. "
            "Put it back, or run `tl.robustness` again."
        ) from error
    is_whole = is_quick(len(searched), len(matrix.columns))
    rows = searched if is_whole else np.flatnonzero(sides.of_row >= 0)
    settings = _settings(matched)
    with serial_blas():
        points = _points(matched, matrix, rows)
        if is_whole:
            sample = None if samples is None else samples.of_row[rows]
            return profile_in_run(points, sides.of_row[rows], sample, settings, params["alpha"])
        counted = None if samples is None else (samples.of_row[rows], np.bincount(samples.of_row + 1)[1:])
        return profile_alone(points, sides.of_row[rows], counted, settings, params["alpha"])


def read_maps(matched: MatchedResult, pairs: Mapping[Pair, Boundary]) -> dict[Pair, Profile]:
    """The maps of many stored boundaries, between clusters by their numbers; none if the run's matrix is gone."""
    if not pairs:
        return {}
    try:
        matrix, searched = matrix_of_run(matched), matched.searched_rows()
    except (KeyError, ValueError):
        return {}
    cluster, settings, found = matched.cluster, _settings(matched), {}
    with serial_blas():
        if is_quick(len(searched), len(matrix.columns)):
            return maps_of_pairs(_points(matched, matrix, searched), cluster[searched], pairs, settings)
        for pair, boundary in pairs.items():
            side = np.select([cluster == one for one in pair], [0, 1], -1)
            rows = np.sort(thinned(side, _SIDE_CELLS, settings.seed))
            found |= maps_of_pairs(_points(matched, matrix, rows), cluster[rows], {pair: boundary}, settings)
    return found


def _settings(matched: MatchedResult) -> Settings:
    params = matched.result.params
    return Settings(min_size=int(params["min_size"]), seed=int(params["rng"]), n_jobs=-1)


def _points(matched: MatchedResult, matrix: Matrix, rows: np.ndarray) -> np.ndarray:
    metric = matched.result.params["metric"]
    return leading_components(coordinates(matrix.read(rows, metric).array, metric), _settings(matched).seed)
