"""Differential expression results in one form, whichever tool made them."""

from dataclasses import dataclass
from numbers import Real

import numpy as np
import pandas as pd

from .._arguments import check_count, check_probability

COLUMNS = ("names", "scores", "logfoldchanges", "pvals", "pvals_adj")
ONE_DIRECTION = "the table is cut to one direction"
ONE_LIST = "only one list was given"


@dataclass(frozen=True)
class Contrast:
    """One group against another."""

    group: str
    versus: str
    #: Those of `COLUMNS` that the test gave.
    table: pd.DataFrame
    #: Why the table cannot show both directions, if it cannot.
    note: str = ""
    #: For plain gene lists, whose table has only `names`: 1 for each row of the up list, and -1 for the down list.
    given: np.ndarray | None = None

    def direction(self) -> np.ndarray:
        """The sign of each row's change. Scores come first: on centred data, fold changes mean nothing."""
        if self.given is not None:
            return self.given
        return np.sign(self.table["scores" if "scores" in self.table else "logfoldchanges"].fillna(0).to_numpy())

    def strongest_first(self) -> np.ndarray:
        """Rows by score, or else by p-value and then fold change."""
        if "scores" in self.table:
            return np.argsort(-np.abs(self.table["scores"].to_numpy()), kind="stable")
        pvals = self.table["pvals" if "pvals" in self.table else "pvals_adj"]
        return np.lexsort((-np.abs(self.table["logfoldchanges"].to_numpy()), pvals.to_numpy()))

    def passes(self, pval_cutoff: float | None, log2fc_min: float | None) -> np.ndarray:
        """Whether each row is a significant change. Without p-values, as from logistic regression, every row is."""
        passing = np.ones(len(self.table), dtype=bool)
        if pval_cutoff is not None and "pvals_adj" in self.table:
            passing &= self.table["pvals_adj"].to_numpy() < pval_cutoff
        if log2fc_min is not None:
            if "logfoldchanges" not in self.table or self.table["logfoldchanges"][passing].isna().any():
                raise ValueError(
                    f"`log2fc_min` needs fold changes, which {self.group!r} lacks: logistic regression gives none, and "
                    "scaled data gives NaN. Leave `log2fc_min` out, or run a test on log-normalised data."
                )
            passing &= np.abs(self.table["logfoldchanges"].to_numpy()) >= log2fc_min
        return passing


@dataclass(frozen=True)
class Experiment:
    """Contrasts that tested the same genes."""

    contrasts: list[Contrast]
    #: Indexed by the tested genes' names: the `symbol` to look up, and the `abundance`, NaN where unknown.
    tested: pd.DataFrame


@dataclass(frozen=True)
class Query:
    """Which rows of a table form its two lists."""

    pval_cutoff: float | None
    log2fc_min: float | None
    n_genes: int | None

    def __post_init__(self) -> None:
        if self.pval_cutoff is not None and self.pval_cutoff != 1:
            check_probability("pval_cutoff", self.pval_cutoff)
        if self.log2fc_min is not None and not (isinstance(self.log2fc_min, Real) and self.log2fc_min >= 0):
            raise ValueError(f"`log2fc_min` must be None or a number of 0 or more, not {self.log2fc_min!r}.")
        if self.n_genes is not None:
            check_count("n_genes", self.n_genes)

    def rows(self, contrast: Contrast, gene_of_row: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The up and the down rows. A gene with several rows counts by its strongest; plain lists stay whole."""
        if contrast.given is None:
            rows, limit = contrast.strongest_first(), self.n_genes
            rows = rows[contrast.passes(self.pval_cutoff, self.log2fc_min)[rows]]
        else:
            rows, limit = np.arange(len(gene_of_row)), None
        rows = rows[gene_of_row[rows] >= 0]
        rows = rows[np.sort(np.unique(gene_of_row[rows], return_index=True)[1])]
        direction = contrast.direction()[rows]
        return rows[direction > 0][:limit], rows[direction < 0][:limit]
