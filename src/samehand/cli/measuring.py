"""Commands that train and measure."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

import samehand
from samehand.cli.options import (
    RESEARCH,
    Csv,
    Json,
    NoAdapt,
    PagesArgument,
    Report,
    Seed,
    file_option,
    reads_pages,
    register,
)
from samehand.cli.output import deliver
from samehand.cli.session import conclude, say

_OLBP = "The paper's method"


@reads_pages(without=("model",))
def train(
    pages: PagesArgument,
    output: Annotated[Path, file_option("-o", "--output", text="The model file to write.")],
    method: Annotated[
        Literal["default", "olbp"], typer.Option(help="Ours, or the paper's.")
    ] = "default",
    from_scratch: Annotated[
        bool, typer.Option("--from-scratch", help="Do not build on the shipped model.")
    ] = False,
    radius: Annotated[
        float | None, typer.Option(help="Of the operator; 6 pixels.", rich_help_panel=_OLBP)
    ] = None,
    components: Annotated[
        int | None, typer.Option(min=1, help="Principal components; 125.", rich_help_panel=_OLBP)
    ] = None,
    generations: Annotated[
        int | None,
        typer.Option(min=0, help="Of evolution; 2000. 0 is PCA alone.", rich_help_panel=_OLBP),
    ] = None,
    seed: Seed = 0,
    as_json: Json = False,
    **options: Any,
) -> None:
    """Learn a model for my material from labelled pages.

    Example: samehand train charters/ --labels scribes.xlsx -o charters.model
    """
    result = samehand.train(
        pages,
        method=method,
        radius=radius,
        components=components,
        generations=generations,
        from_scratch=from_scratch,
        seed=seed,
        **options,
    )
    result.save(output)
    text = [f"Trained on {result.pages:,} pages by {result.writers:,} writers."]
    if result.held_out_map is not None:
        shipped = (
            "" if result.shipped_map is None else f"; the shipped model, {result.shipped_map:.1f}"
        )
        text.append(f"On lines by held-out writers its mAP is {result.held_out_map:.1f}{shipped}.")
    deliver(result, (), (), as_json=as_json, csv=None, text=text)
    say(f"Wrote {output}.")
    conclude(result.run)


@reads_pages()
def evaluate(
    pages: PagesArgument,
    queries: Annotated[
        list[str] | None,
        typer.Option(metavar="PAGES", help="Search with these instead of each page in turn."),
    ] = None,
    metric: Annotated[
        Literal["l1", "l2", "cosine"] | None,
        typer.Option(help="How to compare the vectors of your own .npz."),
    ] = None,
    no_adapt: NoAdapt = False,
    write_matrix: Annotated[
        Path | None, file_option("--write-matrix", text="Distances for the ICDAR 2019 evaluator.")
    ] = None,
    write_truth: Annotated[
        Path | None, file_option("--write-truth", text="That evaluator's ground truth.")
    ] = None,
    as_json: Json = False,
    csv: Csv = None,
    report: Report = None,
    **options: Any,
) -> None:
    """How well does it work on my labelled pages?

    Example: samehand evaluate pages/ --writer-pattern '^([0-9]+)_'
    """
    result = samehand.evaluate(
        pages,
        queries=queries or None,
        metric=metric,
        adapt=not no_adapt,
        write_matrix=write_matrix,
        write_truth=write_truth,
        **options,
    )
    rows = [
        ("pages", result.pages),
        ("queries", result.queries),
        ("adapted", result.adapted),
        ("top-1 %", result.top1),
        ("mAP %", result.map),
        *((f"soft top-{n} %", rate) for n, rate in result.soft.items()),
        *((f"hard top-{n} %", rate) for n, rate in result.hard.items()),
        ("Cllr", result.cllr),
        ("equal error rate %", result.equal_error_rate),
        ("same writer, ratio under 1 %", result.misleading_same),
        ("different writers, ratio over 1 %", result.misleading_different),
        ("different writers, ratio 10 or more %", result.different_over_10),
    ]
    deliver(result, ("measure", "value"), rows, as_json=as_json, csv=csv, report=report)
    conclude(result.run)


def add_commands(app: typer.Typer) -> None:
    """Add this module's commands."""
    for command in train, evaluate:
        register(app, command, RESEARCH)
