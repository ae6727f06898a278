"""Where a command writes: checked before the work, and filled only once everything is written."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

from .._files import whole_or_nothing
from . import anndata_files
from .report import FIGURES, PAGE, TABLES, main_figure, save_figure, save_page, save_table
from .results import Results
from .signals import interruptions_postponed


class Destinations(NamedTuple):
    """The output, the single figure and the report folder. Each is optional."""

    output: Path | None = None
    plot: Path | None = None
    report: Path | None = None

    @property
    def paths(self) -> list[Path]:
        """Everything that may be written."""
        in_report = [] if self.report is None else [self.report / name for name in (*TABLES, *FIGURES, PAGE)]
        return [*filter(None, (self.output, self.plot)), *in_report]

    def check(self, source: Path | None, overwrite: bool) -> None:
        for path in self.paths:
            if source is not None and (_overlap(path, source) or (path.exists() and path.samefile(source))):
                raise ValueError(f"{path} would change the input, which is never overwritten. Write somewhere else.")
        for first, second in combinations(self.paths, 2):
            if _overlap(first, second):
                raise ValueError(f"Two results would be written to {first}. Give them a file each.")
        if self.report is not None and self.report.exists() and not self.report.is_dir():
            raise NotADirectoryError(f"`--report` names a folder, and {self.report} is a file. Give another name.")
        for path in self.paths:
            if path.is_dir() and not (path == self.output and anndata_files.is_zarr_store(path)):
                raise IsADirectoryError(f"Cannot save {path}: it is a folder. Give another name.")
        if self.output is not None:
            anndata_files.check_name(self.output)
        if self.plot is not None:
            _check_picture_name(self.plot)
        if not overwrite and (taken := next((path for path in self.paths if path.exists()), None)):
            raise FileExistsError(f"{taken} exists. Pass `--overwrite` to replace it, or give another name.")

    @contextmanager
    def drafts(self) -> Iterator[dict[Path, Path]]:
        """A draft for each of `paths`. If the block ends normally they all take their places, and else none does."""
        with ExitStack() as until_all_are_in_place, ExitStack() as stack:
            if self.report is not None and not self.report.exists():
                self.report.mkdir()
                stack.callback(_remove_if_empty, self.report)
            yield {
                path: stack.enter_context(whole_or_nothing(path, replace_folder=path == self.output))
                for path in self.paths
            }
            until_all_are_in_place.enter_context(interruptions_postponed())

    def save(self, results: Results, drafts: dict[Path, Path]) -> None:
        if self.report is not None:
            for items, save in (TABLES, save_table), (FIGURES, save_figure):
                for name, item in items.items():
                    if item.applies(results):
                        with _naming(self.report / name):
                            save(item, results, drafts[self.report / name])
            with _naming(self.report / PAGE):
                save_page(results, drafts[self.report / PAGE])
        if self.plot is not None:
            with _naming(self.plot):
                save_figure(main_figure(results), results, drafts[self.plot])
        if self.output is not None:
            with _naming(self.output):
                anndata_files.write(results.adata, drafts[self.output])


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    """Report a failed write under the user's name for the file, not the draft's."""
    try:
        yield
    except OSError as error:
        raise OSError(f"Cannot save {path}: {error.strerror or error}. No file was changed.") from error


def _overlap(first: Path, second: Path) -> bool:
    """Whether one path is the other, or lies inside it as in a zarr store."""
    first, second = first.resolve(), second.resolve()
    return any(
        inner == outer or (inner.is_relative_to(outer) and (not outer.is_dir() or anndata_files.is_zarr_store(outer)))
        for inner, outer in ((first, second), (second, first))
    )


def _check_picture_name(plot: Path) -> None:
    from matplotlib.backend_bases import FigureCanvasBase

    if plot.suffix[1:].lower() not in FigureCanvasBase.get_supported_filetypes():
        raise ValueError(f"The name {plot} gives no picture format. End it in .png, .pdf or .svg.")


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
