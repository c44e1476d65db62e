"""Commands that ask about pages."""

from typing import Annotated, Any

import typer

import samehand
from samehand.cli.options import ASK, Csv, Json, NoAdapt, PagesArgument, reads_pages, register
from samehand.cli.output import deliver
from samehand.cli.session import conclude


@reads_pages()
def search(
    pages: PagesArgument,
    within: Annotated[
        list[str],
        typer.Option("--in", metavar="PAGES", help="The pages to search; may be repeated."),
    ],
    top: Annotated[int, typer.Option(min=0, metavar="N", help="Matches to show; 0 is all.")] = 10,
    no_adapt: NoAdapt = False,
    as_json: Json = False,
    csv: Csv = None,
    **options: Any,
) -> None:
    """Which pages look most like this one?

    Example: samehand search letter.jpg --in archive/ --top 5
    """
    results = samehand.search(pages, within, top=top, adapt=not no_adapt, **options)
    rows = (
        (ranking.query, rank, match.page, match.writer, match.distance)
        for ranking in results
        for rank, match in enumerate(ranking.matches, 1)
    )
    deliver(
        results, ("query", "rank", "page", "writer", "distance"), rows, as_json=as_json, csv=csv
    )
    conclude(results.run)


def add_commands(app: typer.Typer) -> None:
    """Add this module's commands."""
    register(app, search, ASK)
