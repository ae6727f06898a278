"""What one command has computed."""

from dataclasses import dataclass, field
from functools import cached_property

import pandas as pd
from anndata import AnnData

import scrobust as sr

from .expression import Expression
from .stemness import groups_column


@dataclass(frozen=True)
class Results:
    """The AnnData, the key of its labels, and which of the stemness results are from this command."""

    adata: AnnData
    key: str
    expression: Expression = field(default_factory=Expression)
    has_score: bool = False
    has_index: bool = False

    @property
    def is_audit(self) -> bool:
        return self.adata.uns[self.key]["params"]["groupby"] is not None

    @property
    def groupby(self) -> str:
        """The column of `obs` whose names the tables use: in an audit, the user's own."""
        return groups_column(self.adata, self.key)

    @cached_property
    def markers(self) -> pd.DataFrame | None:
        return self.expression.markers(self.adata, self.key)

    @cached_property
    def closest_pairs(self) -> list[list[str]]:
        """The neighbours in the order in which they deserve a look: the least separated of each verdict in turn."""
        table = sr.get.boundaries_df(self.adata, key=self.key).sort_values("separation", kind="stable")
        turn = table.groupby("verdict").cumcount().sort_values(kind="stable")
        return table.loc[turn.index, ["first", "second"]].to_numpy().tolist()
