"""The words that the plots of a robustness result share: units, levels and `alpha`."""

from collections import Counter
from collections.abc import Iterable

from .._store.matched import MatchedResult
from ._names import clipped
from ._style import VERDICT_COLORS, literal

SIGMA = r"$\sigma_\mathrm{max}$"

_NOUNS = {"coarse": "lineage", "default": "type", "fine": "state"}
_AUDIT_NOUNS = {"groups": "group", "coarse": "lineage", "default": "merged cluster", "fine": "part"}


def noise_units(matched: MatchedResult) -> str:
    params = matched.result.params
    name = params.get("layer") or params["use_rep"]
    return f"SD, in units of {literal(clipped(name))}"


def is_relative(matched: MatchedResult) -> bool:
    """Whether each merge has a null of its own, so that only `sigma_max / sigma_null` can share an axis."""
    return bool(matched.result.params["sides"] == "both")


def score_label(matched: MatchedResult) -> str:
    if is_relative(matched):
        return f"Noise survived ({SIGMA} / null)"
    return f"{SIGMA} against the sibling\n(noise {noise_units(matched)})"


def level_noun(matched: MatchedResult) -> str:
    """What one cluster of this level is called."""
    return (_AUDIT_NOUNS if matched.is_audit else _NOUNS)[matched.level]


def at_alpha(matched: MatchedResult) -> str:
    return f"at \N{GREEK SMALL LETTER ALPHA} = {matched.result.params['alpha']:g}"


def verdict_counts(verdicts: Iterable[str]) -> str:
    """Such as "3 discrete, 2 pieces"."""
    counts = Counter(verdicts)
    return ", ".join(
        counted(counts[one], one) if one == "piece" else f"{counts[one]:,} {one}"
        for one in VERDICT_COLORS
        if one in counts
    )


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
