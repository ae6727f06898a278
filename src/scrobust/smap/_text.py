"""Readers for GMT files, tables of lists and alignment hits, as editors and spreadsheets save them."""

import csv
import gzip
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import chain
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from .._arguments import listing

File = str | PathLike[str]
GeneSets = Mapping[str, Collection[str]] | File

_MONTH = "(?:jan|feb|m[aä]r|mrz|apr|ma[iy]|jun|jul|aug|sept?|o[ck]t|nov|de[cz])"
# "Sept7" and "DEC1" are genes; only a separator marks a date.
DATE = re.compile(
    rf"\d\d?[-./ ]+{_MONTH}(?:[-./ ]\d*)?|{_MONTH}[-/ ]\d\d|\d+[-/.]\d\d?[-/.]\d+(?:[ T][\d:]+)?", re.IGNORECASE
)
# Enrichr's libraries write SOX2,1.0 for a gene with its weight.
_WEIGHT = re.compile(r",\s*[-+]?[\d.]+(?:[eE][-+]?\d+)?$")

_STANDARD_HITS = "qseqid sseqid pident length mismatch gapopen qstart qend sstart send evalue bitscore qlen slen"
_HIT_NUMBERS = ("evalue", "qlen", "slen", "length", "qstart", "qend", "sstart", "send")


def plain_spaces(text: str) -> str:
    """Text in which every run of spaces, no-break ones included, is one plain space, and none is at the ends."""
    return " ".join(text.replace("\u200b", "").split())


def _unquoted(field: str) -> str:
    field = field.strip()
    return field[1:-1].replace('""', '"').strip() if len(field) > 1 and field[0] == field[-1] == '"' else field


def _rows(path: File, *, tabs_have_quoting: bool = True) -> Iterator[tuple[int, list[str]]]:
    """Each row's line number and fields, without blank rows, `#` comments and trailing empty fields.

    Without quoting, every tab ends a field and every line a row, and only quotes around a whole field are dropped.
    """
    opener = gzip.open if str(path).endswith(".gz") else open
    number = 1
    with opener(path, "rt", encoding="utf-8-sig") as file:
        try:
            first = next((line for line in file if line.strip('\t;," \n')[:1] not in ("", "#")), None)
            if first is None:
                raise ValueError(f"{path} is empty.")
            file.seek(0)
            delimiter = "\t" if "\t" in first.strip() else max("\t;,", key=first.count)
            quoted = tabs_have_quoting or delimiter != "\t"
            quoting: Any = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
            reader = csv.reader(file, delimiter=delimiter, quoting=quoting, strict=delimiter != "\t")
            for cells in reader:
                if any("\n" in cell and "\t" in cell for cell in cells):
                    raise csv.Error("one field holds several rows")
                fields = list(map(str.strip if quoted else _unquoted, cells))
                while fields and not fields[-1]:
                    fields.pop()
                if fields and not fields[0].startswith("#"):
                    yield number, fields
                number = reader.line_num + 1
        except UnicodeDecodeError:
            raise ValueError(f"{path} is not UTF-8 text. Save it again as UTF-8 ('CSV UTF-8' in Excel).") from None
        except csv.Error as error:
            raise ValueError(f"{path}, line {number}: {error}. Is a quotation mark left open?") from None


def refuse_dates(names: Collection[str], where: str) -> None:
    """Stop at a symbol that became a date: `1-Mar` may have been MARCH1 or MARC1."""
    if dates := list(filter(DATE.fullmatch, names)):
        raise ValueError(
            f"{where}: a spreadsheet has turned gene symbols into dates ({listing(dates)}). "
            "Restore the symbols, or use Ensembl or Entrez ids."
        )


def read_gmt(path: File) -> dict[str, list[str]]:
    """Read gene sets from a GMT file: on each line a name, a description, then the genes.

    Parameters
    ----------
    path
        UTF-8 text, which may be gzipped, with fields separated by tabs, semicolons or commas. A weight after a gene,
        as in Enrichr's `SOX2,1.0`, is dropped.

    Returns
    -------
    The genes of each set, in the file's order and without repeats.
    """
    sets: dict[str, list[str]] = {}
    for number, fields in _rows(path, tabs_have_quoting=False):
        where = f"{path}, line {number}"
        if len(fields) < 3 or not fields[0]:
            raise ValueError(
                f"{where}: expected a name, a description and at least one gene, separated by tabs, "
                f"but found {listing(fields, 3)}."
            )
        name, genes = plain_spaces(fields[0]), [_WEIGHT.sub("", gene) for gene in fields[2:]]
        if name in sets:
            raise ValueError(f"{where}: the set {name!r} appears a second time. Give each set its own name.")
        if any("\n" in gene or '"' in gene for gene in genes):
            raise ValueError(f"{where}: a gene's name holds a quotation mark or a line break. Is a quote left open?")
        refuse_dates(genes, where)
        sets[name] = list(dict.fromkeys(filter(None, genes)))
    return sets


