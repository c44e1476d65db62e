"""Bringing a collection's record of files into line with the disk: new, changed and moved."""

import os
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from sqlite3 import Connection
from typing import TypeVar

from samehand.collection import records
from samehand.collection.records import Digest, File, Stamp
from samehand.collection.roots import UPLOADS, Roots
from samehand.collection.store import Store, outdate_cache, put_setting, setting
from samehand.errors import PageError
from samehand.io.formats import check_frame
from samehand.pages.decode import content_hash, layout_file
from samehand.pages.fragments import is_local, part_of
from samehand.pages.listing import abridged, counted
from samehand.pages.page import Page, Skipped
from samehand.pages.sources import split_file
from samehand.parallel import in_parallel
from samehand.progress import track
from samehand.tasks.archive.survey import Survey
from samehand.tasks.reading import Reader

Item = TypeVar("Item")

_COMMIT_SECONDS = 1.0  # of work that a crash may cost


@dataclass(slots=True)
class _Arrival:
    """A file that is not simply as it was recorded."""

    file: Page
    stamp: Stamp
    former: File | None
    """What was recorded at its path."""
    parts: list[Page] = field(default_factory=list)
    digest: Digest | None = None
    frames: int = 0
    cause: str | None = None

    @property
    def memo(self) -> bytes:
        return os.fsencode(f"{self.file.source} {self.stamp}")


@dataclass(frozen=True, slots=True)
class Changes:
    """What recording the files found."""

    moved: int
    failed: frozenset[str]
    """The sources of files that cannot be opened."""


@contextmanager
def committing(
    store: Store, write: Callable[[Connection, list[Item]], None]
) -> Iterator[Callable[[Item], None]]:
    """Yields a function that takes items, which are written each second and however it ends."""
    batch: list[Item] = []
    last = time.monotonic()

    def commit() -> None:
        nonlocal last
        if batch:
            with store.writing() as db:
                write(db, batch)
            batch.clear()
        last = time.monotonic()

    def take(item: Item) -> None:
        batch.append(item)
        if time.monotonic() - last >= _COMMIT_SECONDS:
            commit()

    try:
        yield take
    finally:
        commit()


def digest_of(page: Page, *, layout: bool) -> Digest:
    """Hash a page's file, and its layout file. Raises `PageError`."""
    xml = layout_file(part_of(page, None, None)) if layout else None
    return Digest(content_hash(page), content_hash(Page(str(xml), str(xml))) if xml else None)


def record_changes(store: Store, survey: Survey, reader: Reader) -> Changes:
    """Record every surveyed page, so that exactly those which need reading are left waiting."""
    digest = survey.digest()
    with store.reading() as db:
        wholes = not any(page.region or page.frame for page in survey.listed)
        if wholes and setting(db, records.SETTLED) == digest:
            return Changes(0, frozenset())
        roots = Roots(db, store.folder)
        settled = records.settled_files(db, roots)
        stamps = survey.stamps
        unsettled = [
            page
            for page in survey.listed
            if page.region or page.frame or settled.get(page.source) != stamps[page.source]
        ]
        files = records.files(db, roots) if unsettled else []
    moved, failed = 0, frozenset[str]()
    if unsettled:
        arrivals = _arrivals(unsettled, stamps, files)
        # An upload is a copy, even of a page whose own file is out of reach.
        uploads = f"{store.folder / UPLOADS}{os.sep}"
        outside = [a for a in arrivals if not a.file.source.startswith(uploads)]
        origins = _origins(outside, stamps, files)
        _examine(store, arrivals, {file.stamp[0] for file in origins}, reader)
        moves = _moves(arrivals, origins)
        with store.writing() as db:
            _record(db, roots, survey, arrivals, moves, reader)
        moved, failed = len(moves), frozenset(a.file.source for a in arrivals if a.cause)
        for origin in moves.values():
            settled.pop(origin.source, None)
    missing = _note_missing(sorted(settled.keys() - stamps.keys()), survey, reader)
    if wholes and stamps and not failed and not missing:
        with store.writing() as db:
            put_setting(db, records.SETTLED, digest)
    return Changes(moved, failed)


def _arrivals(pages: list[Page], stamps: dict[str, Stamp], files: list[File]) -> list[_Arrival]:
    known = {file.source: file for file in files if not file.displaced}
    found: dict[str, _Arrival] = {}
    for page in pages:
        source = page.source
        if source not in found:
            found[source] = _Arrival(part_of(page, None, None), stamps[source], known.get(source))
        found[source].parts.append(page)
    return list(found.values())


def _origins(arrivals: list[_Arrival], stamps: dict[str, Stamp], files: list[File]) -> list[File]:
    """The recorded files whose content may now be at another path."""
    sizes = {arrival.stamp[0] for arrival in arrivals if is_local(arrival.file)}

    def has_left(file: File) -> bool:
        if file.displaced:
            return True
        if file.source in stamps:
            return stamps[file.source] != file.stamp
        return os.path.isabs(file.source) and not os.path.exists(file.source)

    return [file for file in files if file.digest and file.stamp[0] in sizes and has_left(file)]


