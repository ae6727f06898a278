"""What each gene counts for in the score of a cell."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from ._compendium import DIRECTIONS, Compendium

# Ribosomal proteins, elongation factors and mitochondrial genes follow the protocol more than a cell's potency.
_RIBOSOME_OR_MITOCHONDRIA = r"(?i)MT-.*|RP[LS]\d+[AXYL]?\d?|RPLP\d|RPSA|FAU|UBA52|RACK1|EEF(1A1|1A2|1B2|1D|1G|2)"


@dataclass(frozen=True, repr=False, eq=False)
class GeneWeights:
    """The weights of :func:`scrobust.tl.stemness_score`. Arrays follow the reference's `genes.symbols`."""

    #: How many stem lists hold each gene, and how many differentiated lists.
    n_stem: np.ndarray
    n_differentiated: np.ndarray
    #: Whether the score uses the gene. It leaves out cell-cycle, ribosomal and mitochondrial genes.
    counted: np.ndarray
    #: Differentiated lists added to every gene's count, so that a gene in one stem list is not taken at its word.
    caution: float = 3

    @classmethod
    def from_lists(cls, compendium: Compendium, markers: Mapping[str, Mapping[str, Collection[str]]]) -> Self:
        """Count each gene's lists in a compendium and in translated marker lists."""
        genes, counts = compendium.genes, []
        for side in DIRECTIONS:
            names = compendium.table.index[compendium.table["direction"] == side]
            lists = [*(compendium.lists[name] for name in names), *markers[side].values()]
            counts.append(np.bincount(genes.indicator(lists).indices, minlength=len(genes)))
        left_out = genes.cycling | np.asarray(genes.symbols.str.fullmatch(_RIBOSOME_OR_MITOCHONDRIA), dtype=bool)
        return cls(counts[0], counts[1], ~left_out)

    @property
    def stem_share(self) -> np.ndarray:
        """Each gene's weight: the share of the lists that hold it which are stem lists."""
        return self.counted * self.n_stem / (self.n_stem + self.n_differentiated + self.caution)

    def anchors(self) -> tuple[float, float]:
        """The mean weight of the genes in differentiated lists and in stem lists, which become scores 0 and 1.

        A list is no witness for itself, so each is taken out of the counts of its own genes.
        """
        stem, differentiated = self.n_stem[self.counted], self.n_differentiated[self.counted]
        others = np.maximum(stem + differentiated - 1, 0) + self.caution
        return np.average(stem / others, weights=differentiated), np.average((stem - 1) / others, weights=stem)
