"""The published gene lists that a reference learns from."""

import logging
from collections.abc import Iterable, Mapping
from copy import copy
from dataclasses import dataclass
from itertools import combinations
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import connected_components

from .._arguments import listing
from ._genes import Genes
from ._text import File, GeneSets, as_gene_sets, plain_spaces, read_table

logger = logging.getLogger(__name__)

DIRECTIONS = ("stem", "differentiated")
_REQUIRED = ("list_id", "direction", "stem_cell_type")


@dataclass(frozen=True)
class Events:
    """The lists of one direction as arrays."""

    #: `(genes, lists)`: whether the gene is in the list, and whether it was tested there.
    listed: np.ndarray
    tested: np.ndarray
    #: Each list's group, numbered from 0, and its stem cell type.
    group: np.ndarray
    cell_type: np.ndarray


class Compendium:
    """Lists of genes that are up-regulated in stem cells, and in their differentiated counterparts.

    Parameters
    ----------
    lists
        A GMT file, or a dict from each list's id to its genes.
    table
        A frame or a text table with a row for each list to use. It needs the columns `list_id`, `direction`
        (`"stem"` or `"differentiated"`) and `stem_cell_type`. Optional: `study`, which cross-validation holds out
        whole; `comparison_id`, which pairs a stem list with its differentiated list; `organism`, otherwise detected;
        and `group`, which puts lists with one name in one group whatever their overlap. Other columns are kept.
    tested
        The genes that each list's experiment measured, in the form of `lists`. For a list that is not named here,
        every gene of its organism.
    genes
        All genes that could have been listed. By default, human protein-coding genes, to which mouse genes are mapped
        one to one. For another species, the names of its protein-coding genes.
    """

    def __init__(
        self,
        lists: GeneSets,
        table: pd.DataFrame | File,
        *,
        tested: GeneSets | None = None,
        genes: Genes | Iterable[str] | None = None,
    ) -> None:
        #: The genes that lists are drawn from.
        self.genes = Genes.packaged() if genes is None else genes if isinstance(genes, Genes) else Genes(genes)
        #: One row per list, indexed by `list_id`.
        self.table = _checked_table(table)
        #: The genes of each list, as named in :attr:`genes`.
        self.lists: dict[str, list[str]] = {}
        self._untested: dict[str, list[str]] = {}
        given, measured = as_gene_sets(lists, "lists"), as_gene_sets(tested, "tested")
        if missing := [name for name in self.table.index if name not in given]:
            raise ValueError(f"The table names {listing(missing)}, but `lists` has only {listing(given)}.")
        if unknown := [name for name in measured if name not in given]:
            raise ValueError(f"`tested` names {listing(unknown)}, but `lists` has only {listing(given)}.")
        for name in self.table.index:
            self._add(name, given[name], measured.get(name))
        logger.info(
            "%d of the %d entries in %d lists are known genes",
            sum(map(len, self.lists.values())),
            sum(len(given[name]) for name in self.lists),
            len(self.lists),
        )

    def _add(self, name: str, listed: list[str], measured: list[str] | None) -> None:
        stated = self.table.at[name, "organism"] if "organism" in self.table and len(self.genes.organisms) > 1 else ""
        organism = self.genes.choose_organism(listed + (measured or []), stated or None)
        sets = self.genes.translate({"listed": listed, "tested": measured or []}, organism)
        if not sets["listed"] or len(sets["listed"]) < 0.25 * len(set(listed)):
            raise ValueError(
                f"Only {len(sets['listed'])} of the {len(listed)} names in the list {name!r} ({listing(listed, 5)}) "
                f"are known {organism} genes. Use symbols, Ensembl or Entrez ids; for another species, pass `genes`."
            )
        tested = {*sets["listed"], *(self.genes.of_organism(organism) if measured is None else sets["tested"])}
        if len(tested) == len(sets["listed"]):
            raise ValueError(
                f"The list {name!r} holds every gene that was tested, so it says nothing. "
                "`tested` and `genes` must include the genes that did not change."
            )
        self.lists[name] = sets["listed"]
        self._untested[name] = self.genes.symbols[~self.genes.symbols.isin(tested)].tolist()

    def __len__(self) -> int:
        return len(self.table)

    def __repr__(self) -> str:
        counts = " and ".join(f"{(self.table['direction'] == side).sum()} {side}" for side in DIRECTIONS)
        types, studies = self.table[["stem_cell_type", "study"]].nunique()
        return f"Compendium: {counts} lists, {types} stem cell types, {studies} studies"

    def subset(self, list_ids: Iterable[str]) -> Self:
        """A compendium of some of the lists."""
        subset = copy(self)
        subset.table = self.table.loc[list(list_ids)]
        subset.lists = {name: self.lists[name] for name in subset.table.index}
        subset._untested = {name: self._untested[name] for name in subset.table.index}
        return subset

    def listed(self) -> np.ndarray:
        """A genes-by-lists array: whether the gene is in the list."""
        return self.genes.indicator(self.lists.values()).T.toarray() > 0

    def tested(self) -> np.ndarray:
        """A genes-by-lists array: whether the list's experiment measured the gene."""
        return self.genes.indicator(self._untested.values()).T.toarray() == 0

    def groups(self, pvalue: float = 1e-50) -> pd.Series:
        """Number the groups of lists that share one vote.

        Lists of one direction and stem cell type are linked when their overlap, among the genes that both tested, has
        a hypergeometric P below `pvalue`. Lists that have a `group` in the table are linked by that name instead.
        """
        from scipy.stats import hypergeom

        listed, tested = self.listed(), self.tested()
        chosen = self.table["group"].tolist() if "group" in self.table else [""] * len(self)
        direction, cell_type = self.table["direction"].tolist(), self.table["stem_cell_type"].tolist()
        linked = np.zeros((len(self), len(self)), dtype=bool)
        for a, b in combinations(range(len(self)), 2):
            if direction[a] != direction[b]:
                continue
            if chosen[a] or chosen[b]:
                linked[a, b] = chosen[a] == chosen[b]
            elif cell_type[a] == cell_type[b]:
                both = tested[:, a] & tested[:, b]
                first, second = listed[both, a], listed[both, b]
                log_p = hypergeom.logsf((first & second).sum() - 1, both.sum(), first.sum(), second.sum())
                linked[a, b] = log_p < np.log(pvalue)
        return pd.Series(connected_components(linked, directed=False)[1], index=self.table.index, name="group")

    def events(self, direction: str, group_pvalue: float = 1e-50) -> Events:
        """The lists of one direction as arrays."""
        side = self.subset(self.table.index[self.table["direction"] == direction])
        cell_type = side.table["stem_cell_type"].to_numpy(dtype=object)
        if len(set(cell_type)) < 2:
            raise ValueError(
                f"Cell diversity needs {direction} lists of two stem cell types or more, "
                f"but there are lists for {listing(set(cell_type))}. Add lists of another type."
            )
        return Events(side.listed(), side.tested(), side.groups(group_pvalue).to_numpy(), cell_type)

    def to_dict(self) -> dict[str, Any]:
        """Everything but :attr:`genes`, as plain data."""
        return {"table": self.table.reset_index().to_dict("list"), "lists": self.lists, "untested": self._untested}

    @classmethod
    def from_dict(cls, data: Mapping[str, Any], genes: Genes) -> Self:
        """Reverse :meth:`to_dict`."""
        compendium = cls.__new__(cls)
        compendium.genes, compendium.table = genes, pd.DataFrame(data["table"]).set_index("list_id")
        compendium.lists, compendium._untested = data["lists"], data["untested"]
        return compendium


