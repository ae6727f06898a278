"""The evidence on one set of clusters, as two tables."""

from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from ..labels.cluster import Cluster
from ..labels.neighbourhood import Neighbourhood, Pair
from ..labels.search import Search
from ..points import commonest, group_means, nearest_centre, nearest_other
from .samples import count_replicates
from .stability import stability

_MEASURES = ("depth", "separation", "pval", "pval_types")


class Evidence(NamedTuple):
    """Clusters are named by their row in `clusters`."""

    #: `stability`; with samples also `n_samples`, `compared_with`, `n_tested` and `n_held`.
    clusters: pd.DataFrame
    #: For each pair: `first`, which is -1 for a group that is not shown, and `second`; whether they are `neighbours`,
    #: or were compared for another reason; `depth`, `separation` and `pval` of the two alone; and `pval_types` of the
    #: types that they are in, NaN if that is one type. With samples also `n_tested` and `n_held`.
    boundaries: pd.DataFrame

    @classmethod
    def unknown(cls, n_clusters: int) -> Self:
        return cls(pd.DataFrame({"stability": np.full(n_clusters, np.nan)}), pd.DataFrame(_boundary_columns([])))

    @property
    def is_known(self) -> bool:
        return not np.isnan(self.clusters["stability"].to_numpy()).all()


class _Tested(NamedTuple):
    """The clusters that have enough cells for a test."""

    #: The number that each had among all clusters.
    number: np.ndarray
    #: Which of them each cell is in, or -1.
    of_cell: np.ndarray
    found: Neighbourhood


