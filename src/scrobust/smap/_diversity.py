"""How evenly a module's up-regulation is spread over stem cell types, and over its genes."""

import numpy as np
from scipy.sparse import csr_array
from scipy.special import entr

from ._compendium import Events
from ._recurrence import ratio


def _by_type(events: Events) -> tuple[np.ndarray, np.ndarray]:
    """`(genes, types)`: the share of the type's lists that hold the gene, and whether any tested it."""
    in_type = (events.cell_type[:, None] == np.unique(events.cell_type)).astype(float)
    n_tested = events.tested @ in_type
    return ratio(events.listed @ in_type, n_tested), n_tested > 0


def type_shares(events: Events, membership: csr_array) -> np.ndarray:
    """`(modules, types)`: the mean share of a module's genes that are up-regulated, with types in sorted order."""
    share, tested = _by_type(events)
    return ratio(membership @ share, membership @ tested)


def cell_diversity(events: Events, membership: csr_array) -> np.ndarray:
    """The entropy, in bits, of each module's up-regulation over stem cell types."""
    shares = type_shares(events, membership)
    return entr(ratio(shares, shares.sum(axis=1, keepdims=True))).sum(axis=1) / np.log(2)


def gene_diversity(events: Events, membership: csr_array) -> np.ndarray:
    """The entropy of each module's up-regulation over its tested genes, as a share of the highest possible."""
    share, tested = _by_type(events)
    use = ratio(share.sum(axis=1), tested.sum(axis=1))
    total = membership @ use
    entropy = ratio(membership @ entr(use) - entr(total), total)
    size = membership @ tested.any(axis=1)
    return ratio(entropy, np.log(np.maximum(size, 1))).clip(0, 1)