def _checked_table(source: pd.DataFrame | File) -> pd.DataFrame:
    """The table of lists as text, with its names and directions in one spelling."""
    if isinstance(source, pd.DataFrame):
        table, where = source.reset_index(drop=source.index.name is None or source.index.name in source), "`table`, row"
    else:
        table, where = read_table(source), f"{source}, line"
    table = table.astype(object).where(table.notna(), "").map(lambda value: plain_spaces(str(value)))
    table.columns = ["_".join(str(name).lower().split()) for name in table.columns]
    table = table.loc[(table != "").any(axis=1), table.columns != ""]
    if table.empty or table.columns.has_duplicates or not set(_REQUIRED) <= set(table.columns):
        raise ValueError(
            f"The table of lists needs a row for each list and one column each of {listing(_REQUIRED)}, "
            f"but it has {len(table)} rows and the columns {listing(table.columns, 20)}."
        )
    table["direction"] = table["direction"].str.lower()
    faults = {
        "`list_id` is empty or repeated": (table["list_id"] == "") | table["list_id"].duplicated(),
        f"`direction` must be one of {listing(DIRECTIONS)}": ~table["direction"].isin(DIRECTIONS),
        "`stem_cell_type` is empty": table["stem_cell_type"] == "",
    }
    for fault, rows in faults.items():
        if rows.any():
            row = rows.idxmax()
            raise ValueError(f"{where} {row}: {fault}; found {listing(table.loc[row, list(_REQUIRED)])}.")
    for column in ("comparison_id", "study"):
        fallback = table["list_id" if column == "comparison_id" else "comparison_id"]
        table[column] = table[column].where(table[column] != "", fallback) if column in table else fallback
    for column in table.columns.intersection(["stem_cell_type", "study", "comparison_id", "group"]):
        table[column] = table[column].groupby(table[column].str.lower()).transform("first")
    return table.set_index("list_id")
