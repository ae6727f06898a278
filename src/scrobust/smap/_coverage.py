"""Which genes were measured, as told by the housekeeping genes that every cell expresses well.

Filtering by expression keeps these genes, kits such as 10x Flex lack a few, and panels and variable genes lack most.
A set of them is one integer, with a bit for each.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from ._weights import GeneWeights

HOUSEKEEPING = (
    "ACTB ACTG1 ARF1 ARPC2 BTF3 CALM1 CALM2 CDC42 CFL1 CHCHD2 CNBP COX4I1 COX5B COX6A1 COX6B1 COX6C COX7A2 COX7C COX8A "
    "DDX5 EDF1 EIF1 EIF3F EIF3H EIF3K EIF4G2 FTH1 FTL GAPDH HINT1 HMGB1 HMGN1 HNRNPA1 HNRNPA2B1 HNRNPK HSPE1 MYL6 NACA "
    "NDUFA4 OAZ1 PABPC1 PCBP1 PCBP2 PFDN5 PFN1 PPIA PTMA RHOA SERBP1 SERF2 SLC25A3 SRP14 SRSF3 SUMO2 TMSB10 TOMM7 TPT1 "
    "UBL5 UQCRB YBX1"
)
# A whole transcriptome has these shares of the housekeeping genes, and of the entries of the stem lists.
_MIN_HOUSEKEEPING, _MIN_ENTRIES = 0.5, 0.4
# Less is asked of a cell, since shallow nuclei miss many of these genes by chance.
_MIN_IN_CELL = 1 / 3
# Cells that have this many values above zero between them would show a housekeeping gene, had it been measured.
_VALUES_TO_TELL = 30_000
# Fewer cells may share dropouts, and a tissue may lack fewer genes of its own accord.
_CELLS_TO_TELL, _GENES_TO_TELL = 10, 5


@dataclass(frozen=True)
class Coverage:
    """The housekeeping genes among the columns of a matrix."""

    #: Each column's bit, which is 0 for other genes.
    bit: np.ndarray
    #: The weight of each bit's gene.
    weight: np.ndarray
    #: Whether the columns are enough for scores to keep their scale.
    is_whole: bool

    @classmethod
    def at(cls, position: np.ndarray, weights: GeneWeights, symbols: pd.Index) -> Self:
        """From each column's position in the reference, which is -1 for unknown genes."""
        genes = np.flatnonzero(symbols.isin(HOUSEKEEPING.split()) & weights.counted)
        bit_of_gene = np.zeros(len(symbols) + 1, np.uint64)
        bit_of_gene[genes] = _bits(len(genes))
        present, entries = np.unique(position[position >= 0]), weights.n_stem * weights.counted
        has_housekeeping = np.isin(genes, present).sum() >= _MIN_HOUSEKEEPING * len(genes)
        is_whole = has_housekeeping and entries[present].sum() >= _MIN_ENTRIES * entries.sum()
        return cls(bit_of_gene[position], weights.stem_share[genes], bool(is_whole))

    def unmeasured(self, seen: np.ndarray, n_values: np.ndarray, batches: Iterable[np.ndarray]) -> np.ndarray:
        """For each cell, the set of genes that the matrix lacks or that a join of data sets filled with zeros.

        `seen` is the set that each cell shows, and `n_values` its number of values above zero. Filled zeros span many
        cells in a row, or a whole group in one of `batches`, which number the cells' groups from 0.
        """
        bits = _bits(len(self.weight))
        everything = np.bitwise_or.reduce(bits)
        filled = _unseen_in_runs(seen, n_values, bits)
        for group in batches:
            shown = np.zeros(group.max() + 1, np.uint64)
            np.bitwise_or.at(shown, group, seen)
            can_tell = (np.bincount(group, n_values) >= _VALUES_TO_TELL) & (np.bincount(group) >= _CELLS_TO_TELL)
            filled |= np.where(can_tell, everything ^ shown, np.uint64(0))[group]
        filled[self._count_and_weight(filled)[0] < _GENES_TO_TELL] = 0
        return filled | (everything ^ np.bitwise_or.reduce(self.bit))

    def completed(self, mean: np.ndarray, share: np.ndarray, unmeasured: np.ndarray) -> np.ndarray:
        """The `mean` weight of each cell's molecules, had its unmeasured genes been as abundant as the measured ones.

        `share` is the part of its molecules in housekeeping genes. The result is NaN if too few of these were measured.
        """
        n_missing, weight = self._count_and_weight(unmeasured)
        n_measured = len(self.weight) - n_missing
        each = share / np.maximum(n_measured, 1)
        enough = n_measured >= _MIN_IN_CELL * len(self.weight)
        return np.where(enough, (mean + each * weight) / (1 + each * n_missing), np.nan)

    def _count_and_weight(self, sets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        which, distinct = pd.factorize(sets)
        holds = (distinct[:, None] & _bits(len(self.weight))) > 0
        return holds.sum(axis=1)[which], (holds @ self.weight)[which]


def _bits(n_genes: int) -> np.ndarray:
    return np.uint64(1) << np.arange(n_genes, dtype=np.uint64)


def _unseen_in_runs(seen: np.ndarray, n_values: np.ndarray, bits: np.ndarray) -> np.ndarray:
    unseen, before = np.zeros(len(seen), np.uint64), np.r_[0, np.cumsum(n_values)]
    for bit in bits:
        showing = np.flatnonzero((seen & bit) > 0)
        starts, stops = np.r_[0, showing + 1], np.r_[showing, len(seen)]
        can_tell = (before[stops] - before[starts] >= _VALUES_TO_TELL) & (stops - starts >= _CELLS_TO_TELL)
        for start, stop in zip(starts[can_tell], stops[can_tell], strict=True):
            unseen[start:stop] |= bit
    return unseen
