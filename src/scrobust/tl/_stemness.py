"""The Stemness Index of differential expression results."""

import logging
import warnings
from collections.abc import Collection, Mapping
from typing import Any

import pandas as pd
from anndata import AnnData

from .._arguments import Seed, as_seed, check_count, check_key, listing
from .._input.contrasts.de_scanpy import read_rank_genes_groups
from .._input.contrasts.de_tables import read_tables
from .._store import stemness as store
from .._store.stemness import StemnessResult
from .._store.target import check_writable, target
from ..smap import Reference
from ..smap._contrasts import ONE_DIRECTION, Query
from ..smap._reference import as_reference
from ..smap._scoring import score_experiments
from ._group_scores import verdicts_of_groups

logger = logging.getLogger(__name__)


def stemness_index(
    data: AnnData | pd.DataFrame | Mapping[str, pd.DataFrame | Mapping[str, Collection[str]]],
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
    is no stem cell. So for an AnnData each group also gets the verdict on its cells under :func:`stemness_score`, which
    decides whether it is called stem-like. That score is reused if it is stored, and otherwise computed.

    Parameters
    ----------
    data
        An AnnData after :func:`scanpy.tl.rank_genes_groups`; a table from DESeq2, Seurat, presto, edgeR, limma or
        :func:`scanpy.get.rank_genes_groups_df`; a dict of such tables by name; or plain gene lists, as
        `{"name": {"up": [...], "down": [...]}}`, with either list or both.
    key
        Where the test's result is in `uns`.
    smap
        The reference. By default the packaged one, for human and mouse.
    organism
        `"human"` or `"mouse"`. By default it is detected from the gene names.
    gene_symbols
        A column of `var`, or of the table, with gene symbols, Ensembl ids or Entrez ids to use in place of the names.
    background
        All genes that were tested, named as in the table; needed for gene lists and for a filtered DataFrame. A
        Series of mean expression, as floats indexed by gene, is also what the random lists are matched on.
    pval_cutoff
        Genes are listed if their adjusted p-value is below this. Logistic regression has none, and ignores it.
    log2fc_min
        Genes are listed only if their absolute log2 fold change reaches this.
    n_genes
        The most genes in each list, taken by score from among those that the reference knows. Plain lists are whole.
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
    `obs[key_added + "_code"]`, `obs[key_added + "_run"]`
        The marks by which the result recognises its cells and groups later.
    """
    query, reference, seed = Query(pval_cutoff, log2fc_min, n_genes), as_reference(smap), as_seed(rng)
    check_count("n_random", n_random, minimum=20)
    check_key("key_added", key_added)
    test = None
    if isinstance(data, AnnData):
        check_writable(data, copy)
        store.check_free(data, key_added)
        test = read_rank_genes_groups(data, key, gene_symbols, background)
    experiments = read_tables(data, gene_symbols, background) if test is None else [test.experiment]

    organisms, tables = score_experiments(experiments, reference, query, organism, n_random, seed)
    groups = tables["groups"]
    params: dict[str, Any] = {
        "organism": ", ".join(organisms),
        "gene_symbols": gene_symbols,
        "n_random": n_random,
        "rng": seed,
    }
    verdicts: Mapping[str, Any] = store.UNSCORED
    if test is not None:
        verdicts, threshold = verdicts_of_groups(data, test, groups["group"], reference, gene_symbols, organisms[0])
        params |= {"key": key, "groupby": test.groupby, "threshold": threshold}
    result = StemnessResult(
        params=params | vars(query),
        reference={"name": reference.name, "version": reference.version},
        **tables | {"groups": groups.assign(**verdicts)},
    )
    if len(cut := groups["group"][groups["note"] == ONE_DIRECTION]):
        warnings.warn(
            f"The tables of {listing(cut)} are cut to one direction, so their SI rests on one list of the two. For the "
            "whole index, pass a table that is neither filtered nor truncated by `n_genes`.",
            stacklevel=2,
        )
    if test is None:
        return result

    adata = target(data, copy)
    store.write(adata, key_added, result, test.labels)
    logger.info("added uns[%r] and obs[%r]", key_added, store.si_column(key_added))
    return adata if copy else None
