"""`samehand demo`: what samehand does, shown on synthetic pages."""

from pathlib import Path
from typing import Annotated

import typer

from samehand.cli.options import folder_option
from samehand.errors import UsageError, command_line
from samehand.files import atomic_write
from samehand.progress import track

_FOLDER = Path("samehand-demo")
_KNOWN_HANDS = 12  # Enough to serve as the reference population too.
_PAGES_EACH = 2
_QUESTIONED = (3, 7, 16)  # The hands of the questioned pages. The last is not a known one.
_NOTICE = b"These pages are synthetic. 'samehand demo' drew them, and may draw them again.\n"


def demo(
    context: typer.Context,
    folder: Annotated[
        Path, folder_option("-o", "--output", text="By default samehand-demo.")
    ] = _FOLDER,
) -> None:
    """What does it do? Draws synthetic pages, asks who wrote some, and writes a report.

    Example: samehand demo -o try-it
    """
    known, questioned, report = folder / "known", folder / "questioned", folder / "report.html"
    notice = folder / "synthetic.txt"
    taken = [path for path in (known, questioned, report) if path.exists()]
    if taken and not notice.exists():
        raise UsageError(f"{taken[0]} is not the demo's own; choose another folder with -o")
    with atomic_write(notice) as file:
        file.write(_NOTICE)
    _draw(known, questioned)
    print(f"Drew synthetic pages in {_KNOWN_HANDS} known hands, and three questioned letters:")
    print(f"by hand{_QUESTIONED[0]:02}, by hand{_QUESTIONED[1]:02}, and by a stranger.")

    letter = questioned / "letter1.png"
    for words in (
        ["search", letter, "--in", known, "--writers-from-folders", "--top", 3],
        ["compare", letter, known / f"hand{_QUESTIONED[0]:02}", "--pool", "--reference", known],
        ["identify", questioned, "--known", known, "--top", 3, "--report", report],
    ):
        line = [str(word) for word in words]
        print(f"\n$ {command_line(line)}", flush=True)
        if status := context.find_root().command.main(line, "samehand", standalone_mode=False):
            raise typer.Exit(status)
    print(f"\nOpen {report} in a browser to see why.")
    print("Synthetic hands say nothing about accuracy: try your own pages next.")


def _draw(known: Path, questioned: Path) -> None:
    from PIL import Image

    from samehand.synthetic.pages import draw_page

    pages = {
        known / f"hand{hand:02}" / f"page{page}.png": (hand, page)
        for hand in range(1, _KNOWN_HANDS + 1)
        for page in range(1, _PAGES_EACH + 1)
    }
    for number, hand in enumerate(_QUESTIONED, 1):
        pages[questioned / f"letter{number}.png"] = hand, _PAGES_EACH + 1
    for path, (hand, seed) in track(pages.items(), "Drawing pages", len(pages)):
        with atomic_write(path) as file:
            Image.fromarray(draw_page(hand, seed)).save(file, "PNG", compress_level=1)
