"""`samehand search`: the nearest pages."""

from typing import Annotated, Any

import typer

import samehand
from samehand.cli.options import PagesArgument, reads_pages
from samehand.cli.output import Outputs


@reads_pages(adapts=True)
def search(
    pages: PagesArgument,
    within: Annotated[
        list[str], typer.Option("--in", metavar="PAGES", help="Pages to search; may be repeated.")
    ],
    top: Annotated[int, typer.Option(min=0, metavar="N", help="Matches to show; 0 is all.")] = 10,
    *,
    outputs: Outputs,
    **options: Any,
) -> None:
    """Which pages look most like this one?

    Example: samehand search letter.jpg --in archive/ --top 5
    """
    results = samehand.search(pages, within, top=top, **options)
    header = "query", "rank", "page", "writer", "distance"
    rows = (
        (ranking.query, rank, match.page, match.writer, match.distance)
        for ranking in results
        for rank, match in enumerate(ranking.matches, 1)
    )
    outputs.deliver(results, header, rows, files={"file": "page"})
