"""Whether a technical cause is all that sets a cluster apart."""

from typing import NamedTuple

import numpy as np

from .. import constants
from .markers import top
from .programmes import DOUBLETS, PROGRAMMES
from .sums import GeneSums


class Cause(NamedTuple):
    """`name` is empty if none was found."""

    name: str = ""
    #: The cluster that it would be without the programme, or the two that its doublets are made of.
    relatives: tuple[int, int] = (-1, -1)


class _Profiles(NamedTuple):
    """Clusters by the genes that vary between them."""

    sizes: np.ndarray
    mean: np.ndarray
    variance: np.ndarray
    detected: np.ndarray
    programme: np.ndarray

    def rise(self, cluster: int, other: int) -> np.ndarray:
        """How much higher each gene is than in `other`, in standard deviations, less what chance would give."""
        own, others = self.variance[cluster], self.variance[other]
        error = np.sqrt(own / self.sizes[cluster] + others / self.sizes[other])
        excess = self.mean[cluster] - self.mean[other] - constants.RISE_ERRORS * error
        return excess.clip(0) / np.sqrt((own + others) / 2 + constants.LEAST_VARIANCE)


def find_causes(sums: GeneSums, programme: np.ndarray, min_size: int, *, is_scaled: bool) -> list[Cause]:
    """For each cluster. `programme` has each gene's, or -1."""
    causes, tested = [Cause()] * len(sums.sizes), np.flatnonzero(sums.sizes >= min_size)
    if len(tested) < 2:
        return causes
    profiles = _profiles(sums.take(tested), programme)
    # Shallow cells have less of every gene, so relatives are found by correlation.
    outside = profiles.mean[:, profiles.programme < 0]
    outside = outside - outside.mean(axis=1, keepdims=True) if outside.size else outside
    outside /= np.linalg.norm(outside, axis=1, keepdims=True).clip(1e-30)
    similarity = outside @ outside.T
    np.fill_diagonal(similarity, -np.inf)
    for cluster, number in enumerate(tested.tolist()):
        nearest = top(similarity[cluster], min(constants.RELATIVES, len(tested) - 1)).tolist()
        cause = _by_programme(profiles, cluster, nearest)
        if not cause.name and not is_scaled:
            cause = _as_doublets(profiles, cluster, nearest)
        first, second = np.r_[tested, -1][list(cause.relatives)].tolist()
        causes[number] = Cause(cause.name, (first, second))
    return causes


def _profiles(sums: GeneSums, programme: np.ndarray) -> _Profiles:
    mean = sums.per_cell(sums.total)
    is_kept = programme >= 0
    is_kept[top(np.ptp(mean, axis=0), constants.VARYING_GENES)] = True
    mean, squares, detected = (
        mean[:, is_kept],
        *(sums.per_cell(one[:, is_kept]) for one in (sums.squares, sums.detected)),
    )
    return _Profiles(sums.sizes, mean, (squares - mean**2).clip(0), detected, programme[is_kept])


def _by_programme(profiles: _Profiles, cluster: int, nearest: list[int]) -> Cause:
    """Several relatives are tried, as the nearest may have the programme too."""
    for other in nearest:
        rise = profiles.rise(cluster, other)
        leading = top(rise, constants.LEADING_GENES)
        held = np.bincount(profiles.programme[leading] + 1, rise[leading] ** 2, len(PROGRAMMES) + 1)
        best = int(held[1:].argmax())
        needed = max(constants.PROGRAMME_SHARE * held.sum(), constants.PROGRAMME_RISE)
        if held[best + 1] >= needed and not _has_own_genes(rise[profiles.programme < 0]):
            return Cause(PROGRAMMES[best], (other, -1))
    return Cause()


def _as_doublets(profiles: _Profiles, cluster: int, nearest: list[int]) -> Cause:
    """A doublet shows a gene as often as either parent does. Cells in transition, or side by side, show each half."""
    detected, is_larger = profiles.detected, profiles.sizes > profiles.sizes[cluster]
    for first in (other for other in nearest if is_larger[other]):
        gained = top(detected[cluster] - detected[first], constants.PARENT_GENES)
        second = int(np.where(is_larger, detected[:, gained].sum(axis=1), -1).argmax())
        shown = [
            _share_shown(detected[cluster], detected[a], detected[b]) for a, b in ((first, second), (second, first))
        ]
        beyond_both = np.minimum(profiles.rise(cluster, first), profiles.rise(cluster, second))
        is_fuller = detected[cluster].sum() >= detected[[first, second]].sum(axis=1).max()
        if (
            is_fuller
            and min(shown) >= constants.DOUBLET_SHOWN
            and not _has_own_genes(beyond_both, constants.DOUBLET_OWN_RISE)
        ):
            return Cause(DOUBLETS, (first, second))
    return Cause()


def _share_shown(own: np.ndarray, parent: np.ndarray, other: np.ndarray) -> float:
    """How much of the parent's detection the cluster has, in the genes that the other lacks; 0 if they are few."""
    exclusive = (parent - other >= constants.EXCLUSIVE_DETECTION) & (other < parent / 3)
    if np.count_nonzero(exclusive) < constants.EXCLUSIVE_GENES:
        return 0.0
    return float(np.median((own - other)[exclusive] / (parent - other)[exclusive]))


def _has_own_genes(rise: np.ndarray, least: float = constants.OWN_RISE) -> bool:
    return bool(np.count_nonzero(rise >= least) >= constants.OWN_GENES)
