"""Text files as editors and spreadsheets save them."""

import gzip

import pandas as pd
import pytest

from scrobust.smap import Compendium, Modules, read_gmt, read_hits

GMT = "first\tabout, this\tSOX2\tSept7\tDEC1\nsecond\t\tLGR5\tMARCH1\n"
TABLE = "list_id\tdirection\tstem_cell_type\nfirst\tstem\tneural\nsecond\tdifferentiated\tneural\n"
HITS = (
    "a\tb\t80.5\t90\t1\t0\t1\t90\t1\t90\t1.5e-80\t200\t100\t120\nb\tc\t30\t70\t1\t0\t1\t70\t1\t70\t0.001\t20\t120\t99\n"
)


def quoted(text, delimiter):
    return "\n".join(delimiter.join(f'"{field}"' for field in line.split("\t")) for line in text.splitlines())


VARIANTS = {
    "byte-order mark": lambda text: "\ufeff" + text,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "trailing tabs": lambda text: text.replace("\n", "\t\t\n"),
    "blank rows": lambda text: "\n" + text.replace("\n", "\n\t\t\n\n"),
    "line break in a cell": lambda text: quoted(text, ",").replace("about, this", "about\nthis"),
    "semicolons": lambda text: text.replace("\t", ";").replace("\n", ";;\n;;;\n"),
    "decimal commas": lambda text: text.replace("\t", ";").replace(".", ","),
    "quoted CSV": lambda text: quoted(text, ","),
    "padded": lambda text: text.replace("\t", " \t\xa0"),
    "comment": lambda text: "# made by a tool\n" + text,
}


@pytest.fixture
def file(tmp_path):
    def write(text, encoding="utf-8"):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.txt"
        path.write_bytes(text.encode(encoding))
        return path

    return write


@pytest.mark.parametrize("variant", VARIANTS.values(), ids=VARIANTS)
def test_variants_read_as_clean_files(file, variant):
    sets = {"first": ["SOX2", "Sept7", "DEC1"], "second": ["LGR5", "MARCH1"]}
    assert read_gmt(file(variant(GMT))) == sets
    table = Compendium(sets, file(variant(TABLE))).table
    assert table[["direction", "stem_cell_type"]].T.to_dict("list") == {
        "first": ["stem", "neural"],
        "second": ["differentiated", "neural"],
    }
    hits = read_hits(file(variant(HITS)))[["qseqid", "sseqid", "evalue", "slen"]]
    assert hits.to_numpy().tolist() == [["a", "b", 1.5e-80, 120], ["b", "c", 0.001, 99]]


def test_letter_case_does_not_matter(file):
    table = "List ID\tDIRECTION\tStem cell type\nfirst\tStem\tNeural\nsecond\tDIFFERENTIATED\tneural\n"
    cased = Compendium(file(GMT.lower()), file(table))
    assert cased.lists == Compendium(file(GMT), file(TABLE)).lists
    assert cased.table["stem_cell_type"].nunique() == 1
    assert cased.table["direction"].tolist() == ["stem", "differentiated"]


def test_gzip_header_and_named_columns(file, tmp_path):
    (tmp_path / "hits.tsv.gz").write_bytes(gzip.compress(HITS.encode()))
    assert Modules.from_hits(tmp_path / "hits.tsv.gz").homologs == {"a/b": ["a", "b"]}
    columns, row = "qseqid sseqid evalue length qlen slen", "a\tb\t0\t90\t100\t100\n"
    with_header = read_hits(file(columns.upper().replace(" ", "\t") + "\n" + row))
    pd.testing.assert_frame_equal(with_header, read_hits(file(row), columns))


@pytest.mark.parametrize("date", ["1-Mar", "02-Sep", "Mar-01", "1-Mar-24", "2024-03-01", "3/1/2024", "01. Mrz"])
def test_dates_are_named(file, date):
    with pytest.raises(ValueError, match=f"line 2: a spreadsheet has turned gene symbols into dates .'{date}'"):
        read_gmt(file(GMT.replace("MARCH1", date)))


@pytest.mark.parametrize(
    ("read", "text", "message"),
    [
        (read_gmt, GMT + "\nthird about SOX2\n", "line 4: expected a name"),
        (read_gmt, GMT + GMT, "line 3: the set 'first' appears a second time"),
        (read_gmt, "\n\n", "is empty"),
        (read_gmt, GMT.replace("SOX2", '"SOX2'), "line 1: .*quotation mark"),
        (read_hits, HITS.replace("\tc\t", "\t\t"), "line 2: a protein has no name"),
        (read_hits, HITS.replace("\t100\t120", ""), "line 1: 12 fields.*qlen and slen"),
        (read_hits, HITS.replace("0.001", "n/a"), "line 2: .*evalue='n/a'"),
        (read_hits, HITS.replace("\t99", "\t1,099"), "line 2: .*slen='1,099'"),
        (read_hits, HITS.replace("\tc\t", "\t1-Mar\t"), "line 2: a spreadsheet"),
        (lambda path: Compendium({}, path), TABLE.replace("differentiated", "down"), "line 3: `direction`"),
        (lambda path: Compendium({}, path), TABLE + "a\tb\tc\td\n", "line 4: 4 fields"),
    ],
)
def test_faults_are_reported_with_their_line(file, read, text, message):
    with pytest.raises(ValueError, match=message):
        read(file(text))


def test_other_encodings_are_named(file):
    with pytest.raises(ValueError, match="not UTF-8"):
        read_gmt(file(GMT, "utf-16"))


def test_gmt_has_no_quoting(file):
    text = 'a\t"5 cells\tSOX2\nb\tplain\tLGR5\nc\tof 3"\tNES\n"d"\t"a ""b"""\t"KIT"\n'
    assert read_gmt(file(text)) == {"a": ["SOX2"], "b": ["LGR5"], "c": ["NES"], "d": ["KIT"]}


def test_enrichr_weights_are_dropped(file):
    assert read_gmt(file("a\t\tSOX2,1.0\tNES,0.25\t7157,1\tKIT\t\n")) == {"a": ["SOX2", "NES", "7157", "KIT"]}


def test_a_no_break_space_is_a_space(file):
    table = TABLE.replace("neural", "neural crest", 1).replace("d\tneural", "d\tneural\xa0crest")
    compendium = Compendium(file(GMT.replace("first", "my\xa0list")), file(table.replace("first", "my list")))
    assert compendium.table["stem_cell_type"].to_dict() == {"my list": "neural crest", "second": "neural crest"}


def test_stray_quotes_do_not_merge_rows_of_a_table(file):
    with pytest.raises(ValueError, match=r"line 2: .*quotation mark"):
        Compendium(file(GMT), file(TABLE.replace("neural", '"neural', 1).replace("d\tneural", 'd\tneural"')))
