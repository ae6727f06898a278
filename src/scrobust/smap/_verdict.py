"""From the scores of cells to what can be said of them, and of their groups."""

import numpy as np
import pandas as pd

STEM_LIKE, PARTLY, NOT_STEM_LIKE = "stem-like", "partly stem-like", "not stem-like"
FEW_GENES = "unknown: not a whole transcriptome"
NO_THRESHOLD = "unknown: the reference has no threshold"
NO_EXPRESSION = "unknown: no counts or log-normalised values"

# A smaller share of stem-like cells is within what noise and doublets give in a mature group.
_PARTLY = 0.1


def call_cells(score: np.ndarray, threshold: float | None, is_whole: bool) -> tuple[np.ndarray, str]:
    """Whether each cell is stem-like, and why no cell can be called, if none can."""
    if not is_whole or threshold is None:
        return np.zeros(len(score), bool), NO_THRESHOLD if is_whole else FEW_GENES
    return score >= threshold, ""


def group_verdicts(cells: pd.DataFrame, group: np.ndarray, n_groups: int, note: str) -> pd.DataFrame:
    """Each group's mean `score`, `stem_like` share and `verdict`, from the same two columns of its cells."""
    means = cells[["score", "stem_like"]].groupby(group).mean().reindex(range(n_groups))
    share = means["stem_like"] if not note else pd.Series(np.nan, means.index)
    verdicts = [STEM_LIKE, PARTLY, NOT_STEM_LIKE]
    verdict = np.select([share >= 0.5, share >= _PARTLY, share >= 0], verdicts, note or NO_EXPRESSION)
    return means.assign(stem_like=share, verdict=verdict.astype(object))
