"""Reading ALTO and PAGE XML: where a page's handwriting is, and which way up."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from xml.etree.ElementTree import Element
from xml.parsers.expat import errors as expat_errors

import numpy as np
from defusedxml import DefusedXmlException, DTDForbidden
from defusedxml.ElementTree import ParseError, iterparse, parse

from samehand.arrays import Floats, Pixels
from samehand.errors import PageError
from samehand.io.formats import cause_of
from samehand.io.raster import CLOCKWISE, SIDEWAYS, Raster, upright_points
from samehand.io.zones import Zone, ink_inside, rest_of_page, with_full_outlines

MAX_XML_BYTES = 64 * 2**20
"""A dense page with an outline for every glyph takes a few megabytes."""

_ROOTS = ("alto", "PcGts")
_NOT_XML = (expat_errors.XML_ERROR_SYNTAX, expat_errors.XML_ERROR_NO_ELEMENTS)
_ALTO_REGIONS = ("TextBlock", "Illustration")
_REGIONS = (
    *_ALTO_REGIONS,
    "TextRegion",
    "TableRegion",
    "TableCell",
    "GraphicRegion",
    "ImageRegion",
)
_NOT_HANDWRITING = re.compile(
    r"\b(?:stamp|seal|graphic|decoration|illustration|image|picture|figure|music|dropcap|damage"
    r"|digiti[sz]ationart|print(?!space)|typewrit|typescript)"
)
"""Region and line types, from SegmOnto and PAGE, in lower case and without hyphens."""
_MARGINAL = re.compile(r"\b(?:margin|numbering|pagenumber)")
"""Regions that transcribers leave without lines because they are in someone else's hand."""
_HANDWRITTEN_GRAPHICS = ("handwritten-annotation", "signature")  # Types of PAGE's GraphicRegion.
_BY_MACHINE = ("printed", "typewritten")  # Values of PAGE's `production`.
_CUSTOM_TYPE = re.compile(r"structure\s*\{[^}]*type:([^;}]*)")
_SHAPE_TOLERANCE = 0.05
"""If the XML's page differs from the image in proportions by more, it describes another crop."""
_CLEARLY_MORE_INK = 1.05


@dataclass(frozen=True, slots=True)
class Layout:
    """What a layout file says about an image. By default, nothing."""

    zones: tuple[Zone, ...] = ()
    """In pixels of the image as a viewer shows it."""
    turn: int | None = None
    """Degrees clockwise that make the writing upright."""


def is_layout(path: str) -> bool:
    """Whether a file is ALTO or PAGE, and not, say, a catalogue record with an image's name."""
    if not os.path.isfile(path):
        return False
    try:
        with open(path, "rb") as file:
            _, root = next(iterparse(file, ["start"], forbid_dtd=True))
    except DTDForbidden as doctype:  # It names the root, and comes before any entity.
        return doctype.name.rpartition(":")[2] in _ROOTS
    except ParseError as error:
        return expat_errors.messages[error.code] not in _NOT_XML
    except (OSError, LookupError, ValueError):
        return True  # Reading it will name the cause.
    return _name(root) in _ROOTS


def read_layout(path: str, raster: Raster, grey: Pixels) -> Layout:
    """Read the layout file of an image, whose decoded pixels are `grey`. Raises `PageError`."""
    root = _parse(path)
    sheet = root.find(".//{*}Page")
    if sheet is None:
        return Layout()
    tags = {tag.get("ID", ""): tag.get("LABEL", "") for tag in root.iterfind("{*}Tags/*")}
    try:
        marked = list(_zones(sheet, tags, has_lines=sheet.find(".//{*}TextLine") is not None))
        width = float(sheet.get("WIDTH") or sheet.get("imageWidth") or 0)
        height = float(sheet.get("HEIGHT") or sheet.get("imageHeight") or 0)
        turn = round(float(sheet.get("orientation") or 0) / 90) % 4 * 90
    except (ValueError, OverflowError, RecursionError) as error:
        raise _refusal(path, "has coordinates that cannot be read") from error
    if not marked and not turn:
        return Layout()
    if not (width > 0 and height > 0):
        if root.findtext(".//{*}MeasurementUnit", "pixel").strip() != "pixel":
            raise _refusal(path, "is not in pixels and gives no page size to scale by")
        width, height = raster.size

    def placed(orientation: int, *, handwritten: bool) -> list[Zone]:
        def to_pixels(points: Floats) -> Floats:
            # Clipped, as points far off the page would overflow the integers they are drawn with.
            shares = upright_points(points / (width, height), orientation).clip(-1, 2)
            return np.asarray(shares * raster.square_size)

        return [zone.moved(to_pixels) for zone, by_hand in marked if by_hand == handwritten]

    # Some programs outline a photograph as it is shown, and some as it is stored, ignoring its EXIF
    # orientation. Its proportions usually tell which. If not, the outlines lie where the ink is.
    options = {
        orientation: with_full_outlines(placed(orientation, handwritten=True))
        for orientation in (1, raster.orientation)
        if _fits(height / width if orientation in SIDEWAYS else width / height, raster)
    }
    if not options:
        raise _refusal(
            path,
            f"describes a page of {width:g} × {height:g}, which is not the shape of this"
            f" image ({raster.size[0]} × {raster.size[1]})",
        )
    orientation = min(options)
    if len(options) > 1:
        as_shown, as_stored = (ink_inside(zones, grey) for zones in options.values())
        # A file that says to turn the page as its EXIF does cannot have applied the EXIF.
        if as_stored > _CLEARLY_MORE_INK * as_shown or turn == CLOCKWISE.get(raster.orientation):
            orientation = raster.orientation
    zones = options[orientation]
    if marked and not zones:  # Only stamps or print are marked: any handwriting lies elsewhere.
        zones = rest_of_page(placed(orientation, handwritten=False), raster.square_size)
    # Programs write an orientation near 0 without having looked for a page that is on its side.
    return Layout(tuple(zones), (turn - CLOCKWISE.get(orientation, 0)) % 360 if turn else None)


