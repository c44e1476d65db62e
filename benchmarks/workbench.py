"""The workbench against the library, and the size of a long book's report.

A search in the browser is timed from the request to the last byte of its page, over loopback. The
large collection is that of collection.py. The book is the medieval colour pages over and over,
with the hands that `cluster` finds in them, so that it changes hand far more often than a real one.
"""

import threading
from contextlib import contextmanager
from dataclasses import replace

import httpx
import numpy as np
from collection import ARCHIVE, REAL, archive
from common import corpus, data, heading, listed, row, seconds

import samehand
from samehand.pages.fragments import part_of
from samehand.pages.page import Box
from samehand.report import render_report
from samehand.web.app import Workbench, listen

BOOK, SMALL, REPEATS = 600, 100, 7


@contextmanager
def browser(collection):
    """A client that has opened the workbench's link."""
    workbench = Workbench(collection, listen("127.0.0.1", 0), "127.0.0.1")
    server = threading.Thread(target=workbench.run)
    server.start()
    origin = workbench.link.partition("/?")[0]
    try:
        with httpx.Client(
            base_url=origin, headers={"Origin": origin}, follow_redirects=True, timeout=120
        ) as client:
            client.get(workbench.link).raise_for_status()
            yield client
    finally:
        workbench.stop()
        server.join()


def searching(folder):
    collection = samehand.Collection(folder)
    heading(f"The workbench, with {len(collection):,} pages")
    scan = min(data(REAL).glob("*_*"))
    upload = {"file": (scan.name, scan.read_bytes())}
    with browser(collection) as client:
        for measure, request, call in (
            (
                "Search with a dropped page",
                lambda: client.post("/search", files=upload),
                lambda: samehand.search(scan, collection, top=12),
            ),
            (
                "Search with a stored page",
                lambda: client.get("/search?q=50"),
                lambda: samehand.search(collection.subset(50), collection, top=12),
            ),
            (
                "Likeliest writers of a stored page",
                lambda: client.get("/search/writers?q=50"),
                lambda: samehand.identify(collection.subset(50), collection, top=5),
            ),
        ):
            request().raise_for_status()
            shown, called = seconds(request, REPEATS), seconds(call, REPEATS)
            detail = f"{1000 * shown:.0f} ms against {1000 * called:.0f} ms"
            measure += ", against the library"
            row(measure, shown / called, at_most=1.5, unit="×", detail=detail, digits=2)
        for measure, path in (
            ("Browse to the last page", f"/?at={len(collection)}"),
            ("Filter by writer", "/?writer=w7"),
            ("Filter by name", "/?name=leaf77"),
            ("Suggest writers", "/labels/names?like=w7"),
        ):
            took = seconds(lambda path=path: client.get(path).raise_for_status())
            row(measure, 1000 * took, unit=" ms", digits=0)


def book_report():
    heading("Reports")
    # Vectors that were saved know their pages only by key, which is enough to pair them again.
    files = {page.key: page for page in listed("open/medieval")}
    stored = corpus("open/medieval")
    found = samehand.cluster(stored.relabelled([files[page.key] for page in stored.pages]))
    again, rows = np.divmod(np.arange(BOOK), len(found))
    # Each time round, a page is cut one pixel further in, which makes it another page.
    runs = [
        replace(found[n], page=part_of(found[n].page, None, Box(cut, 0, 10**5, 10**5)))
        for cut, n in zip(again.tolist(), rows.tolist(), strict=True)
    ]
    book = replace(found, rows=runs, vectors=found.vectors[rows], in_order=True)
    size = len(render_report(book)) / 1e6
    row(f"A book of {BOOK} pages", size, at_most=10, unit=" MB", detail=f"{book.hands} hands")


if __name__ == "__main__":
    for count in SMALL, ARCHIVE:
        searching(archive(count)[0])
    book_report()
