"""The flags of the `scrobust` command."""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

from .. import __version__

#: Flags that go to `tl.robustness` under the same name. Its defaults apply, so none is repeated here.
TOOL_OPTIONS: dict[str, dict[str, Any]] = {
    "groupby": {"help": "audit the clusters in this column of obs"},
    "groups": {"nargs": "+", "help": "report only these groups"},
    "restrict_to": {"nargs": "+", "metavar": ("COLUMN", "CATEGORY"), "help": "sub-cluster these cells"},
    "use_rep": {"help": "a key of obsm, or X"},
    "n_pcs": {"type": int, "help": "use this many leading columns of the embedding"},
    "layer": {"help": "use this layer"},
    "mask_var": {"help": "use the genes marked in this column of var"},
    "neighbors_key": {"help": "use the matrix behind the graph under this key of uns"},
    "metric": {"help": "euclidean or correlation"},
    "linkage": {"help": "auto, ward, ward_approx, average or complete"},
    "method": {"help": "analytic or permutation"},
    "sides": {"help": "both, or own for the paper's score"},
    "nodes": {"nargs": "+", "type": int, "help": "run the permutation method on these node ids only"},
    "p_threshold": {"type": float, "help": "share of shuffles that may match the true labels"},
    "n_shuffles": {"type": int, "help": "label shuffles in each draw"},
    "n_draws": {"type": int, "help": "noise draws of the permutation method"},
    "n_null": {"type": int, "help": "homogenized samples in the null"},
    "alpha": {"type": float, "help": "the p-value at which a gap counts"},
    "min_size": {"type": int, "help": "the smallest cluster"},
    "sample_key": {"help": "the column of obs with donors or samples"},
    "covariates": {"nargs": "+", "help": "columns of obs to set beside the clusters"},
    "rng": {"type": int, "help": "random seed"},
    "n_jobs": {"type": int, "help": "workers; every core by default"},
    "key_added": {"help": "where to store the result"},
}
_GENE_OPTIONS = {
    "expression": "the log-normalised matrix: raw, X or a layer; by default raw if present, else X",
    "gene_symbols": "the column of var with gene symbols or ids",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"scrobust: error: {message}; see `{self.prog} --help`\n")


def parse(arguments: Sequence[str] | None) -> dict[str, Any]:
    """The `command`, which names a module here, and the arguments of its `main`."""
    parser = _Parser(prog="scrobust", description="Which clusters are real, and which look like stem cells?")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(required=True, dest="command", metavar="{run,demo}")
    run = commands.add_parser("run", help="label or audit the cells of an h5ad file or zarr store")
    demo = commands.add_parser("demo", help="run both tools on the PBMC data that scanpy bundles")

    run.add_argument("source", type=Path, metavar="IN", help="a preprocessed .h5ad file or zarr store")
    run.add_argument("-o", "--output", type=Path, metavar="OUT", help="the input with results, as .h5ad or .zarr")
    for command in run, demo:
        command.add_argument("--report", type=Path, metavar="FOLDER", help="save index.html, tables and figures here")
        command.add_argument("--plot", type=Path, metavar="FIG.png", help="save the scores, or an audit's verdicts")
        command.add_argument("--overwrite", action="store_true", help="replace outputs that exist")
    clusters = run.add_argument_group("clusters")
    for name, settings in TOOL_OPTIONS.items():
        clusters.add_argument(_flag(name), default=argparse.SUPPRESS, **settings)
    genes = run.add_argument_group("markers and stemness")
    genes.add_argument("--stemness", action="store_true", help="score each cell, and give each cluster's index")
    genes.add_argument("--organism", choices=["human", "mouse"], help="detected from the gene names by default")
    for name, text in _GENE_OPTIONS.items():
        genes.add_argument(_flag(name), help=text)

    options = vars(parser.parse_args(arguments))
    if options["command"] == "run":
        if options["output"] is None and options["report"] is None:
            run.error("say where the results go, with -o/--output or --report")
        if options["organism"] is not None and not options["stemness"]:
            run.error("--organism is used only with --stemness")
        for name in _GENE_OPTIONS:
            if options[name] is not None and not options["stemness"] and options["report"] is None:
                run.error(f"{_flag(name)} is used only with --stemness or --report")
        if "restrict_to" in options:
            column, *categories = options["restrict_to"]
            options["restrict_to"] = column, categories
    return options


def _flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"
