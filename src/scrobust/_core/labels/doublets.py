"""Clusters of doublets. They lie midway between two types, so that a gap parts them from both, but are no type."""

import numpy as np

from ..points import without_gaps
from . import constants
from .cells import Cells
from .cluster import Cluster, numbered

_MIDDLE = 0.25  # how far from halfway they may lie, as one parent often has more RNA than the other


def with_doublets_absorbed(data: Cells, clusters: list[Cluster]) -> np.ndarray:
    """The type of each cell, where a cluster of doublets has joined the nearer of its parents."""
    centres, sizes = np.array([cluster.mean for cluster in clusters]), np.array([len(cluster) for cluster in clusters])
    owner = np.arange(len(clusters))
    for index in np.argsort(-sizes, kind="stable"):
        if len(larger := np.flatnonzero(constants.DOUBLET_SHARE * sizes >= sizes[index])) < 2:
            continue
        offsets = centres[larger] - centres[index]
        nearer = np.square(offsets).sum(axis=1).argmin()
        lines = np.delete(offsets, nearer, axis=0) - offsets[nearer]
        lengths = np.square(lines).sum(axis=1)
        along = -(lines @ offsets[nearer]) / lengths
        uncertainty = clusters[index].scatter.trace() / sizes[index] ** 2  # of the cluster's own centre
        beside = (offsets[nearer] @ offsets[nearer] - uncertainty) / lengths - along**2
        if ((np.abs(along - 0.5) <= _MIDDLE) & (beside <= constants.DOUBLET_OFFSET**2)).any():
            owner[index] = owner[larger[nearer]]
    return without_gaps(owner)[numbered(clusters, len(data))]
