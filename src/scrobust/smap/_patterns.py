"""Score modules on both sides of a compendium, and sort them into the paper's pattern classes."""

from dataclasses import dataclass
from numbers import Real

import numpy as np
import pandas as pd

from .._arguments import check_choice, check_count, check_probability
from ._compendium import DIRECTIONS, Compendium
from ._diversity import cell_diversity, gene_diversity
from ._recurrence import LIST_WEIGHTS, Votes, false_discovery_rate, recurrence

#: What a cell-diverse, specific module of each direction is called.
STEMNESS = dict(zip(DIRECTIONS, ("on", "off"), strict=True))
# Equal shares in two of four types are exactly half of log2 L, which rounding must not put below the cutoff.
_ROUNDING = 1e-9


@dataclass(frozen=True, kw_only=True)
class Settings:
    """How a reference is built. The defaults are the paper's, except for `cell_diversity`."""

    #: The exponent of recurrence. Higher values favour modules in which one gene recurs. The paper tried 0.5 to 3.
    q: float = 2.0
    #: A list's weight from the share v of genes in it: "log" (-log v), "inverse" (1/v), "complement" (1-v) or "equal".
    list_weight: str = "log"
    #: Lists of one stem cell type share a vote when their overlap has a P below this.
    group_pvalue: float = 1e-50
    #: Permutations behind the false discovery rate.
    n_permutations: int = 1000
    #: A module is recurrent below this false discovery rate.
    fdr: float = 0.05
    #: A module is cell-diverse from this share of log2 L, for L stem cell types. The paper's 2.5 bits are 0.70.
    cell_diversity: float = 0.5
    #: A module is gene-diverse from this value.
    gene_diversity: float = 0.5

    def __post_init__(self) -> None:
        if not isinstance(self.q, Real) or not 0 < self.q < np.inf:
            raise ValueError(f"`q` must be a positive number, not {self.q!r}.")
        check_choice("list_weight", self.list_weight, LIST_WEIGHTS)
        check_count("n_permutations", self.n_permutations)
        for name in ("group_pvalue", "fdr", "cell_diversity", "gene_diversity"):
            check_probability(name, getattr(self, name))


def pattern_class(
    recurrent: np.ndarray, specific: np.ndarray, cell_diverse: np.ndarray, gene_diverse: np.ndarray
) -> np.ndarray:
    """One of the six classes for each recurrent module, and "" for the others."""
    names = np.array([["AFA", "OFA"], ["CM", "CG"], ["AFO", "OFO"]])
    row = np.where(cell_diverse, np.where(specific, 0, 1), 2)
    return np.where(recurrent, names[row, np.where(gene_diverse, 0, 1)], "")


def score_modules(
    compendium: Compendium, modules: pd.DataFrame, settings: Settings, seed: int
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Add scores and classes to a frame of modules, and give each gene's own recurrence in a second frame."""
    membership = compendium.genes.indicator(modules["genes"])
    table = modules.assign(size=np.diff(membership.indptr).astype(int), stemness="", specificity="")
    genes = pd.DataFrame(index=compendium.genes.symbols)
    sides = {side: compendium.events(side, settings.group_pvalue) for side in DIRECTIONS}
    for (side, events), rng in zip(sides.items(), np.random.default_rng(seed).spawn(2), strict=True):
        size = membership @ events.tested.any(axis=1)
        votes = Votes(events, settings.list_weight)
        observed = recurrence(votes.shares(), membership, size, settings.q)
        permuted = votes.permuted_shares(settings.n_permutations, rng)
        null = (recurrence(shares, membership, size, settings.q) for shares in permuted)
        genes[f"recurrence_{side}"] = votes.shares() ** settings.q
        table[f"recurrence_{side}"] = observed
        table[f"fdr_{side}"] = false_discovery_rate(observed, null, size)
        table[f"cell_diversity_{side}"] = cell_diversity(events, membership)
        table[f"gene_diversity_{side}"] = gene_diversity(events, membership)

    for side, other in (DIRECTIONS, DIRECTIONS[::-1]):
        bits = settings.cell_diversity * np.log2(len(set(sides[side].cell_type)))
        table[f"pattern_{side}"] = pattern_class(
            recurrent=table[f"fdr_{side}"] < settings.fdr,
            specific=table[f"fdr_{other}"] >= settings.fdr,
            cell_diverse=table[f"cell_diversity_{side}"] >= bits - _ROUNDING,
            gene_diverse=table[f"gene_diversity_{side}"] >= settings.gene_diversity - _ROUNDING,
        )
        chosen = table[f"pattern_{side}"].isin(["AFA", "OFA"])
        table.loc[chosen, "stemness"] = STEMNESS[side]
        table.loc[chosen, "specificity"] = np.where(table.loc[chosen, f"fdr_{other}"] > 0.95, "high", "moderate")
    return table, genes


def stemness_modules(table: pd.DataFrame) -> pd.DataFrame:
    """The on and off modules of a scored frame, each with the scores of its own side, most recurrent first."""
    sides = []
    for side, stemness in STEMNESS.items():
        scores = {
            f"{name}_{side}": name for name in ("pattern", "recurrence", "fdr", "cell_diversity", "gene_diversity")
        }
        rows = table.loc[table["stemness"] == stemness, ["stemness", "kind", "size", *scores, "specificity", "genes"]]
        sides.append(rows.rename(columns=scores).sort_values("recurrence", ascending=False, kind="stable"))
    return pd.concat(sides)
