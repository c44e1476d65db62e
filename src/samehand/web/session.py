"""What the workbench holds between requests, and how it answers one."""

import threading
from collections.abc import Callable
from functools import lru_cache
from typing import Annotated, Any

from fastapi import Depends, Form, Request
from fastapi.responses import HTMLResponse, RedirectResponse, Response

from samehand.collection.collection import Collection
from samehand.errors import UsageError
from samehand.model.corpus import Corpus
from samehand.model.model import Model
from samehand.model.scanner import Scanner
from samehand.pages.folders import COLLECTION_MARK
from samehand.pages.log import Log
from samehand.pages.page import Page
from samehand.report.templating import environment
from samehand.tasks.audit import Findings
from samehand.tasks.features import features
from samehand.web.guard import MAX_BYTES
from samehand.web.references import References, Selection

_CACHED_VECTORS = 64  # Of dropped pages and regions, since several requests need each.


class Session:
    """One collection, open for one person."""

    def __init__(self, collection: Collection) -> None:
        self.collection = collection
        self.references = References(collection)
        self.templates = environment("samehand.web")
        self.templates.globals.update(max_bytes=MAX_BYTES)
        self.progress: tuple[str, int, int] = "", 0, 0
        """The running upload's stage, with how many of how many steps are done."""
        self.findings: Findings | None = None
        """The last audit, kept while it is worked through."""
        self._message: tuple[str, int] | None = None
        self._changes: dict[int, str] = {}
        self._gallery: tuple[object, Corpus] | None = None
        self._loading, self._labelling = threading.Lock(), threading.Lock()
        self._describe = lru_cache(_CACHED_VECTORS)(_describe)

    def gallery(self) -> Corpus:
        """All the stored pages, loaded again only when the database has changed."""
        with self._loading:
            status = (self.collection.path / COLLECTION_MARK).stat()
            revision = status.st_mtime_ns, status.st_size, self.collection.last_change()
            if self._gallery is None or self._gallery[0] != revision:
                self._gallery = revision, features(self.collection).corpus
            return self._gallery[1]

    def corpus(self, selection: Selection) -> Corpus:
        """A selection with its vector. A stored page's needs no original."""
        entry = selection.entry if selection.region is None else None
        stored = entry and self.collection.subset(entry)
        return stored or self._describe(selection, self.collection.model)

    def entry_id(self, page: Page) -> int | None:
        """The id of a page that a verb found, unless it has since been removed."""
        entry = self.collection.entry(page)
        return entry.id if entry else None

    def describe_change(self, number: int) -> str:
        """What a change of labels did."""
        return self._changes.get(number, "One made earlier, or by a command")

    def relabel(self, change: Callable[[], int], words: Callable[[int], str]) -> None:
        """Run `change`, which counts the pages it changed, and offer to undo it."""
        with self._labelling:
            if changed := change():
                number = self.collection.last_change()
                self._changes[number] = words(changed)
                self._message = f"{words(changed)}.", number
            else:
                self.say("Nothing needed changing.")

    def undo(self, number: int) -> None:
        """Take back the change that the user was shown, and never another in its place."""
        with self._labelling:
            self.collection.undo(number or -1)
            self.say(f"Undone: {self._changes.pop(number, 'the last change')}.")

    def say(self, message: str) -> None:
        """Show a message on the next page."""
        self._message = message, 0

    def page(self, template: str, status: int = 200, **context: Any) -> Response:
        """A whole page, with any message that is waiting."""
        message, self._message = self._message, None
        name = self.collection.path.name
        return self.part(template, status, message=message, collection=name, **context)

    def part(self, template: str, status: int = 200, **context: Any) -> Response:
        """A template alone, such as a part of a screen that a script fetches."""
        text = self.templates.get_template(template).render(context)
        return HTMLResponse(text.encode(errors="backslashreplace"), status)


def _describe(selection: Selection, model: Model) -> Corpus:
    log = Log()
    corpus = Scanner(log).read([selection.part()], model)
    for page in log.skipped:
        advice = ". Only handwriting is weighed, and not print, pictures or bare paper"
        raise UsageError(f"{page.page}: {page.cause}{advice if page.kind == 'blank' else ''}")
    return corpus


def _session_of(request: Request) -> Session:
    session: Session = request.app.state.session
    return session


def _ticked(p: Annotated[list[int] | None, Form()] = None) -> list[int]:
    if not p:
        raise UsageError("tick at least one page first")
    return p


CurrentSession = Annotated[Session, Depends(_session_of)]
Ticked = Annotated[list[int], Depends(_ticked)]
"""The ids of the pages that a form names."""


def go_back(request: Request) -> Response:
    """After a form, return to the page that held it."""
    page = request.headers.get("referer", "")
    return RedirectResponse(page if page.startswith(str(request.base_url)) else "/", 303)


def download(content: bytes, name: str, kind: str) -> Response:
    """A file to save. `name` goes into a header unescaped, so it must not come from a user."""
    return Response(content, 200, {"Content-Disposition": f'attachment; filename="{name}"'}, kind)
