"""Which of the present labels are the groups that `rank_genes_groups` compared.

scanpy stores only the names of its groups, and a name can come to mean other cells. So a group is recognised by
computing some of its statistics again.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csc_array, csr_array, vstack

from ..._arguments import listing
from ..clusters.chunks import dense_chunks
from ..expression.sparse_rows import map_chunks

REST = "rest"
_PROBES = 3
# scanpy adds 1e-9 to each mean, so a fold change beyond this says that no cell of one side has the gene.
_ABSENT_LOG2FC = 18
# That a group's cells still lack the genes that they lacked shows that they are the same cells only if over this share
# of the other cells have one of those genes. Otherwise any cells would pass.
_MIN_SHARE_WITH_GENES = 0.05


class Match(NamedTuple):
    """The present name of each tested group, and of what they were compared with."""

    names: dict[str, str]
    versus: str


@dataclass(frozen=True)
class Tested:
    """The matrix that was tested, and its cells' present labels as text."""

    matrix: Any
    var_names: pd.Index
    labels: pd.Categorical
    groupby: str
    #: The natural log of the base to which scanpy takes the values to be logged.
    log_base: float

    def columns(self, names: pd.Series) -> np.ndarray:
        """Each name's column, or -1 if it has none or several."""
        unique = np.flatnonzero(~self.var_names.duplicated(keep=False))
        return np.append(unique, -1)[self.var_names[unique].get_indexer(names)]

    def cells(self, label: str) -> np.ndarray:
        return self.labels.codes == (self.labels.categories.get_loc(label) if label in self.labels.categories else -2)

    def others(self, label: str, versus: str) -> np.ndarray:
        return ~self.cells(label) if versus == REST else self.cells(versus)

    def stale(self, groups: list[str]) -> ValueError:
        return ValueError(
            f"The test's groups {listing(groups)} are no longer the cells that `obs[{self.groupby!r}]` gives those "
            "names: labels, cells or values have changed since. Run `sc.tl.rank_genes_groups` again. To score the old "
            "test apart from the cells, pass `sc.get.rank_genes_groups_df(adata, None)`."
        )


def match_groups(tested: Tested, tables: dict[str, pd.DataFrame], reference: str) -> Match:
    """Recognise the groups of a test with p-values, under their own names or new ones, or refuse it."""
    probes = _Probes(tested, tables)
    present = list(tested.labels.categories)
    untested = [label for label in present if label not in tables]
    # `rename_categories` renames the groups in a stored test, but not its reference.
    for versus in [REST] if reference == REST else sorted(untested, key=lambda label: label != reference):
        names = probes.present_names(versus, [label for label in untested if label != versus])
        if names is not None:
            return Match(names, versus)

    named = [group for group in tables if group in present]
    changed = [group for group in named if not probes.reproduces(group, group, reference)]
    # Dropping cells changes every group's rest, so if most are as they were, labels changed instead.
    may_be_subset = (
        named and (reference != REST or len(changed) > len(named) / 2) and (len(named) == len(tables) or not untested)
    )
    if may_be_subset and _absent_genes_agree(tested, {group: tables[group] for group in named}, reference):
        return Match({group: group for group in tables}, reference)
    raise tested.stale(changed or [group for group in tables if group not in present] or [reference])


