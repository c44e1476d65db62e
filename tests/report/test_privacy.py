"""What is sent to other people names no folder that the user did not type."""

import re
import shutil
from pathlib import Path

import pytest
from PIL import Image

import samehand

SECRET = "client-smith"
ALTO = (
    '<alto><Layout><Page WIDTH="{0}" HEIGHT="{1}"><TextBlock>'
    '<TextLine HPOS="0" VPOS="0" WIDTH="{0}" HEIGHT="{1}"/></TextBlock></Page></Layout></alto>'
)
KEPT = "../kept"


@pytest.fixture(scope="module")
def case(samples, tmp_path_factory):
    """A collection of scans, a copy, a blank leaf and an upload, indexed by relative paths."""
    home = tmp_path_factory.mktemp("home")
    (scans := home / SECRET / "scans").mkdir(parents=True)
    (home / "desk").mkdir()
    for name in "hand01_page1", "hand01_page2", "hand02_page1":
        shutil.copy(samples / f"{name}.png", scans)
    shutil.copy(samples / "hand01_page1.png", scans / "hand02_copy.png")
    (scans / "hand01_page2.xml").write_text(
        ALTO.format(*Image.open(scans / "hand01_page2.png").size)
    )
    Image.new("L", (400, 400), 240).save(scans / "blank.png")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(scans.parent)
        samehand.index(KEPT, "scans", writer_pattern=r"hand\d+")
        upload = "sent.png", (samples / "hand02_page2.png").read_bytes()
        samehand.Collection(KEPT).upload([upload], writer="hand02")
    shutil.copy(samples / "hand02_page3.png", home / "desk/query.png")
    return home


@pytest.fixture(params=["online", "offline"])
def desk(case, monkeypatch, request):
    monkeypatch.chdir(case / "desk")
    if request.param == "offline":
        (case / SECRET).rename(case / "away")
        request.addfinalizer(lambda: (case / "away").rename(case / SECRET))
    monkeypatch.setattr("samehand.report.compare.EXPLAINED", 1)
    return case


@pytest.mark.parametrize(
    "words",
    [
        ("search", "query.png", "--in", KEPT),
        ("identify", "query.png", "--known", KEPT),
        ("compare", KEPT, "query.png"),
        ("cluster", KEPT),
        ("cluster", KEPT, "--in-order"),
        ("audit", KEPT),
        ("evaluate", KEPT),
        ("inspect", KEPT),
        ("collection", "label", KEPT),
    ],
    ids=" ".join,
)
def test_no_report_or_table_shows_other_folders(cli, desk, tmp_path, words):
    outputs = ["--csv", tmp_path / "t.csv"]
    outputs += [] if words[0] == "collection" else ["--report", tmp_path / "r.html", "--json"]
    done = cli(*words, *outputs)
    assert done.exit_code in (0, 3), done.stderr
    shown = done.stdout + "".join(Path(path).read_text("utf-8") for path in outputs[1:4:2])
    shown = re.sub(r"base64,[^\"]+", "", shown)
    assert re.findall(rf".{{0,40}}(?:{SECRET}|{desk.name}|uploads).{{0,40}}", shown) == []
