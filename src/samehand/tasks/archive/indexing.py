"""One run of `index`: survey the files, record what changed, label, read, and lay out the cache."""

import io
import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from sqlite3 import Connection

from PIL import Image

from samehand.collection import cache, catalogue, records
from samehand.collection.records import Digest
from samehand.collection.roots import UPLOADS, Roots
from samehand.collection.store import Store, outdate_cache, put_model, scalar, tag
from samehand.errors import CollectionError, PageError
from samehand.io.formats import cause_of
from samehand.model.encoders import Reading
from samehand.model.model import Model
from samehand.model.scanner import scan_page
from samehand.pages.folders import printable
from samehand.pages.fragments import bare_name, is_local, part_of
from samehand.pages.listing import counted
from samehand.pages.page import Page, Scan, Skipped
from samehand.pages.sources import Source
from samehand.parallel import in_parallel, on_dask
from samehand.progress import track
from samehand.tasks.archive.changes import committing, digest_of, record_changes
from samehand.tasks.archive.labelling import label_surveyed
from samehand.tasks.archive.survey import Survey
from samehand.tasks.archive.uploads import keep_pixels
from samehand.tasks.reading import Reader
from samehand.tasks.results import Run

THUMBNAIL_SIDE = 320
"""The most pixels on a side: the shape of a hand shows, at a few kilobytes a page."""
_THUMBNAIL_QUALITY = 60
_UNREAD = "NOT EXISTS (SELECT 1 FROM vectors WHERE page = pages.id AND model = ?)"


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


@dataclass(frozen=True, slots=True)
class _Job:
    id: int
    page: Page
    size_and_time: tuple[int, int]
    hashed: bool

    def __str__(self) -> str:
        return self.page.name


@dataclass(frozen=True, slots=True)
class _Outcome:
    reading: Reading | None
    thumbnail: bytes
    digest: Digest | None = None
    limited: bool = False


def run_index(store: Store, sources: Sequence[Source], reader: Reader) -> Indexed:
    """Add or refresh the pages of `sources`. With another model, refresh all the others too."""
    with store.exclusive():
        model, refreshing = _choose_model(store, reader)
        survey = _survey(store, sources, reader, everything=refreshing)
        changes = record_changes(store, survey, reader)
        label_surveyed(store, survey, reader)
        with store.reading() as db:
            waiting = _unread(store, db, model if refreshing else None)
        jobs = [
            _Job(e.id, e.page, survey.stamps[e.page.source][:2], e.content_hash is not None)
            for e in waiting
            if e.page.source in survey.stamps and e.page.source not in changes.failed
        ]
        _renew_failures(store, survey, reader.skipped)
        read = _read(store, jobs, reader, current=not refreshing) if jobs else 0
        if refreshing:
            _finish_refresh(store, reader)
        cache.rebuild(store)
        with store.reading() as db:
            pages = catalogue.count(db, "stored")
    run = reader.run()
    return Indexed(pages, read, changes.moved, len(run.unreadable), run)


def _choose_model(store: Store, reader: Reader) -> tuple[Model, bool]:
    """The model to read with, and whether it is new to the collection."""
    with store.reading() as db:
        current = store.model(db)
        following = scalar(db, "SELECT name FROM models WHERE role = 'next'")
    if reader.options.get("model") is None:
        reader.model = current
        store.require_current(current)
        if following:
            reader.notes.append(
                f"A refresh is unfinished: index with --model {following} to go on."
            )
        return current, False
    model = reader.model
    model.require_current()
    refreshing = model.fingerprint != current.fingerprint
    if refreshing or not _same_calibration(model, current):
        with store.writing() as db:
            if refreshing:
                records.begin_refresh(db, current, model)
            else:
                put_model(db, "current", model)
    return model, refreshing


def _same_calibration(model: Model, other: Model) -> bool:
    """Of two models that make the same vectors, whether the rest is alike too."""
    return model.to_bytes() == other.to_bytes()


def _survey(store: Store, sources: Sequence[Source], reader: Reader, *, everything: bool) -> Survey:
    survey = Survey(sources, reader, keep=partial(keep_pixels, store))
    survey.folders.add(printable(f"{store.folder / UPLOADS}{os.sep}"))
    if everything or not sources:
        with store.reading() as db:
            roots = Roots(db, store.folder)
            rest = [
                replace(entry.page, writer=None, document=None)
                for entry in catalogue.entries(db, roots, catalogue.KEPT)
                if entry.page.source not in survey.stamps
            ]
            wholes = records.settled_files(db, roots)
        survey.folders.update(roots.folders)
        files = [
            part_of(page, None, None) if page.source in wholes and not page.region else page
            for page in rest
        ]
        survey.add(list(dict.fromkeys(files)))
    return survey


