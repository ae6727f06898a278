"""Each gene's sums over groups of cells. They add up, so one pass over the matrix serves every level."""

from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array

from ..jit import kernel


class GeneSums(NamedTuple):
    """The arrays are groups by genes."""

    sizes: np.ndarray
    total: np.ndarray
    squares: np.ndarray
    #: The cells in which the value is above 0.
    detected: np.ndarray

    @classmethod
    def gathered(cls, parts: Iterable[tuple[np.ndarray, np.ndarray]], sizes: np.ndarray, genes: np.ndarray) -> Self:
        """From what `sum_chunk` gave for each chunk of cells. Only the columns in the mask `genes` are kept."""
        sums = np.zeros((len(sizes), len(genes), 3))
        for present, part in parts:
            for group, values in zip(present.tolist(), part, strict=True):
                sums[group] += values
        return cls(sizes, *(sums[:, :, kind].compress(genes, axis=1) for kind in range(3)))

    def pooled(self, union: np.ndarray, n_unions: int) -> Self:
        """The sums over unions of the groups, where `union` has each group's."""
        adding = csr_array((np.ones(len(union)), (union, np.arange(len(union)))), shape=(n_unions, len(union)))
        return type(self)(*(adding @ values for values in self))

    def take(self, groups: np.ndarray) -> Self:
        return type(self)(*(values[groups] for values in self))

    def per_cell(self, sums: np.ndarray) -> np.ndarray:
        return sums / self.sizes.clip(1)[:, None]


def sum_chunk(chunk: csr_array, group: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The groups that these cells are in, and for each its genes by the three sums."""
    present, place = np.unique(group, return_inverse=True)
    sums = np.zeros((len(present), chunk.shape[1], 3))
    starts, genes = chunk.indptr.astype(np.int64), chunk.indices.astype(np.int32, copy=False).view(np.uint32)
    _add_cells(starts, genes, chunk.data, place, np.argsort(place, kind="stable"), sums)
    return present, sums


@kernel
def _add_cells(
    starts: np.ndarray, genes: np.ndarray, values: np.ndarray, group: np.ndarray, order: np.ndarray, sums: np.ndarray
) -> None:
    """In `order`, a group's cells come together, which keeps its sums in the cache."""
    for cell in order:
        own = sums[group[cell]]
        for at in range(np.uint64(starts[cell]), np.uint64(starts[cell + 1])):
            gene, value = genes[at], np.float64(values[at])
            own[gene, 0] += value
            own[gene, 1] += value * value
            own[gene, 2] += value > 0
