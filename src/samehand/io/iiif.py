"""IIIF: the canvases of a Presentation 2 or 3 manifest, and images from Image API 2 or 3."""

import json
import math
import os
import re
import time
from collections import Counter
from pathlib import Path
from typing import Any, BinaryIO

from samehand.errors import PageError
from samehand.io.download import RefusedError, cache_path, fetch, is_url
from samehand.io.formats import MAX_FRAMES, is_cut_jpeg, sniff
from samehand.pages.fragments import part_of, split_fragment
from samehand.pages.page import Page, Skipped

MAX_MANIFEST_BYTES = 64 * 2**20
"""A canvas takes one or two kilobytes."""

_FRESH_SECONDS = 7 * 24 * 3600
"""How long a cached manifest is used without asking again. Images are kept for good."""
_WHOLE_IMAGE = re.compile(r"(.+)/full/(?:full|max)/(!?[\d.]+)/default\.jpg")
_MALFORMED = (AttributeError, LookupError, TypeError, ValueError, ArithmeticError, RecursionError)
_NOT_A_MANIFEST = "not an image, a PDF or a IIIF manifest; look for the viewer's IIIF link"


def fetch_source(url: str) -> Any | None:
    """Download what the user named. Returns a manifest's JSON, or None for an image or PDF."""
    if _WHOLE_IMAGE.fullmatch(url):
        return None
    path = cache_path(url)
    if not path.exists():
        fetch(url, path, _image_or_json)
    with path.open("rb") as file:
        document = _image_or_json(file)
    if document is not None and time.time() - path.stat().st_mtime > _FRESH_SECONDS:
        try:
            with fetch(url, path, read_json).open("rb") as file:
                return read_json(file)
        except PageError:
            pass  # Work goes on offline, from the copy that we have.
    return document


def _image_or_json(file: BinaryIO) -> Any | None:
    return None if sniff(file) else read_json(file)


def read_json(file: BinaryIO) -> dict[str, Any]:
    """A manifest or an `info.json`."""
    if os.fstat(file.fileno()).st_size > MAX_MANIFEST_BYTES:
        raise PageError(f"the manifest is over the limit of {MAX_MANIFEST_BYTES >> 20} MB")
    try:
        document = json.load(file)
    except (ValueError, RecursionError) as error:
        raise RefusedError(_NOT_A_MANIFEST) from error
    if not isinstance(document, dict):
        raise RefusedError(_NOT_A_MANIFEST)
    return document


def canvas_pages(manifest: dict[str, Any], name: str) -> list[Page | Skipped]:
    """One entry for each canvas, in order. An `info.json` counts as a manifest of one."""
    if _type(manifest) == "Collection":
        raise PageError("this is a IIIF collection; give the address of one of its manifests")
    try:
        if manifest.get("protocol") == "http://iiif.io/api/image":
            return [_page(name, {"service": manifest})]
        sequence = _first(manifest.get("sequences"))
        canvases = sequence["canvases"] if sequence else manifest["items"]
        labels = [_label(c.get("label")) or f"canvas {n}" for n, c in enumerate(canvases, 1)]
    except _MALFORMED as error:
        raise PageError(_NOT_A_MANIFEST) from error
    if not 0 < len(canvases) <= MAX_FRAMES:
        raise PageError(f"the manifest has {len(canvases):,} canvases, not 1 to {MAX_FRAMES:,}")

    uses = Counter(labels)
    pages: list[Page | Skipped] = []
    for number, (canvas, label) in enumerate(zip(canvases, labels, strict=True), 1):
        shown = label if uses[label] == 1 else f"{label} ({number})"
        try:
            pages.append(_page(shown, _painting(canvas)))
        except _MALFORMED:
            pages.append(Skipped(shown, "the canvas has no image"))
        except PageError as error:
            pages.append(Skipped(shown, str(error)))
    return pages


def _listed(value: Any) -> list[Any]:
    """JSON-LD lets one value stand for a list of one."""
    return value if isinstance(value, list) else [] if value is None else [value]


def _first(value: Any) -> Any:
    return next(iter(_listed(value)), None)


def _type(resource: dict[str, Any]) -> str:
    return str(resource.get("type") or resource.get("@type")).rpartition(":")[2]


def _label(value: Any) -> str:
    """The first text of a string, a list, a version 2 `@value` or a version 3 language map."""
    value = _first(value)
    if isinstance(value, dict):
        return _label(value.get("@value") or value.get("none") or next(iter(value.values()), None))
    text = "" if value is None else str(value)
    return " ".join("".join(c if c.isprintable() else " " for c in text).split())


