"""The options and the log of one run that changes a collection."""

from functools import cached_property
from typing import Any

from samehand.model.model import Model
from samehand.pages.log import Log
from samehand.pages.page import Page
from samehand.tasks.labelling import label_pages, labelled_pages
from samehand.tasks.options import Options, Pages, check_options, overrules_writers
from samehand.tasks.results import Run
from samehand.tasks.sides import open_sides

__all__ = ["Options", "Pages", "Reader"]


class Reader:
    def __init__(self, options: Options, scheduler: str | None = None) -> None:
        check_options(options)
        self.options, self.scheduler, self.log = options, scheduler, Log()
        self.skipped, self.notes = self.log.skipped, self.log.notes
        self.keep, self.failure = self.log.keep, self.log.failure
        self.told = overrules_writers(options)

    @cached_property
    def model(self) -> Model:
        return Model.load(self.options.get("model") or "default")

    def locate(self, *sides: Pages) -> list[list[Page]]:
        return labelled_pages(self.options, self.log, open_sides(self.options, self.log, *sides))

    def sources(self, side: Pages) -> Any:
        return open_sides(self.options, self.log, side)[0].as_sources

    def label(self, pages: list[Page], sources: Any = ()) -> list[Page]:
        return label_pages(self.options, self.log, pages, sources)

    def note_layouts(self, count: int) -> None:
        if count:
            self.notes.append(f"ALTO or PAGE XML limited {count} pages to the marked text.")

    def run(self) -> Run:
        return Run.of(self.options, self.log, self.model)
