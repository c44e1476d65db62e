"""Additions and display script that `cluster --in-order` finds with its own lines, against ALTO.

The settings were chosen on the manuscripts of more/train/medieval whose names have an even CRC-32.
Give names of sets to run only those. That half is "tuned on", and runs only if it is named.
"""

import sys
import zlib
from collections import Counter, defaultdict

import numpy as np
from common import heading, listed, row

import samehand
from samehand.exporting.attribution import points_along
from samehand.pages.decode import page_transcript

SETS = {
    "held out": ("more/train/medieval", 1),
    "tuned on": ("more/train/medieval", 0),
    "eutyches": ("more/trial/eutyches", None),
    "medieval": ("trial/medieval", None),
    "wills": ("trial/wills", None),
}


def sort_of(region, line):
    """What the file's makers took a line for."""
    labels = " ".join(region.labels + line.labels)
    if not line.by_hand:
        return "other"
    if "Margin" in labels or "Interlinear" in labels:
        return "margin" if "Margin" in labels else "interlinear"
    return {"main": "main", "display": "display"}.get(line.kind, "other")


def share_inside(points, boxes):
    """Of points, (n, 2), in any of the boxes."""
    boxes = np.reshape(boxes, (-1, 1, 4))
    inside = (points >= boxes[..., :2]) & (points <= boxes[..., :2] + boxes[..., 2:])
    return inside.all(axis=2).any(axis=0)


def score(page, rows):
    """Counts for one page. A note is found if half its length lies in the regions of additions."""
    counts = Counter(pages=1)
    regions = page_transcript(page).regions
    lines = [(r, a) for r in regions for a in r.lines if a.outline is not None]
    sorts = np.array([sort_of(region, line) for region, line in lines])
    points = [points_along(line) for _, line in lines]
    lengths = np.array([np.hypot(*np.ptp(own, axis=0)) for own in points])

    def covered(boxes):
        return np.array([share_inside(own, boxes).mean() for own in points])

    added, shown = (
        covered([r.region for r in rows if r.kind == k]) for k in ("addition", "display")
    )
    for region in regions:
        own = np.array([r is region for r, _ in lines], bool) & (sorts == "margin")
        # A few pages have their whole text tagged as marginal.
        if own.sum() >= 2 and 2 * own.sum() < len(lines):
            counts["notes"] += 1
            counts["notes found"] += np.average(added[own], weights=lengths[own]) >= 0.5
    for sort, shares in ("interlinear", added), ("display", shown), ("main", added):
        counts[sort] += np.sum(sorts == sort)
        counts[f"{sort} found"] += np.sum(shares[sorts == sort] >= 0.5)
    counts["main shown"] += np.sum(shown[sorts == "main"] >= 0.5)
    for found in (r for r in rows if r.kind == "addition"):
        held = covered([found.region]) * lengths
        tagged = held[sorts != "main"].sum() > 0.25 * held.sum()
        counts["additions"] += 1
        counts["false"] += held.sum() > 0 and not tagged
        counts["unmarked"] += held.sum() == 0
    return counts


def measure(title):
    name, half = SETS[title]
    books = defaultdict(list)
    for page in listed(name):
        if half is None or zlib.crc32(page.writer.encode()) % 2 == half:
            books[page.writer].append(page)
    total, shares = Counter(), []
    for pages in books.values():
        found = samehand.cluster(pages, in_order=True, layout=False)
        counts = Counter()
        for page in pages:
            counts.update(score(page, [row for row in found if row.page.key == page.key]))
        total.update(counts)
        shares += [counts["notes found"] / counts["notes"]] if counts["notes"] else []

    def share(measure, part, whole, **target):
        if total[whole]:
            detail = f"{total[part]:,} of {total[whole]:,}"
            row(measure, 100 * total[part] / total[whole], unit="%", detail=detail, **target)

    heading(f"{name}{'' if half is None else ', ' + title}: {total['pages']} pages")
    share("Marginal notes of two lines or more, found", "notes found", "notes", at_least=90)
    if shares:
        row("The same, mean over labels", 100 * np.mean(shares), unit="%", detail=len(shares))
    share("Interlinear lines found", "interlinear found", "interlinear")
    share("Lines of headings found", "display found", "display")
    share("Additions that are on main text", "false", "additions")
    share("Additions where the XML marks no line", "unmarked", "additions")
    share("Main lines taken for additions", "main found", "main")
    share("Main lines taken for display script", "main shown", "main")


if __name__ == "__main__":
    for title in sys.argv[1:] or [name for name in SETS if name != "tuned on"]:
        measure(title)
