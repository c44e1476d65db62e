"""A collection, as the library and the workbench use it."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import BinaryIO, Unpack

import numpy as np

from samehand.collection import cache, catalogue, history
from samehand.collection.catalogue import KEPT, STORED, Entries, Entry
from samehand.collection.check import Fault, check
from samehand.collection.choosing import Chosen, choose, deleted, is_online
from samehand.collection.corpus import subset
from samehand.collection.failures import forget_failures
from samehand.collection.history import Label, Standing
from samehand.collection.indexing import Indexed, run_index
from samehand.collection.info import Info, describe
from samehand.collection.labelling import label_stored
from samehand.collection.readings import clear_pages, thumbnail_of
from samehand.collection.store import Store, is_collection
from samehand.collection.uploads import keep_file, keep_useful
from samehand.errors import UsageError
from samehand.model.corpus import Corpus
from samehand.model.model import Model
from samehand.model.options import Options, check_options
from samehand.model.run import Run
from samehand.pages.folders import natural_order, printable
from samehand.pages.label_export import labels_csv, write_labels
from samehand.pages.log import Log
from samehand.pages.page import Page
from samehand.pages.rows import normal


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
            return db.model

    def info(self) -> Info:
        """What it holds, what failed, and what it needs."""
        with self.store.reading() as db:
            return describe(db)

    def browse(
        self,
        *,
        writer: str | None = None,
        unlabelled: bool = False,
        name: str = "",
        offset: int = 0,
        limit: int = 100,
    ) -> Entries:
        """Pages in the order that they were added: one writer's, or with `name` in their path."""
        if not (0 <= offset < 2**63 and 0 <= limit < 2**63):
            raise UsageError(f"offset and limit must be counts of pages, not {offset} and {limit}")
        with self.store.reading() as db:
            return catalogue.select(db, normal(writer), unlabelled, name, offset, limit)

    def writers(self) -> dict[str, int]:
        """How many pages each writer has, in the natural order of their names."""
        with self.store.reading() as db:
            counts = catalogue.writers(db)
        return {writer: counts[writer] for writer in natural_order(counts)}

    def entry(self, page: int | Page) -> Entry | None:
        """The page with this id or identity, or None if the collection does not hold it."""
        with self.store.reading() as db:
            return catalogue.entry_of(db, page)

    def subset(self, pages: Chosen) -> Corpus:
        """Some pages with their stored vectors, for any verb to take. No original is needed."""
        with self.store.reading() as db:
            ids = choose(db, pages)
            stored = {entry.id for entry in catalogue.among(db, ids, STORED)}
            return subset(db, np.array([number for number in ids if number in stored], np.int64))

    def thumbnail(self, page: int | Page) -> bytes | None:
        """A small grey JPEG of a page, which needs no original. None if there is no such page."""
        with self.store.reading() as db:
            entry = catalogue.entry_of(db, page)
            return thumbnail_of(db, entry.id) if entry else None

    def online(self, page: int | Page) -> bool:
        """Whether a page's original can be reached. One at a URL is taken to be."""
        entry = self.entry(page)
        return entry is not None and is_online(entry.page)

    def label(self, pages: Chosen, writer: str | None) -> int:
        """Name the writer of pages by hand, or clear it with None. Counts the pages changed."""
        writer = normal(writer and printable(writer))
        with self.store.writing() as db:
            old = {page: history.label_of(db, page) for page in choose(db, pages)}
            new = {
                page: Label(writer, label.document, Standing.HAND)
                for page, label in old.items()
                if label.writer != writer or label.standing < Standing.HAND
            }
            return history.put_labels(db, new)

    def confirm(self, pages: Chosen) -> int:
        """Stand by the labels that pages have, until they are changed. Counts those newly so."""
        with self.store.writing() as db:
            old = {page: history.label_of(db, page) for page in choose(db, pages)}
            new = {page: label._replace(standing=Standing.CONFIRMED) for page, label in old.items()}
            return history.put_labels(db, new)

    def import_labels(self, *, overwrite: bool = False, **options: Unpack[Options]) -> Labelled:
        """Take writers from `labels`, `writer_pattern` or `writers_from_folders`.

        Labels that were set by hand stay, unless `overwrite` is given.
        """
        check_options(options)
        changed = label_stored(self.store, options, log := Log(), force=overwrite)
        return Labelled(changed, Run.of(options, log, self.model))

    def undo(self) -> int:
        """Take back the last change of labels, and count its pages. 0 if there is none left."""
        with self.store.writing() as db:
            return history.undo(db)

    def export_labels(self, path: str | os.PathLike[str] | None = None) -> bytes:
        """A CSV of the pages and their labels, which `import_labels` reads back.

        With `path` it is also saved, unless that would lose labels typed into a table there.
        """
        with self.store.reading() as db:
            held = catalogue.entries(db, f"({STORED} OR {KEPT} AND writer IS NOT NULL)")
            pages = {entry.id: entry.page for entry in held}
            past = db.execute("SELECT page, writer, document FROM history").fetchall()
        if path is not None:
            earlier = [replace(pages[n], writer=w, document=d) for n, w, d in past if n in pages]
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
        indexed = run_index(self.store, copies, {}, Log())
        added = keep_useful(self.store, copies)
        if writer is not None:
            self.label(added, writer)
            added = [self.entry(entry.id) or entry for entry in added]
        return added, indexed

    def remove(self, pages: Chosen = (), *, missing: bool = False) -> int:
        """Drop pages, and with `missing` those whose files were deleted. Counts them.

        No file is deleted, and a page that is indexed again gets its label back.
        """
        with self.store.exclusive():
            with self.store.reading() as db:
                ids, roots = choose(db, pages), db.roots
                held = catalogue.entries(db) if missing else []
            ids = sorted({*ids, *deleted(held, roots)})
            with self.store.writing() as db:
                clear_pages(db, ids, "removed")
                forget_failures(db, catalogue.pages_by_id(db, ids))
            cache.rebuild(self.store)
        return len(ids)

    def check(self, *, repair: bool = False) -> list[Fault]:
        """Look for damage. With `repair`, clear what the next `index` can make again."""
        return check(self.store, repair=repair)