class Weigher:
    """Weighs sets of clusters of the same cells, and works out only once what they have in common.

    `type_` and `sample` are for each cell, and -1 where it has none.
    """

    def __init__(self, search: Search, type_: np.ndarray, sample: np.ndarray | None) -> None:
        self._search, self._type, self._sample = search, type_, sample
        self._types = self._tested(type_)
        self._replicates: dict[frozenset[Cluster], tuple[int, int]] = {}

    def weigh(self, cluster: np.ndarray, shown: np.ndarray) -> Evidence:
        """The evidence on the clusters numbered `shown`. `cluster` is for each cell, and -1 where it takes no part.

        The other clusters still count as neighbours, so that the answer does not depend on which are shown.
        """
        row = np.full(max(cluster.max(initial=0), shown.max()) + 1, -1)
        row[shown] = np.arange(len(shown))
        clusters = {"stability": np.zeros(len(shown))}  # too few cells, or none of its own, make no type
        if self._sample is not None:
            absent = {"n_samples": 0, "compared_with": -1, "n_tested": 0, "n_held": 0}
            clusters |= {name: np.full(len(shown), value) for name, value in absent.items()}
        tested = self._types if np.array_equal(cluster, self._type) else self._tested(cluster)
        rows = [] if tested is None else self._weigh(tested, cluster, row, clusters)
        boundaries = _boundary_columns(sorted(rows))
        if self._sample is None:
            del boundaries["n_tested"], boundaries["n_held"]
        return Evidence(pd.DataFrame(clusters, copy=False), pd.DataFrame(boundaries, copy=False))

    def _weigh(self, tested: _Tested, cluster: np.ndarray, row: np.ndarray, columns: dict[str, np.ndarray]) -> list:
        """Fill in the clusters' `columns`, and give a tuple for each boundary. `row` is -1 for clusters not shown."""
        found, place = tested.found, row[tested.number]
        is_shown, centres = place >= 0, np.array([one.mean for one in found.clusters.values()])
        neighbours = {(first, second) for first, second in found.pairs() if is_shown[first] or is_shown[second]}
        unpaired = np.ones(len(place), bool)
        unpaired[[end for pair in neighbours if is_shown[pair[0]] and is_shown[pair[1]] for end in pair]] = False
        pairs = neighbours | _as_pairs(np.where(unpaired, nearest_other(centres, is_shown), -1))
        measured = {"stability": stability(self._search, found)}
        if self._sample is not None:
            measured["n_samples"] = np.array([self._n_samples(one) for one in found.clusters.values()])
            partner = nearest_other(centres, is_shown & (measured["n_samples"] >= 2))
            pairs |= _as_pairs(partner)
            measured["compared_with"] = np.where(partner >= 0, place[partner], -1)
            measured["n_tested"], measured["n_held"] = np.transpose(
                [self._count(found, pair) if pair[1] >= 0 else (0, 0) for pair in enumerate(partner.tolist())]
            )
        for name, values in measured.items():
            columns[name][place[is_shown]] = values[is_shown]

        rows = []
        for pair, of_types in self._of_types(tested, pairs).items():
            own, ends = found.boundary(*pair), sorted((place[pair[0]], place[pair[1]]))
            counts = self._count(found, pair) if ends[0] >= 0 else (0, 0)
            measures = own.depth, own.separation, own.pval, of_types
            rows.append((*ends, pair in neighbours, *measures, *counts))
        if is_shown.any():
            for small, nearest in self._nearest_to_untested(tested, cluster, row, centres[is_shown]):
                rows.append((*sorted((small, place[is_shown][nearest])), False, *[np.nan] * len(_MEASURES), 0, 0))
        return rows

    def _tested(self, cluster: np.ndarray) -> _Tested | None:
        is_large = np.bincount(cluster + 1)[1:] >= self._search.data.min_size
        if not is_large.any():
            return None
        of_cell = np.r_[np.where(is_large, is_large.cumsum() - 1, -1), -1].astype(np.int32)[cluster]
        test = self._search.test
        return _Tested(np.flatnonzero(is_large), of_cell, Neighbourhood(test, test.clusters(of_cell)))

    def _of_types(self, tested: _Tested, pairs: set[Pair]) -> dict[Pair, float]:
        """For each pair, the weakest boundary between the types that they hold or are in."""
        if (types := self._types) is None:
            return dict.fromkeys(pairs, np.nan)
        home = np.arange(len(types.number))
        meeting: dict[Pair, list[Pair]] = {}
        if tested is not types:
            home, holder = commonest(tested.of_cell, types.of_cell), commonest(types.of_cell, tested.of_cell)
            for first, second in types.found.pairs():
                ends = int(holder[first]), int(holder[second])
                meeting.setdefault((min(ends), max(ends)), []).append((first, second))
        weakest = dict.fromkeys(pairs, np.nan)
        for pair in pairs:
            if (first := home[pair[0]]) != (second := home[pair[1]]) and min(first, second) >= 0:
                between = (types.found.boundary(*one) for one in meeting.get(pair, [(first, second)]))
                weakest[pair] = max(boundary.pval for boundary in between)
        return weakest

    def _nearest_to_untested(
        self, tested: _Tested, cluster: np.ndarray, row: np.ndarray, centres: np.ndarray
    ) -> list[tuple[int, int]]:
        """The row of each shown cluster that is too small for a test, and the nearest of `centres`."""
        cells = np.flatnonzero((tested.of_cell < 0) & (cluster >= 0))
        if not len(cells := cells[row[cluster[cells]] >= 0]):
            return []
        small, group = np.unique(row[cluster[cells]], return_inverse=True)
        means = group_means(self._search.data.points[cells], group, len(small))
        return list(zip(small, nearest_centre(means, centres), strict=True))

    def _n_samples(self, cluster: Cluster) -> int:
        assert self._sample is not None
        return int((np.bincount(self._sample[cluster.cells] + 1)[1:] >= self._search.data.min_size).sum())

    def _count(self, found: Neighbourhood, pair: Pair) -> tuple[int, int]:
        if self._sample is None:
            return 0, 0
        first, second = found.clusters[min(pair)], found.clusters[max(pair)]
        if (key := frozenset((first, second))) not in self._replicates:
            self._replicates[key] = count_replicates(self._search.data, first.cells, second.cells, self._sample)
        return self._replicates[key]


def _boundary_columns(rows: list[tuple]) -> dict[str, np.ndarray]:
    kinds = {"first": int, "second": int, "neighbours": bool} | dict.fromkeys(_MEASURES, float)
    kinds |= {"n_tested": int, "n_held": int}
    values = np.array(rows, float).reshape(-1, len(kinds)).T
    return {name: column.astype(kind) for (name, kind), column in zip(kinds.items(), values, strict=True)}


def _as_pairs(partner: np.ndarray) -> set[Pair]:
    return {(min(pair), max(pair)) for pair in enumerate(partner.tolist()) if pair[1] >= 0}
