"""The Jinja environment, which reports and the workbench share."""

import math
import re

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from samehand.evidence.verbal import VERBAL_SCALE, cautious_end, interval_text, ratio_text, verdict
from samehand.pages.fragments import is_local
from samehand.pages.listing import counted
from samehand.pages.page import Page
from samehand.version import __version__


def environment(*packages: str) -> Environment:
    """The reports' templates and those of other `packages`. All values are escaped."""
    loaders = [PackageLoader(package) for package in (*packages, "samehand.report")]
    templates = Environment(
        loader=ChoiceLoader(loaders),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(
        counted=counted,
        short=short_name,
        number=number,
        sentence=sentence,
        verdict=verdict,
        css_text=css_text,
    )
    templates.globals.update(
        ratio_text=ratio_text,
        interval_text=interval_text,
        cautious_end=cautious_end,
        scale=VERBAL_SCALE,
        reachable=reachable,
        version=__version__,
    )
    return templates


def short_name(page: Page | str) -> str:
    """A page's name, or a path, without its folders. A canvas's label is kept whole."""
    if isinstance(page, Page) and not is_local(page):
        return page.name
    return re.split(r"[/\\]", str(page))[-1]


def number(value: float | None, digits: int = 0, unit: str = "") -> str:
    """A figure with separators and a true minus sign, or a dash where there is none."""
    if value is None or not math.isfinite(value):
        return "–"
    return f"{value:z,.{digits}f}{unit}".replace("-", "−")


def sentence(text: str) -> str:
    """A phrase of ours with a capital letter, unless it begins with the name of a file."""
    return text if re.match(r"\S*[./\\_]\w", text) else text[:1].upper() + text[1:]


def reachable(bound: float) -> list[tuple[float, float, str]]:
    """The steps of the verbal scale up to a cap, each as its log10 limits and its words."""
    edges = [0.0, *(math.log10(limit) for limit, _ in VERBAL_SCALE)]
    steps = zip(edges, edges[1:], VERBAL_SCALE, strict=False)
    return [(low, min(high, bound), words) for low, high, (_, words) in steps if low < bound]


def css_text(text: str) -> str:
    """Any text, for use between quotes in a style sheet. Every character is an escape."""
    return "".join(f"\\{ord(character):06x}" for character in text)
