"""Giving a collection's pages the writers that tables, patterns and folders name."""

import hashlib
import os
from collections.abc import Sequence
from dataclasses import replace

from samehand.collection.catalogue import KEPT, Entry, entries
from samehand.collection.labels import Label, Standing, last_change, offer_labels
from samehand.collection.roots import Roots
from samehand.collection.store import Store, put_setting, scalar, setting
from samehand.pages.fragments import bare_name, part_of
from samehand.pages.listing import abridged, counted
from samehand.pages.page import Page
from samehand.pages.sources import Source
from samehand.tasks.archive.survey import Survey
from samehand.tasks.reading import Reader

_OPTIONS = "writer_pattern", "writers_from_folders", "file_column", "writer_column"


def label_surveyed(store: Store, survey: Survey, reader: Reader) -> None:
    """Label the pages of an `index` run. Tables that have not changed label only new pages."""
    named = [os.path.realpath(s) for s in survey.sources if isinstance(s, str | os.PathLike)]
    key = f"labelled {_digest(named)}"
    tables = survey.table_stamps()
    signature = _digest(tables, [reader.options.get(option) or None for option in _OPTIONS])
    with store.reading() as db:
        newest, change = scalar(db, "SELECT max(id) FROM pages") or 0, last_change(db)
        seen, done, change_then = (setting(db, key) or "- 0 0").split()
    # What is asked for by name is applied again if any label has changed since.
    unchanged = seen == signature and not (reader.told and int(change_then) != change)
    first = int(done) + 1 if unchanged and len(named) == len(survey.sources) else 0
    if first > newest:
        return
    wanted = tables or reader.told or reader.options.get("writers_from_folders")
    if not wanted and not any(page.writer or page.document for page in survey.listed):
        return
    ids, pages = _as_listed(store, survey)
    labelled = zip(ids, reader.label(pages, survey.sources), strict=True)
    _offer(store, [pair for pair in labelled if pair[0] >= first], reader, force=False)
    with store.writing() as db:
        put_setting(db, key, f"{signature} {newest} {last_change(db)}")


def label_stored(store: Store, reader: Reader, *, force: bool) -> int:
    """Label any of a collection's pages as the reader's options say. Counts those changed."""
    held, folders = _held(store)
    pages = [replace(entry.page, writer=None, document=None) for entry in held]
    labelled = zip((entry.id for entry in held), reader.label(pages, folders), strict=True)
    return _offer(store, list(labelled), reader, force=force)


def _held(store: Store) -> tuple[list[Entry], Sequence[Source]]:
    with store.reading() as db:
        roots = Roots(db, store.folder)
        return list(entries(db, roots, KEPT)), roots.folders


def _as_listed(store: Store, survey: Survey) -> tuple[list[int], list[Page]]:
    """The recorded pages of the surveyed files, named and labelled as the listing has them."""
    listed = {page.key: page for page in survey.listed}
    listed |= {page.key: page for page in survey.listed if page.writer}
    ids, pages = [], []
    for entry in _held(store)[0]:
        page = entry.page
        keys = page.key, replace(page, frame=None).key if page.frame else None, page.source
        if file := next((listed[key] for key in keys if key in listed), None):
            if file.key != page.key:
                whole = replace(file, name=bare_name(file), frame=None, region=None)
                file = part_of(whole, page.frame, page.region)
            ids.append(entry.id)
            pages.append(file)
    return ids, pages


def _offer(store: Store, labelled: list[tuple[int, Page]], reader: Reader, *, force: bool) -> int:
    standing = Standing.GIVEN if reader.told else Standing.FOUND
    pages = {number: page for number, page in labelled if page.writer or page.document}
    offers = [
        (number, Label(page.writer, page.document, standing)) for number, page in pages.items()
    ]
    with store.writing() as db:
        changed, kept = offer_labels(db, offers, force=force)
    if kept:
        reader.notes.append(
            f"Kept the writer that you gave {counted(len(kept), 'page')} before: "
            f"{abridged([pages[number].name for number in kept])}. "
            "'samehand collection label --overwrite' replaces such labels."
        )
    return changed


def _digest(*values: object) -> str:
    return hashlib.sha256(ascii(values).encode()).hexdigest()[:16]
