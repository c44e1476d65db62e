"""What the report of `evaluate` shows."""

from typing import Any

from samehand.report.charts import error_chart, rank_chart, tippett_chart
from samehand.report.pictures import PagePictures
from samehand.tasks.evaluate import Evaluation


def context(result: Evaluation, pictures: PagePictures) -> dict[str, Any]:
    """The curves that the labels can support, and the worst mistakes."""
    validation = result.validation
    mistaken = [page for m in result.mistakes for page in (m.query, m.wrong, m.right)]
    return {
        "ranks": rank_chart(result.first_ranks) if result.top1 is not None else None,
        "tippett": validation and tippett_chart(validation),
        "errors": validation and error_chart(validation),
        "excerpts": pictures.excerpts(mistaken),
    }
