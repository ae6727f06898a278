"""Reading and writing h5ad files and zarr stores."""

import multiprocessing
import os
import sys
from multiprocessing.connection import Connection
from pathlib import Path

import anndata
import h5py
from anndata import AnnData

from .signals import interruptions_postponed


def is_zarr_store(path: Path) -> bool:
    return any((path / name).is_file() for name in ("zarr.json", ".zgroup"))


def check_name(path: Path) -> None:
    if path.suffix.lower() not in {".h5ad", ".zarr"}:
        raise ValueError(f"The name {path} gives no format that scrobust writes. End it in .h5ad or .zarr.")


def read(path: Path) -> AnnData:
    if not path.exists():
        raise FileNotFoundError(f"There is no file {path}. Pass an .h5ad file or a zarr store.")
    _refuse_other_formats(path)
    try:
        adata = anndata.read_zarr(path) if path.is_dir() else anndata.read_h5ad(path)
    except Exception as error:
        kind = "a zarr store" if path.is_dir() else "an .h5ad file"
        raise OSError(f"{path} cannot be read as {kind}: {error}") from error
    for table in adata.obs, adata.var, *([] if adata.raw is None else [adata.raw.var]):
        if "_index" in table:  # SeuratDisk leaves the names in a column that anndata refuses to write
            table.index = table.pop("_index").astype(str).rename(None)
    return adata


def _refuse_other_formats(path: Path) -> None:
    if path.is_dir():
        groups = {entry.name for entry in path.iterdir()}
    elif h5py.is_hdf5(path):
        with h5py.File(path) as file:
            groups = set(file) | {
                "matrix" for group in file.values() if isinstance(group, h5py.Group) and "barcodes" in group
            }
    else:
        return
    if "mod" in groups:
        raise ValueError(
            f"{path} holds a MuData. Save one modality, as with `mdata['rna'].write_h5ad(...)`, and pass that."
        )
    if "obs" not in groups and groups & {"matrix", "matrix.mtx", "matrix.mtx.gz"}:
        raise ValueError(
            f"{path} holds Cell Ranger's counts. Read it with `sc.read_10x_h5` or `sc.read_10x_mtx`, normalise it, run "
            "`sc.pp.pca`, and save it as .h5ad."
        )


def write(adata: AnnData, path: Path) -> None:
    """Write in the format that the name gives.

    After a failed write, as on a full disk, HDF5 prints an error for each open object and can crash the process, and
    zarr goes on writing in other threads. So a child does the writing, on Linux, where it can safely share our memory.
    """
    if sys.platform != "linux":
        _write(adata, path)
        return
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=_write_and_answer, args=(adata, path, sender))
    with receiver, sender:
        try:
            with interruptions_postponed():  # Python drops one that arrives while it forks
                child.start()
            sender.close()
            problem = receiver.recv()
        except EOFError:
            problem = "the writer stopped; the disk or the memory may be full"
        finally:
            if child.pid is not None:
                child.kill()
                child.join()
    if problem is not None:
        raise OSError(problem)


def _write(adata: AnnData, path: Path) -> None:
    with anndata.settings.override(allow_write_nullable_strings=True):  # whatever was read can be written
        (adata.write_zarr if path.suffix.lower() == ".zarr" else adata.write_h5ad)(path)


def _write_and_answer(adata: AnnData, path: Path, sender: Connection) -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    try:
        _write(adata, path)
    except Exception as error:
        sender.send(os.strerror(error.errno) if isinstance(error, OSError) and error.errno else str(error))
    else:
        sender.send(None)
