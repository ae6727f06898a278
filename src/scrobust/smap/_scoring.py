"""From contrasts to the tables of a Stemness Index result."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from .._arguments import listing
from ._contrasts import Contrast, Experiment, Query
from ._index import Index, Scorer, significance
from ._locate import locate_genes
from ._reference import Reference

_MIN_GENES = 100
_RANDOM_KEPT = 200


class _Scored(NamedTuple):
    """One contrast's row of the table of groups, and its rows of the other tables."""

    group: dict[str, Any]
    genes: dict[str, np.ndarray]
    modules: dict[str, np.ndarray]
    random: dict[str, np.ndarray]


def score_experiments(
    experiments: Sequence[Experiment],
    reference: Reference,
    query: Query,
    organism: str | None,
    n_random: int,
    seed: int,
) -> tuple[list[str], dict[str, pd.DataFrame]]:
    """The organisms that were found, and the frames of a `StemnessResult`."""
    from scipy.stats import false_discovery_control

    if reference.module_index.table.empty:
        raise ValueError(f"The reference {reference.name!r} has no stemness modules. Build it from more lists.")
    names = pd.Index([contrast.group for each in experiments for contrast in each.contrasts])
    if names.has_duplicates:
        raise ValueError(f"Several contrasts have one name: {listing(names)}. Give each its own.")
    organisms, positions, scored = set(), [], []
    for experiment in experiments:
        chosen, position = locate_genes(experiment.tested["symbol"].tolist(), reference.genes, organism, _MIN_GENES)
        organisms.add(chosen)
        positions.append(pd.Series(position, index=experiment.tested.index))
        scored += list(_score(experiment, position, reference, query, n_random, seed))

    groups = pd.DataFrame([each.group for each in scored])
    has_index = groups["pval"].notna()
    groups.loc[has_index, "pval_adj"] = false_discovery_control(groups.loc[has_index, "pval"])
    tables = {"groups": groups, "annotation": _annotation(reference, pd.concat(positions))}
    for part in ("genes", "modules", "random"):
        tables[part] = _stacked([getattr(each, part) for each in scored], names)
    tables["genes"]["query"] = pd.Categorical.from_codes(tables["genes"]["query"], ["up", "down"])
    return sorted(organisms), tables


def _score(
    experiment: Experiment, position: np.ndarray, reference: Reference, query: Query, n_random: int, seed: int
) -> Iterator[_Scored]:
    """Score the contrasts of an experiment whose tested names lie at `position` in the reference."""
    modules, names = reference.module_index, experiment.tested.index
    abundance = experiment.tested["abundance"].groupby(position).max().drop(-1, errors="ignore")
    tested = abundance.index.to_numpy()
    scorer = Scorer.build(modules, tested)
    if absent := set(modules.table["stemness"]) - set(modules.table["stemness"].iloc[scorer.module]):
        raise ValueError(
            f"None of the {len(tested)} tested genes is in a stemness-{min(absent)} module. Test more genes."
        )
    is_noncycling = ~reference.genes.cycling[tested]
    noncycling_scorer, among_noncycling = Scorer.build(modules, tested[is_noncycling]), np.cumsum(is_noncycling) - 1
    # The last entry serves the rows whose name was not tested.
    gene_of_name = np.append(abundance.index.get_indexer(position), -1)

    rows, pairs = [], []
    for contrast in experiment.contrasts:
        gene_of_row = gene_of_name[names.get_indexer(contrast.table["names"])]
        rows.append(query.rows(contrast, gene_of_row))
        pairs.append((gene_of_row[rows[-1][0]], gene_of_row[rows[-1][1]]))
    matched_on = abundance.to_numpy() if abundance.notna().any() else reference.typical_level[tested]
    randoms = scorer.random_indices(pairs, matched_on, n_random, seed)

    counts = {"n_tested": len(names), "n_mapped": np.count_nonzero(position >= 0)}
    described = {"module": modules.table.index.to_numpy(dtype=object)[scorer.module]}
    described |= {name: modules.table[name].to_numpy(dtype=object)[scorer.module] for name in _MODULE_COLUMNS}
    for contrast, listed, (up, down), random in zip(experiment.contrasts, rows, pairs, randoms, strict=True):
        observed = scorer.index(up[None], down[None])
        without = noncycling_scorer.index(*(among_noncycling[each[is_noncycling[each]]][None] for each in (up, down)))
        has_noncycling = without.tmo[0] and reference.genes.cycling.any()
        scores, note = _scores(observed, random, without.si[0] if has_noncycling else np.nan), contrast.note
        if not observed.tmo[0]:
            scores = dict.fromkeys(scores, np.nan)
            note = "no significant gene is in a stemness module" if len(up) + len(down) else "no significant genes"
        sizes = {"n_up": len(up), "n_down": len(down), **counts}
        kept = slice(_RANDOM_KEPT if observed.tmo[0] else 0)
        yield _Scored(
            {"group": contrast.group, "versus": contrast.versus, **scores, **sizes, "note": note},
            _gene_rows(contrast, scorer, listed, (up, down)),
            _module_rows(contrast, scorer, listed, (up, down), described),
            {"si": random.si[kept], "tmo": random.tmo[kept]},
        )


