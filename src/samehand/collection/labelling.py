"""Giving a collection's pages the writers that tables, patterns and folders name."""

import hashlib
import os
from collections.abc import Sequence
from dataclasses import replace

from samehand.collection.catalogue import entries
from samehand.collection.history import Label, Standing, label_of, last_change, put_labels
from samehand.collection.store import Store, Transaction
from samehand.collection.survey import Survey
from samehand.io.formats import IMAGE_SUFFIXES, suffix_of
from samehand.model.options import Options, overrules_writers
from samehand.pages.fragments import bare_name, part_of
from samehand.pages.label_search import find_labels
from samehand.pages.labels import assign_writers
from samehand.pages.listing import abridged, counted
from samehand.pages.log import Log
from samehand.pages.page import Page
from samehand.pages.sources import Source

_OPTIONS = "labels", "writer_pattern", "writers_from_folders", "file_column", "writer_column"


def label_surveyed(store: Store, survey: Survey, options: Options, log: Log) -> None:
    """Label the pages of an `index` run. Tables that have not changed label only new pages."""
    named = [os.path.realpath(s) for s in survey.sources if isinstance(s, str | os.PathLike)]
    key, told = f"labelled {_digest(named)}", overrules_writers(options)
    beside = [table for table, _ in find_labels(survey.samples, survey.sources)[0]]
    found = [options.get("labels"), *named, *beside]
    tables = [t for t in found if isinstance(t, str | os.PathLike) and _is_table(t)]
    stamps = [(os.path.realpath(t), os.path.getsize(t), os.path.getmtime(t)) for t in tables]
    signature = _digest(stamps, [options.get(option) or None for option in _OPTIONS])
    with store.reading() as db:
        newest, change = db.scalar("SELECT max(id) FROM pages") or 0, last_change(db)
        seen, done, change_then = (db.setting(key) or "- 0 0").split()
        # What is asked for by name is applied again if any label has changed since.
        unchanged = seen == signature and not (told and int(change_then) != change)
        first = int(done) + 1 if unchanged and len(named) == len(survey.sources) else 0
        wanted = tables or told or options.get("writers_from_folders")
        if first > newest or not (wanted or any(p.writer or p.document for p in survey.listed)):
            return
        pages = _as_listed(db, survey)
    _offer(store, pages, survey.sources, options, log, first=first)
    with store.writing() as db:
        db.put_setting(key, f"{signature} {newest} {last_change(db)}")


def label_stored(store: Store, options: Options, log: Log, *, force: bool) -> int:
    """Label any of a collection's pages as the options say. Counts those changed."""
    with store.reading() as db:
        pages = {entry.id: replace(entry.page, writer=None, document=None) for entry in entries(db)}
        folders = db.roots.folders
    return _offer(store, pages, folders, options, log, force=force)


def _as_listed(db: Transaction, survey: Survey) -> dict[int, Page]:
    """The recorded pages of the surveyed files, named and labelled as the listing has them."""
    listed = {page.key: page for page in survey.listed}
    listed |= {page.key: page for page in survey.listed if page.writer}
    pages = {}
    for entry in entries(db):
        page = entry.page
        keys = page.key, replace(page, frame=None).key if page.frame else None, page.source
        if file := next((listed[key] for key in keys if key in listed), None):
            if file.key != page.key:
                whole = replace(file, name=bare_name(file), frame=None, region=None)
                file = part_of(whole, page.frame, page.region)
            pages[entry.id] = file
    return pages


def _offer(
    store: Store,
    pages: dict[int, Page],
    sources: Sequence[Source],
    options: Options,
    log: Log,
    *,
    first: int = 0,
    force: bool = False,
) -> int:
    """Label the pages from id `first` on, unless their labels have more standing."""
    standing = Standing.GIVEN if overrules_writers(options) else Standing.FOUND
    listing = assign_writers(
        list(pages.values()),
        sources,
        labels=options.get("labels"),
        writer_pattern=options.get("writer_pattern"),
        from_folders=options.get("writers_from_folders", False),
        file_column=options.get("file_column"),
        writer_column=options.get("writer_column"),
    )
    labelled = zip(pages, log.keep(listing), strict=True)
    taken, kept = {}, []
    with store.writing() as db:
        for number, page in labelled:
            if number < first or not (page.writer or page.document):
                continue
            old = label_of(db, number)
            label = old._replace(document=page.document or old.document)
            if page.writer == old.writer and page.writer:
                label = label._replace(standing=max(old.standing, standing))
            elif page.writer and (force or standing >= old.standing):
                label = Label(page.writer, label.document, standing)
            elif page.writer:
                kept.append(page.name)
            taken[number] = label
        changed = put_labels(db, taken)
    if kept:
        log.notes.append(
            f"Kept the writer that you gave {counted(len(kept), 'page')} before: {abridged(kept)}. "
            "'samehand collection label --overwrite' replaces such labels."
        )
    return changed


def _is_table(path: str | os.PathLike[str]) -> bool:
    return suffix_of(os.fspath(path)) not in IMAGE_SUFFIXES and os.path.isfile(path)


def _digest(*values: object) -> str:
    return hashlib.sha256(ascii(values).encode()).hexdigest()[:16]
