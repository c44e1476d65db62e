"""The record of files and pages that could not be read."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from samehand.collection.store import Store, Transaction
from samehand.collection.survey import Survey
from samehand.pages.folders import printable
from samehand.pages.fragments import bare_name, is_local, part_of
from samehand.pages.page import Page, Skipped


def put_failure(db: Transaction, page: Page, cause: str) -> None:
    """Record why a page could not be read."""
    db.execute("REPLACE INTO failures VALUES (?, ?)", _name(page), printable(cause))


def forget_failures(db: Transaction, pages: Iterable[Page]) -> None:
    """Drop the record of these pages' failures."""
    db.executemany("DELETE FROM failures WHERE page = ?", [(_name(page),) for page in pages])


def renew_failures(store: Store, survey: Survey, failures: Sequence[Skipped]) -> None:
    """Forget the failures that a run tries again, and record those that it has met so far."""
    with store.reading() as db:
        old = db.column("SELECT page FROM failures")
    folders = tuple(map(printable, survey.named_folders))
    tried = {_name(part_of(page, None, None)) for page in survey.listed} if old else set()
    stale = [(n,) for n in old if n.startswith(folders) or bare_name(Page(n, n)) in tried]
    # A mistyped name is not recorded, since there is no such file.
    real = [(Path(f.page), f.cause) for f in failures if os.path.lexists(f.page)]
    if real:  # An upload's name may match a file in the working folder by chance.
        uploads = {Path(p.name) for p in survey.listed if p.source.startswith(store.uploads)}
        real = [(path, cause) for path, cause in real if path not in uploads]
    if stale or real:
        with store.writing() as db:
            db.executemany("DELETE FROM failures WHERE page = ?", stale)
            for path, cause in real:
                put_failure(db, Page("", f"{path.parent.resolve() / path.name}"), cause)


def _name(page: Page) -> str:
    """What a page's failure is recorded under: the same from any working folder."""
    return printable(page.key) if is_local(page) else page.name
