"""Which cells a logistic regression from `rank_genes_groups` describes.

Its coefficients cannot be computed again cheaply, so they are held against the cells of the present groups.
"""

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.special import softmax

from ..expression.sparse_rows import sample_rows
from .tested_groups import REST, Match, Tested

OTHER_TESTED = "the other tested groups"
_CELLS_PER_GROUP = 1000


def match_regression(tested: Tested, tables: dict[str, pd.DataFrame], reference: str) -> tuple[Match, float]:
    """The groups and what they were compared with, and the sign that makes the scores favour them."""
    present = list(tested.labels.categories)
    if len(tables) == 1:
        return _match_pair(tested, *next(iter(tables.items())), reference)
    named, untested = [group for group in tables if group in present], set(present) - set(tables)
    if not named or (untested and len(named) < len(tables)):
        raise tested.stale([group for group in tables if group not in present])
    samples = [_sample(tested, group) for group in named]
    coefficients = np.column_stack([_coefficients(tested, tables[group]) for group in named])
    logits = [sample @ coefficients for sample in samples]
    favoured = np.argmax([each.mean(axis=0) for each in logits], axis=0)
    if wrong := [group for at, group in enumerate(named) if favoured[at] != at and coefficients[:, at].any()]:
        raise tested.stale(wrong)
    if all(_is_whole(tested, tables[group]) for group in named) and _fits_other_labels(logits):
        raise tested.stale(named)
    return Match({group: group for group in tables}, OTHER_TESTED if untested else REST), 1


def _match_pair(tested: Tested, group: str, table: pd.DataFrame, reference: str) -> tuple[Match, float]:
    """The one column of a regression of two groups is filed under the first, but favours the later category.

    After `groups=[first, second]`, nothing records the second. It is the group whose difference the scores follow.
    """
    others = [label for label in tested.labels.categories if label != group]
    if group not in tested.labels.categories or not others:
        raise tested.stale([group])
    coefficients, inside = _coefficients(tested, table), _sample(tested, group)
    used, mean = coefficients != 0, inside.mean(axis=0)
    if not used.any():
        raise tested.stale([group])

    def agreement(label: str) -> float:
        difference = (mean - _sample(tested, label).mean(axis=0))[used]
        return abs(difference @ coefficients[used]) / max(np.linalg.norm(difference), 1e-12)

    other = reference if reference in others else max(others, key=agreement)
    own, theirs = inside @ coefficients, _sample(tested, other) @ coefficients
    gap = own.mean() - theirs.mean()
    logits = [np.outer(each, [np.sign(gap), 0]) for each in (own, theirs)]
    if abs(gap) <= np.sqrt(own.var() + theirs.var()) or (_is_whole(tested, table) and _fits_other_labels(logits)):
        raise tested.stale([group])
    return Match({group: group}, REST if reference == REST and len(others) == 1 else other), np.sign(gap)


def _is_whole(tested: Tested, table: pd.DataFrame) -> bool:
    return len(table) == len(tested.var_names) and bool((tested.columns(table["names"]) >= 0).all())


def _fits_other_labels(logits: list[np.ndarray]) -> bool:
    """Whether the cells' groups surprise the model, which is never so for the labels that it was fitted to.

    Each array holds the logits of one group's cells.
    """
    sizes, stacked = np.array(list(map(len, logits))), np.vstack(logits)
    for _ in range(50):  # the intercepts were not stored
        chance = softmax(stacked, axis=1)
        stacked = stacked + np.log(sizes / np.maximum(chance.sum(axis=0), 1e-9))
    own = stacked[np.arange(len(stacked)), np.repeat(np.arange(len(sizes)), sizes)]
    surprise = (chance * stacked).sum(axis=1) - own
    return surprise.mean() > 2 * surprise.std() / np.sqrt(len(surprise)) + 1e-3


def _sample(tested: Tested, label: str) -> csr_array:
    return sample_rows(tested.matrix, np.flatnonzero(tested.cells(label)), _CELLS_PER_GROUP).astype(np.float64)


def _coefficients(tested: Tested, table: pd.DataFrame) -> np.ndarray:
    """The scores along the matrix's columns."""
    column, coefficients = tested.columns(table["names"]), np.zeros(len(tested.var_names))
    coefficients[column[column >= 0]] = table["scores"].to_numpy()[column >= 0]
    return coefficients
