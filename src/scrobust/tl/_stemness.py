"""The Stemness Index of differential expression results."""

import logging
import warnings
from collections.abc import Collection, Mapping
from numbers import Real

import pandas as pd
from anndata import AnnData

from .._arguments import Seed, as_seed, check_count, check_key, check_probability, listing
from .._input.contrasts import ONE_DIRECTION
from .._input.de_scanpy import read_params, read_rank_genes_groups
from .._input.de_tables import read_tables
from .._store import stemness as store
from .._store.stemness import StemnessResult
from .._store.target import check_writable, target
from ..smap import Reference
from ._stemness_scoring import Query, Scoring

logger = logging.getLogger(__name__)


def stemness_index(
    data: AnnData | pd.DataFrame | Mapping[str, pd.DataFrame],
    *,
    key: str = "rank_genes_groups",
    smap: Reference | None = None,
    organism: str | None = None,
    gene_symbols: str | None = None,
    background: Collection[str] | None = None,
    pval_cutoff: float | None = 0.05,
    log2fc_min: float | None = None,
    n_genes: int | None = 500,
    n_random: int = 1000,
    rng: Seed = 0,
    key_added: str = "stemness",
    copy: bool = False,
) -> AnnData | StemnessResult | None:
    r"""Score how much more stem-like each group is than what it was compared with (Koeva et al. 2011).

    A group's up-regulated genes :math:`Q^+` and down-regulated genes :math:`Q^-` are compared with gene modules that
    recur in stem cells (on) and in differentiated cells (off):

    .. math::

        SO(Q) = \sum_{M \in \text{on}} w_M \log_2\left(1 + \frac{|M \cap Q| / |M|}{|Q| / N}\right), \quad
        SE(Q) = \frac{SO(Q) - DO(Q)}{2}, \quad SI = SE(Q^+) - SE(Q^-)

    :math:`N` is the number of tested genes, :math:`w_M` is proportional to the module's cell diversity, and
    :math:`DO` is :math:`SO` over the off modules. The index is relative: some group scores highest even where there
    is no stem cell. Dividing cells score high whatever their potency, so read `si_noncycling` beside `si`.

    Parameters
    ----------
    data
        An AnnData after :func:`scanpy.tl.rank_genes_groups`; a table from PyDESeq2, Seurat, edgeR, limma or
        :func:`scanpy.get.rank_genes_groups_df`; or a dict of such tables by name.
    key
        Where the test's result is in `uns`.
    smap
        The reference. By default the packaged one, for human and mouse.
    organism
        `"human"` or `"mouse"`. By default it is detected from the gene names.
    gene_symbols
        A column of `var`, or of the table, with gene symbols, Ensembl ids or Entrez ids to use in place of the names.
    background
        All genes that were tested, named as in the table; needed when a DataFrame has been filtered. A Series of mean
        expression, as floats indexed by gene, also lets the random lists be matched on expression.
    pval_cutoff
        Genes are listed if their adjusted p-value is below this. Logistic regression has none, and ignores it.
    log2fc_min
        Genes are listed only if their absolute log2 fold change reaches this.
    n_genes
        The most genes in each list, taken by score from among those that the reference knows.
    n_random
        Pairs of random lists behind `z` and `pval`, which is never below `1 / (n_random + 1)`.
    rng
        The seed of the random lists.
    key_added
        Where to store the result.
    copy
        Whether to work on a copy of an AnnData, and return it.

    Returns
    -------
    For tables, a :class:`StemnessResult`, which the getters and plots accept in place of an AnnData. For an AnnData,
    `None`, or the copy if `copy=True`, with these fields set:

    `uns[key_added]` : dict
        The settings and the tables that :func:`scrobust.get.stemness_df` and its siblings read.
    `obs[key_added + "_group"]` : float
        The SI of each cell's group. It is not a score of the cell.
    """
    query = _checked_query(pval_cutoff, log2fc_min, n_genes)
    check_count("n_random", n_random, minimum=20)
    check_key("key_added", key_added)
    if not isinstance(smap, Reference | None):
        raise TypeError(f"`smap` must be a Reference, such as `sr.smap.Reference.load(path)`, not {smap!r}.")
    seed, test = as_seed(rng), {}
    if isinstance(data, AnnData):
        check_writable(data, copy)
        store.check_free(data, key_added)
        test = {"key": key, "groupby": read_params(data, key)["groupby"]}
        experiments = [read_rank_genes_groups(data, key, gene_symbols, background)]
    else:
        experiments = read_tables(data, gene_symbols, background)

    reference = Reference.packaged() if smap is None else smap
    scoring = Scoring(reference, query, n_random, seed)
    for experiment in experiments:
        scoring.add(experiment, organism)
    used = {"organism": ", ".join(sorted(scoring.organisms)), "gene_symbols": gene_symbols, "n_random": n_random}
    result = StemnessResult(
        params=test | used | vars(query) | {"rng": seed},
        reference={"name": reference.name, "version": reference.version},
        **scoring.tables(),
    )
    _warn_of_gaps(data, result)
    if not isinstance(data, AnnData):
        return result

    adata = target(data, copy)
    store.write(adata, key_added, result)
    logger.info("added uns[%r] and obs[%r]", key_added, store.obs_key(key_added))
    return adata if copy else None


def _warn_of_gaps(data: object, result: StemnessResult) -> None:
    groups, groupby = result.groups["group"], result.params.get("groupby")
    if len(cut := groups[result.groups["note"] == ONE_DIRECTION]):
        warnings.warn(
            f"The tables of {listing(cut)} are cut to one direction, so their SI rests on one list of the two. For the "
            "whole index, pass a table that is neither filtered nor truncated by `n_genes`.",
            stacklevel=3,
        )
    if isinstance(data, AnnData) and groupby in data.obs:
        labels = set(map(str, pd.unique(data.obs[groupby])))
        if labels - set(groups) and (absent := [group for group in groups if group not in labels]):
            warnings.warn(
                f"The test's groups {listing(absent)} are not in `obs[{groupby!r}]`, so no cell gets their SI. "
                "If they were renamed, run `sc.tl.rank_genes_groups` again.",
                stacklevel=3,
            )


def _checked_query(pval_cutoff: float | None, log2fc_min: float | None, n_genes: int | None) -> Query:
    if pval_cutoff is not None and pval_cutoff != 1:
        check_probability("pval_cutoff", pval_cutoff)
    if log2fc_min is not None and not (isinstance(log2fc_min, Real) and log2fc_min >= 0):
        raise ValueError(f"`log2fc_min` must be None or a number of 0 or more, not {log2fc_min!r}.")
    if n_genes is not None:
        check_count("n_genes", n_genes)
    return Query(pval_cutoff, log2fc_min, n_genes)
