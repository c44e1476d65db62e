"""Adding pages, browsing them, and their pictures."""

import io
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, BinaryIO
from urllib.parse import urlencode

from fastapi import APIRouter, Form, Query, Request, UploadFile
from fastapi.responses import Response

from samehand.errors import PageError, UsageError
from samehand.pages.decode import read_picture
from samehand.pages.fragments import bare_name
from samehand.progress import watching
from samehand.report.drawing import excerpt_picture
from samehand.report.pictures import EXCERPT_WIDTH, webp
from samehand.tasks.explaining.exhibits import open_exhibit
from samehand.web.bench import Bench, TheBench
from samehand.web.subjects import AbsentError, Subject

router = APIRouter()

_SHELF = 60  # pages shown at a time
_LARGEST_PICTURE = 4000  # pixels on a side; a browser zooms that smoothly


@router.get("/")
def browse(
    bench: TheBench,
    writer: str = "",
    name: str = "",
    unlabelled: bool = False,
    at: Annotated[int, Query(ge=1, lt=10**9)] = 1,
) -> Response:
    """One shelf of the pages that pass the filters."""
    writer = "" if unlabelled else writer.strip()
    shelf = bench.collection.browse(
        writer=writer or None,
        unlabelled=unlabelled,
        name=name.strip(),
        offset=(at - 1) * _SHELF,
        limit=_SHELF,
    )
    last = max(1, -(-shelf.total // _SHELF))
    if at > last:  # As when the last pages of a filter have just been relabelled.
        return browse(bench, writer, name, unlabelled, last)
    filters = {"writer": writer, "name": name, "unlabelled": "on" if unlabelled else ""}
    query = urlencode({key: value for key, value in filters.items() if value})
    return bench.page("browse.html", shelf=shelf, filters=filters, query=query, at=at, last=last)


@router.get("/add")
def add_form(bench: TheBench) -> Response:
    """Where files are dropped."""
    return bench.page("add.html", outcome=None)


@router.post("/add")
def add(
    bench: TheBench, request: Request, files: list[UploadFile], writer: Annotated[str, Form()] = ""
) -> Response:
    """Copy files into the collection, and say what became of each."""
    named = [(file.filename, file.file) for file in files if file.filename]
    outcome = _add(bench, named, writer.strip() or None)
    if "x-part" in request.headers:
        return bench.part("added.html", outcome=outcome)
    return bench.page("add.html", outcome=outcome)


@router.get("/add/progress")
def progress(bench: TheBench) -> dict[str, str | int]:
    """How far the upload in hand has been read."""
    return dict(zip(("stage", "done", "total"), bench.progress, strict=True))


@router.post("/add/dropped")
def add_dropped(bench: TheBench, q: Annotated[str, Form()]) -> Response:
    """Keep the file that was dropped for a search."""
    subject = bench.subjects.find(q)
    if subject.entry is not None:
        raise UsageError("that page is in the collection already")
    page = subject.whole
    with Path(page.source).open("rb") as file:
        outcome = _add(bench, [(bare_name(page), file)], None)
    return bench.page("add.html", outcome=outcome)


@router.get("/thumbnails/{reference}")
def thumbnail(bench: TheBench, reference: str) -> Response:
    """A stored page's thumbnail."""
    entry = bench.subjects.find(reference).entry
    jpeg = entry and bench.collection.thumbnail(entry.id)
    if not jpeg:
        raise AbsentError("there is no picture of that page")
    return Response(jpeg, media_type="image/jpeg")


@router.get("/pictures/{reference}")
def picture(bench: TheBench, reference: str) -> Response:
    """A page or a region to zoom into. The thumbnail stands in for an original that is offline."""
    subject = bench.subjects.find(reference)
    with suppress(PageError):
        jpeg = io.BytesIO()
        read_picture(subject.part(), _LARGEST_PICTURE).save(jpeg, "JPEG", quality=88)
        return Response(jpeg.getvalue(), media_type="image/jpeg")
    return thumbnail(bench, reference)


@router.get("/excerpts/{reference}")
def excerpt(bench: TheBench, reference: str) -> Response:
    """A few lines of a page, at one size of writing."""
    with suppress(PageError):
        if content := _excerpt(bench.subjects.find(reference)):
            return Response(content, media_type="image/webp")
    return thumbnail(bench, reference)


@lru_cache(_SHELF)  # An audit's page is shown again after each finding is dealt with.
def _excerpt(subject: Subject) -> bytes | None:
    exhibit = open_exhibit(subject.part(), layout=True)
    return webp(excerpt_picture(exhibit, EXCERPT_WIDTH)) if exhibit else None


def _add(bench: Bench, files: list[tuple[str, BinaryIO]], writer: str | None) -> dict[str, Any]:
    def watch(stage: str, done: int, total: int) -> None:
        bench.progress = stage, done, total

    try:
        with watching(watch):
            added, indexed = bench.collection.upload(files, writer)
    finally:
        watch("", 0, 0)
    bench.findings = None
    return {"added": added, "skipped": indexed.run.skipped, "shown": _SHELF}
