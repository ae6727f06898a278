"""Judging two sides again, from the matrix of the run."""

import numpy as np

from .._core.evidence.profile import Profile, is_quick, profile_alone, profile_in_run
from .._core.labels.cells import leading_components
from .._core.parallel import serial_blas
from .._core.points import coordinates
from .._core.settings import Settings
from .._input.clusters.fingerprint import matrix_of_run
from .._input.clusters.sides import Samples, Sides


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
    settings = Settings(min_size=int(params["min_size"]), seed=int(params["rng"]), n_jobs=-1)
    with serial_blas():
        values = matrix.read(rows, params["metric"]).array
        points = leading_components(coordinates(values, params["metric"]), settings.seed)
        if is_whole:
            sample = None if samples is None else samples.of_row[rows]
            return profile_in_run(points, sides.of_row[rows], sample, settings, params["alpha"])
        counted = None if samples is None else (samples.of_row[rows], np.bincount(samples.of_row + 1)[1:])
        return profile_alone(points, sides.of_row[rows], counted, settings, params["alpha"])
