"""What the report of `search` shows."""

from typing import Any

from samehand.report.pictures import PagePictures
from samehand.tasks.search import Rankings

_PICTURED_QUERIES, _LISTED_QUERIES = 10, 1000
_PICTURED_MATCHES, _LISTED_MATCHES = 11, 100  # For each query.


def context(result: Rankings, pictures: PagePictures) -> dict[str, Any]:
    """The first queries are pictured with their nearest pages, and more are listed."""
    pictured = result[:_PICTURED_QUERIES]
    matches = [match.page for ranking in pictured for match in ranking.matches[:_PICTURED_MATCHES]]
    return {
        "pictured": pictured,
        "listed": result[_PICTURED_QUERIES:_LISTED_QUERIES],
        "pictured_matches": _PICTURED_MATCHES,
        "listed_matches": _LISTED_MATCHES,
        "excerpts": pictures.excerpts([*(ranking.query for ranking in pictured), *matches]),
    }