class _Probes:
    """Each group's first and last few genes, with their stored statistics and their present values."""

    def __init__(self, tested: Tested, tables: dict[str, pd.DataFrame]) -> None:
        self._tested, self._rows = tested, {}
        for group, table in tables.items():
            column = tested.columns(table["names"])
            rows = np.flatnonzero(column >= 0)
            rows = np.unique(np.r_[rows[:_PROBES], rows[-_PROBES:]])  # a later clipping spares one end or the other
            self._rows[group] = {name: table[name].to_numpy()[rows] for name in table} | {"column": column[rows]}
        self._columns = np.unique(np.concatenate([rows["column"] for rows in self._rows.values()]))
        if len(self._columns):
            chunks = dense_chunks(tested.matrix, np.arange(len(tested.labels)), self._columns)
            self._values = csc_array(vstack([csr_array(chunk) for _, chunk in chunks]))

    def present_names(self, versus: str, spare: list[str]) -> dict[str, str] | None:
        """Each group's label, if all are found: its own name, or one of the `spare` labels if that name is gone."""
        names: dict[str, str] = {}
        present = self._tested.labels.categories
        for group in self._rows:
            candidates = [group] if group in present else [label for label in spare if label not in names.values()]
            label = next((label for label in candidates if self.reproduces(group, label, versus)), None)
            if label is None and candidates:
                return None
            names[group] = group if label is None else label  # its cells were dropped
        return names if present.isin(names.values()).any() else None

    def reproduces(self, group: str, label: str, versus: str) -> bool:
        """Whether the cells with `label` give the statistics of `group`. With no gene left, its name must do."""
        stored = self._rows[group]
        if not len(stored["column"]):
            return group == label
        values = self._values[:, np.searchsorted(self._columns, stored["column"])].toarray().astype(np.float64)
        inside, outside = values[self._tested.cells(label)], values[self._tested.others(label, versus)]
        if min(len(inside), len(outside)) < 2:
            return False
        with np.errstate(all="ignore"):
            return any(
                name in stored and np.isclose(again, stored[name], rtol=2e-4, atol=1e-4).mean() >= 0.5
                for name, again in _statistics(inside, outside, self._tested.log_base)
            )


def _statistics(inside: np.ndarray, outside: np.ndarray, log_base: float) -> Iterator[tuple[str, np.ndarray]]:
    """What each of scanpy's methods would store, the cheapest first. Scores also survive a later scaling."""
    n, m = len(inside), len(outside)
    means = inside.mean(axis=0), outside.mean(axis=0)
    for up, down in (
        np.expm1(np.multiply(means, log_base)),
        [np.expm1(x * log_base).mean(0) for x in (inside, outside)],
    ):
        yield "logfoldchanges", np.log2((up + 1e-9) / (down + 1e-9))
    for size in (m, n):  # the second overestimates the variance
        yield "scores", (means[0] - means[1]) / np.sqrt(inside.var(0, ddof=1) / n + outside.var(0, ddof=1) / size)

    from scipy.stats import rankdata

    ranks = rankdata(np.vstack([inside, outside]), axis=0)
    excess = ranks[:n].sum(axis=0) - n * (n + m + 1) / 2
    yield "scores", excess / np.sqrt(n * m * (n + m + 1) / 12)
    yield "scores", excess / np.sqrt(n * m / (n + m) * ranks.var(axis=0, ddof=1))  # corrected for ties


def _absent_genes_agree(tested: Tested, tables: dict[str, pd.DataFrame], versus: str) -> bool:
    """Whether every cell still lacks the genes that no cell of its side had, which stays true in any subset."""
    absent = np.zeros((len(tested.var_names), len(tables), 2), np.float32)
    for index, table in enumerate(tables.values()):
        column, change = tested.columns(table["names"]), np.asarray(table.get("logfoldchanges", np.nan))
        for side, sign in enumerate((-1, 1)):
            absent[column[(column >= 0) & (sign * change > _ABSENT_LOG2FC)], index, side] = 1
    weights = csr_array(absent.reshape(len(absent), -1))
    chunks = map_chunks(partial(_has_any, weights), tested.matrix, np.arange(len(tested.labels)))
    has_any = np.concatenate(list(chunks))
    for index, group in enumerate(tables):
        inside, (lacked_inside, lacked_outside) = tested.cells(group), has_any[:, 2 * index : 2 * index + 2].T
        contradicts = lacked_inside[inside].any() or lacked_outside[tested.others(group, versus)].any()
        if contradicts or lacked_inside.sum() <= _MIN_SHARE_WITH_GENES * np.count_nonzero(~inside):
            return False
    return True


def _has_any(genes: csr_array, chunk: csr_array) -> np.ndarray:
    """Whether each cell expresses any gene of each set. `genes` marks a set in each column."""
    return (abs(chunk) @ genes).toarray() > 0
