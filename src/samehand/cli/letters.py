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
        str | None, typer.Option(metavar="LETTERS", help="Show only these letters, such as adg.")
    ] = None,
    like: Annotated[
        str | None,
        typer.Option(metavar=_REGION, help="Find the shape in this region, in any script."),
    ] = None,
    top: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Samples to show; by default 4, or 10 with --like."),
    ] = None,
    without: Annotated[
        list[str] | None,
        typer.Option(metavar=_REGION, help="Leave out a misread sample; may be repeated."),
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
        summary += f"\nWrote the figure to {figure}."
    elif figure:
        summary += f" With no sample to show, {figure} was not written."
    header = "letter", "writer", "page", "region", "confidence", "form"
    # Beside a chart, hundreds of rows of coordinates would only bury the summary.
    text = () if figure or outputs.report else None
    outputs.deliver(results, header, text=text, summary=summary, files={"file": "page"})
