"""The stemness step of `scrobust run`."""

import warnings
from typing import NamedTuple

import pandas as pd
from anndata import AnnData

import scrobust as sr

from .._arguments import listing
from .._input.expression.reader import choose_expression
from .._input.expression.source import Source
from .._store.stemness import text_labels
from .expression import Expression, matrices


def groups_column(adata: AnnData, key: str) -> str:
    """The column of `obs` whose names the tables of the result `key` use: in an audit, the audited one."""
    return adata.uns[key]["params"]["groupby"] or key


class StemnessStep(NamedTuple):
    """The score of each cell, and the Stemness Index of Wilcoxon's test of each cluster against the rest."""

    expression: Expression
    organism: str | None

    def check(self, adata: AnnData) -> None:
        """Refuse, before the clustering, what the test could not use."""
        self._tested(adata)

    def score(self, adata: AnnData, neighbors_key: str | None) -> bool:
        """Score the cells; False if their values allow no score, as scaled ones, which the index can still use."""
        try:
            sr.tl.stemness_score(
                adata, organism=self.organism, neighbors_key=neighbors_key, **self.expression.arguments
            )
        except ValueError as error:
            warnings.warn(f"The cells have no stemness score. {error}", stacklevel=1)
            return False
        return True

    def compare(self, adata: AnnData, key: str) -> bool:
        """Compare the groups of the result `key`; False if there are none to compare."""
        import scanpy as sc

        column = groups_column(adata, key)
        labels, given = text_labels(adata, column), adata.obs[column]
        sizes = pd.Series(labels).value_counts(sort=False)
        if (sizes > 1).sum() < 2:
            warnings.warn("There is one cluster, so there is no Stemness Index, which compares clusters.", stacklevel=1)
            return False
        where, test_key = self._tested(adata)._asdict(), f"rank_genes_groups_{key}"
        testable = "all" if (sizes > 1).all() else list(sizes.index[sizes > 1])
        adata.obs[column] = labels  # scanpy tests categories only, and an audited column may hold numbers
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", pd.errors.PerformanceWarning)  # scanpy's own, once for each group
            warnings.simplefilter("ignore", RuntimeWarning)  # likewise, from fold changes of scaled values
            sc.tl.rank_genes_groups(adata, column, groups=testable, method="wilcoxon", key_added=test_key, **where)
        adata.obs[column] = given
        symbols, seed = self.expression.gene_symbols, adata.uns[key]["params"]["rng"]
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Left out gene names")  # the score has said so
            sr.tl.stemness_index(adata, key=test_key, organism=self.organism, gene_symbols=symbols, rng=seed)
        return True

    def _tested(self, adata: AnnData) -> Source:
        """The matrix that markers are read from, which must not be counts."""
        arguments, found = self.expression.arguments, listing(matrices(adata))
        if (chosen := choose_expression(adata, arguments["layer"], arguments["use_raw"])) is None:
            raise KeyError(f"`--stemness` needs expression, and found none. Pass `--expression`; the file has {found}.")
        if chosen.unit == "counts":
            raise ValueError(
                f"`--stemness` needs log-normalised expression, and {chosen.source} looks like raw counts. "
                f"Normalise it, or pass `--expression`; the file has {found}."
            )
        return chosen.source
