"""The workbench against the library, and the size of a long book's report.

A search in the browser is timed from the request to the last byte of its page, over loopback. The
large collection is that of collection.py. The book is the medieval colour pages over and over,
with the hands that `cluster` finds in them, so that it changes hand far more often than a real one.
"""

import shutil
import tempfile
import threading
import time
from contextlib import contextmanager
from dataclasses import replace

import httpx
import numpy as np
from collection import ARCHIVE, REAL, archive
from common import corpus, data, heading, listed, row, seconds

import samehand
from samehand.collection.filters import Filters
from samehand.pages.fragments import part_of
from samehand.pages.page import Box
from samehand.report import render_report
from samehand.tasks.sortings.book import BookSorting
from samehand.tasks.sortings.loose import LooseSorting
from samehand.tasks.sortings.runs import LineRun, runs_json
from samehand.tasks.sortings.sorting import save_sorting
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
            against(measure, seconds(request, REPEATS), seconds(call, REPEATS), at_most=1.5)
        for measure, path in (
            ("Browse to the last page", f"/?at={len(collection)}"),
            ("Filter by writer", "/?writer=w7"),
            ("Filter by name", "/?name=leaf77"),
            ("Suggest writers", "/labels/names?like=w7"),
        ):
            took = seconds(lambda path=path: client.get(path).raise_for_status())
            row(measure, 1000 * took, unit=" ms", digits=0)


def deciding(folder):
    """The screens for finding and sorting, in a copy where half of the pages have no label."""
    with tempfile.TemporaryDirectory() as private:
        collection = samehand.Collection(shutil.copytree(folder, f"{private}/copy"))
        heading(f"Deciding, with {len(collection):,} pages")
        collection.label(range(2, len(collection) + 1, 2), None)
        collection.confirm(range(1, len(collection) + 1, 20))
        with browser(collection) as client:
            time_screens(collection, client)


def time_screens(collection, client):
    start = time.perf_counter()
    job = client.post("/hands").url.path
    while job.startswith("/work/") and client.get(f"{job}/progress").json()["state"] == "running":
        time.sleep(0.2)
    shown = time.perf_counter() - start
    against("Sort all the pages", shown, seconds(lambda: samehand.cluster(collection), 1))
    loose, book = collection.sortings()[0].id, made_up_book(collection)

    def hands():
        opened = LooseSorting(collection, loose)
        return [opened.hand(number) for number in opened.numbers[:48]]

    def after_a_label(call):
        return lambda: (collection.label(3, f"w{time.time()}"), call())

    def get(path):
        return lambda: client.get(path).raise_for_status()

    def more():
        return samehand.more_by("w7", collection, top=18)

    for measure, request, call in (
        ("More by a writer", get("/more?writer=w7"), more),
        ("The same, after a label", after_a_label(get("/more?writer=w7")), after_a_label(more)),
        ("The hands of a sorting", get(f"/hands/{loose}"), hands),
        ("One hand", get(f"/hands/{loose}/1"), lambda: LooseSorting(collection, loose).hand(1)),
        ("The list of books", get("/books"), collection.books),
        (
            f"A book of {len(BookSorting(collection, book).leaves)} pages",
            get(f"/books/{book}"),
            lambda: BookSorting(collection, book).changes(),
        ),
        (
            "One page of it",
            get(f"/books/{book}/50"),
            lambda: BookSorting(collection, book).changes(),
        ),
    ):
        request()
        against(measure, seconds(request, REPEATS), seconds(call, REPEATS))


def against(measure, shown, called, at_most=2):
    """Print a screen's time over that of its library call."""
    detail = f"{1000 * shown:,.0f} ms against {1000 * called:,.0f} ms"
    measure += ", against the library"
    row(measure, shown / called, at_most=at_most, unit="×", detail=detail, digits=2)


def made_up_book(collection):
    """Store a reading of the first pages, since their files are empty: 40 lines, and ten hands."""
    lines = tuple(Box(100, 50 * line, 1500, 45) for line in range(40))
    ids = range(1, min(BOOK, len(collection)) + 1)
    leaves = [
        (n, (None, 0), runs_json([LineRun(1 + n // 20 % 10, "main", None, lines, None)]))
        for n in ids
    ]
    return save_sorting(
        *(collection, "A book", Filters(list(ids)), samehand.features(collection).run),
        pages=len(ids),
        hands=10,
        arrays={},
        facts={"leaves": leaves, "right_to_left": False},
        corrections={},
        earlier=None,
        in_order=True,
    )


def book_report():
    heading("Reports")
    # Vectors that were saved know their pages only by key, which is enough to pair them again.
    files = {page.key: page for page in listed("open/medieval")}
    stored = corpus("open/medieval")
    found = samehand.cluster(stored.relabelled([files[page.key] for page in stored.pages]))
    again, rows = np.divmod(np.arange(BOOK), len(found))
    # Each time round, a page is cut one pixel further in, which makes it another page.
    lines = tuple(Box(200, 400 + 60 * line, 1000, 60) for line in range(6))  # For the close-ups.
    runs = [
        replace(found[n], page=part_of(found[n].page, None, Box(cut, 0, 10**5, 10**5)), lines=lines)
        for cut, n in zip(again.tolist(), rows.tolist(), strict=True)
    ]
    book = replace(found, rows=runs, vectors=found.vectors[rows], in_order=True)
    size = len(render_report(book)) / 1e6
    row(f"A book of {BOOK} pages", size, at_most=10, unit=" MB", detail=f"{book.hands} hands")


if __name__ == "__main__":
    for count in SMALL, ARCHIVE:
        searching(archive(count)[0])
    deciding(archive(ARCHIVE)[0])
    book_report()
