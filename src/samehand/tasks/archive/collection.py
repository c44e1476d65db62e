"""A collection, as the library and the workbench use it."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from sqlite3 import Connection
from typing import BinaryIO, Unpack

from samehand.collection import cache, catalogue, labels, records
from samehand.collection.catalogue import AMONG, KEPT, Entry, numbers
from samehand.collection.check import Fault, check
from samehand.collection.corpus import subset
from samehand.collection.labels import Label, Standing
from samehand.collection.roots import Roots
from samehand.collection.store import Store, is_collection, scalar
from samehand.errors import UsageError
from samehand.model.corpus import Corpus
from samehand.model.model import Model
from samehand.pages.folders import natural_order, printable
from samehand.pages.label_export import labels_csv, write_labels
from samehand.pages.page import Page, Skipped
from samehand.pages.rows import normal
from samehand.tasks.archive.choosing import Chosen, choose, deleted, entry_of, is_online
from samehand.tasks.archive.indexing import Indexed, run_index
from samehand.tasks.archive.labelling import label_stored
from samehand.tasks.archive.uploads import drop_file, keep_file
from samehand.tasks.reading import Options, Reader
from samehand.tasks.results import Run


@dataclass(frozen=True, slots=True)
class Info:
    """What a collection holds."""

    pages: int
    labelled: int
    writers: int
    blank: int
    waiting: int
    """Pages that were found but not yet read."""
    model: str
    method: str
    outdated: bool
    format: int
    folders: tuple[str, ...]
    failures: tuple[Skipped, ...]
    notes: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Shelf:
    """A run of pages, out of the `total` that pass a filter."""

    entries: list[Entry]
    total: int


@dataclass(frozen=True, slots=True)
class Labelled:
    """What taking labels from a table or a pattern did."""

    changed: int
    run: Run = field(repr=False)


class Collection:
    """A folder of indexed pages. Every verb takes one as its pages, and any thread may use it.

    With `create`, a new or empty folder becomes a collection for `model`.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        *,
        create: bool = False,
        model: str | os.PathLike[str] | Model | None = None,
    ) -> None:
        if create and not is_collection(path):
            chosen = Model.load(model or "default")
            chosen.require_current()
            self.store = Store.create(path, chosen)
        else:
            self.store = Store(path)

    def __fspath__(self) -> str:
        return str(self.path)

    def __repr__(self) -> str:
        return f"Collection({self.store.name!r})"

    def __len__(self) -> int:
        with self.store.reading() as db:
            return catalogue.count(db, "stored")

    def __bool__(self) -> bool:
        return True

    @property
    def path(self) -> Path:
        """Its folder."""
        return self.store.folder

    @property
    def model(self) -> Model:
        """The model that made its vectors."""
        with self.store.reading() as db:
            return self.store.model(db)

    def info(self) -> Info:
        """What it holds, what failed, and what it needs."""
        store = self.store
        with store.reading() as db:
            model, writers, roots = store.model(db), catalogue.writers(db), self._roots(db)
            pages, blank, waiting = (catalogue.count(db, s) for s in ("stored", "blank", "waiting"))
            used = db.execute("SELECT id FROM roots WHERE id IN (SELECT root FROM files)")
            folders = tuple(dict.fromkeys(roots.path(root) for (root,) in used))
            failures = tuple(Skipped(*row) for row in db.execute("SELECT * FROM failures"))
            following = scalar(db, "SELECT name FROM models WHERE role = 'next'")
            version, slow = scalar(db, "PRAGMA user_version"), cache.cached(store, db) is None
        notes = [f"{printable(f)} cannot be reached now." for f in folders if not Path(f).is_dir()]
        if model.outdated:
            notes.append(f"An earlier release read these pages. {store.refresh_advice(model)}")
        if following:
            notes.append(f"A refresh is unfinished: index with --model {following} to go on.")
        elif waiting or (pages and slow and not model.outdated):
            notes.append("Indexing has not finished: run 'samehand index' to go on.")
        return Info(
            *(pages, sum(writers.values()), len(writers), blank, waiting),
            *(model.name, model.method, model.outdated, version),
            *(tuple(map(printable, folders)), failures, tuple(notes)),
        )

    def browse(
        self,
        *,
        writer: str | None = None,
        unlabelled: bool = False,
        name: str = "",
        offset: int = 0,
        limit: int = 100,
    ) -> Shelf:
        """Pages in the order that they were added: one writer's, or with `name` in their path."""
        if not (0 <= offset < 2**63 and 0 <= limit < 2**63):
            raise UsageError(f"offset and limit must be counts of pages, not {offset} and {limit}")
        with self.store.reading() as db:
            ids, total = catalogue.select(db, normal(writer), unlabelled, name, offset, limit)
            where = f"pages.id {AMONG} ORDER BY pages.id"
            return Shelf(list(catalogue.entries(db, self._roots(db), where, numbers(ids))), total)

    def writers(self) -> dict[str, int]:
        """How many pages each writer has, in the natural order of their names."""
        with self.store.reading() as db:
            counts = catalogue.writers(db)
        return {writer: counts[writer] for writer in natural_order(counts)}

    def entry(self, page: int | Page) -> Entry | None:
        """The page with this id or identity, or None if the collection does not hold it."""
        with self.store.reading() as db:
            return entry_of(db, self._roots(db), page)

    def subset(self, pages: Chosen | Iterable[Chosen]) -> Corpus:
        """Some pages with their stored vectors, for any verb to take. No original is needed."""
        with self.store.reading() as db:
            where = f"id {AMONG} AND +state = 'stored'"
            ids = choose(db, self._roots(db), pages)
            stored = {
                n for (n,) in db.execute(f"SELECT id FROM pages WHERE {where}", [numbers(ids)])
            }
            return subset(self.store, db, [number for number in ids if number in stored])

    def thumbnail(self, page: int | Page) -> bytes | None:
        """A small grey JPEG of a page, which needs no original. None if there is no such page."""
        with self.store.reading() as db:
            entry = entry_of(db, self._roots(db), page)
            query = "SELECT jpeg FROM thumbnails WHERE page = ?"
            return None if entry is None else scalar(db, query, entry.id)

    def online(self, page: int | Page) -> bool:
        """Whether a page's original can be reached. One at a URL is taken to be."""
        entry = self.entry(page)
        return entry is not None and is_online(entry.page)

    def label(self, pages: Chosen | Iterable[Chosen], writer: str | None) -> int:
        """Name the writer of pages by hand, or clear it with None. Counts the pages changed."""
        writer = normal(writer and printable(writer))
        with self.store.writing() as db:
            old = {page: labels.label_of(db, page) for page in choose(db, self._roots(db), pages)}
            new = [
                (page, Label(writer, label.document, Standing.HAND))
                for page, label in old.items()
                if label.writer != writer or label.standing < Standing.HAND
            ]
            return labels.put_labels(db, new)

    def confirm(self, pages: Chosen | Iterable[Chosen]) -> int:
        """Stand by the labels that pages have, until they are changed. Counts those newly so."""
        with self.store.writing() as db:
            old = [(page, labels.label_of(db, page)) for page in choose(db, self._roots(db), pages)]
            new = [(page, label._replace(standing=Standing.CONFIRMED)) for page, label in old]
            return labels.put_labels(db, new)

    def import_labels(self, *, overwrite: bool = False, **options: Unpack[Options]) -> Labelled:
        """Take writers from `labels`, `writer_pattern` or `writers_from_folders`.

        Labels that were set by hand stay, unless `overwrite` is given.
        """
        reader = Reader(options)
        reader.model = self.model
        return Labelled(label_stored(self.store, reader, force=overwrite), reader.run())

    def undo(self) -> int:
        """Take back the last change of labels, and count its pages. 0 if there is none left."""
        with self.store.writing() as db:
            return labels.undo(db)

    def export_labels(self, path: str | os.PathLike[str] | None = None) -> bytes:
        """A CSV of the pages and their labels, which `import_labels` reads back.

        With `path` it is also saved, unless that would lose labels typed into a table there.
        """
        with self.store.reading() as db:
            where = f"state = 'stored' OR ({KEPT} AND writer IS NOT NULL)"
            held = catalogue.entries(db, self._roots(db), f"({where}) ORDER BY file, frame, region")
            pages = {entry.id: entry.page for entry in held}
            history = db.execute("SELECT page, writer, document FROM history").fetchall()
        if path is not None:
            earlier = [replace(pages[n], writer=w, document=d) for n, w, d in history if n in pages]
            write_labels(path, list(pages.values()), earlier=earlier)
        return labels_csv(pages.values())

    def upload(
        self, files: Iterable[tuple[str, bytes | BinaryIO]], writer: str | None = None
    ) -> tuple[list[Entry], Indexed]:
        """Copy named images or PDFs into the collection's own folder, and index them.

        Returns their pages that have writing, and what the run did.
        """
        self.store.require_current(self.model)
        copies = [keep_file(self.store, name, content) for name, content in files]
        if not copies:
            raise UsageError("there is no file to add")
        indexed = run_index(self.store, copies, Reader({}))
        with self.store.exclusive(), self.store.writing() as db:
            roots = self._roots(db)
            held = {copy: catalogue.pages_in(db, roots, copy.source) for copy in copies}
            ids = [page for pages in held.values() for page in pages]
            where = f"pages.id {AMONG} AND +state = 'stored' ORDER BY pages.id"
            added = list(catalogue.entries(db, roots, where, numbers(ids)))
            useful = {entry.page.source for entry in added}
            for copy, pages in held.items():
                if copy.source not in useful:
                    records.clear_pages(db, pages, "removed")
                    records.forget_failures(db, [copy.name])
                    drop_file(copy)
        if writer is not None:
            self.label(added, writer)
            added = [self.entry(entry.id) or entry for entry in added]
        return added, indexed

    def remove(self, pages: Chosen | Iterable[Chosen] = (), *, missing: bool = False) -> int:
        """Drop pages, and with `missing` those whose files were deleted. Counts them.

        No file is deleted, and a page that is indexed again gets its label back.
        """
        with self.store.exclusive():
            with self.store.reading() as db:
                ids = choose(db, self._roots(db), pages)
                roots = self._roots(db)
                held = list(catalogue.entries(db, roots, KEPT)) if missing else []
            ids = sorted({*ids, *deleted(held, roots)})
            with self.store.writing() as db:
                records.clear_pages(db, ids, "removed")
                gone = catalogue.pages_by_id(db, self._roots(db), ids)
                records.forget_failures(db, map(records.failure_name, gone))
            cache.rebuild(self.store)
        return len(ids)

    def check(self, *, repair: bool = False) -> list[Fault]:
        """Look for damage. With `repair`, clear what the next `index` can make again."""
        return check(self.store, repair=repair)

    def _roots(self, db: Connection) -> Roots:
        return Roots(db, self.store.folder)
