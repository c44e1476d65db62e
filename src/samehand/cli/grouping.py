"""Commands that sort pages into hands, and check how they were sorted."""

from itertools import pairwise
from typing import Annotated, Any

import typer

import samehand
from samehand.cli.options import (
    ASK,
    Csv,
    Json,
    NoAdapt,
    PagesArgument,
    Report,
    reads_pages,
    register,
)
from samehand.cli.output import deliver, write_table
from samehand.cli.session import conclude, say


@reads_pages()
def cluster(
    pages: PagesArgument,
    hands: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="The number of hands, if you know it.")
    ] = None,
    in_order: Annotated[
        bool, typer.Option("--in-order", help="Read the pages as a book, line by line.")
    ] = False,
    right_to_left: Annotated[
        bool, typer.Option("--right-to-left", help="With --in-order: the right column is first.")
    ] = False,
    no_adapt: NoAdapt = False,
    as_json: Json = False,
    csv: Csv = None,
    report: Report = None,
    **options: Any,
) -> None:
    """How many hands, and which pages are whose? In order: where does the scribe change?

    Example: samehand cluster codex.pdf --in-order --report hands.html
    """
    from samehand.pages.listing import counted

    results = samehand.cluster(
        pages,
        hands=hands,
        in_order=in_order,
        right_to_left=right_to_left,
        adapt=not no_adapt,
        **options,
    )
    header = "page", "region", "hand", "strength"
    rows = [(row.page, row.region, row.hand, row.strength) for row in results]
    if csv is not None:
        from samehand.pages.label_export import file_cell

        # The column `file` makes it a labels table, wherever it is saved.
        files = [file_cell(row.page, csv.parent) for row in results]
        write_table(csv, (*header, "file"), ((*r, f) for r, f in zip(rows, files, strict=True)))
    deliver(results, header, rows, as_json=as_json, csv=None, report=report)
    changes = sum(before.hand != row.hand for before, row in pairwise(results))
    along = f", with {counted(changes, 'change')}" if in_order else ""
    say(f"{counted(results.hands, 'hand')}{along}.")
    conclude(results.run)


@reads_pages()
def audit(
    pages: PagesArgument,
    no_adapt: NoAdapt = False,
    as_json: Json = False,
    csv: Csv = None,
    report: Report = None,
    **options: Any,
) -> None:
    """Which labels look wrong, and which pages are duplicates?

    Example: samehand audit archive/ --labels attributions.xlsx
    """
    from samehand.pages.listing import counted

    results = samehand.audit(pages, adapt=not no_adapt, **options)
    header = "page", "finding", "writer", "suggested", "other", "strength", "explanation"
    rows = ([getattr(row, column) for column in header] for row in results)
    text = [f"{row.page}: {row.finding} ({row.strength:.2f}). {row.explanation}" for row in results]
    deliver(results, header, rows, as_json=as_json, csv=csv, report=report, text=text)
    say(f"{counted(len(results), 'finding')} among {counted(len(results.pages), 'page')}.")
    conclude(results.run)


def add_commands(app: typer.Typer) -> None:
    """Add this module's commands."""
    register(app, cluster, ASK)
    register(app, audit, ASK)
