"""Gathering the parts of the report, and filling in its template."""

from importlib.metadata import version
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from ..._core import constants
from ..._files import whole_or_nothing
from ..._input.expression.reader import Expression
from ..._store.matched import MatchedResult
from ..._store.reasons import OF_BOUNDARY, called, summary
from ..._store.tables import cluster_table
from .._axis_labels import counted, is_relative
from .._robustness import robustness
from .._style import VERDICT_COLORS
from .boundaries import deciding_boundaries
from .clusters import cluster_rows, sample_shares, states
from .genes import read_markers
from .maps import draw_maps
from .pictures import as_picture, drawing, new_axes
from .stemness import read_stemness

_PACKAGES = "scrobust", "scanpy", "anndata", "numpy", "scipy"


def write_page(matched: MatchedResult, path: Path, genes: Expression | None, gene_symbols: str | None = None) -> None:
    # Opened first, so that a folder that does not exist is found before the work.
    with whole_or_nothing(path) as draft, drawing():
        text = _environment().get_template("page.html").render(_content(matched, genes, gene_symbols))
        draft.write_text(text, encoding="utf-8", errors="replace")


def _content(matched: MatchedResult, genes: Expression | None, gene_symbols: str | None) -> dict[str, Any]:
    table, params = cluster_table(matched, matched.covariates(None)), matched.result.params
    if table.empty:
        raise ValueError(f"No cell of {matched.key!r} is left to report on. Run `tl.robustness` again.")
    clusters, noun = cluster_rows(matched, table), "group" if matched.is_audit else "cluster"
    return {
        "noun": noun,
        "is_audit": matched.is_audit,
        "params": params,
        "n_cells": int(matched.tree.size[matched.tree.root]),
        "n_present": int((matched.leaf >= 0).sum()),
        "clusters": clusters,
        "verdicts": [verdict for verdict in VERDICT_COLORS if (table["verdict"] == verdict).any()],
        "sentences": summary(table, noun, params),
        "states": states(matched),
        "samples": sample_shares(matched),
        "boundaries": deciding_boundaries(matched, clusters),
        "maps": draw_maps(matched),
        "markers": None if genes is None else read_markers(matched, genes, gene_symbols),
        "scores": _draw_scores(matched) if table["sigma_max"].notna().any() else None,
        "is_relative": is_relative(matched),
        "stemness": read_stemness(matched),
        "versions": {name: version(name) for name in _PACKAGES},
    }


def _draw_scores(matched: MatchedResult) -> str:
    robustness(matched.adata, key=matched.key, ax=(ax := new_axes(7.5, 5)), show=False)
    return as_picture(ax)


def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {"constants": constants, "VERDICT_COLORS": VERDICT_COLORS, "OF_BOUNDARY": OF_BOUNDARY}
    environment.filters |= {"called": called, "counted": counted, "number": "{:,}".format, "percent": _percent}
    return environment


def _percent(share: float) -> str:
    """A few cells must not read as none."""
    return "<0.1%" if 0 < share < 0.001 else f"{share:.1%}" if 0 < share < 0.1 else f"{share:.0%}"
