"""One run of `index`: survey the files, record what changed, label, read, and lay out the cache."""

import io
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from PIL import Image

from samehand.collection import cache, files, readings
from samehand.collection.catalogue import KEPT, Entry, count, entries, file_at
from samehand.collection.failures import put_failure, renew_failures
from samehand.collection.labelling import label_surveyed
from samehand.collection.readings import UNREAD
from samehand.collection.roots import UPLOADS
from samehand.collection.scanning import record_changes
from samehand.collection.store import Store, Transaction, tag
from samehand.collection.survey import Survey
from samehand.collection.uploads import keep_pixels
from samehand.errors import CollectionError
from samehand.model.encoders import Reading
from samehand.model.model import Model
from samehand.model.options import Options, scanner_for
from samehand.model.run import Run
from samehand.model.scanner import Scanner
from samehand.pages.folders import printable
from samehand.pages.fragments import part_of
from samehand.pages.listing import counted
from samehand.pages.log import Log
from samehand.pages.page import Page, Scan, Skipped
from samehand.pages.sources import Source, list_files

THUMBNAIL_SIDE = 320
"""The most pixels on a side: the shape of a hand shows, at a few kilobytes a page."""
_THUMBNAIL_QUALITY = 60


@dataclass(frozen=True, slots=True)
class Indexed:
    """What a run of `index` did."""

    pages: int
    """How many the collection now holds."""
    read: int
    """Pages with writing that were new, changed or refreshed."""
    moved: int
    """Files found at a new path."""
    failed: int
    run: Run = field(repr=False)


class _Outcome(NamedTuple):
    reading: Reading | None
    thumbnail: bytes
    digest: files.Digest | None


def run_index(
    store: Store,
    sources: Sequence[Source],
    options: Options,
    log: Log,
    scheduler: str | None = None,
) -> Indexed:
    """Add or refresh the pages of `sources`. With another model, refresh all the others too."""
    scanner = scanner_for(options, log, scheduler)
    with store.exclusive():
        model, refreshing = _choose_model(store, options, log)
        survey = _survey(store, sources, options, log, everything=refreshing or not sources)
        moved, failed = record_changes(store, survey, scanner)
        label_surveyed(store, survey, options, log)
        with store.reading() as db:
            state = KEPT if refreshing else "state = 'waiting'"
            unread = entries(db, f"{state} AND {UNREAD}", tag(model))
        renew_failures(store, survey, log.skipped)
        in_reach = survey.stamps.keys() - failed if unread else set()
        read = _read(
            store, [e for e in unread if e.page.source in in_reach], survey, scanner, model
        )
        if refreshing:
            _finish_refresh(store, model, log)
        cache.rebuild(store)
        with store.reading() as db:
            pages = count(db, "stored")
    run = Run.of(options, log, model)
    return Indexed(pages, read, moved, len(run.unreadable), run)


def _choose_model(store: Store, options: Options, log: Log) -> tuple[Model, bool]:
    """The model to read with, and whether it is new to the collection."""
    with store.reading() as db:
        current, following = db.model, db.scalar("SELECT name FROM models WHERE role = 'next'")
    if (asked := options.get("model")) is None:
        store.require_current(current)
        if following:
            log.notes.append(f"A refresh is unfinished: index with --model {following} to go on.")
        return current, False
    model = Model.load(asked)
    model.require_current()
    refreshing = model.fingerprint != current.fingerprint
    with store.writing() as db:
        if refreshing:
            readings.begin_refresh(db, model)
        elif model.to_bytes() != current.to_bytes():
            db.put_model("current", model)
    return model, refreshing


def _survey(
    store: Store, sources: Sequence[Source], options: Options, log: Log, *, everything: bool
) -> Survey:
    survey = Survey(sources, log, layout=options.get("layout", True))
    survey.folders.add(printable(f"{store.folder / UPLOADS}{os.sep}"))
    list_source = partial(
        list_files,
        file_column=options.get("file_column"),
        writer_column=options.get("writer_column"),
    )
    listed = (page for source in sources for page in log.keep(list_source(source)))
    survey.add(page if page.pixels is None else keep_pixels(store, page) for page in listed)
    if everything:
        with store.reading() as db:
            held = [entry.page for entry in entries(db) if entry.page.source not in survey.stamps]
            wholes = files.settled_files(db)
            survey.folders.update(db.roots.folders)
        parts = (part_of(p, None, None) if p.source in wholes and not p.region else p for p in held)
        survey.add(dict.fromkeys(Page(p.name, p.source, p.frame, p.region) for p in parts))
    return survey


def _read(store: Store, unread: list[Entry], survey: Survey, scanner: Scanner, model: Model) -> int:
    """Read pages, committing as they come. Returns how many had writing."""

    def write(db: Transaction, item: tuple[Entry, _Outcome | Skipped]) -> None:
        entry, outcome = item
        if isinstance(outcome, Skipped):
            put_failure(db, entry.page, outcome.cause)
            return
        readings.put_reading(db, entry.id, model, outcome.reading)
        readings.put_thumbnail(db, entry.id, outcome.thumbnail)
        if outcome.digest:
            files.put_digest(db, file_at(db, entry.page.source), outcome.digest)

    work, read = partial(_read_page, model, scanner.layout), 0
    outcomes = scanner.outcomes(work, [entry.page for entry in unread])
    with store.committing(write) as take:
        for entry, outcome in zip(unread, outcomes, strict=True):
            if isinstance(outcome, Skipped):
                pass
            elif cause := survey.changed_since(entry.page):
                scanner.log.skipped.append(outcome := Skipped(entry.page.name, cause))
            elif outcome.reading is None:
                scanner.log.skipped.append(Skipped(entry.page.name, "no writing", "blank"))
            else:
                read += 1
            take((entry, outcome))
    return read


def _read_page(model: Model, layout: bool, page: Page, scan: Scan) -> _Outcome:
    jpeg = io.BytesIO()
    small = Image.fromarray(scan.grey).reduce(-(-max(scan.grey.shape) // THUMBNAIL_SIDE))
    small.save(jpeg, "JPEG", quality=_THUMBNAIL_QUALITY)
    digest = None if page.indexed else files.digest_of(page, layout=layout)
    return _Outcome(model.encoder.read(scan), jpeg.getvalue(), digest)


def _finish_refresh(store: Store, model: Model, log: Log) -> None:
    with store.writing() as db:
        query = f"SELECT count(*) FROM pages WHERE state = 'stored' AND {UNREAD}"
        if lacking := db.scalar(query, tag(model)):
            message = (
                f"{store.name} keeps its present model, because {counted(lacking, 'page')} could "
                "not be read with the new one. Bring their files back, or drop them with 'samehand "
                "collection remove', and run this again: it goes on from here."
            )
            raise CollectionError(str(log.failure(message)))
        readings.finish_refresh(db, model)
