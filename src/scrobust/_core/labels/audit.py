"""Verdicts on a user's groups: kept, merged, split, mixed or unresolved."""

from typing import NamedTuple

import numpy as np

from ..graph.graph import link_between, of_groups
from ..points import cross_counts, members, without_gaps
from . import constants
from .cluster import Cluster
from .levels import are_states
from .neighbourhood import Neighbourhood
from .search import Search

_NEARLY = 0.1


class Verdicts(NamedTuple):
    """Arrays over the groups, but for `part`."""

    status: np.ndarray
    #: The cluster that the group is in after merging; -1 if it is mixed or too small to test, and stands alone.
    cluster: np.ndarray
    #: The p-value of its weakest boundary: with the groups that it was merged with, or else with its neighbours.
    pval: np.ndarray
    #: The p-value for a gap between each pair of neighbouring clusters.
    between: dict[tuple[int, int], float]
    #: The same for the neighbouring groups inside a cluster.
    inside: dict[tuple[int, int], float]
    #: For each cell, a number for the smaller parts of split groups, and else -1.
    part: np.ndarray


def audit(search: Search, group: np.ndarray, n_groups: int) -> Verdicts:
    """`group` has each cell's group. Some groups may have no cell."""
    test, sizes = search.test, np.bincount(group, minlength=n_groups)
    is_small = sizes < search.data.min_size
    is_mixed = _mixed(search, group, n_groups) & ~is_small
    tested = np.flatnonzero(~is_small & ~is_mixed)
    status = np.where(is_mixed, "mixed", "unresolved").astype(object)
    cluster, pval = np.full(n_groups, -1), np.full(n_groups, np.nan)
    if not len(tested):
        return Verdicts(status, cluster, pval, {}, {}, np.full(len(group), -1))

    group = np.where((is_small | is_mixed)[group], -1, group)
    part = _smaller_parts(search, group)
    mains = test.clusters(np.where(part < 0, group, -1))  # a split group is stood for by its largest part
    found = Neighbourhood(test, mains)
    own = {pair: found.boundary(*pair).pval for pair in found.pairs()}
    found.merge(lambda found, *pair: _verdict_on(found, search.type, *pair) != "none")
    cluster[tested] = of_main = found.of_cell()[[main.cells[0] for main in mains]]

    place = {node: index for index, node in enumerate(found.clusters)}
    between, is_doubtful = {}, np.zeros(len(place), bool)
    weakest = np.full(len(place), np.nan)
    for pair in found.pairs():
        ends, verdict = [place[node] for node in pair], _verdict_on(found, search.type, *pair)
        between[ends[0], ends[1]] = pvalue = found.boundary(*pair).pval
        if verdict == "unresolved":  # that is the smaller one's doubt, and does not touch the larger
            ends = [place[min(pair, key=lambda node: len(found.clusters[node]))]]
            is_doubtful[ends] = True
        weakest[ends] = np.fmax(weakest[ends], pvalue)
    inside = {pair: pvalue for pair, pvalue in own.items() if of_main[pair[0]] == of_main[pair[1]]}
    is_merged, largest = np.bincount(of_main)[of_main] > 1, np.zeros(len(mains))
    for pair, pvalue in inside.items():
        largest[list(pair)] = np.maximum(largest[list(pair)], pvalue)
    pval[tested] = np.where(is_merged, np.where(largest > constants.LEVEL, largest, 1.0), weakest[of_main])
    status[tested] = np.select([is_merged, is_doubtful[of_main]], ["merged", "unresolved"], "kept")
    status[group[part >= 0]] = "split"
    by_group = {(int(tested[first]), int(tested[second])): pvalue for (first, second), pvalue in inside.items()}
    return Verdicts(status, cluster, pval, between, by_group, part)


def _verdict_on(found: Neighbourhood, type_: np.ndarray, first: int, second: int) -> str:
    """What lies between two clusters: a `gap`, a border in a `continuum`, `none`, or something `unresolved`."""
    boundary, pair = found.boundary(first, second), (found.clusters[first], found.clusters[second])
    if boundary.is_gap:
        return "gap"
    are_two_types = len({np.bincount(type_[cluster.cells]).argmax() for cluster in pair}) > 1
    if min(map(len, pair)) < constants.FEW_CELLS and (are_two_types or boundary.separation >= constants.DISTINCT):
        return "unresolved"
    step = pair[0].mean - pair[1].mean
    is_far = step @ step >= constants.KEPT_DISTANCE * found.test.data.variance
    is_state = are_states(found, first, second, constants.KEPT_RESOLUTION)
    is_distinct = boundary.separation >= constants.DISTINCT and are_states(found, first, second)
    return "continuum" if are_two_types or (is_far and is_state) or is_distinct else "none"


def _mixed(search: Search, group: np.ndarray, n_groups: int) -> np.ndarray:
    """Mask of the groups that are spread over several types, among the cells of other groups."""
    graph, counts = of_groups(search.data.graph, group), cross_counts(group, search.type)
    sizes, volume = counts.sum(axis=1).clip(1), graph.volume.clip(1e-9)
    inside = 1 - np.bincount(graph.sources(), graph.weight, len(sizes)) / volume
    by_chance = (counts * counts / counts.sum(axis=0)).sum(axis=1) / sizes
    is_spread = counts.max(axis=1).toarray().ravel() < constants.SPREAD_SHARE * sizes
    is_mixed = is_spread & (inside < np.clip(by_chance + _NEARLY, *constants.MIXED_INSIDE))
    return np.r_[is_mixed, np.zeros(n_groups - len(sizes), bool)]


def _smaller_parts(search: Search, group: np.ndarray) -> np.ndarray:
    """Number the parts of groups that are of another type than the largest part, and parted from it by a gap."""
    data, type_sizes = search.data, np.bincount(search.type)
    part, n_parts = np.full(len(group), -1), 0
    for cells in filter(len, members(group)):
        types = search.type[cells]
        counts = np.bincount(types, minlength=len(type_sizes))
        is_part = (counts >= data.min_size) & (
            (counts >= constants.PART_SHARE * len(cells)) | (counts > type_sizes / 2)
        )
        is_part[main := counts.argmax()] = False
        for other in np.flatnonzero(is_part):
            sides = cells[types == main], cells[types == other]
            link = link_between(data.graph, *sides)
            boundary = search.test.between(Cluster.of(data, sides[0]), Cluster.of(data, sides[1]), link)
            if boundary.is_gap:
                part[sides[1]], n_parts = n_parts, n_parts + 1
    return without_gaps(part)