def _examine(store: Store, arrivals: list[_Arrival], sizes: set[int], reader: Reader) -> None:
    """Count each file's pages, and hash those that may have changed or moved.

    A new file of one page is hashed later, as it is decoded, so that it crosses a network once.
    """
    with store.reading() as db:
        memos = {row[0]: Digest(*row[1:]) for row in db.execute("SELECT * FROM hashed")}

    def examine(arrival: _Arrival) -> _Arrival:
        file, former = arrival.file, arrival.former

        def digest() -> Digest:
            layout = reader.options.get("layout", True)
            return memos.get(arrival.memo) or digest_of(file, layout=layout)

        try:
            if former and former.stamp == arrival.stamp:
                arrival.digest = former.digest
            elif former or arrival.stamp[0] in sizes:
                arrival.digest = digest()
            arrival.frames = len(split_file(file))
            if arrival.frames > 1:
                arrival.digest = arrival.digest or digest()
        except PageError as error:
            arrival.cause = str(error)
        return arrival

    def remember(db: Connection, batch: list[_Arrival]) -> None:
        rows = [(arrival.memo, *arrival.digest) for arrival in batch if arrival.digest]
        db.executemany("REPLACE INTO hashed VALUES (?, ?, ?)", rows)

    examined = in_parallel(examine, arrivals, reader.options.get("jobs"))
    with committing(store, remember) as take:
        for arrival in track(examined, "Looking at files", len(arrivals)):
            if arrival.digest:
                take(arrival)


def _moves(arrivals: list[_Arrival], origins: list[File]) -> dict[str, File]:
    """The recorded file that each moved one is, by its new source."""
    staying = {
        arrival.former.id
        for arrival in arrivals
        if arrival.former and (not arrival.digest or _same(arrival.former.digest, arrival.digest))
    }
    left: dict[str, list[File]] = defaultdict(list)
    for origin in origins:
        if origin.digest and origin.id not in staying:
            left[origin.digest.content].append(origin)
    came: dict[str, list[str]] = defaultdict(list)
    for arrival in arrivals:
        if arrival.digest and not (arrival.former and arrival.former.id in staying):
            came[arrival.digest.content].append(arrival.file.source)
    return {
        source: origin
        for content, sources in came.items()
        for source, origin in _paired(sources, left[content])
    }


def _paired(sources: list[str], origins: list[File]) -> Iterator[tuple[str, File]]:
    """Of several copies, each takes the place of the one whose path ends most like its own."""
    if len(sources) == len(origins) == 1:
        yield sources[0], origins[0]
        return
    for depth in range(max(source.count(os.sep) for source in sources), -1, -1):

        def ending(path: str, depth: int = depth) -> tuple[str, ...]:
            return tuple(path.split(os.sep)[::-1][:depth])

        waiting = defaultdict(list)
        for origin in reversed(origins):
            waiting[ending(origin.source)].append(origin)
        unpaired = []
        for source in sources:
            if alike := waiting.get(ending(source)):
                yield source, alike.pop()
            else:
                unpaired.append(source)
        sources, origins = unpaired, [origin for rest in waiting.values() for origin in rest[::-1]]


def _same(old: Digest | None, new: Digest) -> bool:
    return old is not None and old.content == new.content


def _record(
    db: Connection,
    roots: Roots,
    survey: Survey,
    arrivals: list[_Arrival],
    moves: dict[str, File],
    reader: Reader,
) -> None:
    gone = {origin.id for origin in moves.values()}
    root_for = cache(lambda given: None if given is None else roots.add(db, given))
    for arrival in arrivals:
        source = arrival.file.source
        former = None if arrival.former and arrival.former.id in gone else arrival.former
        if source in moves and former:
            records.displace_file(db, former.id)
        former = moves.get(source, former)
        if arrival.cause:
            reader.skipped.append(Skipped(arrival.file.name, arrival.cause))
            if not (former and arrival.digest):
                continue  # What cannot be reached now keeps all that it had.
        given, path = survey.root_of(arrival.file)
        file = records.place_file(db, roots, former and former.id, root_for(given), path, source)
        records.stamp_file(db, file, arrival.stamp)
        if arrival.digest and (not former or arrival.digest != former.digest):
            if arrival.frames and records.labelled_frames(db, file) not in (0, arrival.frames):
                reader.notes.append(
                    f"{arrival.file.name} now has {counted(arrival.frames, 'page')}. Labels keep "
                    "their page numbers, so check them."
                )
            records.digest_file(db, file, arrival.digest)
            records.clear_pages(db, records.pages_of(db, file), "waiting")
        if not arrival.cause:
            whole = any(not part.frame and not part.region for part in arrival.parts)
            records.add_pages(db, file, _pages(arrival, reader), arrival.frames, whole)
    db.execute("DELETE FROM hashed")
    put_setting(db, records.SETTLED, "")
    if moves:
        outdate_cache(db)


def _pages(arrival: _Arrival, reader: Reader) -> Iterator[Page]:
    for part in arrival.parts:
        try:
            check_frame(part.frame or 1, arrival.frames)
        except PageError as error:
            reader.skipped.append(Skipped(part.name, str(error)))
            continue
        frames = [part.frame] if part.frame else range(1, arrival.frames + 1)
        for frame in frames if arrival.frames > 1 else [None]:
            yield part_of(part, frame, part.region)


def _note_missing(unlisted: Sequence[str], survey: Survey, reader: Reader) -> bool:
    folders = survey.named_folders
    if gone := [path for path in unlisted if path.startswith(folders) and not os.path.exists(path)]:
        reader.notes.append(
            f"Kept {counted(len(gone), 'file')} that cannot be found now: {abridged(gone)}. "
            "'samehand collection remove --missing' drops such files."
        )
    return bool(gone)
