"""The manual's examples run, and it leaves out no command. `console` blocks are only parsed."""

import re
import shlex
import shutil
from pathlib import Path

import openpyxl
import pytest
import typer
from PIL import Image

import samehand
from samehand.cli import app

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def text(path):
    return path.read_text(encoding="utf-8")


def commands(group=None, prefix="samehand"):
    for name, command in (group or typer.main.get_command(app)).commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, f"{prefix} {name}")
        else:
            yield f"{prefix} {name}", command


COMMANDS = dict(commands())


def check_options(line):
    (name,) = (name for name in COMMANDS if f"{line} ".startswith(f"{name} "))
    known = {option for parameter in COMMANDS[name].params for option in parameter.opts}
    assert {word for word in shlex.split(line, comments=True) if word.startswith("-")} <= known


@pytest.fixture
def desk(samples, tmp_path, monkeypatch):
    """A working folder with every file that the manual speaks of."""
    monkeypatch.chdir(tmp_path)

    def page(hand, number):
        return samples / f"hand{hand:02}_page{number}.png"

    def fill(folder, pages, labels=False):
        Path(folder).mkdir(parents=True)
        for source in pages:
            shutil.copy(source, folder)
        if labels:
            rows = "".join(f"{source.name},{source.name[:6]}\n" for source in pages)
            Path(folder, "labels.csv").write_text(f"file,writer\n{rows}")

    for hand in 1, 2, 3:
        fill(f"scribes/scribe{hand}", [page(hand, 1), page(hand, 2)])
    fill("others", [page(hand, 1) for hand in range(3, 13)])
    fill("train", [page(hand, n) for hand in (1, 2) for n in (1, 2)], labels=True)
    fill("test", [page(hand, n) for hand in (3, 4) for n in (1, 2)], labels=True)
    fill("letters", [page(2, 1), page(2, 2)])
    fill("codex", [page(1, 1), page(3, 1)])
    fill("scans/box3", [page(5, 1)])
    for name, hand in ("letter.jpg", 1), ("will.jpg", 2):
        Image.open(page(hand, 3)).save(name)
    for number in 12, 13, 14:
        Image.open(page(number - 6, 1)).save(f"scans/leaf{number}.tif")
    Image.open(page(1, 1)).save("codex.pdf", save_all=True, append_images=[Image.open(page(3, 1))])
    Path("pairs.csv").write_text("a,b\nletter.jpg,will.jpg\n")
    book = openpyxl.Workbook()
    for row in (
        ("file", "writer"),
        ("scans/leaf13.tif", "Scribe A"),
        ("scans/leaf14.tif", "Scribe C"),
    ):
        book.active.append(row)
    book.save("attributions.xlsx")
    samehand.train("train", method="olbp", generations=0).save("mine.model")


@pytest.mark.parametrize("page", [p for p in PAGES if BLOCK.search(text(p))], ids=lambda p: p.name)
def test_the_examples_run(page, desk, cli):
    for language, code in BLOCK.findall(text(page)):
        if language == "python":
            exec(code, {})
        for line in re.findall(r"^samehand .*", code, re.MULTILINE):
            if language == "sh":
                result = cli(*shlex.split(line, comments=True)[1:])
                assert result.exit_code == 0, f"{line}\n{result.stderr}"
            else:
                check_options(line)


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_is_in_the_reference_and_has_an_example(name):
    assert f"`{name}" in text(ROOT / "docs/commands.md")
    examples = re.findall(rf"{name}\b.*", COMMANDS[name].help)
    assert examples
    for example in examples:
        check_options(example)


def test_each_option_and_public_name_is_in_the_manual():
    manual = "".join(map(text, PAGES))
    parameters = [parameter for command in COMMANDS.values() for parameter in command.params]
    options = [p.opts for p in parameters if p.opts[0].startswith("-")]
    assert [names for names in options if not any(name in manual for name in names)] == []
    public = [name for name in samehand.__all__ if name != "__version__"]
    assert [name for name in public if f"samehand.{name}" not in manual] == []
    assert all(getattr(samehand, name) for name in public)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text(page)):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            titles = re.findall(r"^#+ (.*)", text(path), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", t.lower()).replace(" ", "-") for t in titles]
