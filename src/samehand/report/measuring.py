"""What the reports of `evaluate` and `inspect` show."""

from typing import Any

from samehand.pages.decode import decoded
from samehand.pages.page import Page
from samehand.report.album import Album, embedded
from samehand.report.charts import error_chart, rank_chart, tippett_chart
from samehand.report.steps import step_panels
from samehand.tasks.evaluate import Evaluation
from samehand.tasks.inspect import Inspections, steps

_PICTURED = 24  # pages, at about 200 KB each
_LISTED = 5000  # rows of a table
_PANEL = 760  # pixels on a side


def evaluation(result: Evaluation, album: Album) -> dict[str, Any]:
    """The curves that the labels can support, and the worst mistakes."""
    validation = result.validation
    mistaken = [page for m in result.mistakes for page in (m.query, m.wrong, m.right)]
    return {
        "ranks": rank_chart(result.first_ranks) if result.first_ranks else None,
        "tippett": validation and tippett_chart(validation),
        "errors": validation and error_chart(validation),
        "excerpts": album.excerpts(mistaken),
    }


def inspections(result: Inspections, album: Album) -> dict[str, Any]:
    """Of many pages, those that lost the largest share of their ink are pictured."""

    def panels(page: Page) -> dict[str, str]:
        with decoded(page, layout=album.run.layout) as scan:
            found = steps(scan)
        pictures = step_panels(found, _PANEL) if found else {}
        return {caption: embedded(picture, 55) for caption, picture in pictures.items()}

    pictured = list(result)
    if len(pictured) > _PICTURED:
        pictured = sorted(pictured, key=lambda row: row.kept)[:_PICTURED]
    return {
        "listed": result[:_LISTED],
        "pictured": pictured,
        "panels": album.for_each(panels, [row.page for row in pictured]),
    }
