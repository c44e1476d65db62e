"""Where the text is, from ALTO or PAGE XML beside an image."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError, fromstring

import numpy as np

from samehand.arrays import Floats
from samehand.errors import PageError
from samehand.io.formats import cause_of
from samehand.io.raster import SIDEWAYS, Raster
from samehand.pages.fragments import bare_name, is_local
from samehand.pages.page import Page

MAX_XML_BYTES = 64 * 2**20
"""A dense page with an outline for every glyph takes a few megabytes."""

_NAMES = (
    "{stem}.xml",
    "{stem}.XML",
    "{name}.xml",
    "{stem}.alto.xml",
    "{stem}.page.xml",
    "page/{stem}.xml",
    "alto/{stem}.xml",
)
_ROOT = re.compile(rb"<(?:[\w.-]+:)?(?:alto|PcGts)[\s>]")
_ROOT_BYTES = 4096  # Room for a declaration and comments before the root element.
_SAME_SHAPE = 0.05
"""How far the proportions of the XML's page may differ from the image's before it is another."""
_NOT_HANDWRITING = re.compile(
    r"\b(?:stamp|seal|graphic|decoration|illustration|image|picture|figure|music|dropcap"
    r"|digiti[sz]ationart|print(?!space)|typewrit|typescript)"
)
"""Zone and line types, from SegmOnto and PAGE, reduced to lower case without hyphens."""
_BY_MACHINE = ("printed", "typewritten")
"""Values of PAGE's `production`."""
_PAGE_TYPE = re.compile(r"structure\s*\{[^}]*type:([^;}]*)")
_NOWHERE = np.full((3, 2), -2.0)
"""The outline of a page whose text is all print or stamps: it encloses no pixel."""


def layout_file(page: Page) -> Path | None:
    """The ALTO or PAGE file with the image's stem: beside it, or in `page/` or `alto/` there."""
    if page.frame is not None or not is_local(page):
        return None
    given = bare_name(page)
    linked = os.path.islink(given) and os.path.realpath(given) == page.source
    for image in (os.path.abspath(given), page.source) if linked else (page.source,):
        folder, name = os.path.split(image)
        stem = name.rpartition(".")[0] or name
        for pattern in _NAMES:
            path = folder + os.sep + pattern.format(stem=stem, name=name)
            if os.access(path, os.F_OK) and _is_layout(Path(path)):
                return Path(path)
    return None


def _is_layout(path: Path) -> bool:
    """Catalogue records and transcriptions share stems with images too."""
    if not path.is_file():
        return False
    try:
        with path.open("rb") as file:
            return bool(_ROOT.search(file.read(_ROOT_BYTES).replace(b"\0", b"")))
    except OSError:
        return True  # Reading it will name the cause.


def read_outlines(path: Path, raster: Raster) -> list[Floats]:
    """The handwriting's outlines, in pixels of the upright image. Empty if no text is marked."""
    root = _parse(path)
    sheet = root.find(".//{*}Page")
    if sheet is None:
        return []
    tags = {tag.get("ID", ""): tag.get("LABEL", "") for tag in root.iterfind("{*}Tags/*")}
    try:
        found = list(_zones(sheet, tags, in_text=True, production=""))
        width = float(sheet.get("WIDTH") or sheet.get("imageWidth") or 0)
        height = float(sheet.get("HEIGHT") or sheet.get("imageHeight") or 0)
    except (ValueError, RecursionError) as error:
        raise _refusal(path, "has coordinates that cannot be read") from error
    if not found:
        return []
    if not (width > 0 and height > 0):
        if root.findtext(".//{*}MeasurementUnit", "pixel").strip() != "pixel":
            raise _refusal(path, "is not in pixels and gives no page size to scale by")
        width, height = raster.size

    lines = [outline for outline, is_line, wanted in found if wanted and is_line]
    outlines = lines or [outline for outline, _, wanted in found if wanted]
    shares = [outline / (width, height) for outline in outlines]
    if not _fits(width / height, raster):
        if raster.orientation not in SIDEWAYS or not _fits(height / width, raster):
            raise _refusal(
                path,
                f"describes a page of {width:g} × {height:g}, which is not the shape of this"
                f" image ({raster.size[0]} × {raster.size[1]})",
            )
        shares = [_turn(points, raster.orientation) for points in shares]
    # Far-flung points would overflow the integers that outlines are drawn with.
    return [points.clip(-1, 2) * raster.square_size for points in shares] or [_NOWHERE]


