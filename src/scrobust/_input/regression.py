"""Which cells a logistic regression from `rank_genes_groups` describes.

Its coefficients cannot be computed again cheaply, so they are held against the present groups' mean expression.
"""

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from .sparse_rows import sample_rows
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
    means = np.array([_sample(tested, group).mean(axis=0) for group in named])
    favoured = {group: named[np.argmax(means @ _coefficients(tested, tables[group]))] for group in named}
    if wrong := [group for group in named if favoured[group] != group and _coefficients(tested, tables[group]).any()]:
        raise tested.stale(wrong)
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
    if abs(gap) <= np.sqrt(own.var() + theirs.var()):  # the cells that it was fitted to lie well apart
        raise tested.stale([group])
    return Match({group: group}, REST if reference == REST and len(others) == 1 else other), np.sign(gap)


def _sample(tested: Tested, label: str) -> csr_array:
    return sample_rows(tested.matrix, np.flatnonzero(tested.cells(label)), _CELLS_PER_GROUP).astype(np.float64)


def _coefficients(tested: Tested, table: pd.DataFrame) -> np.ndarray:
    """The scores along the matrix's columns."""
    column, coefficients = tested.columns(table["names"]), np.zeros(len(tested.var_names))
    coefficients[column[column >= 0]] = table["scores"].to_numpy()[column >= 0]
    return coefficients
