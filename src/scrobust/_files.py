"""Writing files so that an error or an interruption leaves nothing behind."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory


@contextmanager
def whole_or_nothing(path: Path, *, replace_folder: bool = False) -> Iterator[Path]:
    """Yield a draft to write, which becomes `path` only if the block ends normally.

    The draft may be a folder. If the block writes none, what was at `path` is outdated, and is removed.
    """
    if not path.parent.is_dir():
        raise FileNotFoundError(f"Cannot save {path}: the folder {path.parent} does not exist. Make it first.")
    if path.is_dir() and not replace_folder:
        raise IsADirectoryError(f"Cannot save {path}: it is a folder. Give a file name.")
    with TemporaryDirectory(dir=path.parent, prefix=".scrobust-") as folder:
        draft = Path(folder) / path.name
        yield draft
        if not draft.exists():
            path.unlink(missing_ok=True)
        elif draft.is_dir() or path.is_dir():
            _swap(draft, path)
        else:
            draft.replace(path)


def _swap(draft: Path, path: Path) -> None:
    """A folder cannot be replaced in one step, so the old one is set aside, to go with the draft's own folder."""
    old = draft.with_name(f"old-{draft.name}")
    try:
        if path.exists():
            path.rename(old)
        draft.rename(path)
    finally:
        if old.exists() and not path.exists():
            old.rename(path)
