"""The screen that weighs a page against another, or against a known writer."""

from collections.abc import Sequence
from typing import Annotated
from urllib.parse import urlencode

from fastapi import APIRouter, Query
from fastapi.responses import Response

from samehand.errors import UsageError
from samehand.model.corpus import Corpus
from samehand.pages.page import Page
from samehand.report import render_report
from samehand.report.evidence import explained
from samehand.report.pictures import PagePictures
from samehand.tasks.compare import Comparisons, compare
from samehand.tasks.search import search
from samehand.web.case import FilledCase
from samehand.web.references import Selection
from samehand.web.search import weigh_writers
from samehand.web.session import CurrentSession, Session, download

router = APIRouter()


@router.get("/pair")
def pair(
    session: CurrentSession, p: Annotated[list[str] | None, Query()] = None, by: str = ""
) -> Response:
    """Two pages side by side, or one and the nearest `by` a writer. Their evidence follows."""
    weighed: Sequence[Page] = ()
    if by:
        asked = _one(session, p)
        weighed = _against_writer(session, asked, by)[0].basis.second
        selections = [asked, _nearest(session, asked, weighed)]
    else:
        selections = _two(session, p)
    offline = [
        s.entry is not None and not session.collection.online(s.entry.id) for s in selections
    ]
    query = urlencode({"p": p, "by": by or ()}, doseq=True)
    return session.page(
        "pair.html", selections=selections, offline=offline, query=query, by=by, weighed=weighed
    )


@router.get("/pair/evidence")
def evidence(session: CurrentSession, p: Annotated[list[str], Query()], by: str = "") -> Response:
    """The part of a pair's page that gives the ratio and explains it."""
    result, _ = _weigh(session, p, by)
    shown = explained(result[0].basis, PagePictures(result.run))
    return session.part("pair_evidence.html", pair=result[0], shown=shown, model=result.run.model)


@router.api_route("/reports/compare", methods=["GET", "POST"])
def compare_report(
    session: CurrentSession, case: FilledCase, p: Annotated[list[str], Query()], by: str = ""
) -> Response:
    """A pair, as a file."""
    result, subject = _weigh(session, p, by)
    result = case.added_to(result, result[0].basis.first, result[0].basis.second)
    return download(render_report(result), subject, "html")


def _weigh(session: Session, references: list[str], writer: str) -> tuple[Comparisons, str]:
    """The one comparison that an address asks for, and its subject."""
    if writer:
        asked = _one(session, references)
        return _against_writer(session, asked, writer), f"{asked.title} compared with {writer}"
    a, b = _two(session, references)
    return _compare(session, *map(session.corpus, (a, b))), f"{a.title} compared with {b.title}"


def _against_writer(session: Session, selection: Selection, writer: str) -> Comparisons:
    """Compare with all of a writer's pages together, to get the ratio that Search showed."""
    candidates = weigh_writers(session, selection)[0].candidates
    found = next((c for c in candidates if c.writer == writer), None)
    if found is None:
        raise UsageError(f"the likeliest writers of that page no longer include {writer}")
    gallery = session.gallery()
    known = gallery.take(gallery.find([*found.basis.second, *found.strays]))
    return _compare(session, session.corpus(selection), known)


def _nearest(session: Session, selection: Selection, pages: Sequence[Page]) -> Selection:
    gallery, model = session.gallery(), session.collection.model
    within = gallery.take(gallery.find(pages))
    [ranking] = search(session.corpus(selection), within, top=1, adapt=False, model=model)
    entry = session.collection.entry(ranking.matches[0].page)
    return session.references.find(str(entry.id if entry else 0))


def _one(session: Session, references: list[str] | None) -> Selection:
    if references is None or len(references) != 1:
        raise UsageError("one page at a time is compared with a writer")
    return session.references.find(references[0])


def _two(session: Session, references: list[str] | None) -> list[Selection]:
    if len(references or ()) != 2:
        raise UsageError("tick exactly two pages to compare them")
    return [session.references.find(reference) for reference in references or ()]


def _compare(session: Session, a: Corpus, b: Corpus) -> Comparisons:
    """The population is the collection's writers if there are enough, and else the model's."""
    model = session.collection.model
    if len(session.collection):
        result = compare(a, b, reference=session.gallery(), pool=True, model=model)
        if result[0].log10_lr is not None:
            return result
    return compare(a, b, pool=True, model=model)
