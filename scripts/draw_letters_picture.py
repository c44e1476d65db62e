"""Draws docs/img/letters.png, from synthetic pages."""

import io
import os
import tempfile
from pathlib import Path

from PIL import Image

import samehand
from samehand.report.figure import render_figure
from samehand.synthetic.pages import write_samples

target = Path(__file__).resolve().parent.parent / "docs/img/letters.png"
with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    write_samples(".", 2, 1)
    figure = render_figure(samehand.letters("labels.csv", only="adg").chart, "png")
Image.open(io.BytesIO(figure)).convert("L").reduce(3).save(target, optimize=True)
