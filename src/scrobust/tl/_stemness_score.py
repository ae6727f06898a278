"""The stemness score of each cell."""

import logging
import numbers
import warnings

import numpy as np
import pandas as pd
from anndata import AnnData

from .._arguments import check_key
from .._input.expression.graph import stored_links
from .._input.expression.scored import choose_scorable, possible_batches
from .._input.expression.source import requested_sources
from .._store import stemness_score as store
from .._store.target import check_writable, target
from ..smap import Reference
from ..smap._cells import MOLECULES, score_cells
from ..smap._reference import as_reference, as_threshold
from ..smap._verdict import call_cells

logger = logging.getLogger(__name__)


def stemness_score(
    adata: AnnData,
    *,
    layer: str | None = None,
    use_raw: bool | None = None,
    log_base: float | None = None,
    gene_symbols: str | None = None,
    organism: str | None = None,
    smap: Reference | None = None,
    threshold: float | None = None,
    neighbors_key: str | None = None,
    key_added: str = store.DEFAULT_KEY,
    copy: bool = False,
) -> AnnData | None:
    r"""Score how stem-like each cell is, on one scale for all data sets.

    A gene's weight :math:`w_g` is the share of the published lists holding it that come from stem and progenitor
    cells. With :math:`p_g` the chance of finding the gene among 30 molecules of the cell,

    .. math::

        \text{score} = \frac{\sum_g p_g w_g / 30 - w_0}{w_1 - w_0}

    where :math:`w_0` and :math:`w_1` are the mean weights in differentiated and in stem lists. Cell-cycle, ribosomal
    and mitochondrial genes are left out, and scores are averaged over mutual neighbours. It needs no clusters, no test
    and no graph. Mature cells score below 0.2 in blood and brain and up to 0.28 in stroma and epithelia, tissue
    progenitors 0.3 to 0.5, and embryonic stem cells 0.55.

    Parameters
    ----------
    adata
        Counts, normalised or log-normalised values of a whole transcriptome; they give the same result. Scaled values
        and values of unknown unit are refused. On a gene panel or on variable genes only, no cell is called, and the
        order of related cells can be wrong.
    layer
        The layer that holds the values.
    use_raw
        Whether to read `raw`. By default it is read if it can be scored, and otherwise `X` is.
    log_base
        The base to which the values were logged after adding 1, such as 2 or `np.e`. It is needed only where neither
        the values nor `uns["log1p"]` show it, as in logs of FPKM.
    gene_symbols
        A column of `var` with gene symbols, Ensembl ids or Entrez ids to use in place of the names.
    organism
        `"human"` or `"mouse"`. By default it is detected from the gene names.
    smap
        The reference. By default the packaged one, for human and mouse.
    threshold
        The score from which a cell is stem-like. By default the reference's, which is 0.28 for the packaged one.
    neighbors_key
        The graph to average over, as given to :func:`scanpy.pp.neighbors` as `key_added`. By default, scanpy's default
        graph if it was built on expression, and otherwise one that is made for the purpose and not stored.
    key_added
        Where to store the result.
    copy
        Whether to work on a copy, and return it.

    Returns
    -------
    `None`, or the copy if `copy=True`, with these fields set:

    `obs[key_added]` : float
        The score. It is NaN for a cell with 30 molecules or fewer in the genes that count, and for one whose
        genes a join of data sets mostly filled with zeros.
    `obs["stem_like"]` : bool
        Whether it reaches the threshold. Under another key, the column is `key_added + "_stem_like"`.
    `obs[key_added + "_check"]` : int
        A checksum of these two, by which a later call tells them from columns of your own.
    `uns[key_added]` : dict
        The settings, the genes' weights, and `proliferation_r2`: the share of the score's variance among these cells
        that their expression of cell-division genes explains.
    """
    check_writable(adata, copy)
    check_key("key_added", key_added)
    store.check_free(adata, key_added)
    reference, sources = as_reference(smap), requested_sources(adata, layer, use_raw)
    threshold = as_threshold(reference.threshold if threshold is None else threshold)
    if log_base is not None and not (isinstance(log_base, numbers.Real) and 1 < log_base < np.inf):
        raise ValueError(f"`log_base` must be a number above 1, such as 2, `np.e` or 10, not {log_base!r}.")
    links = stored_links(adata, neighbors_key)
    expression = choose_scorable(adata, sources, reference, gene_symbols, organism, log_base and np.log(log_base))

    weights = expression.weights
    score, proliferation_r2, is_whole, n_filled = score_cells(
        expression.cells, weights, expression.coverage, links, possible_batches(adata)
    )
    stem_like, note = call_cells(score, threshold, is_whole)
    if not is_whole:
        warnings.warn(
            f"The genes measured in {expression.source} are a panel or a subset, so the score's scale does not hold, "
            "no cell is called stem-like, and related cells can come in the wrong order. Pass all genes.",
            stacklevel=2,
        )
    elif threshold is None:
        warnings.warn(
            f"The reference {reference.name!r} has no threshold, so no cell is called stem-like. "
            "Find the score that parts known stem cells from mature ones, and pass it as `threshold`.",
            stacklevel=2,
        )
    if n_filled:
        warnings.warn(
            f"{n_filled:,} cells have no score, since most of their genes are zeros, as an outer join of data sets "
            "leaves them. Score those cells with all their genes.",
            stacklevel=2,
        )
    if n_unscored := np.isnan(score).sum() - n_filled:
        warnings.warn(f"{n_unscored:,} cells have {MOLECULES} molecules or fewer, and no score.", stacklevel=2)

    settings = {"gene_symbols": gene_symbols, "organism": expression.organism, "neighbors_key": neighbors_key}
    genes = pd.DataFrame({"names": expression.names, "gene": weights.gene, "weight": weights.stem_share})
    result = store.ScoreResult(
        params=expression.source._asdict() | settings | {"threshold": threshold, "log_base": log_base},
        reference=store.describe(reference),
        note=note,
        proliferation_r2=proliferation_r2,
        anchors=np.array(weights.anchors),
        genes=genes[weights.counted].reset_index(drop=True),
    )
    adata = target(adata, copy)
    store.write(adata, key_added, result, score, stem_like)
    logger.info(
        "scored %s: %d of %d cells are stem-like, and cell division explains %.0f%% of the score's variance",
        *(expression.source, stem_like.sum(), adata.n_obs, 100 * proliferation_r2),
    )
    return adata if copy else None
