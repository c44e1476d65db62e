"""A collection, as the library and the workbench use it."""

import os
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Unpack

import numpy as np

from samehand.collection import cache, catalogue, decisions, history, sortings
from samehand.collection.adding import add_files, add_link
from samehand.collection.catalogue import HAS_WRITING, KEPT, STORED, Entries, Entry
from samehand.collection.check import Fault, check
from samehand.collection.choosing import Chosen, choose, deleted, each, is_online
from samehand.collection.corpus import subset
from samehand.collection.files import set_turn
from samehand.collection.filters import Book, books
from samehand.collection.history import Effect, Joined, Kind, Label, Standing, Step
from samehand.collection.indexing import Indexed, add_regions, read_waiting
from samehand.collection.info import Info, describe
from samehand.collection.labelling import label_stored
from samehand.collection.names import unaccented
from samehand.collection.readings import thumbnail_of
from samehand.collection.removal import remove_pages
from samehand.collection.sortings import Saved
from samehand.collection.store import Store, Transaction, is_collection
from samehand.collection.undoing import undo
from samehand.collection.uploads import Content
from samehand.errors import UsageError
from samehand.model.corpus import Corpus
from samehand.model.model import Model
from samehand.model.options import Options, check_options, require_type
from samehand.model.run import Run
from samehand.pages.folders import natural_key, printable
from samehand.pages.label_export import labels_csv, write_labels
from samehand.pages.log import Log
from samehand.pages.page import Box, Page
from samehand.pages.rows import clean_name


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
        require_type("a collection", path, str | os.PathLike, "the path of a folder")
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
        if not all(isinstance(n, int | np.integer) and 0 <= n < 2**63 for n in (offset, limit)):
            raise UsageError(
                f"offset and limit must be counts of pages, not {offset!r} and {limit!r}"
            )
        require_type("name", name, str | None, "a string")
        with self.store.reading() as db:
            return catalogue.select(db, _writer(writer), unlabelled, name, int(offset), int(limit))

    def writers(self) -> dict[str, int]:
        """How many pages each writer has, in the natural order of their names."""
        with self.store.reading() as db:
            counts = catalogue.writers(db)
        return dict(sorted(counts.items(), key=lambda pair: natural_key(unaccented(pair[0]))))

    def books(self) -> list[Book]:
        """Its folders, files of several pages and IIIF manifests, each with how many pages."""
        with self.store.reading() as db:
            return books(db)

    def sortings(self) -> list[Saved]:
        """The sortings into hands that it keeps, the latest first."""
        with self.store.reading() as db:
            return sortings.listed(db)

    def entry(self, page: int | Page) -> Entry | None:
        """The page with this id or identity, or None if the collection does not hold it."""
        with self.store.reading() as db:
            return catalogue.entry_of(db, page)

    def entries(self, ids: Iterable[int]) -> dict[int, Entry]:
        """Like `entry` for many ids at once. Those that it does not hold are left out."""
        with self.store.reading() as db:
            return {entry.id: entry for entry in catalogue.among(db, ids)}

    def id_under(self, region: Page) -> int | None:
        """The id of the page that any region lies on: the whole image, if that is stored."""
        with self.store.reading() as db:
            return catalogue.id_under(db, region)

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
        """Name the writer of pages by hand, or clear it with None. Counts the pages changed.

        A region of a stored page is read, and then stored as a page of its own.
        """
        writer, pages = _writer(writer), each(pages)
        with self._relabelling(pages if writer else ()) as db:
            old = {page: history.label_of(db, page) for page in choose(db, pages, regions=False)}
            new = {
                page: Label(writer, label.document, Standing.HAND)
                for page, label in old.items()
                if label.writer != writer or label.standing < Standing.HAND
            }
            return history.put_labels(db, new)

    def confirm(self, pages: Chosen, writer: str | None = None) -> int:
        """Confirm pages' labels, or `writer` if that is given. Counts the pages changed."""
        writer, pages = _writer(writer), each(pages)
        with self._relabelling(pages if writer else ()) as db:
            old = {page: history.label_of(db, page) for page in choose(db, pages, regions=False)}
            new = {
                page: Label(writer or label.writer, label.document, Standing.CONFIRMED)
                for page, label in old.items()
            }
            return history.put_labels(db, new)

    @contextmanager
    def _relabelling(self, pages: Chosen) -> Iterator[Transaction]:
        """A transaction, once the new regions among `pages` are stored in the same change."""
        with history.together():
            add_regions(self.store, pages)
            with self.store.writing() as db:
                yield db

    def rename(self, writer: str, name: str) -> int:
        """Give a writer another name, and count the pages. A name in use merges the two.

        The labels count as set by hand from then on, and confirmed ones stay confirmed.
        """
        if not (wanted := _writer(name)):
            raise UsageError("the writer's new name is empty")
        with history.together(), self.store.writing() as db:
            query = f"SELECT id, document, standing FROM pages WHERE {KEPT} AND writer = ?"
            rows = db.execute(query, _writer(writer)).fetchall()
            if not rows:
                raise UsageError(f"the collection has no writer called {writer}")
            if wanted != _writer(writer):
                rejected = decisions.decided(db, Kind.NOT_BY, _writer(writer))
                decisions.mark(db, Kind.NOT_BY, _writer(writer), rejected, False)
                decisions.mark(db, Kind.NOT_BY, wanted, rejected, True)
            new = {n: Label(wanted, doc, max(standing, Standing.HAND)) for n, doc, standing in rows}
            return history.put_labels(db, new)

    def import_labels(self, *, overwrite: bool = False, **options: Unpack[Options]) -> Labelled:
        """Take writers from `labels`, `writer_pattern` or `writers_from_folders`.

        Labels that were set by hand stay, unless `overwrite` is given.
        """
        check_options(options)
        log = Log()
        changed, regions = label_stored(self.store, options, log, force=overwrite)
        if regions:
            with self.store.exclusive():
                read_waiting(self.store, regions, log)
        return Labelled(changed, Run.of(options, log, self.model))

    def turn(self, pages: Chosen, degrees: int | None) -> int:
        """Say which clockwise turn makes pages upright, or None to have it found, and read them.

        Counts the pages and regions that changed.
        """
        if degrees not in (None, 0, 90, 180, 270):
            raise UsageError(f"a turn is 0, 90, 180 or 270 degrees clockwise, not {degrees}")
        with self.store.exclusive():
            with self.store.writing() as db:
                self.store.require_current(db.model)
                before = set_turn(db, choose(db, pages), degrees)
                history.put_steps(db, Kind.TURN, "", before)
                ids = list(before)
                for page in catalogue.pages_by_id(db, ids):
                    if not is_online(page):
                        raise UsageError(f"turning {page} needs its original, which is offline")
            read_waiting(self.store, ids, Log())
        return len(ids)

    def reject(self, pages: Chosen, writer: str, *, wanted: bool = True) -> int:
        """Record that pages are not by a writer, or take that back. Counts those changed."""
        if not (name := _writer(writer)):
            raise UsageError("name the writer whom the pages are not by")
        with self.store.writing() as db:
            return decisions.mark(db, Kind.NOT_BY, name, choose(db, pages, regions=False), wanted)

    def rejected(self, writer: str) -> list[int]:
        """The ids of the pages that are said not to be by a writer."""
        with self.store.reading() as db:
            return list(decisions.decided(db, Kind.NOT_BY, _writer(writer)))

    def strike_out(
        self, samples: Iterable[tuple[int, Box]], shape: str = "", *, wanted: bool = True
    ) -> int:
        """Record wrong samples of letters, or of a named `shape`, each as a page's id and a box."""
        with self.store.writing() as db:
            return decisions.strike_out(db, samples, shape, wanted)

    def struck_out(self, shape: str = "") -> list[Page]:
        """Those samples as regions, which `letters` takes as `without`."""
        with self.store.reading() as db:
            return decisions.struck_out(db, shape)

    def revision(self) -> str:
        """A value that differs once its pages, their labels or its model have changed."""
        with self.store.reading() as db:
            return " ".join(str(db.setting(key)) for key in ("generation", history.LABELS, "model"))

    def last_change(self) -> int:
        """The number of the change that `undo` would take back, or 0. No number is used twice."""
        with self.store.reading() as db:
            return history.last_change(db)

    def last_effects(self) -> list[Effect]:
        """What the change that `undo` would take back did to labels, the most pages first."""
        with self.store.reading() as db:
            return history.last_effects(db)

    def last_steps(self) -> list[Step]:
        """What else that change did, such as adding, turning or rejecting pages."""
        with self.store.reading() as db:
            return history.last_steps(db)

    def one_change(self, earlier: int = 0) -> AbstractContextManager[Joined]:
        """A block whose changes one `undo` takes back, with the change numbered `earlier`."""
        return history.together(earlier)

    def undo(self, change: int | None = None) -> int:
        """Take back the last change, and count its pages, or return 0.

        Give the number of the `change` that is meant, and no other is undone in its place.
        """
        require_type("change", change, int | np.integer | None, "the number of a change")
        return undo(self.store, change)

    def export_labels(self, path: str | os.PathLike[str] | None = None) -> bytes:
        """A CSV of the pages and their labels, which `import_labels` reads back.

        With `path` it is also saved, unless that would lose labels typed into a table there.
        """
        require_type("path", path, str | os.PathLike | None, "a path")
        with self.store.reading() as db:
            shown = catalogue.entries(db, f"({STORED} OR +state = 'waiting' AND {HAS_WRITING})")
            pages = [entry.page for entry in shown]
            kept = [] if path is None else catalogue.every_label(db)
        if path is not None:
            write_labels(path, pages, earlier=kept)
        return labels_csv(pages)

    def upload(
        self,
        files: Iterable[tuple[str, Content]],
        writer: str | None = None,
        *,
        folders: bool = False,
        overwrite: bool = False,
    ) -> tuple[list[Entry], Indexed]:
        """Copy named images or PDFs into the collection's own folder, and index them.

        XML among them goes with its image, and a labels table is applied, as by `import_labels`.
        With `folders`, a name keeps the folders in it. Returns the pages that have writing, and
        what the run did. A page that was uploaded before keeps any label that it has.
        """
        self.store.require_current(self.model)
        return add_files(self.store, files, _writer(writer), folders=folders, overwrite=overwrite)

    def add_link(self, link: str, writer: str | None = None) -> tuple[list[Entry], Indexed]:
        """Like `upload`, for the address of a IIIF manifest or an image. Nothing is copied in."""
        require_type("link", link, str, "a string")
        self.store.require_current(self.model)
        return add_link(self.store, link.strip(), _writer(writer))

    def remove(self, pages: Chosen = (), *, missing: bool = False, keep: Chosen = ()) -> int:
        """Drop pages, and with `missing` those whose files were deleted. Counts them.

        No file is deleted, and `undo` brings them back. A label passes to any unlabelled copy of
        its page, and to the duplicates named in `keep`.
        """
        with self.store.exclusive():
            with self.store.reading() as db:
                ids, duplicates, roots = choose(db, pages), choose(db, keep), db.roots
                held = catalogue.entries(db) if missing else []
            ids = sorted({*ids, *deleted(held, roots)})
            with self.store.writing() as db:
                remove_pages(db, ids, duplicates)
            cache.rebuild(self.store)
        return len(ids)

    def keep_both(self, first: int, second: int, *, wanted: bool = True) -> int:
        """Record whether two duplicates are both meant to be here. Returns 1 if that is new."""
        with self.store.writing() as db:
            low, high = sorted([*choose(db, first), *choose(db, second)])
            return decisions.mark(db, Kind.KEEP_BOTH, low, [high], wanted)

    def kept_pairs(self) -> list[tuple[int, int]]:
        """The ids of the duplicates that `keep_both` recorded, the lower first."""
        return list(decisions.kept_pairs(self.store))

    def check(self, *, repair: bool = False) -> list[Fault]:
        """Look for damage. With `repair`, clear what the next `index` can make again."""
        return check(self.store, repair=repair)


def _writer(name: str | None) -> str | None:
    require_type("writer", name, str | None, "a string")
    return clean_name(name and printable(name))
