"""The Stemness Index of a pair of gene lists, and of random lists like them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from .._core.jit import kernel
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


class ModuleIndex(NamedTuple):
    """The on and off modules, with their `stemness` and `cell_diversity`, and a genes-by-modules matrix of ones."""

    table: pd.DataFrame
    membership: csr_array

    @classmethod
    def of(cls, table: pd.DataFrame, genes: Genes) -> Self:
        return cls(table, genes.indicator(table["genes"]).T.tocsr())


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
    def build(cls, modules: ModuleIndex, tested: np.ndarray) -> Self:
        """From the tested genes' positions in the reference."""
        membership = modules.membership[tested]
        size = np.bincount(membership.indices, minlength=len(modules.table))
        present = np.flatnonzero(size)
        side = modules.table["stemness"].to_numpy(dtype=object)[present, None] == np.array(["on", "off"])
        weight = side * modules.table["cell_diversity"].to_numpy()[present, None]
        weight /= np.where(side.any(axis=0), weight.sum(axis=0), 1)
        return cls(membership[:, present], present, size[present], weight)

    def _enrichment(self, hits: np.ndarray, size: np.ndarray, length: int) -> np.ndarray:
        """log2(1 + observed / expected overlap) of modules with a list of this length."""
        return np.log2(1 + hits / size * self.membership.shape[0] / max(length, 1))

    def _overlaps(self, length: int) -> Callable[[np.ndarray], np.ndarray]:
        """A function from a `(lists, length)` array of genes to their SO and DO, as `(2, lists)`."""
        # Each module has a run of rows, which say what its first, second and later genes in a list add.
        first = np.cumsum(self.size) - self.size
        module = np.repeat(np.arange(len(self.size)), self.size)
        before, size = np.arange(len(module)) - first[module], self.size[module]
        gain = self._enrichment(before + 1, size, length) - self._enrichment(before, size, length)
        starts, modules, first = (
            part.astype(np.uint32) for part in (self.membership.indptr, self.membership.indices, first)
        )
        return partial(_add_gains, starts, modules, first, gain[:, None] * self.weight[module])

    def index(self, up: np.ndarray, down: np.ndarray) -> Index:
        """Score each row of `up` with the same row of `down`."""
        return _index(*(self._overlaps(each.shape[1])(np.ascontiguousarray(each, np.uint32)) for each in (up, down)))

    def _module_parts(self, genes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each module's part of the SE of one list, and its number of genes in the list."""
        hits = np.bincount(self.membership[genes].indices, minlength=len(self.size))
        return self._enrichment(hits, self.size, len(genes)) * (self.weight[:, 0] - self.weight[:, 1]) / 2, hits

    def contributions(self, up: np.ndarray, down: np.ndarray) -> np.ndarray:
        """Each module's part of the SI of one pair of lists."""
        return self._module_parts(up)[0] - self._module_parts(down)[0]

    def gene_parts(self, genes: np.ndarray) -> np.ndarray:
        """Each gene's part of the SE of one list. A module's part is shared equally among its genes in the list."""
        parts, hits = self._module_parts(genes)
        return self.membership[genes] @ (parts / np.maximum(hits, 1))

    def random_indices(
        self, pairs: Sequence[tuple[np.ndarray, np.ndarray]], abundance: np.ndarray, n_random: int, seed: int
    ) -> list[Index]:
        """For each pair of lists, the index of random pairs with the same sizes and abundances.

        `abundance` is given for each tested gene; genes at NaN are matched with each other. Every pair goes through the
        same shuffles, so its result does not depend on which others are scored.
        """
        rank = pd.Series(abundance).rank(method="min").to_numpy() - 1
        n_known = np.count_nonzero(~np.isnan(abundance))
        bin_of = np.nan_to_num(rank * max(n_known // _GENES_PER_BIN, 1) // max(n_known, 1), nan=-1)
        order = np.argsort(bin_of, kind="stable").astype(np.uint32)
        bin_start = np.searchsorted(bin_of[order], bin_of[order]).astype(np.uint32)
        slot_of = np.argsort(order)
        slots = [slot_of[genes] for pair in pairs for genes in pair]
        overlaps = {length: self._overlaps(length) for length in set(map(len, slots))}
        rng, found = np.random.default_rng(seed), np.empty((len(slots), 2, n_random))
        for start in range(0, n_random, _DRAWS_PER_BATCH):
            n_draws = min(_DRAWS_PER_BATCH, n_random - start)
            bits = rng.bit_generator.random_raw((n_draws, -(-len(order) // 2))).view(np.uint32)
            shuffled = _shuffle_within_bins(order, bin_start, bits)
            for each, at in zip(found, slots, strict=True):
                each[:, start : start + n_draws] = overlaps[len(at)](shuffled.take(at, axis=1))
        return [_index(up, down) for up, down in zip(found[::2], found[1::2], strict=True)]


def _index(up: np.ndarray, down: np.ndarray) -> Index:
    """From the SO and DO of the up lists and of the down lists."""
    se_up, se_down = (up[0] - up[1]) / 2, (down[0] - down[1]) / 2
    return Index(se_up - se_down, (up + down).sum(axis=0) / 2, se_up, se_down)


@kernel
def _shuffle_within_bins(genes: np.ndarray, bin_start: np.ndarray, bits: np.ndarray) -> np.ndarray:
    """A Fisher-Yates shuffle for each row of 32-bit random numbers. The bin of slot `i` begins at `bin_start[i]`."""
    shuffled = np.empty((len(bits), len(genes)), np.uint32)
    for draw in range(len(bits)):
        row = shuffled[draw]
        for slot in range(len(genes)):
            choices = np.uint64(slot + 1 - bin_start[slot])
            other = bin_start[slot] + (bits[draw, slot] * choices >> np.uint64(32))
            row[slot] = row[other]
            row[other] = genes[slot]
    return shuffled


@kernel
def _add_gains(
    starts: np.ndarray, modules: np.ndarray, first: np.ndarray, gains: np.ndarray, lists: np.ndarray
) -> np.ndarray:
    """Sum the rows of `gains` that each list's genes use. Gene `g` is in `modules[starts[g] : starts[g + 1]]`."""
    totals = np.zeros((2, len(lists)))
    for index, genes in enumerate(lists):
        next_row = first.copy()
        on = off = 0.0
        for gene in genes:
            for at in range(starts[gene], starts[gene + np.uint32(1)]):
                row = next_row[modules[at]]
                next_row[modules[at]] = row + 1
                on, off = on + gains[row, 0], off + gains[row, 1]
        totals[0, index], totals[1, index] = on, off
    return totals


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
