"""Who wrote each page: from a table, from file names or from folders."""

import os
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import Any, TypeAlias

from samehand.errors import PageError, TableError, UsageError
from samehand.io.download import is_url
from samehand.pages.folders import printable
from samehand.pages.fragments import bare_name, is_local
from samehand.pages.listing import Listing, abridged, counted
from samehand.pages.locating import Locator
from samehand.pages.matching import Matches, match_rows
from samehand.pages.page import Page
from samehand.pages.rows import Row, left_out, mapping_rows, normal, read_labels, read_pair_names
from samehand.pages.sources import Source, named_paths

__all__ = ["Matches", "Row", "assign_writers", "match_rows", "read_labels", "read_pairs"]

TABLE_NAMES = ("labels.csv", "labels.tsv", "labels.xlsx")
"""Tables that label the pages of their folder without being asked."""
_PLACEHOLDERS = frozenset({"?", "-", "n/a", "unknown", "unidentified", "anonymous"})

LabelSource: TypeAlias = str | os.PathLike[str] | Mapping[Any, Any]
"""A labels table's path, or writers by page. A key is a `Page`, or what a table's cell may hold."""

_Labels = dict[str, tuple[str | None, str | None]]
"""Writer and document, by the page's key."""


def assign_writers(
    pages: list[Page],
    sources: Sequence[Source],
    *,
    labels: LabelSource | None = None,
    writer_pattern: str | None = None,
    from_folders: bool = False,
    file_column: str | None = None,
    writer_column: str | None = None,
    required: bool = True,
    add_regions: bool = False,
) -> Listing:
    """The same pages in the same order, with their writers, and notes on where those came from.

    `labels` comes first, else `writer_pattern`, else a `labels.csv` in the folder, else
    first-level subfolders if `from_folders`. Only the first two replace a writer that a page has.

    Unless writers are `required`, a `labels.csv` that cannot be read gives a note, not an error.
    With `add_regions`, the regions that rows name on these pages follow them as further pages.
    """
    notes: list[str] = []
    regions: dict[str, Page] = {}

    def read(table: str | os.PathLike[str]) -> list[Row]:
        return read_labels(table, file_column=file_column, writer_column=writer_column)

    def from_rows(rows: list[Row], table: str, among: list[Page], whole: bool = True) -> _Labels:
        matches = match_rows(rows, among, os.path.dirname(table), copies=labels is not None)
        if add_regions:
            regions.update((page.key, page) for page in matches.regions)
            count = len(among) + len(matches.regions)
        else:
            unused = [matches.rows.pop(page.key) for page in matches.regions]
            fault = "a region, which is read only where the table is given as PAGES"
            notes.extend(left_out(table, list(dict.fromkeys(unused)), fault))
            count = len(among)
        found = {key: (row.writer, row.document) for key, row in matches.rows.items()}
        if whole or found:
            notes.append(_origin(table, found, count))
        notes.extend(match_notes(table, matches, whole=whole))
        return found

    if isinstance(labels, Mapping):
        found = from_rows(mapping_rows(labels), "the labels given", pages)
    elif isinstance(labels, str | os.PathLike):
        found = from_rows(read(labels), os.fspath(labels), pages)
    elif labels is not None:
        raise UsageError(
            f"labels is a table's path or a mapping to writers, not {type(labels).__name__}"
        )
    elif writer_pattern is not None:
        found = _from_pattern(writer_pattern, pages)
        notes.append(_origin(f"the pattern {writer_pattern}", found, len(pages)))
    else:
        found = {}
        tables, subfolders = _survey(pages, sources)
        for (table, whole), below in tables.items():
            try:
                found |= from_rows(read(table), table, below, whole)
            except TableError as error:
                if required:
                    raise
                notes.append(f"No writers were taken from a table that cannot be read: {error}.")
                # It may have corrected a table further up, so that one is not trusted either.
                found |= {page.key: (None, None) for page in below}
        if from_folders and subfolders:
            found |= subfolders
            notes.append(_origin("the names of subfolders", subfolders, len(subfolders)))
        for page in pages:
            if page.writer:
                found.pop(page.key, None)

    notes.extend(_doubts({writer for writer, _ in found.values() if writer}))
    bare = [replace(region, writer=None) for region in regions.values()]
    return Listing([_labelled(page, found) for page in [*pages, *bare]], notes=notes)


def match_notes(table: object, matches: Matches, *, whole: bool = True) -> list[str]:
    """Notes on the rows that were left out. Unless the `whole` table is meant, most are unused."""
    return [
        *left_out(table, matches.unmatched if whole else [], "no such page"),
        *left_out(table, matches.ambiguous, "a name that fits several files"),
        *left_out(table, matches.conflicting, "different labels for one page"),
    ]


