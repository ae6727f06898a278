"""The `scrobust` command: a thin layer over `tl`, `get` and `pl`."""

import argparse
import signal
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

import scrobust as sr

from ._files import whole_or_nothing

if TYPE_CHECKING:
    from anndata import AnnData

_INTERRUPTED = 130

#: Flags that go to `tl.robustness` under the same name. Its defaults apply, so none is repeated here.
_OPTIONS: dict[str, dict[str, Any]] = {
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
    "covariates": {"nargs": "+", "help": "columns of obs to set beside the clusters"},
    "rng": {"type": int, "help": "random seed"},
    "n_jobs": {"type": int, "help": "workers; every core by default"},
    "key_added": {"help": "where to store the result"},
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"scrobust: error: {message}; see `{self.prog} --help`\n")


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    options = vars(_parser().parse_args(arguments))
    # Schedulers stop jobs with SIGTERM: unwind as for Ctrl-C, so that drafts are removed.
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        options.pop("command")(**options)
    except KeyboardInterrupt:
        print("scrobust: interrupted", file=sys.stderr)
        return _INTERRUPTED
    except Exception as error:
        message = error.args[0] if isinstance(error, KeyError) else error
        print("scrobust: error:", *(str(message) or type(error).__name__).split(), file=sys.stderr)
        return 1
    finally:
        signal.signal(signal.SIGTERM, previous)
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="scrobust", description="Which clusters are real, and which look like stem cells?")
    parser.add_argument("--version", action="version", version=sr.__version__)
    commands = parser.add_subparsers(required=True, metavar="{run,demo}")

    run = commands.add_parser("run", help="score and label the cells of an h5ad file")
    run.add_argument("source", type=Path, metavar="IN.h5ad")
    run.add_argument("-o", "--output", type=Path, required=True, metavar="OUT.h5ad", help="the input, with results")
    for name, settings in _OPTIONS.items():
        run.add_argument(f"--{name.replace('_', '-')}", default=argparse.SUPPRESS, **settings)
    demo = commands.add_parser("demo", help="run both tools on the PBMC data that scanpy bundles")
    for command, function in (run, _run), (demo, _demo):
        command.add_argument("--plot", type=Path, metavar="FIG.png", help="save the robustness plot here")
        command.set_defaults(command=function)
    return parser


def _run(source: Path, output: Path, plot: Path | None, **options: Any) -> None:
    if not source.is_file():
        raise FileNotFoundError(f"There is no file {source}. Pass an .h5ad file.")
    for path in filter(None, (output, plot)):
        if path.exists() and path.samefile(source):
            raise ValueError(f"{path} is the input, which is never overwritten. Write to another file.")
    if plot is not None and plot.resolve() == output.resolve():
        raise ValueError(f"`--plot` and `--output` both name {plot}. Give them a file each.")
    if "restrict_to" in options:
        options["restrict_to"] = options["restrict_to"][0], options["restrict_to"][1:]

    import anndata

    from ._store.slots import is_result

    with ExitStack() as stack:
        draft, plot_draft = stack.enter_context(whole_or_nothing(output)), _plot_draft(stack, plot)
        try:
            adata = anndata.read_h5ad(source)
        except Exception as error:
            raise OSError(f"{source} cannot be read as an .h5ad file: {error}") from error
        before = dict(adata.uns)
        sr.tl.robustness(adata, **options)
        key = next(key for key in adata.uns if is_result(adata, key) and adata.uns[key] is not before.get(key))
        with anndata.settings.override(allow_write_nullable_strings=True):  # whatever was read can be written
            adata.write_h5ad(draft)
        _report(adata, key, plot_draft)


def _demo(plot: Path | None) -> None:
    import scanpy as sc

    with ExitStack() as stack:
        plot_draft = _plot_draft(stack, plot)
        adata = sc.datasets.pbmc68k_reduced()
        print(f"{adata.n_obs} blood cells from 10x Genomics, as bundled with scanpy.\n\nWhich clusters are real?")
        sr.tl.robustness(adata, covariates=["bulk_labels"])
        _report(adata, "robustness", plot_draft)

        print("\nWhich of the published cell types look more stem-like than the rest?")
        sc.tl.rank_genes_groups(adata, "bulk_labels", method="wilcoxon")
        sr.tl.stemness_index(adata)
        table = sr.get.stemness_df(adata).sort_values("si", ascending=False)
        print(table[["versus", "si", "si_noncycling", "pval_adj"]].to_string(float_format="{:.2g}".format))


def _plot_draft(stack: ExitStack, plot: Path | None) -> Path | None:
    if plot is None:
        return None
    from matplotlib.backend_bases import FigureCanvasBase

    if plot.suffix[1:].lower() not in FigureCanvasBase.get_supported_filetypes():
        raise ValueError(f"The name {plot} gives no picture format. End it in .png, .pdf or .svg.")
    return stack.enter_context(whole_or_nothing(plot))


def _report(adata: "AnnData", key: str, plot: Path | None) -> None:
    table = sr.get.clusters_df(adata, key=key).drop(columns=["node", "sigma_null", "silhouette", "stray_share"])
    print(table.to_string(float_format="{:.3g}".format, max_colwidth=30))
    if plot is not None:
        from matplotlib.figure import Figure

        figure = Figure(figsize=(9, 4), layout="constrained")
        sr.pl.robustness(adata, key=key, ax=list(figure.subplots(1, 2)), show=False)
        figure.savefig(plot, dpi=200)
