"""A scored set of modules together with everything that it was built from."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from functools import cache, cached_property
from numbers import Real
from typing import Self

import numpy as np
import pandas as pd

from .._arguments import Seed, as_seed, check_choice, check_count, check_probability, listing
from ._archive import PACKAGED, read_parts, write_parts
from ._compendium import DIRECTIONS, Compendium
from ._diversity import type_shares
from ._enrichment import enriched_categories
from ._expression_map import correlation_links, force_layout
from ._genes import Genes
from ._index import ModuleIndex
from ._modules import Modules
from ._patterns import Settings, score_modules, stemness_modules
from ._text import File, GeneSets, as_gene_sets
from ._validation import CrossValidation, cross_validate
from ._weights import GeneWeights


@dataclass(frozen=True, repr=False, eq=False)
class Reference:
    """The modules behind :func:`scrobust.tl.stemness_index`, and the lists behind :func:`scrobust.tl.stemness_score`.

    Get one from :meth:`packaged`, :meth:`build` or :meth:`load`.
    """

    #: A name and a version, which are recorded with every result.
    name: str
    version: str
    #: Where the lists and modules came from.
    sources: dict[str, str]
    #: How it was built, and the seed of its permutations.
    settings: Settings
    seed: int
    #: The lists that it learnt from.
    compendium: Compendium
    #: Every module that was scored: its `kind`, `genes`, `size`, `stemness` ("on", "off" or "") and `specificity`,
    #: then `recurrence`, `fdr`, `cell_diversity`, `gene_diversity` and `pattern`, each ending in `_stem` and in
    #: `_differentiated`.
    table: pd.DataFrame
    #: Each gene's own `recurrence_stem` and `recurrence_differentiated`.
    gene_table: pd.DataFrame
    #: Marker lists of single cell types, by direction and name, which add to the evidence for the score of a cell.
    markers: dict[str, dict[str, list[str]]]
    #: The score from which a cell is stem-like, if it has been measured for this reference.
    threshold: float | None = None

    @classmethod
    def build(
        cls,
        compendium: Compendium,
        modules: Modules | None = None,
        *,
        markers: Mapping[str, GeneSets] | None = None,
        threshold: float | None = None,
        settings: Settings | None = None,
        name: str = "custom",
        version: str = "1",
        sources: Mapping[str, str] | None = None,
        rng: Seed = 0,
    ) -> Self:
        """Score modules against a compendium and classify them.

        Parameters
        ----------
        compendium
            The stem and differentiated gene lists.
        modules
            The candidates. By default, those of the packaged reference, which suit human and mouse lists.
        markers
            Marker lists under the keys `"stem"` and `"differentiated"`, each a GMT file or a dict from name to genes,
            such as `Reference.packaged().markers`. They inform :func:`scrobust.tl.stemness_score`, not the modules.
        threshold
            The score from which a cell is stem-like. Measure it on cells that you know.
        settings
            Cutoffs and the form of the recurrence score.
        name
            What to call the reference in results.
        version
            Its version.
        sources
            Notes on where the inputs came from, which are saved with it.
        rng
            The seed of the permutations.
        """
        settings, seed, genes = settings or Settings(), as_seed(rng), compendium.genes
        threshold, translated = as_threshold(threshold), _translated_markers(markers or {}, genes)
        tested = Genes(genes.symbols[compendium.tested().any(axis=1)])
        modules = (cls.packaged().modules if modules is None else modules).translate(genes).translate(tested)
        candidates = modules.without_redundancy().to_frame(tested.symbols)
        table, gene_table = score_modules(compendium, candidates, settings, seed)
        notes = {str(key): str(note) for key, note in (sources or {}).items()}
        return cls(str(name), str(version), notes, settings, seed, compendium, table, gene_table, translated, threshold)

    @staticmethod
    @cache
    def packaged() -> "Reference":
        """The reference for human and mouse that ships with scrobust. It is read once and shared: do not edit it."""
        return Reference.load(PACKAGED)

    @classmethod
    def load(cls, path: File) -> Self:
        """Read a reference that :meth:`save` wrote."""
        about, genes, lists, modules, scores, markers = read_parts(
            path, "about", "genes", "compendium", "modules", "gene_scores", "markers"
        )
        compendium = Compendium.from_dict(lists, Genes(**genes))
        return cls(
            **(about | {"settings": Settings(**about["settings"])}),
            compendium=compendium,
            table=pd.DataFrame(modules).set_index("module"),
            gene_table=pd.DataFrame(scores, index=compendium.genes.symbols),
            markers=markers,
        )

    def save(self, path: File) -> None:
        """Write the reference as a zip archive of JSON files. An existing file is replaced only on success."""
        about = {key: getattr(self, key) for key in ("name", "version", "sources", "seed", "threshold")}
        settings = {key: np.asarray(value).item() for key, value in asdict(self.settings).items()}
        parts = {
            "about": about | {"settings": settings},
            "genes": self.genes.to_dict(),
            "compendium": self.compendium.to_dict(),
            "modules": self.table.reset_index().to_dict("list"),
            "gene_scores": self.gene_table.to_dict("list"),
            "markers": self.markers,
        }
        write_parts(path, parts)

    def __repr__(self) -> str:
        on, off = ((self.table["stemness"] == stemness).sum() for stemness in ("on", "off"))
        modules = f"{on} stemness-on and {off} stemness-off of {len(self.table):,} modules"
        return f"Reference {self.name!r}, version {self.version}: {modules}\n{self.compendium}"

    @property
    def genes(self) -> Genes:
        """The genes that the reference knows."""
        return self.compendium.genes

    @property
    def modules(self) -> Modules:
        """The families and functional sets that were scored, to build another reference with."""
        return Modules(
            *(self.table["genes"][self.table["kind"] == kind].to_dict() for kind in ("homolog", "functional"))
        )

    @cached_property
    def weights(self) -> GeneWeights:
        """What each gene counts for in :func:`scrobust.tl.stemness_score`."""
        return GeneWeights.from_lists(self.compendium, self.markers)

    @cached_property
    def module_index(self) -> ModuleIndex:
        """The on and off modules in the form that the index reads.

        :meta private:
        """
        return ModuleIndex.of(self.stemness_modules(), self.genes)

    @cached_property
    def typical_level(self) -> np.ndarray:
        """For each gene, the number of marker lists that hold it. It stands in for expression where that is unknown."""
        lists = [genes for side in self.markers.values() for genes in side.values()]
        return np.bincount(self.genes.indicator(lists).indices, minlength=len(self.genes)).astype(float)

    def stemness_modules(self) -> pd.DataFrame:
        """The on and off modules, each with the scores of its own side, most recurrent first."""
        return stemness_modules(self.table)

    def type_shares(self, direction: str = "stem") -> pd.DataFrame:
        """Modules by stem cell types: the mean share of the module's genes in the type's lists of one direction."""
        check_choice("direction", direction, DIRECTIONS)
        events = self.compendium.events(direction)
        shares = type_shares(events, self.genes.indicator(self.table["genes"]))
        return pd.DataFrame(shares, index=self.table.index, columns=np.unique(events.cell_type))

    def expression_map(
        self, direction: str = "stem", *, min_correlation: float = 0.8, n_modules: int = 400, rng: Seed = 0
    ) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Link the modules that the same stem cell types use, and lay them out.

        Parameters
        ----------
        direction
            Whether to use the `"stem"` or the `"differentiated"` lists.
        min_correlation
            Modules are linked when their :meth:`type_shares` correlate above this.
        n_modules
            How many modules to consider: recurrent ones first, each kind by falling recurrence. One end of every link
            is recurrent. The layout's time grows with the square of this number.
        rng
            The seed of the layout.

        Returns
        -------
        The linked modules, with `x`, `y`, `pattern`, `size`, `recurrence` and the `cell_type` that uses each most;
        and the links, with `source`, `target` and `r`.
        """
        check_probability("min_correlation", min_correlation)
        check_count("n_modules", n_modules, minimum=2)
        shares = self.type_shares(direction)
        columns = {f"pattern_{direction}": "pattern", "size": "size", f"recurrence_{direction}": "recurrence"}
        nodes = self.table[list(columns)].rename(columns=columns).assign(cell_type=shares.idxmax(axis=1))
        nodes = nodes.iloc[np.lexsort((-nodes["recurrence"], nodes["pattern"] == ""))[:n_modules]]
        links = correlation_links(shares.loc[nodes.index], (nodes["pattern"] != "").to_numpy(), min_correlation)
        return force_layout(nodes.index, links, as_seed(rng)).dropna().join(nodes), links

    def enrichment(self, categories: GeneSets, *, max_size: int = 100, alpha: float = 0.01) -> pd.DataFrame:
        """Find the functional categories that are over-represented in the on and off modules.

        Parameters
        ----------
        categories
            A GMT file, or a dict from name to genes.
        max_size
            Larger categories are left out as too general.
        alpha
            The cutoff on the hypergeometric P, after Bonferroni's correction for every pair of module and category.

        Returns
        -------
        One row per significant pair, with the overlap, both sizes among annotated genes, `pval` and `pval_adj`.
        """
        check_count("max_size", max_size)
        check_probability("alpha", alpha)
        translated = self.genes.translate(as_gene_sets(categories, "categories"))
        return enriched_categories(self.stemness_modules()["genes"], translated, self.genes, max_size, alpha)

    def cross_validate(self, n_folds: int = 5, *, n_permutations: int = 100, rng: Seed = 0) -> CrossValidation:
        """Choose modules without some studies, and score those studies' lists.

        Parameters
        ----------
        n_folds
            The number of parts into which the studies are dealt.
        n_permutations
            Permutations for each rebuilt reference.
        rng
            The seed of the folds and permutations.
        """
        check_count("n_folds", n_folds, minimum=2)
        settings = replace(self.settings, n_permutations=n_permutations)
        return cross_validate(self.compendium, self.table[["kind", "genes"]], settings, n_folds, as_seed(rng))


def as_reference(smap: Reference | None) -> Reference:
    """The `smap` argument of a public function."""
    if not isinstance(smap, Reference | None):
        raise TypeError(f"`smap` must be a Reference, such as `sr.smap.Reference.load(path)`, not {smap!r}.")
    return Reference.packaged() if smap is None else smap


def as_threshold(threshold: float | None) -> float | None:
    if threshold is not None and not (isinstance(threshold, Real) and np.isfinite(float(threshold))):
        raise ValueError(f"`threshold` must be a number or None, not {threshold!r}.")
    return None if threshold is None else float(threshold)


def _translated_markers(markers: Mapping[str, GeneSets], genes: Genes) -> dict[str, dict[str, list[str]]]:
    if not isinstance(markers, Mapping) or not set(markers) <= set(DIRECTIONS):
        raise ValueError(f"`markers` must be a dict with the keys {listing(DIRECTIONS)}.")
    translated = {}
    for side in DIRECTIONS:
        sets = as_gene_sets(markers.get(side), f"markers[{side!r}]")
        translated[side] = genes.translate(sets) if sets else {}
        if unknown := [name for name, members in translated[side].items() if not members]:
            raise ValueError(f"No gene of the marker lists {listing(unknown)} is among the compendium's genes.")
    return translated
