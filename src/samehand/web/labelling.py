"""Confirming, correcting and undoing labels, working through an audit, and exporting."""

from typing import Annotated

from fastapi import APIRouter, Form, Query, Request
from fastapi.responses import RedirectResponse, Response

from samehand.collection.catalogue import Entry, folded
from samehand.errors import UsageError
from samehand.pages.listing import counted
from samehand.report import render_report
from samehand.tasks.audit import Finding, audit
from samehand.web.bench import Bench, TheBench, download, go_back

router = APIRouter()

_WRITERS = 120  # names listed at a time
_FINDINGS = 10  # shown at a time; each has two excerpts to draw

Ticked = Annotated[list[int] | None, Form(alias="p")]


@router.get("/labels")
def labels(bench: TheBench, like: str = "") -> Response:
    """The writers, the last change, and the exports."""
    writers, change = _writers(bench, like), bench.last_change()
    return bench.page(
        "labels.html",
        info=bench.collection.info(),
        writers=writers[:_WRITERS],
        found=len(writers),
        like=like,
        change=change,
        changed=bench.describe_change(change),
    )


@router.get("/labels/names")
def names(bench: TheBench, like: str = "") -> list[str]:
    """Writers to suggest while a name is typed."""
    return [writer for writer, _ in _writers(bench, like)[:_WRITERS]]


@router.post("/labels/set")
def set_writer(
    bench: TheBench, request: Request, pages: Ticked = None, writer: Annotated[str, Form()] = ""
) -> Response:
    """Give pages a writer."""
    if not (name := writer.strip()):
        raise UsageError("type the writer's name first; 'Clear' removes a label")
    bench.relabel(
        lambda: bench.collection.label(_some(pages), name),
        lambda count: f"Labelled {counted(count, 'page')} as {name}",
    )
    return go_back(request)


@router.post("/labels/clear")
def clear(bench: TheBench, request: Request, pages: Ticked = None) -> Response:
    """Leave pages without a writer."""
    bench.relabel(
        lambda: bench.collection.label(_some(pages), None),
        lambda count: f"Cleared the writer of {counted(count, 'page')}",
    )
    return go_back(request)


@router.post("/labels/confirm")
def confirm(bench: TheBench, request: Request, pages: Ticked = None) -> Response:
    """Stand by the labels that pages have."""
    bench.relabel(
        lambda: bench.collection.confirm(_some(pages)),
        lambda count: f"Confirmed {counted(count, 'label')}",
    )
    return go_back(request)


@router.post("/labels/undo")
def undo(bench: TheBench, request: Request, change: Annotated[int, Form()]) -> Response:
    """Take back the last change."""
    bench.undo(change)
    return go_back(request)


@router.get("/labels.csv")
def export(bench: TheBench) -> Response:
    """Every page with its writer."""
    return download(bench.collection.export_labels(), "labels.csv", "text/csv")


@router.get("/audit")
def findings(bench: TheBench, skip: Annotated[int, Query(ge=0)] = 0) -> Response:
    """The last audit's findings that have not been dealt with."""
    result = bench.findings
    cases = [case for finding in result or () if (case := _still_open(bench, finding))]
    skip = skip if skip < len(cases) else 0
    return bench.page(
        "findings.html",
        result=result,
        cases=cases[skip : skip + _FINDINGS],
        left=len(cases),
        skip=skip,
        empty=len(bench.collection) == 0,
    )


@router.post("/audit")
def run_audit(bench: TheBench) -> Response:
    """Audit the collection as it is now."""
    bench.findings = audit(bench.collection)
    return RedirectResponse("/audit", 303)


@router.post("/audit/remove")
def remove(bench: TheBench, request: Request, pages: Ticked = None) -> Response:
    """Take a duplicate out of the collection."""
    removed = bench.collection.remove(_some(pages))
    bench.say(f"Removed {counted(removed, 'page')} from the collection. No file was deleted.")
    return go_back(request)


@router.get("/reports/audit")
def audit_report(bench: TheBench) -> Response:
    """An audit of the labels as they are now, as a file."""
    return download(render_report(audit(bench.collection)), "audit.html", "text/html")


def _some(pages: list[int] | None) -> list[int]:
    if not pages:
        raise UsageError("tick at least one page first")
    return pages


def _writers(bench: Bench, like: str) -> list[tuple[str, int]]:
    wanted = folded(like.strip())
    return [pair for pair in bench.collection.writers().items() if wanted in folded(pair[0])]


def _still_open(bench: Bench, finding: Finding) -> tuple[Finding, Entry, Entry | None] | None:
    """A finding with its pages as they are now, unless it has been answered since the audit."""
    entry = bench.collection.entry(finding.page)
    other = bench.collection.entry(finding.other) if finding.other else None
    if entry is None:
        return None
    if finding.finding == "duplicate":
        return (finding, entry, other) if other else None
    answered = entry.confirmed or entry.page.writer != finding.writer
    return None if answered else (finding, entry, other)
