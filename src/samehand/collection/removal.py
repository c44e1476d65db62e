"""Removing pages without losing their labels, and bringing them back."""

from collections.abc import Sequence

from samehand.collection.catalogue import pages_by_id
from samehand.collection.failures import forget_failures
from samehand.collection.history import Label, Standing, label_of, put_labels
from samehand.collection.readings import READ_STATE, retire
from samehand.collection.store import AMONG, Transaction, numbers

_COPIES = f"""
SELECT gone.id, copy.id FROM pages AS gone
JOIN files ON files.id = gone.file JOIN files AS same ON same.hash = files.hash
JOIN pages AS copy ON (copy.file, copy.frame, copy.region) = (same.id, gone.frame, gone.region)
WHERE gone.id {AMONG} AND +copy.state != 'removed' ORDER BY gone.id
"""


def remove_pages(db: Transaction, pages: Sequence[int], duplicates: Sequence[int]) -> None:
    """Remove pages as one change. Their labels pass to copies, and to `duplicates`, that lack one.

    Vectors stay until the next `index`, so that undoing this needs no scan.
    """
    retire(db, pages)
    forget_failures(db, pages_by_id(db, pages))
    pairs = db.execute(_COPIES, numbers(pages)).fetchall()
    pairs += [(gone, kept) for gone in pages for kept in set(duplicates).difference(pages)]
    inherited: dict[int, Label] = {}
    for gone, kept in pairs:
        label, own = label_of(db, gone), inherited.get(kept) or label_of(db, kept)
        unlabelled = own.writer is None and own.standing < Standing.HAND
        if label.writer and (unlabelled or own.writer == label.writer):
            standing = max(own.standing, label.standing)
            inherited[kept] = Label(label.writer, own.document or label.document, standing)
    put_labels(db, inherited, removed=pages)


def restore_pages(db: Transaction, pages: Sequence[int]) -> None:
    """Bring removed pages back, unless other writing has taken their place. Some may be waiting."""
    db.execute(
        f"UPDATE pages SET state = {READ_STATE} WHERE id {AMONG} AND +state = 'removed'"
        " AND frame >= 0 AND NOT (SELECT displaced FROM files WHERE id = file)",
        db.tag,
        numbers(pages),
    )
    db.outdate_cache()
