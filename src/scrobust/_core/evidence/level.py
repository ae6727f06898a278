"""The verdicts on one set of clusters and on their boundaries, as the two tables that are stored."""

from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from .. import constants
from ..labels.neighbourhood import Neighbourhood, Pair
from ..points import group_means, nearest_centre, nearest_other
from .judge import Boundary, Judge
from .replication import replication
from .samples import Samples
from .stability import stability

#: A cluster's verdict, by that of its weakest boundary.
VERDICT_OF_BOUNDARY = {"none": "piece", "continuum": "continuous", "unresolved": "unresolved", "gap": "discrete"}


class Evidence(NamedTuple):
    """Clusters are named by their row in `clusters`. `docs/formats.md` describes the columns."""

    clusters: pd.DataFrame
    boundaries: pd.DataFrame

    @classmethod
    def unknown(cls, n_clusters: int) -> Self:
        """For clusters that could not be judged."""
        clusters = _unjudged(n_clusters) | {"stability": np.full(n_clusters, np.nan)}
        return cls(pd.DataFrame(clusters), pd.DataFrame(_boundary_columns({})))

    @property
    def verdicts(self) -> np.ndarray:
        """A technical cause, where one was looked for and found, goes before what the boundaries say."""
        verdicts = self.clusters["verdict"].to_numpy(object)
        return np.where(self.clusters["cause"] != "", "technical", verdicts) if "cause" in self.clusters else verdicts

    @property
    def is_known(self) -> bool:
        return not np.isnan(self.clusters["stability"].to_numpy()).all()


def judge_level(judge: Judge, cluster: np.ndarray, is_mixed: np.ndarray, samples: Samples | None) -> Evidence:
    """The evidence on the clusters `0 .. len(is_mixed) - 1`, where `cluster` is for each cell, and -1 for none.

    Clusters with higher numbers count as neighbours, but are not listed. Those that `is_mixed` masks have no cells.
    """
    data, rule, n_listed = judge.search.data, judge.search.rule, len(is_mixed)
    sizes = np.bincount(cluster + 1, minlength=n_listed + 1)[1:]
    tested = np.flatnonzero(sizes >= data.min_size)
    columns, boundaries = _unjudged(n_listed), {}
    columns["verdict"][is_mixed] = "piece"
    if len(tested):
        found = Neighbourhood(rule, rule.clusters(np.where(np.r_[sizes, 0][cluster] >= data.min_size, cluster, -1)))
        centres, is_listed = np.array([one.mean for one in found.clusters.values()]), tested < n_listed
        columns["stability"][tested[is_listed]] = stability(judge.search, found)[is_listed]
        if len(sizes) == 1:  # nothing divides a lone cluster's cells
            columns["verdict"][0] = "discrete"

        def judged(pairs: set[Pair]) -> dict[Pair, Boundary]:
            return {(int(tested[a]), int(tested[b])): judge.between(*found.sides(a, b)) for a, b in sorted(pairs)}

        touching = set(found.pairs())
        chain = _chains(judged(touching), len(sizes))
        neighbours = {pair for pair in touching if is_listed[pair[0]]}

        def unjoined(pairs: set[Pair]) -> set[Pair]:
            return {(a, b) for a, b in pairs if is_listed[a] and chain[tested[a]] != chain[tested[b]]}

        # A cluster whose neighbours are all too small to tell is also set against a larger one.
        neighbours |= unjoined(_nearest_for_unpaired(neighbours, centres, sizes[tested] >= constants.FEW_CELLS))
        boundaries = judged(neighbours)
        if is_listed.any():
            small = _nearest_to_small(data.points, cluster, sizes[:n_listed], tested, centres[is_listed])
            boundaries |= {(min(pair), max(pair)): Boundary("unresolved") for pair in small}
        _decide(columns, boundaries, sizes)
        for (a, b), one in judged(_nearest_for_unpaired(neighbours, centres, is_listed)).items():
            is_joined = one.verdict == "gap" and chain[a] == chain[b]  # by way of groups that are not listed
            boundaries[a, b] = Boundary("continuum") if is_joined else one
        if samples is not None:
            is_shared = np.array([samples.holding(one.cells).sum() >= 2 for one in found.clusters.values()])
            boundaries |= judged(unjoined(_nearest_for_unpaired(neighbours, centres, is_listed & is_shared)))
    columns["supported"] = columns["verdict"] == "discrete"

    boundaries = {pair: boundaries[pair] for pair in sorted(boundaries) if pair[1] < n_listed}
    between = _boundary_columns(boundaries)
    if samples is not None:
        of_clusters, of_boundaries = replication(samples, cluster, columns, boundaries)
        columns, between = columns | of_clusters, between | of_boundaries
    return Evidence(pd.DataFrame(columns, copy=False), pd.DataFrame(between, copy=False))


