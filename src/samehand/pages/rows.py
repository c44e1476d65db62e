"""What the columns of labels and pairs tables mean."""

import os
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from samehand.errors import TableError
from samehand.io.formats import IMAGE_SUFFIXES, suffix_of
from samehand.io.tables import Line, read_table
from samehand.pages.listing import abridged, counted

# Headings in tiers: a later tier counts only where no earlier one is present.
_FILE = (
    ("file",),
    ("filename", "filepath", "files", "path", "image", "imagefile", "imagename", "imagepath"),
    ("scan", "fichier", "datei", "dateiname", "archivo", "bestand"),
    ("page", "canvas"),
)
_WRITER = (
    ("writer",),
    ("writerid", "writername", "writers", "scribe", "scribeid", "hand", "copyist"),
    ("scripteur", "copiste", "schreiber", "escribano", "schrijver"),
    ("author", "label"),
)
_DOCUMENT = (("document",), ("documentid", "doc", "docid"))
_SIDES = (("a", "b"), ("filea", "fileb"), ("file1", "file2"), ("questioned", "known"))


@dataclass(frozen=True, slots=True)
class Row:
    """One row of a labels table."""

    line: int
    file: str
    """A path, name, stem or canvas label, with any fragment, as it was typed."""
    writer: str | None = None
    document: str | None = None


def read_labels(
    path: str | os.PathLike[str],
    *,
    file_column: str | None = None,
    writer_column: str | None = None,
    need_writers: bool = True,
) -> list[Row]:
    """The rows of a labels table. Without `need_writers`, a list of files will do."""
    files = ((_heading(file_column),),) if file_column else _FILE
    writers = ((_heading(writer_column),),) if writer_column else _WRITER

    def is_header(cells: list[str], first: bool) -> bool:
        if first and not file_column and not writer_column and _is_bare_row(cells):
            return True
        return bool(_columns(cells, files) and _columns(cells, writers))

    advice = (
        f"head the columns {file_column or 'file'!r} and {writer_column or 'writer'!r}, or name"
        " yours with --file-column and --writer-column"
    )
    try:
        table = read_table(path, is_header, advice)
    except TableError:
        if need_writers or writer_column:
            raise
        table = read_table(path, lambda cells, _: bool(_columns(cells, files)), advice)

    header, lines = table.header[1], table.rows
    if _columns(header, files):
        columns = [
            _column(path, header, files, "choose one with --file-column"),
            _column(path, header, writers, "choose one with --writer-column"),
            _column(path, header, _DOCUMENT, "rename one of them"),
        ]
    else:
        columns, lines = [0, 1, None], [table.header, *lines]
    rows = []
    for line in lines:
        file, writer, document = (_cell(path, line, column) for column in columns)
        if file:
            rows.append(Row(line[0], file, normal(writer), normal(document)))
    return rows


def read_pair_names(path: str | os.PathLike[str]) -> list[tuple[str, str]]:
    """The two cells of each row of a pairs table, as they were typed."""

    def sides(cells: list[str]) -> tuple[str, str] | None:
        return next((pair for pair in _SIDES if set(pair) <= set(map(_heading, cells))), None)

    table = read_table(path, lambda cells, _: bool(sides(cells)), "head two columns 'a' and 'b'")
    header = table.header[1]
    columns = [_column(path, header, ((s,),), "rename one of them") for s in sides(header) or ()]
    pairs = []
    for line in table.rows:
        a, b = (_cell(path, line, column) for column in columns)
        if a and b:
            pairs.append((a, b))
        elif a or b:
            raise TableError(f"{path}, line {line[0]}, names one page; fill in both a and b")
    return pairs


def normal(label: str | None) -> str | None:
    """A writer's or document's name with one spelling for its accents and spaces."""
    return unicodedata.normalize("NFC", " ".join(label.split())) or None if label else None


def _heading(cell: str) -> str:
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFC", cell).casefold()) or cell


def _is_bare_row(cells: list[str]) -> bool:
    """Whether a table starts with `page.tif,writer`, as the contests' ground truth does."""
    return len(cells) == 2 and suffix_of(cells[0]) in IMAGE_SUFFIXES and bool(cells[1])


def _columns(header: list[str], tiers: Sequence[Sequence[str]]) -> list[int]:
    headings = [_heading(cell) for cell in header]
    for tier in tiers:
        if found := [i for i, heading in enumerate(headings) if heading in tier]:
            return found
    return []


def _column(
    path: object, header: list[str], tiers: Sequence[Sequence[str]], advice: str
) -> int | None:
    found = _columns(header, tiers)
    if len(found) > 1:
        names = " and ".join(repr(header[i]) for i in found)
        alike = len({_heading(header[i]) for i in found}) == 1
        raise TableError(
            f"{path} has the columns {names}, which mean the same;"
            f" {'rename one of them' if alike else advice}"
        )
    return found[0] if found else None


def _cell(path: object, line: Line, column: int | None) -> str:
    cell = "" if column is None else line[1][column]
    if "\n" in cell or "\r" in cell:
        raise TableError(
            f"{path}, line {line[0]}, has a name that runs over several lines; look for an"
            " unclosed quotation mark or a line break in the cell"
        )
    return cell


def agreed(rows: Sequence[Row]) -> Row | None:
    """The row that speaks for all those of one page, or None if they disagree."""
    if len(rows) == 1:
        return rows[0]
    rows = [row for row in rows if row.writer] or rows
    return rows[0] if len({(row.writer, row.document) for row in rows}) == 1 else None


def left_out(table: object, rows: Sequence[Row], fault: str) -> list[str]:
    """A note that lists rows with a fault, if there are any."""
    if not rows:
        return []
    listed = abridged([f"{row.file} (line {row.line})" for row in rows])
    return [f"Left out {counted(len(rows), 'row')} of {table} with {fault}: {listed}."]
