"""All the evidence on the clusters at every level."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ..labels.search import Search
from ..trees.cut import Partition
from .confidence import confidence
from .report import Evidence, Weigher


class Rows(NamedTuple):
    """What is known of each row that was searched."""

    #: -1 for rows that are only there for company.
    leaf: np.ndarray
    #: In an audit, the smaller part of a split group that the row is in, or -1.
    part: np.ndarray | None = None
    #: -1 where it is not known.
    sample: np.ndarray | None = None


class Description(NamedTuple):
    """The evidence at each level, and for each row in the tree its confidence and its second cluster, or -1."""

    evidence: dict[str, Evidence]
    confidence: np.ndarray
    second: np.ndarray


def describe(
    search: Search, rows: Rows, partitions: Mapping[str, Partition], types: Partition, mixed: np.ndarray | None
) -> Description:
    """`types` are the clusters that the data support. `mixed` masks the leaves of an audit that are no cluster."""
    evidence = weigh_levels(search, rows, partitions, types, mixed)
    return Description(evidence, *rate_cells(search, rows.leaf, partitions["default"], mixed))


def weigh_levels(
    search: Search, rows: Rows, partitions: Mapping[str, Partition], types: Partition, mixed: np.ndarray | None
) -> dict[str, Evidence]:
    data, is_audit = search.data, mixed is not None
    leaf = data.from_rows(rows.leaf if mixed is None else np.where(np.r_[mixed, False][rows.leaf], -1, rows.leaf))
    part, sample = (None if values is None else data.from_rows(values) for values in (rows.part, rows.sample))
    weigher = Weigher(search, types.of_cells(leaf), sample)
    evidence: dict[str, Evidence] = {}
    weighed: list[tuple[Partition, Evidence]] = []
    for level, partition in partitions.items():
        if is_audit and level == "default":  # its tables list the groups
            evidence[level] = Evidence.unknown(len(partition.nodes))
        elif same := [found for other, found in weighed if other.same_as(partition)]:
            evidence[level] = same[0]
        else:
            evidence[level] = weigher.weigh(partition.of_cells(leaf, part), np.arange(len(partition.nodes)))
            weighed.append((partition, evidence[level]))
    return evidence


def rate_cells(
    search: Search, leaf: np.ndarray, partition: Partition, mixed: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """The confidence and the second cluster of each row in the tree. Far outliers have 0 and -1."""
    data, in_tree = search.data, leaf >= 0
    cluster = data.from_rows(own := partition.of_cells(leaf))
    present = np.flatnonzero(np.bincount(cluster + 1)[1:])
    if not len(present):
        return np.zeros(in_tree.sum(), np.float32), np.full(in_tree.sum(), -1, np.int32)
    is_real = np.ones(len(present), bool) if mixed is None else np.bincount(partition.of_leaf, ~mixed)[present] > 0
    sure, second = confidence(data, search.test.clusters(cluster), is_real)
    second = np.r_[present, -1].astype(np.int32)[second]
    sure, second, stand_in = (
        np.append(values, np.array(missing, values.dtype))[data.of_row[in_tree]]
        for values, missing in ((sure, 0), (second, -1), (cluster, -1))
    )
    is_torn = stand_in != own[in_tree]  # a copy of the cell lies in another cluster
    return np.where(is_torn, np.float32(0), sure), np.where(is_torn, stand_in, second)
