"""Differential expression results in one form, whichever tool made them."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from .._arguments import listing

COLUMNS = ("names", "scores", "logfoldchanges", "pvals", "pvals_adj")
ONE_DIRECTION = "the table is cut to one direction"


@dataclass(frozen=True)
class Contrast:
    """One group against another."""

    group: str
    versus: str
    #: Those of `COLUMNS` that the test gave.
    table: pd.DataFrame
    #: Why the table cannot show both directions, if it cannot.
    note: str = ""

    def direction(self) -> np.ndarray:
        """The sign of each row's change. Scores come first: on centred data, fold changes mean nothing."""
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
    #: Indexed by the tested genes' names: the `symbol` to look up, and the expression `level`, NaN where unknown.
    tested: pd.DataFrame


def as_names(names: Iterable[object]) -> pd.Index:
    return pd.Index([str(name) for name in np.asarray(names, dtype=object)], dtype=object)


def tested_genes(names: pd.Index, level: pd.Series | None, symbols: pd.Series | None = None) -> pd.DataFrame:
    """The frame for `Experiment.tested`. A gene without a symbol is looked up by its name."""
    names = names.unique()
    tested = pd.DataFrame({"symbol": pd.Series(names, index=names, dtype=object), "level": np.nan})
    if symbols is not None:
        known = symbols[symbols.notna() & (symbols != "")].astype(object).map(str)
        tested["symbol"] = known[~known.index.duplicated()].reindex(names).where(lambda s: s.notna(), tested["symbol"])
    if level is not None:
        tested["level"] = level.groupby(level=0, sort=False).max().reindex(names).astype(float)
    return tested


def read_background(background: Collection[str], reported: pd.Index) -> tuple[pd.Index, pd.Series | None]:
    """The names in `background`, and their expression levels if it is a Series of floats indexed by gene."""
    if isinstance(background, str | pd.DataFrame) or not isinstance(background, Collection):
        raise TypeError(f"`background` must be a list of gene names, not {type(background).__name__}.")
    level = None
    if isinstance(background, pd.Series) and background.dtype.kind == "f":
        level = background.set_axis(as_names(background.index))
    names = as_names(list(background)) if level is None else level.index
    if len(reported) and not reported.isin(names).any():
        raise ValueError(
            f"`background` ({listing(names, 3)}) has none of the table's genes ({listing(reported, 3)}). "
            "Name the genes in the same way in both."
        )
    return names, level
