"""The Audit screen: working through doubtful labels and duplicates."""

from datetime import datetime
from typing import Annotated, NamedTuple

from fastapi import APIRouter, Form, Query, Request
from fastapi.responses import RedirectResponse, Response

from samehand.collection.catalogue import Entry
from samehand.report import render_report
from samehand.tasks.audit import Finding, audit
from samehand.web.session import Audit, CurrentSession, Session, Ticked, download, go_back

router = APIRouter()

_FINDINGS = 10  # Shown at a time, since each has two excerpts to draw.


class Case(NamedTuple):
    """A finding with its pages as they are now. One that has been removed is None."""

    finding: Finding
    entry: Entry | None
    other: Entry | None
    answered: bool


@router.get("/audit")
def findings(session: CurrentSession, skip: Annotated[int, Query(ge=0)] = 0) -> Response:
    """The last audit's findings. An answered one keeps its place, so no other takes the click."""
    last = session.audit
    cases = [_case(session, finding) for finding in last.findings] if last else []
    skip = skip if skip < len(cases) else 0
    return session.page(
        "audit.html",
        last=last,
        stale=last is not None and last.revision != session.revision(),
        cases=cases[skip : skip + _FINDINGS],
        left=sum(not case.answered for case in cases),
        skip=skip,
        step=_FINDINGS,
        empty=len(session.collection) == 0,
    )


@router.post("/audit")
def run_audit(session: CurrentSession) -> Response:
    """Audit the collection as it is now."""
    time, revision = datetime.now().astimezone(), session.revision()
    session.audit = Audit(audit(session.collection), time, revision)
    return RedirectResponse("/audit", 303)


@router.post("/audit/remove")
def remove(
    session: CurrentSession, request: Request, pages: Ticked, keep: Annotated[int, Form()]
) -> Response:
    """Take a duplicate out of the collection. The page that is kept inherits a label it lacks."""
    session.relabel(lambda: session.collection.remove(pages, keep=keep))
    return go_back(request)


@router.post("/audit/both")
def keep_both(
    session: CurrentSession,
    request: Request,
    p: Annotated[int, Form()],
    other: Annotated[int, Form()],
    wanted: Annotated[bool, Form()],
) -> Response:
    """Say that two duplicates are both meant to be here, or take that back."""
    session.collection.keep_both(p, other, wanted=wanted)
    return go_back(request)


@router.get("/reports/audit")
def audit_report(session: CurrentSession) -> Response:
    """An audit of the labels as they are now, as a file."""
    report = render_report(audit(session.collection))
    return download(report, f"{session.collection.path.stem} audit", "html")


def _case(session: Session, finding: Finding) -> Case:
    entry = session.collection.entry(finding.page)
    other = session.collection.entry(finding.other) if finding.other else None
    if entry is None:
        answered = True
    elif finding.finding == "duplicate":
        answered = other is None or session.collection.keeps_both(entry.id, other.id)
    else:
        answered = entry.confirmed or entry.page.writer != finding.writer
    return Case(finding, entry, other, answered)
