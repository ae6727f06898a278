"""Each gene's sums over the clusters of several labellings, from one pass over the expression."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from ..._core.genes.sums import GeneSums, sum_chunk
from .reader import Expression


def cluster_sums(
    expression: Expression, labellings: Mapping[str, tuple[np.ndarray, int]], n_jobs: int
) -> dict[str, GeneSums]:
    """Each labelling is the cluster of every cell and the number of clusters. All leave out the same cells, as -1."""
    clusters = [cluster for cluster, _ in labellings.values()]
    rows, part = np.flatnonzero(clusters[0] >= 0), np.zeros(len(clusters[0]), np.int64)
    for cluster, n_clusters in labellings.values():  # cells that agree in every labelling form one part
        part[rows] = pd.factorize(part[rows] * n_clusters + cluster[rows])[0]
    sizes = np.bincount(part[rows])
    sums = GeneSums.gathered(expression.map_rows(sum_chunk, part, rows=rows, n_jobs=n_jobs), sizes, expression.is_gene)
    one_cell = np.empty(len(sizes), np.int64)
    one_cell[part[rows]] = rows
    return {name: sums.pooled(cluster[one_cell], n_clusters) for name, (cluster, n_clusters) in labellings.items()}