_Pair = tuple[np.ndarray, np.ndarray]
_MODULE_COLUMNS = ("stemness", "pattern", "kind")


def _scores(observed: Index, random: Index, si_noncycling: float) -> dict[str, float]:
    z, pval = significance(observed.si[0], random.si)
    scores = {name: values[0] for name, values in observed._asdict().items()}
    return scores | {"z": z, "pval": pval, "pval_adj": np.nan, "si_noncycling": si_noncycling}


def _gene_rows(contrast: Contrast, scorer: Scorer, rows: _Pair, genes: _Pair) -> dict[str, np.ndarray]:
    """The test's table, with each row's list (0, 1, or -1 for neither) and its part of SI."""
    side, contribution = np.full(len(contrast.table), -1, np.int8), np.zeros(len(contrast.table))
    for code, sign in enumerate((1, -1)):
        side[rows[code]], contribution[rows[code]] = code, sign * scorer.gene_parts(genes[code])
    statistics = {name: column.to_numpy() for name, column in contrast.table.items()}
    return statistics | {"query": side, "contribution": contribution}


def _module_rows(
    contrast: Contrast, scorer: Scorer, rows: _Pair, genes: _Pair, described: dict[str, np.ndarray]
) -> dict[str, np.ndarray]:
    """The modules that either list touches, with their parts of SI and the genes responsible."""
    table = described | {"contribution": scorer.contributions(*genes), "n_tested": scorer.size}
    for side, listed, at in zip(("up", "down"), genes, rows, strict=True):
        hits = scorer.membership[listed].T.tocsr()
        names = contrast.table["names"].to_numpy()[at]
        table[f"n_{side}"], table[f"genes_{side}"] = np.diff(hits.indptr), _joined(hits, names, ", ")
    order = np.argsort(-np.abs(table["contribution"]), kind="stable")
    order = order[(table["n_up"] + table["n_down"])[order] > 0]
    return {name: values[order] for name, values in table.items()}


def _stacked(parts: list[dict[str, np.ndarray]], groups: pd.Index) -> pd.DataFrame:
    """One frame with a `group` column. A column that some groups lack is NaN for them."""
    sizes = [len(next(iter(part.values()))) for part in parts]
    columns: dict[str, Any] = {"group": pd.Categorical.from_codes(np.repeat(np.arange(len(parts)), sizes), groups)}
    for name in dict.fromkeys(name for part in parts for name in part):
        filled = [
            part[name] if name in part else np.full(size, np.nan) for part, size in zip(parts, sizes, strict=True)
        ]
        columns[name] = pd.Series(values := np.concatenate(filled), dtype=values.dtype, copy=False)
    return pd.DataFrame(columns, copy=False)


def _annotation(reference: Reference, position: pd.Series) -> pd.DataFrame:
    """What the reference says of each tested name that it knows."""
    position = position[~position.index.duplicated() & (position >= 0)]
    at, modules = position.to_numpy(), reference.module_index.table
    modules_of = reference.module_index.membership[at]
    on, off = (modules_of @ (modules["stemness"] == side).to_numpy() > 0 for side in ("on", "off"))
    columns = {
        "names": position.index,
        "gene": reference.genes.symbols[at],
        "stemness": np.array(["", "on", "off", "both"], dtype=object)[on + 2 * off],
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
