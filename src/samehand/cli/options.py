"""The options that commands share, each defined once."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, TypeVar

import typer

from samehand.cli.destinations import check_destinations
from samehand.cli.session import session

Command = TypeVar("Command", bound=Callable[..., None])

ASK, COLLECTIONS, RESEARCH = "Ask about pages", "Keep an archive", "Train and measure"
"""The headings under which the help lists the commands."""


def _option(*names: str, text: str, panel: str | None = None, metavar: str | None = None) -> Any:
    return typer.Option(
        *names, help=text, rich_help_panel=panel, metavar=metavar, show_default=False
    )


def file_option(*names: str, text: str, panel: str | None = "Output") -> Any:
    """An option that names a file to write."""
    return typer.Option(*names, help=text, rich_help_panel=panel, metavar="FILE", dir_okay=False)


PagesArgument = Annotated[
    list[str],
    typer.Argument(
        metavar="PAGES...",
        help="Images, folders, PDFs, a labels table, a collection or a IIIF manifest.",
        show_default=False,
    ),
]
Json = Annotated[bool, _option("--json", text="Print the result as JSON.", panel="Output")]
Csv = Annotated[Path | None, file_option("--csv", text="Also write the result as a table.")]
Report = Annotated[Path | None, file_option("--report", text="Also write an HTML report.")]
NoAdapt = Annotated[bool, _option("--no-adapt", text="Do not learn from the searched pages.")]
Scheduler = Annotated[
    str | None, _option(text="Read pages on the workers of this Dask scheduler.", metavar="ADDRESS")
]
Seed = Annotated[int, typer.Option("--seed", min=0, metavar="N", help="Seed for random choices.")]

_READING: dict[str, tuple[Any, Any]] = {
    "model": (str | None, _option(text="default, olbp or a model file.", metavar="MODEL")),
    "labels": (
        Path | None,
        _option(text="A CSV, TSV or .xlsx of files and writers.", panel="Writers", metavar="FILE"),
    ),
    "writer_pattern": (
        str | None,
        _option(
            text="Take writers from file names, as '^(\\d+)_'.", panel="Writers", metavar="REGEX"
        ),
    ),
    "writers_from_folders": (
        bool,
        _option(
            "--writers-from-folders", text="Subfolders are named after writers.", panel="Writers"
        ),
    ),
    "file_column": (
        str | None,
        _option(text="The table's column of files.", panel="Writers", metavar="NAME"),
    ),
    "writer_column": (
        str | None,
        _option(text="The table's column of writers.", panel="Writers", metavar="NAME"),
    ),
    "no_layout": (bool, _option("--no-layout", text="Ignore ALTO and PAGE XML beside images.")),
    "jobs": (
        int | None,
        typer.Option(min=1, metavar="N", help="Pages read at once; by default one for each core."),
    ),
}
WRITER_OPTIONS = (
    "labels",
    "writer_pattern",
    "writers_from_folders",
    "file_column",
    "writer_column",
)


def reads_pages(*, without: tuple[str, ...] = ()) -> Callable[[Command], Command]:
    """Give a command's `**options` the library's `Options`, but for those it does `without`."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def with_options(**arguments: Any) -> None:
            if "no_layout" in arguments:
                arguments["layout"] = not arguments.pop("no_layout")
            command(**arguments)

        signature = inspect.signature(command)
        own = [p for p in signature.parameters.values() if p.kind is not p.VAR_KEYWORD]
        shared = [
            inspect.Parameter(
                name,
                inspect.Parameter.KEYWORD_ONLY,
                default=False if kind is bool else None,
                annotation=Annotated[kind, option],
            )
            for name, (kind, option) in _READING.items()
            if name not in without
        ]
        with_options.__signature__ = signature.replace(parameters=own + shared)  # type: ignore[attr-defined]
        with_options.__annotations__ = {p.name: p.annotation for p in own + shared}
        return with_options  # type: ignore[return-value]

    return decorate


def register(
    app: typer.Typer,
    command: Callable[..., None],
    panel: str | None = None,
    *,
    writes_labels: bool = False,
) -> None:
    """Add a command, which then runs with progress bars, and with errors in place of tracebacks."""

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        with session():
            check_destinations(arguments, writes_labels=writes_labels)
            command(**arguments)

    app.command(rich_help_panel=panel, no_args_is_help=False)(run)
