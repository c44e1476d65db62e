"""Resolving PAGES: from what the user names to labelled pages and their vectors."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import TypeAlias, TypedDict, TypeVar

from samehand.collection.catalogue import count
from samehand.collection.corpus import StoredCorpus, load
from samehand.collection.store import Store, is_collection
from samehand.errors import SamehandError, UsageError
from samehand.model.corpus import Corpus, joined
from samehand.model.extraction import (
    Reading,
    in_parallel,
    on_scan,
    read_scan,
    require_current,
)
from samehand.model.model import Model
from samehand.model.workers import spread
from samehand.pages.labels import assign_writers
from samehand.pages.listing import Listing, abridged, counted
from samehand.pages.page import Page, Scan, Skipped
from samehand.pages.sources import Source, find_pages
from samehand.progress import track
from samehand.tasks.results import Run

Pages: TypeAlias = Source | Corpus | Sequence[Source | Corpus]
Result = TypeVar("Result")

_NOTHING = "there is no page with writing to work on."
_CAUSES_IN_ERROR = 50  # lines; a failed run over a whole archive would otherwise bury its reason


class Options(TypedDict, total=False):
    """The keyword arguments that every verb takes."""

    model: str | os.PathLike[str] | Model | None
    """`default`, `olbp`, a path or a `Model`."""
    labels: str | os.PathLike[str] | None
    writer_pattern: str | None
    writers_from_folders: bool
    file_column: str | None
    writer_column: str | None
    layout: bool
    """Whether ALTO or PAGE XML beside an image limits it to its text. On by default."""
    jobs: int | None


class Reader:
    """Reads the pages of one run, and keeps what the user should be told about them."""

    def __init__(self, options: Options, scheduler: str | None = None) -> None:
        if unknown := options.keys() - Options.__optional_keys__:
            raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
        self.options = options
        self.scheduler = scheduler
        self.skipped: list[Skipped] = []
        self.notes: list[str] = []
        self._collections: dict[Path, tuple[Store, StoredCorpus, Model]] = {}
        self._model_owner: str | None = "--model" if options.get("model") else None
        self._model_store: Store | None = None
        self._sides: list[Corpus] = []

    @cached_property
    def model(self) -> Model:
        """The model of this run. Once a collection has been read or located, it is that one's."""
        return Model.load(self.options.get("model") or "default")

    @property
    def told(self) -> bool:
        """Whether a table or a pattern was named, and so overrules other writers."""
        return any(self.options.get(key) is not None for key in ("labels", "writer_pattern"))

    def read(self, *sides: Pages, known: int | None = None) -> list[Corpus]:
        """Each side's pages with their vectors. A page on several sides is read once.

        On side number `known`, subfolders name the writers where nothing else does.
        """
        parts = [self._parts(side, binding=True) for side in sides]
        stored = [[part for part in side if isinstance(part, Corpus)] for side in parts]
        unread = [[part for part in side if not isinstance(part, Corpus)] for side in parts]
        # Stored pages keep their writers unless a table or a pattern is given.
        relabelled = list(dict.fromkeys(c for side in stored for c in side if self.told))
        located = self.locate(*unread, *relabelled, known=known)
        listed, labels = (
            located[: len(sides)],
            dict(zip(relabelled, located[len(sides) :], strict=True)),
        )
        renamed = {corpus: corpus.relabelled(pages) for corpus, pages in labels.items()}
        for _, opened, _ in () if self.told else self._collections.values():
            listed = [_labelled_as_in(opened, pages) for pages in listed]
        # Before any page is read: a mistyped query should not wait for a whole archive.
        if not all(pages or any(held) for pages, held in zip(listed, stored, strict=True)):
            raise self.failure(_NOTHING)
        for corpus in stored[0]:
            self._note_little_writing(corpus)
        fresh = self.describe(list({page.key: page for side in listed for page in side}.values()))
        corpora = []
        for number, (pages, held) in enumerate(zip(listed, stored, strict=True)):
            rows = fresh.find(pages)
            readable = [page for page, row in zip(pages, rows, strict=True) if row >= 0]
            read = (
                fresh
                if readable == fresh.pages
                else fresh.take(rows[rows >= 0]).relabelled(readable)
            )
            corpus = joined(
                [*(renamed.get(c) or self._by_folder(c, number == known) for c in held), read]
            )
            if len(corpus) == 0:
                raise self.failure(_NOTHING)
            corpora.append(corpus)
        self._sides += corpora
        return corpora

    def locate(self, *sides: Pages, known: int | None = None) -> list[list[Page]]:
        """Each side's pages with their writers, not yet decoded."""
        parts = [self._parts(side, binding=False) for side in sides]
        sources = [[part for part in side if not isinstance(part, Corpus)] for side in parts]
        listed = [self._list(side) for side in parts]
        # Labelled together, so that a row for known/1.jpg is never given to query/1.jpg.
        unique: dict[str, Page] = {}
        for page in (page for side in listed for page in side):
            if page.key not in unique or (page.writer and not unique[page.key].writer):
                unique[page.key] = page
        everything = [source for side in sources for source in side]
        labelled = {page.key: page for page in self.label(list(unique.values()), everything)}
        pages = [[labelled[page.key] for page in side] for side in listed]
        if known is not None and not all(page.writer for page in pages[known]):
            pages[known] = self.label(pages[known], sources[known], from_folders=True)
        return pages

    def listed(self, side: Pages) -> list[Page]:
        """A side's pages, neither labelled nor decoded."""
        return self._list(self._parts(side, binding=False))

    def sources(self, side: Pages) -> list[Source]:
        """What a side names, with a collection or a corpus as its pages."""
        parts = self._parts(side, binding=False)
        return [s for part in parts for s in (part.pages if isinstance(part, Corpus) else [part])]

    def label(
        self, pages: list[Page], sources: Sequence[Source] = (), *, from_folders: bool = False
    ) -> list[Page]:
        """The same pages with the writers that the options, or tables beside them, give."""
        options = self.options
        if not pages or (self.told and from_folders):
            return pages
        labelled = assign_writers(
            pages,
            sources,
            labels=options.get("labels"),
            writer_pattern=options.get("writer_pattern"),
            from_folders=from_folders or options.get("writers_from_folders", False),
            file_column=options.get("file_column"),
            writer_column=options.get("writer_column"),
        )
        return self.keep(labelled)

    def describe(self, pages: Sequence[Page]) -> Corpus:
        """The vectors of those pages that can be read and have writing."""
        outcomes = self._extract(pages) if pages else ()
        found = list(self.successes(pages, outcomes))
        corpus = Corpus.of([page for page, _ in found], [read for _, read in found], self.model)
        self.note_layouts(sum(reading.layout is not None for _, reading in found))
        self._note_little_writing(corpus)
        return corpus

    def _note_little_writing(self, corpus: Corpus) -> None:
        if brief := [page.name for page in corpus.take(corpus.little_writing.nonzero()[0]).pages]:
            self.notes.append(f"Little writing, so results are less sure: {abridged(brief)}.")

    def scan(
        self, work: Callable[[Scan], Result | None], pages: Sequence[Page]
    ) -> Iterator[tuple[Page, Result]]:
        """Decode pages and `work` on them in parallel. None means that a page has no writing."""
        return self.scan_numbered(lambda _, scan: work(scan), pages)

    def scan_numbered(
        self, work: Callable[[int, Scan], Result | None], pages: Sequence[Page]
    ) -> Iterator[tuple[Page, Result]]:
        """Like `scan`, for work that also needs each page's place in `pages`."""
        layouts: list[str] = []

        def noting_layout(number: int, scan: Scan) -> Result | None:
            if scan.layout:
                layouts.append(scan.layout)
            return work(number, scan)

        def read(number: int) -> Result | Skipped:
            return on_scan(partial(noting_layout, number), pages[number], layout=self._layout)

        outcomes = in_parallel(read, range(len(pages)), self.options.get("jobs"))
        yield from self.successes(pages, track(outcomes, "Reading pages", len(pages)))
        self.note_layouts(len(layouts))

    def successes(
        self, pages: Sequence[Page], outcomes: Iterable[Result | Skipped]
    ) -> Iterator[tuple[Page, Result]]:
        """Each page with its outcome, keeping aside those that were skipped."""
        for page, outcome in zip(pages, outcomes, strict=True):
            if isinstance(outcome, Skipped):
                self.skipped.append(outcome)
            else:
                yield page, outcome

    def note_layouts(self, count: int) -> None:
        """Say that layout files were used."""
        if count:
            self.notes.append(
                f"ALTO or PAGE XML limited {counted(count, 'page')} to the marked text "
                "(--no-layout turns that off)."
            )

    def run(self, *, adapted: bool = False) -> Run:
        """The record of this run so far."""
        skipped, notes = tuple(dict.fromkeys(self.skipped)), tuple(dict.fromkeys(self.notes))
        stored = [side.pages.store.folder for side in self._sides if isinstance(side, StoredCorpus)]
        collections = tuple(dict.fromkeys([*self._collections, *stored]))
        layout = self._layout
        return Run(self.model, adapted, skipped, notes, layout, tuple(self._sides), collections)

    def failure(self, message: str) -> SamehandError:
        """An error that also tells what was left out, since that is often its cause."""
        causes = [*(f"{page.page}: {page.cause}" for page in self.skipped), *self.notes]
        causes = list(dict.fromkeys(causes))
        if len(causes) > _CAUSES_IN_ERROR:
            causes[_CAUSES_IN_ERROR:] = [f"and {len(causes) - _CAUSES_IN_ERROR:,} more"]
        return SamehandError("\n  ".join([message, *causes]))

    def need_writers(self, what: str) -> SamehandError:
        """The error for a job that needs labels and lacks them."""
        return self.failure(
            f"{what}. Name the writers with --labels FILE, --writer-pattern REGEX or "
            "--writers-from-folders, or put a labels.csv (file,writer) in the folder."
        )

    @property
    def _layout(self) -> bool:
        return self.options.get("layout", True)

    def keep(self, listing: Listing) -> list[Page]:
        """A listing's pages. What it left out, and its notes, are kept for the user."""
        self.skipped.extend(listing.skipped)
        self.notes.extend(listing.notes)
        return listing.pages

    def _extract(self, pages: Sequence[Page]) -> Iterator[Reading | Skipped]:
        if self._model_store is not None:
            self._model_store.require_current(self.model)
        require_current(self.model)
        self._model_owner = self._model_owner or "the pages read before it"
        layout, jobs = self._layout, self.options.get("jobs")
        work = partial(on_scan, partial(read_scan, model=self.model), layout=layout)
        return track(spread(work, pages, jobs, self.scheduler), "Reading pages", len(pages))

    def _list(self, parts: list[Source | Corpus]) -> list[Page]:
        """Stored pages are taken as they are, since their files may be out of reach."""
        columns = {key: self.options.get(key) for key in ("file_column", "writer_column")}
        named = [part for part in parts if not isinstance(part, Corpus)]
        pages = {p.key: p for part in parts if isinstance(part, Corpus) for p in part.pages}
        for page in self.keep(find_pages(named, **columns)):  # type: ignore[arg-type]
            pages.setdefault(page.key, page)
        return list(pages.values())

    def _parts(self, side: Pages, *, binding: bool) -> list[Source | Corpus]:
        """A side's parts, with each collection opened. If `binding`, its vectors will be used."""
        parts = side if isinstance(side, Sequence) and not isinstance(side, str) else [side]
        for part in parts:
            if binding and isinstance(part, Corpus) and part.model is not None:
                self._bind(part.model)
        return [
            self._open(part, binding)
            if isinstance(part, str | os.PathLike) and is_collection(part)
            else part
            for part in parts
        ]

    def _bind(self, model: Model) -> None:
        """Use the model that made a corpus, unless the run already has another."""
        if self._model_owner is None:
            self.model, self._model_owner = model, "another corpus"
        elif model.fingerprint != self.model.fingerprint:
            raise UsageError(
                f"a corpus holds vectors from one model ({model.name}), which cannot be compared "
                f"with those of {self._model_owner} ({self.model.name}). Use one model throughout."
            )

    def _open(self, path: str | os.PathLike[str], binding: bool) -> Corpus:
        folder = Path(path).expanduser().resolve()
        if folder not in self._collections:
            store = Store(path)
            self._collections[folder] = store, *load(store)
            with store.reading() as db:
                if waiting := count(db, "waiting"):
                    self.notes.append(
                        f"Left out {counted(waiting, 'page')} of {store.name} not indexed yet."
                    )
        store, corpus, model = self._collections[folder]
        if self._model_owner is None and (binding or "model" not in vars(self)):
            self.model, self._model_store = model, store
            self._model_owner = f"the collection {store.name}" if binding else None
        elif binding and model.fingerprint != self.model.fingerprint:
            raise UsageError(
                f"the collection {store.name} holds vectors from its own model ({model.name}), "
                f"which cannot be compared with those of {self._model_owner} ({self.model.name}). "
                "Use one model throughout; 'samehand index --model' changes a collection's."
            )
        return corpus

    def _by_folder(self, corpus: Corpus, known: bool) -> Corpus:
        """A collection with writers from its subfolders, where the folders themselves would be."""
        asked = self.options.get("writers_from_folders")
        if isinstance(corpus, StoredCorpus) and (asked or (known and not any(corpus.writers))):
            folders = corpus.pages.roots.folders
            return corpus.relabelled(self.label(list(corpus.pages), folders, from_folders=True))
        return corpus


def _labelled_as_in(corpus: Corpus, pages: list[Page]) -> list[Page]:
    """The same pages, where any that the corpus holds has the label that it has there."""
    labelled = list(pages)
    for number, row in enumerate(corpus.find(pages).tolist()):
        if row >= 0 and ((held := corpus.pages[row]).writer or held.document):
            labelled[number] = replace(pages[number], writer=held.writer, document=held.document)
    return labelled
