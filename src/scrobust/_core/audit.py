"""What to do with a user's groups: which to merge, which to split, and which are no cluster at all."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from . import constants
from .covariates import cross_counts
from .evidence.judge import Judge
from .labels.cluster import sides_of
from .labels.neighbourhood import Neighbourhood
from .labels.search import Search
from .points import members, without_gaps


class Actions(NamedTuple):
    """Arrays over the groups, but for `part`."""

    #: The cluster that the group is in after merging; -1 if it is mixed or too small to test, and stands alone.
    cluster: np.ndarray
    is_mixed: np.ndarray
    #: For each cell, a number for the smaller parts of split groups, and else -1.
    part: np.ndarray


def audit(judge: Judge, group: np.ndarray, n_groups: int) -> Actions:
    """`group` has each cell's group. Some groups may have no cell."""
    is_large = np.bincount(group, minlength=n_groups) >= judge.search.data.min_size
    is_mixed = _mixed(judge.search, group, n_groups) & is_large
    is_tested, cluster = is_large & ~is_mixed, np.full(n_groups, -1)
    group = np.where(is_tested[group], group, -1)
    if is_tested.any():
        cluster[is_tested] = _merged(judge, group)
    return Actions(cluster, is_mixed, _smaller_parts(judge, group))


def status(findings: pd.DataFrame, verdict: np.ndarray, cluster: np.ndarray, *, is_own_cut: bool) -> np.ndarray:
    """The action to take on each reported group, which is in `cluster` as the tree is cut now."""
    is_merged = (np.bincount(cluster)[cluster] > 1) | (findings["joins_unreported"].to_numpy() & is_own_cut)
    cases = {
        "split": findings["is_split"].to_numpy(),
        "mixed": findings["is_mixed"].to_numpy(),
        "merged": is_merged,
        "unresolved": verdict == "unresolved",
    }
    return np.select(list(cases.values()), list(cases), "kept").astype(object)


def _merged(judge: Judge, group: np.ndarray) -> np.ndarray:
    """A cluster for each group that has cells.

    Two clusters join only if no boundary parts them as wholes, nor two of their groups, and no gap parts any two. A
    small group that touches two distinct ones therefore joins the closer, and does not chain them.
    """
    groups = judge.search.rule.clusters(group)
    found = Neighbourhood(judge.search.rule, groups)
    verdicts = {pair: judge.between(*found.sides(*pair)).verdict for pair in found.pairs()}
    number = without_gaps(group)

    def are_parted(found: Neighbourhood, first: int, second: int) -> bool:
        held = [np.flatnonzero(np.bincount(number[found.clusters[node].cells])).tolist() for node in (first, second)]
        between = {verdicts.get((min(a, b), max(a, b))) for a in held[0] for b in held[1]}
        return "none" not in between or "gap" in between or judge.between(*found.sides(first, second)).verdict != "none"

    found.merge(are_parted)
    return found.of_cell()[[one.cells[0] for one in groups]]


def _mixed(search: Search, group: np.ndarray, n_groups: int) -> np.ndarray:
    """Mask of the groups that are spread over several types, among the cells of other groups."""
    links, volume = search.data.links, np.bincount(group, search.data.links.volume)
    counts = cross_counts(group, len(volume), search.type, search.type.max() + 1)
    sizes = counts.sum(axis=1).clip(1)
    inside = np.bincount(group, links.share_inside(group) * links.volume) / volume.clip(1e-9)
    by_chance = (counts * counts / counts.sum(axis=0)).sum(axis=1) / sizes
    is_spread = counts.max(axis=1) < constants.SPREAD_SHARE * sizes
    is_mixed = is_spread & (inside < np.clip(by_chance + constants.ABOVE_CHANCE, *constants.MIXED_INSIDE))
    return np.r_[is_mixed, np.zeros(n_groups - len(sizes), bool)]


def _smaller_parts(judge: Judge, group: np.ndarray) -> np.ndarray:
    """Number the parts of groups that are of another type than the largest part, and parted from it by a gap."""
    data, type_ = judge.search.data, judge.search.type
    type_sizes, part, n_parts = np.bincount(type_), np.full(len(group), -1), 0
    for cells in filter(len, members(group)):
        types = type_[cells]
        counts = np.bincount(types, minlength=len(type_sizes))
        is_part = (counts >= constants.PART_SHARE * len(cells)) | (counts > type_sizes / 2)
        is_part[main := counts.argmax()] = False
        for other in np.flatnonzero(is_part):
            if judge.between(*sides_of(data, cells[types == main], cells[types == other])).verdict == "gap":
                part[cells[types == other]], n_parts = n_parts, n_parts + 1
    return part
