"""Finding a user's genes in the reference, or saying why too few were found."""

import logging
import warnings

import numpy as np

from .._arguments import listing
from ._genes import Genes
from ._text import DATE

logger = logging.getLogger(__name__)


def locate_genes(symbols: list[str], genes: Genes, organism: str | None, minimum: int) -> tuple[str, np.ndarray]:
    """The organism, and each name's position in the reference or -1. `minimum` names and a tenth must be known."""
    chosen = genes.choose_organism(symbols, organism)
    position = genes.locate(symbols, chosen)
    n_mapped, needed = np.count_nonzero(position >= 0), min(minimum, len(genes) // 2)
    unknown = [symbols[at] for at in np.flatnonzero(position < 0)]
    if n_mapped < max(needed, 0.1 * min(len(symbols), len(genes))):
        raise ValueError(
            f"Only {n_mapped} of {len(symbols)} genes are {chosen} genes of the reference (not found: "
            f"{listing(unknown, 5)}). It takes {needed} or more, and a tenth of all. Use more genes; "
            "or check `organism`, and name a column of symbols, Ensembl or Entrez ids with `gene_symbols`."
        )
    if dates := list(filter(DATE.fullmatch, unknown)):
        warnings.warn(f"Left out gene names that a spreadsheet has turned into dates: {listing(dates)}.", stacklevel=5)
    logger.info("%d of %d genes are %s genes of the reference", n_mapped, len(symbols), chosen)
    return chosen, position