def _unread(store: Store, db: Connection, refresh: Model | None) -> list[catalogue.Entry]:
    roots = Roots(db, store.folder)
    if refresh is None:
        return list(catalogue.entries(db, roots, "state = 'waiting' ORDER BY pages.id"))
    where = f"{catalogue.KEPT} AND {_UNREAD} ORDER BY pages.id"
    return list(catalogue.entries(db, roots, where, tag(refresh)))


def _read(store: Store, jobs: list[_Job], reader: Reader, *, current: bool) -> int:
    """Read pages, committing as they come. Returns how many had writing."""
    model, readings, layouts = reader.model, 0, 0

    def write(db: Connection, batch: list[tuple[_Job, _Outcome | Skipped]]) -> None:
        for job, outcome in batch:
            if isinstance(outcome, Skipped):
                records.put_failure(db, records.failure_name(job.page), outcome.cause)
                continue
            records.put_reading(db, job.id, model, outcome.reading, current=current)
            records.put_thumbnail(db, job.id, outcome.thumbnail)
            if outcome.digest:
                file = scalar(db, "SELECT file FROM pages WHERE id = ?", job.id)
                records.digest_file(db, file, outcome.digest)
            if current and outcome.reading:
                outdate_cache(db)

    work = partial(_read_page, model=model, layout=reader.options.get("layout", True))
    if reader.scheduler is None:
        outcomes = in_parallel(work, jobs, reader.options.get("jobs"))
    else:
        outcomes = on_dask(work, jobs, reader.scheduler, _killed_its_workers)
    with committing(store, write) as take:
        for job, outcome in zip(jobs, track(outcomes, "Reading pages", len(jobs)), strict=True):
            take((job, outcome))
            if isinstance(outcome, Skipped):
                reader.skipped.append(outcome)
            elif outcome.reading is None:
                reader.skipped.append(Skipped(job.page.name, "no writing", "blank"))
            else:
                readings += 1
                layouts += outcome.limited
    reader.note_layouts(layouts)
    return readings


def _read_page(job: _Job, *, model: Model, layout: bool) -> _Outcome | Skipped:
    page = job.page

    def describe(_: Page, scan: Scan) -> _Outcome:
        return _Outcome(model.encoder.read(scan), _thumbnail(scan), limited=scan.layout is not None)

    try:
        digest = None if job.hashed else digest_of(page, layout=layout)
        outcome, _ = scan_page(describe, page, layout=layout)
        if is_local(page):
            status = Path(page.source).stat()
            if (status.st_size, status.st_mtime_ns) != job.size_and_time:
                return Skipped(page.name, "it changed while it was being indexed; index it again")
    except PageError as error:
        return Skipped(page.name, str(error))
    except OSError as error:
        return Skipped(page.name, cause_of(error))
    return outcome if isinstance(outcome, Skipped) else replace(outcome, digest=digest)


def _killed_its_workers(job: _Job) -> Skipped:
    return Skipped(job.page.name, "every worker that tried it died")


def _thumbnail(scan: Scan) -> bytes:
    jpeg = io.BytesIO()
    small = Image.fromarray(scan.grey).reduce(-(-max(scan.grey.shape) // THUMBNAIL_SIDE))
    small.save(jpeg, "JPEG", quality=_THUMBNAIL_QUALITY)
    return jpeg.getvalue()


def _finish_refresh(store: Store, reader: Reader) -> None:
    with store.writing() as db:
        query = f"SELECT count(*) FROM pages WHERE state = 'stored' AND {_UNREAD}"
        if lacking := scalar(db, query, tag(reader.model)):
            message = (
                f"{store.name} keeps its present model, because {counted(lacking, 'page')} could "
                "not be read with the new one. Bring their files back, or drop them with 'samehand "
                "collection remove', and run this again: it goes on from here."
            )
            raise CollectionError(str(reader.failure(message)))
        records.finish_refresh(db, reader.model)


def _renew_failures(store: Store, survey: Survey, failures: Sequence[Skipped]) -> None:
    """Forget the failures that this run tries again, and record those that it has met so far."""
    with store.reading() as db:
        old = [name for (name,) in db.execute("SELECT page FROM failures")]
    folders = tuple(map(printable, survey.named_folders))
    files = (part_of(page, None, None) for page in survey.listed) if old else ()
    tried = set(map(records.failure_name, files))
    stale = [n for n in old if n.startswith(folders) or bare_name(Page(n, n)) in tried]
    # A name that was mistyped is no file of the archive's.
    real = [failure for failure in failures if os.path.lexists(failure.page)]
    if stale or real:
        with store.writing() as db:
            records.forget_failures(db, stale)
            for failure in real:
                path = Path(failure.page)
                records.put_failure(
                    db, printable(f"{path.parent.resolve() / path.name}"), failure.cause
                )
