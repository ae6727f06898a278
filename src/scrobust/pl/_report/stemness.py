"""The stemness score that is stored, by cluster."""

import warnings
from typing import NamedTuple

from ..._store.matched import MatchedResult
from ..._store.stemness_score import DEFAULT_KEY, stored_keys
from ...get import stemness_score_df
from .._stemness_score import stemness_score
from .clusters import Row
from .pictures import as_picture, new_axes

_MOST_PLOTTED = 60  # more are drawn as one group


class Stemness(NamedTuple):
    """The rows of `stemness_score_df` by name, the highest score first."""

    groups: dict[str, Row]
    #: Why no cell can be called, or "".
    unknown: str
    picture: str


def read_stemness(matched: MatchedResult) -> Stemness | None:
    adata, column = matched.adata, matched.label_column
    if not (keys := stored_keys(adata)):
        return None
    key = DEFAULT_KEY if DEFAULT_KEY in keys else keys[0]
    try:
        table = stemness_score_df(adata, column, key=key).dropna(subset="score")
    except (KeyError, ValueError) as error:
        warnings.warn(f"The report leaves out stemness. {error.args[0]}", stacklevel=5)
        return None
    n_rows = len(table) if len(table) <= _MOST_PLOTTED else 1
    if (table := table[table.index.isin(matched.names)].sort_values("score", ascending=False)).empty:
        return None
    ax = new_axes(7.5, max(3.4, 1.4 + 0.22 * n_rows))
    stemness_score(adata, column if n_rows > 1 else None, key=key, n_genes=0, ax=ax, show=False)
    unknown = table["verdict"].iloc[0].removeprefix("unknown: ") if table["stem_like"].isna().all() else ""
    rows = table.assign(name=table.index).to_dict("records")
    return Stemness({row["name"]: row for row in rows}, unknown, as_picture(ax))
