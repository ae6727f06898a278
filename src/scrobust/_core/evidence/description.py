"""All that is said of the clusters at every level, and of each cell. A run and a new cut share these steps."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ..labels.search import Search
from ..trees.cut import Partition
from .confidence import confidence
from .judge import Judge
from .level import Evidence, judge_level
from .samples import Samples


class Rows(NamedTuple):
    """What is known of each row that was searched."""

    #: Groups that an audit does not report are numbered on from the tree's last leaf.
    leaf: np.ndarray
    #: Over the tree's leaves or all of these groups: whether its cells lie among those of others.
    is_mixed: np.ndarray
    #: In an audit, the smaller part of a split group that the row is in, or -1.
    part: np.ndarray | None = None
    #: -1 where it is not known.
    sample: np.ndarray | None = None

    def clusters(self, partition: Partition) -> np.ndarray:
        """The cluster of each row. Each group that is not reported is one more cluster."""
        unreported = self.leaf - len(partition.of_leaf)
        cluster = partition.of_cells(np.where(unreported < 0, self.leaf, -1), self.part)
        return np.where(unreported < 0, cluster, unreported + len(partition.nodes))

    def mixed_clusters(self, partition: Partition) -> np.ndarray:
        """Mask of the clusters that hold mixed groups only."""
        is_mixed = self.is_mixed[: len(partition.of_leaf)]
        has_others = np.bincount(partition.of_leaf[~is_mixed], minlength=len(partition.nodes)) > 0
        has_others[partition.of_part] = True
        return ~has_others


class CellValues(NamedTuple):
    """For each row in the tree."""

    confidence: np.ndarray
    #: The cluster that it would otherwise join, or -1.
    second: np.ndarray


def judge_levels(judge: Judge, rows: Rows, partitions: Mapping[str, Partition]) -> dict[str, Evidence]:
    data = judge.search.data
    samples = None if rows.sample is None else Samples(data, data.from_rows(rows.sample))
    evidence: dict[str, Evidence] = {}
    for level, partition in partitions.items():
        if same := [other for other in evidence if partitions[other].same_as(partition)]:
            evidence[level] = evidence[same[0]]
        else:
            cluster = data.from_rows(np.where(rows.is_mixed[rows.leaf], -1, rows.clusters(partition)))
            evidence[level] = judge_level(judge, cluster, rows.mixed_clusters(partition), samples)
    return evidence


def rate_cells(search: Search, rows: Rows, partition: Partition) -> CellValues:
    """Far outliers have a confidence of 0 and no second cluster."""
    data, in_tree = search.data, rows.leaf < len(partition.of_leaf)
    cluster = data.from_rows(own := np.where(in_tree, rows.clusters(partition), -1))
    present = np.flatnonzero(np.bincount(cluster + 1)[1:])
    if not len(present):
        return CellValues(np.zeros(in_tree.sum(), np.float32), np.full(in_tree.sum(), -1, np.int32))
    sure, second = confidence(data, search.rule.clusters(cluster), ~rows.mixed_clusters(partition)[present])
    second = np.r_[present, -1].astype(np.int32)[second]
    sure, second, of_original = (
        np.append(values, np.array(missing, values.dtype))[data.of_row[in_tree]]
        for values, missing in ((sure, 0), (second, -1), (cluster, -1))
    )
    # A cell whose copy has another label could as well have that one.
    copy_differs = of_original != own[in_tree]
    return CellValues(np.where(copy_differs, np.float32(0), sure), np.where(copy_differs, of_original, second))
