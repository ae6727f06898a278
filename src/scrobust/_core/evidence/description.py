"""All the evidence on the clusters at every level."""

from collections.abc import Mapping
from typing import NamedTuple, Self

import numpy as np

from ..labels.search import Search
from ..trees.cut import Partition
from .confidence import confidence
from .report import Evidence, weigh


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

    @classmethod
    def unknown(cls, partitions: Mapping[str, Partition], n_rows: int) -> Self:
        evidence = {level: Evidence.unknown(len(partition.nodes)) for level, partition in partitions.items()}
        return cls(evidence, np.full(n_rows, np.nan, np.float32), np.full(n_rows, -1))


def describe(
    search: Search, rows: Rows, partitions: Mapping[str, Partition], types: Partition, mixed: np.ndarray | None
) -> Description:
    """`types` are the clusters that the data support. `mixed` masks the leaves of an audit that are no cluster."""
    data, in_tree = search.data, rows.leaf >= 0
    of_cell = {level: data.from_rows(one.of_cells(rows.leaf, rows.part)) for level, one in partitions.items()}
    type_ = data.from_rows(types.of_cells(rows.leaf))
    sample = None if rows.sample is None else data.from_rows(rows.sample)
    is_real = np.ones(len(partitions["default"].nodes), bool)
    if mixed is not None:
        is_real = np.bincount(partitions["default"].of_leaf, ~mixed) > 0
        type_[data.from_rows(np.r_[mixed, False][rows.leaf])] = -1

    evidence, is_audit = {}, mixed is not None
    for level, partition in partitions.items():
        shown = np.arange(len(partition.nodes))
        if is_audit and level == "default":  # its tables list the groups
            evidence[level] = Evidence.unknown(len(shown))
        else:
            cluster = np.where(type_ >= 0, of_cell[level], -1)
            evidence[level] = weigh(search, cluster, type_, shown, sample, is_audit=is_audit)

    present = np.flatnonzero(np.bincount(of_cell["default"] + 1)[1:])
    if not len(present):
        return Description.unknown(partitions, int(in_tree.sum()))._replace(evidence=evidence)
    sure, second = confidence(data, search.test.clusters(of_cell["default"]), is_real[present])
    sure, second = np.r_[sure, np.float32(0)][data.of_row], data.to_rows(np.r_[present, -1][second])
    return Description(evidence, sure[in_tree], second[in_tree])
