"""Whatever happens to the files, each label stays with the writing that it was given to."""

import io
import random
from functools import cache
from pathlib import Path

import pytest
from PIL import Image

import samehand
from samehand.synthetic.pages import draw_page


@cache
def scan(hand):
    png = io.BytesIO()
    Image.fromarray(draw_page(hand, 1, lines=2)).save(png, "PNG")
    return png.getvalue()


@pytest.mark.parametrize("seed", range(3))
def test_labels_follow_their_writing(tmp_path, monkeypatch, seed):
    monkeypatch.chdir(tmp_path)
    chance, names = random.Random(seed), [f"scans/{box}/{n}.png" for box in "ab" for n in range(4)]
    for box in "ab":
        Path("scans", box).mkdir(parents=True)
    hand_at = dict(zip(names, range(1, 6), strict=False))
    for name, hand in hand_at.items():
        Path(name).write_bytes(scan(hand))
    rows = [f"{name.removeprefix('scans/')},h{hand}" for name, hand in hand_at.items()]
    Path("scans/labels.csv").write_text("\n".join(["file,writer", *rows]))
    samehand.index("c", "scans")
    held, writer_of = samehand.Collection("c"), {hand: f"h{hand}" for hand in hand_at.values()}
    for step in range(12):
        name = chance.choice(sorted(hand_at))
        match chance.choice(["label", "undone", "remove", "touch"]):
            case "label":
                writer_of[hand_at[name]] = f"step {step}"
                held.label(name, f"step {step}")
            case "undone":
                held.label(name, "mistake") if step % 2 else held.remove(name)
                held.undo()
            case "remove":
                held.remove(name)
            case "touch":
                Path("scans/labels.csv").touch()
        for _ in range(chance.randrange(3)):
            old, new = chance.choice(sorted(hand_at)), chance.choice(names)
            moved = {new: hand_at.pop(old)}
            Path(old).rename("spare")
            if new in hand_at:
                moved[old] = hand_at[new]
                Path(new).rename(old)
            Path("spare").rename(new)
            hand_at |= moved
        samehand.index(held, "scans")
        found = {entry.page.name: entry.page.writer for entry in held.browse().entries}
        assert found == {name: writer_of[hand] for name, hand in hand_at.items()}
    assert held.check() == []