def read_pairs(path: str | os.PathLike[str]) -> list[tuple[str, str]]:
    """The pairs in columns `a` and `b`, each side a source that `find_pages` takes."""
    locator = Locator(path)

    @cache
    def locate(cell: str) -> str:
        try:
            return locator.locate(cell)
        except PageError as error:
            raise TableError(f"{path} names {cell}, but {error}") from error

    return [(locate(a), locate(b)) for a, b in read_pair_names(path)]


def _labelled(page: Page, found: _Labels) -> Page:
    writer, document = found.get(page.key, (None, None))
    if not writer and not document:
        return page
    writer, document = writer or page.writer, document or page.document
    return replace(page, writer=writer, document=document)


def _origin(source: str, found: _Labels, pages: int) -> str:
    writers = [writer for writer, _ in found.values() if writer]
    share = "" if len(writers) == pages else f"{len(writers):,} of "
    return (
        f"Writers come from {source}: {counted(len(set(writers)), 'writer')}"
        f" for {share}{counted(pages, 'page')}."
    )


def _doubts(writers: set[str]) -> list[str]:
    """Notes on names that may not each be one person."""
    spellings = defaultdict(list)
    for writer in sorted(writers):
        spellings[writer.casefold().lstrip("0")].append(writer)
    notes = []
    if alike := [" and ".join(names) for names in spellings.values() if len(names) > 1]:
        notes.append(f"These count as different writers: {abridged(alike)}.")
    if vague := sorted(writer for writer in writers if writer.casefold() in _PLACEHOLDERS):
        notes.append(
            f"{abridged([repr(writer) for writer in vague])} counts as the name of one writer."
            " Leave a page unlabelled if its writer is not known."
        )
    return notes


def _from_pattern(pattern: str, pages: list[Page]) -> _Labels:
    try:
        regex = re.compile(pattern)
    except re.error as error:
        raise UsageError(
            f"the writer pattern {pattern} is not a regular expression ({error});"
            " for 001_3.tif, try '^([^_]+)_'"
        ) from error
    unnamed = [n for n in range(1, regex.groups + 1) if n != regex.groupindex.get("document")]
    group = regex.groupindex.get("writer", unnamed[0] if unnamed else 0)
    found: _Labels = {}
    for page in pages:
        name = bare_name(page)
        if is_local(page) or is_url(name):
            name = os.path.basename(name)
        elif page.canvas:
            name = page.canvas.label
        if match := regex.search(normal(name) or ""):
            found[page.key] = normal(match[group]), normal(match.groupdict().get("document"))
    return found


def _survey(
    pages: list[Page], sources: Sequence[Source]
) -> tuple[dict[tuple[str, bool], list[Page]], _Labels]:
    """The pages below each labels table, outermost first, and the subfolders of the others.

    A table's flag says whether its whole folder was given, rather than some files from it.
    """
    roots, singles = _given(sources)
    folders: dict[str, list[Page]] = defaultdict(list)
    for page in pages:
        if is_local(page):
            folders[os.path.dirname(bare_name(page))].append(page)

    table_in = cache(_table_in)
    tables: dict[tuple[str, bool], list[Page]] = defaultdict(list)
    subfolders: _Labels = {}
    for folder, members in folders.items():
        chain = _up_to_root(folder, roots)
        if not chain:
            members = [page for page in members if bare_name(page) in singles]
        above = [table for step in chain or [folder] if members and (table := table_in(step))]
        for table in above:
            tables[table, bool(chain)].extend(members)
        if not above and len(chain) > 1:
            writer = normal(os.path.basename(chain[-2]))
            subfolders.update((page.key, (writer, None)) for page in members)
    needed = [item for item in tables.items() if not all(page.writer for page in item[1])]
    return dict(
        sorted(needed, key=lambda item: os.path.abspath(item[0][0]).count(os.sep))
    ), subfolders


def _given(sources: Sequence[Source]) -> tuple[set[str], set[str]]:
    """The folders among the sources, as absolute paths, and the files, as they were typed."""
    roots, singles = set(), set()
    for source in sources:
        if isinstance(source, str | os.PathLike) and not is_url(os.fspath(source)):
            with suppress(PageError, ValueError):  # Listing it has named the fault.
                for path in named_paths(os.fspath(source))[0]:
                    if os.path.isdir(path):
                        roots.add(os.path.abspath(path))
                    else:
                        singles.add(printable(path))
    return roots, singles


def _up_to_root(folder: str, roots: set[str]) -> list[str]:
    """The folder and its parents as far as the nearest one that was given, or nothing."""
    chain = [folder]
    while os.path.abspath(chain[-1]) not in roots:
        parent = os.path.dirname(chain[-1])
        if parent == chain[-1] or os.path.basename(chain[-1]) == os.pardir:
            return []
        chain.append(parent)
    return chain


def _table_in(folder: str) -> str | None:
    for name in TABLE_NAMES:
        for spelling in (name, name.capitalize(), name.upper()):
            if os.path.isfile(path := os.path.join(folder, spelling)):
                return path
    return None
