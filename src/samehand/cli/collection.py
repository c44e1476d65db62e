"""Commands that keep an archive."""

from pathlib import Path
from typing import Annotated, Any

import typer

import samehand
from samehand.cli.options import COLLECTIONS, Json, Scheduler, file_option, reads_pages, register
from samehand.cli.output import print_json, print_result
from samehand.cli.session import FAILED, conclude, inert, say
from samehand.errors import UsageError
from samehand.pages.listing import counted

Folder = Annotated[
    Path, typer.Argument(metavar="COLLECTION", help="The collection's folder.", show_default=False)
]


def _pages(text: str) -> Any:
    return typer.Argument(metavar="PAGES", help=text, show_default=False)


@reads_pages(without=("no_layout",))
def index(
    collection: Folder,
    pages: Annotated[
        list[str] | None, _pages("What to add. Leave it out to refresh the pages already held.")
    ] = None,
    layout: Annotated[
        bool | None,
        typer.Option(
            "--layout/--no-layout",
            help="Use or ignore ALTO and PAGE XML beside images. Later runs remember it.",
            show_default=False,
        ),
    ] = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
    **options: Any,
) -> None:
    """Add pages to a collection, or refresh them. If it is stopped, run it again to go on.

    Example: samehand index archive.hands /mnt/scans --labels attributions.xlsx
    """
    if layout is not None:
        options["layout"] = layout
    result = samehand.index(collection, pages or (), scheduler=scheduler, **options)
    if as_json:
        print_json(result)
    else:
        moved = f", found {counted(result.moved, 'file')} moved" if result.moved else ""
        labels = f", changed {counted(result.relabelled, 'label')}" if result.relabelled else ""
        done = f"Read {counted(result.read)}{moved}{labels}"
        print(inert(f"{done}. {collection} holds {result.pages:,}."))
    conclude(result.run)


def info(collection: Folder, as_json: Json = False) -> None:
    """What a collection holds, and which files could not be read.

    Example: samehand collection info archive.hands
    """
    found = samehand.Collection(collection).info()
    if as_json:
        print_json(found)
    else:
        facts = [
            ("Pages", f"{found.pages:,}"),
            ("Labelled", f"{found.labelled:,}, with {counted(found.writers, 'writer')}"),
            ("No writing", f"{found.blank:,}"),
            ("Not yet read", f"{found.waiting:,}"),
            ("Model", found.model),
            *(("Folder", folder) for folder in found.folders),
            *(("Failed", f"{failure.page}: {failure.cause}") for failure in found.failures),
        ]
        for name, value in facts:
            print(f"{name:14}{inert(value)}")
    for note in found.notes:
        say(note)


@reads_pages(without=("model", "no_layout", "jobs"))
def label(
    collection: Folder,
    pages: Annotated[list[str] | None, _pages("Stored files, folders or pages.")] = None,
    writer: Annotated[str | None, typer.Option(metavar="NAME", help="Who wrote PAGES.")] = None,
    clear: Annotated[bool, typer.Option("--clear", help="Leave PAGES with no writer.")] = False,
    confirm: Annotated[
        bool, typer.Option("--confirm", help="Mark the labels of PAGES as checked.")
    ] = False,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Let a table replace labels set by hand.")
    ] = False,
    undo: Annotated[
        bool, typer.Option("--undo", help="Take back the last change or removal.")
    ] = False,
    csv: Annotated[Path | None, file_option("--csv", text="Write every label as a table.")] = None,
    **options: Any,
) -> None:
    """Set, import, export or undo labels.

    Example: samehand collection label archive.hands --labels attributions.xlsx

    Example: samehand collection label archive.hands box3/12.tif --writer "Scribe B"
    """
    by_hand = (writer is not None) + clear + confirm
    importing = any(options[key] for key in ("labels", "writer_pattern", "writers_from_folders"))
    actions = by_hand + importing + undo
    if actions > 1 or bool(pages) != bool(by_hand) or not (actions or csv):
        raise UsageError(
            "give one of: PAGES with --writer, --clear or --confirm; --labels FILE, "
            "--writer-pattern REGEX or --writers-from-folders; --undo; --csv FILE"
        )
    opened = samehand.Collection(collection)
    if undo:
        undone = opened.undo()
        print(f"Took back the last change, to {counted(undone)}." if undone else "Nothing to undo.")
    elif importing:
        result = opened.import_labels(overwrite=overwrite, **options)
        conclude(result.run)
        print(f"Changed the labels of {counted(result.changed)}.")
    elif pages and confirm:
        print(f"Confirmed the labels of {counted(opened.confirm(pages))}.")
    elif pages:
        print(f"Changed the labels of {counted(opened.label(pages, writer))}.")
    if csv is not None:
        opened.export_labels(csv)
        say(f"Wrote the labels to {csv}.")


def remove(
    collection: Folder,
    pages: Annotated[list[str] | None, _pages("Stored files, folders or pages.")] = None,
    missing: Annotated[
        bool, typer.Option("--missing", help="Remove the pages whose files were deleted.")
    ] = False,
) -> None:
    """Remove pages. Their files are not touched, and 'label --undo' restores them.

    Example: samehand collection remove archive.hands /mnt/scans/box3
    """
    if not pages and not missing:
        raise UsageError("name the pages to remove, or give --missing")
    removed = samehand.Collection(collection).remove(pages or (), missing=missing)
    print(f"Removed {counted(removed)}.")


def check(
    collection: Folder,
    repair: Annotated[
        bool, typer.Option("--repair", help="Clear damaged parts, for index to make again.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Look for damage. Exits with status 1 if any is left.

    Example: samehand collection check archive.hands
    """
    faults = samehand.Collection(collection).check(repair=repair)
    lines = [f"{fault.what}: {fault.fault}" for fault in faults] or ["No damage found."]
    print_result(faults, lines, as_json)
    if not all(fault.repairable for fault in faults):
        say("Restore it from a backup, or export its labels and index a new collection.")
        raise typer.Exit(FAILED)
    if faults and repair:
        say("Repaired. Run 'samehand index' to read any damaged pages again.")
    elif faults:
        say("Run this again with --repair.")
        raise typer.Exit(FAILED)


def add_commands(app: typer.Typer) -> None:
    """Add this module's commands."""
    register(app, index, COLLECTIONS)
    group = typer.Typer(no_args_is_help=True, help="Look after a collection.")
    for command in info, label, remove, check:
        register(group, command, writes_labels=command is label)
    app.add_typer(group, name="collection", rich_help_panel=COLLECTIONS)
