"""Judging two sides again, from the matrix of the run."""

from collections.abc import Mapping

import numpy as np

from .._core.evidence.judge import Boundary, Judge
from .._core.evidence.profile import Profile, profile
from .._core.evidence.samples import Samples
from .._core.labels.cells import leading_components
from .._core.labels.neighbourhood import Pair
from .._core.labels.search import Search
from .._core.parallel import serial_blas
from .._core.points import coordinates
from .._core.settings import Settings
from .._input.clusters.fingerprint import matrix_of_run
from .._input.clusters.sides import Sides
from .._store.matched import MatchedResult


def read_profile(sides: Sides, sample: np.ndarray | None) -> Profile:
    """`sample` is for each row of the object."""
    with serial_blas():
        try:
            judge, rows = _judge_of_run(sides.matched)
        except (KeyError, ValueError) as error:
            raise ValueError(
                f"A boundary is drawn from the run's matrix, `{sides.matched.result.params['matrix']}`, which is gone "
                "or has changed. Put it back, or run `tl.robustness` again."
            ) from error
        data = judge.search.data
        side = data.from_rows(sides.of_row[rows])
        samples = None if sample is None else Samples(data, data.from_rows(sample[rows]))
        return profile(judge, np.flatnonzero(side == 0), np.flatnonzero(side == 1), samples)


def read_profiles(matched: MatchedResult, pairs: Mapping[Pair, Boundary]) -> dict[Pair, Profile]:
    """Of many stored boundaries, between clusters by their numbers; none if the run's matrix is gone or changed."""
    with serial_blas():
        try:
            judge, rows = _judge_of_run(matched)
        except (KeyError, ValueError):
            return {}
        cluster = judge.search.data.from_rows(matched.cluster[rows])
        return {
            (a, b): profile(judge, np.flatnonzero(cluster == a), np.flatnonzero(cluster == b), stored=stored)
            for (a, b), stored in pairs.items()
        }


def _judge_of_run(matched: MatchedResult) -> tuple[Judge, np.ndarray]:
    """And the rows that it read."""
    params, rows = matched.result.params, matched.searched_rows()
    settings = Settings(min_size=int(params["min_size"]), seed=int(params["rng"]), n_jobs=-1)
    points = coordinates(matrix_of_run(matched).read(rows, params["metric"]).array, params["metric"])
    search = Search.of(leading_components(points, settings.seed), settings, matched.result.search)
    return Judge(search, params["alpha"]), rows
