"""The Labels screen, and the forms on other screens that change labels."""

from typing import Annotated

from fastapi import APIRouter, Depends, Form, Request
from fastapi.responses import Response

from samehand.collection.names import folded
from samehand.errors import UsageError
from samehand.pages.listing import counted
from samehand.report.templating import short_name
from samehand.web.session import CurrentSession, Session, Ticked, download, go_back

router = APIRouter()

_WRITERS = 120  # Names listed at a time.


@router.get("/labels")
def labels(session: CurrentSession, like: str = "") -> Response:
    """The writers, the last change, and the exports."""
    writers, change = _writers(session, like), session.collection.last_change()
    return session.page(
        "labels.html",
        info=session.collection.info(),
        writers=writers[:_WRITERS],
        found=len(writers),
        like=like,
        change=change,
        changed=session.describe_change(change),
    )


@router.get("/labels/names")
def names(session: CurrentSession, like: str = "") -> list[str]:
    """Writers to suggest while a name is typed."""
    return [writer for writer, _ in _writers(session, like)[:_WRITERS]]


def _typed(writer: Annotated[str, Form()] = "") -> str:
    if not writer.strip():
        raise UsageError("type the writer's name first; 'Clear' removes a label")
    return writer.strip()


Writer = Annotated[str, Depends(_typed)]


@router.post("/labels/region")
def label_region(
    session: CurrentSession, request: Request, q: Annotated[str, Form()], name: Writer
) -> Response:
    """Store a drawn region as a page of its own, with a writer."""
    selection = session.references.find(q)
    if selection.entry is None or selection.region is None:
        raise UsageError("only a region of a page in the collection can be labelled")
    session.relabel(
        lambda: session.collection.label(selection.part(), name),
        lambda _: f"Labelled a region of {short_name(selection.whole)} as {name}",
    )
    return go_back(request)


@router.post("/labels/set")
def set_writer(session: CurrentSession, request: Request, pages: Ticked, name: Writer) -> Response:
    """Give pages a writer."""
    session.relabel(
        lambda: session.collection.label(pages, name),
        lambda count: f"Labelled {counted(count, 'page')} as {name}",
    )
    return go_back(request)


@router.post("/labels/clear")
def clear(session: CurrentSession, request: Request, pages: Ticked) -> Response:
    """Leave pages without a writer."""
    session.relabel(
        lambda: session.collection.label(pages, None),
        lambda count: f"Cleared the writer of {counted(count, 'page')}",
    )
    return go_back(request)


@router.post("/labels/confirm")
def confirm(session: CurrentSession, request: Request, pages: Ticked) -> Response:
    """Stand by the labels that pages have."""
    session.relabel(
        lambda: session.collection.confirm(pages),
        lambda count: f"Confirmed {counted(count, 'label')}",
    )
    return go_back(request)


@router.post("/labels/undo")
def undo(session: CurrentSession, request: Request, change: Annotated[int, Form()]) -> Response:
    """Take back the last change."""
    session.undo(change)
    return go_back(request)


@router.get("/labels.csv")
def export(session: CurrentSession) -> Response:
    """Every page with its writer."""
    return download(session.collection.export_labels(), "labels.csv", "text/csv")


def _writers(session: Session, like: str) -> list[tuple[str, int]]:
    wanted = folded(like.strip())
    return [pair for pair in session.collection.writers().items() if wanted in folded(pair[0])]
