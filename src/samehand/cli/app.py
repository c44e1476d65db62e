"""The list of commands, and what surrounds a run of any of them."""

import io
import os
import sys
import warnings
from typing import Annotated

import typer

from samehand.cli import collection, serve
from samehand.cli.audit import audit
from samehand.cli.cluster import cluster
from samehand.cli.compare import compare
from samehand.cli.demo import demo
from samehand.cli.evaluate import evaluate
from samehand.cli.experiment import experiment
from samehand.cli.export import export
from samehand.cli.features import features
from samehand.cli.identify import identify
from samehand.cli.inspect import inspect
from samehand.cli.letters import letters
from samehand.cli.options import COLLECTIONS, register
from samehand.cli.search import search
from samehand.cli.train import train
from samehand.cli.verify import verify
from samehand.version import __version__

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

register(app, demo, "Start here")
for question in identify, search, compare, cluster, letters, audit, inspect:
    register(app, question, "Ask about pages")
register(app, verify, "Ask about pages")
collection.add_commands(app)
register(app, export, COLLECTIONS)
serve.add_commands(app)
for command in features, train, evaluate, experiment:
    register(app, command, "Train and measure")


def _print_version(asked: bool) -> None:
    if asked:
        print(f"samehand {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Tells who wrote a page of handwriting, how sure that is, and why.

    PAGES are images, folders, PDFs, a labels table, a collection or a IIIF manifest.
    Start with: samehand demo
    """


def main() -> None:
    """Run the command line."""
    warnings.filterwarnings("ignore", module="PIL")  # Odd tags in files that decode well.
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    words = sys.argv[1:]
    if sys.platform == "win32":
        # Left to itself, Typer would expand even quoted wildcards, and read `box[1]` as `box1`.
        words = list(map(os.path.expanduser, words))
    app(words, prog_name="samehand")
