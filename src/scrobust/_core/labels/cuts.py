"""The three nested levels of clusters that are cut from one tree."""

from collections.abc import Callable, Mapping

import numpy as np

from ..trees import cut
from ..trees.cut import Partition
from ..trees.tree import Tree
from .levels import LEVELS

#: The least rank of the splits that each level makes.
RANKS = {"coarse": 3, "default": 2, "fine": 1}


def run_masks(rank: np.ndarray) -> dict[str, np.ndarray]:
    """The merges that the run opens at each level."""
    return {level: rank >= least for level, least in RANKS.items()}


def nested_partitions(
    tree: Tree,
    opened: Mapping[str, np.ndarray],
    leading: str,
    min_size: int,
    read_points: Callable[[], tuple[np.ndarray, np.ndarray]],
    chosen: np.ndarray | None = None,
) -> dict[str, Partition]:
    """The clusters at each level in `opened`. The level `leading` is cut as given, and the others give way to it.

    States are numbered type by type. The other arguments are those of `cut.partition`.
    """
    levels, masks = [level for level in LEVELS if level in opened], dict(opened)
    at = levels.index(leading)
    for finer, coarser in zip(levels[at + 1 :], levels[at:], strict=False):
        masks[finer] = masks[finer] | masks[coarser]
    for index in reversed(range(at)):
        masks[levels[index]] = masks[levels[index]] & masks[levels[index + 1]]
    partitions = {levels[-1]: cut.partition(tree, masks[levels[-1]], min_size, read_points, chosen)}
    for index in reversed(range(len(levels) - 1)):
        partitions[levels[index]] = cut.coarsened(tree, masks[levels[index]], partitions[levels[index + 1]])
    if "fine" in partitions:
        fine = partitions["fine"]
        order = np.argsort(parents(fine, partitions["default"]), kind="stable")
        partitions["fine"] = Partition(fine.nodes[order], np.argsort(order).astype(np.int32)[fine.of_leaf], fine.stray)
    return {level: partitions[level] for level in levels}


def with_groups(partitions: Mapping[str, Partition], leaf_of_part: np.ndarray) -> dict[str, Partition]:
    """The levels of an audit: its "groups" are the leaves, and its "fine" level cuts the split ones into parts."""
    types, leaves = partitions["default"], np.arange(len(partitions["default"].of_leaf))
    levels = {**partitions, "groups": Partition(leaves, leaves.astype(np.int32), types.stray)}
    if "fine" in levels:  # each cluster is followed by its smaller parts, which share its node
        parent = np.r_[: len(types.nodes), types.of_leaf[leaf_of_part]]
        order = np.argsort(parent, kind="stable")
        number = np.argsort(order).astype(np.int32)
        levels["fine"] = Partition(
            types.nodes[parent[order]], number[types.of_leaf], types.stray, number[len(types.nodes) :]
        )
    return levels


def family_of(partitions: Mapping[str, Partition], level: str) -> np.ndarray | None:
    """The type of each state, among which its markers are sought. The other levels have no families."""
    return parents(partitions["fine"], partitions["default"]) if level == "fine" else None


def parents(finer: Partition, coarser: Partition) -> np.ndarray:
    """The coarser cluster that each finer one is in."""
    parent = np.full(len(finer.nodes), -1)
    parent[finer.of_leaf] = coarser.of_leaf
    return np.maximum.accumulate(parent) if len(finer.of_part) else parent  # parts follow their cluster