def _refusal(path: str, fault: str) -> PageError:
    name = os.path.basename(path)
    return PageError(f"its layout file {name} {fault}; correct it, or pass --no-layout")


def _parse(path: str) -> Element:
    try:
        if os.path.getsize(path) > MAX_XML_BYTES:
            raise _refusal(path, f"is over the limit of {MAX_XML_BYTES >> 20} MB")
        root: Element = parse(path).getroot()
    except OSError as error:
        raise _refusal(path, f"cannot be read ({cause_of(error)})") from error
    except DefusedXmlException as error:
        raise _refusal(path, "declares XML entities, which are never expanded") from error
    except (ParseError, LookupError, ValueError) as error:
        raise _refusal(path, f"is not well-formed XML ({error})") from error
    return root


def _fits(proportion: float, raster: Raster) -> bool:
    shapes = (raster.size, raster.square_size)
    return any(abs(proportion * height / width - 1) <= _SHAPE_TOLERANCE for width, height in shapes)


def _name(element: Element) -> str:
    return element.tag.rpartition("}")[2]


def _zones(
    parent: Element,
    tags: dict[str, str],
    has_lines: bool,
    in_text: bool = True,
    production: str = "",
) -> Iterator[tuple[Zone, bool]]:
    """The lines and regions below `parent`, each with whether it is handwritten.

    A handwritten region counts only if no text is marked inside it. A marginal one without lines
    does not count in a file that `has_lines`.
    """
    for element in parent:
        name, types = _name(element), _types(element, tags)
        is_note = name == "GraphicRegion" and element.get("type") in _HANDWRITTEN_GRAPHICS
        is_text = is_note or (in_text and not _NOT_HANDWRITING.search(types))
        # PAGE lets a line override its region, as where a printed form is filled in by hand.
        made = "" if is_note else element.get("production") or production
        by_hand = is_text and made not in _BY_MACHINE
        if name == "TextLine":
            outline, baseline = _outline(element), _baseline(element)
            if outline is not None:
                yield Zone(outline, baseline, _text(element)), by_hand
            elif baseline is not None:
                # It is given a full outline later.
                yield Zone(baseline, baseline, _text(element)), by_hand
            continue
        inner = list(_zones(element, tags, has_lines, is_text, made))
        yield from inner
        outline = _outline(element) if name in _REGIONS else None
        is_left_out = inner or (has_lines and _MARGINAL.search(types))
        if outline is not None and not (by_hand and is_left_out):
            yield Zone(outline), by_hand


def _text(line: Element) -> str:
    """A line's transcription: PAGE's first reading of it, or else its words."""
    words = [word.get("CONTENT", "") for word in line.iterfind("{*}String")]
    words += [word.findtext("{*}TextEquiv/{*}Unicode", "") for word in line.iterfind("{*}Word")]
    return " ".join((line.findtext("{*}TextEquiv/{*}Unicode") or " ".join(words)).split())


def _types(element: Element, tags: dict[str, str]) -> str:
    """All that the element is typed as, in lower case and without hyphens."""
    types = [tags.get(reference, "") for reference in element.get("TAGREFS", "").split()]
    types += _CUSTOM_TYPE.findall(element.get("custom", ""))
    types += [_name(element), element.get("type", ""), element.get("TYPE", "")]
    return " ".join(types).lower().replace("-", "").replace("_", "")


def _outline(element: Element) -> Floats | None:
    """The polygon, else the box, of a region or line, if it encloses anything."""
    polygon = element.find("{*}Shape/{*}Polygon")
    points = _points(element.find("{*}Coords") if polygon is None else polygon)
    if not _encloses(points):
        x, y, w, h = _box(element)
        points = np.array([(x, y), (x + w, y), (x + w, y + h), (x, y + h)])
    return points if _encloses(points) else None


def _baseline(line: Element) -> Floats | None:
    numbers = _numbers(line.get("BASELINE", ""))
    if len(numbers) == 1:  # Before version 4.2, ALTO gave only the baseline's y.
        x, y, w, h = _box(line)
        numbers = np.array([x, numbers[0], x + w, numbers[0]] if y < numbers[0] <= y + h else [])
    points = numbers.reshape(-1, 2) if len(numbers) else _points(line.find("{*}Baseline"))
    has_length = len(points) > 1 and np.isfinite(points).all() and (points[0] != points[-1]).any()
    return points if has_length else None


def _points(shape: Element | None) -> Floats:
    """(points, 2) as x, y. PAGE had a child element for each point until 2013."""
    if shape is None:
        return np.empty((0, 2))
    text = shape.get("POINTS") or shape.get("points")
    return _numbers(text or " ".join(f"{p.get('x')} {p.get('y')}" for p in shape)).reshape(-1, 2)


def _numbers(text: str) -> Floats:
    return np.array(re.sub(r"[,()]", " ", text).split(), dtype=np.float64)


def _box(element: Element) -> list[float]:
    return [float(element.get(key) or 0) for key in ("HPOS", "VPOS", "WIDTH", "HEIGHT")]


def _encloses(points: Floats) -> bool:
    return len(points) > 2 and bool(np.isfinite(points).all() and np.ptp(points, axis=0).all())
