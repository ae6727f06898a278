"""The flags of the `scrobust` command."""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

from .. import __version__

#: Flags that go to `tl.robustness` under the same name. Its defaults apply, so none is repeated here.
TOOL_OPTIONS: dict[str, dict[str, Any]] = {
    "groupby": {"help": "audit the clusters in this column of obs"},
    "groups": {"nargs": "+", "help": "audit only these groups"},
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
    "n_null": {"type": int, "help": "homogenized copies of the data"},
    "alpha": {"type": float, "help": "bound on the chance of any false split"},
    "min_size": {"type": int, "help": "the smallest cluster"},
    "sample_key": {"help": "the column of obs with donors or samples"},
    "covariates": {"nargs": "+", "help": "columns of obs to set beside the clusters"},
    "rng": {"type": int, "help": "random seed"},
    "n_jobs": {"type": int, "help": "workers; every core by default"},
    "key_added": {"help": "where to store the result"},
}
_STEMNESS_OPTIONS: dict[str, dict[str, Any]] = {
    "expression": {"help": "the log-normalised matrix to test: raw, X or a layer; by default raw if present, else X"},
    "organism": {"choices": ["human", "mouse"], "help": "detected from the gene names by default"},
    "gene_symbols": {"help": "the column of var with gene symbols or ids"},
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
    run.add_argument("--report", type=Path, metavar="FOLDER", help="save the tables and figures here")
    for command in run, demo:
        command.add_argument("--plot", type=Path, metavar="FIG.png", help="save the scores, or an audit's verdicts")
        command.add_argument("--overwrite", action="store_true", help="replace outputs that exist")
    clusters = run.add_argument_group("clusters")
    for name, settings in TOOL_OPTIONS.items():
        clusters.add_argument(_flag(name), default=argparse.SUPPRESS, **settings)
    stemness = run.add_argument_group("stemness")
    stemness.add_argument("--stemness", action="store_true", help="test each cluster and give its Stemness Index")
    for name, settings in _STEMNESS_OPTIONS.items():
        stemness.add_argument(_flag(name), **settings)

    options = vars(parser.parse_args(arguments))
    if options["command"] == "run":
        if options["output"] is None and options["report"] is None:
            run.error("say where the results go, with -o/--output or --report")
        for name in _STEMNESS_OPTIONS:
            if options[name] is not None and not options["stemness"]:
                run.error(f"{_flag(name)} is used only with --stemness")
        if "restrict_to" in options:
            column, *categories = options["restrict_to"]
            options["restrict_to"] = column, categories
    return options


def _flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"