def as_gene_sets(sets: GeneSets | None, argument: str) -> dict[str, list[str]]:
    """Gene sets from a GMT file or a mapping."""
    if sets is None:
        return {}
    if isinstance(sets, str | PathLike):
        return read_gmt(sets)
    if not hasattr(sets, "items") or any(isinstance(genes, str) for _, genes in sets.items()):
        raise TypeError(f"`{argument}` must be the path of a GMT file, or a dict from each name to a list of genes.")
    named = {plain_spaces(str(name)): [str(gene) for gene in genes if pd.notna(gene)] for name, genes in sets.items()}
    for name, genes in named.items():
        refuse_dates(genes, f"`{argument}[{name!r}]`")
    return named


def _fitted(path: File, number: int, fields: list[str], columns: Sequence[str]) -> list[str]:
    """The row padded to one field for each column."""
    if len(fields) > len(columns):
        raise ValueError(
            f"{path}, line {number}: {len(fields)} fields, but only {len(columns)} columns ({listing(columns, 20)})."
        )
    return fields + [""] * (len(columns) - len(fields))


def read_table(path: File) -> pd.DataFrame:
    """A table with a header row, all as text and indexed by line number."""
    rows = _rows(path)
    _, header = next(rows)
    body = {number: _fitted(path, number, fields, header) for number, fields in rows}
    return pd.DataFrame(list(body.values()), index=pd.Index(body, name="line"), columns=header)


def read_hits(path: File, columns: str | Sequence[str] | None = None) -> pd.DataFrame:
    """Read the tabular output of BLAST or DIAMOND.

    Parameters
    ----------
    path
        The hits, which may be gzipped.
    columns
        The fields that were given to `outfmt`. By default they come from a header row if there is one, and are
        otherwise those of `-outfmt "6 std qlen slen"`.

    Returns
    -------
    One row per hit, with `qseqid`, `sseqid`, `evalue`, `qlen`, `slen` and the extent of the alignment.
    """
    rows = _rows(path)
    first = next(rows)
    header = [field.lower() for field in first[1]]
    if "qseqid" not in header:
        header, rows = _STANDARD_HITS.split(), chain([first], rows)
    if columns is not None:
        header = columns.split() if isinstance(columns, str) else list(columns)
    check_hit_columns(header)
    numeric = [name for name in _HIT_NUMBERS if name in header]
    query, subject, *positions = map(header.index, ["qseqid", "sseqid", *numeric])
    names: dict[str, str] = {}  # one string per protein, not per hit
    pairs, numbers = [], []
    for number, fields in rows:
        if len(fields) != len(header):
            raise ValueError(
                f"{path}, line {number}: {len(fields)} fields, but expected {len(header)} ({' '.join(header)}). "
                "Run the aligner with these output fields, or name yours in `columns`; coverage needs qlen and slen."
            )
        try:
            values = [float(fields[position].replace(",", ".")) for position in positions]
        except ValueError:
            values = [np.nan]
        if not (values[0] >= 0 and all(value > 0 and value.is_integer() for value in values[1:])):
            found = ", ".join(f"{name}={fields[at]!r}" for name, at in zip(numeric, positions, strict=True))
            raise ValueError(f"{path}, line {number}: expected an E-value and whole lengths, but found {found}.")
        pair = fields[query], fields[subject]
        if not (pair[0] in names and pair[1] in names):
            if not all(pair):
                raise ValueError(f"{path}, line {number}: a protein has no name.")
            refuse_dates(pair, f"{path}, line {number}")
            names.update(zip(pair, pair, strict=True))
        pairs.append((names[pair[0]], names[pair[1]]))
        numbers.extend(values)
    hits = pd.DataFrame(pairs, columns=["qseqid", "sseqid"])
    hits[numeric] = np.reshape(numbers, (-1, len(numeric)))
    return hits


def has_coordinates(columns: Collection[str]) -> bool:
    return {"qstart", "qend", "sstart", "send"} <= set(columns)


def check_hit_columns(columns: Collection[str]) -> None:
    needed = ["qseqid", "sseqid", "evalue", "qlen", "slen", *([] if has_coordinates(columns) else ["length"])]
    if missing := [name for name in needed if name not in columns]:
        raise ValueError(
            f"The hits lack {listing(missing)}; their columns are {listing(columns, 20)}. "
            f"Run the aligner with the output fields {_STANDARD_HITS!r}."
        )
