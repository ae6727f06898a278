"""From contrasts to the tables of a stemness result."""

import logging
import warnings
from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from .._arguments import listing
from .._input.contrasts import Contrast, Experiment
from ..smap import Genes, Reference
from ..smap._index import Index, Scorer, significance
from ..smap._text import DATE

logger = logging.getLogger(__name__)

_MIN_GENES = 100
_RANDOM_KEPT = 200
# A fifth of human and mouse Entrez ids lie above this, and hardly any row number does.
_LARGE_ENTREZ_ID = 100_000


@dataclass(frozen=True)
class Query:
    """Which rows of a table form its two lists."""

    pval_cutoff: float | None
    log2fc_min: float | None
    n_genes: int | None

    def rows(self, contrast: Contrast, gene_of_row: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The up and the down rows. A gene with several rows is represented by its strongest."""
        rows = contrast.strongest_first()
        rows = rows[(gene_of_row[rows] >= 0) & contrast.passes(self.pval_cutoff, self.log2fc_min)[rows]]
        rows = rows[np.sort(np.unique(gene_of_row[rows], return_index=True)[1])]
        direction = contrast.direction()[rows]
        return rows[direction > 0][: self.n_genes], rows[direction < 0][: self.n_genes]


def locate_genes(symbols: list[str], genes: Genes, organism: str | None) -> tuple[str, np.ndarray]:
    """The organism and each name's position in the reference, or an error if too few have one."""
    if organism is None and symbols[0] not in genes.symbols and _are_row_numbers(symbols):
        raise ValueError(
            f"The genes are named {listing(symbols, 3)}, which look like row numbers. Name the column that holds the "
            "genes with `gene_symbols`; if these are Entrez ids, pass `organism`."
        )
    chosen = genes.choose_organism(symbols, organism)
    position = genes.locate(symbols, chosen)
    n_mapped, needed = np.count_nonzero(position >= 0), min(_MIN_GENES, len(genes) // 2)
    unknown = [name for name, at in zip(symbols, position, strict=True) if at < 0]
    if n_mapped < max(needed, 0.1 * min(len(symbols), len(genes))):
        raise ValueError(
            f"Only {n_mapped} of {len(symbols)} tested genes are {chosen} genes of the reference (not found: "
            f"{listing(unknown, 5)}). The index needs {needed} or more, and a tenth of those tested. Test more genes; "
            "or check `organism`, and name a column of symbols, Ensembl or Entrez ids with `gene_symbols`."
        )
    if dates := list(filter(DATE.fullmatch, unknown)):
        warnings.warn(f"Left out gene names that a spreadsheet has turned into dates: {listing(dates)}.", stacklevel=4)
    logger.info("%d of %d tested genes are %s genes of the reference", n_mapped, len(symbols), chosen)
    return chosen, position


def _are_row_numbers(symbols: list[str]) -> bool:
    return all(map(str.isdecimal, symbols)) and max(map(int, symbols)) < _LARGE_ENTREZ_ID


class Scoring:
    """Collects the results of experiments that are scored against one reference."""

    def __init__(self, reference: Reference, query: Query, n_random: int, seed: int) -> None:
        self._reference, self._query, self._n_random, self._seed = reference, query, n_random, seed
        self._modules = reference.stemness_modules()
        self._groups: list[dict[str, Any]] = []
        self._frames: dict[str, list[pd.DataFrame]] = defaultdict(list)
        self._positions: list[pd.Series] = []
        self.organisms: set[str] = set()
        if self._modules.empty:
            raise ValueError(f"The reference {reference.name!r} has no stemness modules. Build it from more lists.")

    def add(self, experiment: Experiment, organism: str | None) -> None:
        genes, names = self._reference.genes, experiment.tested.index
        organism, position = locate_genes(experiment.tested["symbol"].tolist(), genes, organism)
        self.organisms.add(organism)
        self._positions.append(pd.Series(position, index=names))
        level = experiment.tested["level"].groupby(position).max().drop(-1, errors="ignore")
        tested = level.index.to_numpy()
        scorer = Scorer.build(self._modules, genes, tested)
        if absent := set(self._modules["stemness"]) - set(self._modules["stemness"].iloc[scorer.module]):
            raise ValueError(
                f"None of the {len(tested)} tested genes is in a stemness-{min(absent)} module. Test more genes."
            )
        quiet = ~genes.cycling[tested]
        noncycling = Scorer.build(self._modules, genes, tested[quiet])
        among_quiet = np.cumsum(quiet) - 1
        # The last entry serves the rows whose name was not tested.
        gene_of_name = np.append(level.index.get_indexer(position), -1)

        pairs = []
        for contrast in experiment.contrasts:
            gene_of_row = gene_of_name[names.get_indexer(contrast.table["names"])]
            rows = self._query.rows(contrast, gene_of_row)
            pairs.append((gene_of_row[rows[0]], gene_of_row[rows[1]]))
            side = np.full(len(contrast.table), -1)
            side[rows[0]], side[rows[1]] = 0, 1
            self._frames["genes"].append(contrast.table.assign(query=pd.Categorical.from_codes(side, ["up", "down"])))
            listed_names = [contrast.table["names"].to_numpy()[each] for each in rows]
            self._frames["modules"].append(self._contributions(scorer, pairs[-1], listed_names))

        randoms = scorer.random_indices(pairs, level.to_numpy(), self._n_random, self._seed)
        counts = {"n_tested": len(names), "n_mapped": np.count_nonzero(position >= 0)}
        for contrast, (up, down), random in zip(experiment.contrasts, pairs, randoms, strict=True):
            observed = scorer.index(up[None], down[None])
            without = noncycling.index(*(among_quiet[each[quiet[each]]][None] for each in (up, down)))
            scores = _scores(observed, random, without.si[0] if without.tmo[0] and genes.cycling.any() else np.nan)
            note = contrast.note
            if not observed.tmo[0]:
                scores = dict.fromkeys(scores, np.nan)
                note = "no significant gene is in a stemness module" if len(up) + len(down) else "no significant genes"
            sizes = {"n_up": len(up), "n_down": len(down), **counts}
            self._groups.append({"group": contrast.group, "versus": contrast.versus, **scores, **sizes, "note": note})
            kept = slice(_RANDOM_KEPT if observed.tmo[0] else 0)
            self._frames["random"].append(pd.DataFrame({"si": random.si[kept], "tmo": random.tmo[kept]}))

    def _contributions(
        self, scorer: Scorer, lists: tuple[np.ndarray, np.ndarray], names: list[np.ndarray]
    ) -> pd.DataFrame:
        """The modules that either list touches, with their parts of SI and the genes responsible."""
        modules = self._modules.iloc[scorer.module]
        table = {
            "module": modules.index.to_numpy(dtype=object),
            **{name: modules[name].to_numpy(dtype=object) for name in ("stemness", "pattern", "kind")},
            "contribution": scorer.contributions(*lists),
            "n_tested": scorer.size,
        }
        for side, genes, listed in zip(("up", "down"), lists, names, strict=True):
            hits = scorer.membership[genes].T.tocsr()
            table[f"n_{side}"], table[f"genes_{side}"] = np.diff(hits.indptr), _joined(hits, listed, ", ")
        order = np.argsort(-np.abs(table["contribution"]), kind="stable")
        order = order[(table["n_up"] + table["n_down"])[order] > 0]
        return pd.DataFrame({name: values[order] for name, values in table.items()})

    def tables(self) -> dict[str, pd.DataFrame]:
        """The frames of a `StemnessResult`."""
        from scipy.stats import false_discovery_control

        groups = pd.DataFrame(self._groups)
        if groups["group"].duplicated().any():
            raise ValueError(f"Several contrasts have one name: {listing(groups['group'])}. Give each its own.")
        scored = groups["pval"].notna()
        groups.loc[scored, "pval_adj"] = false_discovery_control(groups.loc[scored, "pval"])
        tables = {
            "groups": groups,
            "annotation": _annotation(self._reference, self._modules, pd.concat(self._positions)),
        }
        for part, frames in self._frames.items():
            tables[part] = pd.concat(frames, ignore_index=True)
            codes = np.repeat(np.arange(len(frames)), list(map(len, frames)))
            tables[part].insert(0, "group", pd.Categorical.from_codes(codes, groups["group"].tolist()))
        return tables


def _annotation(reference: Reference, modules: pd.DataFrame, position: pd.Series) -> pd.DataFrame:
    """What the reference says of each tested name that it knows."""
    position = position[~position.index.duplicated() & (position >= 0)]
    at = position.to_numpy()
    modules_of = reference.genes.indicator(modules["genes"]).T.tocsr()[at]
    on, off = (modules_of @ (modules["stemness"] == side).to_numpy() > 0 for side in ("on", "off"))
    columns = {
        "names": position.index,
        "gene": reference.genes.symbols[at],
        "stemness": np.select([on & off, on, off], ["both", "on", "off"], ""),
        "modules": _joined(modules_of, modules.index.to_numpy(dtype=object), "; "),
        "pattern": _joined(modules_of, modules["pattern"].to_numpy(dtype=object), "; "),
        **{name: scores.to_numpy()[at] for name, scores in reference.gene_table.items()},
        "cycling": reference.genes.cycling[at],
    }
    return pd.DataFrame(columns)


def _joined(matrix: csr_array, labels: np.ndarray, separator: str) -> np.ndarray:
    """For each row, the labels of its filled columns as one string."""
    found = labels[matrix.indices].tolist()
    return np.array(
        [separator.join(found[start:stop]) for start, stop in pairwise(matrix.indptr.tolist())], dtype=object
    )


def _scores(observed: Index, random: Index, si_noncycling: float) -> dict[str, float]:
    z, pval = significance(observed.si[0], random.si)
    scores = {name: values[0] for name, values in observed._asdict().items()}
    return scores | {"z": z, "pval": pval, "pval_adj": np.nan, "si_noncycling": si_noncycling}
