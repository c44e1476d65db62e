"""What the columns of labels and pairs tables mean."""

import os
import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

from samehand.errors import PageError, TableError, UsageError
from samehand.io.formats import IMAGE_SUFFIXES, suffix_of
from samehand.io.tables import Line, read_table
from samehand.pages.fragments import split_fragment
from samehand.pages.listing import abridged, counted
from samehand.pages.page import Page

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
_REGION = (("region",), ("xywh",))
_SIDES = (("a", "b"), ("filea", "fileb"), ("file1", "file2"), ("questioned", "known"))

_BOX = re.compile(r"(?:#?xywh=(?:pixel:)?|[\[(])?" + r"[,;\s]+".join([r"([\d.]+)"] * 4) + r"[\])]?")
_BROKEN_BOX = re.compile(r"#?xywh=.*|\W*\d[\d\W]{4,}(E\+\d+)?")
"""Numbers that were meant as a box. Spreadsheets turn `100,200,900,300` into one large number."""


@dataclass(frozen=True, slots=True)
class Row:
    """One row of a labels table."""

    line: int
    """Its number in the file, or 0 if it came from no file."""
    file: str
    """A path, name, stem or canvas label, with any fragment. The row's region is in there too."""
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
            _region_column(path, header, lines),
        ]
    else:
        columns, lines = [0, 1, None, None], [table.header, *lines]
    rows = []
    for line in lines:
        number, cells = line
        file, writer, document, region = ("" if n is None else cells[n] for n in columns)
        if len((writer + document).strip().splitlines()) > 1:
            raise TableError(
                f"{path}, line {number}, has a name that runs over several lines; look for an"
                " unclosed quotation mark or a line break in the cell"
            )
        if file:
            try:
                file = _with_region(file, region) if region else file
            except PageError as error:
                raise TableError(f"{path}, line {number}: {error}") from error
            rows.append(Row(number, file, normal(writer), normal(document)))
    return rows


def mapping_rows(labels: Mapping[Any, Any]) -> list[Row]:
    """The rows that a mapping of pages, or of their names, to writers stands for."""
    rows = []
    for page, writer in labels.items():
        if not isinstance(page, str | os.PathLike | Page):
            raise UsageError(f"the keys of labels are paths, names or pages, not {page!r}")
        if not isinstance(writer, str | Integral | None):
            raise UsageError(f"the writer of {page} must be text or None, not {writer!r}")
        file = page.key if isinstance(page, Page) else os.fspath(page)
        rows.append(Row(0, file, None if writer is None else normal(str(writer))))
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
        a, b = (line[1][n] for n in columns if n is not None)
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


def _region_column(path: object, header: list[str], lines: list[Line]) -> int | None:
    """The column of boxes. One that is headed `region` and holds only places is not it."""
    column = _column(path, header, _REGION, "rename one of them")
    cells = [] if column is None else [cells[column] for _, cells in lines]
    return column if any(_BOX.fullmatch(c) or _BROKEN_BOX.fullmatch(c) for c in cells) else None


def _with_region(file: str, region: str) -> str:
    """`book.pdf#page=2` and `1, 2, 3, 4` give `book.pdf#page=2&xywh=1,2,3,4`."""
    if not (box := _BOX.fullmatch(region)):
        raise PageError(
            f"the region {region!r} is not left, top, width and height in pixels; write it as"
            " xywh=10,20,900,300, which no spreadsheet takes for one number"
        )
    name, _ = split_fragment(file)
    parts = [part for part in file[len(name) + 1 :].split("&") if part and "xywh=" not in part]
    file = name + "#" + "&".join([*parts, "xywh=" + ",".join(box.groups())])
    split_fragment(file)  # Refuses an empty box.
    return file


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
    listed = abridged([f"{row.file} (line {row.line})" if row.line else row.file for row in rows])
    return [f"Left out {counted(len(rows), 'row')} of {table} with {fault}: {listed}."]
