"""Whether a test's groups are stem-like, from the score that is stored or from the cells' expression."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from .._input.contrasts.de_scanpy import Test
from .._input.expression.graph import stored_links
from .._input.expression.scored import choose_scorable, possible_batches
from .._input.expression.source import Source
from .._store import stemness_score as stored
from .._store.stemness import UNSCORED
from ..smap import Reference
from ..smap._cells import score_cells
from ..smap._verdict import call_cells, group_verdicts


def verdicts_of_groups(
    adata: AnnData, test: Test, groups: pd.Series, reference: Reference, gene_symbols: str | None, organism: str
) -> tuple[Mapping[str, Any], float | None]:
    """The columns `score`, `stem_like` and `verdict` for `groups`, and the threshold behind them."""
    if test.labels is None:
        return UNSCORED, None
    found = _stored_scores(adata, reference) or _fresh_scores(adata, test.source, reference, gene_symbols, organism)
    if found is None:
        return UNSCORED, None
    cells, note, threshold = found
    row_of_label = np.append(pd.Index(groups).get_indexer(test.labels.categories), -1)
    table = group_verdicts(cells, row_of_label[test.labels.codes], len(groups), note)
    return {name: column.to_numpy() for name, column in table.items()}, threshold


_Scores = tuple[pd.DataFrame, str, float | None]


def _stored_scores(adata: AnnData, reference: Reference) -> _Scores | None:
    for key in sorted(stored.stored_keys(adata), key=lambda key: key != stored.DEFAULT_KEY):
        if stored.has_own_columns(adata, key):
            result, cells = stored.read(adata, key)
            # Many cells without a score were added after it.
            if result.reference == stored.describe(reference) and cells["score"].isna().mean() < 0.01:
                return cells, result.note, result.params.get("threshold")
    return None


def _fresh_scores(
    adata: AnnData, tested: Source, reference: Reference, gene_symbols: str | None, organism: str
) -> _Scores | None:
    sources = [tested, Source(use_raw=True), Source(), *map(Source, filter(None, adata.layers))]
    try:
        expression = choose_scorable(adata, list(dict.fromkeys(sources)), reference, gene_symbols, organism)
        links, batches = stored_links(adata, None), possible_batches(adata)
        score, _, is_whole, _ = score_cells(expression.cells, expression.weights, expression.coverage, links, batches)
    except ValueError:  # the test can be scored although the values behind it were since scaled or cut down
        return None
    stem_like, note = call_cells(score, reference.threshold, is_whole)
    cells = pd.DataFrame({"score": score, "stem_like": np.where(np.isnan(score), np.nan, stem_like)})
    return cells, note, reference.threshold
