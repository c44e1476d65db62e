"""What the workbench holds between requests, and how it answers one."""

import re
import threading
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from typing import Annotated, Any
from urllib.parse import quote

from fastapi import Depends, Form, Request
from fastapi.responses import HTMLResponse, RedirectResponse, Response

from samehand.collection.collection import Collection
from samehand.errors import UsageError
from samehand.model.corpus import Corpus
from samehand.model.model import Model
from samehand.model.scanner import Scanner
from samehand.pages.folders import COLLECTION_MARK
from samehand.pages.log import Log
from samehand.report.templating import environment
from samehand.tasks.audit import Findings
from samehand.tasks.features import features
from samehand.web.changes import last_change_in_words
from samehand.web.guard import MAX_BYTES
from samehand.web.references import References, Selection

_CACHED_VECTORS = 64  # Of dropped pages and regions, since several requests need each.
_NOT_IN_A_FILE_NAME = re.compile(r'[\x00-\x1f\x7f<>:"/\\|?*]')
_SUBJECT_BYTES = 200  # Of a download's name. Disks allow 255.


@dataclass(frozen=True, slots=True)
class Audit:
    """What an audit found, when, and in which `Session.revision` of the collection."""

    findings: Findings
    time: datetime
    revision: object


class Session:
    """One collection, open for one person."""

    def __init__(self, collection: Collection) -> None:
        self.collection = collection
        self.references = References(collection)
        self.templates = environment("samehand.web")
        self.templates.globals.update(max_bytes=MAX_BYTES)
        self.progress: tuple[str, int, int] = "", 0, 0
        """The running upload's stage, with how many of how many steps are done."""
        self.audit: Audit | None = None
        """The last audit, kept while it is worked through."""
        self._message: tuple[str, int] | None = None
        self._gallery: tuple[object, Corpus] | None = None
        self._loading, self._labelling = threading.Lock(), threading.Lock()
        self._describe = lru_cache(_CACHED_VECTORS)(_describe)

    def revision(self) -> object:
        """A value that differs once the database has changed."""
        status = (self.collection.path / COLLECTION_MARK).stat()
        return status.st_mtime_ns, status.st_size, self.collection.last_change()

    def gallery(self) -> Corpus:
        """All the stored pages, loaded again only when the database has changed."""
        with self._loading:
            revision = self.revision()
            if self._gallery is None or self._gallery[0] != revision:
                self._gallery = revision, features(self.collection).corpus
            return self._gallery[1]

    def corpus(self, selection: Selection) -> Corpus:
        """A selection with its vector. A stored page's needs no original."""
        entry = selection.entry if selection.region is None else None
        stored = entry and self.collection.subset(entry)
        return stored or self._describe(selection, self.collection.model)

    def relabel(self, change: Callable[[], int]) -> None:
        """Run `change`, which counts the pages it changed, and offer to undo it."""
        with self._labelling:
            if change():
                self.offer_undo()
            else:
                self.say("Nothing needed changing.")

    def offer_undo(self) -> None:
        """Say on the next page what the last change did, with a button that takes it back."""
        number = self.collection.last_change()
        self._message = f"{last_change_in_words(self.collection)}.", number

    def undo(self, number: int) -> None:
        """Take back the change that the user was shown, and never another in its place."""
        with self._labelling:
            words = last_change_in_words(self.collection)
            self.collection.undo(number or -1)
            self.say(f"Undone: {words}.")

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


def download(content: bytes, subject: str, suffix: str) -> Response:
    """An `html` or `csv` file to save, named after its subject, which may be any text."""
    name = _NOT_IN_A_FILE_NAME.sub("_", subject).encode(errors="replace")[:_SUBJECT_BYTES]
    quoted = quote(name.decode(errors="ignore").strip(". "), safe="")
    header = f"attachment; filename*=UTF-8''{quoted}.{suffix}"  # RFC 6266
    return Response(content, 200, {"Content-Disposition": header}, f"text/{suffix}")
