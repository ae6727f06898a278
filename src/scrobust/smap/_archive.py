"""The container of a saved reference: a zip archive of JSON files."""

import json
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile, ZipInfo

from .._files import whole_or_nothing

FORMAT_VERSION = 2
# What stands in for the parts that version 1 lacked.
_ADDED_IN_VERSION_2: dict[str, Any] = {"markers": {"stem": {}, "differentiated": {}}}
PACKAGED = Path(__file__).parent / "data" / "reference.zip"


def write_parts(path: str | PathLike[str], parts: Mapping[str, Any]) -> None:
    """Write each part as `<name>.json`. The file appears whole or not at all, and equal parts give equal bytes."""
    with whole_or_nothing(Path(path)) as draft, ZipFile(draft, "w") as archive:
        for name, part in {"format": {"format_version": FORMAT_VERSION}, **parts}.items():
            archive.writestr(ZipInfo(f"{name}.json"), json.dumps(part, allow_nan=False), ZIP_DEFLATED)


def read_parts(path: str | PathLike[str], *names: str) -> list[Any]:
    """Read the named parts, refusing a format that is newer than this code."""
    try:
        with ZipFile(path) as archive:
            version = json.loads(archive.read("format.json"))["format_version"]
            if version > FORMAT_VERSION:
                raise ValueError(
                    f"{path} has format version {version}, but this scrobust reads up to {FORMAT_VERSION}. "
                    "Upgrade scrobust."
                )
            added = _ADDED_IN_VERSION_2 if version == 1 else {}
            return [added.get(name) or json.loads(archive.read(f"{name}.json")) for name in names]
    except (BadZipFile, KeyError, json.JSONDecodeError) as error:
        raise ValueError(f"{path} is damaged, or was not written by `Reference.save`: {error}") from None
