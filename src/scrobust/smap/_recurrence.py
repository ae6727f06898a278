"""How consistently a module's genes appear in independent lists, and how often chance does as well."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
from scipy.sparse import csr_array

from ._compendium import Events

#: A list's weight z, from the share v of its tested genes that it holds.
LIST_WEIGHTS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "log": lambda share: -np.log(share),
    "inverse": lambda share: 1 / share,
    "complement": lambda share: 1 - share,
    "equal": np.ones_like,
}

# The largest module of each size class but the last.
_SIZE_CLASSES = (1, 2, 3, 4, 10)
# Equal scores must count as ties in whichever order their terms were added.
_TIE = 1 - 1e-9


def ratio(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    """Divide, with 0 wherever there is nothing to divide by."""
    return np.divide(numerator, denominator, out=np.zeros(np.shape(numerator)), where=denominator > 0)


class Votes:
    """What each group of lists says of each gene."""

    def __init__(self, events: Events, list_weight: str) -> None:
        self._events = events
        z = LIST_WEIGHTS[list_weight](events.listed.sum(axis=0) / events.tested.sum(axis=0))
        in_group = np.eye(events.group.max() + 1)[events.group]
        weight = z * ratio(events.tested, (events.tested @ in_group)[:, events.group])
        self._by_group = (weight * events.listed) @ in_group
        self._possible = weight.sum(axis=1)

    def shares(self) -> np.ndarray:
        """G / T: the weighted share of the lists that tested a gene which also hold it."""
        return ratio(self._by_group.sum(axis=1), self._possible)

    def permuted_shares(self, n_permutations: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
        """G / T after shuffling the genes of each group of lists together.

        Genes trade places only with genes that the same lists tested. Otherwise a rarely tested gene, whose share is
        noisy, would be held to the null of a well-tested one.
        """
        blocks = []
        for group, votes in enumerate(self._by_group.T):
            patterns = np.packbits(self._events.tested[:, self._events.group == group], axis=1)
            pattern = np.unique(patterns, axis=0, return_inverse=True)[1].ravel()
            for voted in np.unique(pattern[votes > 0]):
                genes = np.flatnonzero(pattern == voted)
                blocks.append((genes, votes[genes][votes[genes] > 0]))
        for _ in range(n_permutations):
            total = np.zeros(len(self._possible))
            for genes, votes in blocks:
                total[rng.choice(genes, len(votes), replace=False)] += votes
            yield ratio(total, self._possible)


def recurrence(shares: np.ndarray, membership: csr_array, size: np.ndarray, q: float) -> np.ndarray:
    """R for each row of the modules-by-genes `membership`, of whose genes `size` were tested."""
    return ratio(membership @ shares**q, size)


def false_discovery_rate(observed: np.ndarray, permuted: Iterable[np.ndarray], size: np.ndarray) -> np.ndarray:
    """For each module, the lowest FDR of any cutoff that it passes, among modules of its size class."""
    size_class = np.searchsorted(_SIZE_CLASSES, size)
    classes = [np.flatnonzero(size_class == index) for index in np.unique(size_class)]
    classes = [modules[np.argsort(observed[modules])] for modules in classes]

    def count_reaching(scores: np.ndarray) -> np.ndarray:
        counts = np.empty(len(observed))
        for modules in classes:
            counts[modules] = len(modules) - np.searchsorted(np.sort(scores[modules]), observed[modules] * _TIE)
        return counts

    by_chance, n_permutations = np.zeros(len(observed)), 0
    for scores in permuted:
        by_chance += count_reaching(scores)
        n_permutations += 1
    fdr = np.minimum(by_chance / n_permutations / count_reaching(observed), 1)
    for modules in classes:
        fdr[modules] = np.minimum.accumulate(fdr[modules])
    return fdr
