"""The three nested levels of clusters that are cut from one tree."""

from collections.abc import Callable, Mapping

import numpy as np

from ..trees import cut
from ..trees.cut import Partition
from ..trees.tree import Tree
from .levels import LEVELS
from .splits import Splits


def supported(tree: Tree, splits: Splits, alpha: float, min_size: int, *, is_audit: bool) -> np.ndarray:
    """Mask of the merges that are opened at `alpha`. An audit also keeps groups apart for other reasons than a gap."""
    made = (splits.pval <= alpha) & cut.splittable(tree, min_size)
    if is_audit:
        made |= splits.levels >= 2  # a valley that fails a stricter `alpha` is no evidence that two groups are one
    return cut.with_ancestors(tree, np.flatnonzero(made))


def run_masks(splits: Splits, default: np.ndarray) -> dict[str, np.ndarray]:
    """The merges that the run opens at each level."""
    return {"coarse": splits.levels >= 3, "default": default, "fine": splits.levels >= 1}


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


def with_parts(partition: Partition, leaf_of_part: np.ndarray) -> Partition:
    """In an audit, each cluster followed by the smaller parts of its split groups. They share the cluster's node."""
    parent = np.r_[: len(partition.nodes), partition.of_leaf[leaf_of_part]]
    order = np.argsort(parent, kind="stable")
    number = np.argsort(order).astype(np.int32)
    of_part = number[len(partition.nodes) :]
    return Partition(partition.nodes[parent[order]], number[partition.of_leaf], partition.stray, of_part)


def parents(finer: Partition, coarser: Partition) -> np.ndarray:
    """The coarser cluster that each finer one is in."""
    parent = np.full(len(finer.nodes), -1)
    parent[finer.of_leaf] = coarser.of_leaf
    return np.maximum.accumulate(parent) if len(finer.of_part) else parent  # parts follow their cluster
