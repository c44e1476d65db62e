"""Which labels still hold when a file's content changes.

A page is known again by its thumbnail, which the same pixels always give. Its row, with its label,
turn, regions and history, then follows it to its new page number.
"""

import zlib
from collections import defaultdict
from collections.abc import Sequence

from samehand.collection.catalogue import KEPT
from samehand.collection.history import Label, Standing, label_of
from samehand.collection.readings import retire, thumbnail
from samehand.collection.store import AMONG, Transaction, numbers
from samehand.errors import PageError
from samehand.pages.decode import decoded
from samehand.pages.listing import counted
from samehand.pages.log import Log
from samehand.pages.page import Page


def marked_files(db: Transaction, files: Sequence[int]) -> set[int]:
    """Those files with a page that has a label, a turn or a region."""
    marked = "(coalesce(writer, document, turn) IS NOT NULL OR standing > 0 OR region != '')"
    return set(db.column(f"SELECT file FROM pages WHERE file {AMONG} AND {marked}", numbers(files)))


def picture_checksum(page: Page) -> int | None:
    """The CRC-32 of a page's thumbnail. None if it cannot be decoded."""
    try:
        with decoded(page, layout=False) as scan:
            return zlib.crc32(thumbnail(scan))
    except (PageError, MemoryError):  # Reading it will name the cause.
        return None


def follow_pages(
    db: Transaction, file: int, name: str, pictures: dict[int, int | None], log: Log
) -> dict[int, Label]:
    """Renumber a changed file's pages, given the checksum of each new frame.

    Returns the labels that are to lose their confirmation.
    """
    rows = db.execute(
        f"SELECT id, frame, writer IS NOT NULL AND {KEPT}, iif(region = '', checksum, NULL)"
        " FROM pages LEFT JOIN thumbnails ON page = id WHERE file = ? AND frame >= 0",
        file,
    ).fetchall()
    old = {frame: checksum for _, frame, _, checksum in rows if checksum is not None}
    same = _same_pictures(old, pictures)
    free = pictures.keys() - same.values()
    moved = changed = gone = 0
    doubted, frames = {}, {}
    for page, frame, labelled, _ in rows:
        if frame in same:
            moved += labelled and same[frame] != frame
            frames[page] = same[frame], frame
        elif frame in free:
            changed += labelled
            if (label := label_of(db, page)).standing == Standing.CONFIRMED:
                doubted[page] = label._replace(standing=Standing.HAND)
            frames[page] = frame, frame
        else:
            gone += labelled
            retire(db, [page])
    # Frames must stay unique, so all first become negative. That of a lost page stays so.
    db.execute("UPDATE pages SET frame = -id WHERE file = ?", file)
    for page, (frame, before) in frames.items():
        db.execute("UPDATE pages SET frame = ? WHERE id = ?", frame, page)
        if frame != before:
            mark_renamed(db, [page])
    outcomes = {
        "followed its page to a new number": moved,
        "now stands unconfirmed on a different picture, so check it": changed,
        "went with a page that is no longer there": gone,
    }
    log.notes.extend(
        f"{name} has changed. For {counted(count, 'page')}, the label {outcome}."
        for outcome, count in outcomes.items()
        if count
    )
    return doubted


def mark_renamed(db: Transaction, pages: Sequence[int]) -> None:
    """Record that pages have new names, so that a table's rows for those names may be stale."""
    marks = "renamed = 1, offered_writer = NULL, offered_document = NULL"
    db.execute(f"UPDATE pages SET {marks} WHERE id {AMONG}", numbers(pages))


def _same_pictures(old: dict[int, int], new: dict[int, int | None]) -> dict[int, int]:
    """The new frame of each old one that is still there. Identical pages keep their order."""
    same = {frame: frame for frame in old if old[frame] == new.get(frame)}
    waiting = defaultdict(list)
    for frame in sorted(new.keys() - same.keys(), reverse=True):
        waiting[new[frame]].append(frame)
    for frame in sorted(old.keys() - same.keys()):
        if waiting[old[frame]]:
            same[frame] = waiting[old[frame]].pop()
    return same
