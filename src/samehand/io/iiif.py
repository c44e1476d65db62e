"""Downloading IIIF manifests, and images from Image API 2 or 3."""

import json
import math
import os
import re
import time
from pathlib import Path
from typing import Any, BinaryIO

from samehand.errors import PageError
from samehand.io.download import RefusedError, cache_path, fetch
from samehand.io.formats import is_cut_jpeg, sniff

MAX_MANIFEST_BYTES = 64 * 2**20
"""A canvas takes one or two kilobytes."""

_FRESH_SECONDS = 7 * 24 * 3600
"""How long a cached manifest is used without asking again. Images are kept for good."""
_WHOLE_IMAGE = re.compile(r"(.+)/full/(?:full|max)/(!?[\d.]+)/default\.jpg")
MALFORMED = (AttributeError, LookupError, TypeError, ValueError, ArithmeticError, RecursionError)
NOT_A_MANIFEST = "not an image, a PDF or a IIIF manifest; look for the viewer's IIIF link"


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
        raise RefusedError(NOT_A_MANIFEST) from error
    if not isinstance(document, dict):
        raise RefusedError(NOT_A_MANIFEST)
    return document


def as_list(value: Any) -> list[Any]:
    """JSON-LD lets one value stand for a list of one."""
    return value if isinstance(value, list) else [] if value is None else [value]


def first(value: Any) -> Any:
    return next(iter(as_list(value)), None)


def type_of(resource: dict[str, Any]) -> str:
    return str(resource.get("type") or resource.get("@type")).rpartition(":")[2]


def api_version(service: dict[str, Any]) -> int | None:
    """The major version of the Image API that a service speaks, if it is 2 or 3."""
    signs = f"{type_of(service)} {service.get('@context')} {service.get('profile')}"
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
    except (RefusedError, *MALFORMED):
        return [url]
    return [f"{whole[1]}/full/{size}/{whole[2]}/default.jpg" for size in dict.fromkeys(sizes)]


def _offered(info: dict[str, Any]) -> list[str]:
    """The size parameters for the whole image that an `info.json` allows, largest first."""
    listed = max(((s["width"], s["height"]) for s in info.get("sizes", ())), default=None)
    if api_version(info) == 3:
        return ["max"] + ([f"{listed[0]},{listed[1]}"] if listed else [])

    # Version 2's `full` is the unreduced image, and its `max` came only with 2.1.
    width, height = info["width"], info["height"]
    profile = as_list(info.get("profile"))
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
    if "level0" in str(first(profile)) and "sizeByW" not in caps.get("supports", ()):
        return [*fallback, "max"]
    return [f"{math.floor(width * scale + 1e-6)},", "max", *fallback]