def _refusal(path: Path, fault: str) -> PageError:
    return PageError(f"its layout file {path.name} {fault}; correct it, or pass --no-layout")


def _parse(path: Path) -> Element:
    try:
        if path.stat().st_size > MAX_XML_BYTES:
            raise _refusal(path, f"is over the limit of {MAX_XML_BYTES >> 20} MB")
        data = path.read_bytes()
        # Expat reads only UTF-16 and supersets of ASCII, so it cannot be spelt another way.
        if b"<!ENTITY" in data.replace(b"\0", b""):
            raise _refusal(path, "declares XML entities, which are never expanded")
        return fromstring(data)
    except OSError as error:
        raise _refusal(path, f"cannot be read ({cause_of(error)})") from error
    except (ParseError, LookupError, ValueError) as error:
        raise _refusal(path, f"is not well-formed XML ({error})") from error


def _zones(
    parent: Element, tags: dict[str, str], *, in_text: bool, production: str
) -> Iterator[tuple[Floats, bool, bool]]:
    """Each text region and line: its outline, whether it is a line, and whether handwritten."""
    for element in parent:
        name = element.tag.rpartition("}")[2]
        is_text = in_text and _is_handwriting(element, name, tags)
        # PAGE lets a line override its region, as where a printed form is filled in by hand.
        made = element.get("production") or production
        wanted = is_text and made not in _BY_MACHINE
        if name in ("TextBlock", "TextRegion", "TextLine"):
            outline = _outline(element)
            if outline is not None:
                yield outline, name == "TextLine", wanted
        if name != "TextLine":
            yield from _zones(element, tags, in_text=is_text, production=made)


def _is_handwriting(element: Element, name: str, tags: dict[str, str]) -> bool:
    types = [tags.get(reference, "") for reference in element.get("TAGREFS", "").split()]
    types += _PAGE_TYPE.findall(element.get("custom", ""))
    types += [name, element.get("type", ""), element.get("TYPE", "")]
    text = " ".join(types).lower().replace("-", "").replace("_", "")
    return not _NOT_HANDWRITING.search(text)


def _outline(element: Element) -> Floats | None:
    """The polygon, else the box, of a region or line, if it encloses anything."""
    text = ""
    if (polygon := element.find("{*}Shape/{*}Polygon")) is not None:
        text = polygon.get("POINTS", "")
    elif (coords := element.find("{*}Coords")) is not None:  # Before 2013, a child for each point.
        text = coords.get("points") or " ".join(f"{p.get('x')} {p.get('y')}" for p in coords)
    numbers = text.replace(",", " ").replace("(", " ").replace(")", " ").split()
    points = np.array(numbers, dtype=np.float64).reshape(-1, 2)
    if not _encloses(points):
        x, y, w, h = (float(element.get(key) or 0) for key in ("HPOS", "VPOS", "WIDTH", "HEIGHT"))
        points = np.array([(x, y), (x + w, y), (x + w, y + h), (x, y + h)])
    return points if _encloses(points) else None


def _encloses(points: Floats) -> bool:
    return len(points) > 2 and bool(np.isfinite(points).all() and np.ptp(points, axis=0).all())


def _fits(proportion: float, raster: Raster) -> bool:
    shapes = (raster.size, raster.square_size)
    return any(abs(proportion * height / width - 1) <= _SAME_SHAPE for width, height in shapes)


def _turn(shares: Floats, orientation: int) -> Floats:
    """Outlines that were drawn on a photograph as it is stored, moved to the upright one."""
    x, y = shares.T
    return np.column_stack(
        [1 - y if orientation in (6, 7) else y, 1 - x if orientation in (7, 8) else x]
    )
