"""The Add screen: copying files into the collection."""

from pathlib import Path
from typing import Annotated, Any, BinaryIO

from fastapi import APIRouter, Form, Request, UploadFile
from fastapi.responses import Response

from samehand.errors import UsageError
from samehand.pages.fragments import bare_name
from samehand.pages.rows import clean_name
from samehand.progress import watching
from samehand.web.session import CurrentSession, Session

router = APIRouter()

_SHOWN = 60  # Pages that are pictured after an upload.


@router.get("/add")
def add_form(session: CurrentSession) -> Response:
    """Where files are dropped."""
    return session.page("add.html", outcome=None)


@router.post("/add")
def add(
    session: CurrentSession,
    request: Request,
    files: list[UploadFile],
    writer: Annotated[str, Form()] = "",
    change: Annotated[int, Form(ge=0, lt=2**63)] = 0,
) -> Response:
    """Copy files into the collection, and say what became of each.

    A large drop comes in batches. `change` labelled the earlier ones, and one undo covers them all.
    """
    named = [(file.filename, file.file) for file in files if file.filename]
    outcome = _add(session, named, writer.strip() or None, change)
    if "x-part" in request.headers:
        return session.part("added.html", outcome=outcome)
    return session.page("add.html", outcome=outcome)


@router.get("/add/progress")
def progress(session: CurrentSession) -> dict[str, str | int]:
    """How far the running upload has been read."""
    return dict(zip(("stage", "done", "total"), session.progress, strict=True))


@router.post("/add/dropped")
def add_dropped(session: CurrentSession, q: Annotated[str, Form()]) -> Response:
    """Keep the file that was dropped for a search."""
    selection = session.references.find(q)
    if selection.entry is not None:
        raise UsageError("that page is in the collection already")
    page = selection.whole
    with Path(page.source).open("rb") as file:
        outcome = _add(session, [(bare_name(page), file)], None)
    return session.page("add.html", outcome=outcome)


def _add(
    session: Session, files: list[tuple[str, BinaryIO]], writer: str | None, change: int = 0
) -> dict[str, Any]:
    def watch(stage: str, done: int, total: int) -> None:
        session.progress = stage, done, total

    before = session.collection.last_change()
    try:
        with watching(watch):
            added, indexed = session.collection.upload(files, writer)
    finally:
        watch("", 0, 0)
    kept = [entry for entry in added if writer and entry.page.writer != clean_name(writer)]
    if writer and len(kept) < len(added) and session.collection.last_change() > before:
        session.collection.extend_last_change(change)
        change = session.collection.last_change()
        session.offer_undo()
    skipped = indexed.run.skipped
    return {"added": added, "skipped": skipped, "kept": kept, "shown": _SHOWN, "change": change}
