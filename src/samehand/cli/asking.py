"""Commands that ask who wrote a page."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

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
from samehand.cli.output import aligned, deliver
from samehand.cli.session import conclude

if TYPE_CHECKING:
    from samehand.tasks.compare import Comparison
    from samehand.tasks.identify import Identification

_SHOWN = 5  # candidates printed for each query, unless --top says otherwise

Reference = Annotated[
    list[str] | None,
    typer.Option(metavar="PAGES", help="Pages by other writers of the same script and period."),
]


@reads_pages()
def identify(
    pages: PagesArgument,
    known: Annotated[
        list[str], typer.Option(metavar="PAGES", help="Pages of known writers; may be repeated.")
    ],
    reference: Reference = None,
    top: Annotated[
        int | None,
        typer.Option(min=0, metavar="N", help="Writers to list for each page; 0 is all."),
    ] = None,
    unlabelled: Annotated[
        bool, typer.Option("--unlabelled", help="Ask only about pages that have no writer yet.")
    ] = False,
    no_adapt: NoAdapt = False,
    as_json: Json = False,
    csv: Csv = None,
    report: Report = None,
    **options: Any,
) -> None:
    """Which known writer wrote this, if any?

    Example: samehand identify letter.jpg --known scribes/
    """
    results = samehand.identify(
        pages,
        known,
        reference=reference or None,
        top=top,
        unlabelled=unlabelled,
        adapt=not no_adapt,
        **options,
    )
    header = "query", "outcome", "writer", "rank", "candidate", "distance", "log10_lr", "reason"
    rows = (row for answer in results for row in _candidate_rows(answer))
    text = _identifications(results, _SHOWN if top is None else None)
    deliver(results, header, rows, as_json=as_json, csv=csv, report=report, text=text)
    conclude(results.run)


@reads_pages()
def search(
    pages: PagesArgument,
    within: Annotated[
        list[str], typer.Option("--in", metavar="PAGES", help="Pages to search; may be repeated.")
    ],
    top: Annotated[int, typer.Option(min=0, metavar="N", help="Matches to show; 0 is all.")] = 10,
    no_adapt: NoAdapt = False,
    as_json: Json = False,
    csv: Csv = None,
    report: Report = None,
    **options: Any,
) -> None:
    """Which pages look most like this one?

    Example: samehand search letter.jpg --in archive/ --top 5
    """
    results = samehand.search(pages, within, top=top, adapt=not no_adapt, **options)
    header = "query", "rank", "page", "writer", "distance"
    rows = (
        (ranking.query, rank, match.page, match.writer, match.distance)
        for ranking in results
        for rank, match in enumerate(ranking.matches, 1)
    )
    deliver(results, header, rows, as_json=as_json, csv=csv, report=report)
    conclude(results.run)


@reads_pages()
def compare(
    a: Annotated[str | None, typer.Argument(metavar="PAGES", help="The questioned side.")] = None,
    b: Annotated[str | None, typer.Argument(metavar="PAGES", help="The other side.")] = None,
    pairs: Annotated[
        Path | None, typer.Option(metavar="TABLE", help="Pairs to compare, in columns a and b.")
    ] = None,
    reference: Reference = None,
    pool: Annotated[bool, typer.Option("--pool", help="Take each side as one document.")] = False,
    no_adapt: Annotated[bool, typer.Option("--no-adapt", hidden=True)] = False,
    as_json: Json = False,
    csv: Csv = None,
    report: Report = None,
    **options: Any,
) -> None:
    """Same hand? How strong is the evidence?

    Example: samehand compare will.jpg letter.jpg --reference other-wills/
    """
    del no_adapt  # Accepted so that scripts can pass it everywhere; a comparison never adapts.
    results = samehand.compare(a, b, pairs=pairs, reference=reference or None, pool=pool, **options)
    header = "a", "b", "distance", "log10_lr", "verdict", "population", "reason"
    rows = ([getattr(row, column) for column in header] for row in results)
    deliver(
        results, header, rows, as_json=as_json, csv=csv, report=report, text=_comparisons(results)
    )
    conclude(results.run)


def _candidate_rows(answer: "Identification") -> list[tuple[object, ...]]:
    """A row for each candidate. A page with none still has its row."""
    ranked: list[tuple[object, ...]] = [
        (n, c.writer, c.distance, c.log10_lr) for n, c in enumerate(answer.candidates, 1)
    ]
    return [
        (answer.query, answer.outcome, answer.writer, *cells, answer.reason)
        for cells in ranked or [(None,) * 4]
    ]


def _identifications(answers: Sequence["Identification"], shown: int | None) -> Iterator[str]:
    from samehand.evidence.ratios import ratio_text

    for answer in answers:
        yield f"{answer.query}: {answer.outcome}" + (f" {answer.writer}" if answer.writer else "")
        yield f"  {answer.reason}"
        rows = [
            (c.writer, c.distance, ratio_text(c.log10_lr, c.bound))
            for c in answer.candidates[:shown]
        ]
        yield from (
            f"    {line}" for line in aligned(("writer", "distance", "likelihood ratio"), rows)
        )
        yield ""
    for population in dict.fromkeys(answer.population for answer in answers if answer.population):
        yield f"Ratios are relative to {population}."


def _comparisons(pairs: Sequence["Comparison"]) -> Iterator[str]:
    from samehand.evidence.ratios import ratio_text

    rows = [
        (p.a.name, p.b.name, p.distance, ratio_text(p.log10_lr, p.bound), p.verdict) for p in pairs
    ]
    yield from aligned(("a", "b", "distance", "likelihood ratio", "verdict"), rows)
    yield ""
    for population in dict.fromkeys(pair.population for pair in pairs if pair.population):
        yield f"Ratios are relative to {population}."
    for reason in dict.fromkeys(pair.reason for pair in pairs if pair.reason):
        yield f"No ratio: {reason}."


def add_commands(app: typer.Typer) -> None:
    """Add this module's commands."""
    for command in identify, search, compare:
        register(app, command, ASK)
