"""`samehand letters`: samples of each letter in each hand."""

from pathlib import Path
from typing import Annotated, Any

import typer

import samehand
from samehand.cli.options import PagesArgument, file_option, reads_pages
from samehand.cli.output import Outputs
from samehand.pages.listing import counted

_REGION = "PAGE#xywh=X,Y,W,H"


@reads_pages(without=("model",))
def letters(
    pages: PagesArgument,
    only: Annotated[
        str | None, typer.Option(metavar="LETTERS", help="Only these letters, as abg.")
    ] = None,
    like: Annotated[
        str | None, typer.Option(metavar=_REGION, help="Find this shape instead, in any script.")
    ] = None,
    top: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Samples for each hand: 4, or 10 with --like."),
    ] = None,
    without: Annotated[
        list[str] | None, typer.Option(metavar=_REGION, help="Leave out this sample. Repeatable.")
    ] = None,
    latin: Annotated[
        bool, typer.Option("--latin", help="Take every page to be in Latin script.")
    ] = False,
    figure: Annotated[
        Path | None, file_option(text="Also save the chart for print: .pdf, .svg, .png or .tif.")
    ] = None,
    *,
    outputs: Outputs,
    **options: Any,
) -> None:
    """How does each hand form its letters, and which letters tell the hands apart?

    Example: samehand letters scribes/ --writers-from-folders --only adg --report chart.html
    """
    from samehand.report.figure import require_figure_name, write_figure

    if figure:
        require_figure_name(figure)
    results = samehand.letters(
        pages, only=only, like=like, top=top, without=without or None, latin=latin, **options
    )
    chart = results.chart
    summary = f"{counted(len(results), 'sample')} from {counted(len(chart.columns), 'hand')}."
    if telling := [row.letter or "" for row in chart.rows if "differs" in row.verdicts]:
        summary += f" The letters that differ most: {' '.join(telling[:8])}."
    if figure and results:
        write_figure(chart, figure)
    elif figure:
        summary += f" With no sample to show, {figure} was not written."
    header = "letter", "writer", "page", "region", "confidence", "form"
    outputs.deliver(results, header, summary=summary, files={"file": "page"})
