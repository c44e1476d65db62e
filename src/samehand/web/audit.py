"""The Audit screen: working through doubtful labels and duplicates."""

from typing import Annotated

from fastapi import APIRouter, Form, Query, Request
from fastapi.responses import RedirectResponse, Response

from samehand.collection.catalogue import Entry
from samehand.pages.listing import counted
from samehand.report import render_report
from samehand.tasks.audit import Finding, audit
from samehand.web.session import CurrentSession, Session, Ticked, download, go_back

router = APIRouter()

_FINDINGS = 10  # Shown at a time, since each has two excerpts to draw.


@router.get("/audit")
def findings(session: CurrentSession, skip: Annotated[int, Query(ge=0)] = 0) -> Response:
    """The last audit's findings that have not been dealt with."""
    result = session.findings
    cases = [case for finding in result or () if (case := _still_open(session, finding))]
    skip = skip if skip < len(cases) else 0
    return session.page(
        "audit.html",
        result=result,
        cases=cases[skip : skip + _FINDINGS],
        left=len(cases),
        skip=skip,
        empty=len(session.collection) == 0,
    )


@router.post("/audit")
def run_audit(session: CurrentSession) -> Response:
    """Audit the collection as it is now."""
    session.findings = audit(session.collection)
    return RedirectResponse("/audit", 303)


@router.post("/audit/remove")
def remove(
    session: CurrentSession, request: Request, pages: Ticked, keep: Annotated[int, Form()]
) -> Response:
    """Take a duplicate out of the collection. The page that is kept inherits a label it lacks."""
    session.relabel(
        lambda: session.collection.remove(pages, keep=keep),
        lambda count: f"Removed {counted(count, 'page')} from the collection, and kept its file",
    )
    return go_back(request)


@router.get("/reports/audit")
def audit_report(session: CurrentSession) -> Response:
    """An audit of the labels as they are now, as a file."""
    return download(render_report(audit(session.collection)), "audit.html", "text/html")


def _still_open(session: Session, finding: Finding) -> tuple[Finding, Entry, Entry | None] | None:
    """A finding with its pages as they are now, unless it has been answered since the audit."""
    entry = session.collection.entry(finding.page)
    other = session.collection.entry(finding.other) if finding.other else None
    if entry is None:
        return None
    if finding.finding == "duplicate":
        return (finding, entry, other) if other else None
    answered = entry.confirmed or entry.page.writer != finding.writer
    return None if answered else (finding, entry, other)
