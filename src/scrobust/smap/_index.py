"""The Stemness Index of a pair of gene lists, and of random lists like them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from ._genes import Genes

# Random lists are matched on expression within bins of this many genes.
_GENES_PER_BIN = 100
_DRAWS_PER_BATCH = 100


class Index(NamedTuple):
    """One value for each pair of lists."""

    si: np.ndarray
    tmo: np.ndarray
    se_up: np.ndarray
    se_down: np.ndarray


@dataclass(frozen=True)
class Scorer:
    """The stemness modules, cut down to the genes that an experiment tested.

    Lists are given as positions among those genes.
    """

    #: `(tested genes, modules)`.
    membership: csr_array
    #: Each module's row in the frame that it came from, and its number of tested genes.
    module: np.ndarray
    size: np.ndarray
    #: `(modules, 2)`: weights in SO and in DO. Each column sums to 1, or to 0 if no such module was tested.
    weight: np.ndarray

    @classmethod
    def build(cls, modules: pd.DataFrame, genes: Genes, tested: np.ndarray) -> Self:
        """From a frame with `genes`, `stemness` and `cell_diversity`, and the tested genes' positions in `genes`."""
        membership = genes.indicator(modules["genes"])[:, tested]
        size = np.diff(membership.indptr)
        present = np.flatnonzero(size)
        side = modules["stemness"].to_numpy(dtype=object)[present, None] == np.array(["on", "off"])
        weight = side * modules["cell_diversity"].to_numpy()[present, None]
        weight /= np.where(side.any(axis=0), weight.sum(axis=0), 1)
        return cls(membership[present].T.tocsr(), present, size[present], weight)

    def enrichment(self, lists: np.ndarray) -> csr_array:
        """`(lists, modules)`: log2(1 + observed / expected overlap), for a `(lists, genes in each)` array."""
        n_lists, length = lists.shape
        n_tested = self.membership.shape[0]
        starts = np.arange(n_lists + 1, dtype=np.int32) * length
        terms = csr_array((np.ones(lists.size), lists.ravel(), starts), shape=(n_lists, n_tested)) @ self.membership
        terms.data = np.log2(1 + terms.data * (n_tested / max(length, 1) / self.size)[terms.indices])
        return terms

    def index(self, up: np.ndarray, down: np.ndarray) -> Index:
        """Score each row of `up` with the same row of `down`."""
        (so_up, do_up), (so_down, do_down) = ((self.enrichment(lists) @ self.weight).T for lists in (up, down))
        se_up, se_down = (so_up - do_up) / 2, (so_down - do_down) / 2
        return Index(se_up - se_down, (so_up + so_down + do_up + do_down) / 2, se_up, se_down)

    def contributions(self, up: np.ndarray, down: np.ndarray) -> np.ndarray:
        """Each module's part of the SI of one pair of lists."""
        difference = (self.enrichment(up[None]) - self.enrichment(down[None])).toarray()[0]
        return difference * (self.weight[:, 0] - self.weight[:, 1]) / 2

    def random_indices(
        self, pairs: Sequence[tuple[np.ndarray, np.ndarray]], level: np.ndarray, n_random: int, seed: int
    ) -> list[Index]:
        """For each pair of lists, the index of random pairs with the same sizes and expression levels.

        `level` has a value for each tested gene; genes at NaN are matched with each other. Every pair goes through the
        same shuffles, so its result does not depend on which others are scored.
        """
        rank = pd.Series(level).rank(method="min").to_numpy() - 1
        n_known = np.count_nonzero(~np.isnan(level))
        bin_of = np.nan_to_num(rank * max(n_known // _GENES_PER_BIN, 1) // max(n_known, 1), nan=-1)
        order = np.argsort(bin_of, kind="stable").astype(np.int32)
        slot = np.argsort(order)
        edges = np.flatnonzero(np.diff(bin_of[order])) + 1
        rng = np.random.default_rng(seed)
        batches: list[list[Index]] = [[] for _ in pairs]
        for start in range(0, n_random, _DRAWS_PER_BATCH):
            shuffled = np.tile(order, (min(_DRAWS_PER_BATCH, n_random - start), 1))
            for block in np.split(shuffled, edges, axis=1):
                rng.permuted(block, axis=1, out=block)
            for found, (up, down) in zip(batches, pairs, strict=True):
                found.append(self.index(shuffled.take(slot[up], axis=1), shuffled.take(slot[down], axis=1)))
        return [Index(*np.concatenate(found, axis=1)) for found in batches]


def significance(si: float, random_si: np.ndarray) -> tuple[float, float]:
    """A z-score, and the two-sided share of random lists that lie as far from the mean, counting the observed one."""
    pooled = np.append(random_si, si)
    distance = np.abs(pooled - pooled.mean())
    spread = random_si.std(ddof=1)
    z = (si - random_si.mean()) / spread if spread > 1e-12 else np.nan
    return z, np.mean(distance >= distance[-1] - 1e-12)


def random_band(tmo: np.ndarray, si: np.ndarray) -> pd.DataFrame:
    """The mean and SD of random lists' SI in sliding windows of TMO, a fifth of its range wide."""
    width = np.ptp(tmo) / 5
    centres = np.linspace(tmo.min(), tmo.max(), 51)
    windows = [si[np.abs(tmo - centre) <= width / 2] for centre in centres]
    rows = [(at, each.mean(), each.std(ddof=1)) for at, each in zip(centres, windows, strict=True) if len(each) >= 10]
    return pd.DataFrame(rows, columns=["tmo", "mean", "sd"], dtype=float)
