"""The screen that weighs two pages against each other."""

from typing import Annotated
from urllib.parse import urlencode

from fastapi import APIRouter, Query
from fastapi.responses import Response

from samehand.errors import UsageError
from samehand.report import render_report
from samehand.report.evidence import explained
from samehand.report.pictures import PagePictures
from samehand.tasks.compare import Comparisons, compare
from samehand.web.references import Selection
from samehand.web.session import CurrentSession, Session, download

router = APIRouter()


@router.get("/pair")
def pair(session: CurrentSession, p: Annotated[list[str] | None, Query()] = None) -> Response:
    """Two pages side by side. The screen then fetches their evidence."""
    selections = _two(session, p)
    offline = [
        s.entry is not None and not session.collection.online(s.entry.id) for s in selections
    ]
    query = urlencode({"p": p}, doseq=True)
    return session.page("pair.html", selections=selections, offline=offline, query=query)


@router.get("/pair/evidence")
def evidence(session: CurrentSession, p: Annotated[list[str], Query()]) -> Response:
    """The part of a pair's page that gives the ratio and explains it."""
    result = _compare(session, _two(session, p))
    shown = explained(result[0].basis, PagePictures(result.run))
    return session.part("pair_evidence.html", pair=result[0], shown=shown, model=result.run.model)


@router.get("/reports/compare")
def compare_report(session: CurrentSession, p: Annotated[list[str], Query()]) -> Response:
    """A pair, as a file."""
    return download(render_report(_compare(session, _two(session, p))), "compare.html", "text/html")


def _two(session: Session, references: list[str] | None) -> list[Selection]:
    if len(references or ()) != 2:
        raise UsageError("tick exactly two pages to compare them")
    return [session.references.find(reference) for reference in references or ()]


def _compare(session: Session, selections: list[Selection]) -> Comparisons:
    """The population is the collection's writers if there are enough, and else the model's."""
    a, b = map(session.corpus, selections)
    model = session.collection.model
    if len(session.collection):
        result = compare(a, b, reference=session.gallery(), model=model)
        if result[0].log10_lr is not None:
            return result
    return compare(a, b, model=model)
