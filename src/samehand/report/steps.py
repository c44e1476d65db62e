"""Pictures of what the model sees of a page."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

from samehand.report.palette import DIFFER, FAINT, INK, PAPER
from samehand.tasks.inspect import Steps

_GUTTER, _CAPTION = 24, 40  # pixels


def step_panels(steps: Steps, longest: int) -> dict[str, Image.Image]:
    """Each step under its caption, at most `longest` pixels on a side."""
    colours = np.array([PAPER, DIFFER, INK], np.uint8)
    panels = {
        "The page": Image.fromarray(steps.grey),
        "Ink kept (black) and dropped (red)": Image.fromarray(colours[steps.ink + steps.kept]),
        "Levelled, at one size and in one pen": Image.fromarray(colours[2 * steps.normalised]),
    }
    for panel in panels.values():
        panel.thumbnail((longest, longest), Image.Resampling.LANCZOS)
    return panels


def steps_picture(steps: Steps, longest: int = 1200) -> Image.Image:
    """The steps side by side in one RGB picture."""
    panels = step_panels(steps, longest)
    font = ImageFont.load_default(_CAPTION // 2)
    widths = [max(panel.width, int(font.getlength(text))) for text, panel in panels.items()]
    height = max(panel.height for panel in panels.values()) + _CAPTION + 2 * _GUTTER
    sheet = Image.new("RGB", (sum(widths) + _GUTTER * (len(widths) + 1), height), PAPER)
    left = _GUTTER
    for (caption, panel), width in zip(panels.items(), widths, strict=True):
        ImageDraw.Draw(sheet).text((left, _GUTTER), caption, INK, font)
        sheet.paste(ImageOps.expand(panel.convert("RGB"), 1, FAINT), (left, _GUTTER + _CAPTION))
        left += width + _GUTTER
    return sheet
