"""The choices that a run is made with."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Settings:
    """The numeric arguments of `tl.robustness`, checked and with defaults resolved."""

    metric: Literal["euclidean", "correlation"] = "euclidean"
    sides: Literal["both", "own"] = "both"
    p_threshold: float = 0.05
    n_shuffles: int = 100
    n_draws: int = 25
    n_null: int | None = None
    min_size: int = 5
    seed: int = 0
    n_jobs: int = 1

    @property
    def correlation(self) -> bool:
        return self.metric == "correlation"

    @property
    def both(self) -> bool:
        """Whether a merge is scored by both its sides, rather than each branch by itself as in the paper."""
        return self.sides == "both"
