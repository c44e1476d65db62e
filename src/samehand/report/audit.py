"""What the report of `audit` shows."""

from typing import Any

from samehand.report.pictures import PagePictures
from samehand.tasks.audit import Findings

_PICTURED, _LISTED = 60, 10_000  # Findings.


def context(result: Findings, pictures: PagePictures) -> dict[str, Any]:
    """The most convincing findings are pictured, and more are listed."""
    pictured = result[:_PICTURED]
    pages = [page for finding in pictured for page in (finding.page, finding.other) if page]
    return {
        "pictured": pictured,
        "listed": result[_PICTURED:_LISTED],
        "excerpts": pictures.excerpts(pages),
    }
