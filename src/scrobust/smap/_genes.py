"""The genes that a reference knows, and the names that users have for them."""

import re
from collections.abc import Collection, Iterable, Mapping
from functools import cache, cached_property
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from .._arguments import listing
from ._archive import PACKAGED, read_parts

#: Per organism, the tables "symbols", "ids" and "aliases", each from a name to a gene, or to "" for none.
Synonyms = Mapping[str, Mapping[str, Mapping[str, str]]]

# An Ensembl id with a version, or an Entrez id that has passed through a float column.
_SUFFIXED_ID = re.compile(r"(ENS[A-Z]*G\d+|\d+)\.\d+")
_R_PREFIX = re.compile(r"^X(?=\d)")


def _fold(name: str) -> str:
    name = name.strip().upper()
    return match[1] if "." in name and (match := _SUFFIXED_ID.fullmatch(name)) else name


def _fold_all(names: Iterable[str]) -> list[str]:
    return [_fold(name) if "." in name else name.strip().upper() for name in names]


def _look_up(table: Mapping[str, str], name: str) -> str | None:
    """Try the name, and then what it was before R's `make.names` made HLA.DRA of HLA-DRA, or X7157 of 7157."""
    folded = _fold(name)
    return table[folded] if folded in table else table.get(_R_PREFIX.sub("", folded).replace(".", "-"))


class Genes:
    """The genes that could have been in a list, with their other names.

    :meth:`packaged` covers human and mouse. For another species, pass the names of its protein-coding genes.

    Parameters
    ----------
    symbols
        One name for each gene. Other names match it in any letter case.
    cycling
        The cell-cycle and ribosomal genes, which `si_noncycling` leaves out.
    synonyms
        For each organism, the dicts `"symbols"`, `"ids"` and `"aliases"`, each from a name to one of `symbols`.
        Ids and aliases are in upper case. An organism whose symbols all lead to `""` is recognised and refused.
    """

    def __init__(
        self, symbols: Iterable[str], *, cycling: Iterable[str] = (), synonyms: Synonyms | None = None
    ) -> None:
        if isinstance(symbols, str):
            raise TypeError(f"Expected a list of gene names, not the single string {symbols!r}.")
        names = list(dict.fromkeys(map(str, symbols)))
        #: The name of each gene, in the order of every array over genes.
        self.symbols = pd.Index(names, dtype=object)
        #: Whether each gene is a cell-cycle or ribosomal gene.
        self.cycling = self.symbols.isin(list(cycling))
        self._position = dict(zip(names, range(len(names)), strict=True))
        self._synonyms = synonyms or {"custom": {"symbols": dict(zip(names, names, strict=True))}}
        self._folded: dict[str, dict[str, str]] = {}

    @staticmethod
    @cache
    def packaged() -> "Genes":
        """Human protein-coding genes, also under their aliases, ids and one-to-one mouse orthologues."""
        return Genes(**read_parts(PACKAGED, "genes")[0])

    def __len__(self) -> int:
        return len(self.symbols)

    def __repr__(self) -> str:
        return f"Genes: {len(self):,}, with names for {listing(self.organisms)}"

    @cached_property
    def organisms(self) -> list[str]:
        """The organisms whose names can be translated."""
        return [name for name, tables in self._synonyms.items() if any(tables["symbols"].values())]

    def _official(self, organism: str) -> dict[str, str]:
        """Symbols and ids in upper case. Symbols that differ only in case lead to no gene."""
        if organism not in self._folded:
            tables = self._synonyms[organism]
            keys, genes = _fold_all(tables["symbols"]), tables["symbols"].values()
            symbols = dict(zip(keys, genes, strict=True))
            if len(symbols) < len(keys):
                symbols |= {key: "" for key, gene in zip(keys, genes, strict=True) if symbols[key] != gene}
            self._folded[organism] = {**tables.get("ids", {}), **symbols}
        return self._folded[organism]

    def _detect_organism(self, names: Collection[str]) -> str:
        """The organism that recognises most of `names`. Letter case only breaks a tie."""
        exact, folded = set(names), set(_fold_all(names))

        def fit(organism: str) -> tuple[int, ...]:
            tables, official = self._synonyms[organism], folded & self._official(organism).keys()
            n_aliases = len((folded - official) & tables.get("aliases", {}).keys())
            n_exact = len(exact & tables["symbols"].keys())
            return len(official) + n_aliases, organism in self.organisms, n_exact

        return max(self._synonyms, key=fit)

    def choose_organism(self, names: Collection[str], organism: str | None = None) -> str:
        """The organism that was asked for or is detected, provided that its names can be translated."""
        chosen = self._detect_organism(names) if organism is None else str(organism).lower()
        if chosen not in self.organisms:
            found = f"`organism` is {organism!r}" if organism else f"{listing(names, 5)} look like {chosen} genes"
            raise ValueError(
                f"{found}, but the reference knows only {listing(self.organisms)} names. Translate the genes to "
                "their orthologues, or build a reference for your species with `Compendium(..., genes=...)`."
            )
        return chosen

    def locate(self, names: Iterable[str], organism: str) -> np.ndarray:
        """Each name's position in :attr:`symbols`, or -1.

        An alias counts only if no other of `names` is its gene's symbol or id.
        """
        tables, official = self._synonyms[organism], self._official(organism)
        symbols, aliases = tables["symbols"], tables.get("aliases", {})
        names = list(names)
        genes = [symbols.get(name) or _look_up(official, name) for name in names]
        named = set(genes)
        for index, gene in enumerate(genes):
            if gene is None and (aliased := _look_up(aliases, names[index])) not in named:
                genes[index] = aliased
        return np.array([self._position.get(gene or "", -1) for gene in genes], dtype=np.intp)

    def translate(self, sets: Mapping[str, Collection[str]], organism: str | None = None) -> dict[str, list[str]]:
        """Gene sets of one organism under the names in :attr:`symbols`, without the genes that are unknown."""
        organism = self.choose_organism([name for names in sets.values() for name in names], organism)
        symbols = self.symbols.to_numpy()
        located = {name: np.unique(self.locate(names, organism)) for name, names in sets.items()}
        return {name: symbols[positions[positions >= 0]].tolist() for name, positions in located.items()}

    def of_organism(self, organism: str) -> list[str]:
        """The genes that exist in an organism."""
        return sorted(set(self._synonyms[organism]["symbols"].values()) - {""})

    def indicator(self, sets: Iterable[Collection[str]]) -> csr_array:
        """A sets-by-genes matrix of ones, from sets that are already translated."""
        sets = list(sets)
        columns = np.fromiter(map(self._position.__getitem__, chain.from_iterable(sets)), np.int32)
        starts = np.cumsum([0, *map(len, sets)], dtype=np.int32)
        return csr_array((np.ones(len(columns)), columns, starts), shape=(len(sets), len(self)))

    def to_dict(self) -> dict[str, Any]:
        """The constructor's arguments, as plain data."""
        cycling = self.symbols[self.cycling].tolist()
        return {"symbols": self.symbols.tolist(), "cycling": cycling, "synonyms": self._synonyms}
