"""The candidate modules: homolog families and functional gene sets."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from os import PathLike
from typing import Self

import pandas as pd

from .._arguments import check_probability, listing
from ._genes import Genes
from ._homologs import find_families
from ._text import File, GeneSets, as_gene_sets, read_hits


def _family_name(genes: Collection[str]) -> str:
    first = "/".join(sorted(genes)[:3])
    return first if len(genes) <= 3 else f"{first} +{len(genes) - 3}"


class Modules:
    """Sets of related genes that are tested for recurrence.

    When a reference is built, redundant functional sets are dropped and each gene outside the families becomes a
    module of its own.

    Parameters
    ----------
    homologs
        Gene families: a GMT file, a dict from name to genes, or a list of families, which are named after their genes.
    functional
        Pathways and complexes: a GMT file, or a dict from name to genes.
    """

    def __init__(self, homologs: GeneSets | list[list[str]] | None = None, functional: GeneSets | None = None) -> None:
        if isinstance(homologs, list):
            homologs = {_family_name(genes): genes for genes in homologs}
        #: The genes of each family.
        self.homologs = as_gene_sets(homologs, "homologs")
        #: The genes of each functional set.
        self.functional = as_gene_sets(functional, "functional")
        if shared := sorted(self.homologs.keys() & self.functional.keys()):
            raise ValueError(f"Both `homologs` and `functional` have sets named {listing(shared)}. Rename one side.")

    @classmethod
    def from_hits(
        cls,
        hits: pd.DataFrame | File,
        functional: GeneSets | None = None,
        *,
        protein_to_gene: Mapping[str, str] | None = None,
        evalue: float = 1e-70,
        lone_evalue: float = 1e-10,
        coverage: float = 0.5,
    ) -> Self:
        """Find gene families in an all-against-all BLAST or DIAMOND search.

        Parameters
        ----------
        hits
            A file or frame of hits; see :func:`read_hits`.
        functional
            Functional sets to go with the families.
        protein_to_gene
            The gene of each protein. Proteins that it omits are left out. By default, each protein is a gene.
        evalue
            Genes whose best hit is below this are linked.
        lone_evalue
            A gene with no such link joins its best match below this.
        coverage
            The share of the longer protein that either kind of hit must align.
        """
        for name, value in {"evalue": evalue, "lone_evalue": lone_evalue, "coverage": coverage}.items():
            check_probability(name, value)
        table = read_hits(hits) if isinstance(hits, str | PathLike) else hits
        return cls(find_families(table, protein_to_gene, evalue, lone_evalue, coverage), functional)

    def __repr__(self) -> str:
        return f"Modules: {len(self.homologs):,} homolog families, {len(self.functional):,} functional sets"

    def translate(self, genes: Genes) -> Self:
        """The modules under the names in `genes`, without those that keep fewer than two genes."""
        kinds = []
        for kind, sets in {"homologs": self.homologs, "functional": self.functional}.items():
            translated = genes.translate(sets)
            if sets and not any(translated.values()):
                raise ValueError(
                    f"No gene in `{kind}` ({listing(next(iter(sets.values())), 3)}) is among the compendium's "
                    f"({listing(genes.symbols, 3)}). If these are proteins, pass `protein_to_gene`."
                )
            kinds.append({name: members for name, members in translated.items() if len(members) > 1})
        return type(self)(*kinds)

    def without_redundancy(self, overlap: float = 0.25, family_share: float = 0.5) -> Self:
        """Drop the functional sets that repeat a smaller set or a family.

        From the smallest up, a set goes if `overlap` or more of its genes are in one set that was kept, or more than
        `family_share` of them are in one family.
        """
        families_of: dict[str, list[str]] = defaultdict(list)
        for name, genes in self.homologs.items():
            for gene in set(genes):
                families_of[gene].append(name)
        kept_sets_of: dict[str, list[str]] = defaultdict(list)
        kept = {}
        for name in sorted(self.functional, key=lambda name: (len(set(self.functional[name])), name)):
            members = set(self.functional[name])
            if _largest_overlap(members, kept_sets_of) < overlap * len(members) and _largest_overlap(
                members, families_of
            ) <= family_share * len(members):
                kept[name] = self.functional[name]
                for gene in members:
                    kept_sets_of[gene].append(name)
        return type(self)(self.homologs, kept)

    def to_frame(self, genes: Iterable[str] = ()) -> pd.DataFrame:
        """One row per module with its `kind` and `genes`, and one for each of `genes` that is in no family."""
        in_family = {gene for members in self.homologs.values() for gene in members}
        taken = self.homologs.keys() | self.functional.keys()
        single = {f"{gene} (gene)" if gene in taken else gene: [gene] for gene in genes if gene not in in_family}
        kinds = {"homolog": self.homologs, "functional": self.functional, "gene": single}
        rows = [(name, kind, members) for kind, sets in kinds.items() for name, members in sets.items()]
        return pd.DataFrame(rows, columns=["module", "kind", "genes"]).set_index("module")


def _largest_overlap(genes: Iterable[str], sets_of: Mapping[str, list[str]]) -> int:
    return max(Counter(name for gene in genes for name in sets_of.get(gene, ())).values(), default=0)