def _painting(canvas: dict[str, Any]) -> dict[str, Any]:
    """The canvas's first image, or the default of a choice, with any `selector` of a part."""
    if "images" in canvas:
        image = _first(canvas["images"])["resource"]
    else:
        annotations = [note for page in canvas["items"] for note in page.get("items", ())]
        bodies = [body for note in annotations for body in _listed(note.get("body"))]
        image = _first([b for b in bodies if _type(b) not in ("TextualBody", "Sound", "Video")])
    if _type(image) == "Choice":
        image = image.get("default") or _first(image.get("items") or image["item"])
    if _type(image) != "SpecificResource":
        return dict(image)
    whole = image.get("source") or image["full"]
    described = {"id": whole} if isinstance(whole, str) else dict(whole)
    return described | {"selector": image.get("selector")}


def _page(name: str, image: dict[str, Any]) -> Page:
    url, fragment = split_fragment(image.get("id") or image.get("@id") or "")
    # The resource is often a reduced copy, so its service comes first, unless `#xywh=` counts
    # the resource's own pixels.
    if not fragment.region:
        url = _service_address(image) or url
    if not url:
        raise PageError("the canvas has no image")
    if not is_url(url):
        raise PageError("the address of its image does not begin with http:// or https://")
    scheme, _, rest = url.partition(":")
    return part_of(Page(name, f"{scheme.lower()}:{rest}"), None, fragment.region)


def _service_address(image: dict[str, Any]) -> str | None:
    """The request to an image's service for what the canvas shows, such as half of an opening."""
    selectors = [s for s in _listed(image.get("selector")) if _type(s) == "ImageApiSelector"]
    part = _first(selectors) or {}
    region, rotation = part.get("region", "full"), part.get("rotation", 0)
    for service in _listed(image.get("service")):
        if isinstance(service, dict) and (version := _image_api(service)):
            base = (service.get("id") or service["@id"]).removesuffix("/info.json").rstrip("/")
            return f"{base}/{region}/{'max' if version == 3 else 'full'}/{rotation}/default.jpg"
    return None


def _image_api(service: dict[str, Any]) -> int | None:
    """The major version of the Image API that a service speaks, if it is 2 or 3."""
    signs = f"{_type(service)} {service.get('@context')} {service.get('profile')}"
    match = re.search(r"(?:ImageService|iiif\.io/api/image/)([23])", signs)
    return int(match[1]) if match else None


def fetch_image(url: str) -> Path:
    """The cached file of an image. From an image service, the largest size that it offers."""
    path = cache_path(url)
    if path.exists():
        return path
    *better, last = _requests(url)
    for request in better:
        try:
            return fetch(request, path, _check_image)
        except RefusedError:
            continue  # Some servers cap sizes without declaring it.
    return fetch(last, path, _check_image)


def _check_image(file: BinaryIO) -> None:
    """Keep out of the cache what a second try might bring whole."""
    kind = sniff(file)
    if not kind:
        raise PageError("the server sent something other than an image; check that it is public")
    if kind == "JPEG" and is_cut_jpeg(file.read()):
        raise PageError("the server sent a truncated image; run the command again")


def _requests(url: str) -> list[str]:
    """The addresses to try for an image, best first."""
    if not (whole := _WHOLE_IMAGE.fullmatch(url)):
        return [url]
    about = f"{whole[1]}/info.json"
    path = cache_path(about)
    try:
        with (path if path.exists() else fetch(about, path, read_json)).open("rb") as file:
            sizes = _offered(read_json(file))
    except (RefusedError, *_MALFORMED):
        return [url]
    return [f"{whole[1]}/full/{size}/{whole[2]}/default.jpg" for size in dict.fromkeys(sizes)]


def _offered(info: dict[str, Any]) -> list[str]:
    """The size parameters for the whole image that an `info.json` allows, largest first."""
    listed = max(((s["width"], s["height"]) for s in info.get("sizes", ())), default=None)
    if _image_api(info) == 3:
        return ["max"] + ([f"{listed[0]},{listed[1]}"] if listed else [])

    # Version 2's `full` is the unreduced image, and its `max` came only with 2.1.
    width, height = info["width"], info["height"]
    profile = _listed(info.get("profile"))
    caps = {k: v for part in (info, *profile) if isinstance(part, dict) for k, v in part.items()}
    scale = min(
        caps.get("maxWidth", math.inf) / width,
        caps.get("maxHeight", caps.get("maxWidth", math.inf)) / height,
        math.sqrt(caps.get("maxArea", math.inf) / (width * height)),
    )
    # For a listed size, `w,` is the canonical form but only `w,h` has to be served.
    fallback = [f"{listed[0]},", f"{listed[0]},{listed[1]}"] if listed else []
    if scale >= 1:
        return ["full", "max", *fallback]
    if "level0" in str(_first(profile)) and "sizeByW" not in caps.get("supports", ()):
        return [*fallback, "max"]
    return [f"{math.floor(width * scale + 1e-6)},", "max", *fallback]
