"""Resolving PAGES: from what the user names to labelled pages and their vectors."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import TypeAlias, TypedDict, TypeVar

import numpy as np

from samehand.errors import SamehandError
from samehand.model.corpus import Corpus, joined
from samehand.model.extraction import extract, map_scans
from samehand.model.model import Model
from samehand.pages.labels import assign_writers
from samehand.pages.listing import Listing, abridged, counted
from samehand.pages.page import Page, Scan, Skipped
from samehand.pages.sources import Source, find_pages
from samehand.tasks.results import Run

Pages: TypeAlias = Source | Corpus | Sequence[Source | Corpus]
Result = TypeVar("Result")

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

    def __init__(self, options: Options) -> None:
        if unknown := options.keys() - Options.__optional_keys__:
            raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
        self.options = options
        self.skipped: list[Skipped] = []
        self.notes: list[str] = []

    @cached_property
    def model(self) -> Model:
        """The model of this run."""
        return Model.load(self.options.get("model") or "default")

    def read(self, *sides: Pages, known: int | None = None) -> list[Corpus]:
        """Each side's pages with their vectors. A page on several sides is read once.

        On side number `known`, subfolders name the writers where nothing else does.
        """
        parts = [_parts(side) for side in sides]
        stored = [[part for part in side if isinstance(part, Corpus)] for side in parts]
        listed = self.locate(
            *([p for p in side if not isinstance(p, Corpus)] for side in parts), known=known
        )
        fresh = self.describe(list({page.key: page for side in listed for page in side}.values()))
        corpora = []
        for pages, held in zip(listed, stored, strict=True):
            rows = fresh.find(pages)
            readable = [page for page, row in zip(pages, rows, strict=True) if row >= 0]
            read = (
                fresh
                if readable == fresh.pages
                else fresh.take(rows[rows >= 0]).relabelled(readable)
            )
            corpus = joined([*map(self._relabel, held), read])
            if len(corpus) == 0:
                raise self.failure("there is no page with writing to work on.")
            corpora.append(corpus)
        return corpora

    def locate(self, *sides: Pages, known: int | None = None) -> list[list[Page]]:
        """Each side's pages with their writers, not yet decoded."""
        sources = [[s for part in _parts(side) for s in _sources(part)] for side in sides]
        columns = {key: self.options.get(key) for key in ("file_column", "writer_column")}
        listed = [self._keep(find_pages(side, **columns)) for side in sources]  # type: ignore[arg-type]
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

    def label(
        self, pages: list[Page], sources: Sequence[Source] = (), *, from_folders: bool = False
    ) -> list[Page]:
        """The same pages with the writers that the options, or tables beside them, give."""
        options = self.options
        told = options.get("labels") is not None or options.get("writer_pattern") is not None
        if not pages or (told and from_folders):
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
        return self._keep(labelled)

    def describe(self, pages: Sequence[Page]) -> Corpus:
        """The vectors of those pages that can be read and have writing."""
        outcomes = extract(pages, self.model, **self._decoding) if pages else ()
        found = list(self.successes(pages, outcomes))
        corpus = Corpus.of([page for page, _ in found], [read for _, read in found], self.model)
        self.note_layouts(sum(reading.layout is not None for _, reading in found))
        if brief := [corpus.pages[row].name for row in np.flatnonzero(corpus.little_writing)]:
            self.notes.append(f"Little writing, so results are less sure: {abridged(brief)}.")
        return corpus

    def scan(
        self, work: Callable[[Scan], Result | None], pages: Sequence[Page]
    ) -> Iterator[tuple[Page, Result]]:
        """Decode pages and `work` on them in parallel. None means that a page has no writing."""
        layouts: list[str] = []

        def noting_layout(scan: Scan) -> Result | None:
            if scan.layout:
                layouts.append(scan.layout)
            return work(scan)

        yield from self.successes(pages, map_scans(noting_layout, pages, **self._decoding))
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
        return Run(self.model, adapted, skipped, notes)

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
    def _decoding(self) -> "_Decoding":
        return {"layout": self.options.get("layout", True), "jobs": self.options.get("jobs")}

    def _keep(self, listing: Listing) -> list[Page]:
        self.skipped.extend(listing.skipped)
        self.notes.extend(listing.notes)
        return listing.pages

    def _relabel(self, corpus: Corpus) -> Corpus:
        """Stored pages keep their writers unless a table or a pattern is given."""
        if self.options.get("labels") is None and self.options.get("writer_pattern") is None:
            return corpus
        return corpus.relabelled(self.label(list(corpus.pages)))


class _Decoding(TypedDict):
    layout: bool
    jobs: int | None


def _parts(side: Pages) -> Sequence[Source | Corpus]:
    return side if isinstance(side, Sequence) and not isinstance(side, str) else [side]


def _sources(part: Source | Corpus) -> Sequence[Source]:
    return part.pages if isinstance(part, Corpus) else [part]
