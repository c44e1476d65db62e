"""`samehand train`: a model from labelled pages."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

import samehand
from samehand.cli.options import Json, PagesArgument, Seed, file_option, reads_pages
from samehand.cli.output import print_result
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
    """Train a model for your own material, from labelled pages.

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
    print_result(result, text, as_json)
    say(f"Wrote {output}.")
    conclude(result.run)