def _unjudged(n: int) -> dict[str, np.ndarray]:
    return {
        "verdict": np.full(n, "unresolved", object),
        "neighbour": np.full(n, -1),
        "pval": np.full(n, np.nan),
        "supported": np.zeros(n, bool),
        "stability": np.zeros(n),
    }


def _decide(columns: dict[str, np.ndarray], boundaries: dict[Pair, Boundary], sizes: np.ndarray) -> None:
    """Give each cluster the verdict of its weakest boundary.

    A neighbour with too few cells says nothing against a larger cluster, unless that has no other boundary.
    """
    deciding: dict[int, tuple] = {}
    for (first, second), boundary in boundaries.items():
        for own, other in (first, second), (second, first):
            is_last_resort = boundary.verdict == "unresolved" and sizes[other] < sizes[own]
            entry = is_last_resort, boundary.strength, other, boundary
            deciding[own] = min(deciding.get(own, entry), entry)
    for own, (*_, other, boundary) in deciding.items():
        if own < len(columns["verdict"]):
            columns["verdict"][own] = VERDICT_OF_BOUNDARY[boundary.verdict]
            columns["neighbour"][own], columns["pval"][own] = other, boundary.pval


def _chains(boundaries: dict[Pair, Boundary], n_clusters: int) -> np.ndarray:
    """A number for each cluster, shared by those that others may join. The space between two such is no gap."""
    joined = [
        pair for pair, one in boundaries.items() if one.verdict != "gap" and one.depth < constants.UNRESOLVED_DEPTH
    ]
    links = csr_array((np.ones(len(joined)), np.array(joined, np.int32).reshape(-1, 2).T), shape=(n_clusters,) * 2)
    return connected_components(links, directed=False)[1]


def _nearest_for_unpaired(neighbours: set[Pair], centres: np.ndarray, among: np.ndarray) -> set[Pair]:
    """Each cluster in the mask `among` that has no neighbour in it, with the nearest that is."""
    paired = {end for pair in neighbours if among[pair[0]] and among[pair[1]] for end in pair}
    pairs = enumerate(nearest_other(centres, among).tolist())
    return {(min(own, other), max(own, other)) for own, other in pairs if other >= 0 and own not in paired}


def _nearest_to_small(
    points: np.ndarray, cluster: np.ndarray, sizes: np.ndarray, tested: np.ndarray, centres: np.ndarray
) -> list[Pair]:
    """Each cluster that has cells but is not `tested`, with the nearest that is. `centres` are the first of those."""
    if not len(small := np.setdiff1d(np.flatnonzero(sizes), tested)):
        return []
    cells = np.flatnonzero(np.isin(cluster, small))
    means = group_means(points[cells], small.searchsorted(cluster[cells]), len(small))
    return list(zip(small.tolist(), tested[nearest_centre(means, centres)].tolist(), strict=True))


def _boundary_columns(boundaries: dict[Pair, Boundary]) -> dict[str, np.ndarray]:
    first, second = np.array(list(boundaries), int).reshape(-1, 2).T
    columns = {"first": first, "second": second}
    for name in Boundary._fields:
        columns[name] = np.array(
            [getattr(one, name) for one in boundaries.values()], object if name == "verdict" else float
        )
    return columns
