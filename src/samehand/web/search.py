"""The Search screen: a page's nearest pages and likeliest writers."""

from typing import Annotated
from urllib.parse import urlencode

from fastapi import APIRouter, Query, UploadFile
from fastapi.responses import RedirectResponse, Response

from samehand.errors import CollectionError, SamehandError, UsageError
from samehand.report import render_report
from samehand.tasks.identify import Identifications, identify
from samehand.tasks.search import Rankings, search
from samehand.web.references import Selection
from samehand.web.session import CurrentSession, Session, download

router = APIRouter()

_NEAREST_PAGES = 12
_LIKELIEST_WRITERS = 5


@router.post("/search")
def drop(session: CurrentSession, file: UploadFile) -> Response:
    """Take a page to ask about, without adding it to the collection."""
    reference = session.references.drop(file.filename or "the upload", file.file)
    return RedirectResponse(f"/search?q={reference}", 303)


@router.get("/search")
def nearest_pages(
    session: CurrentSession, q: str = "", region: Annotated[list[float] | None, Query()] = None
) -> Response:
    """A page and the pages nearest to it. The screen then fetches its likeliest writers."""
    if not q:
        return session.page("search_form.html", empty=len(session.collection) == 0)
    if region:
        drawn = ",".join(f"{share:.2f}" for share in region)
        return RedirectResponse(f"/search?{urlencode({'q': f'{q}@{drawn}'})}", 303)
    selection = session.references.find(q)
    ranking = error = None
    try:
        ranking = _search(session, selection)[0]
    except CollectionError:
        raise
    except SamehandError as cause:  # Such as a blank region, which can be drawn again here.
        error = str(cause)
    matches = [(m, session.entry_id(m.page)) for m in ranking.matches] if ranking else []
    online = selection.entry is None or session.collection.online(selection.entry.id)
    return session.page(
        "search.html",
        selection=selection,
        ranking=ranking,
        matches=matches,
        error=error,
        online=online,
    )


@router.get("/search/writers")
def likeliest_writers(session: CurrentSession, q: str) -> Response:
    """The part of a search that weighs the known writers."""
    selection = session.references.find(q)
    answer = _identify(session, selection)[0] if any(session.gallery().writers) else None
    candidates = answer.candidates if answer and session.corpus(selection).suitable[0] else ()
    pairs = [(c, session.entry_id(c.basis.second[0])) for c in candidates]
    return session.part("search_writers.html", selection=selection, answer=answer, candidates=pairs)


@router.get("/reports/search")
def search_report(session: CurrentSession, q: str) -> Response:
    """The nearest pages, as a file."""
    result = _search(session, session.references.find(q))
    return download(render_report(result), "search.html", "text/html")


@router.get("/reports/identify")
def identify_report(session: CurrentSession, q: str) -> Response:
    """The likeliest writers, as a file."""
    result = _identify(session, session.references.find(q))
    return download(render_report(result), "identify.html", "text/html")


def _search(session: Session, selection: Selection) -> Rankings:
    if len(session.collection) == 0:
        raise UsageError("the collection is empty, so there is nothing to search: add some pages")
    model = session.collection.model
    return search(session.corpus(selection), session.gallery(), top=_NEAREST_PAGES, model=model)


def _identify(session: Session, selection: Selection) -> Identifications:
    model = session.collection.model
    return identify(
        session.corpus(selection), session.gallery(), top=_LIKELIEST_WRITERS, model=model
    )
