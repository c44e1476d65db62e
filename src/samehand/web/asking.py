"""Asking about a page: its nearest pages, its likeliest writers, and any pair in detail."""

from typing import Annotated
from urllib.parse import urlencode

from fastapi import APIRouter, Query, UploadFile
from fastapi.responses import RedirectResponse, Response

from samehand.errors import CollectionError, SamehandError, UsageError
from samehand.report import render_report
from samehand.report.evidence import explained
from samehand.report.pictures import PagePictures
from samehand.tasks.compare import Comparisons, compare
from samehand.tasks.identify import Identifications, identify
from samehand.tasks.search import Rankings, search
from samehand.web.bench import Bench, TheBench, download
from samehand.web.subjects import Subject

router = APIRouter()

_NEAREST = 12  # pages
_LIKELIEST = 5  # writers


@router.post("/search")
def drop(bench: TheBench, file: UploadFile) -> Response:
    """Take a page to ask about, without adding it to the collection."""
    reference = bench.subjects.drop(file.filename or "the upload", file.file)
    return RedirectResponse(f"/search?q={reference}", 303)


@router.get("/search")
def nearest_pages(
    bench: TheBench, q: str = "", region: Annotated[list[float] | None, Query()] = None
) -> Response:
    """A page and the pages nearest to it. Its writers follow by themselves."""
    if not q:
        return bench.page("ask.html", empty=len(bench.collection) == 0)
    if region:
        drawn = ",".join(f"{share:.2f}" for share in region)
        return RedirectResponse(f"/search?{urlencode({'q': f'{q}@{drawn}'})}", 303)
    subject = bench.subjects.find(q)
    ranking = trouble = None
    try:
        ranking = _search(bench, subject)[0]
    except CollectionError:
        raise
    except SamehandError as error:  # Such as a blank region, which can be drawn again here.
        trouble = str(error)
    matches = [(m, bench.entry_id(m.page)) for m in ranking.matches] if ranking else []
    online = subject.entry is None or bench.collection.online(subject.entry.id)
    return bench.page(
        "search.html",
        subject=subject,
        ranking=ranking,
        matches=matches,
        trouble=trouble,
        online=online,
    )


@router.get("/search/writers")
def likeliest_writers(bench: TheBench, q: str) -> Response:
    """The part of a search that weighs the known writers."""
    subject = bench.subjects.find(q)
    answer = _identify(bench, subject)[0] if any(bench.gallery().writers) else None
    candidates = answer.candidates if answer else ()
    pairs = [(c, bench.entry_id(c.basis.second[0])) for c in candidates]
    return bench.part("writers.html", subject=subject, answer=answer, candidates=pairs)


@router.get("/pair")
def pair(bench: TheBench, p: Annotated[list[str] | None, Query()] = None) -> Response:
    """Two pages side by side. Their explanation follows by itself."""
    subjects = _two(bench, p)
    offline = [s.entry is not None and not bench.collection.online(s.entry.id) for s in subjects]
    query = urlencode({"p": p}, doseq=True)
    return bench.page("pair.html", subjects=subjects, offline=offline, query=query)


@router.get("/pair/evidence")
def evidence(bench: TheBench, p: Annotated[list[str], Query()]) -> Response:
    """The part of a pair's page that gives the ratio and explains it."""
    result = _compare(bench, _two(bench, p))
    shown = explained(result[0].basis, PagePictures(result.run))
    return bench.part("weighed.html", pair=result[0], shown=shown, model=result.run.model)


@router.get("/reports/search")
def search_report(bench: TheBench, q: str) -> Response:
    """The nearest pages, as a file."""
    result = _search(bench, bench.subjects.find(q))
    return download(render_report(result), "search.html", "text/html")


@router.get("/reports/identify")
def identify_report(bench: TheBench, q: str) -> Response:
    """The likeliest writers, as a file."""
    result = _identify(bench, bench.subjects.find(q))
    return download(render_report(result), "identify.html", "text/html")


@router.get("/reports/compare")
def compare_report(bench: TheBench, p: Annotated[list[str], Query()]) -> Response:
    """A pair, as a file."""
    return download(render_report(_compare(bench, _two(bench, p))), "compare.html", "text/html")


def _search(bench: Bench, subject: Subject) -> Rankings:
    if len(bench.collection) == 0:
        raise UsageError("the collection is empty, so there is nothing to search: add some pages")
    model = bench.collection.model
    return search(bench.corpus(subject), bench.gallery(), top=_NEAREST, model=model)


def _identify(bench: Bench, subject: Subject) -> Identifications:
    model = bench.collection.model
    return identify(bench.corpus(subject), bench.gallery(), top=_LIKELIEST, model=model)


def _two(bench: Bench, references: list[str] | None) -> list[Subject]:
    if len(references or ()) != 2:
        raise UsageError("tick exactly two pages to compare them")
    return [bench.subjects.find(reference) for reference in references or ()]


def _compare(bench: Bench, subjects: list[Subject]) -> Comparisons:
    """Against the collection's writers where it has enough, as a search is."""
    a, b = map(bench.corpus, subjects)
    model = bench.collection.model
    if len(bench.collection):
        result = compare(a, b, reference=bench.gallery(), model=model)
        if result[0].log10_lr is not None:
            return result
    return compare(a, b, model=model)
